"""A scheme's precision target, and the thresholds by which its models keep it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from kbq.catalog.models import registry
from kbq.catalog.schemes.scheme import Scheme, choose_scheme, scheme_by_id
from kbq.catalog.tagging import verdicts
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import models, papers, schemes
from kbq.db.engine import Tx, lock_catalog
from kbq.db.models import HeldOutPaper, ModelRow
from kbq.details import FURTHER, USUAL
from kbq.errors import ArgumentError
from kbq.learning.policy import promise
from kbq.learning.policy.precision import Curve, prove
from kbq.learning.policy.promise import HeldOut
from kbq.learning.training import MIN_TO_VALIDATE
from kbq.records import ids_in
from kbq.results.measures import Target, Thresholds
from kbq.results.models import ModelDetails, SchemeTarget

# The papers in the scheme's present terms. Then those fit to be automatic, by their places among
# the former, with only the tags on offer.
Trial = tuple[list[HeldOut], dict[int, HeldOut]]


def held_out(tx: Tx, judge: Judge) -> Trial:
    """Returns the model's held-out papers, with as few fields as the library's new records have."""
    return _trial(judge, ((paper, paper.measured_on, code) for paper, code in _stored(tx, judge)))


def set_threshold(tx: Tx, scheme: Scheme, model: ModelRow) -> ModelRow:
    """Proves the scheme's target for each set of fields. The caller then records changed tags."""
    if scheme.precision is None:
        return models.change(tx, model.id, target=None)
    judge = Judge.of(tx, scheme, model)
    stored = _stored(tx, judge)
    # An imported model's own papers were another library's, and prove nothing here.
    labelled = len(stored) if model.data.imported else model.data.papers
    blank = promise.blank_target(judge.policy, scheme.precision, scheme.recall, len(stored))
    by_fields = defaultdict[str, list[tuple[HeldOutPaper, str, str | None]]](list)
    for paper, language in stored:
        for fields in filter(None, paper.predictions):
            if not fields.endswith(FURTHER):  # a new record need not have the same further kinds
                by_fields[fields].append((paper, fields, language))
    if stored and (not by_fields or model.data.subdivisions != scheme.subdivisions):
        return models.change(
            tx, model.id, target=Target(**vars(replace(blank, outcome="outdated")))
        )
    proven: dict[str, Thresholds] = {}
    for fields, tried in sorted(by_fields.items()):
        trial = _trial(judge, tried)
        own = _proven(judge, trial, blank, labelled)
        # Papers with details may be too few for a proof, but must not belie that of bare texts.
        bare = proven.get(fields.removesuffix(f" {USUAL}"))
        proven[fields] = (
            bare if bare and own.threshold is None and _keeps(judge, trial, bare) else own
        )
    if not proven:
        lacking = max(MIN_TO_VALIDATE, 2 * blank.labels_needed) - labelled
        unmeasured = replace(
            blank, outcome="too few labels", more_labels=promise.rounded_up(lacking)
        )
        return models.change(tx, model.id, target=Target(**vars(unmeasured)))
    kinds = Counter(paper.measured_on.removesuffix(f" {FURTHER}") for paper, _ in stored)
    usual = [key for key, _ in kinds.most_common() if key in proven] or list(proven)
    every, eligible = _trial(judge, ((paper, paper.measured_on, code) for paper, code in stored))
    if len(proven) > 1 and all(len(paper.predictions) == 1 for paper, _ in stored):
        # A model from before 0.3 was proven on all its papers together, and may not grow bolder.
        together = _proven(judge, (every, eligible), blank, labelled)
        proven = {fields: max(own, together, key=_strictness) for fields, own in proven.items()}
    leading = next((key for key in usual if proven[key].threshold is not None), usual[0])
    target = Target(
        **vars(replace(proven[leading], held_out=len(every))), by_fields=proven, usual_fields=usual
    )
    if target.threshold is not None and eligible:
        target = promise.measured(judge.policy, list(eligible.values()), target)
    return models.change(tx, model.id, target=target)


def set_precision(
    tx: Tx,
    scheme_name: str | None,
    model_id: int | None,
    precision: float | None,
    recall: float | None,
) -> ModelDetails | SchemeTarget:
    """Without `recall`, the scheme keeps the one that it has. `model_id` is the model to show."""
    if recall and precision is None:
        raise ArgumentError("it needs a precision target.", "recall")
    lock_catalog(tx)
    model = None if model_id is None else registry.choose(tx, scheme_name, model_id)
    scheme = scheme_by_id(tx, model.scheme_id) if model else choose_scheme(tx, scheme_name)
    scheme = change(tx, scheme, precision, recall)
    if model := model or models.active(tx, scheme.id):
        return registry.show(tx, model.id)
    return SchemeTarget(scheme=scheme.name, precision=scheme.precision, recall=scheme.recall)


def change(tx: Tx, scheme: Scheme, precision: float | None, recall: float | None) -> Scheme:
    """Every model of the scheme follows, since any of them can be asked for its tags."""
    recall = (scheme.recall if recall is None else recall or None) if precision else None
    if (precision, recall) != (scheme.precision, scheme.recall):
        scheme = Scheme.read(tx, schemes.change(tx, scheme.id, precision=precision, recall=recall))
        refresh_all(tx, scheme)
    return scheme


def mark(tx: Tx, scheme_name: str | None, name: str, automatic: bool | None) -> None:
    lock_catalog(tx)
    scheme = choose_scheme(tx, scheme_name)
    schemes.mark(tx, scheme.row_of(scheme.find_listed(name).id), automatic)
    refresh(tx, scheme)


def refresh(tx: Tx, scheme: Scheme) -> None:
    """After a change to the categories or of the active model, which the threshold must follow."""
    if model := models.active(tx, scheme.id):
        set_threshold(tx, scheme, model)
    verdicts.record_all_changes(tx, scheme)


def refresh_all(tx: Tx, scheme: Scheme) -> None:
    for model in models.all_models(tx):
        if model.scheme_id == scheme.id and model.blob_id and model.state != "active":
            set_threshold(tx, scheme, model)
    refresh(tx, scheme)


def _stored(tx: Tx, judge: Judge) -> list[tuple[HeldOutPaper, str | None]]:
    """Each with its language."""
    stored = models.held_out_by_fields(tx, judge.model.id) if judge.model else []
    rows = papers.by_ids(tx, [paper.paper_id for paper in stored])
    return list(zip(stored, (paper.language for paper in rows), strict=True))


def _trial(judge: Judge, tried: Iterable[tuple[HeldOutPaper, str, str | None]]) -> Trial:
    """Each paper comes with the fields to try it on, and its language."""
    every, eligible, tried = list[HeldOut](), dict[int, HeldOut](), list(tried)
    if judge.scheme.subdivisions:
        judge.scheme.fetch(
            tag
            for paper, fields, _ in tried
            for tag in (*paper.labels, *ids_in(paper.predictions[fields].ranking))
        )
    for paper, fields, language in tried:
        labels, said = paper.labels, paper.predictions[fields]
        if judge.scheme.successors_of(judge.policy.leading(labels)):
            current = judge.scheme.bring_up_to_date(said)
            every.append(HeldOut(judge.scheme.successors_of(labels), current, language, fields))
            offered = judge.offered(current, labels)
            held_back = not said.ranking or judge.objection(said, offered)
            if not (held_back or judge.is_untaught(offered.tags[0], labels)):
                eligible[len(every) - 1] = every[-1]._replace(prediction=offered)
    return every, eligible


def _proven(judge: Judge, trial: Trial, blank: Thresholds, labelled: int) -> Thresholds:
    eligible = list(trial[1].values())
    target = promise.prove_every_tag(judge.policy, eligible, replace(blank, held_out=len(trial[0])))
    if target.threshold is None:
        more = promise.more_labels_needed(judge.policy, eligible, target, labelled)
        target = replace(target, more_labels=more)
    if judge.scheme.broader and not target.recall:
        target = replace(target, broader=_broader_thresholds(judge, eligible, target))
    return target


def _keeps(judge: Judge, trial: Trial, other: Thresholds) -> bool:
    """Tells whether thresholds that were proven on other papers reach the target on these."""
    if other.threshold is None or not trial[1]:
        return other.threshold is not None
    precision = promise.measured(judge.policy, list(trial[1].values()), other).measured_precision
    return precision is None or precision >= other.precision


def _strictness(thresholds: Thresholds) -> float:
    return promise.NEVER if thresholds.threshold is None else thresholds.threshold


def _broader_thresholds(
    judge: Judge, eligible: Sequence[HeldOut], target: Thresholds
) -> dict[str, float | None] | None:
    """By language, proven on the papers that have no sure tag."""
    doubtful = [
        paper for paper in eligible if not judge.sure_tags(paper.prediction, target, paper.language)
    ]
    outcomes = []
    for labels, prediction, *_ in doubtful:
        found = judge.broader_tags(prediction, target, labels)
        right = verdicts.right_if_broader(judge.scheme, judge.policy.leading(labels))
        outcomes.append([(chance, tag in right) for tag, chance in found])
    place = prove(curve := Curve.of(outcomes), target.precision).place
    if place is None:
        return None
    return promise.thresholds_by_language(
        doubtful, outcomes, float(curve.thresholds[place]), target.precision
    )
