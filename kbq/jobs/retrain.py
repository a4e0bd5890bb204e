"""Embeds, trains a challenger, promotes it if it passes the gate, classifies and prunes."""

from dataclasses import replace

from kbq.catalog.models import gate, promotion, registry, training_data
from kbq.catalog.models.training_data import Selection, TrainingData
from kbq.catalog.papers import collections
from kbq.catalog.schemes import practice
from kbq.catalog.schemes.scheme import scheme_by_id
from kbq.db import decisions, embeddings, models, papers
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.db.models import ModelRow
from kbq.db.papers import Condition
from kbq.jobs import classify, embed, prove, train, training_steps
from kbq.jobs.contract import TRAIN_QUEUE, Commit, Context, JobKind, Stage, Work, results_of
from kbq.jobs.parameters import ChallengeParams, RetrainParams
from kbq.json_values import from_json
from kbq.learning.methods import METHODS
from kbq.records import MODEL_FIELDS, Json
from kbq.results.jobs import Retrained
from kbq.results.models import Pruned


def _params(job: Job) -> RetrainParams:
    return from_json(RetrainParams, job.params)


def _prepare(tx: Tx, job: Job) -> ChallengeParams:
    params = _params(job)
    active = registry.choose(tx, params.scheme, None)
    scheme = scheme_by_id(tx, active.scheme_id)
    collections.require_papers(tx, params.collection)
    if METHODS[active.method].needs_labels:
        training_data.check_labels(tx, scheme, params.collection)
    if not (params.collection or params.all_papers):  # papers set aside for testing stay unseen
        params = replace(params, collection=active.data.collection)
    encoder = embeddings.encoder(tx, active.encoder_id) if active.encoder_id else None
    practice.recount(tx, scheme)
    return ChallengeParams(
        **vars(replace(params, scheme=scheme.name)),
        method=active.method,
        encoder=encoder.name if encoder else None,
        encoder_series=encoder.series if encoder else None,
        kb=active.data.kb,
        settings=active.settings,
        seed=active.seed,
        fields=active.data.fields if active.data.narrowed else list(MODEL_FIELDS),
    )


def _to_learn_from(tx: Tx, champion: ModelRow, collection: str | None) -> Condition:
    """Select a collection's papers, and those that reviewers have decided on or sent in."""
    if collection and not collections.exists(tx, collection):  # its papers outlast its name
        among = models.learnt_from(champion.id)
    else:
        among = collections.members(tx, collection)
    if collections.exists(tx, collections.LEARNED):
        among |= collections.members(tx, collections.LEARNED)
    return (among | decisions.decided(champion.scheme_id)) & papers.in_collection(None)


def _select(tx: Tx, context: Context) -> Selection:
    params = _params(context.job)
    among = _to_learn_from(tx, registry.choose(tx, params.scheme, None), params.collection)
    return training_steps.select(tx, context, among)


def _select_if_changed(tx: Tx, context: Context) -> Selection | None:
    params, chosen = _params(context.job), _select(tx, context)
    active = registry.choose(tx, params.scheme, None)
    return chosen if params.force or not _already_tried(tx, active, chosen.fingerprint) else None


def _contested(context: Context, chosen: Selection, data: TrainingData) -> list[int]:
    with context.db.read() as tx:
        champion = registry.get(tx, chosen.active_model or 0)
    return gate.Contest.of(context.db, champion, chosen.scheme, data).rows_in(data)


def _challenge(context: Context) -> Commit:
    params, db = _params(context.job), context.db
    fixed = training_steps.fixed_selection(context)
    with db.read() as tx:
        chosen = fixed or _select(tx, context)
        champion = registry.get(tx, chosen.active_model or 0)
        twin = None if fixed else _already_tried(tx, champion, chosen.fingerprint)
    if twin and not params.force:
        reason = f"nothing has changed since model {twin.id} ({twin.state}) was trained"
        if params.collection:
            place = collections.phrase(params.collection)
            reason += f", in {place} or in review. `all_papers=` learns from other papers too"
        return lambda _: {"outcome": "skipped", "reason": reason, "model": None}

    data = training_steps.gather(context, chosen)
    contest = gate.Contest.of(db, champion, chosen.scheme, data)
    trained = training_steps.finish(
        context, data, contest.rows_in(data), with_stored_parts=fixed is not None
    )
    comparison = contest.judge(db, data, trained, chosen.encoder_id, params.margin)
    store = train.storing(context.job, chosen, data, trained)

    def commit(tx: Tx) -> Json:
        model_id = store(tx)
        verdict = comparison
        if registry.choose(tx, params.scheme, None).id != champion.id:
            reason = "another model became active while it was being trained"
            verdict = replace(comparison, passed=False, reason=reason)
            models.change(tx, model_id, comparison=verdict)
        elif comparison.passed:
            models.change(tx, model_id, comparison=verdict)
            promotion.promote(tx, model_id)
        else:
            models.change(tx, model_id, comparison=verdict, state="refused")
        outcome = "promoted" if verdict.passed else "refused"
        return {"outcome": outcome, "reason": verdict.reason, "model": model_id}

    return commit


def _already_tried(tx: Tx, active: ModelRow, fingerprint: str) -> ModelRow | None:
    """Trying again would repeat a refusal, or undo a rollback."""
    if active.target and active.target.outcome == "outdated":
        return None
    for model in models.all_models(tx):
        counts = model.id == active.id or model.state in ("refused", "rolled back")
        same = (model.scheme_id, model.method) == (active.scheme_id, active.method)
        if counts and same and model.data.fingerprint == fingerprint:
            return model
    return None


def _plan_classify(tx: Tx, job: Job) -> list[Work]:
    return classify.plan(tx, registry.choose(tx, _params(job).scheme, None).id, None)


def _prune(tx: Tx) -> Json:
    return vars(registry.prune(tx))


def _summarise(tx: Tx, job: Job) -> Retrained:
    challenge: Json = {}
    for result in results_of(tx, job, _CHALLENGE):
        challenge |= vars(train.described(tx, result["model"])) if result["model"] else {}
        challenge |= result
    return Retrained(
        **classify.totals(tx, job),
        **challenge,
        active_model=registry.choose(tx, _params(job).scheme, None).id,
        pruned=next((from_json(Pruned, counts) for counts in results_of(tx, job, _PRUNE)), None),
    )


_CHALLENGE = Stage("train", training_steps.one_step, _challenge, TRAIN_QUEUE)
_PRUNE = Stage("prune", lambda _tx, _job: [Work({}, 1)], lambda _: _prune)
KIND = JobKind(
    prepare=_prepare,
    follows=lambda _tx, _job, _earlier: True,
    stages=[
        prove.stage(lambda tx, job: [registry.choose(tx, _params(job).scheme, None)]),
        embed.FIT,
        embed.EMBED,
        *training_steps.stages(_select_if_changed, _contested),
        _CHALLENGE,
        Stage("classify", _plan_classify, classify.run),
        _PRUNE,
    ],
    summarise=_summarise,
)
