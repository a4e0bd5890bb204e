"""Learns a vector for each term, so that a paper's sum of them lies near its categories' sums.

A contrastive loss, in which the other categories of a batch are the wrong answers, so that a step
costs the same for any number of categories.
"""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from kbq.learning.numeric.arrays import Floats, Ints, Sparse, batches, unit_rows
from kbq.learning.numeric.compiled import Rows, compiled, prefetch, rows_of
from kbq.learning.numeric.vector_search import prefetch_vector, weighted_sums

_DIMENSIONS = 160
_BATCH = 512
_RATE, _INVERSE_TEMPERATURE, _DROPOUT = 0.07, 18.0, 0.2
_LEAST_PASSES, _MOST_PASSES = 4, 8


def fit_embedding(
    papers: Sparse, names: Sparse, labels: Sparse, seed: int, on_progress: Callable[[float], None]
) -> tuple[Floats, Floats]:
    """`papers` and the categories' `names` are rows of terms, and `labels` is (papers, categories).

    Returns (terms, dimensions), and (categories, dimensions) with rows of length one.
    """
    generator, (size, width) = np.random.default_rng(seed), papers.shape
    # A category has a vector of its own too, which counts for more as it gains papers.
    own = 0.5 * np.minimum(np.log1p(np.bincount(labels.indices, minlength=labels.shape[1])), 3)
    categories = sparse.hstack([names, sparse.diags_array(own.astype(np.float32))], format="csr")
    table = generator.standard_normal((categories.shape[1], _DIMENSIONS), np.float32)
    table[:width] /= _DIMENSIONS**0.5
    table[width:] /= 10 * _DIMENSIONS**0.5
    accumulators = np.full(len(table), 1e-4, np.float32)
    passes = int(np.clip(round(1000 / size**0.5), _LEAST_PASSES, _MOST_PASSES))
    steps = [
        order[part]
        for order in (generator.permutation(size) for _ in range(passes))
        for part in batches(size, min(_BATCH, size // 8 + 1))
    ]
    for step, rows in enumerate(steps):
        on_progress(step / len(steps))
        batch, right = papers[rows], labels[rows]
        batch.data *= generator.random(batch.nnz, np.float32) > _DROPOUT
        batch.eliminate_zeros()
        rivals = np.union1d(right.indices, generator.integers(0, labels.shape[1], len(rows) // 2))
        sides = (batch, categories[rivals])
        sums = [weighted_sums(side, table) for side in sides]
        for side, gradient in zip(sides, _gradients(sums, right, rivals), strict=True):
            _adagrad(rows_of(side), gradient, table, accumulators)
    return table[:width], unit_rows(weighted_sums(categories, table))


def _gradients(sums: list[Floats], right: Sparse, rivals: Ints) -> list[Floats]:
    """Of the loss, by the sums. Each right category competes with the wrong ones only."""
    papers = sums[0]
    units = list(map(unit_rows, sums))
    odds = (_INVERSE_TEMPERATURE * units[0]) @ units[1].T
    np.exp(odds, out=odds)
    rows = np.repeat(np.arange(len(papers)), np.diff(right.indptr))
    cells = rows, np.searchsorted(rivals, right.indices)
    for_right, odds[cells] = odds[cells], 0
    for_wrong = odds.sum(axis=1)[rows]
    pulls = right.data / np.sqrt(right.sum(axis=1))[rows] / (for_right + for_wrong)
    odds *= np.bincount(rows, pulls, len(papers)).astype(np.float32)[:, None]
    odds[cells] = -pulls * for_wrong
    gradients = []
    for total, unit, gradient in zip(
        sums, units, (odds @ units[1], odds.T @ units[0]), strict=True
    ):
        gradient -= unit * np.einsum("ij,ij->i", gradient, unit)[:, None]
        gradients.append(gradient / (np.linalg.norm(total, axis=1, keepdims=True) + 1e-3))
    return gradients


@compiled
def _adagrad(rows: Rows, gradients: Floats, table: Floats, accumulators: Floats) -> None:
    starts, terms, values = rows
    for row in range(len(gradients)):
        gradient = gradients[row]
        size = np.float32(np.mean(gradient * gradient))
        for at in range(starts[row], starts[row + 1]):
            term, ahead = terms[at], terms[min(at + 4, len(terms) - 1)]
            prefetch_vector(table, ahead)
            prefetch(accumulators, ahead)
            accumulators[term] += size * values[at] ** 2
            step = np.float32(_RATE * values[at] / np.sqrt(accumulators[term]))
            vector = table[term]
            for axis in range(len(gradient)):
                vector[axis] -= step * gradient[axis]
