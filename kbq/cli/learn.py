"""`kbq embed`, `kbq train`, `kbq classify` and `kbq retrain`."""

from pathlib import Path
from typing import Any

import click

from kbq.cli.app import (
    NAME,
    NUMBER,
    PRECISION,
    App,
    collection_option,
    model_option,
    pairs,
    recall_option,
    reports,
    scheme_option,
    wait_option,
)
from kbq.cli.outcomes import show_job
from kbq.records import MODEL_FIELDS, SOURCES
from kbq.service.training import (
    DEFAULT_ENCODER,
    DEFAULT_MARGIN,
    DEFAULT_METHOD,
    ENCODERS,
    METHODS,
    POOLINGS,
)

_ENCODERS = f"One of {', '.join(ENCODERS)}, or the name of one that was loaded."


def _listed(_: click.Context, __: click.Parameter, value: str | None) -> list[str] | None:
    return None if value is None else [name.strip().lower() for name in value.split(",")]


@click.command()
@click.option("--encoder", type=NAME, default=DEFAULT_ENCODER, show_default=True, help=_ENCODERS)
@click.option("--refit", is_flag=True, help="Make a new version of the encoder first.")
@click.option(
    "--from",
    "from_",
    type=click.Path(path_type=Path),
    help="Use pretrained word vectors (word2vec), or a folder with the pretrained model.",
)
@click.option("--name", type=NAME, help="With --from: what to call it. Default: its kind.")
@click.option("--pooling", type=click.Choice(POOLINGS), help="If the folder does not say it.")
@click.option(
    "--languages", metavar="CODE,...", callback=_listed, help="If the folder's card has none."
)
@wait_option
@reports
def embed(app: App, **options: Any) -> None:
    """Store a vector for each paper that lacks one.

    The encoder learns from the stored papers, and learns again when their text has doubled.
    Models keep their encoder, also when they are retrained: `kbq train` takes a new one.
    """
    show_job(app, app.service.training.embed(**options))


def _sources(_: click.Context, __: click.Parameter, value: str | None) -> list[str] | None:
    if value is None:
        return None
    names = list(dict.fromkeys(name.strip().lower() for name in value.split(",")))
    if names != ["none"] and not set(names) <= set(SOURCES):
        raise click.BadParameter(f"give none, or some of {','.join(SOURCES)}.")
    return [name for name in names if name != "none"]


@click.command()
@scheme_option
@click.option("--collection", type=NAME, help="Learn from the labels of these papers only.")
@click.option("--method", type=click.Choice(METHODS), default=DEFAULT_METHOD, show_default=True)
@click.option(
    "--encoder",
    type=NAME,
    help=f"For a method that uses vectors. {_ENCODERS} Default: {DEFAULT_ENCODER}.",
)
@click.option(
    "--kb", metavar="SOURCE,...|none", callback=_sources, help="Default: every loaded source."
)
@click.option(
    "--precision",
    type=PRECISION,
    metavar="P",
    help="Set the scheme's precision target, which is 0.8 at first.",
)
@recall_option
@click.option(
    "--fields",
    metavar="FIELD,...",
    callback=_listed,
    help=f"Some of {','.join(MODEL_FIELDS)}. Default: all.",
)
@click.option(
    "--setting",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    callback=pairs,
    help="Change one of the method's settings.",
)
@click.option("--seed", type=NUMBER, metavar="N", default=0, show_default=True)
@click.option("--promote", is_flag=True, help="Make the new model the active one.")
@wait_option
@reports
def train(app: App, **options: Any) -> None:
    """Train a model, and measure it on held-out papers.

    A scheme's first model becomes the active one by itself.
    """
    show_job(app, app.service.training.train(**options))


@click.command()
@scheme_option
@collection_option
@model_option
@wait_option
@reports
def classify(app: App, **options: Any) -> None:
    """Tag the papers that the model has not tagged yet, or whose text has changed since."""
    show_job(app, app.service.tags.classify(**options))


@click.command()
@scheme_option
@click.option(
    "--collection",
    type=NAME,
    help="Learn from these papers and the reviewed ones. Default: the active model's collection.",
)
@click.option("--all-papers", is_flag=True, help="Learn from every collection, from now on.")
@click.option(
    "--margin",
    type=click.FloatRange(0, 1),
    metavar="M",
    default=DEFAULT_MARGIN,
    show_default=True,
    help="How much accuracy, or nDCG@5, the new model may lose and still be promoted.",
)
@click.option("--force", is_flag=True, help="Train even if nothing has changed.")
@wait_option
@reports
def retrain(app: App, **options: Any) -> None:
    """Train a challenger like the active model, and promote it unless it is worse.

    Then it classifies the papers that need it, and prunes what is no longer needed.
    """
    show_job(app, app.service.training.retrain(**options))
