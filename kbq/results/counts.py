"""How many papers there are in collections, and with each tag."""

from dataclasses import dataclass

GROUPINGS = ("year", "language", "collection")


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
    papers: int  # automatic and confirmed together
    automatic: int
    confirmed: int
