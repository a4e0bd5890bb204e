"""`kbq worker`, `kbq prune` and `kbq db`."""

import sys

import click

from kbq.catalog.models import pruning
from kbq.cli import display
from kbq.cli.app import App, reports
from kbq.db import migrate
from kbq.db.engine import Database
from kbq.errors import KbqError
from kbq.jobs import status
from kbq.jobs.contract import QUEUES
from kbq.locations import worker_module
from kbq.records import Json
from kbq.settings import Settings


def _queue_names(_: click.Context, __: click.Parameter, value: str) -> list[str]:
    names = list(dict.fromkeys(name.strip() for name in value.split(",")))
    if not set(names) <= set(QUEUES):
        raise click.BadParameter(f"the queues are {' and '.join(QUEUES)}.")
    return names


@click.command()
@click.option(
    "--concurrency", type=click.IntRange(1), metavar="N", help="Default: one process per core."
)
@click.option(
    "--queues",
    metavar="Q,...",
    default=",".join(QUEUES),
    show_default=True,
    callback=_queue_names,
    help="Training has a queue of its own, so that it can go to a bigger host.",
)
@click.option("--check", is_flag=True, help="Only check that a worker is alive on this host.")
def worker(concurrency: int | None, queues: list[str], check: bool) -> None:
    """Run the steps of jobs until stopped. Needs KBQ_BROKER_URL."""
    settings = Settings.from_environment()
    if settings.broker_url is None:
        raise KbqError(
            "A worker needs KBQ_BROKER_URL, such as redis://localhost:6379/0. "
            "Without one, commands run their own jobs."
        )
    database = migrate.open_database(settings.database_url)
    if check:
        with database.read() as tx:
            display.say(f"{status.worker_on_this_host(tx)} is alive.")
        return
    processes = concurrency or settings.processes
    sys.exit(worker_module("worker").Worker(database, settings, queues, processes).run())


@click.command()
@reports
def prune(app: App) -> None:
    """Free the space of old models, predictions, vectors and staged files.

    What the active models, two rollbacks and unfinished jobs need is kept. `kbq retrain` does
    this too.
    """
    with app.db.write() as tx:
        removed = pruning.prune(tx)
    counts = ", ".join(f"{name.replace('_', ' ')} {n:,}" for name, n in removed.items())
    app.show(removed, lambda _: display.say(f"Removed: {counts}."))


@click.group()
def db() -> None:
    """Set up or upgrade the database."""


@db.command()
@reports
def upgrade(app: App) -> None:
    """Create the tables, or bring them up to this version of kbq."""
    before, after = migrate.upgrade(Database(app.settings.database_url))
    app.show({"before": before, "revision": after}, _print_upgrade)


def _print_upgrade(result: Json) -> None:
    state = "was already" if result["before"] == result["revision"] else "is now"
    display.say(f"The database {state} at schema {result['revision']}.")
