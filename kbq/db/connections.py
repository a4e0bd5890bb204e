"""Connections, and the copy of each record that one has brought."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, func, insert, select, update

from kbq.db.engine import Tx, among, insert_rows
from kbq.db.schema import connections, record_copies, schemes, tag_states, written_tags
from kbq.records import RELEASED

_copy = record_copies.c


class ConnectionRow(NamedTuple):
    id: int
    name: str
    kind: str
    url: str
    writes: bool
    rate: float
    listed_at: datetime | None
    all_listed_at: datetime | None
    uncopied: int


class Copy(NamedTuple):
    """A row of `record_copies`."""

    connection_id: int
    key: str
    paper_id: int | None
    content: bytes
    listed_by: int
    skipped_by: int = 0
    settled_at: int | None = None


def add(tx: Tx, **values: object) -> ConnectionRow:
    added = insert(connections).values(uncopied=0, **values).returning(*connections.c)
    return ConnectionRow(*tx.execute(added).one())


def every(tx: Tx) -> list[ConnectionRow]:
    rows = tx.execute(select(connections).order_by(connections.c.id))
    return list(map(ConnectionRow._make, rows))


def change(tx: Tx, connection_id: int, **values: object) -> None:
    tx.execute(update(connections).where(connections.c.id == connection_id).values(**values))


def may_write(tx: Tx, connection_id: int) -> bool:
    return bool(tx.scalar(select(connections.c.writes).where(connections.c.id == connection_id)))


def remove(tx: Tx, connection_id: int) -> None:
    """Its copies and its journal go with it."""
    tx.execute(delete(connections).where(connections.c.id == connection_id))


def store_copies(tx: Tx, copies: Sequence[Copy]) -> None:
    rows = [tuple(copy._replace(content=zlib.compress(copy.content))) for copy in copies]
    insert_rows(tx, record_copies, rows, existing="replace")


def change_copies(tx: Tx, connection_id: int, keys: Iterable[str], **values: object) -> None:
    tx.execute(update(record_copies).where(_with_keys(tx, connection_id, keys)).values(**values))


def renew_copy(tx: Tx, connection_id: int, key: str, content: bytes) -> None:
    """The record has had its tags, and is otherwise the same."""
    fresh = {"content": zlib.compress(content), "skipped_by": 0, "settled_at": None}
    own = _copy.connection_id == connection_id, _copy.key == key
    tx.execute(update(record_copies).where(*own).values(fresh))


def remove_copies(tx: Tx, connection_id: int, keys: Iterable[str]) -> None:
    tx.execute(delete(record_copies).where(_with_keys(tx, connection_id, keys)))


def copies(tx: Tx, connection_id: int, keys: Iterable[str]) -> dict[str, Copy]:
    rows = map(
        Copy._make, tx.execute(select(record_copies).where(_with_keys(tx, connection_id, keys)))
    )
    return {copy.key: copy._replace(content=zlib.decompress(copy.content)) for copy in rows}


def count_copies(tx: Tx, connection_id: int) -> int:
    return tx.scalars(select(func.count()).where(_copy.connection_id == connection_id)).one()


def holders(tx: Tx, kind: str, paper_ids: Iterable[int]) -> Sequence[tuple[int, str, str]]:
    """List these papers' records in catalogues of one kind, as paper, connection and key."""
    query = select(_copy.paper_id, connections.c.name, _copy.key).join(connections)
    wanted = connections.c.kind == kind, among(tx, _copy.paper_id, paper_ids)
    return tx.execute(query.where(*wanted)).all()


def papers_by_key(tx: Tx, connection_id: int) -> Iterator[tuple[str, int]]:
    query = select(_copy.key, _copy.paper_id).where(_copy.connection_id == connection_id)
    yield from tx.execute(query.where(_copy.paper_id.is_not(None)))


def unlisted(tx: Tx, connection_id: int, job_id: int) -> list[str]:
    """Return the keys of the records that this job has not found in a list."""
    return _keys(tx, connection_id, _copy.listed_by < job_id)


def unsettled(tx: Tx, connection_id: int) -> list[str]:
    """Return the keys of the records that may lack a tag, or bear one that has been withdrawn."""
    state = tag_states.c
    its_states = exists().where(
        state.scheme_id.in_(_scheme_ids(tx)), state.paper_id == _copy.paper_id
    )
    has_tags = its_states.where(state.status.in_(RELEASED), state.tags != "")
    had_tags = _copy.paper_id.in_(select(written_tags.c.paper_id))
    is_new = _copy.settled_at.is_(None) | its_states.where(state.changed_at >= _copy.settled_at)
    return _keys(tx, connection_id, has_tags | had_tags, is_new)


def _scheme_ids(tx: Tx) -> list[int]:
    """With these, a paper's states are found by their primary key."""
    return list(tx.scalars(select(schemes.c.id)))


def _keys(tx: Tx, connection_id: int, *conditions: ColumnElement[bool]) -> list[str]:
    query = select(_copy.key).where(_copy.connection_id == connection_id, *conditions)
    return list(tx.scalars(query.order_by(_copy.paper_id, _copy.key)))


def _with_keys(tx: Tx, connection_id: int, keys: Iterable[str]) -> ColumnElement[bool]:
    return (_copy.connection_id == connection_id) & among(tx, _copy.key, keys)
