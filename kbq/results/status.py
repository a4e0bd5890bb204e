"""The state of the library and of what runs it."""

from dataclasses import dataclass

from kbq.json_values import optional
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
    problems: list[str] | None = optional()  # if it was checked


@dataclass(frozen=True, kw_only=True)
class Upgrade:
    before: str | None
    revision: str
    warnings: list[str]
