"""The facts of a library's report: quality, the review backlog and drift."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from kbq.catalog.models import registry, targets
from kbq.catalog.papers.search import judged
from kbq.catalog.review.audits import audit_of
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import labels, papers, predictions, tag_states
from kbq.db.engine import Tx, now
from kbq.db.models import ModelRow, learnt_from
from kbq.learning.policy.metrics import Tally, interval
from kbq.learning.policy.policies import Policy
from kbq.learning.policy.precision import Curve
from kbq.learning.policy.promise import HeldOut, blank_target, leading_outcomes
from kbq.records import Prediction
from kbq.results.report import (
    CalibrationBin,
    CategoryQuality,
    ConfusionMatrix,
    ConfusionRow,
    CurvePoint,
    Drift,
    ModelVersion,
    Report,
    Shift,
    Waiting,
)

_CURVE_POINTS = 100
_LEAST_ON_CURVE = 10  # papers; with fewer, precision only jumps about
_IN_MATRIX = 20
_LISTED = 10
_RECENT = 4000
_DRIFT_PERIODS = 8


def report(tx: Tx, scheme_name: str | None) -> Report:
    judge = Judge.of(tx, choose_scheme(tx, scheme_name))
    scheme, model = judge.scheme, judge.model
    held_out, eligible = targets.held_out(tx, judge)
    names = {category.id: category.name for category in scheme.live}
    statuses, backlog = _workload(tx, judge, names)
    return Report(
        made_at=now(tx),
        scheme=scheme.name,
        scheme_version=scheme.version,
        categories=len(names),
        papers=papers.total(tx),
        labelled=labels.count_labelled(tx, scheme.id),
        statuses=statuses,
        backlog=backlog,
        audit=audit_of(tx, scheme),
        model=registry.show(tx, model.id) if model else None,
        models=[
            ModelVersion(
                model=one.model,
                state=one.state,
                method=one.method,
                validation=one.validation,
                created_at=one.created_at,
            )
            for one in registry.listing(tx, scheme.name)
        ],
        curve=_curve(judge.policy, eligible, len(held_out)),
        calibration=_calibration(judge.policy, held_out),
        confusion=_confusion(judge.policy, held_out, names),
        per_category=_per_category(judge.policy, held_out, model, names)
        if model and held_out
        else [],
        drift=_drift(tx, judge, model, [one.prediction for one in held_out], names)
        if model
        else None,
    )


def _workload(tx: Tx, judge: Judge, names: dict[str, str]) -> tuple[dict[str, int], list[Waiting]]:
    statuses = Counter(dict.fromkeys(("confirmed", "automatic", "review", "abstained"), 0))
    waiting: Counter[str] = Counter()
    present = papers.in_collection(None) & judged(judge)
    for status, tags, number in tag_states.counts(tx, judge.scheme.id, present):
        statuses[status] += number
        if status == "review":
            waiting[tags.partition("\n")[0]] += number
    backlog = [
        Waiting(category=tag, name=names.get(tag, "(no suggestion)"), papers=number)
        for tag, number in waiting.most_common(_LISTED)
    ]
    return {**statuses, "unclassified": papers.total(tx) - statuses.total()}, backlog


def _curve(policy: Policy, eligible: Sequence[HeldOut], held_out: int) -> list[CurvePoint]:
    target = blank_target(policy, 0.5, None, held_out)
    curve = Curve.of(leading_outcomes(policy, one, target) for one in eligible)
    points = [
        CurvePoint(
            threshold=float(score), share=int(size) / held_out, precision=float(right / tags)
        )
        for score, size, tags, right, _ in zip(*curve, strict=True)
        if size >= max(_LEAST_ON_CURVE, held_out / _CURVE_POINTS)
    ]
    return points[:: -max(len(points) // _CURVE_POINTS, 1)][::-1]


def _calibration(policy: Policy, held_out: Sequence[HeldOut]) -> list[CalibrationBin]:
    bins: dict[int, list[tuple[float, bool]]] = {}
    for truth, prediction, _ in held_out:
        for first in prediction.ranking[:1]:
            outcome = (first.score, first.category in policy.leading(truth))
            bins.setdefault(min(int(first.score * 10), 9), []).append(outcome)
    return [
        CalibrationBin(
            score=fmean(score for score, _ in some),
            accuracy=fmean(right for _, right in some),
            interval=interval(sum(right for _, right in some), len(some)),
            papers=len(some),
        )
        for _, some in sorted(bins.items())
    ]


def _confusion(
    policy: Policy, held_out: Sequence[HeldOut], names: dict[str, str]
) -> ConfusionMatrix:
    """The largest categories, with a last column for every other answer."""
    single = [(truth, one) for truth, one, _ in held_out if len(policy.leading(truth)) == 1]
    sizes = Counter(truth[0] for truth, _ in single)
    pairs = Counter((truth[0], one.ranking[0].category) for truth, one in single if one.ranking)
    shown = [category for category, _ in sizes.most_common(_IN_MATRIX)]
    rows = []
    for category in shown:
        counts = [pairs[category, other] for other in shown]
        counts.append(sizes[category] - sum(counts))
        rows.append(ConfusionRow(category=category, name=names[category], counts=counts))
    return ConfusionMatrix(rows=rows, categories=len(sizes))


def _per_category(
    policy: Policy, held_out: Sequence[HeldOut], model: ModelRow, names: dict[str, str]
) -> list[CategoryQuality]:
    tally = Tally(policy)
    for truth, prediction, _ in held_out:
        tally.add(truth, prediction)
    return [
        CategoryQuality(
            category=category,
            name=names[category],
            training_papers=model.data.per_category.get(category, 0),
            held_out_papers=one.papers,
            f1=one.f1,
        )
        for category, one in tally.report(model.data.per_category).per_category.items()
        if one.papers
    ]


def _drift(
    tx: Tx, judge: Judge, model: ModelRow, usual: Sequence[Prediction], names: dict[str, str]
) -> Drift | None:
    """The last papers to arrive that the model has not learnt from, against its held-out ones."""
    unseen = papers.in_collection(None) & predictions.scored(model.id) & ~learnt_from(model.id)
    page = papers.newest(tx, _RECENT, unseen)[::-1]
    stored = predictions.current(tx, model.id, page)
    recent = [judge.scheme.bring_up_to_date(stored[p.id]) for p in page if p.id in stored]
    if not recent:
        return None
    size = max(-(-len(recent) // _DRIFT_PERIODS), _LEAST_ON_CURVE)
    before, after = _shares(usual), _shares(recent)
    moved = sorted(before | after, key=lambda one: -abs(after.get(one, 0) - before.get(one, 0)))
    return Drift(
        papers=len(recent),
        mean_score=_mean_score(recent),
        usual_mean_score=_mean_score(usual) if usual else None,
        periods=[_mean_score(recent[at : at + size]) for at in range(0, len(recent), size)],
        shifts=[
            Shift(category=c, name=names[c], usual=before.get(c, 0), recent=after.get(c, 0))
            for c in (moved[: _LISTED // 2] if usual else ())
        ],
    )


def _mean_score(some: Sequence[Prediction]) -> float:
    return fmean(one.ranking[0].score if one.ranking else 0 for one in some)


def _shares(some: Sequence[Prediction]) -> dict[str, float]:
    firsts = Counter(one.ranking[0].category for one in some if one.ranking)
    return {category: number / len(some) for category, number in firsts.items()}
