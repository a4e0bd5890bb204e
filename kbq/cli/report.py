"""`kbq report`."""

from pathlib import Path

import click

from kbq.cli import display, measures
from kbq.cli.app import App, reports, scheme_option
from kbq.cli.display import Percent
from kbq.cli.outcomes import promise
from kbq.errors import counted
from kbq.results.report import Drift, Report

_SHOWN = 5  # categories in a table


@click.command()
@scheme_option
@click.option(
    "--html", type=click.Path(path_type=Path), metavar="FILE", help="Also write it as one page."
)
@reports
def report(app: App, scheme: str | None, html: Path | None) -> None:
    """Say what is automatic and how right, what waits, and what to do next."""
    app.show(app.service.models.report(scheme=scheme, html=html), _print_report)


def _print_report(facts: Report) -> None:
    display.facts({finding.topic: finding.text for finding in facts.findings})
    display.say()
    display.say("What to do next:" if facts.next_steps else "Nothing needs doing.")
    for number, step in enumerate(facts.next_steps, 1):
        display.say(f"{number}. {step.text}")
        display.say(f"   {step.command}")
    display.say()
    model, drift = facts.model, facts.drift
    size = counted(facts.categories, "category", "categories")
    display.facts(
        {
            "scheme": f"{facts.scheme}, version {facts.scheme_version}, {size}",
            "papers": f"{facts.papers:,}, of which {facts.labelled:,} have labels",
            "by status": [f"{n:,} {status}" for status, n in facts.statuses.items() if n],
            "model": f"{model.model} ({model.method})" if model else "none yet",
            "accuracy": model and measures.held_out_accuracy(model.validation),
            "gain": model and model.gain and measures.gain_in_words(model.gain),
            "precision target": model and (promise(model.target) or "none"),
            "audited precision": facts.audit and measures.audit_result(facts.audit),
            "drift": drift and _drift(drift),
        }
    )
    measures.print_tables(
        *(measures.breakdowns(facts.quality) if facts.quality else ()),
        (
            ("waiting, by suggestion", "name", "papers"),
            [
                (waiting.category, waiting.name, waiting.papers)
                for waiting in facts.backlog[:_SHOWN]
            ],
        ),
        (
            ("weakest categories", "name", "held-out papers", "F1"),
            [
                (w.category, w.name, w.held_out_papers, Percent(w.f1))
                for w in facts.weakest[:_SHOWN]
            ],
        ),
    )


def _drift(drift: Drift) -> str:
    usual = drift.usual_mean_score
    return (
        f"a mean score of {drift.mean_score:.1%} on the last {counted(drift.papers, 'new paper')}"
    ) + ("" if usual is None else f", against {usual:.1%} on held-out ones")
