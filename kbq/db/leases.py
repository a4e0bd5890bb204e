"""Who has which paper to review, and until when. Writers hold the catalogue's lock."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Executable,
    case,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
    true,
    update,
)

from kbq.db.engine import Tx, among, now
from kbq.db.schema import leases, papers
from kbq.db.statements import built_once

_lease = leases.c
_INSERT = insert(leases)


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
        add(tx, given)


def add(tx: Tx, new: Sequence[Lease]) -> None:
    tx.execute(_INSERT, [lease._asdict() for lease in new])


@built_once
def remove(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> Executable:
    theirs = among(tx, _lease.paper_id, paper_ids)
    return delete(leases).where(_lease.scheme_id == scheme_id, theirs)


def remove_lapsed(tx: Tx, before: datetime) -> None:
    tx.execute(delete(leases).where(_lease.expires_at < before))


def end(tx: Tx, *conditions: ColumnElement[bool]) -> int:
    """Ends these leases in every scheme, and returns how many were still running."""
    ended = update(leases).where(running(tx), *conditions).values(expires_at=now(tx))
    return tx.execute(ended).rowcount


def of_paper(tx: Tx, scheme_id: int, paper_id: int) -> Lease | None:
    return next(iter(of_each(tx, scheme_id, [paper_id])), None)


def of_each(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> list[Lease]:
    return list(map(Lease._make, _of_each(tx, scheme_id, paper_ids)))


@built_once
def _of_each(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> Executable:
    theirs = among(tx, _lease.paper_id, paper_ids)
    return select(leases).where(_lease.scheme_id == scheme_id, theirs)


def next_for(
    tx: Tx,
    scheme_id: int,
    reviewer: str,
    due: ColumnElement[bool],
    moment: datetime,
    *,
    skipped: bool,
) -> Lease | None:
    """Return of those that are `due` the reviewer's newest page, or else the first that lapsed.

    The lapsed ones are those that the reviewer has `skipped`, or else the others.
    """
    first = partial(_next_for, tx, scheme_id, moment, reviewer=reviewer, skipped=skipped)
    # Mostly there is none at all, which is far quicker to find out.
    row = first(due=true()).first() and first(due=due).first()
    return Lease._make(row) if row else None


@built_once
def _next_for(
    tx: Tx,
    scheme_id: int,
    moment: datetime,
    *,
    reviewer: str,
    due: ColumnElement[bool],
    skipped: bool,
) -> Executable:
    is_running, passed_over = _lease.expires_at > moment, skipped_by(reviewer)
    theirs = is_running & held_by(reviewer, on_sheet=False)
    back = ~is_running & (passed_over if skipped else ~passed_over)
    newest = case((is_running, _lease.expires_at)).desc().nulls_last()
    query = select(leases).where(_lease.scheme_id == scheme_id, theirs | back, due)
    return query.order_by(newest, _lease.expires_at, _lease.paper_id).limit(1)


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
