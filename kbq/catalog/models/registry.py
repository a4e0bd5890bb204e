"""Chooses, describes and prunes models."""

from datetime import timedelta

from kbq.catalog.schemes.scheme import choose_scheme_row
from kbq.db import blobs, embeddings, models, removal, schemes, uploads
from kbq.db.engine import Tx, lock_catalog, now
from kbq.db.models import ModelRow
from kbq.errors import BadInputError, ConflictError, NotFoundError
from kbq.results.measures import Gain
from kbq.results.models import ModelDetails, ModelSummary, Pruned

ROLLBACKS = 2  # how many models before the active one are kept
_CANDIDATES_KEPT = timedelta(days=30)
_STAGED_FILES_KEPT = timedelta(days=7)
# Tags that went into an older export would undo, at their import, what cataloguers did since.
UPLOADS_KEPT = timedelta(days=1)
_JOB_DETAILS_KEPT = timedelta(days=90)


def get(tx: Tx, model_id: int) -> ModelRow:
    if model := models.get(tx, model_id):
        return model
    raise NotFoundError(f"There is no model {model_id}. See `kbq models list`.")


def choose(tx: Tx, scheme_name: str | None, model_id: int | None) -> ModelRow:
    """The model of that id, or the scheme's active one."""
    if model_id is not None:
        model = get(tx, model_id)
        if scheme_name is not None and choose_scheme_row(tx, scheme_name).id != model.scheme_id:
            raise BadInputError(f'Model {model_id} is not for the scheme "{scheme_name}".')
        blob_of(model)
        return model
    scheme = choose_scheme_row(tx, scheme_name)
    if active := models.active(tx, scheme.id):
        return active
    raise ConflictError(f'The scheme "{scheme.name}" has no model yet. Run `kbq train`.')


def blob_of(model: ModelRow) -> int:
    if model.blob_id is None:
        raise ConflictError(f"Model {model.id} was pruned. Choose another from `kbq models list`.")
    return model.blob_id


def listing(tx: Tx, scheme_name: str | None) -> list[ModelSummary]:
    wanted = None if scheme_name is None else choose_scheme_row(tx, scheme_name).id
    return [
        _summary(tx, model) for model in models.all_models(tx) if wanted in (None, model.scheme_id)
    ]


def show(tx: Tx, model_id: int) -> ModelDetails:
    model = get(tx, model_id)
    return ModelDetails(
        **vars(_summary(tx, model)),
        scheme_version=model.scheme_version,
        settings=model.settings,
        categories=models.categories_of(tx, model.id),
        bytes=blobs.size(tx, model.blob_id) if model.blob_id else 0,
        comparison=model.comparison,
        previous=model.previous_id,
        job=model.job_id,
    )


def gain_of(model: ModelRow) -> Gain | None:
    """Returns its gain over the model that was active, as training or the gate measured it."""
    if (verdict := model.comparison) is None:
        return model.validation.gain if model.validation else None
    before, after = verdict.champion_accuracy, verdict.challenger_accuracy
    if before is None or after is None:
        return None
    return Gain(
        against=verdict.champion,
        measure=verdict.measure,
        papers=verdict.papers,
        scores=[before, after],
        difference=after - before,
        interval=verdict.interval or [],
    )


def _summary(tx: Tx, model: ModelRow) -> ModelSummary:
    encoder = embeddings.encoder(tx, model.encoder_id) if model.encoder_id else None
    return ModelSummary(
        model=model.id,
        scheme=next(row.name for row in schemes.all_schemes(tx) if row.id == model.scheme_id),
        state=model.state,
        method=model.method,
        encoder=encoder.name if encoder else None,
        encoder_version=model.encoder_id,
        seed=model.seed,
        data=model.data,
        validation=model.validation,
        gain=gain_of(model),
        target=model.target,
        pruned=model.blob_id is None,
        created_at=model.created_at,
        promoted_at=model.promoted_at,
    )


def prune(tx: Tx) -> Pruned:
    lock_catalog(tx)
    stored = {model.id: model for model in models.all_models(tx)}
    needed = _needed(tx, stored) | removal.in_use_by_jobs(tx, "model")
    spent = {
        model.id: model.blob_id
        for model in stored.values()
        if model.blob_id and model.id not in needed
    }
    predictions = sum(removal.remove_model(tx, *model) for model in spent.items())
    current = {row.id for row in embeddings.current_encoders(tx).values()}
    spared = current | removal.in_use_by_jobs(tx, "encoder")
    encoders, vectors = removal.remove_unused_encoders(tx, spared)
    removal.remove_job_details(tx, now(tx) - _JOB_DETAILS_KEPT)
    return Pruned(
        models=len(spent),
        predictions=predictions,
        encoders=encoders,
        embeddings=vectors,
        staged_files=removal.remove_staged_files(tx, now(tx) - _STAGED_FILES_KEPT)
        + uploads.remove_older(tx, now(tx) - UPLOADS_KEPT),
    )


def _needed(tx: Tx, stored: dict[int, ModelRow]) -> set[int]:
    recent = now(tx) - _CANDIDATES_KEPT
    needed = {
        model.id
        for model in stored.values()
        if model.state == "candidate" and model.created_at > recent
    }
    # An admin may yet overrule each scheme's last refusal, or undo its last rollback.
    overruled = (model for model in stored.values() if model.state in ("refused", "rolled back"))
    needed.update({(model.scheme_id, model.state): model.id for model in overruled}.values())
    line = {model.id for model in stored.values() if model.state == "active"}
    for _ in range(ROLLBACKS):
        line |= {previous for model_id in line if (previous := stored[model_id].previous_id)}
    return needed | line
