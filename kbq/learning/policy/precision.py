"""Proves a precision on held-out papers, and finds the lowest threshold that keeps it.

Thresholds are tested from the strictest down, and a failure ends the run, so that trying many does
not raise the chance of a false promise ("Learn then Test", Angelopoulos et al., 2021). A few runs
start at different places and share the risk; a run that reaches the next start hands its share on
(Wiens, 2003).
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from kbq.learning.numeric.arrays import Floats, Ints

RISK = 0.05  # of promising a precision that the tags do not have
_MOST_RUNS = 4
_STANDARD_ERRORS = 2.5  # that a proof takes, with a little to spare
_GAIN_PER_DOUBLING = 0.04  # a rule of thumb

Outcomes: TypeAlias = Sequence[tuple[float, bool]]  # a paper's tags: the score, and if it is right


class Curve(NamedTuple):
    """What each threshold would let through, from the strictest to the laxest."""

    thresholds: Floats
    papers: Ints
    tags: Ints
    right: Ints
    effective_size: Floats  # how many independent tags would say as much

    @classmethod
    def of(cls, papers: Iterable[Outcomes]) -> Self:
        steps = []
        for outcomes in papers:
            right = 0
            for before, (score, hit) in enumerate(sorted(outcomes, reverse=True)):
                # What the tag adds to the sums over papers of tags², tags·right and right².
                squares = 2 * before + 1, right + hit * (before + 1), hit * (2 * right + 1)
                steps.append((score, before == 0, 1, hit, *squares))
                right += hit
        table = np.array(sorted(steps, reverse=True), float).reshape(-1, 7)
        # A threshold cannot part tags that have the same score.
        ends = np.flatnonzero(np.diff(table[:, 0], append=-1))
        counts = np.cumsum(table[:, 1:], axis=0)[ends].astype(np.int64).T
        return cls(table[ends, 0], counts[0], counts[1], counts[2], _effective_size(*counts[1:]))

    def lower_bounds(self, risk: float) -> Floats:
        """One-sided, after Clopper and Pearson."""
        from scipy.special import betaincinv

        right = self.effective_size * self.right / self.tags
        bounds = betaincinv(np.maximum(right, 1e-9), self.effective_size - right + 1, risk)
        return np.where(self.right > 0, bounds, 0.0)


class Proof(NamedTuple):
    place: int | None  # on the curve; None if no threshold keeps the precision
    bound: float  # the precision that is proven there, or else the best that could be


def prove(curve: Curve, precision: float, risk: float = RISK) -> Proof:
    if not len(curve.papers):
        return Proof(None, 0.0)
    # The starts depend on the scores alone, never on which tags are right.
    papers = int(curve.papers[-1])
    runs = min(max(papers // labels_needed(precision), 1), _MOST_RUNS)
    fewest = labels_needed(precision, risk / runs)
    last = max(fewest, min(papers, max(papers / 2, 12 * fewest)))
    sizes = np.geomspace(fewest, last, runs).round()
    starts = np.minimum(np.searchsorted(curve.papers, sizes), len(curve.papers) - 1).tolist()
    proof, shares = Proof(None, 0.0), 0
    for start, end in zip(starts, [*starts[1:], len(curve.papers)], strict=True):
        shares += 1
        if start == end:
            continue
        bounds = Curve._make(values[start:end] for values in curve).lower_bounds(
            risk * shares / runs
        )
        passed = int(np.argmin(np.append(bounds >= precision, False)))
        if passed:
            proof = Proof(start + passed - 1, float(bounds[passed - 1]))
        elif proof.place is None:
            proof = Proof(None, max(proof.bound, float(bounds[0])))
        shares *= passed == len(bounds)
    return proof


def labels_needed(precision: float, risk: float = RISK) -> int:
    """Even a flawless run must be this long to prove the precision."""
    return int(np.ceil(np.log(risk) / np.log(precision)))


def growth_needed(curve: Curve, precision: float) -> float:
    """Estimates by what factor the labels must grow before some threshold is proven.

    Where tags are right often enough, only their number is lacking. Otherwise the model must learn
    more, and is taken to gain a fixed number of points whenever its labels double.
    """
    if not len(curve.tags):
        return 2.0
    shares = (curve.right + 1) / (curve.tags + 2)
    doublings = np.arange(1, 41)[:, None] / 4
    margins = np.minimum(shares + _GAIN_PER_DOUBLING * doublings, 0.999) - precision
    errors = np.sqrt(precision * (1 - precision) / (curve.effective_size * 2**doublings))
    enough = (margins >= _STANDARD_ERRORS * errors).any(axis=1)
    return float(2 ** doublings[np.argmax(enough) if enough.any() else -1, 0])


def _effective_size(tags: Ints, right: Ints, tags2: Ints, both: Ints, right2: Ints) -> Floats:
    """A paper's tags tend to be wrong together, so they count for less (Korn and Graubard, 1998).

    Few errors cannot show how much, so two papers whose tags all fail together are assumed.
    """
    share, usual = right / tags, tags2 / tags
    seen = right2 - 2 * share * both + share**2 * tags2 + 2 * usual**2
    if_independent = tags * share * (1 - share) + 2 * usual
    return np.asarray(tags / np.maximum(seen / if_independent, 1))
