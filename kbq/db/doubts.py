"""The catalogued records whose subjects a model doubts, and what that search rested on."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import Executable, delete, exists, insert, select

from kbq.db import decisions, labels
from kbq.db.engine import Tx, among
from kbq.db.papers import Condition, in_collection
from kbq.db.schema import doubt_searches, doubts, papers, schemes
from kbq.db.statements import built_once

_doubt = doubts.c


class Search(NamedTuple):
    """A row of `doubt_searches`."""

    scheme_id: int
    fingerprint: str
    last_decision: int


class StoredDoubt(NamedTuple):
    """A row of `doubts`."""

    scheme_id: int
    paper_id: int
    scheme_version: int
    content_hash: int
    subjects: str
    chance: float
    wrong: dict[str, float]
    missing: dict[str, float]
    alternatives: list[str]


def last_search(tx: Tx, scheme_id: int) -> Search | None:
    row = tx.execute(select(doubt_searches).where(doubt_searches.c.scheme_id == scheme_id)).first()
    return Search._make(row) if row else None


def store(tx: Tx, search: Search, found: Sequence[StoredDoubt]) -> None:
    """Replaces the scheme's earlier search."""
    for table in (doubts, doubt_searches):
        tx.execute(delete(table).where(table.c.scheme_id == search.scheme_id))
    tx.execute(insert(doubt_searches).values(search._asdict()))
    if found:
        tx.execute(insert(doubts), [doubt._asdict() for doubt in found])


def catalogued_records(tx: Tx, scheme_id: int) -> Iterator[tuple[int, int, str]]:
    """Stream each one's row id, content hash and subjects, in order of arrival."""
    query = select(papers.c.id, papers.c.content_hash, papers.c.subjects).order_by(papers.c.id)
    query = query.where(in_collection(None), labels.catalogued(scheme_id))
    yield from tx.execute(query.execution_options(yield_per=10_000))


def doubted(scheme_id: int) -> Condition:
    """Selects the papers with an open doubt."""
    return exists().where(_is_open(scheme_id)).correlate(papers)


def any_open(tx: Tx, scheme_id: int, members: Condition) -> bool:
    return _first_open(tx, scheme_id, members=members).first() is not None


@built_once
def _first_open(tx: Tx, scheme_id: int, *, members: Condition) -> Executable:
    return select(_doubt.paper_id).where(_is_open(scheme_id), members).limit(1)


def likeliest_first(
    tx: Tx, scheme_id: int, members: Condition, limit: int | None = None
) -> list[StoredDoubt]:
    query = select(doubts).where(_is_open(scheme_id), members)
    query = query.order_by(_doubt.chance.desc(), papers.c.external_id).limit(limit)
    return list(map(StoredDoubt._make, tx.execute(query)))


def of_papers(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> dict[int, StoredDoubt]:
    return {row.paper_id: StoredDoubt._make(row) for row in _of_papers(tx, scheme_id, paper_ids)}


@built_once
def _of_papers(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> Executable:
    return select(doubts).where(_is_open(scheme_id), among(tx, papers.c.id, paper_ids))


def _is_open(scheme_id: int) -> Condition:
    """Nobody has decided on the paper, and its text, its subjects and the scheme are as judged."""
    version = select(schemes.c.version).where(schemes.c.id == scheme_id).scalar_subquery()
    is_open: Condition = (
        (_doubt.scheme_id == scheme_id)
        & (_doubt.paper_id == papers.c.id)
        & (_doubt.scheme_version == version)
        & (_doubt.content_hash == papers.c.content_hash)
        & (_doubt.subjects == papers.c.subjects)
        & labels.catalogued(scheme_id).correlate(papers)
        & ~decisions.decided(scheme_id).correlate(papers)
    )
    return is_open
