"""Review sheets and decisions."""

from dataclasses import dataclass

PROBLEMS_AS_WARNINGS = 20


@dataclass(frozen=True, kw_only=True)
class Audit:
    papers: int
    precision: float
    interval: list[float]


@dataclass(frozen=True, kw_only=True)
class SheetExport:
    output: str
    papers: int
    audit: int  # how many of them are automatic ones, drawn at random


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
