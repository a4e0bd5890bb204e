"""The categories that the ranker is asked about, with what the experts say of each."""

from dataclasses import dataclass

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.methods.hybrid.classification.experts import Experts, Opinions
from kbq.learning.methods.hybrid.credits import Record
from kbq.learning.numeric.arrays import Bools, Floats, Ints, best_columns


@stored("shortlist")
@dataclass(frozen=True)
class Shortlist:
    length: int
    chosen_by_experts: int
    svm_weight: float = 3
    lowest_guide_logit: float = -25

    def __call__(
        self,
        experts: Experts,
        opinions: Opinions,
        record: Record | None,
        barred: Bools | None = None,
    ) -> tuple[Ints, Floats]:
        """The experts' favourites, then the guide's. `barred` categories come last.

        Returns (papers, candidates) columns, and (papers, candidates, signals).
        """
        svms = opinions.svm_primary + opinions.svm_member
        learnt = self.svm_weight * svms + opinions.network_primary
        order = opinions.guide.copy()
        np.put_along_axis(order, best_columns(learnt, self.chosen_by_experts), 1, axis=1)
        if barred is not None:
            order[:, barred] = -np.inf
        columns = best_columns(order, self.length)
        guide = np.maximum(opinions.guide, self.lowest_guide_logit)
        views = [guide, *opinions[1:-1], *opinions.cosines]
        values = np.stack([np.take_along_axis(view, columns, axis=1) for view in views], axis=2)
        best = values.max(axis=1, keepdims=True)
        papers = experts.papers
        facts = [np.log1p(papers), (experts.primary_papers + 1) / (papers + 2), papers == 0]
        signals = [
            values,
            values - best,
            np.exp(values[..., [0, 3]]),
            np.stack(facts, axis=1).astype(np.float32)[columns],
            *([np.stack(record.signals(columns), axis=2, dtype=np.float32)] if record else []),
        ]
        return columns, np.concatenate(signals, axis=2)
