"""Categories whose names, notes and linked entities share rare terms with the text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Ints, Sparse
from kbq.learning.numeric.rounding import rounded_weights
from kbq.learning.numeric.sparse_search import products, products_with_all, search
from kbq.learning.shapes import Axes, Between
from kbq.learning.sources.contract import Proposal, Query, Signals, Source, with_gaps
from kbq.learning.sources.linear_experts import LinearExperts
from kbq.learning.sources.term_index import TermIndex
from kbq.learning.task import Task
from kbq.records import Evidence

_WORDS_SHOWN = 6


@stored("descriptions")
@dataclass(frozen=True)
class Descriptions(Source):
    terms: Annotated[Sparse, Axes("categories", "terms"), Between(0)]
    proposed: int = 20
    weight: float = 0.4

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        return cls(rounded_weights(task.cached(TermIndex.fit).descriptions.copy()))

    @cached_property
    def _index(self) -> Sparse:
        return self.terms.T.tocsr()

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

    def explain(self, query: Query, columns: Sequence[int]) -> list[Evidence] | None:
        """Names the words that the text shares with the category and with its papers."""
        if query.vocabulary is None:
            return None
        words, experts, evidence = query.documents.words, query.sources.get("profiles"), []
        terms_of_words = query.vocabulary.terms_of_words(words)
        for row, column in enumerate(columns):
            # Sorted, or SciPy's sums and products would take time for every term there is.
            profile = self.terms[[column]].sorted_indices()
            if isinstance(experts, LinearExperts):
                profile = profile + experts.centroids[[column]].sorted_indices()
            shared = query.terms.weighted[[row]].sorted_indices().multiply(profile)
            own = np.unique(words.positions[words.rows == row])
            shares = products_with_all(shared, terms_of_words[own].sign())
            order = np.argsort(-shares, kind="stable")
            best = own[order[shares[order] > shares.max(initial=0) / 20]]
            spellings = {words.stems[at]: words.distinct[at] for at in best[::-1]}
            named = [spellings[stem] for stem in dict.fromkeys(words.stems[at] for at in best)]
            evidence.append(Evidence(named[:_WORDS_SHOWN], [], []))
        return evidence
