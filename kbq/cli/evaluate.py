"""`kbq evaluate`."""

from typing import Any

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
    share = f"{automatic.share:.1%} of the papers, at {first:.1%} precision"
    return share if further is None else f"{share} (further tags: {further:.1%})"


def _print_report(report: Evaluation) -> None:
    low, high = report.accuracy_interval
    tags = report.tags
    display.facts(
        {
            "model": str(report.model),
            "papers": report.papers,
            "abstained": report.abstained or None,
            "accuracy": f"{report.accuracy:.1%} (95% interval {low:.1%} to {high:.1%})",
            "top-3 accuracy": Percent(report.top3_accuracy),
            "macro-F1": Percent(report.macro_f1),
            "all tags": f"micro-F1 {tags.micro_f1:.1%}, macro-F1 {tags.macro_f1:.1%}",
            "automatic": _automatic(report.automatic),
            "calibration error": f"{report.calibration_error:.3f}",
        }
    )
    display.say()
    display.table(
        ("primary category", "papers", "precision", "recall", "F1"),
        (
            (category, one.papers, *map(Percent, (one.precision, one.recall, one.f1)))
            for category, one in report.per_category.items()
            if one.papers or one.predicted
        ),
    )
    if report.confusions:
        display.say()
        display.table(
            ("labelled as", "taken for", "papers"),
            ((one.label, one.predicted, one.papers) for one in report.confusions),
        )
