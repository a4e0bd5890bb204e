"""Many one-against-the-rest linear SVMs, fitted together in a few passes over the papers.

Minibatch Adagrad on the squared hinge loss. A batch reads and writes only the weights of the
terms that it has, and every output shares that work.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from kbq.learning.numeric.arrays import Floats, Ints, Sparse, batches
from kbq.learning.numeric.linear import MAX_WEIGHTS, SparseLinear, strongest

# Outputs are fitted in blocks of this many weights, which bounds the memory.
_BLOCK_WEIGHTS = 64_000_000
_RATE = 1.5
_DAMPING = 5.0  # keeps a rare term's first steps short, in place of a penalty
_RESTING_SCORE = -1.0


class _Batch(NamedTuple):
    terms: Ints
    matrix: Sparse  # (papers, terms)
    targets: Sparse


def fit_svms(
    matrix: Sparse, rows: Ints, targets: Sparse, seed: int, on_progress: Callable[[float], None]
) -> SparseLinear:
    """`targets` is (rows, outputs): the weight of each positive example. The rest are negative."""
    chance = np.random.default_rng(seed)
    order = chance.permutation(len(rows))
    size = int(np.clip(len(rows) // 20, 50, 1000))
    parts = [_batch(matrix[rows[order[p]]], targets[order[p]]) for p in batches(len(rows), size)]
    passes = int(np.clip(round((600_000 / max(len(rows), 1)) ** 0.5), 2, 10))
    visits = [parts[at] for _ in range(passes) for at in chance.permutation(len(parts))]
    width, outputs = matrix.shape[1], targets.shape[1]
    blocks = [
        strongest(
            _descend(visits, width, block, on_progress),
            MAX_WEIGHTS * (block.stop - block.start) // outputs,
        )
        for block in batches(outputs, max(_BLOCK_WEIGHTS // max(width, 1), 1))
    ]
    bias = np.full(outputs, _RESTING_SCORE, np.float32)
    return SparseLinear(
        sparse.hstack([sparse.csr_array((width, 0), dtype=np.float32), *blocks], format="csr"), bias
    )


def _batch(matrix: Sparse, targets: Sparse) -> _Batch:
    used = np.zeros(matrix.shape[1], np.bool_)
    used[matrix.indices] = True
    places = (np.cumsum(used, dtype=np.int32) - 1)[matrix.indices]
    shape = (matrix.shape[0], used.sum())
    narrow = sparse.csr_array((matrix.data, places, matrix.indptr), shape=shape)
    return _Batch(np.flatnonzero(used), narrow, targets)


def _descend(
    visits: list[_Batch], width: int, block: slice, on_progress: Callable[[float], None]
) -> Floats:
    weights = np.zeros((width, block.stop - block.start), np.float32)
    effort = np.full(width, _DAMPING, np.float32)
    for step, (terms, matrix, targets) in enumerate(visits):
        on_progress(step / len(visits))
        local, wanted = weights.take(terms, axis=0), targets[:, block].toarray()
        scores = matrix @ local + _RESTING_SCORE
        errors = np.maximum(1 + scores, 0) * (wanted == 0) - np.maximum(1 - scores, 0) * wanted
        slope = matrix.T @ errors
        effort[terms] += np.einsum("ij,ij->i", slope, slope)
        slope *= (_RATE * (1 - step / len(visits)) / np.sqrt(effort[terms]))[:, None]
        local -= slope
        weights[terms] = local
    return weights
