"""Turns a method's scores into probabilities, and those into an assigned set."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np
from scipy.special import expit

from kbq.learning.artefacts import stored
from kbq.learning.candidates import IMPOSSIBLE, NONE, Candidates, values_at
from kbq.learning.numeric.arrays import Bools, Floats, Ints, Sparse, best_columns, softmax
from kbq.learning.shapes import Axes, Between

_LEAST_EXAMPLES = 20  # right and wrong ones, to learn a category's chance of applying


@dataclass(frozen=True)
class Ranked:
    """(papers, ranks) arrays, best first."""

    columns: Ints
    scores: Floats
    confidences: Floats
    assigned: Bools


@dataclass(frozen=True)
class Calibration(ABC):
    """It has so few values that accuracy may be quoted from the papers that it saw."""

    scale: float
    membership_weights: Annotated[Floats | None, Axes("weights")]
    threshold: float  # the confidence at which a category joins the first in the assigned set
    length: int  # of a ranking
    # Scores from `knee` to 1 are squeezed to end at `ceiling`.
    knee: Annotated[float, Between(0, 1)] = 1.0
    ceiling: Annotated[float, Between(0, 1)] = 1.0

    @classmethod
    @abstractmethod
    def unfitted(cls, scale: float) -> Self:
        """Without evidence on further tags, only a category nearly tied with the first gets one."""

    @abstractmethod
    def fitted(
        self, candidates: Candidates, leading: Sparse, members: Sparse, skewed: bool = False
    ) -> Self:
        """`skewed` papers have other subjects than the library, as when each category has five."""

    @abstractmethod
    def rank(self, candidates: Candidates) -> Ranked: ...

    def first_rank_chances(self, candidates: Candidates) -> Floats:
        """Each candidate's chance of being the one to rank first."""
        return softmax(self.scale * candidates.primary)

    def _capped(self, scores: Floats) -> Floats:
        if self.knee == 1:
            return scores
        slope = (self.ceiling - self.knee) / (1 - self.knee)
        return np.minimum(scores, self.knee + slope * (scores - self.knee))

    def _with_ceiling(self, candidates: Candidates, leading: Sparse) -> Self:
        """No score claims much more than the surest held-out papers bore out.

        Reviewed papers are the doubtful ones, so a curve that fits them says little of the rest.
        """
        ranked = self.rank(candidates)
        scores = ranked.scores[:, 0]
        surest = np.argsort(-scores, kind="stable")[: round(2 * len(scores) ** 0.5)]
        right = values_at(leading, ranked.columns[:, :1])[surest].sum()
        share = float(right + 1) / (len(surest) + 2)
        error = (share * (1 - share) / len(surest)) ** 0.5
        knee = max(min(float(scores[surest[-1]]), share - error), 0)
        return replace(self, knee=knee, ceiling=min(share + error, 1))

    def _top_candidates(self, candidates: Candidates) -> tuple[Candidates, Floats]:
        """The best ones, and each one's chance of being the one to rank first."""
        places = best_columns(candidates.primary, self.length)
        return candidates.at(places), np.take_along_axis(
            self.first_rank_chances(candidates), places, axis=1
        )

    def _membership_chances(self, signals: Floats, otherwise: Floats) -> Floats:
        if self.membership_weights is None:
            return otherwise
        return np.asarray(
            expit(signals @ self.membership_weights[:-1] + self.membership_weights[-1])
        )

    def _ranked(self, columns: Ints, scores: Floats, confidences: Floats) -> Ranked:
        assigned = confidences >= self.threshold
        assigned[:, 0] = True
        return Ranked(columns, scores, confidences, assigned)

    def _with_membership(
        self, candidates: Candidates, signals: Floats, columns: Ints, members: Sparse
    ) -> Self:
        from sklearn.linear_model import LogisticRegression

        real = columns != NONE
        truth = values_at(members, columns)[real] > 0
        if min(truth.sum(), (~truth).sum()) < _LEAST_EXAMPLES:
            return self
        model = LogisticRegression(C=10, max_iter=500).fit(signals[real], truth)
        weighted = replace(self, membership_weights=np.append(model.coef_[0], model.intercept_))
        ranked = weighted.rank(candidates)
        right = values_at(members, ranked.columns) > 0

        return replace(weighted, threshold=_threshold(ranked.confidences, right, members.nnz))


@stored("calibration")
@dataclass(frozen=True)
class PrimaryCalibration(Calibration):
    """A score is the chance of being the primary category. It never changes a ranking's order."""

    @classmethod
    def unfitted(cls, scale: float) -> Self:
        return cls(scale, None, 0.4, 10)

    def first_rank_chances(self, candidates: Candidates) -> Floats:
        # What the first one loses goes to all alike, which keeps their order and their sum.
        shares = super().first_rank_chances(candidates)
        possible = candidates.primary > IMPOSSIBLE / 2
        even = 1 / np.maximum(possible.sum(axis=1, keepdims=True), 1)
        first = shares.max(axis=1, keepdims=True)
        lost = np.minimum((first - self._capped(first)) / np.maximum(first - even, 1e-6), 0.9)
        return np.asarray(shares + lost * (even * possible - shares), shares.dtype)

    def fitted(
        self, candidates: Candidates, leading: Sparse, members: Sparse, skewed: bool = False
    ) -> Self:
        fitted = self
        if not skewed:
            fitted = replace(self, scale=_fit_scale(candidates, leading, self.scale))
            fitted = fitted._with_ceiling(candidates, leading)
        further = members.nnz - leading.nnz
        if further < _LEAST_EXAMPLES:  # with none, the library gives each paper one category
            return fitted if further else replace(fitted, threshold=1.0)
        best, shares = fitted._top_candidates(candidates)
        return fitted._with_membership(candidates, _signals(best, shares), best.columns, members)

    def rank(self, candidates: Candidates) -> Ranked:
        best, shares = self._top_candidates(candidates)
        confidences = np.maximum(self._membership_chances(_signals(best, shares), shares), shares)
        return self._ranked(best.columns, shares, confidences)


@stored("equal-calibration")
@dataclass(frozen=True)
class EqualCalibration(Calibration):
    """A score is the chance that the category applies."""

    @classmethod
    def unfitted(cls, scale: float) -> Self:
        return cls(scale, None, 0.3, 20)

    def fitted(
        self, candidates: Candidates, leading: Sparse, members: Sparse, skewed: bool = False
    ) -> Self:
        best, shares = self._top_candidates(candidates)
        signals = _signals(best, shares)[..., :-1]
        fitted = self._with_membership(candidates, signals, best.columns, members)
        return fitted._with_ceiling(candidates, leading)

    def rank(self, candidates: Candidates) -> Ranked:
        best, shares = self._top_candidates(candidates)
        chances = self._membership_chances(_signals(best, shares)[..., :-1], shares)
        order = best_columns(np.where(best.columns == NONE, -1, chances), self.length)
        chances = np.take_along_axis(chances, order, axis=1)
        ranked = self._ranked(best.at(order).columns, chances, chances)
        squeezed = self._capped(chances)
        return replace(ranked, scores=squeezed, confidences=squeezed)


def _signals(best: Candidates, shares: Floats) -> Floats:
    """(papers, ranks, signals) on which a category's chance of applying is regressed."""
    is_first = np.broadcast_to(np.arange(shares.shape[1]) == 0, shares.shape)
    membership = np.clip(best.membership, -20, 20)
    return np.stack([membership, np.log(shares + 1e-6), shares, is_first], axis=2)


def _threshold(confidences: Floats, right: Bools, labels: int) -> float:
    """The lowest whose micro-F1 is within a standard error of the best: rare categories gain."""
    thresholds = np.linspace(0.15, 0.6, 19).round(3)
    assigned = confidences >= thresholds[:, None, None]
    assigned[..., 0] = True
    sizes = assigned.sum(axis=(1, 2)) + labels
    f1 = 2 * (assigned & right).sum(axis=(1, 2)) / sizes
    error = np.sqrt(np.abs(sizes - sizes[f1.argmax()])) / sizes
    return float(thresholds[np.argmax(f1 >= f1.max() - error)])


def _fit_scale(candidates: Candidates, leading: Sparse, default: float) -> float:
    """Temperature scaling (Guo et al., 2017) of the first-ranked score, which people act on."""
    from scipy.optimize import minimize_scalar

    usable = candidates.primary.max(axis=1) > IMPOSSIBLE / 2
    right = values_at(leading, candidates.best(1).columns)[usable, 0] > 0
    logits = candidates.primary[usable].astype(np.float64)

    def loss(log_ratio: float) -> float:
        first = softmax(default * np.exp(log_ratio) * logits).max(axis=1)
        surprise = -np.log(np.where(right, first, 1 - first) + 1e-6).sum()
        # The prior keeps a few papers that all came out right from making every score 1.
        return float(surprise + 2 * log_ratio**2)

    return default * float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x))
