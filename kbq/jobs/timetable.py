"""Schedules, and the jobs that they start when they are due."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from kbq.catalog.schemes import scheme as schemes
from kbq.db import jobs, schedules
from kbq.db.engine import Database, Tx, now
from kbq.db.jobs import UNFINISHED, State
from kbq.db.schedules import Schedule
from kbq.errors import KbqError, closest
from kbq.jobs import ledger
from kbq.records import Json
from kbq.settings import hide_passwords

# What can be scheduled, with the kind of job that it starts.
TASKS = {"retrain": "retrain", "classify": "classify", "harvest": "ingest"}
_OVERDUE_AFTER = timedelta(minutes=10)
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


def next_run(cron: str, time_zone: str, after: datetime) -> datetime:
    """As in Debian's cron, a time that a clock change skips or repeats comes once."""
    try:
        zone = ZoneInfo(time_zone)
    except (KeyError, ValueError, OSError):
        hint = closest(time_zone, available_timezones())
        raise KbqError(f'Unknown time zone "{time_zone}".{hint} Use a name such as UTC.') from None
    try:
        runs = CronSim(_NICKNAMES.get(cron, cron), after.astimezone(zone))
        return next(moment for run in runs if (moment := run.astimezone(UTC)) > after)
    except (CronSimError, StopIteration) as error:
        raise KbqError(
            f'"{cron}" is not a usable cron expression ({str(error) or "it never comes"}). '
            'Give minute, hour, day, month and weekday, such as "30 2 * * *".'
        ) from None


def add(tx: Tx, task: str, params: Json, cron: str, time_zone: str) -> Json:
    first = next_run(cron, time_zone, now(tx))
    if task != "harvest":
        params = params | {"scheme": schemes.choose_row(tx, params["scheme"]).name}
    added = schedules.add(
        tx, kind=task, params=params, cron=cron, time_zone=time_zone, next_run=first
    )
    return _described(tx, added)


def listing(tx: Tx) -> list[Json]:
    return [_described(tx, schedule) for schedule in schedules.all_schedules(tx)]


def remove(tx: Tx, schedule_id: int) -> Json:
    if not schedules.remove(tx, schedule_id):
        raise KbqError(f"There is no schedule {schedule_id}. See `kbq schedule list`.")
    return {"schedule": schedule_id, "removed": True}


def fire_due(db: Database, *, embedded: bool) -> Iterator[int]:
    """Record a job for each schedule that is due, however many runs it has missed."""
    with db.read() as tx:
        moment = now(tx)
        due = [schedule for schedule in schedules.all_schedules(tx) if schedule.next_run <= moment]
    for schedule in due:
        with db.write() as tx:
            following = next_run(schedule.cron, schedule.time_zone, now(tx))
            fires = schedules.advance(tx, schedule, following)
            if not fires or _last_state(tx, schedule) in UNFINISHED:
                continue
            job_id = _submit(tx, schedule, embedded=embedded)
            schedules.record_job(tx, schedule.id, job_id)
        yield job_id


def _submit(tx: Tx, schedule: Schedule, *, embedded: bool) -> int:
    kind = TASKS[schedule.kind]
    try:
        with tx.begin_nested():
            return ledger.submit(tx, kind, schedule.params, embedded=embedded).id
    except ledger.AlreadyRunningError as running:
        return running.job_id
    except KbqError as error:
        # Nobody is watching, so the refusal has to show in `kbq status`.
        job = jobs.add(tx, kind, schedule.params, embedded=embedded)
        jobs.settle(tx, job.id, State.FAILED, error=str(error))
        return job.id


def _last_state(tx: Tx, schedule: Schedule) -> str | None:
    job_id = schedule.last_job_id
    return ledger.state_of(tx, ledger.get(tx, job_id)) if job_id else None


def _described(tx: Tx, schedule: Schedule) -> Json:
    sources = schedule.params.get("files", ())
    return {
        "schedule": schedule.id,
        "task": schedule.kind,
        "cron": schedule.cron,
        "time_zone": schedule.time_zone,
        "scheme": schedule.params.get("scheme"),
        "collection": schedule.params.get("collection"),
        "url": next((hide_passwords(source["url"]) for source in sources), None),
        "next_run": schedule.next_run,
        "overdue": schedule.next_run + _OVERDUE_AFTER < now(tx),
        "last_job": schedule.last_job_id,
        "last_state": _last_state(tx, schedule),
    }
