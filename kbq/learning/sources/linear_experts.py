"""Categories whose papers use the same terms as the text."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Ints, Sparse, batches, unit_sparse_rows
from kbq.learning.numeric.near_miss_svm import fit_svms
from kbq.learning.numeric.rounding import rounded_weights
from kbq.learning.numeric.sparse_search import ListLength, inverted, products, pruned, search
from kbq.learning.shapes import Axes, Between
from kbq.learning.sources.contract import (
    Proposal,
    Query,
    Signals,
    Source,
    has_many_labels,
    weighted_labels,
    with_gaps,
)
from kbq.learning.sources.term_index import TermIndex
from kbq.learning.task import Task

_TERMS = 150
_NEAR_MISSES, _NEAR_MISS_TERMS = 16, 60  # for each paper
_LONGEST_LIST = 100


@stored("profiles")
@dataclass(frozen=True)
class LinearExperts(Source):
    """A centroid for each category with papers, and an SVM that tells them from its near misses."""

    needs_labels = True

    centroids: Annotated[Sparse, Axes("categories", "terms"), Between(0)]
    svms: Annotated[Sparse, Axes("categories", "terms")]
    indexed_terms: int = 80
    proposed: int = 40
    weight: float = 1.0
    longest_list: ListLength = None

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        terms, labels = task.cached(TermIndex.fit), weighted_labels(task, rows)
        papers, described = terms.papers[rows], terms.descriptions
        by_category = labels.T.tocsr()
        counts = np.diff(by_category.indptr)
        parts = []
        for part in batches(len(counts), 5000):
            own = sparse.diags_array((counts[part] > 0) / np.float32(2)) @ described[part]
            means = unit_sparse_rows(by_category[part] @ papers)
            parts.append(unit_sparse_rows(pruned(means + own, _TERMS)))
        centroids = sparse.vstack(parts, format="csr")
        task.progress(0.2)
        index = pruned(centroids, _NEAR_MISS_TERMS).T.tocsr()
        near = search(pruned(papers, _NEAR_MISS_TERMS), index, _NEAR_MISSES)
        examples = (2 * labels.sign() - near.as_matrix(len(counts)).sign()).sign().T.tocsr()
        limits = np.where(counts > 0, np.minimum(80 + 20 * counts, 1500), 0)
        svms = []
        for part in batches(len(counts), 5000):
            task.progress(0.4 + 0.6 * part.start / len(counts))
            svms.append(fit_svms(papers, examples[part], limits[part], task.seed))
        centroids, weights = map(rounded_weights, (centroids, sparse.vstack(svms, format="csr")))
        return cls(
            centroids, weights, longest_list=_LONGEST_LIST if has_many_labels(task) else None
        )

    @cached_property
    def _index(self) -> Sparse:
        return inverted(pruned(self.centroids, self.indexed_terms), self.longest_list)

    def propose(self, query: Query) -> Proposal:
        terms = query.terms.weighted

        def signals(columns: Ints) -> Signals:
            centroid, svm = (
                products(terms, weights, columns) for weights in (self.centroids, self.svms)
            )
            return with_gaps({"centroid": centroid, "svm": svm})

        return Proposal([(search(terms, self._index, self.proposed).items, self.weight)], signals)
