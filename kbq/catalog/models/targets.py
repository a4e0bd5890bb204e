"""A model's precision target, and which categories may be automatic."""

from dataclasses import replace

from kbq.catalog.models import registry
from kbq.catalog.papers.texts import language_of
from kbq.catalog.schemes.scheme import Scheme, choose_scheme, scheme_by_id
from kbq.catalog.tagging import broader, tag_history
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import models, papers, schemes
from kbq.db.engine import Tx, lock_catalog
from kbq.db.models import ModelRow
from kbq.errors import ArgumentError
from kbq.learning.policy import promise
from kbq.learning.policy.precision import Curve, prove
from kbq.learning.policy.promise import HeldOut
from kbq.learning.released.thresholds import laxest
from kbq.results.measures import Target
from kbq.results.models import ModelDetails


def held_out(tx: Tx, judge: Judge) -> tuple[list[HeldOut], dict[int, HeldOut]]:
    """The model's held-out papers in the scheme's present terms, and those fit to be automatic.

    The latter are keyed by their places among the former, and have only the tags on offer.
    """
    every, eligible = list[HeldOut](), dict[int, HeldOut]()
    stored = models.held_out(tx, judge.model.id) if judge.model else {}
    for paper in papers.by_ids(tx, list(stored)):
        labels, said = stored[paper.id]
        if judge.scheme.heirs_of(judge.policy.leading(labels)):
            current = judge.scheme.bring_up_to_date(said)
            every.append(HeldOut(judge.scheme.heirs_of(labels), current, language_of(paper)))
            offered = judge.offered(current, labels)
            held_back = not said.ranking or judge.objection(said, offered)
            if not (held_back or judge.is_untaught(offered.tags[0], labels)):
                eligible[len(every) - 1] = every[-1]._replace(prediction=offered)
    return every, eligible


def set_threshold(
    tx: Tx,
    scheme: Scheme,
    model: ModelRow,
    precision: float | None,
    recall: float | None = None,
) -> ModelRow:
    """If the model is active, the caller then records the tags that have changed."""
    if precision is None:
        return models.change(tx, model.id, target=None)
    judge = Judge.of(tx, scheme, model)
    every, by_place = held_out(tx, judge)
    eligible = list(by_place.values())
    target = promise.blank_target(judge.policy, precision, recall or None, len(every))
    if model.data.tagging:
        target = promise.for_every_tag(judge.policy, eligible, target)
    else:  # a model of format 1 gives the tags that it always gave
        target = promise.for_leading_tags(judge.policy, eligible, target, laxest)
    if scheme.broader and not target.recall:
        target = replace(target, broader=_broader_thresholds(judge, eligible, target))
    return models.change(tx, model.id, target=target)


def set_precision(
    tx: Tx,
    scheme_name: str | None,
    model_id: int | None,
    precision: float | None,
    recall: float | None,
) -> ModelDetails:
    """Without `recall`, the model keeps the one that it has."""
    if recall and precision is None:
        raise ArgumentError("it needs a precision target.", "recall")
    lock_catalog(tx)
    model = registry.choose(tx, scheme_name, model_id)
    scheme = scheme_by_id(tx, model.scheme_id)
    recall = model.target.recall if recall is None and model.target else recall
    if set_threshold(tx, scheme, model, precision, recall).state == "active":
        tag_history.record_all_changes(tx, scheme)
    return registry.show(tx, model.id)


def mark(tx: Tx, scheme_name: str | None, name: str, automatic: bool | None) -> None:
    lock_catalog(tx)
    scheme = choose_scheme(tx, scheme_name)
    schemes.mark(tx, scheme.row_of(scheme.find(name).id), automatic)
    refresh(tx, scheme)


def refresh(tx: Tx, scheme: Scheme) -> None:
    """After a change to the categories or of the active model, which the threshold must follow."""
    if (model := models.active(tx, scheme.id)) and (was := model.target):
        set_threshold(tx, scheme, model, was.precision, was.recall)
    tag_history.record_all_changes(tx, scheme)


def _broader_thresholds(
    judge: Judge, eligible: list[HeldOut], target: Target
) -> dict[str, float | None] | None:
    """By language, proven on the papers that have no sure tag."""
    doubtful = [
        one for one in eligible if not judge.sure_tags(one.prediction, target, one.language)
    ]
    outcomes = []
    for labels, prediction, _ in doubtful:
        found = judge.broader_class(prediction, target)
        right = broader.with_ancestors(judge.scheme, judge.policy.leading(labels))
        outcomes.append([(found[1], found[0] in right)] if found else [])
    place = prove(curve := Curve.of(outcomes), target.precision).place
    if place is None:
        return None
    return promise.by_language(doubtful, outcomes, float(curve.thresholds[place]), target.precision)
