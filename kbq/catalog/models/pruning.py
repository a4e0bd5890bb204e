"""Frees the space that old models, predictions, vectors and staged files take."""

from datetime import timedelta

from kbq.db import embeddings, models, removal
from kbq.db.engine import Tx, lock_catalog, now
from kbq.db.models import ModelRow
from kbq.results.models import Pruned

ROLLBACKS = 2  # how many models before the active one are kept
_CANDIDATES_KEPT = timedelta(days=30)
_STAGED_FILES_KEPT = timedelta(days=7)
_JOB_DETAILS_KEPT = timedelta(days=90)


def prune(tx: Tx) -> Pruned:
    lock_catalog(tx)
    stored = {model.id: model for model in models.all_models(tx)}
    needed = _needed(tx, stored) | removal.in_use_by_jobs(tx, "model")
    spent = {m.id: m.blob_id for m in stored.values() if m.blob_id and m.id not in needed}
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
        staged_files=removal.remove_staged_files(tx, now(tx) - _STAGED_FILES_KEPT),
    )


def _needed(tx: Tx, stored: dict[int, ModelRow]) -> set[int]:
    recent = now(tx) - _CANDIDATES_KEPT
    needed = {m.id for m in stored.values() if m.state == "candidate" and m.created_at > recent}
    # An admin may yet overrule each scheme's last refusal, or undo its last rollback.
    overruled = (m for m in stored.values() if m.state in ("refused", "rolled back"))
    needed.update({(model.scheme_id, model.state): model.id for model in overruled}.values())
    line = {model.id for model in stored.values() if model.state == "active"}
    for _ in range(ROLLBACKS):
        line |= {previous for one in line if (previous := stored[one].previous_id)}
    return needed | line
