"""Finds the vectors nearest to a query, by looking only in the few clusters that are near it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, starmap
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, batches, unit_rows
from kbq.learning.numeric.compiled import CACHE_LINE, Rows, compiled, matrix_of, prefetch, rows_of
from kbq.learning.numeric.rounding import rounded_vectors
from kbq.learning.numeric.sparse_search import Hits, insert_hit
from kbq.learning.shapes import Axes, Places

_CLUSTER_SIZE, _MOST_CLUSTERS = 150, 600
_PROBES = 30
_ROUNDS, _SAMPLE = 5, 30_000


@stored("vector-index", "items", "components")
@dataclass(frozen=True)
class VectorIndex:
    vectors: Annotated[Floats, Axes("items", "components")]
    centres: Annotated[Floats, Axes("clusters", "components")]
    clusters: Annotated[Ints, Axes("items"), Places("clusters")]
    probes: int

    @classmethod
    def fit(cls, vectors: Floats, seed: int, probes: int | None = None) -> Self:
        """Spherical k-means. A few thousand vectors are simply all looked at."""
        count = min(len(vectors) // _CLUSTER_SIZE, _MOST_CLUSTERS)
        centres = np.ones((1, vectors.shape[1]), np.float32)
        if count > _PROBES:
            sample = vectors[np.random.default_rng(seed).permutation(len(vectors))[:_SAMPLE]]
            centres, everyone = sample[:count], np.arange(len(sample))
            for _ in range(_ROUNDS):
                marks = np.ones(len(sample), np.float32), (_nearest(sample, centres), everyone)
                centres = unit_rows(sparse.csr_array(marks, (count, len(sample))) @ sample)
        return cls(rounded_vectors(vectors), centres, _nearest(vectors, centres), probes or _PROBES)

    @cached_property
    def _items(self) -> Ints:
        """Cluster by cluster, so that a search reads each cluster's vectors in one piece."""
        return np.argsort(self.clusters, kind="stable")

    @cached_property
    def _places(self) -> Ints:
        """Of each item in that order, and a last one for the item -1."""
        return np.append(np.argsort(self._items), -1)

    @cached_property
    def _float32_vectors(self) -> Floats:
        count = len(self._items)
        order = matrix_of((np.arange(count + 1), self._items, np.ones(count, np.float32)), count)
        return weighted_sums(order, self.vectors)  # several times as fast as NumPy's conversion

    @cached_property
    def _spans(self) -> list[slice]:
        return _sorted_spans(self.clusters, len(self.centres))

    def search(self, queries: Floats, count: int) -> Hits:
        """Among those whose product with the query is positive."""
        found = Hits.nothing(len(queries), count)
        probes = min(self.probes, len(self.centres))
        near = np.argpartition(-(queries @ self.centres.T), probes - 1, axis=1)[:, :probes]
        visited, which = np.unique(near.ravel(), return_inverse=True)
        visitors = np.argsort(which, kind="stable") // probes
        for cluster, own in zip(visited.tolist(), _sorted_spans(which, len(visited)), strict=True):
            asking, span = visitors[own], self._spans[cluster]
            _merge(
                queries[asking] @ self._float32_vectors[span].T, asking, self._items[span], *found
            )
        return found

    def cosines(self, queries: Floats, chosen: Ints) -> Floats:
        return cosines(queries, self._float32_vectors, self._places[chosen])


def cosines(queries: Floats, vectors: Floats, chosen: Ints) -> Floats:
    """Each query times each of the vectors that are chosen for it, with 0 for the vector -1."""
    return _cosines(np.ascontiguousarray(queries), vectors, np.ascontiguousarray(chosen, np.int32))


def weighted_sums(weights: Sparse, vectors: Floats) -> Floats:
    """Returns `weights @ vectors`, for a table of vectors that is larger than the cache."""
    usable = (
        vectors.view(np.uint16) if vectors.dtype == np.float16 else vectors.astype("f4", copy=False)
    )
    return _weighted_sums(rows_of(weights), np.ascontiguousarray(usable))


def _nearest(vectors: Floats, centres: Floats) -> Ints:
    parts = [(vectors[part] @ centres.T).argmax(axis=1) for part in batches(len(vectors))]
    return np.concatenate([np.empty(0, np.int32), *parts]).astype(np.int32)


def _sorted_spans(groups: Ints, count: int) -> list[slice]:
    """Where each group lies once they are sorted."""
    borders = [0, *np.cumsum(np.bincount(groups, minlength=count)).tolist()]
    return list(starmap(slice, pairwise(borders)))


@compiled
def _merge(block: Floats, queries: Ints, members: Ints, items: Ints, scores: Floats) -> None:
    for row, query in enumerate(queries):
        floor, own_items, own_scores = scores[query, -1], items[query], scores[query]
        for place in range(len(members)):
            if block[row, place] > floor:
                insert_hit(own_items, own_scores, members[place], block[row, place])
                floor = scores[query, -1]


@compiled
def _cosines(queries: Floats, vectors: Floats, chosen: Ints) -> Floats:
    results = np.zeros(chosen.shape, np.float32)
    for query in range(len(chosen)):
        for place, item in enumerate(chosen[query]):
            prefetch_vector(vectors, chosen[query, min(place + 3, chosen.shape[1] - 1)])
            if item >= 0:
                total = np.float32(0)
                for axis in range(vectors.shape[1]):
                    total += queries[query, axis] * vectors[item, axis]
                results[query, place] = total
    return results


@compiled
def prefetch_vector(vectors: Floats, item: int) -> None:
    for axis in range(0, vectors.shape[1], CACHE_LINE):
        prefetch(vectors, np.int64(item) * vectors.shape[1] + axis)


@compiled
def _widened(number: Any) -> Any:
    """Numba lacks floats of 16 bits, so a finite one comes as its bits."""
    if isinstance(number, np.float32):
        return number
    bits = np.uint32((number & np.uint32(0x8000)) << 16 | (number & np.uint32(0x7FFF)) << 13)
    return bits.view(np.float32) * np.float32(2.0**112)


@compiled
def _weighted_sums(rows: Rows, vectors: Floats) -> Floats:
    starts, items, weights = rows
    sums = np.zeros((len(starts) - 1, vectors.shape[1]), np.float32)
    for row, total in enumerate(sums):
        for at in range(starts[row], starts[row + 1]):
            prefetch_vector(vectors, items[min(at + 4, len(items) - 1)])
            vector, weight = vectors[items[at]], weights[at]
            for axis in range(len(total)):
                total[axis] += weight * _widened(vector[axis])
    return sums
