"""Knowledge bases, and the categories' links to them."""

from dataclasses import dataclass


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
