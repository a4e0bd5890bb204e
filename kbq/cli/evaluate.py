"""`kbq evaluate`."""

from collections.abc import Iterator
from typing import Any

import click

from kbq.cli import display, measures
from kbq.cli.app import (
    App,
    collection_option,
    model_option,
    no_wait_option,
    reports,
    scheme_option,
)
from kbq.cli.display import Percent
from kbq.cli.measures import Table, percents
from kbq.results.measures import Evaluation

_MOST_SHOWN, _LARGEST_SHOWN = 150, 20


@click.command()
@scheme_option
@collection_option
@model_option
@no_wait_option
@reports
def evaluate(app: App, no_wait: bool, **options: Any) -> None:
    """Measure a model against labelled papers. An abstention counts as wrong."""
    app.show(app.service.models.evaluate(wait=not no_wait, **options), _print_report)


def _print_report(report: Evaluation) -> None:
    accuracy, tags = measures.with_interval(report.accuracy, report.accuracy_interval), report.tags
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
            **measures.ranking_facts(report.ranking),
            **measures.automatic_facts(report.automatic, report.tagging),
            "all tags": f"micro-F1 {tags.micro_f1:.1%}, macro-F1 {tags.macro_f1:.1%}",
            "calibration error": f"{report.calibration_error:.3f}, the usual gap between a score "
            "and how often it is right",
        }
    )
    measures.print_tables(*measures.breakdowns(report), *_by_category(report))


def _by_category(report: Evaluation) -> Iterator[Table]:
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
                *percents(one.precision, one.recall, one.f1),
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
            if report.tagging == "primary"  # among equal subjects, few papers have just one
        ],
    )
