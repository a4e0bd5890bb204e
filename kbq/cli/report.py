"""`kbq report`."""

from pathlib import Path

import click

from kbq.catalog.tagging import report as catalog
from kbq.cli import display
from kbq.cli.app import App, reports, scheme_option
from kbq.cli.outcomes import audit_result, held_out_accuracy, promise
from kbq.cli.output_file import writing_to
from kbq.errors import counted
from kbq.formats.report import report_page
from kbq.records import Json


@click.command()
@scheme_option
@click.option(
    "--html", type=click.Path(path_type=Path), metavar="FILE", help="Also write it as one page."
)
@reports
def report(app: App, scheme: str | None, html: Path | None) -> None:
    """Report on quality, on the review backlog and on drift."""
    with app.db.read() as tx:
        facts = catalog.report(tx, scheme)
    if html:
        target = facts["model"] and facts["model"]["target"]
        with writing_to(html) as out:
            out.write(report_page.render(facts, {"promise": promise(target)}))
        display.note(f"Wrote {html}.")
    app.show(facts, _print_report)


def _print_report(facts: Json) -> None:
    model, drift = facts["model"], facts["drift"]
    size = counted(facts["categories"], "category", "categories")
    display.facts(
        {
            "scheme": f"{facts['scheme']}, version {facts['scheme_version']}, {size}",
            "papers": f"{facts['papers']:,}, of which {facts['labelled']:,} have labels",
            **facts["statuses"],
            "model": f"{model['model']} ({model['method']})" if model else "none yet",
            "accuracy": model and held_out_accuracy(model["validation"]),
            "precision target": model and (promise(model["target"]) or "none"),
            "audited precision": facts["audit"] and audit_result(facts["audit"]),
            "drift": drift and _drift(drift),
        }
    )
    if facts["backlog"]:
        display.say()
        rows = ((one["name"], one["papers"]) for one in facts["backlog"])
        display.table(("waiting for review", "papers"), rows)


def _drift(drift: Json) -> str:
    usual = drift["usual_mean_score"]
    return (
        f"a mean score of {drift['mean_score']:.1%} on the last "
        f"{counted(drift['papers'], 'new paper')}"
    ) + ("" if usual is None else f", against {usual:.1%} on held-out ones")
