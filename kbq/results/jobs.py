"""Jobs, what each kind has done, and schedules."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TypeAlias

from kbq.records import Json
from kbq.results.connections import RecordChange
from kbq.results.measures import Quality, Target, Validation
from kbq.results.models import Pruned


class State(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (State.QUEUED, State.RUNNING)


@dataclass(frozen=True, kw_only=True)
class RecordCounts:
    read: int = 0
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    rejected: int = 0
    deleted: int = 0
    matched_labels: int = 0
    unmatched_labels: int = 0
    own_tags: int = 0  # kbq's, which came back among the subjects
    unmatched: dict[str, int] = field(default_factory=dict)  # the commonest, by label


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a file was understood."""

    file: str
    format: str
    system: str | None  # that wrote it, if kbq knows it
    columns: dict[str, list[str]]  # of a table or of plain JSON, by the field that they gave


@dataclass(frozen=True, kw_only=True)
class Ingested(RecordCounts):
    readings: list[Reading] = field(default_factory=list)
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class IngestDryRun(Ingested):
    """What an ingest would do. Nothing is stored, not even a job."""

    dry_run: bool = True


@dataclass(frozen=True, kw_only=True)
class Embedded:
    encoder: str
    encoder_version: int | None
    fitted: bool
    embedded: int


@dataclass(frozen=True, kw_only=True)
class TrainedModel:
    model: int
    method: str
    active: bool
    papers: int
    validation: Validation | None
    target: Target | None
    quality: Quality | None = None  # on its held-out papers
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Proven:
    """How an imported model does on the library's own labels."""

    model: int
    validation: Validation | None
    target: Target | None


@dataclass(frozen=True, kw_only=True)
class Classified:
    model: int
    classified: int
    abstained: int


@dataclass(frozen=True, kw_only=True)
class Doubted:
    judged: int  # catalogued records
    doubts: int


@dataclass(frozen=True, kw_only=True)
class Retrained:
    classified: int
    abstained: int
    active_model: int
    pruned: Pruned | None
    # Once the job has got past its training.
    outcome: str | None = None  # promoted, refused or skipped
    reason: str | None = None
    model: int | None = None
    # Of the challenger, unless training was skipped.
    method: str | None = None
    active: bool | None = None
    papers: int | None = None
    validation: Validation | None = None
    target: Target | None = None
    quality: Quality | None = None
    warnings: list[str] | None = None


@dataclass(frozen=True, kw_only=True)
class Synced:
    connection: str
    dry_run: bool  # it was asked for one, or the connection only reads
    reverted: int | None  # the job whose writes it takes back
    # Of the records that were fetched, as an ingest counts them.
    read: int
    added: int
    updated: int
    unchanged: int
    rejected: int
    deleted: int
    classified: int
    written: int  # records
    due: int  # records that are left to write
    # Of the records that were written or, in a dry run, are due.
    tags_added: int
    tags_removed: int
    changes: list[RecordChange]  # the first few
    skipped: list[RecordChange]  # with those that could not be read, or came back changed
    files: list[str]  # that it has put into a folder
    warnings: list[str]


JobResult: TypeAlias = (
    Ingested | Embedded | TrainedModel | Proven | Classified | Doubted | Retrained | Synced
)


@dataclass(frozen=True, kw_only=True)
class JobSummary:
    job: int
    kind: str
    state: str
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    seconds: float | None

    @property
    def unfinished(self) -> bool:
        return self.state in UNFINISHED


@dataclass(frozen=True, kw_only=True)
class StageProgress:
    stage: str
    queue: str
    steps: int
    steps_done: int
    attempts: int
    progress: float
    phase: str | None  # these two while it runs
    seconds_left: int | None
    seconds: float
    errors: list[str]


@dataclass(frozen=True, kw_only=True)
class JobDetails(JobSummary):
    result: JobResult | None  # as far as it got, once it has ended
    params: Json  # as they are stored
    waiting_for: list[int]
    stages: list[StageProgress]

    @property
    def warnings(self) -> list[str]:
        return getattr(self.result, "warnings", None) or []


@dataclass(frozen=True, kw_only=True)
class RejectedRecord:
    file: str
    line: int
    cause: str
    text: str


@dataclass(frozen=True, kw_only=True)
class ScheduleSummary:
    schedule: int
    task: str
    cron: str
    time_zone: str
    scheme: str | None
    collection: str | None
    url: str | None
    connection: str | None = None
    next_run: datetime
    overdue: bool
    last_job: int | None
    last_state: str | None


@dataclass(frozen=True, kw_only=True)
class ScheduleRemoval:
    schedule: int
