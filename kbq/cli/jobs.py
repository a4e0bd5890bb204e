"""`kbq jobs`, and `kbq schedule` and `kbq beat`, which start jobs at set times."""

from collections.abc import Sequence
from typing import Any
from zoneinfo import ZoneInfo

import click

from kbq.cli import display
from kbq.cli.app import (
    NAME,
    NUMBER,
    App,
    collection_option,
    limit_option,
    reports,
    scheme_option,
    wait_option,
)
from kbq.cli.display import Percent, doing
from kbq.cli.outcomes import print_outcome, show_job
from kbq.errors import KbqError
from kbq.results.jobs import JobDetails, JobSummary, RejectedRecord, ScheduleSummary, State
from kbq.service.schedules import TASKS

_job_argument = click.argument("job_id", metavar="ID", type=NUMBER)


@click.group()
def jobs() -> None:
    """Follow, cancel and retry jobs."""


@jobs.command("list")
@click.option("--state", type=click.Choice([state.value for state in State]))
@limit_option
@reports
def list_jobs(app: App, state: str | None, limit: int) -> None:
    """List jobs, newest first."""
    app.show(app.service.jobs.listing(state=state, limit=limit), print_jobs)


@jobs.command()
@_job_argument
@reports
def show(app: App, job_id: int) -> None:
    """Show a job's progress, timings and errors."""
    app.show(app.service.jobs.show(job_id), _print_job)


@jobs.command()
@_job_argument
@click.option("--timeout", type=NUMBER, metavar="SECONDS", help="Give up after this long.")
@reports
def wait(app: App, job_id: int, timeout: int | None) -> None:
    """Wait for a job to end. The exit status is 0 only if it is done."""
    job = app.service.jobs.wait(job_id, timeout=timeout)
    show_job(app, job)
    if job.unfinished:
        raise KbqError(f"Job {job_id} is still {job.state} after {timeout} s. It goes on.")


@jobs.command()
@_job_argument
@reports
def cancel(app: App, job_id: int) -> None:
    """Stop a job. What its finished steps stored stays."""
    app.show(app.service.jobs.cancel(job_id), lambda _: display.say(f"Job {job_id} is cancelled."))


@jobs.command()
@_job_argument
@wait_option
@reports
def retry(app: App, job_id: int, wait: bool) -> None:
    """Go on with a failed, cancelled or interrupted job from where it stopped."""
    show_job(app, app.service.jobs.retry(job_id, wait=wait))


@jobs.command("rejects")
@_job_argument
@reports
def list_rejects(app: App, job_id: int) -> None:
    """List the records that an ingest job rejected."""
    app.show(app.service.jobs.rejects(job_id), _print_rejects)


def print_jobs(listed: Sequence[JobSummary]) -> None:
    display.table(
        ("job", "kind", "state", "submitted", "seconds", "error"),
        (
            (
                str(job.job),
                job.kind,
                job.state,
                job.created_at,
                job.seconds and round(job.seconds, 1),
                display.shorten(display.as_flags(job.error or ""), 80),
            )
            for job in listed
        ),
        empty="There are no such jobs.",
    )


def _print_job(job: JobDetails) -> None:
    params = job.params | {"files": [file["name"] for file in job.params.get("files", ())]}
    display.facts(
        {
            "job": f"{job.job} ({job.kind})",
            "state": job.state,
            "error": display.as_flags(job.error or ""),
            "parameters": params,
            "submitted": job.created_at,
            "started": job.started_at,
            "finished": job.finished_at,
        }
    )
    display.say()
    display.table(
        ("stage", "queue", "progress", "steps", "attempts", "seconds", "now", "errors"),
        (
            (
                stage.stage,
                stage.queue,
                Percent(stage.progress),
                f"{stage.steps_done}/{stage.steps}",
                stage.attempts,
                stage.seconds,
                doing(stage),
                list(map(display.as_flags, stage.errors)),
            )
            for stage in job.stages
        ),
    )
    print_outcome(job)


def _print_rejects(listed: list[RejectedRecord]) -> None:
    display.table(
        ("file", "line", "cause", "text"),
        (
            (
                record.file,
                record.line,
                display.as_flags(record.cause),
                display.shorten(record.text, 60),
            )
            for record in listed
        ),
        empty="The job rejected nothing.",
    )


@click.group()
def schedule() -> None:
    """Sync, retrain, classify and harvest at set times. `kbq beat` starts what is due."""


@schedule.command()
@click.argument("task", type=click.Choice(TASKS))
@click.argument("cron", type=NAME)
@click.option("--time-zone", type=NAME, metavar="ZONE", default="UTC", show_default=True)
@scheme_option
@collection_option
@click.option("--url", help="For harvest: the OAI-PMH address.")
@click.option("--no-labels", is_flag=True, help="For harvest: ignore the records' subjects.")
@click.option("--connection", type=NAME, help="For sync: the connection's name.")
@reports
def add(app: App, no_labels: bool, **options: Any) -> None:
    """Schedule a task. CRON is minute, hour, day, month and weekday, in quotes.

    \b
    kbq schedule add retrain "30 2 * * *" --time-zone Europe/Helsinki
    """
    added = app.service.schedules.add(labels=not no_labels, **options)
    app.show(added, lambda summary: _print_schedules([summary]))


@schedule.command("list")
@reports
def list_schedules(app: App) -> None:
    """List the schedules, with their next run and their last job."""
    app.show(app.service.schedules.listing(), _print_schedules)


@schedule.command()
@click.argument("schedule_id", metavar="ID", type=NUMBER)
@reports
def remove(app: App, schedule_id: int) -> None:
    """Remove a schedule. A job that it has started goes on."""
    removed = app.service.schedules.remove(schedule_id)
    app.show(removed, lambda _: display.say(f"Schedule {schedule_id} is removed."))


@click.command()
@click.option("--once", is_flag=True, help="Start what is due and exit, as from the system's cron.")
@reports
def beat(app: App, once: bool) -> None:
    """Start scheduled jobs until stopped. Without a broker, it runs them too."""
    if app.as_json and not once:
        raise click.UsageError("--json needs --once.")
    if not once:
        app.service.schedules.beat(_print_started)
        return
    started = app.service.schedules.start_due()
    app.show(started, _print_started)
    for job in started:
        if job.error:
            raise KbqError(f"Job {job.job} failed. {job.error}")


def _print_started(started: list[JobDetails]) -> None:
    for job in started:
        error = display.as_flags(job.error or "")
        display.say(f"Job {job.job} ({job.kind}): {job.state}. {error}".strip())


def _of(schedule: ScheduleSummary) -> list[str]:
    names = schedule.connection, schedule.scheme, schedule.url, schedule.collection
    return [name for name in names if name]


def _print_schedules(listed: list[ScheduleSummary]) -> None:
    display.table(
        ("schedule", "task", "of", "cron", "time zone", "next run", "last job"),
        (
            (
                str(summary.schedule),
                summary.task,
                _of(summary),
                summary.cron,
                summary.time_zone,
                f"{summary.next_run.astimezone(ZoneInfo(summary.time_zone)):%Y-%m-%d %H:%M}"
                + (" (overdue)" if summary.overdue else ""),
                summary.last_job and f"{summary.last_job} ({summary.last_state})",
            )
            for summary in listed
        ),
        empty="There are no schedules. Add one with `kbq schedule add`.",
    )
