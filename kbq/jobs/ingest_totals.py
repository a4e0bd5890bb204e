"""What an ingest has read so far: its checkpoints, and the summary that is made of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from itertools import islice
from typing import Any, Self

from kbq.catalog.papers.intake import IntakeResult
from kbq.db import ingests, schemes
from kbq.db.engine import Tx
from kbq.errors import counted
from kbq.jobs.parameters import PaperSource
from kbq.json_values import from_json
from kbq.records import Json
from kbq.results.jobs import Ingested, Reading, RecordCounts

_NAMES_KEPT = 200
_SHOWN = 10


@dataclass(frozen=True, kw_only=True)
class Totals(RecordCounts):
    items: int = 0  # records, rejections and deletions: what a later attempt skips
    remarks: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, outcome: IntakeResult) -> Self:
        unmatched, remarks = dict(outcome.unmatched), dict(outcome.remarks)
        return cls(**outcome.counts, unmatched=unmatched, remarks=remarks)

    def __add__(self, other: Self) -> Self:
        theirs = asdict(other)
        return type(self)(**{name: _sum(own, theirs[name]) for name, own in asdict(self).items()})


@dataclass(frozen=True, kw_only=True)
class FileLayout:
    """What the reader has found out about a file."""

    unit: str = "line"  # what the numbers of its records count
    header: str = ""  # what must stand before rejected records if they are to be loaded again
    guessed_encoding: str | None = None
    format: str | None = None
    system: str | None = None
    columns: dict[str, list[str]] = field(default_factory=dict)  # by field
    unread: dict[str, str] = field(default_factory=dict)  # columns, with the field each looks like


@dataclass(frozen=True, kw_only=True)
class HarvestPosition:
    token: str | None = None  # for the next page; empty once the last one is stored
    day: str | None = None  # on which the harvest began, by the repository's clock


@dataclass(kw_only=True)
class Checkpoint:
    """A step's stored result, from which a later attempt goes on."""

    totals: Totals
    layout: FileLayout
    harvest: HarvestPosition

    @classmethod
    def of(cls, stored: Json) -> Self:
        return cls(
            totals=from_json(Totals, stored),
            layout=from_json(FileLayout, stored),
            harvest=from_json(HarvestPosition, stored),
        )

    def stored(self) -> Json:
        return asdict(self.totals) | asdict(self.layout) | asdict(self.harvest)


Begun = Sequence[tuple[PaperSource, Checkpoint]]


def summary(tx: Tx, job_id: int, begun: Begun) -> Ingested:
    totals = sum((checkpoint.totals for _, checkpoint in begun), Totals())
    layouts = {source.name: checkpoint.layout for source, checkpoint in begun}
    shown = ingests.rejects_of(tx, job_id, _SHOWN)
    warnings = [
        f"{record.file}, {layouts[record.file].unit} {record.line:,}: {record.cause}."
        for record in shown
    ]
    if totals.rejected > len(shown):
        more = counted(totals.rejected - len(shown), "more record")
        warnings.append(f"Rejected {more}. `rejects=FILE` saves them all.")
    warnings += [f"{counted(n, 'record')}: {text}." for text, n in totals.remarks.items()]
    warnings += [
        f"{name} was read as {layout.guessed_encoding}. If that is wrong, use `encoding=`."
        for name, layout in layouts.items()
        if layout.guessed_encoding
    ]
    warnings += [
        f'{name}: the column "{column}" was not read. If it holds the {looks_like}, '
        f'use `map=` {looks_like}="{column}".'
        for name, layout in layouts.items()
        for column, looks_like in islice(layout.unread.items(), _SHOWN)
    ]
    if totals.unmatched_labels:
        warnings.append(_unmatched_warning(tx, totals))
    counts = {count.name: getattr(totals, count.name) for count in fields(RecordCounts)}
    readings = [
        Reading(file=name, format=layout.format, system=layout.system, columns=layout.columns)
        for name, layout in layouts.items()
        if layout.format
    ]
    return Ingested(**counts, readings=readings, warnings=warnings)


def _sum(first: Any, second: Any) -> Any:
    """Add two counts, or two tallies, of which only the commonest names are kept."""
    if isinstance(first, dict):
        return dict((Counter(first) + Counter(second)).most_common(_NAMES_KEPT))
    return first + second


def _unmatched_warning(tx: Tx, totals: Totals) -> str:
    subjects = counted(totals.unmatched_labels, "subject")
    names = ", ".join(f'"{name}" ({n:,})' for name, n in islice(totals.unmatched.items(), _SHOWN))
    names += " and others" if len(totals.unmatched) > _SHOWN else ""
    if not schemes.all_schemes(tx):
        return (
            f"{subjects} will be matched when you run `kbq categories load` or `derive`: {names}."
        )
    lead = "" if totals.matched_labels else "No label matches, so these papers are unlabelled. "
    return f"{lead}{subjects} matched no category: {names}. See `kbq categories list`."
