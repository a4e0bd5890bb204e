"""Schemes, their categories, and the links from those to knowledge bases."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True, kw_only=True)
class CategorySummary:
    id: str
    name: str
    notation: str | None
    labels: dict[str, str]  # its name in each language
    uri: str | None
    description: str
    synonyms: tuple[str, ...]
    former_names: tuple[str, ...]
    parents: tuple[str, ...]
    grouping: bool
    retired: bool
    replaced_by: tuple[str, ...]
    papers: int
    primary_papers: int


@dataclass(frozen=True, kw_only=True)
class CategoryDetails(CategorySummary):
    scheme: str
    children: list[str]
    related: tuple[str, ...]
    other_labels: dict[str, list[str]]  # alternative and hidden ones, by language
    exact_matches: tuple[str, ...]
    close_matches: tuple[str, ...]
    never_automatic: bool


@dataclass(frozen=True, kw_only=True)
class CategoryName:
    id: str
    name: str


@dataclass(frozen=True, kw_only=True)
class CategoryHit:
    id: str
    name: str
    uri: str | None
    notation: str | None
    matched: str  # the label or the number by which it was found
    broader: list[CategoryName]  # nearest first
    description: str
    grouping: bool
    new_subdivisions: dict[str, str] = field(default_factory=dict)  # with the subfield of each


@dataclass(frozen=True, kw_only=True)
class CategoryChange:
    change: str  # added, renamed, edited, retired, merged, split or restored
    id: str
    name: str
    # A category that is added has none of these.
    former_name: str | None = None
    replaced_by: tuple[str, ...] | None = None
    papers: int | None = None  # labelled or tagged with it
    labelled: int | None = None
    tagged: int | None = None


@dataclass(frozen=True, kw_only=True)
class SchemeLoad:
    scheme: str
    version: int
    dry_run: bool
    categories: int
    tagging: str
    language: str | None
    languages: list[str]  # of the file's labels, where it names them
    changes: list[CategoryChange]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class SchemeOverview:
    scheme: str
    categories: int
    tagging: str
    language: str  # of the names shown
    languages: list[str]  # in which it has names
    subdivisions: bool
    model: int | None  # the active one
    method: str | None
    trained_at: datetime | None


@dataclass(frozen=True, kw_only=True)
class SchemeSettings:
    scheme: str
    version: int
    categories: int
    tagging: str
    language: str | None
    marc_field: str | None
    marc_source: str | None
    broader: bool
    subdivisions: bool
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class SchemeCoverage:
    scheme: str
    categories: int
    linked: int


@dataclass(frozen=True, kw_only=True)
class KnowledgeLoad:
    source: str
    entities: int
    added: int
    schemes: list[SchemeCoverage]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class LinkedEntity:
    source: str
    entity: str
    name: str
    labels: dict[str, str]  # its name in each language
    score: float
    pinned: bool
    summary: str
    origin: str
    revision: str | None


@dataclass(frozen=True, kw_only=True)
class Pin:
    source: str
    entity: str


@dataclass(frozen=True, kw_only=True)
class CategoryLinks:
    id: str
    name: str
    links: list[LinkedEntity]
    missing_pins: list[Pin]


@dataclass(frozen=True, kw_only=True)
class SourceCoverage:
    entities: int
    categories: int


@dataclass(frozen=True, kw_only=True)
class SchemeLinks:
    scheme: str
    sources: dict[str, SourceCoverage]
    categories: list[CategoryLinks]
    unlinked: list[str]
    warnings: list[str]
