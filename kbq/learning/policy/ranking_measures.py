"""The indexers' measures of a ranking. Any of a paper's labels counts as right."""

import math
from collections.abc import Sequence

from kbq.results.measures import RankingScores

_DISCOUNTS = [1 / math.log2(rank + 2) for rank in range(20)]


def ndcg(hits: Sequence[bool], labels: int, length: int) -> float:
    gain = sum(discount for hit, discount in zip(hits[:length], _DISCOUNTS, strict=False) if hit)
    return gain / sum(_DISCOUNTS[: min(labels, length)])


class RankingTally:
    """Means over papers."""

    def __init__(self) -> None:
        self.papers = 0
        self._sums: dict[str, float] = {}

    def add(self, labels: Sequence[str], ranked: Sequence[str]) -> None:
        hits, size = [category in labels for category in ranked], len(labels)
        scores = {
            "precision_at_1": sum(hits[:1]),
            "f1_at_5": 2 * sum(hits[:5]) / (len(hits[:5]) + size),
            **{f"ndcg_at_{length}": ndcg(hits, size, length) for length in (5, 10, 20)},
            "recall_at_20": sum(hits[:20]) / size,
        }
        self.papers += 1
        self._sums = {name: self._sums.get(name, 0) + score for name, score in scores.items()}

    def means(self) -> RankingScores:
        return RankingScores(**{name: total / self.papers for name, total in self._sums.items()})
