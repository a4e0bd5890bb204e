"""Joins what the sources propose, and gathers what each of them says of the result."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, best_columns
from kbq.learning.shapes import Axes, Between
from kbq.learning.sources.contract import Leaders, Proposal, Query, Signals, at_columns

_Rankings = Sequence[tuple[Ints, Floats]]  # (papers, some) categories, and the worth of each place


@stored("fusion")
@dataclass(frozen=True)
class Shortlist:
    """It is filled by reciprocal rank fusion (Cormack et al., 2009)."""

    categories: Annotated[int, Axes("categories")]
    length: int
    # In what each source proposes, where it is not 1.
    trust: Annotated[dict[str, float], Between(0)]
    leaders: Annotated[int, Between(1, 32)] = 10
    rank_offset: Annotated[float, Between(0.1)] = 4.0

    def __call__(self, query: Query) -> tuple[Ints, Signals]:
        """Returns (papers, candidates) columns, and their signals."""
        first = self._ask(query, second_round=False)
        if query.vocabulary is None:
            columns, agreement = self._fused_densely(self._rankings(first), len(query.documents))
            proposals = first
        else:
            from kbq.learning.numeric.sparse_search import Hits, largest  # it brings a compiler

            fused = self._fused(self._rankings(first))
            best = largest(fused, self.leaders)
            matrix = Hits(best.items, best.scores**2).as_matrix(self.categories)
            query.leaders = Leaders(best.items, best.scores**2, matrix)
            if second := self._ask(query, second_round=True):
                fused += self._fused(self._rankings(second))
            (columns, agreement), proposals = largest(fused, self.length), first | second
        signals: Signals = {}
        for proposal in proposals.values():
            signals |= proposal.signals(columns)
        ranks = np.log1p(np.arange(columns.shape[1], dtype=np.float32))
        return columns, signals | {"agreement": agreement, "rank": ranks}

    def _ask(self, query: Query, *, second_round: bool) -> dict[str, Proposal]:
        return {
            name: source.propose(query)
            for name, source in query.sources.items()
            if source.in_second_round == second_round
        }

    def _rankings(self, proposals: dict[str, Proposal]) -> _Rankings:
        return [
            (
                items,
                self.trust.get(name, 1) * weight / (np.arange(items.shape[1]) + self.rank_offset),
            )
            for name, proposal in proposals.items()
            for items, weight in proposal.rankings
        ]

    def _fused(self, rankings: _Rankings) -> Sparse:
        from kbq.learning.numeric.sparse_search import Hits

        items, worth = (np.hstack(parts) for parts in zip(*rankings, strict=True))
        fused = Hits(items, np.broadcast_to(worth, items.shape)).as_matrix(self.categories)
        fused.sum_duplicates()
        return fused

    def _fused_densely(self, rankings: _Rankings, papers: int) -> tuple[Ints, Floats]:
        # A spare last column takes the places without a candidate.
        fused = np.zeros((papers, self.categories + 1), np.float32)
        for items, worth in rankings:
            fused[np.arange(papers)[:, None], items] += worth
        columns = best_columns(fused[:, :-1], self.length)
        return columns, at_columns(fused, columns)
