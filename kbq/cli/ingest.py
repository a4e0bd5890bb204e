"""`kbq ingest`."""

from pathlib import Path
from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import NAME, App, encoding_option, pairs, reports, wait_option
from kbq.cli.outcomes import print_result, show_job
from kbq.service.ingest import PAPER_FIELDS, PAPER_FORMATS, reading

_FORMAT_HELP = f"One of {', '.join(PAPER_FORMATS)}. Default: by content."


def _columns_by_field(
    context: click.Context, option: click.Parameter, given: tuple[str, ...]
) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for pair in given:
        for field, column in pairs(context, option, (pair,)).items():
            columns.setdefault(field, []).append(column)
    return columns


@click.command()
@click.argument("files", metavar="FILE|FOLDER|URL...", nargs=-1, required=True, type=click.Path())
@click.option("--collection", type=NAME, help="Add the papers to this collection.")
@click.option("--format", type=click.Choice(PAPER_FORMATS), metavar="NAME", help=_FORMAT_HELP)
@click.option(
    "--map",
    multiple=True,
    metavar="FIELD=COLUMN",
    callback=_columns_by_field,
    help=f"Take a field from one or more named columns. Fields: {', '.join(PAPER_FIELDS)}.",
)
@click.option("--no-labels", is_flag=True, help="Ignore the categories that the records have.")
@click.option(
    "--clear-labels", is_flag=True, help="Also remove those that earlier files gave them."
)
@click.option("--dry-run", is_flag=True, help="Report what would happen, but store nothing.")
@click.option(
    "--rejects",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save the rejected records, to be mended and loaded. Implies --wait.",
)
@click.option("--full", is_flag=True, help="Harvest everything, not only what is new.")
@encoding_option
@wait_option
@reports
def ingest(
    app: App,
    files: tuple[str, ...],
    no_labels: bool,
    dry_run: bool,
    rejects: Path | None,
    wait: bool,
    **options: Any,
) -> None:
    """Load papers from files, compressed or not, or harvest them from an OAI-PMH address.

    The PDF and text files in a folder become papers, or the full text of those that they name.

    Loading a file again changes only the papers that differ. A bad record is rejected with its
    line and cause, while the others load.
    """
    how = reading(labels=not no_labels, **options)
    if dry_run:
        with display.busy("Reading"):
            trial = app.service.ingest.dry_run(files, how, rejects=rejects)
        app.show(trial, print_result)
    else:
        show_job(app, app.service.ingest.files(files, how, rejects=rejects, wait=wait))
