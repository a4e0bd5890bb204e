"""Array types and the few operations that every method needs."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

Floats: TypeAlias = NDArray[np.floating[Any]]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Sparse: TypeAlias = sparse.csr_array

# Small enough that a batch's intermediate arrays stay in the processor's cache.
BATCH = 2000
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


def batches(length: int, size: int = BATCH) -> Iterator[slice]:
    for start in range(0, length, size):
        yield slice(start, min(start + size, length))


def unit_rows(matrix: Floats) -> Floats:
    """Scale each row to length one. Rows of zeros stay as they are."""
    lengths = np.linalg.norm(matrix, axis=1, keepdims=True)
    scaled: Floats = matrix / np.maximum(lengths, 1e-12)
    return scaled


def unit_sparse_rows(matrix: Sparse) -> Sparse:
    """`unit_rows` for a sparse matrix, in place."""
    sizes = np.diff(matrix.indptr)
    filled = sizes > 0
    lengths = np.sqrt(np.add.reduceat(matrix.data**2, matrix.indptr[:-1][filled]))
    matrix.data /= np.repeat(np.maximum(lengths, 1e-12), sizes[filled])
    return matrix


def with_values(matrix: Sparse, values: Floats | None = None) -> Sparse:
    """Returns the same cells with these values, or ones. SciPy would first sort every row."""
    values = np.ones_like(matrix.data) if values is None else values
    return sparse.csr_array((values, matrix.indices.copy(), matrix.indptr.copy()), matrix.shape)


def with_columns(matrix: Sparse, columns: Ints, width: int) -> Sparse:
    """Moves each cell to the column given for it, and leaves out those with a negative one."""
    kept = np.flatnonzero(columns >= 0)
    starts = np.searchsorted(kept, matrix.indptr).astype(np.int32)
    return sparse.csr_array((matrix.data[kept], columns[kept], starts), (matrix.shape[0], width))


def row_sizes(matrix: Sparse, rows: Ints) -> Ints:
    """Counts the cells in these rows."""
    return np.asarray(matrix.indptr[1:][rows] - matrix.indptr[:-1][rows])


def count_matrix(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Sparse:
    """Count how often each (row, column) occurs. Negative columns are left out."""
    known, bits = columns >= 0, int(shape[1]).bit_length()
    # Narrow numbers sort twice as fast.
    kind: Any = np.int32 if shape[0] << bits < 1 << 31 else np.int64
    cells = np.sort((rows[known].astype(kind) << bits) | columns[known].astype(kind))
    firsts = np.flatnonzero(np.diff(cells, prepend=kind(-1)))
    counts = np.diff(firsts, append=len(cells)).astype(np.float32)
    cells = cells[firsts]
    starts = np.searchsorted(cells, np.arange(shape[0] + 1, dtype=kind) << bits)
    indices = (cells & ((1 << bits) - 1)).astype(np.int32)
    return sparse.csr_array((counts, indices, starts.astype(np.int32)), shape=shape)


def places_in(known: Ints, wanted: Ints) -> Ints:
    """Return where each wanted number stands among the known, which are in order, or else -1."""
    if not len(known):
        return np.full(wanted.shape, -1)
    places = np.minimum(np.searchsorted(known, wanted), len(known) - 1)
    return np.where(known[places] == wanted, places, -1)


class Numbering(NamedTuple):
    """This is `places_in` by a table, for numbers that are themselves places, or -1."""

    places: Ints  # the last one stands for -1, and for all later numbers

    @classmethod
    def of(cls, known: Ints) -> Self:
        places = np.full(int(known.max(initial=0)) + 2, -1, np.int32)
        places[known] = np.arange(len(known))
        return cls(places)

    def __call__(self, wanted: Ints) -> Ints:
        return np.asarray(self.places[np.minimum(wanted, len(self.places) - 1)])


def hash_slots(keys: Ints, bits: int) -> Ints:
    """Fibonacci hashing of 64-bit keys: the top bits of the product are the slot."""
    return ((keys.view(np.uint64) * _GOLDEN_RATIO) >> np.uint64(64 - bits)).view(np.int64)


def softmax(logits: Floats) -> Floats:
    # The floor keeps the shares from being denormal, which slows every product with them.
    floored = np.maximum(logits, logits.max(axis=1, keepdims=True) - 40)
    shares: Floats = special.softmax(floored, axis=1)
    return shares


def best_columns(scores: Floats, count: int) -> Ints:
    """The columns of each row's highest scores, best first."""
    if scores.shape[1] <= 8 * count:
        return np.argsort(-scores, axis=1, kind="stable")[:, :count]
    best = np.sort(np.argpartition(-scores, count, axis=1)[:, :count], axis=1)
    order = np.argsort(-np.take_along_axis(scores, best, axis=1), axis=1, kind="stable")
    return np.take_along_axis(best, order, axis=1)
