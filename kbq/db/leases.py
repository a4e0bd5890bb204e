"""Who has which paper to review, and until when. Writers hold the catalogue's lock."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, func, insert, literal, select, update

from kbq.db.engine import Tx, among, now
from kbq.db.schema import leases, papers

_lease = leases.c


class Lease(NamedTuple):
    """A row of `leases`. One that has lapsed stays, so that its paper is offered again first."""

    scheme_id: int
    paper_id: int
    holder: str
    on_sheet: bool
    audit: bool
    expires_at: datetime
    skipped_by: str = ""


def store(tx: Tx, scheme_id: int, given: Sequence[Lease]) -> None:
    if given:
        remove(tx, scheme_id, [lease.paper_id for lease in given])
        tx.execute(insert(leases), [lease._asdict() for lease in given])


def remove(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> None:
    theirs = among(tx, _lease.paper_id, paper_ids)
    tx.execute(delete(leases).where(_lease.scheme_id == scheme_id, theirs))


def remove_lapsed(tx: Tx, before: datetime) -> None:
    tx.execute(delete(leases).where(_lease.expires_at < before))


def end(tx: Tx, *conditions: ColumnElement[bool]) -> int:
    """Ends these leases in every scheme, and returns how many were still running."""
    ended = update(leases).where(running(tx), *conditions).values(expires_at=now(tx))
    return tx.execute(ended).rowcount


def of_paper(tx: Tx, scheme_id: int, paper_id: int) -> Lease | None:
    return first(tx, scheme_id, _lease.paper_id == paper_id)


def of_each(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> list[Lease]:
    theirs = among(tx, _lease.paper_id, paper_ids)
    rows = tx.execute(select(leases).where(_lease.scheme_id == scheme_id, theirs))
    return list(map(Lease._make, rows))


def first(
    tx: Tx, scheme_id: int, *conditions: ColumnElement[bool], newest: bool = False
) -> Lease | None:
    """Return the one that ends first or, with `newest`, last. Conditions may be on its paper."""
    end = _lease.expires_at.desc() if newest else _lease.expires_at
    query = select(leases).where(_lease.scheme_id == scheme_id, *conditions)
    row = tx.execute(query.order_by(end, _lease.paper_id).limit(1)).first()
    return Lease._make(row) if row else None


def count(tx: Tx, scheme_id: int, *conditions: ColumnElement[bool]) -> int:
    query = select(func.count()).select_from(leases)
    return tx.scalars(query.where(_lease.scheme_id == scheme_id, *conditions)).one()


def leased(scheme_id: int, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Select the papers whose lease meets the conditions."""
    return exists().where(
        _lease.scheme_id == scheme_id, _lease.paper_id == papers.c.id, *conditions
    )


def of_papers(waiting: ColumnElement[bool], audited: ColumnElement[bool]) -> ColumnElement[bool]:
    """Select the leases whose paper meets the condition for their kind."""
    return exists().where(papers.c.id == _lease.paper_id, waiting | (_lease.audit & audited))


def running(tx: Tx) -> ColumnElement[bool]:
    return _lease.expires_at > now(tx)


def held_by(reviewer: str, *, on_sheet: bool) -> ColumnElement[bool]:
    return (func.lower(_lease.holder) == func.lower(reviewer)) & (_lease.on_sheet == on_sheet)


def skipped_by(reviewer: str) -> ColumnElement[bool]:
    return (literal("\n") + _lease.skipped_by + "\n").contains(f"\n{reviewer}\n", autoescape=True)
