"""Categories as vectors of terms, compared with a paper by cosine.

The four approaches of "Integrating a Lexical Database and a Training Collection for Text
Categorization" (ACL W97-0806).
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.candidates import Candidates
from kbq.learning.method import Method
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, count_matrix, unit_sparse_rows
from kbq.learning.shapes import Axes
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.learning.text.words import Words, hashed
from kbq.records import Category
from kbq.tokens import content_stems

Weights = list[dict[str, float]]  # per category, by term
_LONGEST_GLOSS = 5


def term_of(name: str) -> str:
    return " ".join(content_stems(name))


class TermCounter:
    """Counts a fixed list of terms, in which a phrase is one term and its words are not others."""

    def __init__(self, terms: Sequence[str]) -> None:
        self._numbers = {term: number for number, term in enumerate(terms)}

    @cached_property
    def _longest(self) -> dict[str, int]:
        """For each stem that starts a phrase, the most words that such a phrase has."""
        phrases = sorted((term.split() for term in self._numbers if " " in term), key=len)
        return {phrase[0]: len(phrase) for phrase in phrases}

    def __call__(self, words: Words) -> Sparse:
        """(texts, terms). The longest phrase wins."""
        columns, lengths = words.look_up(self._numbers), words.look_up(self._longest)
        distinct = words.stems_as_in(self._numbers)
        stems, rows = [distinct[at] for at in words.positions.tolist()], words.rows.tolist()
        free = 0
        for start in np.flatnonzero(lengths > 0).tolist():
            for end in range(min(start + lengths[start], len(stems)), start + 1, -1):
                number = self._numbers.get(" ".join(stems[start:end]))
                if number is not None and start >= free and rows[start] == rows[end - 1]:
                    columns[start], columns[start + 1 : end], free = number, -1, end
                    break
        return count_matrix(words.rows, columns, (words.size, len(self._numbers)))


@dataclass(frozen=True)
class TermSettings:
    """The paper has 286 terms, 0.01 to 0.1 and any presence, which suit its 135 categories."""

    terms: int = 5000
    fewest_categories: float = 0.01  # the share of the categories that must hold a term
    most_categories: float = 0.25
    presence: float = 0.02  # the share of a category's papers in which it holds a term


@dataclass(frozen=True)
class _VectorSpace(Method):
    terms: Annotated[list[str], Axes("terms")]
    idf: Annotated[Floats, Axes("terms")]
    categories: Annotated[Sparse, Axes("terms", "categories")]  # with columns of length one

    scale = 8.0

    @classmethod
    def _of(cls, task: Task, weights: Weights) -> Self:
        terms = sorted({term for by_term in weights for term in by_term})
        numbers = {term: number for number, term in enumerate(terms)}
        matrix = sparse.dok_array((len(weights), len(terms)), dtype=np.float32)
        for place, by_term in enumerate(weights):
            for term, weight in by_term.items():
                matrix[place, numbers[term]] = weight
        uses = np.bincount(_counts(task, terms).indices, minlength=len(terms))
        # The added one keeps a term that every paper has from vanishing.
        idf = np.log2((len(task.papers) + 1) / np.maximum(uses, 1)).astype(np.float32)
        return cls(terms, idf, unit_sparse_rows(matrix.tocsr()).T.tocsr())

    def anonymous(self) -> Self:
        return replace(self, terms=[" ".join(hashed(term.split())) for term in self.terms])

    @cached_property
    def _count(self) -> TermCounter:
        return TermCounter(self.terms)

    def score(self, documents: Documents) -> Candidates:
        matrix = self._count(documents.words)
        matrix.data *= self.idf[matrix.indices]
        cosines = (unit_sparse_rows(matrix) @ self.categories).toarray()
        return Candidates.of_all(cosines, cosines)


@stored("vsm-direct")
@dataclass(frozen=True)
class VsmDirect(_VectorSpace):
    uses_unlabelled, needs_labels = True, False

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: Any) -> Self:
        return cls._of(task, [_ones(_own_names(category)) for category in task.categories])


@stored("vsm-wordnet")
@dataclass(frozen=True)
class VsmWordnet(_VectorSpace):
    uses_knowledge, uses_unlabelled, needs_labels = True, True, False
    needs_sources = ("wordnet",)

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: Any) -> Self:
        return cls._of(task, _synonyms(task))


@stored("vsm-training")
@dataclass(frozen=True)
class VsmTraining(_VectorSpace):
    Settings = TermSettings

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: TermSettings) -> Self:
        return cls._of(task, _training_terms(task, rows, settings))


@stored("vsm-integrated")
@dataclass(frozen=True)
class VsmIntegrated(_VectorSpace):
    Settings = TermSettings
    uses_knowledge = True
    needs_sources = ("wordnet",)

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: TermSettings) -> Self:
        synonyms = _synonyms(task)
        terms = sorted({term for of_category in synonyms for term in of_category})
        occurring = {terms[column] for column in np.unique(_counts(task, terms)[rows].indices)}
        weights: Weights = []
        for named, learnt in zip(synonyms, _training_terms(task, rows, settings), strict=True):
            weights.append({})
            for part in ({term: 1.0 for term in named if term in occurring}, learnt):
                total = sum(part.values())
                for term, weight in part.items():
                    weights[-1][term] = weights[-1].get(term, 0) + weight / total
        return cls._of(task, weights)


def _own_names(category: Category) -> list[str]:
    """A description of a few words spells out a code such as "acq"."""
    names = [category.name, *category.synonyms]
    if len(category.description.split()) <= _LONGEST_GLOSS:
        names.append(category.description)
    return [part for name in names for part in re.split(r"[,/]| and ", name)]


def _ones(names: Sequence[str]) -> dict[str, float]:
    return dict.fromkeys(filter(None, map(term_of, names)), 1.0)


def _synonyms(task: Task) -> Weights:
    names = [_own_names(category) for category in task.categories]
    for own, links in zip(names, task.links, strict=False):
        own += [name for link in links for name in (link.entity.name, *link.entity.aliases)]
    return list(map(_ones, names))


def _counts(task: Task, terms: Sequence[str]) -> Sparse:
    return sparse.vstack(list(map(TermCounter(terms), task.words)), format="csr")


def _training_terms(task: Task, rows: Ints, settings: TermSettings) -> Weights:
    stems, members = task.features.stems, task.label_matrix[rows].T.tocsr()
    counts, size = _counts(task, stems)[rows], members.shape[0]
    needed = settings.presence * members.sum(axis=1)
    papers = (members @ counts.sign()).tocoo()
    holds = sparse.csr_array((papers.data >= needed[papers.row], papers.coords), papers.shape)
    holders = holds.sum(axis=0)
    fewest = max(1, math.ceil(settings.fewest_categories * size))
    most = min(max(fewest, settings.most_categories * size), size - 1)
    eligible = np.flatnonzero((holders >= fewest) & (holders <= most))
    by_papers = np.argsort(-counts.sign().sum(axis=0)[eligible], kind="stable")
    chosen = eligible[by_papers[: settings.terms]]
    table = (members @ counts[:, chosen]).multiply(holds[:, chosen]).tocoo()
    weights: Weights = [{} for _ in range(size)]
    for place, column, count in zip(table.row, chosen[table.col], table.data, strict=True):
        if count:
            weights[place][stems[column]] = float(count * math.log2(size / holders[column]))
    return weights
