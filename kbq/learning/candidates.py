"""What a method says about a batch of papers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, batches, best_columns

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
            gaps = (((0, 0), (0, width - array.shape[1])) for array in arrays)
            pairs = zip(arrays, gaps, strict=True)
            return np.vstack([np.pad(array, gap, constant_values=filler) for array, gap in pairs])

        return cls._make(map(stacked, zip(*parts, strict=True), (NONE, IMPOSSIBLE, IMPOSSIBLE)))

    def at(self, places: Ints) -> "Candidates":
        return Candidates._make(np.take_along_axis(values, places, axis=1) for values in self)

    def best(self, count: int | None) -> "Candidates":
        if count is None or self.columns.shape[1] <= count:
            return self
        return self.at(best_columns(self.primary, count))


@stored("shortlisted")
@dataclass(frozen=True)
class Shortlisted:
    """Candidates that wait for a ranker: a score is its output times a weight, plus an offset.

    The last axis of `offsets` and `ranker_weights` is for being ranked first, and for applying.
    """

    columns: Ints  # (papers, candidates)
    names: list[str]  # of the signals. There are none where no ranker has a say
    signals: Floats  # (papers, candidates, names)
    offsets: Floats  # (papers, candidates, 2)
    ranker_weights: Floats  # (papers, 1, 2)

    @classmethod
    def unscored(cls, columns: Ints, signals: Mapping[str, Floats], names: Sequence[str]) -> Self:
        by_signal = np.empty((len(names), *columns.shape), np.float32)
        for place, name in enumerate(names):
            by_signal[place] = signals[name]
        return cls(
            columns,
            list(names),
            np.moveaxis(by_signal, 0, 2),
            np.zeros((*columns.shape, 2), np.float32),
            np.ones((len(columns), 1, 2), np.float32),
        )

    @classmethod
    def of(cls, candidates: Candidates) -> Self:
        """For scores that need no ranker."""
        scores = np.stack(candidates[1:], axis=2)
        return replace(cls.unscored(candidates.columns, {}, []), offsets=scores)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        arrays = ("columns", "signals", "offsets", "ranker_weights")
        joined = {name: np.concatenate([getattr(part, name) for part in parts]) for name in arrays}
        return cls(names=parts[0].names, **joined)

    def blended(self, ranker_share: float, otherwise: Floats) -> Self:
        """Leaves the ranker this share of each score, and takes the rest from `otherwise`."""
        # Where a source has taken the ranker's place, it may have chosen other candidates too.
        shares = np.where(self.ranker_weights == 0, 1, ranker_share).astype(np.float32)
        offsets = shares * self.offsets + (1 - shares) * otherwise
        return replace(self, offsets=offsets, ranker_weights=shares * self.ranker_weights)

    def compact(self, most: int) -> Self:
        """For keeping many: with at most so many candidates, or else with signals in 16 bits."""
        if not self.names:
            return self.of(self.scored(None).best(most))
        return replace(self, signals=self.signals.astype(np.float16, order="C"))

    def scored(self, ranker: Callable[[Floats], Floats] | None) -> Candidates:
        logits = self.offsets.copy()
        if ranker and self.names:
            for part in batches(len(logits), 100):  # which stay in the processor's cache
                logits[part] += self.ranker_weights[part] * ranker(self.signals[part])
        logits[self.columns == NONE] = IMPOSSIBLE
        return Candidates(self.columns, logits[..., 0], logits[..., 1])


def values_at(matrix: Sparse, columns: Ints) -> Floats:
    """Each row's values in the columns beside it, with 0 for `NONE`."""
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    if not len(rows):
        return np.zeros(columns.shape, np.float32)
    values = matrix[rows, np.maximum(columns, 0).ravel()].reshape(columns.shape)
    return np.asarray(values * (columns != NONE), np.float32)
