"""`kbq papers`."""

from collections.abc import Iterable

import click
import orjson

from kbq.catalog.papers import search as catalog
from kbq.cli import display
from kbq.cli.app import NAME, App, collection_option, limit_option, reports, scheme_option
from kbq.cli.rankings import print_ranking
from kbq.records import Json


@click.group()
def papers() -> None:
    """Look up papers and their tags."""


@papers.command("list")
@scheme_option
@collection_option
@click.option("--category", type=NAME, metavar="ID", help="Labelled or tagged with it.")
@click.option("--status", type=click.Choice(catalog.STATUSES), help="Under the active model.")
@click.option("--search", type=NAME, metavar="TEXT", help="In id, title, abstract or keywords.")
@limit_option
@reports
def list_papers(app: App, limit: int, **filters: str | None) -> None:
    """List papers, in the order in which they arrived."""
    with app.db.read() as tx:
        listed = catalog.listing(tx, catalog.Query(**filters), limit or None)
        (_stream_json if app.as_json else _print_list)(listed)


@papers.command()
@click.argument("identifier", metavar="ID", type=NAME)
@scheme_option
@reports
def show(app: App, identifier: str, scheme: str | None) -> None:
    """Show a paper by its id or DOI, with its tags, their evidence and who decided them."""
    app.show(catalog.show(app.db, scheme, identifier), _print_paper)


def _stream_json(listed: Iterable[Json]) -> None:
    click.echo("[", nl=False)
    for place, paper in enumerate(listed):
        click.echo((b",\n" if place else b"") + orjson.dumps(paper), nl=False)
    click.echo("]")


def _print_list(listed: Iterable[Json]) -> None:
    display.table(
        ("id", "title", "labels", "tags", "status"),
        (
            (
                p["id"],
                display.shorten(p["title"] or p["abstract"], 60),
                p["labels"],
                p["tags"],
                p["status"],
            )
            for p in listed
        ),
        empty="No paper matches.",
    )


def _print_paper(paper: Json) -> None:
    record = ("id", "doi", "title", "abstract", "keywords", "date", "collections", "subjects")
    tagging = ("labels", "tags", "status", "reason", "threshold", "changed_at", "withdrawn")
    by = paper["model"] and f"model {paper['model']}, in job {paper['classified_by_job']}"
    facts = {key.replace("_", " "): paper[key] for key in (*record, *tagging)}
    display.facts(facts | {"classified by": by})
    if paper["ranking"]:
        display.say()
        print_ranking(paper["ranking"], paper["tags"], paper["evidence"])
    if paper["decisions"]:
        display.say()
        display.table(
            ("decided at", "by", "decision", "suggested"),
            (
                (
                    one["decided_at"],
                    one["decided_by"],
                    one["categories"] or "none",
                    one["suggested"],
                )
                for one in paper["decisions"]
            ),
        )
