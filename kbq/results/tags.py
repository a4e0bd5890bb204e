"""Suggested and exported tags."""

from dataclasses import dataclass

from kbq.json_values import optional
from kbq.records import Evidence


@dataclass(frozen=True, kw_only=True)
class RankedCategory:
    category: str
    score: float  # the chance that this is the primary category
    confidence: float  # the chance that it applies at all
    name: str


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
    evidence: dict[str, Evidence] | None = optional()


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
    output: str | None
    files: list[str]
    skipped: list[SkippedRecord]
    # Of the catalogue's own records, if it was given them.
    changed: int | None = optional()
    unchanged: int | None = optional()
    not_found: int | None = optional()
    schemes: list[SchemeChanges] | None = optional()
    warnings: list[str]
