"""Review sheets and decisions."""

from dataclasses import dataclass, field
from datetime import datetime

from kbq.records import Evidence
from kbq.results.papers import PaperDetails

PROBLEMS_AS_WARNINGS = 20


@dataclass(frozen=True, kw_only=True)
class Audited:
    papers: int
    tags: int
    precision: float  # the share of the tags that reviewers kept
    interval: list[float]


@dataclass(frozen=True, kw_only=True)
class Audit(Audited):
    all_tags: bool  # otherwise a paper's first tag alone counts, and must have stayed first
    primary: Audited | None  # by that rule, unless subjects are equal
    by_language: dict[str, Audited]


@dataclass(frozen=True, kw_only=True)
class SheetExport:
    output: str
    papers: int
    audit: int  # how many of them are automatic ones, drawn at random
    reviewer: str | None = None  # who has them to themselves
    until: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class RowProblem:
    line: int
    kind: str  # invalid, stale or conflicts
    cause: str


@dataclass(frozen=True, kw_only=True)
class SheetImport:
    rows: int
    recorded: int = 0
    unchanged: int = 0
    undecided: int = 0
    invalid: int = 0
    stale: int = 0
    conflicts: int = 0
    problems: list[RowProblem]
    audit: Audit | None
    warnings: list[str]  # the first of the problems


@dataclass(frozen=True, kw_only=True)
class Decided:
    paper: str
    categories: list[str]
    recorded: bool  # False if the same decision stood already
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Undone:
    paper: str
    undone: list[str]  # the categories of the decision
    decided_by: str
    status: str  # the paper's now
    categories: list[str]  # its tags now


@dataclass(frozen=True, kw_only=True)
class Released:
    reviewer: str
    papers: int


@dataclass(frozen=True, kw_only=True)
class Candidate:
    id: str
    name: str
    notation: str | None
    description: str
    broader: list[str]  # names, nearest first
    score: float | None = None
    evidence: Evidence | None = None


@dataclass(frozen=True, kw_only=True)
class ReservedPaper:
    paper: PaperDetails
    ref: str  # for `decide`
    audit: bool
    until: datetime
    accepted: list[str]  # the candidates to start from
    candidates: list[Candidate]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class LastDecision:
    decision: int
    paper: str
    title: str
    names: list[str]


@dataclass(frozen=True, kw_only=True)
class Turn:
    scheme: str
    tagging: str
    language: str | None  # of the categories' names
    model: int | None
    reserved: ReservedPaper | None
    waiting: int  # further papers that are in line
    last: LastDecision | None  # the reviewer's own
    has_doubts: bool = False  # about catalogued papers
    # Why there is no paper, and what else there is to do.
    skipped: int = 0
    with_others: int = 0
    can_audit: bool = False
    unclassified: bool = False


@dataclass(frozen=True, kw_only=True)
class DoubtedSubject:
    category: str
    name: str
    score: float  # the chance that the record is mistaken about it


@dataclass(frozen=True, kw_only=True)
class DoubtedPaper:
    id: str
    title: str
    categories: list[str]  # those of its record
    score: float  # the chance of any mistake
    wrong: list[DoubtedSubject]
    missing: list[DoubtedSubject]
    reason: str


@dataclass(frozen=True, kw_only=True)
class RejectedHeading:
    """A cataloguer's subject that still stands in the record."""

    id: str
    title: str
    heading: str  # as the record has it
    field: str
    category: str
    decided_by: str
    decided_at: datetime
