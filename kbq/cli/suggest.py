"""`kbq suggest`, and a ranking of categories as people read it."""

from collections.abc import Sequence
from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import NAME, NUMBER, App, model_option, reports, scheme_option
from kbq.cli.display import Percent
from kbq.records import Evidence
from kbq.results.papers import RankedCategory, Suggestions

SHOWN = 5


@click.command()
@click.argument("text")
@scheme_option
@model_option
@click.option("--limit", type=NUMBER, metavar="N", help="At most so many. 0 lists all.")
@click.option("--threshold", type=float, metavar="T", default=0.0, help="The least score, 0 to 1.")
@click.option("--language", type=NAME, metavar="L", help="Of the names. Default: the scheme's.")
@click.option("--explain", is_flag=True, help="Name the words and entities behind each tag.")
@click.option(
    "--metadata",
    "-D",
    metavar="NAME=VALUE",
    multiple=True,
    help="More of the record, such as title=Tides or ddc=551.46. May be repeated.",
)
@reports
def suggest(app: App, text: str, metadata: Sequence[str], **options: Any) -> None:
    """Suggest categories for TEXT, or for standard input if TEXT is -. Nothing is stored."""
    if text == "-":
        text = click.open_file("-", errors="replace").read()
    shown = SHOWN if options["limit"] is None and not options["threshold"] else None
    paper: dict[str, str] = {}
    for name, equals, value in (pair.partition("=") for pair in metadata):
        if not equals:
            raise click.BadParameter(f'"{name}" is not NAME=VALUE.', param_hint="--metadata")
        paper[name] = f"{paper[name]}|{value}" if name in paper else value
    [found] = app.service.suggestions.for_papers([paper | {"abstract": text}], **options)
    app.show(found, lambda _: _print(found, shown))


def _print(found: Suggestions, shown: int | None) -> None:
    if not found.ranking:
        abstained = found.status == "abstained"
        display.say(f"No suggestion: {found.reason if abstained else 'none reaches --threshold'}.")
        return
    print_ranking(found.ranking, found.categories, found.evidence or {}, shown)
    if found.reason:
        display.say(f"A person should check these: {found.reason}.")


def _in_words(evidence: Evidence) -> str:
    similar = [f"{display.shorten(paper.title, 50)} ({paper.id})" for paper in evidence.papers]
    kinds = {"words": evidence.words, "entities": evidence.entities, "similar papers": similar}
    listed = (f"{kind}: {display.cell(items)}" for kind, items in kinds.items() if items)
    return "; ".join((*listed, *map(display.cell, evidence.details)))


def print_ranking(
    ranking: Sequence[RankedCategory],
    tags: list[str],
    evidence: dict[str, Evidence],
    shown: int | None = SHOWN,
) -> None:
    # Where subjects are equal, or each paper has but one, the two scores are the same.
    scores = 2 if any(suggestion.score != suggestion.confidence for suggestion in ranking) else 1
    display.table(
        ("category", "name", *("is primary", "applies")[-scores:], "assigned"),
        (
            (
                suggestion.category,
                suggestion.name,
                *(Percent(suggestion.score), Percent(suggestion.confidence))[-scores:],
                suggestion.category in tags or None,
            )
            for place, suggestion in enumerate(ranking)
            if shown is None or place < shown or suggestion.category in tags
        ),
    )
    reasons = {category: _in_words(found) for category, found in evidence.items()}
    if any(reasons.values()):
        display.say()
        display.facts(reasons)
