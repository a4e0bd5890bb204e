"""Scores one (paper, category) pair at a time, with weights that all categories share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.methods.hybrid.experts import Experts, Opinions
from kbq.learning.numeric.arrays import Bools, Floats, Ints, best_columns, sigmoid, softmax
from kbq.learning.numeric.network import Network, Schedule

SHORTLIST = 10
_CHOSEN_BY_EXPERTS = 7


class Shortlist(NamedTuple):
    columns: Ints  # (papers, candidates)
    signals: Floats  # (papers, candidates, signals)

    @classmethod
    def of(cls, experts: Experts, opinions: Opinions, barred: Bools | None = None) -> Self:
        """The experts' favourites, then the guide's. `barred` categories come last."""
        learnt = 3 * (opinions.svm_primary + opinions.svm_member) + opinions.network_primary
        order = opinions.guide.copy()
        np.put_along_axis(order, best_columns(learnt, _CHOSEN_BY_EXPERTS), 1, axis=1)
        if barred is not None:
            order[:, barred] = -np.inf
        columns = best_columns(order, SHORTLIST)
        views = [np.maximum(opinions.guide, -25), *opinions[1:-1], *opinions.cosines]
        values = np.stack([np.take_along_axis(view, columns, axis=1) for view in views], axis=2)
        best = values.max(axis=1, keepdims=True)
        papers = experts.papers
        facts = [np.log1p(papers), (experts.primary_papers + 1) / (papers + 2), papers == 0]
        signals = [
            values,
            values - best,
            np.exp(values[..., [0, 3]]),
            np.stack(facts, axis=1).astype(np.float32)[columns],
        ]
        return cls(columns, np.concatenate(signals, axis=2))


class Lesson(NamedTuple):
    """Shortlists for papers that the experts had not seen, with the right answers."""

    signals: Floats
    is_primary: Bools
    applies: Bools


@stored("ranker")
@dataclass(frozen=True)
class Ranker:
    mean: Floats
    spread: Floats
    network: Network

    @classmethod
    def fit(cls, lessons: Sequence[Lesson], seed: int) -> Self:
        signals, is_primary, applies = (np.concatenate(one) for one in zip(*lessons, strict=True))
        mean, spread = signals.mean(axis=(0, 1)), signals.std(axis=(0, 1)) + 1e-3
        spread[-1] = 1  # a flag, which may be rare

        def gradient(rows: Ints, outputs: Floats) -> Floats:
            answer = is_primary[rows]
            first = softmax(outputs[..., 0]) * answer.any(axis=1, keepdims=True) - answer
            return np.stack([first, (sigmoid(outputs[..., 1]) - applies[rows]) / 2], axis=2)

        steps = int(np.clip(len(signals) // 8, 200, 1500))
        schedule = Schedule(hidden=32, steps=steps, batch=256, rate=0.01, decay=150 / steps)
        start = np.array([0.0, -2.0])
        network = Network.fit((signals - mean) / spread, start, gradient, schedule, seed)
        return cls(mean, spread, network)

    def __call__(self, signals: Floats) -> Floats:
        """(papers, candidates, 2): logits for being primary, and for applying."""
        return self.network((signals - self.mean) / self.spread)
