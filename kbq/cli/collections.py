"""`kbq collections`."""

from functools import partial

import click

from kbq.cli import deleting, display
from kbq.cli.app import NAME, App, reports
from kbq.results.papers import CollectionSummary


@click.group()
def collections() -> None:
    """List and delete the names that papers were loaded under."""


@collections.command("list")
@reports
def list_collections(app: App) -> None:
    """List the collections, with the number of papers in each."""
    app.show(app.service.counts.collections(), _print_list)


@collections.command()
@click.argument("name", type=NAME)
@click.option("--yes", is_flag=True, hidden=True, expose_value=False)  # as the other two take it
@deleting.dry_run_option
@reports
def delete(app: App, name: str, dry_run: bool) -> None:
    """Delete a collection's name. Its papers stay."""
    deleting.delete(app, partial(app.service.deleting.collection, name), yes=True, dry_run=dry_run)


def _print_list(listed: list[CollectionSummary]) -> None:
    display.table(
        ("collection", "papers"),
        ((one.collection, one.papers) for one in listed),
        empty="There are no collections. `kbq ingest FILE --collection NAME` makes one.",
    )
