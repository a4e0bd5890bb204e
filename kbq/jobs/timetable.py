"""Schedules, and the jobs that they start when they are due."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import TypeAlias
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError

from kbq.catalog.schemes.scheme import choose_scheme_row
from kbq.db import jobs
from kbq.db.engine import Database, Tx, now
from kbq.db.jobs import ScheduleRow
from kbq.errors import BadInputError, KbqError, NotFoundError, closest
from kbq.jobs import ledger
from kbq.jobs.parameters import ClassifyParams, IngestParams, RetrainParams, SyncParams
from kbq.json_values import from_json, to_json
from kbq.results.jobs import ScheduleRemoval, ScheduleSummary, State
from kbq.settings import hide_passwords

Scheduled: TypeAlias = RetrainParams | ClassifyParams | IngestParams | SyncParams

# What can be scheduled, with the parameters of the job that it starts.
TASKS: dict[str, type[Scheduled]] = {
    "retrain": RetrainParams,
    "classify": ClassifyParams,
    "harvest": IngestParams,
    "sync": SyncParams,
}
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
        raise BadInputError(
            f'Unknown time zone "{time_zone}".{hint} Use a name such as UTC.'
        ) from None
    try:
        runs = CronSim(_NICKNAMES.get(cron, cron), after.astimezone(zone))
        return next(moment for run in runs if (moment := run.astimezone(UTC)) > after)
    except (CronSimError, StopIteration) as error:
        raise BadInputError(
            f'"{cron}" is not a usable cron expression ({str(error) or "it never comes"}). '
            'Give minute, hour, day, month and weekday, such as "30 2 * * *".'
        ) from None


def add(tx: Tx, task: str, params: Scheduled, cron: str, time_zone: str) -> ScheduleSummary:
    first = next_run(cron, time_zone, now(tx))
    if isinstance(params, RetrainParams | ClassifyParams):
        params = replace(params, scheme=choose_scheme_row(tx, params.scheme).name)
    added = jobs.add_schedule(
        tx, kind=task, params=to_json(params), cron=cron, time_zone=time_zone, next_run=first
    )
    return _described(tx, added)


def listing(tx: Tx) -> list[ScheduleSummary]:
    return [_described(tx, schedule) for schedule in jobs.all_schedules(tx)]


def remove(tx: Tx, schedule_id: int) -> ScheduleRemoval:
    if not jobs.remove_schedule(tx, schedule_id):
        raise NotFoundError(f"There is no schedule {schedule_id}. See `kbq schedule list`.")
    return ScheduleRemoval(schedule=schedule_id)


def fire_due(db: Database, *, embedded: bool) -> Iterator[int]:
    """Record a job for each schedule that is due, however many runs it has missed."""
    with db.read() as tx:
        moment = now(tx)
        due = [schedule for schedule in jobs.all_schedules(tx) if schedule.next_run <= moment]
    for schedule in due:
        with db.write() as tx:
            following = next_run(schedule.cron, schedule.time_zone, now(tx))
            fires = jobs.advance_schedule(tx, schedule, following)
            last = schedule.last_job_id
            if not fires or (last and ledger.goes_on(tx, ledger.get(tx, last))):
                continue
            job_id = _submit(tx, schedule, embedded=embedded)
            jobs.record_last_job(tx, schedule.id, job_id)
        yield job_id


def _params(schedule: ScheduleRow) -> Scheduled:
    params: Scheduled = from_json(TASKS[schedule.kind], schedule.params)
    return params


def _submit(tx: Tx, schedule: ScheduleRow, *, embedded: bool) -> int:
    params = _params(schedule)
    try:
        with tx.begin_nested():
            return ledger.submit(tx, params, embedded=embedded).id
    except ledger.AlreadyRunningError as running:
        return running.job_id
    except KbqError as error:
        # Nobody is watching, so the refusal has to show in `kbq status`.
        job = jobs.add(tx, params.kind, schedule.params, embedded=embedded)
        jobs.end(tx, job.id, State.FAILED, error=str(error))
        return job.id


def _last_state(tx: Tx, schedule: ScheduleRow) -> str | None:
    job_id = schedule.last_job_id
    return ledger.state_of(tx, ledger.get(tx, job_id)) if job_id else None


def _described(tx: Tx, schedule: ScheduleRow) -> ScheduleSummary:
    params = _params(schedule)
    sources = params.files if isinstance(params, IngestParams) else []
    return ScheduleSummary(
        schedule=schedule.id,
        task=schedule.kind,
        cron=schedule.cron,
        time_zone=schedule.time_zone,
        scheme=schedule.params.get("scheme"),
        collection=schedule.params.get("collection"),
        connection=schedule.params.get("connection"),
        url=next((hide_passwords(source.url) for source in sources if source.url), None),
        next_run=schedule.next_run,
        overdue=schedule.next_run + _OVERDUE_AFTER < now(tx),
        last_job=schedule.last_job_id,
        last_state=_last_state(tx, schedule),
    )
