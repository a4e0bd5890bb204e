"""A library's report: first for its director, then for those who run it."""

from dataclasses import dataclass
from datetime import datetime

from kbq.results.measures import Gain, Quality, Validation
from kbq.results.models import ModelDetails
from kbq.results.review import Audit


@dataclass(frozen=True, kw_only=True)
class Finding:
    topic: str
    figure: str | None
    text: str


@dataclass(frozen=True, kw_only=True)
class NextStep:
    kind: str
    text: str
    command: str


@dataclass(frozen=True, kw_only=True)
class Workload:
    """Each paper counts once, in the first of these that fits it."""

    confirmed: int  # by a reviewer
    catalogued: int  # its record came with labels, and no decision on it was reopened
    automatic: int
    waiting: int
    unclassified: int


@dataclass(frozen=True, kw_only=True)
class Round:
    """A model that the library has used, against the one before it."""

    model: int
    created_at: datetime
    decisions: int  # papers that were decided between the two
    new_labels: int  # how many more labelled papers it learnt from
    gain: Gain


@dataclass(frozen=True, kw_only=True)
class Waiting:
    category: str
    name: str
    papers: int


@dataclass(frozen=True, kw_only=True)
class ModelVersion:
    model: int
    state: str
    method: str
    validation: Validation | None
    gain: Gain | None
    created_at: datetime


@dataclass(frozen=True, kw_only=True)
class CurvePoint:
    threshold: float
    share: float
    precision: float


@dataclass(frozen=True, kw_only=True)
class CalibrationBin:
    score: float
    accuracy: float
    interval: list[float]
    papers: int


@dataclass(frozen=True, kw_only=True)
class ConfusionRow:
    category: str
    name: str
    counts: list[int]  # one for each row's category, then one for every other answer


@dataclass(frozen=True, kw_only=True)
class ConfusionMatrix:
    rows: list[ConfusionRow]
    categories: int


@dataclass(frozen=True, kw_only=True)
class CategoryQuality:
    category: str
    name: str
    training_papers: int
    held_out_papers: int
    f1: float


@dataclass(frozen=True, kw_only=True)
class Shift:
    category: str
    name: str
    usual: float
    recent: float


@dataclass(frozen=True, kw_only=True)
class Drift:
    papers: int
    mean_score: float
    usual_mean_score: float | None
    periods: list[float]
    shifts: list[Shift]


@dataclass(frozen=True, kw_only=True)
class Report:
    made_at: datetime
    scheme: str
    scheme_version: int
    categories: int
    papers: int
    labelled: int
    tagging: str
    findings: list[Finding]
    next_steps: list[NextStep]  # the most pressing first
    workload: Workload
    unlearnt_decisions: int  # papers that were decided since the active model was trained
    rounds: list[Round]  # the last few, oldest first
    quality: Quality | None  # on the active model's held-out papers
    weakest: list[CategoryQuality]
    statuses: dict[str, int]  # of all papers, also those that came with labels
    backlog: list[Waiting]  # the commonest suggestions among the papers that wait
    audit: Audit | None
    model: ModelDetails | None
    models: list[ModelVersion]
    curve: list[CurvePoint]
    calibration: list[CalibrationBin]
    confusion: ConfusionMatrix
    per_category: list[CategoryQuality]
    drift: Drift | None
