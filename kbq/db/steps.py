"""The ledger's steps: claimed by one conditional UPDATE, and owned while a lease is renewed."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Select, exists, func, insert, select, update

from kbq.db.engine import Tx, now
from kbq.db.schema import job_steps, jobs
from kbq.records import Json
from kbq.results.jobs import UNFINISHED, State

_step = job_steps.c


@dataclass(frozen=True)
class Step:
    id: int
    job_id: int
    name: str  # of its stage
    queue: str
    payload: Json
    state: str
    attempt: int
    losses: int
    done: int
    total: int
    result: Json | None
    error: str | None
    worker: str | None
    published_at: datetime | None
    lease_until: datetime | None
    started_at: datetime | None
    finished_at: datetime | None
    phase: str | None


def seconds_left(seconds: float, share: float) -> int | None:
    """Estimates the seconds left at the pace so far, once there is one."""
    return round(seconds * (1 - share) / share) if 0.02 < share < 1 else None


def add(tx: Tx, job_id: int, name: str, queue: str, work: Sequence[tuple[Json, int]]) -> None:
    """Add a step for each (payload, amount of work)."""
    added = insert(job_steps).values(job_id=job_id, name=name, queue=queue, state=State.QUEUED)
    fresh = {"attempt": 0, "losses": 0, "done": 0}
    tx.execute(added, [{"payload": payload, "total": total, **fresh} for payload, total in work])


def of_job(tx: Tx, job_id: int, state: State | None = None) -> list[Step]:
    query = select(job_steps).where(_step.job_id == job_id).order_by(_step.id)
    return [Step(*row) for row in tx.execute(query.where(_step.state == state) if state else query)]


def any_left(tx: Tx, job_id: int) -> bool:
    return bool(
        tx.scalar(select(exists().where(_step.job_id == job_id, _step.state != State.DONE)))
    )


def claim(tx: Tx, step_id: int, worker: str, lease: timedelta, *, embedded: bool) -> Step | None:
    moment = now(tx)
    free = update(job_steps).where(
        _step.id == step_id, _step.state == State.QUEUED, _wanted(embedded=embedded)
    )
    claimed = free.values(
        state=State.RUNNING,
        attempt=_step.attempt + 1,
        worker=worker,
        error=None,
        started_at=moment,
        lease_until=moment + lease,
    )
    row = tx.execute(claimed.returning(*job_steps.c)).first()
    return Step(*row) if row else None


def change_own(tx: Tx, step: Step, **values: object) -> bool:
    """Update a claimed step. False if it has passed to someone else."""
    return tx.execute(update(job_steps).where(_still_own(step)).values(**values)).rowcount == 1


def still_wanted(tx: Tx, step: Step, *, embedded: bool) -> bool:
    own = select(_step.id).where(_still_own(step), _wanted(embedded=embedded))
    return tx.scalar(own) is not None


def expired(tx: Tx) -> list[Step]:
    """Workers' steps whose lease has run out, locked."""
    of_workers = exists().where(jobs.c.id == _step.job_id, ~jobs.c.embedded)
    query = select(job_steps).where(
        _step.state == State.RUNNING, _step.lease_until < now(tx), of_workers
    )
    return [Step(*row) for row in tx.execute(query.with_for_update(skip_locked=True))]


def last_lease(tx: Tx, job_id: int) -> datetime | None:
    moment: datetime | None = tx.scalar(
        select(func.max(_step.lease_until)).where(_step.job_id == job_id)
    )
    return moment


def expect_claims(tx: Tx, job_id: int) -> None:
    """A sign of life from a job whose steps nobody has had the time to claim."""
    first = select(func.min(_step.id)).where(_step.job_id == job_id, _step.state == State.QUEUED)
    waiting = update(job_steps).where(_step.id == first.scalar_subquery())
    tx.execute(waiting.values(lease_until=now(tx)))


def reopen(tx: Tx, job_id: int) -> None:
    """Queue every step that is not done. Checkpoints stay."""
    left = update(job_steps).where(_step.job_id == job_id, _step.state != State.DONE)
    tx.execute(left.values(state=State.QUEUED, losses=0, published_at=None, error=None))


def take_for_publishing(tx: Tx, queue: str, window: int) -> list[int]:
    """Mark as published the oldest waiting steps, so that each job has at most `window` out.

    A window per job keeps a small job from waiting behind all of a large one.
    """
    place = func.row_number().over(partition_by=_step.job_id, order_by=_step.id).label("place")
    waiting = select(_step.id, place).where(_waiting_on(queue)).subquery()
    due = select(_step.id).where(
        _step.id.in_(select(waiting.c.id).where(waiting.c.place <= window)),
        _step.published_at.is_(None),
    )
    return _change_unlocked(tx, due, published_at=now(tx))


def forget_publishing(tx: Tx, queue: str, older_than: timedelta) -> list[int]:
    stale = select(_step.id).where(_waiting_on(queue), _step.published_at < now(tx) - older_than)
    return _change_unlocked(tx, stale, published_at=None)


def _change_unlocked(tx: Tx, chosen: Select[int], **values: object) -> list[int]:
    # Whoever has a step locked is dealing with it, and waiting for them could deadlock.
    ids = list(tx.scalars(chosen.order_by(_step.id).with_for_update(skip_locked=True)))
    if ids:
        tx.execute(update(job_steps).where(_step.id.in_(ids)).values(**values))
    return ids


def _still_own(step: Step) -> ColumnElement[bool]:
    # A worker that lost its lease may still finish; matching the attempt makes its commit a no-op.
    return (_step.id == step.id) & (_step.attempt == step.attempt) & (_step.state == State.RUNNING)


def _waiting_on(queue: str) -> ColumnElement[bool]:
    return (_step.state == State.QUEUED) & (_step.queue == queue) & _wanted(embedded=False)


def _wanted(*, embedded: bool) -> ColumnElement[bool]:
    return exists().where(
        jobs.c.id == _step.job_id, jobs.c.state.in_(UNFINISHED), jobs.c.embedded == embedded
    )
