"""A library's report: quality, the review backlog and drift."""

from dataclasses import dataclass
from datetime import datetime

from kbq.results.measures import Validation
from kbq.results.models import ModelDetails
from kbq.results.review import Audit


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
    statuses: dict[str, int]
    backlog: list[Waiting]
    audit: Audit | None
    model: ModelDetails | None
    models: list[ModelVersion]
    curve: list[CurvePoint]
    calibration: list[CalibrationBin]
    confusion: ConfusionMatrix
    per_category: list[CategoryQuality]
    drift: Drift | None
