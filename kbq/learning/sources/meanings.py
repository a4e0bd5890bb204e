"""Categories that lie near a paper in the encoder's space, by their names and by their papers."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self, cast

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Numbering, unit_rows
from kbq.learning.numeric.vector_search import VectorIndex
from kbq.learning.shapes import Axes, Between, Places
from kbq.learning.sources.contract import (
    Proposal,
    Query,
    Signals,
    Source,
    has_many_labels,
    weighted_labels,
    with_gaps,
)
from kbq.learning.task import Task
from kbq.learning.text.passages import vector_profiles

_DIMENSIONS = 128
_SAMPLE = 20_000
_FEW_PROBES = 6


@stored("meanings")
@dataclass(frozen=True)
class Meanings(Source):
    """By their names, descriptions and entities."""

    centre: Annotated[Floats, Axes("dimensions")]
    projection: Annotated[Floats, Axes("dimensions", "components")]
    categories: Annotated[VectorIndex, Axes("categories", "components")]
    proposed: int = 30
    weight: float = 0.5

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        return task.cached(cls._without_labels)

    @classmethod
    def _without_labels(cls, task: Task) -> Self:
        papers = task.papers.embedded[:: len(task.papers) // _SAMPLE + 1]
        centre, known = papers.mean(axis=0), task.passage_vectors.any(axis=1, keepdims=True)
        usual = task.passage_vectors.sum(axis=0) / np.float32(known.sum() + 1)
        names = task.passage_vectors - usual * known
        sample = np.vstack([papers - centre, names[:: len(names) // len(papers) + 1]])
        sizes, axes = np.linalg.eigh(sample.T @ sample / len(sample))
        # Partly evened out, so that the few broad themes do not drown the fine differences.
        projection = (axes * (np.abs(sizes) + sizes.mean()) ** -0.25)[:, -_DIMENSIONS:]
        vectors = vector_profiles(task.passages, unit_rows(names @ projection))
        return cls(centre, projection, _index(vectors, task))

    def projected(self, vectors: Floats) -> Floats:
        known = vectors.any(axis=1, keepdims=True)
        return unit_rows((vectors - self.centre) @ self.projection) * known

    def propose(self, query: Query) -> Proposal:
        vectors = self.projected(query.documents.embedded)

        def signals(columns: Ints) -> Signals:
            return with_gaps({"meaning": self.categories.cosines(vectors, columns)})

        return Proposal(
            [(self.categories.search(vectors, self.proposed).items, self.weight)], signals
        )


@stored("typical-meanings")
@dataclass(frozen=True)
class TypicalMeanings(Source):
    """By the mean of their papers, which an encoder may carry to other languages."""

    needs_labels = True

    centre: Annotated[Floats, Axes("dimensions")]
    projection: Annotated[Floats, Axes("dimensions", "components")]
    seen: Annotated[Ints, Axes("seen"), Places("categories")]  # those that have papers
    categories: Annotated[VectorIndex, Axes("seen", "components")]
    proposed: Annotated[int, Between(0, 256)] = 20
    weight: float = 0.5

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        meanings, labels = cast(Meanings, earlier["meanings"]), weighted_labels(task, rows)
        seen = np.unique(labels.indices)
        sums = labels[:, seen].T @ meanings.projected(task.papers.embedded[rows])
        vectors = unit_rows(sums + meanings.categories.vectors[seen].astype(np.float32) / 2)
        source = cls(meanings.centre, meanings.projection, seen, _index(vectors, task))
        # The learnt space finds the same, but only in the languages of the labelled papers.
        crosses_languages = task.encoder and task.encoder.languages
        return (
            replace(source, proposed=0)
            if has_many_labels(task) and not crosses_languages
            else source
        )

    @cached_property
    def _seen_places(self) -> Numbering:
        return Numbering.of(self.seen)

    def propose(self, query: Query) -> Proposal:
        vectors = unit_rows((query.documents.embedded - self.centre) @ self.projection)

        def signals(columns: Ints) -> Signals:
            places = self._seen_places(columns)
            return with_gaps({"typical": self.categories.cosines(vectors, places)})

        if not self.proposed:
            return Proposal([], signals)
        found = self.categories.search(vectors, self.proposed).items
        return Proposal([(np.where(found < 0, -1, self.seen[found]), self.weight)], signals)


def _index(vectors: Floats, task: Task) -> VectorIndex:
    return VectorIndex.fit(vectors, task.seed, _FEW_PROBES if has_many_labels(task) else None)
