"""`kbq export`."""

import sys
from pathlib import Path
from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import (
    MOMENT,
    NAME,
    App,
    collection_option,
    encoding_option,
    model_option,
    no_wait_option,
    reports,
)
from kbq.errors import counted
from kbq.output_files import Stream
from kbq.results.papers import ExportSummary
from kbq.service.tags import DSPACE_BATCH, DSPACE_FIELD, EXPORT_FORMATS


@click.command()
@click.option(
    "--scheme",
    type=NAME,
    multiple=True,
    help="With --into it may repeat, and the default is all schemes.",
)
@collection_option
@model_option
@click.option("--format", type=click.Choice(EXPORT_FORMATS), required=True)
@click.option(
    "--into",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="A fresh export from the catalogue, whose records are written with the tags in them.",
)
@encoding_option
@click.option("--only-changed", is_flag=True, help="With --into: leave out the other records.")
@click.option("--output", type=click.Path(path_type=Path), help="Default: standard output.")
@click.option(
    "--since", metavar="DATE", type=MOMENT, help="Only what has changed since then (in UTC)."
)
@click.option("--field", type=NAME, default=DSPACE_FIELD, show_default=True, help="For dspace.")
@click.option(
    "--batch-size",
    type=click.IntRange(1),
    metavar="N",
    default=DSPACE_BATCH,
    show_default=True,
    help="For dspace: the rows in each file (FILE, FILE-2, ...).",
)
@click.option("--yes", is_flag=True, help="With --into: go on even if tags are withdrawn in bulk.")
@no_wait_option
@reports
def export(app: App, output: Path | None, no_wait: bool, **options: Any) -> None:
    """Write the tags of classified and reviewed papers.

    csv and jsonl give every paper with its status. marcxml, marc and dspace write the tags into
    the catalogue's own records, so they need --into, and leave out what waits for review.
    """
    if app.as_json and output is None:
        raise click.UsageError("--json prints a summary, so the tags need --output FILE.")
    if output is None and sys.stdout is None:
        raise click.UsageError("Standard output is closed, so the tags need --output FILE.")
    target = output or Stream("standard output", sys.stdout.buffer)
    summary = app.service.tags.export(target, confirm=_confirm, wait=not no_wait, **options)
    app.show(summary, _print_summary)


def _confirm(objection: str) -> bool:
    """Ask on a terminal. A script has to give --yes."""
    if not display.can_ask():
        return False
    display.note(objection)
    return click.confirm("Withdraw them?", err=True, abort=True)


def _print_counts(summary: ExportSummary) -> None:
    files, show = summary.files, display.say if summary.files else display.note
    skipped = f" Skipped {len(summary.skipped):,}." if summary.skipped else ""
    show(
        f"Changed {counted(summary.changed or 0, 'record')}, left {summary.unchanged:,} alone, "
        f"and could not find {summary.not_found:,} in the library.{skipped}"
    )
    if summary.held_back:
        waiting = counted(summary.held_back, "record waits", "records wait")
        show(f"{waiting} for review. To decide, run `kbq review export sheet.xlsx`.")
    # If no record at all was found, a warning says so.
    if summary.not_found and (summary.changed or summary.unchanged):
        show("To tag the records not found, ingest the file, run `kbq classify`, and export again.")
    if not summary.changed:
        # The file is replaced all the same, or an earlier export's could be imported by mistake.
        show(f"There is nothing to import{f' in {files[0]}' if files else ''}.")
    elif files:
        more = f" and {counted(len(files) - 1, 'further file')}" if files[1:] else ""
        show(f"Wrote {files[0]}{more}.")


def _print_summary(summary: ExportSummary) -> None:
    if summary.changed is not None:
        _print_counts(summary)
    elif files := summary.files:
        more = f", {n:,} of them with withdrawn tags" if (n := summary.with_withdrawals) else ""
        display.say(f"Wrote {counted(summary.papers, 'paper')} to {files[0]}{more}.")
