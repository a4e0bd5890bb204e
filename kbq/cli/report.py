"""`kbq report`."""

from pathlib import Path

import click

from kbq.cli import display
from kbq.cli.app import App, reports, scheme_option
from kbq.cli.outcomes import audit_result, held_out_accuracy, promise
from kbq.errors import counted
from kbq.results.report import Drift, Report


@click.command()
@scheme_option
@click.option(
    "--html", type=click.Path(path_type=Path), metavar="FILE", help="Also write it as one page."
)
@reports
def report(app: App, scheme: str | None, html: Path | None) -> None:
    """Report on quality, on the review backlog and on drift."""
    app.show(app.service.models.report(scheme=scheme, html=html), _print_report)


def _print_report(facts: Report) -> None:
    model, drift = facts.model, facts.drift
    size = counted(facts.categories, "category", "categories")
    display.facts(
        {
            "scheme": f"{facts.scheme}, version {facts.scheme_version}, {size}",
            "papers": f"{facts.papers:,}, of which {facts.labelled:,} have labels",
            **facts.statuses,
            "model": f"{model.model} ({model.method})" if model else "none yet",
            "accuracy": model and held_out_accuracy(model.validation),
            "precision target": model and (promise(model.target) or "none"),
            "audited precision": facts.audit and audit_result(facts.audit),
            "drift": drift and _drift(drift),
        }
    )
    if facts.backlog:
        display.say()
        rows = ((one.name, one.papers) for one in facts.backlog)
        display.table(("waiting for review", "papers"), rows)


def _drift(drift: Drift) -> str:
    usual = drift.usual_mean_score
    return (
        f"a mean score of {drift.mean_score:.1%} on the last {counted(drift.papers, 'new paper')}"
    ) + ("" if usual is None else f", against {usual:.1%} on held-out ones")
