"""Papers."""

from dataclasses import dataclass, field
from datetime import datetime

from kbq.json_values import optional
from kbq.records import Evidence, Version
from kbq.results.tags import RankedCategory

STATUSES = ("automatic", "review", "abstained", "confirmed", "catalogued", "unclassified")


@dataclass(frozen=True, kw_only=True)
class PaperSummary:
    id: str
    title: str
    abstract: str
    date: str | None
    language: str | None  # as its record states it, or else as its text shows it
    authors: list[str]
    source: str
    categories: list[str]  # its labels, or else its tags
    labels: list[str]
    tags: list[str]
    status: str


@dataclass(frozen=True, kw_only=True)
class PastDecision:
    decision: int
    kind: str  # decision; undo, of these categories; or conflict, for one that was refused
    undone: bool
    categories: list[str]
    suggested: list[str]
    model: int | None
    audit: bool
    decided_by: str
    decided_at: datetime


@dataclass(frozen=True, kw_only=True)
class LoggedDecision(PastDecision):
    paper: str


@dataclass(frozen=True, kw_only=True)
class PaperDetails(PaperSummary):
    keywords: list[str]
    subjects: list[str]
    versions: list[Version]  # its title and abstract in further languages
    full_text: str
    doi: str | None
    deleted: bool
    collections: list[str]
    added_by_job: int
    revised_by_job: int | None
    model: int | None = None
    threshold: float | None = None
    classified_by_job: int | None = None
    changed_at: datetime | None = None
    reason: str | None = None
    ranking: list[RankedCategory] = field(default_factory=list)
    decisions: list[PastDecision] = field(default_factory=list)  # the last one stands
    story: list[PastDecision] = field(default_factory=list)  # with undoings and conflicts
    evidence: dict[str, Evidence] = field(default_factory=dict)
    withdrawn: dict[str, datetime] = field(default_factory=dict)
    warnings: list[str] | None = optional()
