"""The figures behind the report's charts."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from kbq.catalog.schemes.scheme import Scheme
from kbq.db import papers, predictions
from kbq.db.engine import Tx
from kbq.db.models import ModelRow, learnt_from
from kbq.learning.policy.metrics import interval
from kbq.learning.policy.policies import Policy
from kbq.learning.policy.precision import Curve
from kbq.learning.policy.promise import HeldOut, blank_target, leading_outcomes
from kbq.records import Prediction
from kbq.results.report import (
    CalibrationBin,
    ConfusionMatrix,
    ConfusionRow,
    CurvePoint,
    Drift,
    Shift,
)

_CURVE_POINTS = 100
_LEAST_ON_CURVE = 10  # papers; with fewer, precision only jumps about
_IN_MATRIX = 20
_SHIFTS = 5
_RECENT = 4000
_DRIFT_PERIODS = 8


def curve(policy: Policy, eligible: Sequence[HeldOut], held_out: int) -> list[CurvePoint]:
    target = blank_target(policy, 0.5, None, held_out)
    passed = Curve.of(leading_outcomes(policy, one, target) for one in eligible)
    points = [
        CurvePoint(
            threshold=float(score), share=int(size) / held_out, precision=float(right / tags)
        )
        for score, size, tags, right, _ in zip(*passed, strict=True)
        if size >= max(_LEAST_ON_CURVE, held_out / _CURVE_POINTS)
    ]
    return points[:: -max(len(points) // _CURVE_POINTS, 1)][::-1]


def calibration(policy: Policy, held_out: Sequence[HeldOut]) -> list[CalibrationBin]:
    bins: dict[int, list[tuple[float, bool]]] = {}
    for truth, prediction, *_ in held_out:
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


def confusion(scheme: Scheme, policy: Policy, held_out: Sequence[HeldOut]) -> ConfusionMatrix:
    """The largest categories, with a last column for every other answer."""
    single = [(truth, one) for truth, one, *_ in held_out if len(policy.leading(truth)) == 1]
    sizes = Counter(truth[0] for truth, _ in single)
    pairs = Counter((truth[0], one.ranking[0].category) for truth, one in single if one.ranking)
    shown = [category for category, _ in sizes.most_common(_IN_MATRIX)]
    names, rows = scheme.names(shown), []
    for category in shown:
        counts = [pairs[category, other] for other in shown]
        counts.append(sizes[category] - sum(counts))
        rows.append(ConfusionRow(category=category, name=names[category], counts=counts))
    return ConfusionMatrix(rows=rows, categories=len(sizes))


def drift(tx: Tx, scheme: Scheme, model: ModelRow, held_out: Sequence[HeldOut]) -> Drift | None:
    """The last papers to arrive that the model has not learnt from, against its held-out ones."""
    unseen = papers.in_collection(None) & predictions.scored(model.id) & ~learnt_from(model.id)
    page = papers.newest(tx, _RECENT, unseen)[::-1]
    stored = predictions.current(tx, model.id, page)
    recent = [scheme.bring_up_to_date(stored[p.id]) for p in page if p.id in stored]
    if not recent:
        return None
    size = max(-(-len(recent) // _DRIFT_PERIODS), _LEAST_ON_CURVE)
    usual = [one.prediction for one in held_out]
    before, after = _shares(usual), _shares(recent)
    moved = sorted(before | after, key=lambda one: -abs(after.get(one, 0) - before.get(one, 0)))
    names = scheme.names(moved[:_SHIFTS] if usual else ())
    return Drift(
        papers=len(recent),
        mean_score=_mean_score(recent),
        usual_mean_score=_mean_score(usual) if usual else None,
        periods=[_mean_score(recent[at : at + size]) for at in range(0, len(recent), size)],
        shifts=[
            Shift(category=c, name=name, usual=before.get(c, 0), recent=after.get(c, 0))
            for c, name in names.items()
        ],
    )


def _mean_score(some: Sequence[Prediction]) -> float:
    return fmean(one.ranking[0].score if one.ranking else 0 for one in some)


def _shares(some: Sequence[Prediction]) -> dict[str, float]:
    firsts = Counter(one.ranking[0].category for one in some if one.ranking)
    return {category: number / len(some) for category, number in firsts.items()}
