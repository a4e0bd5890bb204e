"""`kbq worker`, `kbq prune` and `kbq db`."""

import sys

import click

from kbq.cli import display
from kbq.cli.app import App, reports
from kbq.results.administration import Upgrade
from kbq.service.operations import WORKER_QUEUES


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
    """Set up or upgrade the database."""


@db.command()
@reports
def upgrade(app: App) -> None:
    """Create the tables, or bring them up to this version of kbq."""
    app.show(app.service.operations.upgrade_database(), _print_upgrade)


def _print_upgrade(result: Upgrade) -> None:
    state = "was already" if result.before == result.revision else "is now"
    display.say(f"The database {state} at schema {result.revision}.")
