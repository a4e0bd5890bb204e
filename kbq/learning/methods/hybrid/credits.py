"""The categories of the earlier papers by a paper's authors, and in its journal or series."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.candidates import values_at
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, count_matrix
from kbq.learning.numeric.linear import strongest_in_rows
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents

_CATEGORIES_KEPT = 50
_KINDS = ("author:", "source:")


@stored("credits")
@dataclass(frozen=True)
class Credits:
    names: list[str]  # each starts with its kind
    leading: Sparse  # (names, categories): the share of the name's papers, less for a few
    members: Sparse
    focus: Floats  # low for a name that has papers on everything, as namesakes give it

    @classmethod
    def fit(cls, task: Task, rows: Ints) -> Self | None:
        """None if no paper has any."""
        papers = task.papers.take(rows.tolist())
        names = sorted(Counter(name for entry in papers.entries for name in entry.credits))
        if not any(entry.credits for entry in task.papers.entries):
            return None
        uses = _uses(papers, {name: number for number, name in enumerate(names)}).T.tocsr()
        sizes = np.diff(uses.indptr).astype(np.float32)
        uses.data /= np.repeat(sizes + 1, np.diff(uses.indptr))
        leading, members = (
            strongest_in_rows(uses @ labels[rows], _CATEGORIES_KEPT)
            for labels in (task.leading, task.members)
        )
        purity = leading.power(2).sum(axis=1) / np.maximum(leading.sum(axis=1) ** 2, 1e-6)
        return cls(names, leading, members, purity.astype(np.float32))

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def _kinds(self) -> list[Floats]:
        return [np.array([n.startswith(kind) for n in self.names], np.float32) for kind in _KINDS]

    def __call__(self, documents: Documents) -> "Record":
        uses, tables, known = _uses(documents, self._numbers), [], []
        for of_kind in self._kinds:
            own = uses.multiply(of_kind).tocsr()
            known.append(own.sum(axis=1))
            tables += [own @ self.leading, own @ self.members]
            tables.append(own.multiply(self.focus).tocsr() @ self.leading)
        return Record(tables, known)


@dataclass(frozen=True)
class Record:
    """What the credits of a batch of papers say."""

    tables: list[Sparse]  # (papers, categories), three for each kind
    known: list[Floats]  # (papers,): how many of its names of each kind the model knows

    @property
    def favourites(self) -> Sparse:
        return self.tables[0] + self.tables[3]

    def signals(self, columns: Ints) -> list[Floats]:
        signals = [np.broadcast_to(np.log1p(one)[:, None], columns.shape) for one in self.known]
        for table in self.tables:
            values = values_at(table, columns)
            share = values / (table.sum(axis=1)[:, None] + 0.3)
            signals += [np.sqrt(values), share]
        return signals


def _uses(documents: Documents, numbers: dict[str, int]) -> Sparse:
    """(papers, names)"""
    entries = documents.entries
    rows = np.repeat(np.arange(len(entries)), [len(entry.credits) for entry in entries])
    columns = np.array([numbers.get(name, -1) for e in entries for name in e.credits], np.int64)
    return count_matrix(rows, columns, (len(entries), len(numbers))).sign()
