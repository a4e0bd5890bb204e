"""Turns a method's scores into probabilities, and those into an assigned set."""

from dataclasses import dataclass

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.methods.contract import IMPOSSIBLE, Scores
from kbq.learning.numeric.arrays import Bools, Floats, Ints, Sparse, best_columns, sigmoid, softmax

RANKING_LENGTH = 10
_MIN_FURTHER_LABELS = 20


@dataclass(frozen=True)
class Ranked:
    """(papers, at most ten) arrays, best first."""

    columns: Ints
    scores: Floats
    confidences: Floats
    assigned: Bools


@stored("calibration")
@dataclass(frozen=True)
class Calibration:
    """It never changes a ranking's order, so accuracy may be quoted from the papers it saw."""

    scale: float
    membership_weights: Floats | None = None
    # Without evidence on further tags, only a category nearly tied with the first gets one.
    threshold: float = 0.4

    @classmethod
    def fit(cls, scores: Scores, primary: Ints, members: Sparse, scale: float) -> "Calibration":
        from sklearn.linear_model import LogisticRegression

        scale = _fit_scale(scores.primary, primary, scale)
        if members.nnz == len(primary):
            return cls(scale, threshold=1.0)  # the library gives each paper one category
        ranked = cls(scale).rank(scores)
        truth = members[np.arange(len(primary))[:, None], ranked.columns].toarray() > 0
        if min(members.nnz - len(primary), truth.sum(), (~truth).sum()) < _MIN_FURTHER_LABELS:
            return cls(scale)
        signals = _signals(scores, ranked.columns, ranked.scores)
        model = LogisticRegression(C=10, max_iter=500)
        model.fit(signals.reshape(truth.size, -1), truth.ravel())
        weights = np.append(model.coef_[0], model.intercept_)
        confidences = cls(scale, weights).rank(scores).confidences
        return cls(scale, weights, _best_threshold(confidences, truth, members.nnz))

    def rank(self, scores: Scores) -> Ranked:
        columns = best_columns(scores.primary, RANKING_LENGTH)
        shares = np.take_along_axis(softmax(self.scale * scores.primary), columns, axis=1)
        confidences = shares
        if self.membership_weights is not None:
            weights, bias = self.membership_weights[:-1], self.membership_weights[-1]
            confidences = sigmoid(_signals(scores, columns, shares) @ weights + bias)
            confidences = np.maximum(confidences, shares)
        assigned = confidences >= self.threshold
        assigned[:, 0] = True
        return Ranked(columns, shares, confidences, assigned)


def _signals(scores: Scores, columns: Ints, shares: Floats) -> Floats:
    """(papers, ranks, signals) on which a category's chance of applying is regressed."""
    membership = np.clip(np.take_along_axis(scores.membership, columns, axis=1), -20, 20)
    is_first = np.broadcast_to(np.arange(columns.shape[1]) == 0, columns.shape)
    return np.stack([membership, np.log(shares + 1e-6), shares, is_first], axis=2)


def _fit_scale(logits: Floats, primary: Ints, default: float) -> float:
    """Temperature scaling (Guo et al., 2017) of the first-ranked score, which people act on."""
    from scipy.optimize import minimize_scalar

    usable = logits.max(axis=1) > IMPOSSIBLE / 2
    logits, right = logits[usable], (logits.argmax(axis=1) == primary)[usable]

    def loss(log_ratio: float) -> float:
        first = softmax(default * np.exp(log_ratio) * logits.astype(np.float64)).max(axis=1)
        surprise = -np.log(np.where(right, first, 1 - first) + 1e-6).sum()
        # The prior keeps a few papers that all came out right from making every score 1.
        return float(surprise + 2 * log_ratio**2)

    return default * float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded").x))


def _best_threshold(confidences: Floats, truth: Bools, labels: int) -> float:
    """The threshold for further tags with the highest micro-F1."""

    def f1(threshold: float) -> float:
        assigned = confidences >= threshold
        assigned[:, 0] = True
        return float(2 * (assigned & truth).sum() / (assigned.sum() + labels))

    return max(np.linspace(0.25, 0.6, 15).round(3).tolist(), key=f1)  # type: ignore[no-any-return]
