"""Categories by their terms: those that describe them, and those of their papers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.methods.hybrid.thesaurus.source import Offer, Query, Signals, with_gaps
from kbq.learning.numeric.arrays import Ints, Sparse, batches, unit_sparse_rows
from kbq.learning.numeric.near_miss_svm import fit_svms
from kbq.learning.numeric.sparse_search import products, pruned, search
from kbq.learning.task import Task

_TERMS = 150
_NEAR_MISSES, _NEAR_MISS_TERMS = 16, 60  # for each paper


@stored("descriptions")
@dataclass(frozen=True)
class Descriptions:
    """All that the scheme and the linked entities say of a category."""

    terms: Sparse  # (categories, terms)
    found: int = 20
    say: float = 0.4

    @cached_property
    def _index(self) -> Sparse:
        return self.terms.T.tocsr()

    def __call__(self, query: Query) -> Offer:
        def signals(columns: Ints) -> Signals:
            return with_gaps(description=products(query.terms.weighted, self.terms, columns))

        found = search(query.terms.weighted, self._index, self.found)
        return Offer([(found.items, self.say)], signals)


@stored("profiles")
@dataclass(frozen=True)
class Profiles:
    """A centroid for each category with papers, and an SVM that tells them from its near misses."""

    centroids: Sparse  # (categories, terms)
    svms: Sparse
    indexed_terms: int = 80
    found: int = 40
    say: float = 1.0

    @classmethod
    def fit(cls, task: Task, papers: Sparse, labels: Sparse, described: Sparse) -> Self:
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
        return cls(centroids, sparse.vstack(svms, format="csr"))

    @cached_property
    def _index(self) -> Sparse:
        return pruned(self.centroids, self.indexed_terms).T.tocsr()

    def __call__(self, query: Query) -> Offer:
        terms = query.terms.weighted

        def signals(columns: Ints) -> Signals:
            centroid, svm = (products(terms, one, columns) for one in (self.centroids, self.svms))
            return with_gaps(centroid=centroid, svm=svm)

        return Offer([(search(terms, self._index, self.found).items, self.say)], signals)
