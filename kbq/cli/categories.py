"""`kbq categories`."""

from collections import Counter
from pathlib import Path
from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import (
    NAME,
    App,
    encoding_option,
    language_option,
    reports,
    scheme_option,
)
from kbq.errors import counted
from kbq.results.categories import CategorySummary, SchemeLoad

_CHANGES_SHOWN = 50
_MARKS = {"never": False, "allow": True, "default": None}


@click.group()
def categories() -> None:
    """Load and look up subject schemes."""


@categories.command()
@click.argument("file", metavar="FILE|PRESET", type=click.Path(path_type=Path))
@click.option("--scheme", type=NAME, help="The scheme to create or to update.")
@click.option("--dry-run", is_flag=True, help="Report the changes, but make none.")
@encoding_option
@language_option
@reports
def load(app: App, file: Path, **options: Any) -> None:
    """Load a scheme from a table (id, name, ...), from SKOS, or the preset cs24 or arxiv-cs.

    Loading into an existing scheme makes a new version of it, in which the categories that the
    file leaves out are retired.
    """
    app.show(app.service.categories.load(file, **options), _print_changes)


@categories.command("list")
@scheme_option
@click.option("--retired", is_flag=True, help="Include retired categories.")
@reports
def list_categories(app: App, scheme: str | None, retired: bool) -> None:
    """List the categories, with the number of papers labelled as each."""
    app.show(app.service.categories.listing(scheme=scheme, retired=retired), _print_list)


@categories.command()
@click.argument("name", metavar="ID", type=NAME)
@scheme_option
@reports
def show(app: App, name: str, scheme: str | None) -> None:
    """Show one category, by its id or name."""
    app.show(app.service.categories.show(name, scheme=scheme), lambda one: display.facts(vars(one)))


@categories.command()
@click.argument("name", metavar="ID", type=NAME)
@click.argument("mark", type=click.Choice(_MARKS))
@scheme_option
@reports
def automatic(app: App, name: str, mark: str, scheme: str | None) -> None:
    """Say whether a category may be assigned without review.

    By default it may be, once the active model has had training papers for it.
    """
    category = app.service.categories.set_automatic(name, _MARKS[mark], scheme=scheme)
    state = "go to review" if category.never_automatic else "may be automatic"
    app.show(category, lambda _: display.say(f"Papers tagged {category.id} {state}."))


def _print_changes(report: SchemeLoad) -> None:
    changes = report.changes
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(c.change for c in changes).items())
    verb = "would have" if report.dry_run else "has"
    size = counted(report.categories, "category", "categories")
    display.say(
        f'Version {report.version} of the scheme "{report.scheme}" {verb} {size}: '
        f"{kinds or 'no change'}."
    )
    if report.version > 1:
        display.table(
            ("change", "id", "name", "replaced by", "papers"),
            (
                (one.change, one.id, one.name, one.replaced_by, one.papers)
                for one in changes[:_CHANGES_SHOWN]
            ),
        )
        if len(changes) > _CHANGES_SHOWN:
            display.say(f"... and {len(changes) - _CHANGES_SHOWN:,} more, which --json lists.")


def _print_list(listed: list[CategorySummary]) -> None:
    display.table(
        ("id", "name", "papers", "as primary"),
        (
            (
                one.id,
                one.name + " (retired)" * one.retired,
                one.papers,
                one.primary_papers,
            )
            for one in listed
        ),
    )
