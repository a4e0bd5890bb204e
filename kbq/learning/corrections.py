"""Learns from papers of which nothing is known but a tag that is wrong.

A category sinks in the ranking of a text that is much more like the papers from which cataloguers
removed it than like those that have it. The comparison is Rocchio's, of two centroids.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.candidates import IMPOSSIBLE, NONE, Candidates, values_at
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, unit_sparse_rows
from kbq.learning.shapes import Axes
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.learning.text.features import Features

_MOST_EXAMPLES = 50  # of a category's labelled papers, the newest


@stored("corrections")
@dataclass(frozen=True)
class Corrections:
    features: Annotated[Features, Axes("stems", "stems")]
    # The wrong papers' centroid, less the right.
    contrasts: Annotated[Sparse, Axes("categories", "stems")]
    # Between these two differences of cosines, a category sinks from its place to the last.
    least: float = 0.1
    most: float = 0.35

    @classmethod
    def fit(cls, task: Task, rows: Ints) -> Self | None:
        """It learns from the labels of `rows` only."""
        if not task.wrong_tags:
            return None
        wrong, right = defaultdict[int, list[int]](list), defaultdict[int, list[int]](list)
        entries = [document for document, _ in task.wrong_tags]
        for place, (_, columns) in enumerate(task.wrong_tags):
            for column in columns:
                wrong[column].append(place)
        for row in rows[::-1].tolist():
            labels = task.labels[row]
            if wanted := [c for c in labels if c in wrong and len(right[c]) < _MOST_EXAMPLES]:
                entries.append(task.papers.entries[row])
                for column in wanted:
                    right[column].append(len(entries) - 1)
        documents = Documents(entries, analyser=task.papers.analyser)
        words = [part.words for part in documents.in_batches()]
        features = Features.fit(words, pairs=False)
        matrix, width = features.transform_all(words), len(task.categories)
        return cls(features, _centroids(wrong, matrix, width) - _centroids(right, matrix, width))

    def demotions(self, documents: Documents, columns: Ints) -> Floats:
        """Returns how far each candidate sinks, from 0 to 1."""
        differences = sparse.csr_array(self.features.transform(documents.words) @ self.contrasts.T)
        excess = values_at(differences, columns) - self.least
        return np.asarray(np.clip(excess / (self.most - self.least), 0, 1))


def demoted(candidates: Candidates, demotions: Floats) -> Candidates:
    def lower(scores: Floats) -> Floats:
        possible = (candidates.columns != NONE) & (scores > IMPOSSIBLE / 2)
        last = np.where(possible, scores, scores.max()).min(axis=1, keepdims=True)
        return np.where(possible, scores - demotions * (scores - last), scores)

    return Candidates(candidates.columns, *map(lower, candidates[1:]))


def _centroids(members: dict[int, list[int]], matrix: Sparse, width: int) -> Sparse:
    columns = [column for column, places in members.items() for _ in places]
    places = list(chain.from_iterable(members.values()))
    marks = (np.ones(len(places), np.float32), (columns, places))
    sums = sparse.csr_array(marks, shape=(width, matrix.shape[0])) @ matrix
    return unit_sparse_rows(sparse.csr_array(sums))
