"""Papers, their tags, and the counts and exports of those tags."""

from dataclasses import dataclass, field
from datetime import datetime

from kbq.records import Evidence, Version

STATUSES = ("automatic", "review", "abstained", "confirmed", "catalogued", "unclassified")
GROUPINGS = ("year", "language", "collection")


@dataclass(frozen=True, kw_only=True)
class RankedCategory:
    category: str
    score: float  # the probability that this is the primary category
    confidence: float  # the probability that it applies at all
    main_score: float | None = None  # the probability that a composed heading's main heading does
    name: str
    heading: str  # the whole of it, with "--" before each subdivision
    field: str  # its MARC tag


@dataclass(frozen=True, kw_only=True)
class SuggestedCategory(RankedCategory):
    uri: str | None
    notation: str | None


@dataclass(frozen=True, kw_only=True)
class Suggestions:
    model: int
    categories: list[str]
    ranking: list[SuggestedCategory]
    status: str
    reason: str | None
    evidence: dict[str, Evidence] | None = None


@dataclass(frozen=True, kw_only=True)
class SkippedRecord:
    record: str  # its place in the catalogue's file, and its id
    cause: str
    passed_on: bool  # without changes, or else it is left out


@dataclass(frozen=True, kw_only=True)
class SchemeChanges:
    """How many tags of one scheme an export has put into a catalogue's records, and taken out."""

    scheme: str
    model: int | None
    added: int
    removed: int


@dataclass(frozen=True, kw_only=True)
class ExportSummary:
    model: int | None  # None too if several schemes were written
    papers: int
    with_withdrawals: int
    unclassified: int
    held_back: int
    files: list[str]
    skipped: list[SkippedRecord]
    # Of the catalogue's own records, if it was given them.
    changed: int | None = None
    unchanged: int | None = None
    not_found: int | None = None
    schemes: list[SchemeChanges] | None = None
    warnings: list[str]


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
    publisher: str
    keywords: list[str]
    subjects: list[str]
    codes: list[str]  # those of `subjects` that are area codes or government document numbers
    versions: list[Version]  # its title and abstract in further languages and scripts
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
    story: list[PastDecision] = field(default_factory=list)  # with undoings and conflicts
    evidence: dict[str, Evidence] = field(default_factory=dict)
    withdrawn: dict[str, datetime] = field(default_factory=dict)
    warnings: list[str] | None = None

    @property
    def standing(self) -> PastDecision | None:
        """This is the decision that counts: the last one that was applied and not undone."""
        in_force = (past for past in self.story if past.kind == "decision" and not past.undone)
        return max(in_force, key=lambda past: past.decision, default=None)


@dataclass(frozen=True, kw_only=True)
class CollectionSummary:
    collection: str
    papers: int


@dataclass(frozen=True, kw_only=True)
class TagCount:
    """`year`, `language` and `collection` are None if not asked for, or if the papers have none."""

    year: int | None = None
    language: str | None = None
    collection: str | None = None
    category: str
    name: str
    papers: int  # the other three together
    automatic: int
    confirmed: int
    catalogued: int
