"""What each sync was to write into a record, what became of that, and the record as it was."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from kbq.db.engine import Tx, among
from kbq.db.schema import journal, record_copies
from kbq.json_values import from_json, to_json

_row = journal.c


class Outcome(StrEnum):
    """The values are stored."""

    DUE = "due"
    SENT = "sent"  # or about to be, and not read back
    WRITTEN = "written"
    SKIPPED = "skipped"
    UNREADABLE = "unreadable"
    FILE = "file"  # that was put into a folder; its new content is its checksum


@dataclass(frozen=True)
class TagChange:
    """One tag that a record gains or loses, as `written_tags` knows it."""

    scheme: str
    catalogue: str
    category: str
    field: str
    is_added: bool


@dataclass(frozen=True)
class Change:
    """A record's headings, as people read them, and its tags."""

    before: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    tags: list[TagChange] = field(default_factory=list)


class Line(NamedTuple):
    """A row of `journal`."""

    job_id: int
    key: str
    connection_id: int
    paper_id: int | None
    outcome: str
    cause: str = ""
    change: Change = Change()
    old_content: bytes = b""
    new_content: bytes = b""


def store(tx: Tx, lines: Sequence[Line]) -> None:
    """The lines are of one job, and replace any that it has for their records."""
    if not lines:
        return
    remove(tx, lines[0].job_id, [line.key for line in lines])
    rows = {
        line.key: line._asdict()
        | {
            "change": to_json(line.change),
            "old_content": zlib.compress(line.old_content),
            "new_content": zlib.compress(line.new_content),
        }
        for line in lines
    }
    tx.execute(insert(journal), list(rows.values()))


def conclude(tx: Tx, line: Line, outcome: Outcome, cause: str = "") -> None:
    own = update(journal).where(_row.job_id == line.job_id, _row.key == line.key)
    tx.execute(own.values(outcome=outcome, cause=cause))


def remove(tx: Tx, job_id: int, keys: Iterable[str]) -> None:
    tx.execute(delete(journal).where(_row.job_id == job_id, among(tx, _row.key, keys)))


def forget_due(tx: Tx, connection_id: int) -> None:
    """A new plan replaces what earlier jobs have left undone."""
    stale = _row.connection_id == connection_id, _row.outcome == Outcome.DUE
    tx.execute(delete(journal).where(*stale))


def lines(
    tx: Tx, job_id: int, outcome: Outcome | None = None, keys: Iterable[str] | None = None
) -> Iterator[Line]:
    conditions = [_row.job_id == job_id]
    conditions += [_row.outcome == outcome] if outcome else []
    conditions += [] if keys is None else [among(tx, _row.key, keys)]
    return _fetch(tx, *conditions)


def in_doubt(tx: Tx, connection_id: int) -> list[Line]:
    """Return the writes of which nobody knows whether they arrived."""
    return list(_fetch(tx, _row.connection_id == connection_id, _row.outcome == Outcome.SENT))


def keys(tx: Tx, job_id: int, outcome: Outcome) -> list[str]:
    """Records that were skipped before come last, so that they hold up no others."""
    copy = record_copies.c
    its_copy = (copy.connection_id == _row.connection_id) & (copy.key == _row.key)
    query = select(_row.key).join(record_copies, its_copy)
    query = query.where(_row.job_id == job_id, _row.outcome == outcome)
    return list(tx.scalars(query.order_by(copy.skipped_by, _row.paper_id, _row.key)))


def count(tx: Tx, job_id: int, outcome: Outcome) -> int:
    query = select(func.count()).where(_row.job_id == job_id, _row.outcome == outcome)
    return tx.scalars(query).one()


def _fetch(tx: Tx, *conditions: ColumnElement[bool]) -> Iterator[Line]:
    query = select(journal).where(*conditions)
    query = query.order_by(func.coalesce(_row.paper_id, 0), _row.key)
    for line in map(Line._make, tx.execute(query.execution_options(yield_per=1000))):
        yield line._replace(
            change=from_json(Change, line.change),
            old_content=zlib.decompress(line.old_content),
            new_content=zlib.decompress(line.new_content),
        )
