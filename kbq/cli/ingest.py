"""`kbq ingest`."""

from itertools import groupby
from pathlib import Path
from typing import Any

import click

from kbq.cli import display, running
from kbq.cli.app import NAME, App, encoding_option, pairs, reports
from kbq.cli.outcomes import print_outcome
from kbq.cli.output_file import numbered, writing_to
from kbq.db import rejects
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.formats.papers import READERS
from kbq.formats.papers.fields import FIELDS
from kbq.jobs import ingest as ingesting
from kbq.jobs import ingest_totals, ledger
from kbq.records import Json


@click.command()
@click.argument("files", metavar="FILE|URL...", nargs=-1, required=True, type=click.Path())
@click.option("--collection", type=NAME, help="Add the papers to this collection.")
@click.option("--format", "format_name", type=click.Choice(READERS), help="Default: by content.")
@click.option(
    "--map",
    "mapping",
    multiple=True,
    metavar="FIELD=COLUMN",
    callback=pairs,
    help=f"Take a field from a column of another name. Fields: {', '.join(FIELDS)}.",
)
@click.option("--no-labels", is_flag=True, help="Ignore the categories that the records have.")
@click.option(
    "--clear-labels", is_flag=True, help="Also remove those that earlier files gave them."
)
@click.option("--dry-run", is_flag=True, help="Report what would happen, but store nothing.")
@click.option(
    "--rejects",
    "rejects_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Save the rejected records, to be mended and loaded. Implies --wait.",
)
@click.option("--full", is_flag=True, help="Harvest everything, not only what is new.")
@encoding_option
@running.wait_option
@reports
def ingest(
    app: App,
    files: tuple[str, ...],
    no_labels: bool,
    dry_run: bool,
    rejects_file: Path | None,
    wait: bool,
    **options: Any,
) -> None:
    """Load papers from files, compressed or not, or harvest them from an OAI-PMH address.

    Loading a file again changes only the papers that differ. A bad record is rejected with its
    line and cause, while the others load.
    """
    for field in options["mapping"].keys() - FIELDS:
        raise click.BadParameter(
            f'"{field}" is not one of {", ".join(FIELDS)}.', param_hint="--map"
        )
    if rejects_file and rejects_file.resolve() in [Path(name).resolve() for name in files]:
        raise click.BadParameter("it would overwrite a file that is read.", param_hint="--rejects")
    params = ingesting.request(labels=not no_labels, **options)
    if dry_run:
        with app.db.write() as tx, display.busy("Reading"):
            job, results = ingesting.rehearse(tx, files, params)
            summary = ingest_totals.summary(tx, job, results)
            _save_rejects(tx, job, results, rejects_file)
            tx.rollback()
        trial = {"job": None, "kind": "ingest", "state": "done", "dry_run": True}
        app.show(trial | summary, print_outcome)
        return

    def record(tx: Tx, embedded: bool) -> Job:
        staged = {"files": [ingesting.staged(tx, name) for name in files]}
        return ledger.submit(tx, "ingest", params | staged, embedded=embedded)

    job = running.launch(app, record, wait=wait or rejects_file is not None)
    with app.db.read() as tx:
        _save_rejects(tx, job, ingesting.results(tx, job), rejects_file)
    running.report(app, job.id)


def _save_rejects(tx: Tx, job: Job, results: list[Json], path: Path | None) -> None:
    """In their own format, so each source that has any gets a file."""
    if path is None:
        return
    names = (file["name"] for file in job.params["files"])
    headers = {name: result["header"] for name, result in zip(names, results, strict=False)}
    by_file = groupby(rejects.of_job(tx, job.id, None), lambda one: one["file"])
    files = [[headers[name], *(one["text"] for one in some)] for name, some in by_file]
    for number, texts in enumerate(files or [[]], 1):
        # Without a byte-order mark, Excel takes a table in UTF-8 for a legacy encoding.
        with writing_to(numbered(path, number), "utf-8-sig" if any(texts[:1]) else "utf-8") as out:
            out.writelines(f"{text}\n" for text in texts if text)
        if texts:
            display.note(f"Saved the rejected records in {numbered(path, number)}.")
