"""`kbq kb`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import (
    NAME,
    App,
    CategoryNames,
    reports,
    scheme_option,
)
from kbq.errors import counted
from kbq.records import SOURCES
from kbq.results.categories import KnowledgeLoad, SchemeLinks
from kbq.service.knowledge import FETCHABLE_SOURCES

_UNLINKED_SHOWN = 40

_language_option = click.option(
    "--language", type=NAME, metavar="CODE", help="Of the names. Default: the scheme's, or en."
)


@click.group()
def kb() -> None:
    """Load knowledge bases, and link categories to their entities."""


@kb.command()
@click.argument("source", type=click.Choice(SOURCES))
@click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--all", "everything", is_flag=True, help="Keep entities that nothing links to, too.")
@_language_option
@reports
def load(
    app: App, source: str, paths: tuple[Path, ...], everything: bool, language: str | None
) -> None:
    """Load entities from dumps, or from a folder of them, and link the categories.

    Only the entities that the categories could link to are kept, so load again after a scheme
    has gained categories or pins.
    """
    with display.busy(f"Reading {source}"):
        result = app.service.knowledge.load(source, paths, all=everything, language=language)
    app.show(result, _print_loaded)


@kb.command()
@click.argument("source", type=click.Choice(FETCHABLE_SOURCES), default="wikipedia")
@scheme_option
@click.option("--url", help="The API's address. Default: Wikimedia's own.")
@click.option(
    "--contact", type=NAME, metavar="TEXT", help="Your email or site, which Wikimedia asks for."
)
@click.option(
    "--timeout", type=click.FloatRange(0.1, 3600), metavar="SECONDS", default=30, show_default=True
)
@_language_option
@reports
def fetch(app: App, source: str, **options: Any) -> None:
    """Fetch the categories' entities from Wikipedia (the default) or Wikidata, and link them."""
    with display.busy(f"Asking {source}"):
        result = app.service.knowledge.fetch(source, **options)
    app.show(result, _print_loaded)


@kb.command()
@scheme_option
@reports
def link(app: App, scheme: str | None) -> None:
    """Link the categories to the stored entities again. Pins stay."""
    app.show(app.service.knowledge.link(scheme=scheme), partial(_print_coverage, app))


@kb.command()
@click.argument("category", type=NAME)
@click.argument("source", type=click.Choice(SOURCES))
@click.argument("names", metavar="[ENTITY]...", nargs=-1, type=NAME)
@click.option("--none", "to_nothing", is_flag=True, help="Link it to nothing in this source.")
@click.option("--clear", is_flag=True, help="Leave it to the scheme's file and the linker again.")
@scheme_option
@reports
def pin(
    app: App,
    category: str,
    source: str,
    names: tuple[str, ...],
    to_nothing: bool,
    clear: bool,
    scheme: str | None,
) -> None:
    """Set a category's entities in one source, by id, name or address."""
    if bool(names) + to_nothing + clear != 1:
        raise click.UsageError("Give either entities, or --none, or --clear.")
    result = app.service.knowledge.pin(category, source, None if clear else names, scheme=scheme)
    app.show(result, partial(_print_links, app))


@kb.command()
@click.argument("category", type=NAME, required=False)
@scheme_option
@reports
def show(app: App, category: str | None, scheme: str | None) -> None:
    """Show each link with its score, and the categories that have none."""
    app.show(app.service.knowledge.show(category, scheme=scheme), partial(_print_links, app))


def _print_loaded(result: KnowledgeLoad) -> None:
    total = counted(result.entities, "entity", "entities")
    display.say(f"The library has {total} from {result.source} ({result.added:,} new).")
    for coverage in result.schemes:
        display.say(
            f"They are linked to {coverage.linked:,} of the {coverage.categories:,} categories "
            f'in the scheme "{coverage.scheme}". See `kbq kb show`.'
        )


def _print_links(app: App, result: SchemeLinks) -> None:
    display.table(
        ("category", "name", "source", "entity", "score", "about"),
        (
            (
                category.id,
                category.name,
                link.source,
                link.entity if link.name in (link.entity, "") else f"{link.entity} ({link.name})",
                "pinned" if link.pinned else f"{link.score:.2f}",
                display.shorten(link.summary.partition("\n")[0], 50),
            )
            for category in result.categories
            for link in category.links
        ),
    )
    _print_coverage(app, result)


def _print_coverage(app: App, result: SchemeLinks) -> None:
    if not result.sources:
        display.say("No knowledge base is loaded. Run `kbq kb fetch` or `kbq kb load`.")
        return
    linked = {source: coverage.categories for source, coverage in result.sources.items()}
    names = CategoryNames(app, result.scheme, result.unlinked[:_UNLINKED_SHOWN])
    unlinked = names.listed(result.unlinked, _UNLINKED_SHOWN)
    display.facts({"categories linked": linked, "unlinked": unlinked or "none"})
