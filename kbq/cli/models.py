"""`kbq models` and `kbq evaluate`."""

from collections.abc import Iterator
from typing import Any

import click

from kbq.cli import display, measures, model_files
from kbq.cli.app import (
    NAME,
    NUMBER,
    PRECISION,
    App,
    CategoryNames,
    collection_option,
    model_option,
    no_wait_option,
    recall_option,
    reports,
    scheme_option,
)
from kbq.cli.display import Percent
from kbq.cli.measures import Table, percents
from kbq.cli.outcomes import promise
from kbq.errors import counted
from kbq.results.measures import Evaluation, ModelComparison, Quality
from kbq.results.models import ModelDetails, ModelSummary, Promotion, SchemeTarget

_model_argument = click.argument("model_id", metavar="ID", type=NUMBER)
_LISTED = 5
_GAIN = ("against", "same papers", "gain in points (95% interval)")
_MOST_SHOWN, _LARGEST_SHOWN = 150, 20


@click.group()
def models() -> None:
    """Look up, compare, promote, roll back, export and import models."""


models.add_command(model_files.export_model)
models.add_command(model_files.import_model)


@models.command("list")
@click.option("--scheme", type=NAME, help="Default: all schemes.")
@reports
def list_models(app: App, scheme: str | None) -> None:
    """List the models, each against the one that was active, on the same papers."""
    app.show(app.service.models.listing(scheme=scheme), _print_list)


@models.command()
@_model_argument
@reports
def show(app: App, model_id: int) -> None:
    """Show a model's data, settings and accuracy."""
    app.show(app.service.models.show(model_id), lambda model: _print_model(app, model))


@models.command()
@click.argument("first", metavar="ID", type=NUMBER)
@click.argument("second", metavar="ID", type=NUMBER)
@collection_option
@no_wait_option
@reports
def compare(app: App, first: int, second: int, collection: str | None, no_wait: bool) -> None:
    """Compare two models on the labelled papers that neither learnt from."""
    compared = app.service.models.compare(first, second, collection=collection, wait=not no_wait)
    app.show(compared, _print_comparison)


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
    """Change the scheme's precision target, without training or classifying again.

    It is 0.8 until you set it. With none, even doubtful tags are automatic.
    """
    precision = None if target.lower() == "none" else PRECISION.convert(target, None, None)
    changed = app.service.models.set_precision(precision, **options)
    app.show(changed, _print_target)


def _print_target(changed: ModelDetails | SchemeTarget) -> None:
    if isinstance(changed, SchemeTarget) and changed.precision:
        display.say(f"The target is {100 * changed.precision:g}% precision. Run `kbq train`.")
    else:
        target = changed.target if isinstance(changed, ModelDetails) else None
        display.say(promise(target) or "There is no target, so even doubtful tags are automatic.")


def _print_active(model: Promotion) -> None:
    backlog = counted(model.backlog, "paper")
    advice = f" It has yet to tag {backlog}: run `kbq classify`." if model.backlog else ""
    job = f" Job {model.classify_job} tags what came since." if model.classify_job else ""
    display.say(f"Model {model.model} is active.{job}{advice}")


def _print_list(listed: list[ModelSummary]) -> None:
    display.table(
        ("model", "scheme", "state", "method", "encoder", "papers", "trained", *_GAIN),
        (
            (
                str(model.model),
                model.scheme,
                f"{model.state} (pruned)" if model.pruned else model.state,
                model.method,
                model.encoder,
                model.data.papers,
                model.created_at,
                model.gain and str(model.gain.against),
                model.gain and model.gain.papers,
                model.gain and f"{model.gain.measure} {measures.points(model.gain)}",
            )
            for model in listed
        ),
        empty="There are no models yet. Run `kbq train`.",
    )
    # Each model has its own held-out papers, so a column of these figures would mislead.
    for model in (model for model in listed if model.state == "active"):
        display.say()
        display.say(
            f"Model {model.model}'s accuracy: {measures.held_out_accuracy(model.validation)}."
        )


def _print_comparison(compared: ModelComparison) -> None:
    (first, second), better = compared.models, compared.better
    verdict = f"Model {better} is better" if better else "Neither model is clearly better"
    display.say(
        f"{verdict} on the {counted(compared.papers, 'paper')} that neither learnt from. "
        f"From model {first} to model {second}, {compared.measure} changes by "
        f"{measures.points(compared)} points, with the 95% interval in brackets."
    )
    names, figures = (f"model {first}", f"model {second}"), list(map(_figures, compared.quality))
    languages = measures.named(compared.by_language) if len(compared.by_language) > 1 else []
    measures.print_tables(
        (
            ("", *names),
            [(k, *measures.percents(*(measured[k] for measured in figures))) for k in figures[0]],
        ),
        (
            (f"{compared.measure} in", "papers", *names, "change"),
            [
                (name, change.papers, *measures.percents(*change.scores), measures.points(change))
                for name, change in languages
            ],
        ),
    )


def _figures(quality: Quality) -> dict[str, float | None]:
    ranking, automatic = quality.ranking, quality.automatic
    return {
        "first tag right (accuracy)": quality.accuracy,
        "ranking (nDCG@5)": ranking.ndcg_at_5 if ranking else None,
        "subjects found (recall@20)": ranking.recall_at_20 if ranking else None,
        "automatic papers": automatic.share,
        "their precision": automatic.precision,
        "their recall": automatic.recall,
    }


def _print_model(app: App, model: ModelDetails) -> None:
    data, validation = model.data, model.validation
    comparison, quality, origin = model.comparison, model.quality, data.imported
    untrained = [category for category in model.categories if not data.per_category.get(category)]
    names = CategoryNames(app, model.scheme, untrained[:_LISTED])
    primary = validation if validation and validation.tagging == "primary" else None
    display.facts(
        {
            "model": f"{model.model} ({model.state})",
            "scheme": f"{model.scheme}, version {model.scheme_version}",
            "method": model.method,
            "settings": model.settings,
            "encoder": model.encoder and f"{model.encoder}, version {model.encoder_version}",
            "seed": str(model.seed),
            "collection": data.collection,
            "fields": data.read_fields,
            "languages": display.some_of(data.languages[:_LISTED], len(data.languages)),
            "labelled papers": data.papers,
            "unlabelled papers": data.unlabelled_papers or None,
            "removed tags": data.removed_tags or None,
            "linked entities": data.links,
            "dates": data.oldest and f"{data.oldest} to {data.newest}",
            "categories": len(model.categories),
            "without papers": names.listed(untrained, _LISTED),
            "accuracy": measures.held_out_accuracy(validation),
            "top-3 accuracy": primary and Percent(primary.top3_accuracy),
            "macro-F1": primary and Percent(primary.macro_f1),
            **measures.ranking_facts((quality or validation).ranking if validation else None),
            "precision target": promise(model.target),
            **(measures.automatic_facts(quality.automatic, quality.tagging) if quality else {}),
            "gain": model.gain and measures.gain_in_words(model.gain),
            "verdict": comparison
            and f"{'passed' if comparison.passed else 'refused'}: {comparison.reason}",
            "replaced": model.previous and f"model {model.previous}",
            "size": "pruned" if model.pruned else f"{model.bytes / 1e6:.1f} MB",
            "trained": origin.trained_at if origin else model.created_at,
            "imported": origin and model.created_at,
            "accuracy at home": origin and measures.held_out_accuracy(origin.validation),
            "promoted": model.promoted_at,
        }
    )
    measures.print_tables(*measures.breakdowns(quality) if quality else ())


@click.command()
@scheme_option
@collection_option
@model_option
@no_wait_option
@reports
def evaluate(app: App, no_wait: bool, **options: Any) -> None:
    """Measure a model against labelled papers. An abstention counts as wrong."""
    app.show(app.service.models.evaluate(wait=not no_wait, **options), _print_evaluation)


def _print_evaluation(report: Evaluation) -> None:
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
                matches.papers,
                *percents(matches.precision, matches.recall, matches.f1),
            )
            for category, matches in shown
        ],
    )
    yield (
        ("labelled as", "name", "taken for", "name", "papers"),
        [
            (
                confusion.label,
                report.names[confusion.label],
                confusion.predicted,
                report.names[confusion.predicted],
                confusion.papers,
            )
            for confusion in report.confusions
            if report.tagging == "primary"  # among equal subjects, few papers have just one
        ],
    )
