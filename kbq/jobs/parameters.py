"""What each kind of job is asked to do.

These are stored as JSON in jobs and schedules, so a field that is added needs a default.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, TypeAlias

from kbq.errors import BadInputError
from kbq.records import MODEL_FIELDS, Json
from kbq.settings import hide_passwords
from kbq.text import storable

DEFAULT_MARGIN = 0.01  # of accuracy or, where subjects are equal, of nDCG@5


@dataclass(frozen=True, kw_only=True)
class PaperSource:
    """A file or a repository to read."""

    name: str
    blob: int | None = None  # a file's copy in the database
    url: str | None = None


def is_url(name: str) -> bool:
    return bool(re.match(r"(?i)https?://", name))


def harvested(url: str) -> PaperSource:
    if not is_url(url) or hide_passwords(url) != url:
        raise BadInputError(
            "An OAI-PMH address starts with http:// or https://, and has no password."
        )
    return PaperSource(name=storable(url), url=storable(url))


@dataclass(frozen=True, kw_only=True)
class IngestParams:
    kind: ClassVar[str] = "ingest"
    collection: str | None = None
    format: str | None = None
    map: dict[str, str | list[str]] = field(default_factory=dict)
    labels: bool = True
    clear_labels: bool = False
    encoding: str | None = None
    full: bool = False
    files: list[PaperSource] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class EmbedParams:
    """Jobs that train are read as these too, since they begin with the same stages."""

    kind: ClassVar[str] = "embed"
    encoder: str | None = None
    encoder_series: int | None = None  # None stands for the newest of that name
    refit: bool = False


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a model is trained."""

    scheme: str | None = None
    collection: str | None = None
    method: str
    encoder: str | None = None
    kb: list[str] | None = None  # None stands for all that are loaded
    settings: Json = field(default_factory=dict)
    seed: int = 0
    precision: float | None = None
    recall: float | None = None
    fields: list[str] = field(default_factory=lambda: list(MODEL_FIELDS))


@dataclass(frozen=True, kw_only=True)
class TrainParams(Recipe):
    kind: ClassVar[str] = "train"
    promote: bool = False


@dataclass(frozen=True, kw_only=True)
class ProveParams:
    kind: ClassVar[str] = "prove"
    model: int


@dataclass(frozen=True, kw_only=True)
class ClassifyParams:
    kind: ClassVar[str] = "classify"
    scheme: str | None = None
    collection: str | None = None
    model: int | None = None
    tagged_by: int | None = None  # only the papers that this other model has classified


@dataclass(frozen=True, kw_only=True)
class RetrainParams:
    kind: ClassVar[str] = "retrain"
    scheme: str | None = None
    collection: str | None = None  # None stands for the active model's, until the job is prepared
    all_papers: bool = False
    margin: float = DEFAULT_MARGIN
    force: bool = False


@dataclass(frozen=True, kw_only=True)
class ChallengeParams(RetrainParams, Recipe):
    """A retrain whose turn has come, with the recipe of the model that is active by then."""

    encoder_series: int | None = None


@dataclass(frozen=True, kw_only=True)
class DoubtsParams(Recipe):
    """All but the scheme is filled in when the job's turn has come."""

    kind: ClassVar[str] = "doubts"
    method: str = "hybrid"
    encoder_series: int | None = None


@dataclass(frozen=True, kw_only=True)
class SyncParams:
    kind: ClassVar[str] = "sync"
    connection: str
    dry_run: bool = False  # also if the connection only reads, once the job is prepared
    limit: int | None = None
    revert: int | None = None
    full: bool = False
    yes: bool = False
    agreed: str = ""  # the objections that a person has read, and has overruled

    def allows(self, objections: Iterable[str]) -> bool:
        return self.yes or all(objection in self.agreed for objection in objections)


Params: TypeAlias = (
    IngestParams
    | EmbedParams
    | TrainParams
    | ProveParams
    | ClassifyParams
    | RetrainParams
    | DoubtsParams
    | SyncParams
)
