"""What an admin asks about: the library's state, its users, and what a deletion takes."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from kbq.records import Json
from kbq.results.jobs import JobSummary, ScheduleSummary


@dataclass(frozen=True, kw_only=True)
class SchemeStatus:
    scheme: str
    version: int
    categories: int
    labelled: int
    model: int | None
    model_age_days: float | None
    classified: int
    backlog: int


@dataclass(frozen=True, kw_only=True)
class EncoderStatus:
    encoder: str
    kind: str
    settings: Json
    version: int
    dimensions: int


@dataclass(frozen=True, kw_only=True)
class LiveWorker:
    name: str
    queues: list[str]
    concurrency: int


@dataclass(frozen=True, kw_only=True)
class Status:
    database: str
    broker: str | None
    papers: int
    collections: dict[str, int]
    schemes: list[SchemeStatus]
    encoders: list[EncoderStatus]
    entities: dict[str, int]
    workers: list[LiveWorker]
    unfinished_jobs: list[JobSummary]
    failed_jobs: list[JobSummary]
    overdue_schedules: list[ScheduleSummary]
    problems: list[str] | None = None  # if it was checked


@dataclass(frozen=True, kw_only=True)
class Upgrade:
    before: str | None
    revision: str
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class DatabaseCopy:
    database: str  # the copy's URL, without its password
    papers: int
    rows: dict[str, int]  # by table, each compared with its original


class Role(StrEnum):
    """Each may do what those before it may."""

    READER = "reader"
    REVIEWER = "reviewer"
    ADMIN = "admin"


@dataclass(frozen=True, kw_only=True)
class User:
    name: str
    role: Role
    added_at: datetime

    def may(self, role: str) -> bool:
        order = list(Role)
        return order.index(self.role) >= order.index(Role(role))


@dataclass(frozen=True, kw_only=True)
class NewUser(User):
    token: str = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class DeletionSummary:
    summary: str  # what goes and what stays, in words
    dry_run: bool = False
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class PaperDeletion(DeletionSummary):
    papers: int
    decisions: int
    tagged: int  # those with automatic or confirmed tags
    collections: dict[str, int]  # with the number of papers that each loses


@dataclass(frozen=True, kw_only=True)
class CollectionDeletion(DeletionSummary):
    collection: str
    papers: int  # which stay


@dataclass(frozen=True, kw_only=True)
class SchemeDeletion(DeletionSummary):
    scheme: str
    categories: int
    labelled: int
    tagged: int
    decisions: int
    models: int
    schedules: list[int]
