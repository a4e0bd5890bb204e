"""`kbq schedule` and `kbq beat`."""

from typing import Any
from zoneinfo import ZoneInfo

import click

from kbq.cli import display
from kbq.cli.app import (
    NAME,
    NUMBER,
    App,
    collection_option,
    reports,
    scheme_option,
)
from kbq.errors import KbqError
from kbq.results.jobs import JobDetails, ScheduleSummary
from kbq.service.schedules import TASKS


@click.group()
def schedule() -> None:
    """Retrain, classify and harvest at set times. `kbq beat` starts what is due."""


@schedule.command()
@click.argument("task", type=click.Choice(TASKS))
@click.argument("cron", type=NAME)
@click.option("--time-zone", type=NAME, metavar="ZONE", default="UTC", show_default=True)
@scheme_option
@collection_option
@click.option("--url", help="For harvest: the OAI-PMH address.")
@click.option("--no-labels", is_flag=True, help="For harvest: ignore the records' subjects.")
@reports
def add(app: App, no_labels: bool, **options: Any) -> None:
    """Schedule a task. CRON is minute, hour, day, month and weekday, in quotes.

    \b
    kbq schedule add retrain "30 2 * * *" --time-zone Europe/Helsinki
    """
    added = app.service.schedules.add(labels=not no_labels, **options)
    app.show(added, lambda one: _print_list([one]))


@schedule.command("list")
@reports
def list_schedules(app: App) -> None:
    """List the schedules, with their next run and their last job."""
    app.show(app.service.schedules.listing(), _print_list)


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


def _print_list(listed: list[ScheduleSummary]) -> None:
    display.table(
        ("schedule", "task", "of", "cron", "time zone", "next run", "last job"),
        (
            (
                str(one.schedule),
                one.task,
                [name for name in (one.scheme, one.url, one.collection) if name],
                one.cron,
                one.time_zone,
                f"{one.next_run.astimezone(ZoneInfo(one.time_zone)):%Y-%m-%d %H:%M}"
                + " (overdue)" * one.overdue,
                one.last_job and f"{one.last_job} ({one.last_state})",
            )
            for one in listed
        ),
        empty="There are no schedules. Add one with `kbq schedule add`.",
    )
