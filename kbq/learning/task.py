"""Everything that a method may learn from."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from kbq.learning.encoders.contract import Encoder
from kbq.learning.numeric.arrays import Floats, Ints, Sparse
from kbq.learning.policy.policies import PRIMARY, Policy
from kbq.learning.progress import Progress
from kbq.learning.text import passages
from kbq.learning.text.coverage import LanguageCoverage
from kbq.learning.text.documents import Document, Documents
from kbq.learning.text.features import Features
from kbq.learning.text.passages import Passage
from kbq.learning.text.words import Words
from kbq.records import Category, Link

_Derived = TypeVar("_Derived")


class Heading(NamedTuple):
    main: int  # a place in the categories
    subdivisions: tuple[tuple[str, str], ...]  # each with its MARC subfield code first


@dataclass
class Task:
    """What is derived from the text alone is cached here, since a method is fitted repeatedly."""

    categories: Sequence[Category]
    papers: Documents
    labels: Sequence[Sequence[int]]  # per paper, places in `categories`, the primary first
    dates: Sequence[str | None]
    seed: int = 0
    links: Sequence[Sequence[Link]] = ()  # per category
    encoder: Encoder | None = None  # the one that made the papers' vectors
    policy: Policy = PRIMARY
    language: str | None = None  # of the names that do not say theirs
    ids: Sequence[str] = ()  # the papers' own, by which evidence names them
    # Texts without labels, each with the places of the categories that are known to be wrong.
    wrong_tags: Sequence[tuple[Document, Sequence[int]]] = ()
    unjudged: Mapping[int, Sequence[int]] = field(default_factory=dict)  # neither right nor wrong
    # For some rows, it yields each smaller set of fields, the places of those rows that have it
    # among them, and their texts with only those fields.
    with_fewer_fields: Callable[[Ints], Iterable[tuple[str, list[int], Documents]]] | None = None
    # Per paper, where the scheme has subdivisions: its whole headings, the primary first.
    headings: Sequence[Sequence[Heading]] = ()
    progress: Progress = field(default_factory=Progress)
    _derived: dict[object, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.labels = list(map(self.policy.in_order, self.labels))
        self.links = self.links or [()] * len(self.categories)
        labelled = self.papers.take(row for row, labels in enumerate(self.labels) if labels)
        self.coverage = LanguageCoverage.of(
            self.categories, self.links, self.language, self.papers, labelled
        )
        self.papers = self.papers.analysed_by(self.coverage.analyser)

    def cached(self, derive: Callable[["Task"], _Derived]) -> _Derived:
        """For what a method derives without the labels."""
        if derive not in self._derived:
            self._derived[derive] = derive(self)
        derived: _Derived = self._derived[derive]
        return derived

    @cached_property
    def words(self) -> list[Words]:
        return [part.words for part in self.papers.in_batches()]

    @cached_property
    def features(self) -> Features:
        return Features.fit(self.words)

    @cached_property
    def tfidf(self) -> Sparse:
        """(papers, features.width)"""
        return self.features.transform_all(self.words)

    @cached_property
    def passages(self) -> list[Passage]:
        return passages.of_scheme(self.categories, self.links, self.coverage)

    @cached_property
    def passage_words(self) -> list[Words]:
        documents = passages.as_documents(self.passages).analysed_by(self.papers.analyser)
        return [part.words for part in documents.in_batches()]

    @cached_property
    def passage_vectors(self) -> Floats:
        """(passages, dimensions)"""
        if self.encoder is None:
            raise ValueError("this method needs an encoder")
        parts = passages.as_documents(self.passages).in_batches()
        return np.vstack(list(map(self.encoder.encode, parts)), dtype=np.float32)

    @cached_property
    def label_matrix(self) -> Sparse:
        """(papers, categories), with 1 for each label."""
        return self._indicator_matrix(self.labels)

    @cached_property
    def leading_label_matrix(self) -> Sparse:
        """The same for the labels that should be ranked first: the primary, or all equal ones."""
        return self._indicator_matrix(list(map(self.policy.leading, self.labels)))

    @cached_property
    def labelled(self) -> Ints:
        """The rows that have labels, oldest first. Undated ones lead, and chance breaks ties."""
        rows = np.flatnonzero(np.diff(self.label_matrix.indptr))
        rows = np.random.default_rng(self.seed).permutation(rows)
        return np.array(sorted(rows.tolist(), key=lambda row: self.dates[row] or ""), np.int64)

    @cached_property
    def unlabelled(self) -> Ints:
        """The other rows, in the languages that the model covers."""
        rows = np.flatnonzero(np.diff(self.label_matrix.indptr) == 0)
        covered = {
            None,
            *self.coverage.languages,
            *(self.encoder.languages if self.encoder else ()),
        }
        kept = [row for row in rows.tolist() if self.papers.entries[row].language in covered]
        return np.array(kept, np.int64) if kept or len(self.labelled) else rows

    @property
    def ranking_length(self) -> int:
        return self.policy.calibration().unfitted(1).length

    def positive_examples(self, rows: Ints) -> Sparse:
        """The leading labels and, of a category that never leads, every paper that has it."""
        leading = self.leading_label_matrix[rows]
        return leading + self.label_matrix[rows].multiply(leading.sum(axis=0) == 0).tocsr()

    def _indicator_matrix(self, labels: Sequence[Sequence[int]]) -> Sparse:
        starts = np.cumsum([0, *map(len, labels)], dtype=np.int32)
        columns = np.array([column for of_paper in labels for column in sorted(of_paper)], np.int32)
        shape = (len(labels), len(self.categories))
        return sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape=shape)
