"""`kbq export`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path

import click

from kbq.catalog.tagging import export as catalog
from kbq.cli import display, running
from kbq.cli.app import NAME, App, collection_option, model_option, reports, scheme_option
from kbq.cli.output_file import numbered, writing_to
from kbq.errors import counted
from kbq.formats.tags import dspace_tags, marc_tags, tag_files
from kbq.records import RELEASED, Json, Tagged

# Each with its file's encoding. Without a byte-order mark, Excel misreads UTF-8.
_WRITERS = {
    "csv": (tag_files.write_csv, "utf-8-sig"),
    "jsonl": (tag_files.write_jsonl, "utf-8"),
    "marcxml": (marc_tags.write, "utf-8"),
}
_FOR_CATALOGUES = ("marcxml", "dspace")


def _moment(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text) if text is not None else None
    except ValueError:
        raise click.BadParameter("write it as 2026-01-31 or 2026-01-31T18:00:00+01:00.") from None
    return moment and moment.replace(tzinfo=moment.tzinfo or UTC)


@click.command()
@scheme_option
@collection_option
@model_option
@click.option("--format", "format_name", type=click.Choice([*_WRITERS, "dspace"]), required=True)
@click.option("--output", type=click.Path(path_type=Path), help="Default: standard output.")
@click.option(
    "--since", metavar="DATE", callback=_moment, help="Only what has changed since then (in UTC)."
)
@click.option(
    "--field", type=NAME, default=dspace_tags.FIELD, show_default=True, help="For dspace."
)
@click.option(
    "--batch-size",
    type=click.IntRange(1),
    metavar="N",
    default=dspace_tags.BATCH,
    show_default=True,
    help="For dspace: the rows in each file (FILE, FILE-2, ...).",
)
@running.no_wait_option
@reports
def export(
    app: App,
    scheme: str | None,
    collection: str | None,
    model_id: int | None,
    format_name: str,
    output: Path | None,
    since: datetime | None,
    field: str,
    batch_size: int,
    no_wait: bool,
) -> None:
    """Write the tags of classified and reviewed papers.

    csv and jsonl give every paper with its status. marcxml and dspace go into a catalogue, so
    they leave out what waits for review.
    """
    if app.as_json and output is None:
        raise click.UsageError("--json prints a summary, so the tags need --output FILE.")
    if output and output.suffix.lower() == ".xlsx":
        raise click.BadParameter("no format is a workbook. Name it .csv.", param_hint="--output")
    if not field.startswith(dspace_tags.SUBJECT_FIELDS):
        raise click.UsageError(
            f"--field must start with {dspace_tags.SUBJECT_FIELDS}: kbq does not keep the values "
            "of other fields, and DSpace would delete them."
        )
    if not no_wait:
        running.wait_for_upstream(app)
    counts: Counter[str] = Counter()
    with app.db.read() as tx:
        tags = catalog.prepare(tx, scheme, model_id, collection, since)
        tagged = _counted(tags.tagged, format_name, counts)
        if format_name == "dspace":
            files = _write_batches(tagged, output, field, batch_size)
        else:
            write, encoding = _WRITERS[format_name]
            with writing_to(output, encoding) as out:
                write(tagged, out)
            files = [output] if output else []
    warnings = {
        "that `kbq classify` has yet to tag": tags.unclassified,
        "with no automatic or confirmed tags": counts["held_back"],
    }
    summary: Json = {
        "model": tags.model,
        "papers": counts["papers"],
        "with_withdrawals": counts["withdrawing"],
        "unclassified": tags.unclassified,
        "held_back": counts["held_back"],
        "output": output and display.printable(str(output)),
        "files": [display.printable(str(path)) for path in files],
        "warnings": [f"Left out {counted(n, 'paper')} {why}." for why, n in warnings.items() if n],
    }
    if since and tags.unclassified:
        summary["warnings"].append("Classify them, then export from the same date again.")
    if format_name == "dspace" and counts["foreign"]:
        summary["warnings"].append(
            f"{counted(counts['foreign'], 'paper')} did not come from DSpace's CSV export, so each "
            "cell repeats all of the paper's subjects and keywords. Check that the ids are "
            f"DSpace's, and that {field} holds nothing else."
        )
    app.show(summary, _print_summary)


def _counted(tagged: Iterable[Tagged], format_name: str, counts: Counter[str]) -> Iterator[Tagged]:
    for paper in tagged:
        if format_name in _FOR_CATALOGUES and not (
            paper.verdict.status in RELEASED or paper.withdrawn
        ):
            counts["held_back"] += 1
        else:
            counts.update(papers=1, foreign="dspace" not in paper.origin)
            counts.update(withdrawing=bool(paper.withdrawn))
            yield paper


def _write_batches(
    tagged: Iterator[Tagged], output: Path | None, field: str, size: int
) -> list[Path]:
    if output is None:  # one stream cannot be split
        with writing_to(None) as out:
            dspace_tags.write(tagged, out, field)
        return []
    files = []
    for number in count(1):
        if not (batch := list(islice(tagged, size))) and number > 1:
            break
        files.append(numbered(output, number))
        with writing_to(files[-1]) as out:
            dspace_tags.write(batch, out, field)
    if (stale := numbered(output, len(files) + 1)).exists():
        display.warn(f"{stale} is left from an earlier export. Do not load it with these.")
    return files


def _print_summary(summary: Json) -> None:
    if files := summary["files"]:
        more = f" and {counted(len(files) - 1, 'further file')}" if files[1:] else ""
        more += f", {n:,} of them with withdrawn tags" if (n := summary["with_withdrawals"]) else ""
        display.say(f"Wrote {counted(summary['papers'], 'paper')} to {files[0]}{more}.")
