"""A linear SVM for each of very many outputs, each fitted on its own few examples.

Dual coordinate descent on the squared hinge loss (Hsieh et al., 2008), for rows of length one.
"""

import numpy as np

from kbq.learning.numeric.arrays import Floats, Ints, Sparse
from kbq.learning.numeric.compiled import Rows, compiled, matrix_of, rows_of
from kbq.learning.numeric.sparse_search import nth_largest

_PASSES = 3
_RIDGE = 0.5  # one over twice the cost
_FIXED_BIAS = -1.0
_LEAST_WEIGHT = 0.01


def fit_svms(matrix: Sparse, examples: Sparse, most_weights: Ints, seed: int) -> Sparse:
    """(outputs, terms). `examples` is (outputs, rows), with 1 for right and -1 for wrong ones."""
    limits = np.asarray(most_weights, np.int64)
    fitted = _fit(rows_of(matrix), matrix.shape[1], rows_of(examples), limits, seed)
    return matrix_of(fitted, matrix.shape[1])


@compiled
def _fit(matrix: Rows, width: int, examples: Rows, limits: Ints, seed: int) -> Rows:
    np.random.seed(seed)
    example_starts, example_rows, signs = examples
    starts = np.zeros(len(limits) + 1, np.int64)
    terms, values = np.empty(limits.sum(), np.int32), np.empty(limits.sum(), np.float32)
    weights = np.zeros(width, np.float32)
    used, found = np.empty(width, np.int32), np.empty(width, np.float32)
    for output, limit in enumerate(limits):
        first, last = example_starts[output], example_starts[output + 1]
        _descend(matrix, example_rows[first:last], signs[first:last], weights)
        count = _collect(matrix, example_rows[first:last], weights, used, found)
        sizes = np.abs(found[:count])
        floor = nth_largest(sizes, limit + 1) if count > limit else 0
        end = starts[output]
        for at in np.flatnonzero(sizes > floor):
            terms[end], values[end] = used[at], found[at]
            end += 1
        starts[output + 1] = end
    return starts, terms[: starts[-1]], values[: starts[-1]]


@compiled
def _descend(matrix: Rows, rows: Ints, signs: Floats, weights: Floats) -> None:
    starts, terms, values = matrix
    duals, order = np.zeros(len(rows)), np.arange(len(rows))
    for _ in range(_PASSES):
        np.random.shuffle(order)
        for example in order:
            first, last = starts[rows[example]], starts[rows[example] + 1]
            score = np.float32(_FIXED_BIAS)
            for at in range(first, last):
                score += weights[terms[at]] * values[at]
            gradient = signs[example] * score - 1 + _RIDGE * duals[example]
            change = max(-gradient / (1 + _RIDGE), -duals[example])
            if change:
                duals[example] += change
                step = np.float32(change * signs[example])
                for at in range(first, last):
                    weights[terms[at]] += step * values[at]


@compiled
def _collect(matrix: Rows, rows: Ints, weights: Floats, used: Ints, found: Floats) -> int:
    """Moves the weights that matter to `used` and `found`, and leaves `weights` at zero."""
    starts, terms, _ = matrix
    count = 0
    for row in rows:
        for term in terms[starts[row] : starts[row + 1]]:
            if abs(weights[term]) > _LEAST_WEIGHT:
                used[count], found[count] = term, weights[term]
                count += 1
            weights[term] = 0
    return count
