"""`kbq embed`, `kbq train`, `kbq classify` and `kbq retrain`."""

from pathlib import Path
from typing import Any

import click

from kbq.catalog.models import encoders, gate
from kbq.cli import display, running
from kbq.cli.app import (
    NAME,
    NUMBER,
    PRECISION,
    App,
    collection_option,
    model_option,
    pairs,
    reports,
    scheme_option,
)
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.errors import KbqError
from kbq.jobs import ledger
from kbq.jobs.train import request
from kbq.learning.encoders import DEFAULT_ENCODER, ENCODERS
from kbq.learning.methods import DEFAULT_METHOD, METHODS
from kbq.records import SOURCES


@click.command()
@click.option("--encoder", type=click.Choice(ENCODERS), default=DEFAULT_ENCODER, show_default=True)
@click.option("--refit", is_flag=True, help="Make a new version of the encoder first.")
@click.option(
    "--from",
    "source",
    type=click.Path(path_type=Path),
    help="Use pretrained word vectors (word2vec), or a folder with an ONNX model (minilm).",
)
@running.wait_option
@reports
def embed(app: App, encoder: str, refit: bool, source: Path | None, wait: bool) -> None:
    """Store a vector for each paper that lacks one.

    The encoder learns from the stored papers, and learns again when their text has doubled.
    """
    if source and refit:
        raise click.UsageError("Give either --from or --refit.")
    pretrained = encoders.read_pretrained(encoder, source) if source else None

    def record(tx: Tx, embedded: bool) -> Job:
        if pretrained:
            encoders.store(tx, encoder, pretrained, library_characters=0)
        return ledger.submit(tx, "embed", {"encoder": encoder, "refit": refit}, embedded=embedded)

    running.start(app, record, wait=wait)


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
    type=click.Choice(ENCODERS),
    help=f"For a method that uses vectors. Default: {DEFAULT_ENCODER}.",
)
@click.option(
    "--kb", metavar="SOURCE,...|none", callback=_sources, help="Default: every loaded source."
)
@click.option(
    "--precision",
    type=PRECISION,
    metavar="P",
    help="Tag automatically only at this precision. Default: the active model's target.",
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
@running.wait_option
@reports
def train(app: App, wait: bool, **options: Any) -> None:
    """Train a model, and measure it on held-out papers.

    A scheme's first model becomes the active one by itself.
    """
    try:
        params = request(**options)
    except KbqError as error:
        raise click.UsageError(display.printable(str(error))) from error
    running.submit(app, "train", params, wait=wait)


@click.command()
@scheme_option
@collection_option
@model_option
@running.wait_option
@reports
def classify(
    app: App, scheme: str | None, collection: str | None, model_id: int | None, wait: bool
) -> None:
    """Tag the papers that the model has not tagged yet, or whose text has changed since."""
    params = {"scheme": scheme, "collection": collection, "model": model_id}
    running.submit(app, "classify", params, wait=wait)


@click.command()
@scheme_option
@click.option("--collection", type=NAME, help="Learn from these papers and the reviewed ones only.")
@click.option(
    "--margin",
    type=click.FloatRange(0, 1),
    metavar="M",
    default=gate.MARGIN,
    show_default=True,
    help="How much accuracy the new model may lose and still be promoted.",
)
@click.option("--force", is_flag=True, help="Train even if nothing has changed.")
@running.wait_option
@reports
def retrain(app: App, wait: bool, **params: Any) -> None:
    """Train a challenger like the active model, and promote it unless it is worse.

    Then it classifies the papers that need it, and prunes what is no longer needed.
    """
    try:
        running.submit(app, "retrain", params, wait=wait)
    except ledger.AlreadyRunningError as other:
        display.warn(f"{other} No second one is started.")
        if wait or app.broker is None:
            running.wait_for(app, other.job_id)
        running.report(app, other.job_id)
