"""The ledger: jobs, their steps, their timetable, and the workers that report themselves alive.

A step is claimed by one conditional UPDATE, and owned while its lease is renewed. A transaction
that locks both a step and its job locks the step first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, delete, exists, func, insert, select, update

from kbq.db.engine import Tx, now
from kbq.db.schema import job_steps, jobs, schedules, workers
from kbq.records import Json
from kbq.results.administration import LiveWorker
from kbq.results.jobs import UNFINISHED, State

_SUBMISSIONS_LOCK = 0x6B6272
_step = job_steps.c


@dataclass(frozen=True)
class Job:
    id: int
    kind: str
    state: str
    embedded: bool
    params: Json
    stage: str | None
    result: Json | None
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None

    @property
    def unfinished(self) -> bool:
        return self.state in UNFINISHED


def add(tx: Tx, kind: str, params: Json, *, embedded: bool) -> Job:
    added = insert(jobs).values(
        kind=kind, state=State.QUEUED, embedded=embedded, params=params, created_at=now(tx)
    )
    return Job(*tx.execute(added.returning(*jobs.c)).one())


def lock_submissions(tx: Tx) -> None:
    """Keeps a job that excludes others from being added twice at once."""
    if tx.dialect.name == "postgresql":
        tx.execute(select(func.pg_advisory_xact_lock(_SUBMISSIONS_LOCK)))


def get(tx: Tx, job_id: int, *, lock: bool = False) -> Job | None:
    query = select(jobs).where(jobs.c.id == job_id)
    # The weaker lock does not wait for writers whose rows refer to the job.
    row = tx.execute(query.with_for_update(key_share=True) if lock else query).first()
    return Job(*row) if row else None


def change(tx: Tx, job_id: int, **values: object) -> Job:
    changed = update(jobs).where(jobs.c.id == job_id).values(**values)
    return Job(*tx.execute(changed.returning(*jobs.c)).one())


def mark_running(tx: Tx, job_id: int) -> None:
    waiting = update(jobs).where(jobs.c.id == job_id, jobs.c.state == State.QUEUED)
    tx.execute(waiting.values(state=State.RUNNING, started_at=now(tx)))


def end(
    tx: Tx, job_id: int, state: State, *, error: str | None = None, result: Json | None = None
) -> None:
    """Does nothing to a job that has ended."""
    unfinished = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(UNFINISHED))
    tx.execute(unfinished.values(state=state, error=error, result=result, finished_at=now(tx)))


def newest(tx: Tx, limit: int | None, older_than: int | None = None) -> list[Job]:
    older = [] if older_than is None else [jobs.c.id < older_than]
    return _fetch(tx, *older, limit=limit)


def unfinished(tx: Tx, *, embedded: bool | None = None) -> list[Job]:
    """Returns the unfinished jobs, oldest first: by default both the commands' and the workers'."""
    of_kind = [] if embedded is None else [jobs.c.embedded == embedded]
    return _fetch(tx, jobs.c.state.in_(UNFINISHED), *of_kind)[::-1]


def _fetch(tx: Tx, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Job]:
    rows = tx.execute(select(jobs).where(*conditions).order_by(jobs.c.id.desc()).limit(limit))
    return [Job(*row) for row in rows]


class ScheduleRow(NamedTuple):
    id: int
    kind: str
    params: Json
    cron: str
    time_zone: str
    next_run: datetime
    last_job_id: int | None


def add_schedule(tx: Tx, **values: object) -> ScheduleRow:
    return ScheduleRow(
        *tx.execute(insert(schedules).values(**values).returning(*schedules.c)).one()
    )


def all_schedules(tx: Tx) -> list[ScheduleRow]:
    return list(map(ScheduleRow._make, tx.execute(select(schedules).order_by(schedules.c.id))))


def remove_schedule(tx: Tx, schedule_id: int) -> bool:
    return tx.execute(delete(schedules).where(schedules.c.id == schedule_id)).rowcount == 1


def advance_schedule(tx: Tx, due: ScheduleRow, next_run: datetime) -> bool:
    """Moves a schedule on to its next run. Returns False if someone else has fired this one."""
    unfired = (schedules.c.id == due.id) & (schedules.c.next_run == due.next_run)
    return tx.execute(update(schedules).where(unfired).values(next_run=next_run)).rowcount == 1


def record_last_job(tx: Tx, schedule_id: int, job_id: int) -> None:
    tx.execute(update(schedules).where(schedules.c.id == schedule_id).values(last_job_id=job_id))


def check_in(tx: Tx, name: str, queues: Sequence[str], concurrency: int, valid: timedelta) -> None:
    check_out(tx, name)
    row = {"name": name, "queues": queues, "concurrency": concurrency}
    tx.execute(insert(workers).values(alive_until=now(tx) + valid, **row))


def check_out(tx: Tx, name: str) -> None:
    long_gone = workers.c.alive_until < now(tx) - timedelta(days=1)
    tx.execute(delete(workers).where((workers.c.name == name) | long_gone))


def live_workers(tx: Tx) -> list[LiveWorker]:
    query = select(workers.c.name, workers.c.queues, workers.c.concurrency)
    query = query.where(workers.c.alive_until > now(tx)).order_by(workers.c.name)
    return [LiveWorker(**row._asdict()) for row in tx.execute(query)]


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


def add_steps(tx: Tx, job_id: int, name: str, queue: str, work: Sequence[tuple[Json, int]]) -> None:
    """Add a step for each (payload, amount of work)."""
    added = insert(job_steps).values(job_id=job_id, name=name, queue=queue, state=State.QUEUED)
    fresh = {"attempt": 0, "losses": 0, "done": 0}
    tx.execute(added, [{"payload": payload, "total": total, **fresh} for payload, total in work])


def steps_of(tx: Tx, job_id: int, state: State | None = None) -> list[Step]:
    query = select(job_steps).where(_step.job_id == job_id).order_by(_step.id)
    return [Step(*row) for row in tx.execute(query.where(_step.state == state) if state else query)]


def any_steps_left(tx: Tx, job_id: int) -> bool:
    return bool(
        tx.scalar(select(exists().where(_step.job_id == job_id, _step.state != State.DONE)))
    )


def claim_step(
    tx: Tx, step_id: int, worker: str, lease: timedelta, *, embedded: bool
) -> Step | None:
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


def change_own_step(tx: Tx, step: Step, **values: object) -> bool:
    """Update a claimed step. False if it has passed to someone else."""
    return tx.execute(update(job_steps).where(_still_own(step)).values(**values)).rowcount == 1


def still_wanted(tx: Tx, step: Step, *, embedded: bool) -> bool:
    own = select(_step.id).where(_still_own(step), _wanted(embedded=embedded))
    return tx.scalar(own) is not None


def expired_steps(tx: Tx) -> list[Step]:
    """Lock and return the workers' steps whose lease has run out."""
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
    """Note a sign of life from a job whose steps nobody has had the time to claim."""
    first = select(func.min(_step.id)).where(_step.job_id == job_id, _step.state == State.QUEUED)
    waiting = update(job_steps).where(_step.id == first.scalar_subquery())
    tx.execute(waiting.values(lease_until=now(tx)))


def reopen_steps(tx: Tx, job_id: int) -> None:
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
