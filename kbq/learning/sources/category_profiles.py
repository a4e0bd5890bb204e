"""How like a paper is to what the scheme and the knowledge bases say of each category."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, unit_rows
from kbq.learning.numeric.linear import SparseLinear, strongest_in_rows
from kbq.learning.shapes import Axes, Places
from kbq.learning.task import Task
from kbq.learning.text.documents import Document, Documents
from kbq.learning.text.passages import SCHEME_SOURCE, term_profiles, vector_profiles

_TERMS_PER_CATEGORY = 1500
_TERMS_PER_ENTITY = 150
_LEAST_ENTITY_COSINE = 0.03
_ENTITIES_SHOWN = 3
# By terms: all that is said of a category, the scheme's own words, names alone. Then by vectors.
VIEWS = ("profile cosine", "own words cosine", "names cosine", "vector cosine")
TERM_VIEWS = 3


@stored("knowledge")
@dataclass(frozen=True)
class CategoryProfiles:
    terms: Annotated[SparseLinear, Axes("features", "3 * categories")]  # for each of the TERM_VIEWS
    centre: Annotated[Floats, Axes("dimensions")]  # of the library's vectors
    directions: Annotated[Floats, Axes("dimensions", "categories")]
    entity_names: Annotated[list[str], Axes("entities")]
    entity_categories: Annotated[Ints, Axes("entities"), Places("categories")]
    entity_terms: Annotated[Sparse, Axes("entities", "features")]

    @classmethod
    def fit(cls, task: Task) -> Self:
        passages = task.passages
        texts = task.features.transform_all(task.passage_words)
        named = Documents([Document(passage.name, "", passage.language) for passage in passages])
        names = task.features.transform(named.analysed_by(task.papers.analyser).words)
        views = [
            term_profiles(passages, texts),
            term_profiles(passages, texts, SCHEME_SOURCE),
            term_profiles(passages, names),
        ]
        weights = strongest_in_rows(sparse.vstack(views, format="csr"), _TERMS_PER_CATEGORY)
        centre = task.papers.embedded.mean(axis=0)
        known = task.passage_vectors.any(axis=1, keepdims=True)
        vectors = vector_profiles(passages, unit_rows(task.passage_vectors - centre) * known)
        linked = [
            place for place, passage in enumerate(passages) if passage.source != SCHEME_SOURCE
        ]
        return cls(
            SparseLinear(weights.T.tocsr(), np.zeros(weights.shape[0], np.float32)),
            centre,
            unit_rows(vectors - vectors.mean(axis=0)).T,
            [passages[place].name for place in linked],
            np.array([passages[place].category for place in linked], np.int32),
            strongest_in_rows(texts[linked], _TERMS_PER_ENTITY),
        )

    def centred(self, vectors: Floats) -> Floats:
        return unit_rows(vectors - self.centre)

    def cosines(self, matrix: Sparse, centred: Floats) -> list[Floats]:
        """A (papers, categories) array for each view of terms, and one for vectors."""
        return [*np.hsplit(self.terms(matrix), TERM_VIEWS), centred @ self.directions]

    def entities_behind(self, paper: Sparse, category: int) -> list[str]:
        own = np.flatnonzero(self.entity_categories == category)
        cosines = self.entity_terms[own][:, paper.indices] @ paper.data
        best = [own[at] for at in np.argsort(-cosines) if cosines[at] >= _LEAST_ENTITY_COSINE]
        return list(dict.fromkeys(self.entity_names[at] for at in best))[:_ENTITIES_SHOWN]
