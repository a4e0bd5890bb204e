"""`kbq suggest`."""

import click

from kbq.catalog.models import scoring
from kbq.cli import display
from kbq.cli.app import App, model_option, reports, scheme_option
from kbq.cli.rankings import print_ranking
from kbq.records import Json


@click.command()
@click.argument("text")
@scheme_option
@model_option
@click.option("--explain", is_flag=True, help="Name the words and entities behind each tag.")
@reports
def suggest(app: App, text: str, explain: bool, scheme: str | None, model_id: int | None) -> None:
    """Suggest categories for TEXT, or for standard input if TEXT is -. Nothing is stored."""
    if text == "-":
        text = click.open_file("-", errors="replace").read()
    app.show(scoring.suggest(app.db, scheme, model_id, text, explained=explain), _print_suggestion)


def _print_suggestion(suggestion: Json) -> None:
    if suggestion["reason"]:
        display.say(f"No suggestion: {suggestion['reason']}.")
    print_ranking(suggestion["ranking"], suggestion["categories"], suggestion.get("evidence", {}))
