"""What goes when something is deleted."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Deletion:
    summary: str  # what goes and what stays, in words
    dry_run: bool = False
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class PaperDeletion(Deletion):
    papers: int
    decisions: int
    tagged: int  # those with automatic or confirmed tags
    collections: dict[str, int]  # with the number of papers that each loses


@dataclass(frozen=True, kw_only=True)
class CollectionDeletion(Deletion):
    collection: str
    papers: int  # which stay


@dataclass(frozen=True, kw_only=True)
class SchemeDeletion(Deletion):
    scheme: str
    categories: int
    labelled: int
    tagged: int
    decisions: int
    models: int
    schedules: list[int]
