"""Scores that are linear in sparse features, with weights that stay sparse."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Annotated

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Sparse
from kbq.learning.shapes import Axes

MAX_WEIGHTS = 6_000_000
# Up to this size the weights are expanded for scoring, which is several times as fast.
_MAX_DENSE_CELLS = 50_000_000


@stored("sparse-linear", "inputs", "outputs")
@dataclass(frozen=True)
class SparseLinear:
    weights: Annotated[Sparse, Axes("inputs", "outputs")]
    bias: Annotated[Floats, Axes("outputs")]

    @cached_property
    def _expanded(self) -> tuple[Ints, Floats] | None:
        """The rows that have weights, after one of zeros, and each feature's place among them."""
        used = np.diff(self.weights.indptr) > 0
        shape = (int(used.sum()) + 1, self.weights.shape[1])
        if shape[0] * shape[1] > _MAX_DENSE_CELLS:
            return None
        starts = np.concatenate([[0, 0], self.weights.indptr[1:][used]]).astype(np.int32)
        rows = sparse.csr_array((self.weights.data, self.weights.indices, starts), shape=shape)
        return np.cumsum(used, dtype=np.int32) * used, rows.toarray()

    def __call__(self, matrix: Sparse) -> Floats:
        if self._expanded is None:
            return np.asarray((matrix @ self.weights).toarray() + self.bias)
        places, rows = self._expanded
        parts = (matrix.data, places[matrix.indices], matrix.indptr)
        narrow = sparse.csr_array(parts, shape=(matrix.shape[0], len(rows)))
        return np.asarray(narrow @ rows + self.bias)

    def contributions(self, terms: Ints, values: Floats, output: int) -> Floats:
        """What each of a text's terms adds to one output."""
        return np.asarray(self.weights[terms][:, [output]].toarray().ravel() * values)


def strongest(weights: Floats, limit: int) -> Sparse:
    """About `limit` of the weights that are furthest from zero, as a sparse matrix."""
    sample = np.abs(weights[:: max(weights.size // 2_000_000, 1)])
    floor = np.quantile(sample, 1 - limit / weights.size) if weights.size > limit else 0
    cells = np.flatnonzero(np.abs(weights) > floor)
    starts = np.searchsorted(cells, np.arange(len(weights) + 1) * weights.shape[1])
    columns = (cells % weights.shape[1]).astype(np.int32)
    parts = (weights.ravel()[cells].astype(np.float32), columns, starts.astype(np.int32))
    return sparse.csr_array(parts, shape=weights.shape)


def strongest_in_rows(matrix: Sparse, limit: int) -> Sparse:
    """Keep the `limit` largest values of each row, in place."""
    for start, end in pairwise(matrix.indptr):
        if end - start > limit:
            row = matrix.data[start:end]
            row[np.argsort(-row, kind="stable")[limit:]] = 0
    matrix.eliminate_zeros()
    return matrix
