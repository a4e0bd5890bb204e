"""Tries an imported model on the library's labels: when it comes, and before it is used again."""

from collections.abc import Callable, Iterable

from kbq.catalog.models import proof, registry
from kbq.db import jobs
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.db.models import ModelRow
from kbq.jobs import ledger
from kbq.jobs.contract import PERMILLE, Commit, Context, JobKind, Stage, Work
from kbq.jobs.parameters import ProveParams
from kbq.json_values import from_json, to_json
from kbq.learning.progress import Progress
from kbq.records import Json
from kbq.results.jobs import Proven


def record(tx: Tx, store_model: Callable[[int], int], *, embedded: bool) -> Job:
    """`store_model` is given the job's id, and returns that of the model to try."""
    job = jobs.add(tx, ProveParams.kind, {}, embedded=embedded)
    params = ProveParams(model=store_model(job.id))
    ledger.carry_on(tx, jobs.change(tx, job.id, params=to_json(params)))
    return ledger.get(tx, job.id)


def stage(models_of: Callable[[Tx, Job], Iterable[ModelRow]]) -> Stage:
    """Returns a stage with a step for each of the job's models that was imported."""

    def plan(tx: Tx, job: Job) -> list[Work]:
        imported = (model for model in models_of(tx, job) if model.data.imported)
        return [Work({"model": model.id}, PERMILLE) for model in imported]

    return Stage("prove", plan, _run)


def _run(context: Context) -> Commit:
    with context.db.read() as tx:
        model = registry.choose(tx, None, context.step.payload["model"])
    with (progress := Progress(context.report)).part(1, "trying the model on the labels"):
        held_out = proof.try_on_labels(context.db, model, progress)

    def commit(tx: Tx) -> Json:
        if held_out is not None:
            proof.store(tx, model.id, held_out)
        return {}

    return commit


def _params(job: Job) -> ProveParams:
    return from_json(ProveParams, job.params)


def _model(tx: Tx, job: Job) -> ModelRow:
    return registry.get(tx, _params(job).model)


def _summarise(tx: Tx, job: Job) -> Proven:
    model = _model(tx, job)
    return Proven(model=model.id, validation=model.validation, target=model.target)


_PROVE = stage(lambda tx, job: [_model(tx, job)])
KIND = JobKind(lambda _tx, job: _params(job), lambda *_: False, [_PROVE], _summarise)
