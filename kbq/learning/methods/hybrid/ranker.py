"""Scores one (paper, category) pair at a time, with weights that all categories share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit

from kbq.learning.artefacts import stored
from kbq.learning.candidates import NONE, values_at
from kbq.learning.numeric.arrays import Floats, Ints, softmax
from kbq.learning.numeric.network import Network, Schedule
from kbq.learning.task import Task

_PAIRS_PER_STEP = 2560


class Lesson(NamedTuple):
    """Candidates for papers that the experts had not seen, with the right answers."""

    signals: Floats  # (papers, candidates, signals)
    leading: Floats  # a paper's leading labels share one unit
    applies: Floats
    real: Floats  # 0 in the places without a candidate

    @classmethod
    def of(cls, task: Task, rows: Ints, columns: Ints, signals: Floats) -> Self:
        leading = task.leading[rows]
        shares = values_at(leading, columns) / np.diff(leading.indptr)[:, None].astype(np.float32)
        real = (columns != NONE).astype(np.float32)
        for place, row in enumerate(rows.tolist() if task.unjudged else ()):
            if row in task.unjudged:
                real[place, np.isin(columns[place], task.unjudged[row])] = 0
        return cls(signals, shares, values_at(task.members[rows], columns), real)


@stored("ranker")
@dataclass(frozen=True)
class Ranker:
    mean: Floats
    spread: Floats
    network: Network

    @classmethod
    def fit(cls, lessons: Sequence[Lesson], seed: int) -> Self:
        signals, leading, applies, real = (
            np.concatenate(one) for one in zip(*lessons, strict=True)
        )
        papers, candidates, width = signals.shape
        sample = signals[:: papers // 2000 + 1].astype(np.float64)
        mean, spread = sample.mean(axis=(0, 1)), sample.std(axis=(0, 1)) + 1e-3
        spread[np.isin(sample, (0, 1)).all(axis=(0, 1))] = 1  # flags, which may be rare
        mean, spread = mean.astype(np.float32), spread.astype(np.float32)
        signals -= mean
        signals /= spread

        def gradient(rows: Ints, outputs: Floats) -> Floats:
            answer, present = leading[rows], real[rows]
            shares = softmax(outputs[..., 0] + 40 * present)
            first = shares * answer.sum(axis=1, keepdims=True) - answer
            return np.stack([first, present * (expit(outputs[..., 1]) - applies[rows]) / 2], axis=2)

        batch = _PAIRS_PER_STEP // max(candidates, 10)
        steps = int(np.clip(papers * 32 // batch, 200, 1500 * max(candidates // 20, 1)))
        steps = min(steps, max(papers // 3, 200))
        hidden = 32 if width < 40 else 96
        schedule = Schedule(hidden=hidden, steps=steps, batch=batch, rate=0.01, decay=150 / steps)
        start = np.array([0.0, np.log((applies.sum() + 1) / (real.sum() + 1))])
        return cls(mean, spread, Network.fit(signals, start, gradient, schedule, seed))

    def __call__(self, signals: Floats) -> Floats:
        """(papers, candidates, 2): logits for being ranked first, and for applying."""
        return self.network((signals - self.mean) / self.spread)
