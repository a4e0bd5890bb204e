"""`kbq status`."""

import click

from kbq.cli import display
from kbq.cli.app import NUMBER, App, reports
from kbq.cli.jobs import print_jobs
from kbq.errors import KbqError
from kbq.results.administration import Status

_HEADINGS = {"model_age_days": "model age (days)", "backlog": "unclassified"}


@click.command()
@click.option("--check", is_flag=True, help="For monitors: exit with 1 if something needs care.")
@click.option(
    "--max-model-age", type=click.FloatRange(0), metavar="DAYS", help="Check the model's age too."
)
@click.option("--max-backlog", type=NUMBER, metavar="N", help="Check the unclassified papers too.")
@reports
def status(app: App, check: bool, max_model_age: float | None, max_backlog: int | None) -> None:
    """Show the state of the library, its jobs and its workers.

    --check looks for failed jobs, overdue schedules, queues without a worker and a broker that
    is down.
    """
    if not check and max_model_age is None and max_backlog is None:
        app.show(app.service.operations.status(), _print_status)
        return
    state = app.service.operations.check(max_model_age=max_model_age, max_backlog=max_backlog)
    app.show(state, _print_check)
    if state.problems:
        way_out = ["`kbq jobs retry ID` goes on with a job, and `kbq jobs cancel ID` gives it up."]
        raise KbqError(" ".join(state.problems + way_out * bool(state.failed_jobs)))


def _print_check(state: Status) -> None:
    if not state.problems:
        display.say("All is well.")


def _print_status(state: Status) -> None:
    workers = [f"{w.name} ({w.concurrency} on {'+'.join(w.queues)})" for w in state.workers]
    display.facts(
        {
            "database": state.database,
            "broker": state.broker or "none (commands run their own jobs)",
            "workers": state.broker and (workers or "none running"),
            "papers": state.papers,
            "collections": [f"{name} ({size:,})" for name, size in state.collections.items()],
            "overdue schedules": [
                f"{one.schedule} ({one.task})" for one in state.overdue_schedules
            ],
            "entities": state.entities,
            "encoders": [f"{e.encoder} (version {e.version})" for e in state.encoders],
        }
    )
    display.say()
    keys = (
        "scheme",
        "version",
        "categories",
        "labelled",
        "model",
        "model_age_days",
        "classified",
        "backlog",
    )
    display.table(
        [_HEADINGS.get(key, key) for key in keys],
        ([getattr(scheme, key) for key in keys] for scheme in state.schemes),
        empty="There are no categories yet. Run `kbq categories load FILE`.",
    )
    if noteworthy := state.unfinished_jobs + state.failed_jobs:
        display.say()
        print_jobs(noteworthy)
