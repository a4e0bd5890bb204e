"""Chooses the score above which papers are tagged without review."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from kbq.learning.numeric.arrays import Floats, Ints
from kbq.records import Prediction
from kbq.results.measures import Target

CONFIDENCE = 0.95  # that the true precision is no lower than the bound


class Curve(NamedTuple):
    """What each threshold would let through, from the strictest to the laxest."""

    thresholds: Floats
    papers: Ints
    right: Ints

    @classmethod
    def of(cls, judged: Sequence[tuple[Sequence[str], Prediction]]) -> "Curve":
        firsts = sorted(
            (
                (one.ranking[0].score, one.ranking[0].category == labels[0])
                for labels, one in judged
            ),
            reverse=True,
        )
        scores, right = np.array(firsts, float).reshape(-1, 2).T
        # A threshold cannot part papers that have the same score.
        ends = np.flatnonzero(np.diff(scores, append=-1))
        return cls(scores[ends], ends + 1, np.cumsum(right).astype(np.int64)[ends])


def lower_bound(right: Ints, papers: Ints) -> Floats:
    """One-sided, after Clopper and Pearson."""
    from scipy.special import betaincinv

    bound = betaincinv(np.maximum(right, 1), papers - right + 1, 1 - CONFIDENCE)
    return np.where(right > 0, bound, 0.0)


def choose_threshold(
    eligible: Sequence[tuple[Sequence[str], Prediction]], held_out: int, precision: float
) -> Target:
    """`eligible` has the labels and predictions of the held-out papers that may be automatic."""
    curve = Curve.of(eligible)
    bounds = lower_bound(curve.right, curve.papers)
    # Even a flawless run must be this long to prove the precision.
    needed = int(np.ceil(np.log(1 - CONFIDENCE) / np.log(precision)))
    target = partial(Target, precision=precision, held_out=held_out, labels_needed=needed)
    if not (bounds >= precision).any():
        return target(
            outcome="too few labels" if len(eligible) < needed else "unreachable",
            best_lower_bound=float(bounds.max(initial=0)),
        )
    at = np.flatnonzero(bounds >= precision)[-1]
    further = [
        tag in labels
        for labels, one in eligible
        if one.ranking[0].score >= curve.thresholds[at]
        for tag in one.tags[1:]
    ]
    return target(
        outcome="met",
        threshold=float(curve.thresholds[at]),
        automatic_share=int(curve.papers[at]) / held_out,
        measured_precision=float(curve.right[at] / curve.papers[at]),
        lower_bound=float(bounds[at]),
        further_tags_precision=sum(further) / len(further) if further else None,
    )
