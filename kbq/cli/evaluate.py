"""`kbq evaluate`."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import click

from kbq.cli import display
from kbq.cli.app import (
    App,
    collection_option,
    model_option,
    no_wait_option,
    reports,
    scheme_option,
)
from kbq.cli.display import Percent
from kbq.results.measures import AutomaticTags, Evaluation

_Table: TypeAlias = tuple[Sequence[str], Sequence[Sequence[object]]]
_MOST_SHOWN, _LARGEST_SHOWN = 150, 20
_BANDS = {
    "unseen": "without training papers",
    "rare": "rare (1 to 9 papers)",
    "frequent": "frequent",
}


@click.command()
@scheme_option
@collection_option
@model_option
@no_wait_option
@reports
def evaluate(app: App, no_wait: bool, **options: Any) -> None:
    """Measure a model against labelled papers. An abstention counts as wrong."""
    app.show(app.service.models.evaluate(wait=not no_wait, **options), _print_report)


def _automatic(automatic: AutomaticTags) -> str:
    first, further = automatic.precision, automatic.further_tags_precision
    if first is None:
        return "none"
    return (
        f"{automatic.share:.1%} of the papers, at {first:.1%} precision"
        + ("" if further is None else f" (further tags: {further:.1%})")
        + f", finding {automatic.recall:.1%} of all subjects"
        + f"; {automatic.broader:,} with a broader class" * bool(automatic.broader)
    )


def _print_report(report: Evaluation) -> None:
    (low, high), tags, ranking = report.accuracy_interval, report.tags, report.ranking
    accuracy = f"{report.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})"
    headline: dict[str, object] = {"first tag right": accuracy}
    if report.tagging == "primary":
        headline = {
            "accuracy": accuracy,
            "top-3 accuracy": Percent(report.top3_accuracy),
            "macro-F1": Percent(report.macro_f1),
        }
    display.facts(
        {
            "model": str(report.model),
            "papers": report.papers,
            "abstained": report.abstained or None,
            **headline,
            "ranking": ranking
            and f"nDCG@5 {ranking.ndcg_at_5:.1%}, nDCG@10 {ranking.ndcg_at_10:.1%}, "
            f"F1@5 {ranking.f1_at_5:.1%}, recall@20 {ranking.recall_at_20:.1%}",
            "all tags": f"micro-F1 {tags.micro_f1:.1%}, macro-F1 {tags.macro_f1:.1%}",
            "automatic": _automatic(report.automatic),
            "calibration error": f"{report.calibration_error:.3f}",
        }
    )
    for headings, rows in (*_breakdowns(report), *_by_category(report)):
        if rows:
            display.say()
            display.table(headings, rows)


def _breakdowns(report: Evaluation) -> Iterator[_Table]:
    if len(report.by_language) > 1:
        yield (
            ("language", "papers", "first tag among labels", "nDCG@5", "automatic", "precision"),
            [
                (
                    language,
                    one.papers,
                    *_percents(
                        one.precision_at_1,
                        one.ndcg_at_5,
                        one.automatic.share,
                        one.automatic.precision,
                    ),
                )
                for language, one in report.by_language.items()
            ],
        )
    if len(report.by_frequency) > 1:
        yield (
            ("categories", "labels", "precision", "recall", "recall@5", "recall@20"),
            [
                (
                    _BANDS[band],
                    one.labels,
                    *_percents(one.precision, one.recall, one.recall_at_5, one.recall_at_20),
                )
                for band, one in report.by_frequency.items()
            ],
        )
    yield (
        ("level", "papers", "accuracy"),
        [(str(one.level), one.papers, Percent(one.accuracy)) for one in report.by_level],
    )


def _by_category(report: Evaluation) -> Iterator[_Table]:
    shown = [item for item in report.per_category.items() if item[1].papers or item[1].predicted]
    heading = "primary category" if report.tagging == "primary" else "category"
    if len(shown) > _MOST_SHOWN:
        shown = sorted(shown, key=lambda item: -item[1].papers)[:_LARGEST_SHOWN]
        heading = "largest categories"
    yield (
        (heading, "name", "papers", "precision", "recall", "F1"),
        [
            (
                category,
                report.names[category],
                one.papers,
                *_percents(one.precision, one.recall, one.f1),
            )
            for category, one in shown
        ],
    )
    yield (
        ("labelled as", "name", "taken for", "name", "papers"),
        [
            (
                one.label,
                report.names[one.label],
                one.predicted,
                report.names[one.predicted],
                one.papers,
            )
            for one in report.confusions
        ],
    )


def _percents(*shares: float | None) -> list[Percent | None]:
    return [None if share is None else Percent(share) for share in shares]
