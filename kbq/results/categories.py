"""Schemes and their categories."""

from dataclasses import dataclass

from kbq.json_values import optional


@dataclass(frozen=True, kw_only=True)
class CategorySummary:
    id: str
    name: str
    uri: str | None
    description: str
    synonyms: tuple[str, ...]
    former_names: tuple[str, ...]
    parents: tuple[str, ...]
    retired: bool
    replaced_by: tuple[str, ...]
    papers: int
    primary_papers: int


@dataclass(frozen=True, kw_only=True)
class CategoryDetails(CategorySummary):
    scheme: str
    children: list[str]
    never_automatic: bool


@dataclass(frozen=True, kw_only=True)
class CategoryChange:
    change: str  # added, renamed, edited, retired, merged, split or restored
    id: str
    name: str
    # A category that is added has none of these.
    former_name: str | None = optional()
    replaced_by: tuple[str, ...] | None = optional()
    papers: int | None = optional()  # labelled or tagged with it
    labelled: int | None = optional()
    tagged: int | None = optional()


@dataclass(frozen=True, kw_only=True)
class SchemeLoad:
    scheme: str
    version: int
    dry_run: bool
    categories: int
    changes: list[CategoryChange]
