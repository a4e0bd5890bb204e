"""`kbq papers` and `kbq collections`."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import click
import orjson

from kbq.cli import display
from kbq.cli.app import (
    NAME,
    App,
    CategoryNames,
    collection_option,
    confirm_and_delete,
    dry_run_option,
    limit_option,
    reports,
    scheme_option,
    yes_option,
)
from kbq.cli.suggest import print_ranking
from kbq.json_values import to_json
from kbq.results.papers import (
    GROUPINGS,
    STATUSES,
    CollectionSummary,
    PaperDetails,
    PaperSummary,
    TagCount,
)
from kbq.results.review import DoubtedPaper, DoubtedSubject, RejectedHeading

_NOTES = {"undo": "undid this", "conflict": "conflict: not applied"}


@click.group()
def papers() -> None:
    """Look up, count, check and delete papers."""


@papers.command("list")
@scheme_option
@collection_option
@click.option("--category", type=NAME, metavar="ID", help="Labelled or tagged with it.")
@click.option("--narrower", is_flag=True, help="Or with a category below that one.")
@click.option("--status", type=click.Choice(STATUSES), help="Under the active model.")
@click.option("--search", type=NAME, metavar="TEXT", help="Words in any order, or a DOI.")
@limit_option
@reports
def list_papers(app: App, limit: int, **options: Any) -> None:
    """List papers, in the order in which they arrived."""
    listed = app.service.papers.listing(limit=limit, **options)
    if app.as_json:
        _stream_json(listed)
        return
    _print_list(app, options["scheme"], shown := list(listed))
    if shown and len(shown) == limit and (total := app.service.papers.count(**options)) > limit:
        display.note(f"These are {limit:,} of {total:,} papers. --limit 0 lists all.")


@papers.command()
@click.argument("identifier", metavar="ID", type=NAME)
@scheme_option
@click.option("--no-evidence", is_flag=True, help="Quicker, since the model is not loaded.")
@reports
def show(app: App, identifier: str, scheme: str | None, no_evidence: bool) -> None:
    """Show a paper by its id or DOI, with its tags, their evidence and who decided them."""
    shown = app.service.papers.show(identifier, scheme=scheme, evidence=not no_evidence)
    app.show(shown, partial(_print_paper, app, scheme))


@papers.command()
@click.option("--by", multiple=True, metavar="KEY,...", help=f"Of: {', '.join(GROUPINGS)}.")
@scheme_option
@collection_option
@click.option("--category", type=NAME, metavar="ID", help="Default: all categories.")
@reports
def count(app: App, by: tuple[str, ...], **options: Any) -> None:
    """Count the papers that have each tag: automatic, confirmed or a cataloguer's."""
    keys = list(dict.fromkeys(key.strip() for given in by for key in given.split(",")))
    app.show(app.service.papers.count_tags(by=keys, **options), partial(_print_counts, keys))


@papers.command()
@scheme_option
@collection_option
@limit_option
@click.option(
    "--rejected",
    is_flag=True,
    help="List instead every heading that reviewers have rejected, for cataloguers to mend.",
)
@click.option("--no-wait", is_flag=True, help="List what the last search found, and start none.")
@reports
def doubts(app: App, limit: int, rejected: bool, no_wait: bool, **options: Any) -> None:
    """List catalogued records that may have a wrong or a missing subject, the likeliest first.

    Each record is judged by a model that has not learnt from it. That takes about as long as a
    training, and is done again only when catalogued records have changed.
    """
    if rejected:
        app.show(app.service.doubts.rejected(**options), _print_rejected)
    else:
        found = app.service.doubts.listing(limit=limit, wait=not no_wait, **options)
        app.show(found, _print_doubts)


@papers.command()
@click.argument("ids", metavar="[ID]...", type=NAME, nargs=-1)
@click.option("--collection", type=NAME, help="All of its papers, instead of ids.")
@yes_option
@dry_run_option
@reports
def delete(app: App, ids: tuple[str, ...], collection: str | None, **options: bool) -> None:
    """Delete papers for good, with their labels, tags and decisions in every scheme."""
    request = partial(app.service.deleting.papers, ids, collection=collection)
    confirm_and_delete(app, request, **options)


def _print_doubts(listed: list[DoubtedPaper]) -> None:
    def named(subjects: list[DoubtedSubject]) -> str:
        return "; ".join(subject.name for subject in subjects)

    display.table(
        ("id", "title", "may be wrong", "may be missing", "chance"),
        (
            (p.id, display.shorten(p.title, 60), named(p.wrong), named(p.missing), f"{p.score:.0%}")
            for p in listed
        ),
        empty="No doubt is open.",
    )
    if listed:
        display.say("To review them, run `kbq review export FILE --doubts`.")


def _print_rejected(listed: list[RejectedHeading]) -> None:
    display.table(
        ("id", "title", "field", "heading", "rejected by"),
        ((h.id, display.shorten(h.title, 60), h.field, h.heading, h.decided_by) for h in listed),
        empty="No record has a heading that a reviewer has rejected.",
    )


def _print_counts(by: list[str], counts: list[TagCount]) -> None:
    columns = ("category", "name", "papers", "automatic", "confirmed", "catalogued")
    display.table(
        (*by, *columns),
        (
            [str(getattr(count, key) or "(none)") for key in by]
            + [getattr(count, c) for c in columns]
            for count in counts
        ),
        empty="No paper has such tags. See `kbq status`.",
    )


def _stream_json(listed: Iterable[PaperSummary]) -> None:
    """The bracket waits for the first paper, so that a refusal prints nothing."""
    before = b"["
    for paper in listed:
        click.echo(before + orjson.dumps(to_json(paper)), nl=False)
        before = b",\n"
    click.echo("[]" if before == b"[" else "]")


def _print_list(app: App, scheme: str | None, listed: list[PaperSummary]) -> None:
    names = CategoryNames(app, scheme, *(p.labels + p.tags for p in listed))
    display.table(
        ("id", "title", "labels", "tags", "status"),
        (
            (
                p.id,
                display.shorten(p.title or p.abstract, 60),
                names.listed(p.labels),
                names.listed(p.tags),
                p.status,
            )
            for p in listed
        ),
        empty="No paper matches.",
    )


def _print_paper(app: App, scheme: str | None, paper: PaperDetails) -> None:
    decided = (decision.categories + decision.suggested for decision in paper.story)
    names = CategoryNames(app, scheme, paper.labels, paper.tags, paper.withdrawn, *decided)
    record = ("id", "doi", "title", "authors", "source", "publisher", "abstract", "keywords")
    tagging = (
        "collections",
        "subjects",
        "labels",
        "tags",
        "status",
        "reason",
        "threshold",
        "changed_at",
        "withdrawn",
    )
    by = paper.model and f"model {paper.model}, in job {paper.classified_by_job}"
    facts = {key: getattr(paper, key) for key in (*record, "date", "language")}
    for language, title, abstract in paper.versions:
        for name, text in (("title", title), ("abstract", abstract)):
            key = f"{name} ({language or 'other'})"
            facts[key] = " = ".join(filter(None, (facts.get(key), text)))
    facts["full text"] = display.shorten(paper.full_text, 300)
    facts |= {key.replace("_", " "): getattr(paper, key) for key in tagging}
    facts |= {"labels": names.listed(paper.labels), "tags": names.listed(paper.tags)}
    facts["withdrawn"] = {names.of(tag): when for tag, when in paper.withdrawn.items()}
    display.facts(facts | {"classified by": by})
    if paper.ranking:
        display.say()
        print_ranking(paper.ranking, paper.tags, paper.evidence)
    if paper.story:
        display.say()
        display.table(
            ("decided at", "by", "decision", "suggested", "note"),
            (
                (
                    decision.decided_at,
                    decision.decided_by,
                    names.listed(decision.categories) or "none",
                    names.listed(decision.suggested),
                    "undone later" if decision.undone else _NOTES.get(decision.kind, ""),
                )
                for decision in paper.story
            ),
        )


@click.group()
def collections() -> None:
    """List and delete the names that papers were loaded under."""


@collections.command("list")
@reports
def list_collections(app: App) -> None:
    """List the collections, with the number of papers in each."""
    app.show(app.service.papers.collections(), _print_collections)


@collections.command("delete")
@click.argument("name", type=NAME)
@click.option("--yes", is_flag=True, hidden=True, expose_value=False)  # as the other two take it
@dry_run_option
@reports
def delete_collection(app: App, name: str, dry_run: bool) -> None:
    """Delete a collection's name. Its papers stay."""
    confirm_and_delete(
        app, partial(app.service.deleting.collection, name), yes=True, dry_run=dry_run
    )


def _print_collections(listed: list[CollectionSummary]) -> None:
    display.table(
        ("collection", "papers"),
        ((collection.collection, collection.papers) for collection in listed),
        empty="There are no collections. `kbq ingest FILE --collection NAME` makes one.",
    )
