"""Model files."""

from dataclasses import dataclass
from datetime import datetime

from kbq.records import Json
from kbq.results.measures import Quality, Validation
from kbq.results.models import ModelDetails, TrainingSummary


@dataclass(frozen=True, kw_only=True)
class EncoderCard:
    kind: str
    dimensions: int
    settings: Json
    library_characters: int  # how much text it learnt from


@dataclass(frozen=True, kw_only=True)
class ModelCard:
    """What a file says of its model. The measures are those of the library that exported it."""

    version: str  # of kbq
    exported_at: datetime
    trained_at: datetime
    scheme: str
    scheme_version: int
    categories: int
    method: str
    settings: Json
    seed: int
    encoder: EncoderCard | None
    data: TrainingSummary  # without the papers of each category
    erased_papers: int  # that it learnt from, and that can no longer be recognised
    validation: Validation | None
    quality: Quality | None


@dataclass(frozen=True, kw_only=True)
class ExportedModel:
    model: int
    file: str
    bytes: int
    card: ModelCard
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class ImportedModel(ModelDetails):
    """Its `validation`, `quality` and `target` rest on this library's labels alone."""

    active: bool
    new_scheme: bool
    known_papers: int  # labelled ones that it had learnt from, which prove nothing
    card: ModelCard
    warnings: list[str]
