"""`kbq review`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import (
    NAME,
    NUMBER,
    App,
    collection_option,
    encoding_option,
    no_wait_option,
    reports,
    scheme_option,
)
from kbq.cli.measures import audit_result
from kbq.errors import counted
from kbq.results.review import Decided, Released, SheetExport, SheetImport, Undone
from kbq.service.review import SHEET_ROWS

_file_argument = click.argument("file", type=click.Path(path_type=Path))


@click.group()
def review() -> None:
    """Send papers to cataloguers in a spreadsheet, take it back, and undo decisions."""


@review.command("export")
@_file_argument
@scheme_option
@collection_option
@click.option(
    "--for",
    "reviewer",
    type=NAME,
    metavar="REVIEWER",
    help="Keep these papers out of others' sheets and pages for two weeks.",
)
@click.option(
    "--limit", type=NUMBER, metavar="N", default=SHEET_ROWS, show_default=True, help="0 takes all."
)
@click.option(
    "--audit",
    type=NUMBER,
    metavar="N",
    help="Automatic papers to add. Default: a tenth of --limit.",
)
@click.option("--seed", type=NUMBER, metavar="N", help="Makes the random choices repeatable.")
@click.option("--doubts", is_flag=True, help="Take the records of `kbq papers doubts` instead.")
@no_wait_option
@reports
def export_sheet(app: App, file: Path, no_wait: bool, **options: Any) -> None:
    """Write the papers that wait for review to FILE (.csv or .xlsx), the most useful first.

    Under "decision", a cataloguer types ok, none, or the right categories with | between them.
    #1|#3 accepts those suggestions, and ok|-#2 all but the second.
    """
    app.show(app.service.review.export_sheet(file, wait=not no_wait, **options), _print_written)


@review.command("import")
@_file_argument
@scheme_option
@click.option("--reviewer", type=NAME, help="For rows that name none. Default: your login name.")
@click.option(
    "--overrule", is_flag=True, help="Replace the decisions that this sheet conflicts with."
)
@encoding_option
@reports
def import_sheet(app: App, file: Path, **options: Any) -> None:
    """Record the decisions in a sheet. Importing it again changes nothing."""
    result = app.service.review.import_sheet(file, **options)
    if further := len(result.problems) - len(result.warnings):
        pointer = f"--json lists {counted(further, 'further problem')}."
        result = replace(result, warnings=[*result.warnings, pointer])
    app.show(result, _print_recorded)


@review.command()
@click.argument("paper", type=NAME)
@click.argument("tags", metavar="[CATEGORY]...", type=NAME, nargs=-1)
@click.option("--none", is_flag=True, help="Say that no category applies.")
@scheme_option
@click.option("--reviewer", type=NAME, help="Who decides. Default: your login name.")
@click.option("--overrule", is_flag=True, help="Replace an earlier, different decision.")
@reports
def decide(app: App, paper: str, tags: tuple[str, ...], none: bool, **options: Any) -> None:
    """Confirm all the categories of PAPER, by id or name, any primary first."""
    if bool(tags) == none:
        raise click.UsageError("Give either its categories or --none.")
    app.show(app.service.review.decide(paper, tags, **options), _print_decided)


@review.command()
@click.argument("paper", type=NAME)
@scheme_option
@click.option("--reviewer", type=NAME, help="Who undoes it. Default: your login name.")
@reports
def undo(app: App, paper: str, **options: Any) -> None:
    """Take back the last decision on PAPER. `kbq papers show` still tells of it."""
    app.show(app.service.review.undo(paper, **options), _print_undone)


@review.command()
@click.argument("reviewer", type=NAME)
@reports
def release(app: App, reviewer: str) -> None:
    """Let others have the undecided papers of the sheets that were made for REVIEWER."""
    app.show(app.service.review.release(reviewer), _print_released)


def _print_decided(result: Decided) -> None:
    outcome = "Recorded" if result.recorded else "It was already decided"
    display.say(f"{outcome} for {result.paper}: {'|'.join(result.categories) or 'none'}.")


def _print_undone(result: Undone) -> None:
    tags = f", with {'|'.join(result.categories)}" if result.categories else ""
    display.say(
        f"Undid {result.decided_by}'s decision on {result.paper} "
        f"({'|'.join(result.undone) or 'none'}). Its status is now {result.status}{tags}."
    )


def _print_released(result: Released) -> None:
    display.say(f"Released {counted(result.papers, 'paper')} from {result.reviewer}'s sheets.")


def _print_written(summary: SheetExport) -> None:
    audit = f", {summary.audit:,} of them to audit their automatic tags" if summary.audit else ""
    display.say(
        f"Wrote {counted(summary.papers, 'paper')} to {summary.output}{audit}. "
        'Under "decision", type ok, none or categories.'
    )
    if summary.until and summary.papers:
        display.say(f"They are kept for {summary.reviewer} until {summary.until:%Y-%m-%d}.")


def _print_recorded(result: SheetImport) -> None:
    kinds = ("unchanged", "undecided", "invalid", "stale", "conflicts")
    others = "".join(f", {n:,} {kind}" for kind in kinds if (n := getattr(result, kind)))
    display.say(f"Read {counted(result.rows, 'row')}: {result.recorded:,} recorded{others}.")
    if result.audit:
        display.say(f"Audited precision: {audit_result(result.audit)}.")
