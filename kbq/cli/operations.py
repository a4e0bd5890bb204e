"""`kbq status`, `kbq worker`, `kbq prune` and `kbq db`."""

import sys

import click

from kbq.cli import display
from kbq.cli.app import NUMBER, App, reports
from kbq.cli.jobs import print_jobs
from kbq.errors import KbqError, counted
from kbq.results.administration import DatabaseCopy, Status, Upgrade
from kbq.service.operations import WORKER_QUEUES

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
        raise KbqError(" ".join(state.problems + (way_out if state.failed_jobs else [])))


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
                f"{schedule.schedule} ({schedule.task})" for schedule in state.overdue_schedules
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
        empty="There are no categories yet. Run `kbq categories load FILE` or `derive`.",
    )
    if noteworthy := state.unfinished_jobs + state.failed_jobs:
        display.say()
        print_jobs(noteworthy)


def _queue_names(_: click.Context, __: click.Parameter, value: str) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in value.split(",")))
    if not set(names) <= set(WORKER_QUEUES):
        raise click.BadParameter(f"the queues are {' and '.join(WORKER_QUEUES)}.")
    return names


@click.command()
@click.option(
    "--concurrency", type=click.IntRange(1), metavar="N", help="Default: one process per core."
)
@click.option(
    "--queues",
    metavar="Q,...",
    default=",".join(WORKER_QUEUES),
    show_default=True,
    callback=_queue_names,
    help="Training has a queue of its own, so that it can go to a bigger host.",
)
@click.option("--check", is_flag=True, help="Only check that a worker is alive on this host.")
def worker(concurrency: int | None, queues: list[str], check: bool) -> None:
    """Run the steps of jobs until stopped. Needs KBQ_BROKER_URL."""
    operations = App().service.operations
    if check:
        display.say(f"{operations.worker_on_this_host().name} is alive.")
    else:
        sys.exit(operations.run_worker(queues, concurrency))


@click.command()
@reports
def prune(app: App) -> None:
    """Free the space of old models, predictions, vectors and staged files.

    What the active models, two rollbacks and unfinished jobs need is kept. `kbq retrain` does
    this too.
    """
    removed = app.service.operations.prune()
    counts = ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in vars(removed).items())
    app.show(removed, lambda _: display.say(f"Removed: {counts}."))


@click.group()
def db() -> None:
    """Set up, upgrade or move the database."""


@db.command()
@reports
def upgrade(app: App) -> None:
    """Create the tables, or bring them up to this version of kbq."""
    app.show(app.service.operations.upgrade_database(), _print_upgrade)


def _print_upgrade(result: Upgrade) -> None:
    state = "was already" if result.before == result.revision else "is now"
    display.say(f"The database {state} at schema {result.revision}.")


@db.command()
@click.argument("url")
@reports
def copy(app: App, url: str) -> None:
    """Copy this SQLite library into an empty PostgreSQL database, and check the copy.

    URL is like postgresql://user@host/name. Give its password in PGPASSWORD, so that it is in no
    command line.
    """
    with display.busy("Copying"):
        copied = app.service.operations.copy_database(url)
    app.show(copied, _print_copy)


def _print_copy(copied: DatabaseCopy) -> None:
    display.say(
        f"Copied {counted(copied.papers, 'paper')} and all else to {copied.database}. "
        f"All {sum(copied.rows.values()):,} rows are the same in both."
    )
    display.say(
        "Set KBQ_DATABASE_URL to that URL. The copy gets nothing more from the SQLite file."
    )
