"""The ledger's jobs, their timetable, and the workers that report themselves alive.

A transaction that locks both a step and its job locks the step first.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, func, insert, select, update

from kbq.db.engine import Tx, now
from kbq.db.schema import jobs, schedules, workers
from kbq.records import Json
from kbq.results.administration import LiveWorker
from kbq.results.jobs import UNFINISHED, State

_SUBMISSIONS_LOCK = 0x6B6272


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


def unfinished(tx: Tx, *, embedded: bool) -> list[Job]:
    """Returns the unfinished jobs, oldest first."""
    return _fetch(tx, jobs.c.state.in_(UNFINISHED), jobs.c.embedded == embedded)[::-1]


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
