"""Gathers the report from what is stored. No model is loaded, so a page can show it live."""

from bisect import bisect
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from kbq.catalog.models import quality, registry, targets
from kbq.catalog.papers.search import with_status
from kbq.catalog.report_findings import findings, next_steps
from kbq.catalog.review.audits import audit_of
from kbq.catalog.schemes.scheme import Scheme, choose_scheme
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, labels, papers, predictions, schemes, tag_states
from kbq.db.decisions import Decision
from kbq.db.engine import Tx, now
from kbq.db.models import ModelRow, learnt_from
from kbq.learning.policy.metrics import wilson_interval
from kbq.learning.policy.policies import Policy
from kbq.learning.policy.precision import Curve
from kbq.learning.policy.promise import HeldOut, blank_target, leading_outcomes
from kbq.records import Prediction
from kbq.results.measures import Measures
from kbq.results.models import ModelSummary
from kbq.results.report import (
    CalibrationBin,
    CategoryQuality,
    ConfusionMatrix,
    ConfusionRow,
    CurvePoint,
    Drift,
    ModelVersion,
    Report,
    Round,
    Shift,
    Waiting,
    Workload,
)

_LISTED = 10
_ROUNDS, _LATEST_ROUNDS = 8, 3
_CURVE_POINTS = 100
_LEAST_ON_CURVE = 10  # papers; with fewer, precision only jumps about
_IN_MATRIX = 20
_SHIFTS = 5
_RECENT = 4000
_DRIFT_PERIODS = 8


def report(tx: Tx, scheme_name: str | None) -> Report:
    judge = Judge.of(tx, choose_scheme(tx, scheme_name))
    scheme, model = judge.scheme, judge.model
    held_out, eligible = targets.held_out(tx, judge)
    measured, per_category = None, []
    if model and held_out:
        measures, measured = quality.measure_held_out(judge, model, held_out, eligible)
        per_category = _per_category(scheme, model, measures)
    versions = registry.listing(tx, scheme.name)
    decided = list(decisions.latest(tx, scheme.id).values())
    workload, backlog = _workload(tx, judge)
    facts = Report(
        made_at=now(tx),
        scheme=scheme.name,
        scheme_version=scheme.version,
        categories=scheme.size,
        papers=papers.total(tx),
        labelled=labels.count_labelled(tx, scheme.id),
        tagging=scheme.tagging,
        findings=[],
        next_steps=[],
        workload=workload,
        unlearnt_decisions=_unlearnt(tx, judge, decided),
        rounds=_rounds(versions, decided),
        quality=measured,
        weakest=weakest(per_category),
        statuses=_statuses(tx, judge),
        backlog=backlog,
        audit=audit_of(tx, scheme),
        model=registry.show(tx, model.id) if model else None,
        models=[
            ModelVersion(
                model=version.model,
                state=version.state,
                method=version.method,
                validation=version.validation,
                gain=version.gain,
                created_at=version.created_at,
            )
            for version in versions
        ],
        curve=_precision_curve(judge.policy, list(eligible.values()), len(held_out)),
        calibration=_calibration(judge.policy, held_out),
        confusion=_confusion(scheme, judge.policy, held_out),
        per_category=per_category,
        drift=_drift(tx, scheme, model, held_out) if model else None,
    )
    last_decided = max((decision.decided_at for decision in decided), default=None)
    steps = next_steps(facts, last_decided, name_the_scheme=len(schemes.all_schemes(tx)) > 1)
    return replace(facts, findings=findings(facts), next_steps=steps)


def weakest(categories: Sequence[CategoryQuality]) -> list[CategoryQuality]:
    """Returns the categories below the average, however small. Of equals, the largest lead."""
    size = sum(category.held_out_papers for category in categories)
    total = sum(category.f1 * category.held_out_papers for category in categories)
    below = (
        category for category in categories if category.f1 == 0 or category.f1 < total / size - 1e-9
    )
    return sorted(below, key=lambda category: (category.f1, -category.held_out_papers))[:_LISTED]


def _per_category(scheme: Scheme, model: ModelRow, measures: Measures) -> list[CategoryQuality]:
    tested = {
        category: scores for category, scores in measures.per_category.items() if scores.papers
    }
    names = scheme.names(tested)
    return [
        CategoryQuality(
            category=category,
            name=names[category],
            training_papers=model.data.per_category.get(scheme.split(category)[0], 0),
            held_out_papers=scores.papers,
            f1=scores.f1,
        )
        for category, scores in tested.items()
    ]


def _statuses(tx: Tx, judge: Judge) -> dict[str, int]:
    statuses = Counter(dict.fromkeys(("confirmed", "automatic", "review", "abstained"), 0))
    present = papers.in_collection(None)
    for status, _, number in tag_states.counts(tx, judge.scheme.id, present & judge.judged):
        statuses[status] += number
    statuses["catalogued"] = papers.count(tx, present, with_status(judge, "catalogued"))
    return {**statuses, "unclassified": papers.total(tx) - statuses.total()}


def _workload(tx: Tx, judge: Judge) -> tuple[Workload, list[Waiting]]:
    scheme, statuses, waiting = judge.scheme, Counter[str](), Counter[str]()
    uncatalogued = papers.in_collection(None) & ~with_status(judge, "catalogued")
    for status, tags, number in tag_states.counts(tx, scheme.id, uncatalogued, judge.judged):
        statuses[status] += number
        if status == "review":
            waiting[tags.partition("\n")[0]] += number
    size, commonest = papers.count(tx, uncatalogued), dict(waiting.most_common(_LISTED))
    workload = Workload(
        confirmed=statuses["confirmed"],
        catalogued=papers.total(tx) - size,
        automatic=statuses["automatic"],
        waiting=statuses["review"] + statuses["abstained"],
        unclassified=size - statuses.total(),
    )
    names = scheme.names(commonest)
    return workload, [
        Waiting(category=tag, name=names.get(tag, "(no suggestion)"), papers=number)
        for tag, number in commonest.items()
    ]


def _unlearnt(tx: Tx, judge: Judge, decided: Sequence[Decision]) -> int:
    model, scheme_id = judge.model, judge.scheme.id
    since = (
        decision for decision in decided if not model or decision.decided_at > model.created_at
    )
    paper_ids = {decision.paper_id for decision in since if decision.categories}
    if model and model.data.collection and not model.comparison:
        # Only retraining takes decisions from outside its collection.
        outside = papers.in_collection(None) & labels.labelled(scheme_id) & ~learnt_from(model.id)
        paper_ids.update(papers.ids(tx, outside & decisions.decided(scheme_id)))
    return len(paper_ids)


def _rounds(versions: Sequence[ModelSummary], decided: Sequence[Decision]) -> list[Round]:
    """Follows the models that led to the active one, as far back as each was compared.

    Nightly retraining must not crowd out the rounds that followed a review.
    """
    by_id, rounds = {version.model: version for version in versions}, list[Round]()
    times = sorted(decision.decided_at for decision in decided)
    model = next((version for version in versions if version.state == "active"), None)
    while model and model.gain and model.gain.against in by_id:
        earlier = by_id[model.gain.against]
        rounds.append(
            Round(
                model=model.model,
                created_at=model.created_at,
                decisions=bisect(times, model.created_at) - bisect(times, earlier.created_at),
                new_labels=model.data.papers - earlier.data.papers,
                gain=model.gain,
            )
        )
        model = earlier
    kept = [step for age, step in enumerate(rounds) if step.decisions or age < _LATEST_ROUNDS]
    return kept[:_ROUNDS][::-1]


def _precision_curve(
    policy: Policy, eligible: Sequence[HeldOut], held_out: int
) -> list[CurvePoint]:
    target = blank_target(policy, 0.5, None, held_out)
    passed = Curve.of(leading_outcomes(policy, paper, target) for paper in eligible)
    points = [
        CurvePoint(
            threshold=float(score), share=int(size) / held_out, precision=float(right / tags)
        )
        for score, size, tags, right, _ in zip(*passed, strict=True)
        if size >= max(_LEAST_ON_CURVE, held_out / _CURVE_POINTS)
    ]
    return points[:: -max(len(points) // _CURVE_POINTS, 1)][::-1]


def _calibration(policy: Policy, held_out: Sequence[HeldOut]) -> list[CalibrationBin]:
    bins: dict[int, list[tuple[float, bool]]] = {}
    for truth, prediction, *_ in held_out:
        for first in prediction.ranking[:1]:
            outcome = (first.score, first.category in policy.leading(truth))
            bins.setdefault(min(int(first.score * 10), 9), []).append(outcome)
    return [
        CalibrationBin(
            score=fmean(score for score, _ in outcomes),
            accuracy=fmean(right for _, right in outcomes),
            interval=wilson_interval(sum(right for _, right in outcomes), len(outcomes)),
            papers=len(outcomes),
        )
        for _, outcomes in sorted(bins.items())
    ]


def _confusion(scheme: Scheme, policy: Policy, held_out: Sequence[HeldOut]) -> ConfusionMatrix:
    """Return the largest categories, with a last column for every other answer."""
    single = [
        (truth, prediction) for truth, prediction, *_ in held_out if len(policy.leading(truth)) == 1
    ]
    sizes = Counter(truth[0] for truth, _ in single)
    pairs = Counter(
        (truth[0], prediction.ranking[0].category)
        for truth, prediction in single
        if prediction.ranking
    )
    shown = [category for category, _ in sizes.most_common(_IN_MATRIX)]
    names, rows = scheme.names(shown), []
    for category in shown:
        counts = [pairs[category, other] for other in shown]
        counts.append(sizes[category] - sum(counts))
        rows.append(ConfusionRow(category=category, name=names[category], counts=counts))
    return ConfusionMatrix(rows=rows, categories=len(sizes))


def _drift(tx: Tx, scheme: Scheme, model: ModelRow, held_out: Sequence[HeldOut]) -> Drift | None:
    """Compare the latest papers that the model has not learnt from with its held-out ones."""
    unseen = papers.in_collection(None) & predictions.scored(model.id) & ~learnt_from(model.id)
    page = papers.newest(tx, _RECENT, unseen)[::-1]
    stored = predictions.current(tx, model.id, page)
    recent = [scheme.bring_up_to_date(stored[paper.id]) for paper in page if paper.id in stored]
    if not recent:
        return None
    size = max(-(-len(recent) // _DRIFT_PERIODS), _LEAST_ON_CURVE)
    usual = [paper.prediction for paper in held_out]
    before, after = _shares(usual), _shares(recent)
    moved = sorted(before | after, key=lambda tag: -abs(after.get(tag, 0) - before.get(tag, 0)))
    names = scheme.names(moved[:_SHIFTS] if usual else ())
    return Drift(
        papers=len(recent),
        mean_score=_mean_score(recent),
        usual_mean_score=_mean_score(usual) if usual else None,
        periods=[_mean_score(recent[at : at + size]) for at in range(0, len(recent), size)],
        shifts=[
            Shift(category=tag, name=name, usual=before.get(tag, 0), recent=after.get(tag, 0))
            for tag, name in names.items()
        ],
    )


def _mean_score(predicted: Sequence[Prediction]) -> float:
    return fmean(
        prediction.ranking[0].score if prediction.ranking else 0 for prediction in predicted
    )


def _shares(predicted: Sequence[Prediction]) -> dict[str, float]:
    firsts = Counter(
        prediction.ranking[0].category for prediction in predicted if prediction.ranking
    )
    return {category: number / len(predicted) for category, number in firsts.items()}
