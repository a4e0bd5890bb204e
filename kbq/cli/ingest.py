"""`kbq ingest`."""

from pathlib import Path
from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import NAME, App, encoding_option, pairs, reports, wait_option
from kbq.cli.outcomes import print_result, show_job
from kbq.service.ingest import PAPER_FIELDS, PAPER_FORMATS, reading


@click.command()
@click.argument("files", metavar="FILE|URL...", nargs=-1, required=True, type=click.Path())
@click.option("--collection", type=NAME, help="Add the papers to this collection.")
@click.option("--format", type=click.Choice(PAPER_FORMATS), help="Default: by content.")
@click.option(
    "--map",
    multiple=True,
    metavar="FIELD=COLUMN",
    callback=pairs,
    help=f"Take a field from a column of another name. Fields: {', '.join(PAPER_FIELDS)}.",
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
