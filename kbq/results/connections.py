"""Connections to catalogues, and what a sync has done with their records."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class ConnectionSummary:
    name: str
    kind: str
    url: str
    write: bool
    rate: float | None  # requests a second; None for a folder
    variables: list[str]  # of the environment, that hold its secrets
    records: int  # that it has brought; of a folder, files
    fetched_at: datetime | None
    last_job: int | None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ConnectionRemoval:
    name: str
    schedules: list[int]  # that went with it


@dataclass(frozen=True, kw_only=True)
class RecordChange:
    """A line of a sync's journal."""

    record: str  # the catalogue's id
    paper: str | None
    title: str
    outcome: str  # due, sent, written, skipped or unreadable
    cause: str
    before: list[str]  # its subjects as they were
    added: list[str]
    removed: list[str]  # a heading in both lists was rewritten, as when a reviewer confirms it
