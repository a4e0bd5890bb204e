"""How all the other labelled works use a category, which needs no folds.

These are sums over the works, so a paper's own work is simply subtracted. A rare category thus
keeps the evidence of its few other papers, which a fold would often hold back.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kbq.learning.candidates import values_at
from kbq.learning.numeric.arrays import Bools, Floats, Ints, Sparse, count_matrix, unit_rows
from kbq.learning.sources.contract import SMALL_SCHEME, Signals
from kbq.learning.sources.meanings import Meanings
from kbq.learning.sources.term_index import TermIndex
from kbq.learning.task import Task
from kbq.tokens import split_words


def works_of(task: Task) -> Ints:
    """Numbers the labelled rows by title, so that editions are one work. The others get -1."""
    papers = (task.papers.entries[row] for row in task.labelled)
    titles = [" ".join(split_words(paper.title) or split_words(paper.body)) for paper in papers]
    numbers = {title: number for number, title in enumerate(sorted(set(titles)))}
    works = np.full(len(task.papers), -1)
    works[task.labelled] = [numbers[title] for title in titles]
    return works


@dataclass(frozen=True)
class OtherWorks:
    works: Ints  # of the task's rows
    labels: Sparse  # (works, categories)
    together: Sparse  # (categories, categories): the works that have both
    sizes: Floats  # the works that have each category
    vectors: Floats  # (works, dimensions)
    names: Floats  # (categories, dimensions)
    sums: Floats  # of each category's name and its works

    @classmethod
    def fit(cls, task: Task, works: Ints) -> Self:
        rows, size = np.arange(len(works)), int(works.max()) + 1
        editions = count_matrix(rows, works, (len(works), size)).T.tocsr()
        labels, meanings = (editions @ task.label_matrix).sign(), Meanings.fit(task, rows, {})
        vectors = unit_rows(editions @ meanings.projected(task.papers.embedded))
        names = meanings.categories.vectors.astype(np.float32) / 2
        if len(task.categories) > SMALL_SCHEME:
            names += _by_terms(task.cached(TermIndex.fit), editions, vectors)
        together = (labels.T @ labels).tocsr()
        together.sort_indices()
        sums = names + labels.T @ vectors
        return cls(works, labels, together, together.diagonal(), vectors, unit_rows(names), sums)

    def signals(self, rows: Ints, columns: Ints, labels: Ints, beside: Bools) -> Signals:
        """`beside` is (columns, labels): which labels each of a paper's columns stands beside."""
        works = self.works[rows]
        own, paper = values_at(self.labels[works], columns), self.vectors[works][:, None]
        sizes, label_sizes = self.sizes[columns] - own, self.sizes[labels][:, None] - 1
        pairs = np.broadcast_arrays(columns[..., None], labels[:, None])
        shared = self.together[pairs[0].ravel(), pairs[1].ravel()].reshape(pairs[0].shape)
        shared = np.maximum(shared - own[..., None], 0) * beside
        signals = {
            "other works": np.log1p(sizes),
            "no other work": sizes == 0,
            "one other work": sizes == 1,
            "other labels": np.log1p(beside.sum(axis=1)),
            "with a label": np.log1p(shared.max(axis=2)),
            "share of a label": np.sqrt(shared / (label_sizes + 2)).max(axis=2),
            "share with a label": np.sqrt(shared / (sizes[..., None] + 2)).max(axis=2),
        }
        label_centres = _unit(self.sums[labels] - paper).transpose(0, 2, 1)
        centres = _unit(self.sums[columns] - own[..., None] * paper)
        for name, vectors in (("centre", centres), ("name", self.names[columns])):
            cosines = vectors @ label_centres * beside
            signals[f"{name} near the paper"] = (vectors * paper).sum(axis=2)
            signals[f"{name} near a label"] = cosines.max(axis=2)
            signals[f"{name} near the labels"] = cosines.sum(axis=2) / max(labels.shape[1] - 1, 1)
        return signals


def _by_terms(index: TermIndex, editions: Sparse, vectors: Floats) -> Floats:
    """Places a name among the works that have its terms, even if the encoder lacks the word."""
    terms = np.flatnonzero(index.descriptions.sum(axis=0) * index.papers.sum(axis=0))
    uses = (editions @ index.papers[:, terms]).T.tocsr()
    counts = np.diff(uses.indptr).astype(np.float32)[:, None]
    return unit_rows(
        index.descriptions[:, terms] @ (unit_rows(uses @ vectors) * counts / (counts + 2))
    )


def _unit(vectors: Floats) -> Floats:
    return unit_rows(vectors.reshape(-1, vectors.shape[-1])).reshape(vectors.shape)
