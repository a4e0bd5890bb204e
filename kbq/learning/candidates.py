"""What a method says about a batch of papers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from kbq.learning.numeric.arrays import Floats, Ints, Sparse, best_columns

# The score of a category that a method knows nothing about.
IMPOSSIBLE = -1e4
NONE = -1  # the column in the places that a paper has no candidate for


class Candidates(NamedTuple):
    """(papers, candidates) arrays. Scores are higher for likelier, and may be the same array."""

    columns: Ints  # places among the model's categories
    primary: Floats  # for being ranked first
    membership: Floats  # for being one of the paper's categories

    @classmethod
    def of_all(cls, primary: Floats, membership: Floats) -> "Candidates":
        """From scores for every category."""
        return cls(np.broadcast_to(np.arange(primary.shape[1]), primary.shape), primary, membership)

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        width = max(part.columns.shape[1] for part in parts)

        def stacked(arrays: Sequence[Floats], filler: float) -> Floats:
            gaps = (((0, 0), (0, width - one.shape[1])) for one in arrays)
            pairs = zip(arrays, gaps, strict=True)
            return np.vstack([np.pad(one, gap, constant_values=filler) for one, gap in pairs])

        return cls._make(map(stacked, zip(*parts, strict=True), (NONE, IMPOSSIBLE, IMPOSSIBLE)))

    def at(self, places: Ints) -> "Candidates":
        return Candidates._make(np.take_along_axis(one, places, axis=1) for one in self)

    def best(self, count: int | None) -> "Candidates":
        if count is None or self.columns.shape[1] <= count:
            return self
        return self.at(best_columns(self.primary, count))


def values_at(matrix: Sparse, columns: Ints) -> Floats:
    """Each row's values in the columns beside it, with 0 for `NONE`."""
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    if not len(rows):
        return np.zeros(columns.shape, np.float32)
    values = matrix[rows, np.maximum(columns, 0).ravel()].reshape(columns.shape)
    return np.asarray(values * (columns != NONE), np.float32)
