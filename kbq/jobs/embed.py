"""Papers to vectors: fits an encoder if one is due, then embeds the papers that lack a vector."""

from kbq.catalog.models import encoders
from kbq.catalog.models.documents import documents_of
from kbq.catalog.papers import collections
from kbq.db import embeddings, papers
from kbq.db.embeddings import EncoderRow
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.db.papers import Span, read_in_batches
from kbq.jobs.contract import (
    PERMILLE,
    TRAIN_QUEUE,
    Commit,
    Context,
    JobKind,
    Stage,
    Work,
    results_of,
)
from kbq.jobs.parameters import EmbedParams
from kbq.json_values import from_json
from kbq.learning.encoders import ENCODERS
from kbq.learning.progress import Progress
from kbq.learning.text.documents import Documents
from kbq.records import Json
from kbq.results.jobs import Embedded


def _params(job: Job) -> EmbedParams:
    return from_json(EmbedParams, job.params)


def _prepare(tx: Tx, job: Job) -> EmbedParams:
    collections.require_papers(tx, None)
    return _params(job)


def encoder_of(tx: Tx, job: Job) -> EncoderRow | None:
    """Return the version that the job works with, if it needs one and there is one yet."""
    params = _params(job)
    if params.encoder_series:
        return embeddings.newest_by_series(tx)[params.encoder_series]
    return embeddings.current_encoders(tx).get(params.encoder or "")


def _plan_fit(tx: Tx, job: Job) -> list[Work]:
    if (params := _params(job)).encoder is None:
        return []
    kept, characters = None if params.refit else encoder_of(tx, job), papers.characters(tx)
    if kept and not 0 < 2 * kept.library_characters <= characters:
        return []
    outgrown = kept.id if kept else None
    payload = {"encoder": params.encoder, "characters": characters, "outgrown": outgrown}
    return [Work(payload, PERMILLE)]


def _fit(context: Context) -> Commit:
    payload = context.step.payload
    name = payload["encoder"]
    with context.db.read() as tx:
        outgrown = embeddings.encoder(tx, payload["outgrown"]) if payload.get("outgrown") else None
        kind = outgrown.kind if outgrown else encoders.kind_of(tx, name)
        paper_ids = encoders.sample(tx, ENCODERS[kind].sample_size)
    batches = read_in_batches(context.db, paper_ids)
    corpus = Documents(
        [entry for batch in batches for entry in documents_of(context.db, batch).entries]
    )
    with (progress := Progress(context.report)).part(1, "learning word vectors"):
        encoder = encoders.fit(context.db, kind, name, corpus, progress, outgrown)
    characters = payload["characters"] if corpus else 0
    series = outgrown.series if outgrown else None
    return lambda tx: {"encoder": encoders.store(tx, name, encoder, characters, series)}


def _plan_vectors(tx: Tx, job: Job) -> list[Work]:
    if (encoder := encoder_of(tx, job)) is None:
        return []
    lacking = papers.in_collection(None) & embeddings.lacking(encoder.id)
    spans = papers.spans(tx, ENCODERS[encoder.kind].papers_per_step, lacking)
    return [Work({"encoder": encoder.id, "span": list(span)}, span.size) for span in spans]


def _embed(context: Context) -> Commit:
    encoder_id, span = context.step.payload["encoder"], Span(*context.step.payload["span"])
    with context.db.read() as tx:
        pages = list(
            papers.pages(
                tx, papers.in_span(span), papers.in_collection(None), embeddings.lacking(encoder_id)
            )
        )
    fresh = [made for page in pages for made in encoders.embedded(context.db, encoder_id, page)[1]]

    def commit(tx: Tx) -> Json:
        embeddings.store_vectors(tx, encoder_id, fresh)
        return {"embedded": len(fresh)}

    return commit


def _summarise(tx: Tx, job: Job) -> Embedded:
    current = encoder_of(tx, job)
    return Embedded(
        encoder=str(_params(job).encoder),
        encoder_version=current.id if current else None,
        fitted=bool(results_of(tx, job, FIT)),
        embedded=sum(result["embedded"] for result in results_of(tx, job, EMBED)),
    )


FIT = Stage("fit encoder", _plan_fit, _fit, TRAIN_QUEUE)
EMBED = Stage("embed", _plan_vectors, _embed)
KIND = JobKind(
    prepare=_prepare,
    follows=lambda _tx, _job, earlier: earlier.kind != "classify",
    stages=[FIT, EMBED],
    summarise=_summarise,
)
