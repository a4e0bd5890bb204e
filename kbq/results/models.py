"""Models."""

from dataclasses import dataclass, field
from datetime import datetime

from kbq.records import TEXT_FIELDS, Json
from kbq.results.measures import Comparison, Gain, Quality, Target, Validation


@dataclass(frozen=True, kw_only=True)
class Origin:
    """Where an imported model comes from."""

    version: str  # of the kbq that exported it
    scheme: str
    trained_at: datetime
    validation: Validation | None  # there, which proves nothing here
    erased_papers: int  # that it learnt from, and that cannot be recognised


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What a model reads of a paper."""

    fields: list[str] = field(default_factory=lambda: list(TEXT_FIELDS))  # that were asked for
    narrowed: bool = False  # they are not simply all that there were, so a retrain keeps to them
    unread_fields: list[str] = field(default_factory=list)  # since it could not be measured on them
    details: list[str] = field(default_factory=list)  # the kinds that it reads: see kbq.details
    usual_details: list[str] = field(default_factory=list)  # of those, what most records have

    @property
    def read_fields(self) -> list[str]:
        """These are the fields of the text that it reads, and the kinds of detail."""
        texts = (name for name in self.fields if name in TEXT_FIELDS)
        return [*(name for name in texts if name not in self.unread_fields), *self.details]


@dataclass(frozen=True, kw_only=True)
class TrainingSummary(Reading):
    """What a model learnt from."""

    papers: int
    unlabelled_papers: int
    oldest: str | None
    newest: str | None
    per_category: dict[str, int]  # in a large scheme, only those that have papers
    links: dict[str, int]  # by knowledge base
    fingerprint: str
    collection: str | None = None
    kb: list[str] | None = None  # None stands for all that were loaded
    tagging: str = "primary"
    languages: list[str] = field(default_factory=list)  # of its labelled papers and its names
    subdivisions: bool = False  # its labels were whole headings
    subjects_look_equal: bool = False
    removed_tags: int = 0  # by cataloguers, from papers that have no labels
    imported: Origin | None = None  # then all of the above is of another library


@dataclass(frozen=True, kw_only=True)
class ModelSummary:
    model: int
    scheme: str
    state: str
    method: str
    encoder: str | None
    encoder_version: int | None
    seed: int
    data: TrainingSummary
    validation: Validation | None  # on its own held-out papers, so not to be set beside another's
    gain: Gain | None
    target: Target | None
    pruned: bool
    created_at: datetime
    promoted_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class ModelDetails(ModelSummary):
    scheme_version: int
    settings: Json
    categories: list[str]
    bytes: int
    comparison: Comparison | None
    previous: int | None
    job: int
    quality: Quality | None = None  # on its held-out papers, where it was asked for


@dataclass(frozen=True, kw_only=True)
class Promotion(ModelDetails):
    """The model that is now active."""

    backlog: int
    warnings: list[str] = field(default_factory=list)
    rolled_back: int | None = None
    classify_job: int | None = None  # for the papers that a rollback left without tags


@dataclass(frozen=True, kw_only=True)
class SchemeTarget:
    """A scheme's target, apart from what any model makes of it."""

    scheme: str
    precision: float | None
    recall: float | None


@dataclass(frozen=True, kw_only=True)
class AutomaticPaper:
    id: str
    title: str
    names: list[str]  # of its tags


@dataclass(frozen=True, kw_only=True)
class TargetTrial:
    """What a target would make of the newest papers that have no subjects from a person."""

    target: Target | None
    papers: int
    automatic: int
    automatic_now: int  # under the target that is set
    least_sure: list[AutomaticPaper]


@dataclass(frozen=True, kw_only=True)
class Pruned:
    models: int
    predictions: int
    encoders: int
    embeddings: int
    staged_files: int
