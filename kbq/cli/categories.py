"""`kbq categories`."""

from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import (
    NAME,
    NUMBER,
    App,
    CategoryNames,
    confirm_and_delete,
    dry_run_option,
    encoding_option,
    reports,
    scheme_option,
    yes_option,
)
from kbq.errors import counted
from kbq.records import TAGGINGS
from kbq.results.categories import CategoryDetails, CategorySummary, SchemeLoad

_CHANGES_SHOWN = 50
_ROWS_SHOWN = 200
_MARKS = {"never": False, "allow": True, "default": None}
_ANSWERS = {"yes": True, "no": False, "default": None}

_tagging_option = click.option(
    "--tagging",
    type=click.Choice(TAGGINGS),
    help="Whether a paper has one primary category, or several equal subjects.",
)
_language_option = click.option(
    "--language", metavar="CODE", help="In which names are shown. Other labels are kept too."
)


@click.group()
def categories() -> None:
    """Load, derive, look up and delete subject schemes."""


@categories.command()
@click.argument("file", metavar="FILE|PRESET", type=click.Path(path_type=Path))
@click.option("--scheme", type=NAME, help="The scheme to create or to update.")
@_tagging_option
@_language_option
@click.option("--dry-run", is_flag=True, help="Report the changes, but make none.")
@click.option("--yes", is_flag=True, help="Load it even if it retires most categories.")
@encoding_option
@reports
def load(app: App, file: Path, **options: Any) -> None:
    """Load a scheme from a table (id, name, ...), SKOS, MARC authority records, MeSH's or DSpace's
    XML, or the preset cs24 or arxiv-cs.

    Loading into an existing scheme makes a new version of it, in which the categories that the
    file leaves out are retired. Its settings stay unless they are given.
    """
    confirm = _confirm if display.can_ask() else None
    report = app.service.categories.load(file, confirm=confirm, **options)
    app.show(report, partial(_print_changes, app))


@categories.command()
@click.option("--scheme", type=NAME, required=True, help="The scheme to create or to update.")
@click.option(
    "--marc-source",
    type=NAME,
    metavar="CODE",
    required=True,
    help="The vocabulary, such as lcsh, fast, mesh, ddc or lcc. Use local for your own terms.",
)
@click.option(
    "--digits", type=NUMBER, metavar="N", help="Cut class numbers to these. Default: 3 for Dewey."
)
@click.option(
    "--min-papers",
    type=NUMBER,
    metavar="N",
    default=1,
    help="Leave out what fewer papers have. Default: 1.",
)
@click.option("--dry-run", is_flag=True, help="Report the changes, but make none.")
@click.option("--yes", is_flag=True, help="Derive it even if that retires most categories.")
@reports
def derive(app: App, **options: Any) -> None:
    """Make a scheme from the headings or class numbers that cataloguers gave the stored records.

    Running it again makes a new version. A publisher's file can be loaded over it later.
    """
    app.show(app.service.categories.derive(**options), partial(_print_changes, app))


@categories.command("set")
@scheme_option
@_tagging_option
@_language_option
@click.option(
    "--marc-field", metavar="TAG", help="The MARC field for its tags, such as 650 or 082."
)
@click.option("--marc-source", metavar="CODE", help="Its source code in MARC, such as gnd.")
@click.option(
    "--broader/--no-broader",
    default=None,
    help="Whether a broader class may be given where no narrow one is sure enough.",
)
@click.option(
    "--subdivisions/--no-subdivisions",
    default=None,
    help="Whether headings are composed of a main heading and subdivisions, as in LCSH.",
)
@reports
def set_settings(app: App, **options: Any) -> None:
    """Change a scheme's settings, and show them. An empty value, "", unsets one."""
    app.show(app.service.categories.set(**options), _print_facts)


@categories.command()
@click.option("--scheme", type=NAME, required=True, help="Needed even if there is only one.")
@yes_option
@dry_run_option
@reports
def delete(app: App, scheme: str, **options: bool) -> None:
    """Delete a scheme for good, with its models, tags and decisions. The papers stay."""
    confirm_and_delete(app, partial(app.service.deleting.scheme, scheme), **options)


@categories.command("list")
@scheme_option
@click.option("--retired", is_flag=True, help="Include retired categories.")
@click.option("--search", type=NAME, metavar="TEXT", help="The start of a label, word or number.")
@click.option("--after", type=NAME, metavar="ID", help="The last category of the page before.")
@click.option(
    "--limit",
    type=NUMBER,
    metavar="N",
    help=f"0 lists all. Default: {_ROWS_SHOWN}, or all with --json.",
)
@reports
def list_categories(app: App, limit: int | None, **options: Any) -> None:
    """List the categories, with the number of papers labelled as each."""
    print_list = partial(_print_list, app, options["scheme"])
    if limit is not None or app.as_json:
        app.show(app.service.categories.listing(limit=limit, **options), print_list)
        return
    listed = app.service.categories.listing(limit=_ROWS_SHOWN + 1, **options)
    print_list(listed[:_ROWS_SHOWN])
    if len(listed) > _ROWS_SHOWN:
        display.note(f"These are the first {_ROWS_SHOWN}. Use --search TEXT, or --limit 0 for all.")


@categories.command()
@click.argument("name", metavar="ID", type=NAME)
@scheme_option
@reports
def show(app: App, name: str, scheme: str | None) -> None:
    """Show one category, by its id, name or class number."""
    app.show(app.service.categories.show(name, scheme=scheme), partial(_print_category, app))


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


@categories.command()
@click.argument("name", metavar="ID", type=NAME)
@click.argument("answer", type=click.Choice(_ANSWERS))
@scheme_option
@reports
def grouping(app: App, name: str, answer: str, scheme: str | None) -> None:
    """Say whether a category is a grouping heading, which is never suggested.

    By default the scheme's file says so.
    """
    category = app.service.categories.set_grouping(name, _ANSWERS[answer], scheme=scheme)
    state = "is a grouping heading, and never" if category.grouping else "may be"
    app.show(category, lambda _: display.say(f"{category.id} {state} suggested."))


def _confirm(warning: str) -> bool:
    display.warn(warning)
    return click.confirm("Load it all the same?", err=True)


def _print_category(app: App, category: CategoryDetails) -> None:
    keys = ("parents", "children", "related", "replaced_by")
    others = {key: getattr(category, key) for key in keys}
    names = CategoryNames(app, category.scheme, *others.values())
    shown = {key: names.listed(ids) for key, ids in others.items()}
    if app.service.categories.tagging(category.scheme) == "equal":
        shown["primary_papers"] = ""
    _print_facts(category, **shown)


def _print_facts(result: object, **instead: str) -> None:
    facts = (vars(result) | instead).items()
    display.facts({name.replace("_", " "): value for name, value in facts if name != "warnings"})


def _print_changes(app: App, report: SchemeLoad) -> None:
    changes = report.changes
    kinds = ", ".join(f"{n:,} {kind}" for kind, n in Counter(c.change for c in changes).items())
    verb = "would have" if report.dry_run else "has"
    size = counted(report.categories, "category", "categories")
    display.say(
        f'Version {report.version} of the scheme "{report.scheme}" {verb} {size}: '
        f"{kinds or 'no change'}."
    )
    if len(report.languages) > 1:
        shown = f"Names are shown in {report.language}" if report.language else "See --language"
        display.say(f"It has labels in {', '.join(report.languages)}. {shown}.")
    if report.version > 1:
        successors = (change.replaced_by or () for change in changes[:_CHANGES_SHOWN])
        # After a dry run, only the changes have the names of new categories.
        names = CategoryNames(
            app, report.scheme, *successors, known={change.id: change.name for change in changes}
        )
        display.table(
            ("change", "id", "name", "replaced by", "papers"),
            (
                (
                    change.change,
                    change.id,
                    change.name,
                    names.listed(change.replaced_by or ()),
                    change.papers,
                )
                for change in changes[:_CHANGES_SHOWN]
            ),
        )
        if len(changes) > _CHANGES_SHOWN:
            display.say(f"... and {len(changes) - _CHANGES_SHOWN:,} more, which --json lists.")


def _print_list(app: App, scheme: str | None, listed: list[CategorySummary]) -> None:
    columns = {"id": "id", "notation": "notation", "name": "name", "papers": "papers"}
    if not any(category.notation for category in listed):
        del columns["notation"]
    if app.service.categories.tagging(scheme) == "primary":
        columns["as primary"] = "primary_papers"
    rows = (vars(category) | {"name": _name_with_marks(category)} for category in listed)
    display.table(
        list(columns),
        ([row[field] for field in columns.values()] for row in rows),
        empty="No category matches.",
    )


def _name_with_marks(category: CategorySummary) -> str:
    marks = (f"({mark})" for mark in ("grouping", "retired") if getattr(category, mark))
    return " ".join([category.name, *marks])
