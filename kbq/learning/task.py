"""Everything that a method may learn from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from kbq.learning.encoders.contract import Encoder
from kbq.learning.methods import profiles
from kbq.learning.methods.profiles import Passage
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, batches
from kbq.learning.text.documents import Documents
from kbq.learning.text.features import Features
from kbq.learning.text.words import Words
from kbq.records import Category, Link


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
    on_progress: Callable[[], None] = lambda: None  # called often; may raise to stop the training

    @cached_property
    def words(self) -> list[Words]:
        titles, bodies = self.papers.titles, self.papers.bodies
        return [Words.of(titles[part], bodies[part]) for part in batches(len(titles))]

    @cached_property
    def features(self) -> Features:
        return Features.fit(self.words)

    @cached_property
    def matrix(self) -> Sparse:
        """(papers, features.width)"""
        return self.features.transform_all(self.words)

    @cached_property
    def passages(self) -> list[Passage]:
        return profiles.passages_of(self.categories, self.links)

    @cached_property
    def passage_vectors(self) -> Floats:
        if self.encoder is None:
            raise ValueError("this method needs an encoder")
        return profiles.vector_rows(self.passages, self.encoder)

    @cached_property
    def primary(self) -> Ints:
        """(papers,), with -1 for a paper that has no labels."""
        return np.array([labels[0] if labels else -1 for labels in self.labels], np.int64)

    @cached_property
    def members(self) -> Sparse:
        """(papers, categories), with 1 for each label."""
        starts = np.cumsum([0, *map(len, self.labels)])
        columns = np.array(
            [column for labels in self.labels for column in sorted(labels)], np.int32
        )
        return sparse.csr_array(
            (np.ones(len(columns), np.float32), columns, starts),
            shape=(len(self.labels), len(self.categories)),
        )

    @cached_property
    def labelled(self) -> Ints:
        """The rows that have labels, oldest first. Undated ones lead, and chance breaks ties."""
        rows = np.random.default_rng(self.seed).permutation(np.flatnonzero(self.primary >= 0))
        return np.array(sorted(rows.tolist(), key=lambda row: self.dates[row] or ""), np.int64)
