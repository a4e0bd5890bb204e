"""Categories whose names, notes and linked entities share rare terms with the text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Ints, Sparse
from kbq.learning.numeric.rounding import rounded_weights
from kbq.learning.numeric.sparse_search import ListLength, inverted, products, search
from kbq.learning.shapes import Axes, Between
from kbq.learning.sources.contract import (
    Proposal,
    Query,
    Signals,
    Source,
    has_many_labels,
    with_gaps,
)
from kbq.learning.sources.linear_experts import LinearExperts
from kbq.learning.sources.term_index import TermIndex
from kbq.learning.task import Task
from kbq.records import Evidence

_WORDS_SHOWN = 6
_LONGEST_LIST = 64


@stored("descriptions")
@dataclass(frozen=True)
class Descriptions(Source):
    terms: Annotated[Sparse, Axes("categories", "terms"), Between(0)]
    proposed: int = 20
    weight: float = 0.4
    longest_list: ListLength = None

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        terms = rounded_weights(task.cached(TermIndex.fit).descriptions.copy())
        return cls(terms, longest_list=_LONGEST_LIST if has_many_labels(task) else None)

    @cached_property
    def _index(self) -> Sparse:
        return inverted(self.terms, self.longest_list)

    def propose(self, query: Query) -> Proposal:
        def signals(columns: Ints) -> Signals:
            leaders = query.leaders
            own = (
                (columns[:, :, None] == leaders.columns[:, None]) * leaders.weights[:, None]
            ).sum(2)
            alike = products(leaders.matrix @ self.terms, self.terms, columns) - own
            cosines = products(query.terms.weighted, self.terms, columns)
            return with_gaps({"description": cosines}) | {
                "like the leaders": np.sqrt(np.maximum(alike, 0))
            }

        found = search(query.terms.weighted, self._index, self.proposed)
        return Proposal([(found.items, self.weight)], signals)

    def explain(
        self, query: Query, rows: Sequence[int], columns: Sequence[int]
    ) -> list[Evidence] | None:
        """Names the words that the text shares with the category and with its papers."""
        if query.vocabulary is None or not rows:
            return None
        words, experts, evidence = query.documents.words, query.sources.get("profiles"), []
        # Sorted, or SciPy's sums and products would take time for every term there is.
        profiles = self.terms[list(columns)].sorted_indices()
        if isinstance(experts, LinearExperts):
            profiles = profiles + experts.centroids[list(columns)].sorted_indices()
        shared = query.terms.weighted.sorted_indices()[list(rows)].multiply(profiles)
        # Equal shares, but for rounding, go by the text's order and not by the rest of the batch.
        of_text = {
            row: list(dict.fromkeys(words.positions[words.rows == row].tolist()))
            for row in set(rows)
        }
        chosen = np.full((len(rows), max(map(len, of_text.values()))), -1, np.int32)
        for places, row in zip(chosen, rows, strict=True):
            places[: len(of_text[row])] = of_text[row]
        terms_of_words = query.vocabulary.terms_of_words(words).sign()
        for own, shares in zip(chosen, products(shared, terms_of_words, chosen), strict=True):
            most = shares.max(initial=0)
            order = np.argsort(-np.round(shares / (most or 1), 5), kind="stable")
            best = own[order[shares[order] > most / 20]].tolist()
            spellings = {words.stems[at]: words.distinct[at] for at in best[::-1]}
            named = [spellings[stem] for stem in dict.fromkeys(words.stems[at] for at in best)]
            evidence.append(Evidence(named[:_WORDS_SHOWN], [], []))
        return evidence
