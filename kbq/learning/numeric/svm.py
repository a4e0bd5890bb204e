"""Many one-against-the-rest linear SVMs, fitted together in a few passes over the papers.

Adagrad on the squared hinge loss. A paper reads and writes only the weights of the terms that it
has, and every output shares that work.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from kbq.learning.numeric.arrays import Floats, Ints, Sparse, batches
from kbq.learning.numeric.compiled import Rows, compiled, rows_of
from kbq.learning.numeric.linear import MAX_WEIGHTS, SparseLinear, strongest

# Outputs are fitted in blocks of this many weights, which bounds the memory.
_BLOCK_WEIGHTS = 64_000_000
_RATE = 1.5
_INITIAL_ACCUMULATOR = 5.0  # keeps a rare term's first steps short, in place of a penalty
_FIXED_BIAS = -1.0
_PAPERS_AT_ONE_RATE = 200


def fit_svms(
    matrix: Sparse, rows: Ints, targets: Sparse, seed: int, on_progress: Callable[[float], None]
) -> SparseLinear:
    """`targets` is (rows, outputs): the weight of each positive example. The rest are negative."""
    generator = np.random.default_rng(seed)
    passes = int(np.clip(round((300_000 / max(len(rows), 1)) ** 0.5), 2, 10))
    order = np.concatenate([generator.permutation(len(rows)) for _ in range(passes)])
    width, outputs = matrix.shape[1], targets.shape[1]
    papers, blocks = rows_of(matrix), [sparse.csr_array((width, 0), dtype=np.float32)]
    for block in batches(outputs, max(_BLOCK_WEIGHTS // max(width, 1), 1)):
        weights = np.zeros((width, block.stop - block.start), np.float32)
        accumulators = np.full(width, _INITIAL_ACCUMULATOR, np.float32)
        wanted = rows_of(targets[:, block])
        for part in batches(len(order), min(_PAPERS_AT_ONE_RATE, len(rows) // 5 + 1)):
            on_progress(done := part.start / len(order))
            places = order[part]
            rate = _RATE * (1 - done)
            _descend(
                papers, rows[places].astype(np.int64), wanted, places, rate, weights, accumulators
            )
        blocks.append(strongest(weights, MAX_WEIGHTS * weights.shape[1] // outputs))
    bias = np.full(outputs, _FIXED_BIAS, np.float32)
    return SparseLinear(sparse.hstack(blocks, format="csr"), bias)


@compiled
def _descend(
    papers: Rows,
    rows: Ints,
    targets: Rows,
    places: Ints,
    rate: float,
    weights: Floats,
    accumulators: Floats,
) -> None:
    """One step for each of `rows`, whose targets are at `places`."""
    (starts, terms, values), (target_starts, positives, worth) = papers, targets
    outputs = weights.shape[1]
    scores, errors = np.empty(outputs, np.float32), np.empty(outputs, np.float32)
    for visit, row in enumerate(rows):
        scores[:] = _FIXED_BIAS
        for at in range(starts[row], starts[row + 1]):
            term, value = terms[at], values[at]
            for output in range(outputs):
                scores[output] += value * weights[term, output]
        for output in range(outputs):
            errors[output] = max(1 + scores[output], 0)
        for at in range(target_starts[places[visit]], target_starts[places[visit] + 1]):
            errors[positives[at]] = -worth[at] * max(1 - scores[positives[at]], 0)
        size = np.sum(errors * errors)
        for at in range(starts[row], starts[row + 1]):
            term, value = terms[at], values[at]
            accumulators[term] += value * value * size
            step = np.float32(rate * value / np.sqrt(accumulators[term]))
            for output in range(outputs):
                weights[term, output] -= step * errors[output]
