"""A model's precision target, and which categories may be automatic."""

from kbq.catalog.models import registry
from kbq.catalog.schemes.scheme import (
    Scheme,
    choose_scheme,
    scheme_by_id,
)
from kbq.catalog.tagging import tag_history
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import models, schemes
from kbq.db.engine import Tx, lock_catalog
from kbq.db.models import ModelRow
from kbq.learning.policy.precision import choose_threshold
from kbq.records import Prediction
from kbq.results.models import ModelDetails

Judged = list[tuple[list[str], Prediction]]


def held_out(tx: Tx, judge: Judge) -> tuple[Judged, Judged]:
    """The model's held-out papers in the scheme's present terms, and those fit to be automatic."""
    every, eligible = Judged(), Judged()
    for labels, stored in models.held_out(tx, judge.model.id).values() if judge.model else ():
        if judge.scheme.heir_of(labels[0]):
            current = judge.scheme.bring_up_to_date(stored)
            every.append((judge.scheme.heirs_of(labels), current))
            if stored.ranking and not judge.objection(stored, current):
                eligible.append(every[-1])
    return every, eligible


def set_threshold(tx: Tx, scheme: Scheme, model: ModelRow, precision: float | None) -> ModelRow:
    """If the model is active, the caller then records the tags that have changed."""
    target = None
    if precision is not None:
        every, eligible = held_out(tx, Judge.of(tx, scheme, model))
        target = choose_threshold(eligible, len(every), precision)
    return models.change(tx, model.id, target=target)


def set_precision(
    tx: Tx, scheme_name: str | None, model_id: int | None, precision: float | None
) -> ModelDetails:
    lock_catalog(tx)
    model = registry.choose(tx, scheme_name, model_id)
    scheme = scheme_by_id(tx, model.scheme_id)
    if set_threshold(tx, scheme, model, precision).state == "active":
        tag_history.record_all_changes(tx, scheme)
    return registry.show(tx, model.id)


def mark(tx: Tx, scheme_name: str | None, name: str, automatic: bool | None) -> None:
    lock_catalog(tx)
    scheme = choose_scheme(tx, scheme_name)
    schemes.mark(tx, scheme.row_of(scheme.find(name).id), automatic)
    refresh(tx, scheme)


def refresh(tx: Tx, scheme: Scheme) -> None:
    """After a change to the categories or of the active model, which the threshold must follow."""
    if (model := models.active(tx, scheme.id)) and model.target:
        set_threshold(tx, scheme, model, model.target.precision)
    tag_history.record_all_changes(tx, scheme)
