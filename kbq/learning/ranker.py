"""Scores one (paper, category) pair at a time, with weights that all categories share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy.special import expit

from kbq.learning.artefacts import stored
from kbq.learning.candidates import NONE, Shortlisted, values_at
from kbq.learning.numeric.arrays import Bools, Floats, Ints, softmax
from kbq.learning.numeric.network import Gradient, Hyperparameters, Network
from kbq.learning.shapes import Axes, Between
from kbq.learning.task import Task

_PAIRS_PER_STEP = 2560


class Examples(NamedTuple):
    """Candidates for papers that the sources had not seen, with the right answers."""

    signals: Floats  # (papers, candidates, signals)
    leading: Floats  # a paper's leading labels share one unit
    applies: Floats
    loss_mask: Floats  # 0 in the places whose candidate is neither right nor wrong, or missing

    @classmethod
    def of(cls, task: Task, rows: Ints, found: Shortlisted, unjudged: Bools | None = None) -> Self:
        """`unjudged` marks the categories that are no answer for any paper."""
        leading, columns = task.leading_label_matrix[rows], found.columns
        shares = values_at(leading, columns) / np.diff(leading.indptr)[:, None].astype(np.float32)
        loss_mask = (
            (columns != NONE) if unjudged is None else (columns != NONE) & ~unjudged[columns]
        )
        for place, row in enumerate(rows.tolist() if task.unjudged else ()):
            if row in task.unjudged:
                loss_mask[place, np.isin(columns[place], task.unjudged[row])] = False
        applies = values_at(task.label_matrix[rows], columns)
        return cls(found.signals, shares, applies, loss_mask.astype(np.float32))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls._make(
            np.concatenate(arrays, dtype=np.float32) for arrays in zip(*parts, strict=True)
        )

    def only(self, papers: Bools) -> Self:
        return self if papers.all() else type(self)(*(values[papers] for values in self))

    def gradient(self) -> Gradient:
        """Returns that of a softmax over a paper's candidates, and of a logistic loss on each."""

        def of_loss(rows: Ints, outputs: Floats) -> Floats:
            answer, loss_mask = self.leading[rows], self.loss_mask[rows]
            shares = softmax(outputs[..., 0] + 40 * loss_mask)
            first = shares * answer.sum(axis=1, keepdims=True) - answer
            applying = loss_mask * (expit(outputs[..., 1]) - self.applies[rows]) / 2
            return np.stack([first, applying], axis=2)

        return of_loss

    def hyperparameters(self) -> Hyperparameters:
        papers, candidates, width = self.signals.shape
        batch = _PAIRS_PER_STEP // max(candidates, 10)
        steps = int(np.clip(papers * 32 // batch, 200, 1500 * max(candidates // 20, 1)))
        steps = min(steps, max(papers // 3, 200))
        hidden, decay = (32, 150) if width < 44 else (96 if papers < 8000 else 144, 700)
        return Hyperparameters(
            hidden=hidden, steps=steps, batch=batch, rate=0.01, decay=min(decay / steps, 0.75)
        )


@stored("ranker")
@dataclass(frozen=True)
class Ranker:
    # By name, so that further ones cannot disturb it.
    signals: Annotated[list[str], Axes("signals")]
    mean: Annotated[Floats, Axes("signals")]
    spread: Annotated[Floats, Axes("signals"), Between(1e-6)]
    network: Annotated[Network, Axes("signals", "2")]

    @classmethod
    def fit(cls, names: Sequence[str], parts: Sequence[Examples], seed: int) -> Self:
        examples = Examples.joined(parts)
        signals = examples.signals
        sample = signals[:: len(signals) // 2000 + 1].astype(np.float64)
        mean, spread = sample.mean(axis=(0, 1)), sample.std(axis=(0, 1)) + 1e-3
        spread[np.isin(sample, (0, 1)).all(axis=(0, 1))] = 1  # flags, which may be rare
        mean, spread = mean.astype(np.float32), spread.astype(np.float32)
        signals -= mean
        signals /= spread
        start = np.array(
            [0.0, np.log((examples.applies.sum() + 1) / (examples.loss_mask.sum() + 1))]
        )
        network = Network.fit(signals, start, examples.gradient(), examples.hyperparameters(), seed)
        return cls(list(names), mean, spread, network)

    def continued(self, parts: Sequence[Examples], seed: int) -> Self:
        """Goes on learning, more gently, from examples of which some are new to it."""
        examples = Examples.joined(parts)
        signals, whole = examples.signals, examples.hyperparameters()
        signals -= self.mean
        signals /= self.spread
        hyperparameters = replace(whole, steps=whole.steps // 2, rate=whole.rate / 2)
        return replace(
            self, network=self.network.trained(signals, examples.gradient(), hyperparameters, seed)
        )

    def __call__(self, signals: Floats) -> Floats:
        """Returns (papers, candidates, 2): logits for being ranked first, and for applying."""
        return self.network((signals - self.mean) / self.spread)
