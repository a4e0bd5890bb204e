"""Labels to a model, which appears whole or not at all."""

import io
from collections.abc import Callable
from dataclasses import replace

from kbq.catalog.models import (
    evaluation,
    new_records,
    promotion,
    quality,
    registry,
    targets,
    training_data,
)
from kbq.catalog.models.training_data import Selection, TrainingData
from kbq.catalog.papers import collections
from kbq.catalog.schemes import practice
from kbq.catalog.schemes.scheme import choose_scheme, scheme_by_id
from kbq.db import blobs, entities, models
from kbq.db.engine import Tx, lock_catalog
from kbq.db.jobs import Job
from kbq.db.models import HeldOutPaper
from kbq.errors import ConflictError
from kbq.jobs import embed, training_steps
from kbq.jobs.contract import (
    TRAIN_QUEUE,
    Commit,
    Context,
    JobKind,
    Stage,
    results_of,
)
from kbq.jobs.parameters import TrainParams
from kbq.jobs.training_steps import recipe_of
from kbq.json_values import from_json
from kbq.learning import artefacts
from kbq.learning.methods import METHODS
from kbq.learning.policy.label_order import looks_unordered
from kbq.learning.policy.metrics import Tally
from kbq.learning.policy.policies import PRIMARY
from kbq.learning.training import MAX_HELD_OUT, MIN_TO_HOLD_OUT, Trained
from kbq.records import Json
from kbq.results.jobs import TrainedModel
from kbq.results.measures import Gain, Validation


def _prepare(tx: Tx, job: Job) -> TrainParams:
    params = from_json(TrainParams, job.params)
    scheme, method = choose_scheme(tx, params.scheme), METHODS[params.method]
    if sum(not category.grouping for category in scheme.live) < 2:
        raise ConflictError(f'The scheme "{scheme.name}" has one category only. Load at least two.')
    collections.require_papers(tx, params.collection)
    if method.needs_labels:
        training_data.check_labels(tx, scheme, params.collection)
    if params.recall and not (params.precision or scheme.precision):
        raise ConflictError("`recall=` needs a precision target. Add `precision=0.8`, say.")
    loaded = entities.counts(tx)
    for source in method.needs_sources if params.kb is None else params.kb:
        if source not in loaded:
            raise ConflictError(
                f"Nothing from {source} is loaded. Run `kbq kb load {source} PATH`."
            )
    practice.recount(tx, scheme)
    return replace(params, scheme=scheme.name)


def storing(
    job: Job, chosen: Selection, data: TrainingData, trained: Trained, gain: Gain | None = None
) -> Callable[[Tx], int]:
    """What stores the model as a candidate, and returns its id."""
    artefact, tally = artefacts.pack(trained.tagger), Tally(data.task.policy)
    held_out = _held_out(data, trained)
    for paper in held_out:
        tally.add(paper.labels, paper.predictions[paper.measured_on])
    recipe, validation = recipe_of(job), None
    if held_out and trained.validation:
        validation = Validation(
            held_out=trained.validation,
            tagging=data.task.policy.name,
            gain=gain,
            **vars(tally.headline()),
        )

    unordered = data.task.policy is PRIMARY and looks_unordered(
        [(paper.labels, paper.predictions[paper.fields]) for paper in held_out]
    )

    def store(tx: Tx) -> int:
        training_steps.remove_parts(tx, job)
        model_id = models.add(
            tx,
            scheme_id=chosen.scheme.id,
            scheme_version=chosen.scheme.version,
            method=recipe.method,
            settings=recipe.settings,
            seed=recipe.seed,
            encoder_id=chosen.encoder_id,
            categories=trained.tagger.categories,
            data=replace(
                data.summary,
                collection=recipe.collection,
                kb=recipe.kb,
                subjects_look_equal=unordered,
            ),
            validation=validation,
            blob_id=blobs.store(tx, io.BytesIO(artefact)),
            job_id=job.id,
        )
        models.add_papers(tx, model_id, chosen.labels)
        models.add_held_out(tx, model_id, held_out)
        lock_catalog(tx)
        scheme = scheme_by_id(tx, chosen.scheme.id)
        targets.set_threshold(tx, scheme, registry.get(tx, model_id))
        targets.change(tx, scheme, recipe.precision or scheme.precision, recipe.recall)
        return model_id

    return store


def _held_out(data: TrainingData, trained: Trained) -> list[HeldOutPaper]:
    # A comparison adds to the held-out papers, so only the newest are passed on to the next.
    kept = min(max(data.summary.papers // 5, MIN_TO_HOLD_OUT), MAX_HELD_OUT)
    rows = list(trained.held_out)[-kept:]
    whole = [data.fields[row] for row in rows]
    thinned = new_records.thinned(whole, data.new_records, data.summary, data.task.seed)
    papers = []
    for row, fields, fewer in zip(rows, whole, thinned, strict=True):
        said = {fields: trained.held_out[row]} | trained.with_fewer_fields.get(row, {})
        measured_on = fewer if fewer in said else fields
        papers.append(
            HeldOutPaper(data.paper_ids[row], data.label_ids(row), fields, measured_on, said)
        )
    return papers


def _choose(tx: Tx, context: Context) -> Selection:
    among = collections.members(tx, recipe_of(context.job).collection)
    return training_steps.select(tx, context, among)


def _train(context: Context) -> Commit:
    params = from_json(TrainParams, context.job.params)
    fixed = training_steps.fixed_selection(context)
    with context.db.read() as tx:
        chosen = fixed or _choose(tx, context)
    data = training_steps.gather(context, chosen)
    trained = training_steps.finish(context, data, with_stored_parts=fixed is not None)
    gain = evaluation.gain_over_active(context.db, chosen.scheme, data, trained)
    store = storing(context.job, chosen, data, trained, gain)

    def commit(tx: Tx) -> Json:
        model_id = store(tx)
        if params.promote or models.active(tx, chosen.scheme.id) is None:
            promotion.promote(tx, model_id)
        return {"model": model_id}

    return commit


def described(tx: Tx, model_id: int) -> TrainedModel:
    model = registry.get(tx, model_id)
    unlabelled = (
        f"No paper in {collections.phrase(model.data.collection)} has a label, so the model "
        "rests on what is known about the categories, and all its tags go to review. "
        "`kbq review export FILE` lists the papers to label first."
    )
    warnings = []
    if model.data.subjects_look_equal:
        warnings.append(
            "A paper's first label seems to count for no more than its others. If so, run "
            "`kbq categories set --tagging equal`, and train again."
        )
    return TrainedModel(
        model=model.id,
        method=model.method,
        active=model.state == "active",
        papers=model.data.papers,
        validation=model.validation,
        target=model.target,
        quality=quality.on_held_out_papers(tx, model),
        warnings=warnings if model.data.papers else [unlabelled],
    )


def _summarise(tx: Tx, job: Job) -> TrainedModel | None:
    return next((described(tx, result["model"]) for result in results_of(tx, job, _TRAIN)), None)


_TRAIN = Stage("train", training_steps.one_step, _train, TRAIN_QUEUE)
_STAGES = [embed.FIT, embed.EMBED, *training_steps.stages(_choose, lambda *_: ()), _TRAIN]

KIND = JobKind(_prepare, embed.KIND.follows, _STAGES, _summarise)
