"""`kbq suggest`."""

from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import App, model_option, reports, scheme_option
from kbq.cli.rankings import print_ranking
from kbq.results.tags import Suggestions


@click.command()
@click.argument("text")
@scheme_option
@model_option
@click.option("--explain", is_flag=True, help="Name the words and entities behind each tag.")
@reports
def suggest(app: App, text: str, **options: Any) -> None:
    """Suggest categories for TEXT, or for standard input if TEXT is -. Nothing is stored."""
    if text == "-":
        text = click.open_file("-", errors="replace").read()
    app.show(app.service.tags.suggest(text, **options), _print_suggestion)


def _print_suggestion(suggestion: Suggestions) -> None:
    if suggestion.reason:
        display.say(f"No suggestion: {suggestion.reason}.")
    print_ranking(suggestion.ranking, suggestion.categories, suggestion.evidence or {})
