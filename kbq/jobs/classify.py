"""Papers to predictions. A job keeps to one model, whatever is promoted meanwhile."""

from dataclasses import replace

from kbq.catalog.models import registry, scoring
from kbq.catalog.papers import collections
from kbq.catalog.tagging.verdicts import Judge, record_changes
from kbq.db import embeddings, papers, predictions
from kbq.db.engine import Tx, lock_catalog
from kbq.db.jobs import Job
from kbq.db.models import ModelRow
from kbq.db.papers import Condition, Paper, Span
from kbq.errors import KbqError
from kbq.jobs import prove
from kbq.jobs.contract import Commit, Context, JobKind, Stage, Work, results_of
from kbq.jobs.parameters import ClassifyParams, TrainParams
from kbq.json_values import from_json
from kbq.learning.encoders import ENCODERS
from kbq.records import Json, Prediction
from kbq.results.jobs import Classified

_PAPERS_PER_STEP = 4000


def _params(job: Job) -> ClassifyParams:
    return from_json(ClassifyParams, job.params)


def _prepare(tx: Tx, job: Job) -> ClassifyParams:
    params = _params(job)
    model = registry.choose(tx, params.scheme, params.model)
    collections.require_papers(tx, params.collection)
    return replace(params, model=model.id)


def _follows(tx: Tx, job: Job, earlier: Job) -> bool:
    params = _params(job)
    if earlier.kind not in ("train", "retrain"):
        return earlier.kind != "doubts"
    if earlier.kind == "retrain":  # it classifies too
        return params.model is None
    # Hours of training hold up only a job that needs the model they will make.
    try:
        registry.choose(tx, params.scheme, params.model)
    except KbqError:
        return True
    return params.model is None and from_json(TrainParams, earlier.params).promote


def _waiting(tx: Tx, payload: Json) -> Condition:
    waiting = collections.members(tx, payload["collection"]) & ~predictions.scored(payload["model"])
    return waiting & predictions.scored(other) if (other := payload.get("tagged_by")) else waiting


def plan(tx: Tx, model_id: int, collection: str | None, tagged_by: int | None = None) -> list[Work]:
    size = _PAPERS_PER_STEP
    if encoder_id := registry.get(tx, model_id).encoder_id:
        size = min(size, ENCODERS[embeddings.encoder(tx, encoder_id).kind].papers_per_step)
    shared = {"model": model_id, "collection": collection, "tagged_by": tagged_by}
    spans = papers.spans(tx, size, _waiting(tx, shared))
    return [Work(shared | {"span": list(span)}, span.size) for span in spans]


def run(context: Context) -> Commit:
    payload = context.step.payload
    with context.db.read() as tx:
        model = registry.get(tx, payload["model"])
        in_span = papers.in_span(Span(*payload["span"]))
        waiting = papers.fetch(tx, in_span, _waiting(tx, payload))
    predicted, fresh = scoring.score(context.db, model, waiting)
    rows = predictions.as_rows(model.id, context.job.id, zip(waiting, predicted, strict=True))

    def commit(tx: Tx) -> Json:
        lock_catalog(tx, shared=True)
        # A paper that was edited meanwhile has yet to be classified.
        edited = papers.changed_among(tx, waiting)
        current = [place for place, paper in enumerate(waiting) if paper.id not in edited]
        # It may have been promoted, replaced or given another target meanwhile.
        if (by_now := registry.choose(tx, None, model.id)).state == "active":
            _record_tags(
                tx, by_now, [waiting[at] for at in current], [predicted[at] for at in current]
            )
        if model.encoder_id:
            embeddings.store_vectors(tx, model.encoder_id, fresh)
        predictions.store(tx, [rows[place] for place in current])
        abstained = sum(prediction.abstention is not None for prediction in predicted)
        return {"classified": len(predicted), "abstained": abstained}

    return commit


def _record_tags(tx: Tx, model: ModelRow, page: list[Paper], predicted: list[Prediction]) -> None:
    said = {paper.id: prediction for paper, prediction in zip(page, predicted, strict=True)}
    verdicts = Judge.for_model(tx, model).verdicts(tx, page, said)
    record_changes(tx, model.scheme_id, verdicts)


def totals(tx: Tx, job: Job) -> Json:
    results = results_of(tx, job, _CLASSIFY)
    return {key: sum(result[key] for result in results) for key in ("classified", "abstained")}


def _model_of(job: Job) -> int:
    """`_prepare` has chosen it."""
    return _params(job).model or 0


def _plan(tx: Tx, job: Job) -> list[Work]:
    params = _params(job)
    return plan(tx, _model_of(job), params.collection, params.tagged_by)


_CLASSIFY = Stage("classify", _plan, run)
KIND = JobKind(
    prepare=_prepare,
    follows=_follows,
    stages=[prove.stage(lambda tx, job: [registry.get(tx, _model_of(job))]), _CLASSIFY],
    summarise=lambda tx, job: Classified(model=_model_of(job), **totals(tx, job)),
)
