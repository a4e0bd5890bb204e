"""Categories that lie near a paper in the encoder's space, by their names and by their papers."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.methods.hybrid.thesaurus.source import Offer, Query, Signals, with_gaps
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, unit_rows
from kbq.learning.numeric.vector_search import VectorIndex
from kbq.learning.task import Task
from kbq.learning.text.passages import vector_profiles

_DIMENSIONS = 128
_SAMPLE = 20_000


@stored("meanings")
@dataclass(frozen=True)
class Meanings:
    """By their names, descriptions and entities."""

    centre: Floats
    projection: Floats  # (the encoder's dimensions, fewer)
    categories: VectorIndex
    found: int = 30
    say: float = 0.5

    @classmethod
    def fit(cls, task: Task) -> Self:
        papers = task.papers.embedded[:: len(task.papers) // _SAMPLE + 1]
        centre, known = papers.mean(axis=0), task.passage_vectors.any(axis=1, keepdims=True)
        usual = task.passage_vectors.sum(axis=0) / np.float32(known.sum() + 1)
        names = task.passage_vectors - usual * known
        sample = np.vstack([papers - centre, names[:: len(names) // len(papers) + 1]])
        sizes, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        # Partly evened out, so that the few broad themes do not drown the fine differences.
        projection = (axes * (np.abs(sizes) + sizes.mean()) ** -0.25)[:, -_DIMENSIONS:]
        vectors = vector_profiles(task.passages, unit_rows(names @ projection))
        return cls(centre, projection, VectorIndex.fit(vectors, task.seed))

    def projected(self, vectors: Floats) -> Floats:
        known = vectors.any(axis=1, keepdims=True)
        return unit_rows((vectors - self.centre) @ self.projection) * known

    def __call__(self, query: Query) -> Offer:
        vectors = self.projected(query.documents.embedded)

        def signals(columns: Ints) -> Signals:
            return with_gaps(meaning=self.categories.cosines(vectors, columns))

        return Offer([(self.categories.search(vectors, self.found).items, self.say)], signals)


@stored("typical-meanings")
@dataclass(frozen=True)
class TypicalMeanings:
    """By the mean of their papers, which an encoder may carry to other languages."""

    centre: Floats
    projection: Floats
    seen: Ints  # the categories that have papers
    categories: VectorIndex  # of those
    found: int = 20
    say: float = 0.5

    @classmethod
    def fit(cls, task: Task, meanings: Meanings, rows: Ints, labels: Sparse) -> Self:
        seen = np.unique(labels.indices)
        sums = labels[:, seen].T @ meanings.projected(task.papers.embedded[rows])
        vectors = unit_rows(sums + meanings.categories.vectors[seen].astype(np.float32) / 2)
        return cls(meanings.centre, meanings.projection, seen, VectorIndex.fit(vectors, task.seed))

    def __call__(self, query: Query) -> Offer:
        vectors = unit_rows((query.documents.embedded - self.centre) @ self.projection)
        found = self.categories.search(vectors, self.found).items

        def signals(columns: Ints) -> Signals:
            places = places_among(self.seen, columns)
            return with_gaps(typical=self.categories.cosines(vectors, places))

        return Offer([(np.where(found < 0, -1, self.seen[found]), self.say)], signals)


def places_among(seen: Ints, columns: Ints) -> Ints:
    """-1 for a category that is not among them."""
    places = np.minimum(np.searchsorted(seen, columns), len(seen) - 1)
    return np.where(seen[places] == columns, places, -1)
