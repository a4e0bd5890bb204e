"""Drops the bits of a large array that tell nothing, so that a stored model compresses well."""

import numpy as np

from kbq.learning.numeric.arrays import Floats, Sparse, batches

_LEAST_NUMBERS = 500_000  # fewer take no room worth saving
_SIGNIFICANT_BITS = 3


def rounded_vectors(vectors: Floats, steps_per_deviation: float = 3) -> Floats:
    """Returns them in 16 bits, as multiples of a power of two. A cosine moves by about 0.01."""
    rounded = vectors.astype(np.float16)
    if vectors.size >= _LEAST_NUMBERS:
        deviation = vectors[:: len(vectors) // 10_000 + 1].std(dtype=np.float64) + 1e-6
        step = np.float32(2.0 ** np.round(np.log2(deviation / steps_per_deviation)))
        for part in batches(len(vectors)):
            rounded[part] = np.round(vectors[part] / step) * step + 0.0  # which leaves no -0.0
    return rounded


def rounded_weights(matrix: Sparse) -> Sparse:
    """In place: each keeps its sign and moves by an eighth at most, and columns come in order."""
    if matrix.nnz >= _LEAST_NUMBERS:
        matrix.sort_indices()
        fractions, exponents = np.frexp(matrix.data)
        levels = 1 << _SIGNIFICANT_BITS
        matrix.data = np.ldexp(np.round(fractions * levels) / levels, exponents)
    return matrix
