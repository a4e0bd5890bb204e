"""Changes which model is active, forwards and back."""

from dataclasses import replace

from kbq.catalog.models import registry, targets
from kbq.catalog.schemes.scheme import scheme_by_id
from kbq.db import models, papers, predictions
from kbq.db.engine import Tx, lock_catalog, now
from kbq.db.models import ModelRow
from kbq.errors import ConflictError
from kbq.results.models import Promotion


def promote(tx: Tx, model_id: int) -> Promotion:
    lock_catalog(tx)
    model = registry.choose(tx, None, model_id)
    previous = models.active(tx, model.scheme_id)
    if model.state != "active":
        if previous:
            models.change(tx, previous.id, state="replaced")
            models.change(tx, model.id, previous_id=previous.id)
        _activate(tx, model.id)
    return _outcome(tx, model)


def roll_back(tx: Tx, scheme_name: str | None) -> Promotion:
    """The previous model's predictions are still stored, so its tags return with it."""
    lock_catalog(tx)
    active = registry.choose(tx, scheme_name, None)
    if active.previous_id is None:
        raise ConflictError(f"Model {active.id} replaced no other, so there is none to go back to.")
    previous = registry.choose(tx, None, active.previous_id)
    models.change(tx, active.id, state="rolled back", previous_id=None)
    _activate(tx, previous.id)
    return replace(_outcome(tx, previous), rolled_back=active.id)


def lost_tags(tx: Tx, restored: int, outgoing: int) -> bool:
    """Whether any paper has tags from the outgoing model only."""
    return papers.any_match(tx, predictions.scored(outgoing), ~predictions.scored(restored))


def backlog_of(tx: Tx, model_id: int) -> int:
    return papers.total(tx) - predictions.count_current(tx, model_id)


def _activate(tx: Tx, model_id: int) -> None:
    model = models.change(tx, model_id, state="active", promoted_at=now(tx))
    targets.refresh(tx, scheme_by_id(tx, model.scheme_id))


def _outcome(tx: Tx, model: ModelRow) -> Promotion:
    return Promotion(**vars(registry.show(tx, model.id)), backlog=backlog_of(tx, model.id))
