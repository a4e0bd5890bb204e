"""`kbq review`."""

import getpass
from contextlib import suppress
from pathlib import Path

import click

from kbq.catalog.review import queue, sheet_import
from kbq.cli import display, running
from kbq.cli.app import (
    NAME,
    NUMBER,
    App,
    collection_option,
    encoding_option,
    reports,
    scheme_option,
)
from kbq.cli.outcomes import audit_result
from kbq.cli.output_file import binary_output
from kbq.errors import KbqError, counted, naming_errors
from kbq.formats.tags import review_sheet
from kbq.records import Json

_file_argument = click.argument("file", type=click.Path(path_type=Path))


@click.group()
def review() -> None:
    """Send papers to cataloguers in a spreadsheet, and take it back."""


@review.command("export")
@_file_argument
@scheme_option
@collection_option
@click.option(
    "--limit", type=NUMBER, metavar="N", default=200, show_default=True, help="0 takes all."
)
@click.option(
    "--audit",
    type=NUMBER,
    metavar="N",
    help="Automatic papers to add. Default: a tenth of --limit.",
)
@click.option("--seed", type=NUMBER, metavar="N", help="Makes the random choices repeatable.")
@running.no_wait_option
@reports
def export_sheet(
    app: App,
    file: Path,
    scheme: str | None,
    collection: str | None,
    limit: int,
    audit: int | None,
    seed: int | None,
    no_wait: bool,
) -> None:
    """Write the papers that wait for review to FILE (.csv or .xlsx), the most useful first.

    Under "decision", a cataloguer types ok, none, or the right categories with | between them.
    """
    if file.suffix.lower() not in (".csv", ".xlsx"):
        raise click.BadParameter("its name must end in .csv or .xlsx.", param_hint="FILE")
    _spare_decisions(app, file, scheme)
    if not no_wait:
        running.wait_for_upstream(app)
    rows = queue.sheet(app.db, scheme, collection, limit=limit or None, audit=audit, seed=seed)
    with binary_output(file) as out:
        review_sheet.write(rows, out, as_workbook=file.suffix.lower() == ".xlsx")
    audited = sum(row["why"] == "audit" for row in rows)
    summary = {"output": display.printable(str(file)), "papers": len(rows), "audit": audited}
    app.show(summary, _print_written)


@review.command("import")
@_file_argument
@scheme_option
@click.option("--reviewer", type=NAME, help="For rows that name none. Default: your login name.")
@click.option(
    "--overrule", is_flag=True, help="Replace the decisions that this sheet conflicts with."
)
@encoding_option
@reports
def import_sheet(
    app: App,
    file: Path,
    scheme: str | None,
    reviewer: str | None,
    overrule: bool,
    encoding: str | None,
) -> None:
    """Record the decisions in a sheet. Importing it again changes nothing."""
    with naming_errors(str(file)):
        rows = list(review_sheet.read(file, encoding))
    with app.db.write() as tx:
        result = sheet_import.record(tx, scheme, rows, reviewer or _login(), overrule=overrule)
    app.show(result, _print_recorded)


def _spare_decisions(app: App, file: Path, scheme: str | None) -> None:
    """Typing export for import must not cost a cataloguer's work."""
    rows = []
    with suppress(KbqError, OSError):  # no sheet, so no decisions
        rows = list(review_sheet.read(file, None)) if file.is_file() else []
    if rows:
        with app.db.write() as tx:
            trial = sheet_import.record(tx, scheme, rows, "", overrule=False)
            tx.rollback()
        if pending := trial["recorded"] + trial["invalid"]:
            raise KbqError(
                f"{file} has {counted(pending, 'decision')} that kbq has not recorded. "
                f"Run `kbq review import {file}`, or write to another file."
            )


def _login() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"


def _print_written(summary: Json) -> None:
    display.say(
        f"Wrote {counted(summary['papers'], 'paper')} to {summary['output']}, "
        f'{summary["audit"]:,} of them as an audit. Under "decision", type ok, none or categories.'
    )


def _print_recorded(result: Json) -> None:
    kinds = ("unchanged", "undecided", "invalid", "stale", "conflicts")
    others = "".join(f", {result[kind]:,} {kind}" for kind in kinds if result[kind])
    display.say(f"Read {counted(result['rows'], 'row')}: {result['recorded']:,} recorded{others}.")
    if result["audit"]:
        display.say(f"Audited precision: {audit_result(result['audit'])}.")
