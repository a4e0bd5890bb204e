"""`kbq models`."""

from typing import Any

import click

from kbq.cli import display
from kbq.cli.app import (
    NAME,
    NUMBER,
    PRECISION,
    App,
    model_option,
    recall_option,
    reports,
    scheme_option,
)
from kbq.cli.display import Percent
from kbq.cli.outcomes import held_out_accuracy, promise
from kbq.errors import counted
from kbq.results.models import ModelDetails, ModelSummary, Promotion

_model_argument = click.argument("model_id", metavar="ID", type=NUMBER)


@click.group()
def models() -> None:
    """Look up, promote and roll back models."""


@models.command("list")
@click.option("--scheme", type=NAME, help="Default: all schemes.")
@reports
def list_models(app: App, scheme: str | None) -> None:
    """List the models, with their accuracy on held-out papers."""
    app.show(app.service.models.listing(scheme=scheme), _print_list)


@models.command()
@_model_argument
@reports
def show(app: App, model_id: int) -> None:
    """Show a model's data, settings and accuracy."""
    app.show(app.service.models.show(model_id), _print_model)


@models.command()
@_model_argument
@reports
def promote(app: App, model_id: int) -> None:
    """Make a model the active one for its scheme."""
    app.show(app.service.models.promote(model_id), _print_active)


@models.command()
@scheme_option
@reports
def rollback(app: App, scheme: str | None) -> None:
    """Go back to the previous model and its tags. People's decisions stay."""
    app.show(app.service.models.roll_back(scheme=scheme), _print_active)


@models.command("precision")
@click.argument("target", metavar="P|none")
@recall_option
@scheme_option
@model_option
@reports
def set_precision(app: App, target: str, **options: Any) -> None:
    """Change a model's precision target, without training or classifying again."""
    precision = None if target.lower() == "none" else PRECISION.convert(target, None, None)
    changed = app.service.models.set_precision(precision, **options)
    app.show(changed, lambda one: display.say(promise(one.target) or "The model has no target."))


def _print_active(model: Promotion) -> None:
    backlog = counted(model.backlog, "paper")
    advice = f" It has yet to tag {backlog}: run `kbq classify`." if model.backlog else ""
    display.say(f"Model {model.model} is active.{advice}")


def _print_list(listed: list[ModelSummary]) -> None:
    display.table(
        ("model", "scheme", "state", "method", "encoder", "papers", "accuracy", "trained"),
        (
            (
                str(one.model),
                one.scheme,
                one.state + " (pruned)" * one.pruned,
                one.method,
                one.encoder,
                one.data.papers,
                Percent(one.validation.accuracy) if one.validation else None,
                one.created_at,
            )
            for one in listed
        ),
        empty="There are no models yet. Run `kbq train`.",
    )


def _print_model(model: ModelDetails) -> None:
    data, validation = model.data, model.validation
    comparison = model.comparison
    untrained = [category for category, papers in data.per_category.items() if not papers]
    display.facts(
        {
            "model": f"{model.model} ({model.state})",
            "scheme": f"{model.scheme}, version {model.scheme_version}",
            "method": model.method,
            "settings": model.settings,
            "encoder": model.encoder and f"{model.encoder}, version {model.encoder_version}",
            "seed": str(model.seed),
            "collection": data.collection,
            "labelled papers": data.papers,
            "unlabelled papers": data.unlabelled_papers or None,
            "linked entities": data.links,
            "dates": data.oldest and f"{data.oldest} to {data.newest}",
            "categories": len(model.categories),
            "without papers": display.shorten(display.cell(untrained), 300),
            "accuracy": held_out_accuracy(model.validation),
            "top-3 accuracy": validation and Percent(validation.top3_accuracy),
            "macro-F1": validation and Percent(validation.macro_f1),
            "precision target": promise(model.target),
            "verdict": comparison
            and f"{'passed' if comparison.passed else 'refused'}: {comparison.reason}",
            "replaced": model.previous and f"model {model.previous}",
            "size": "pruned" if model.pruned else f"{model.bytes / 1e6:.1f} MB",
            "trained": model.created_at,
            "promoted": model.promoted_at,
        }
    )
