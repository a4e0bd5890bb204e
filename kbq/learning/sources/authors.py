"""The categories of the earlier papers by a paper's authors, and in its journal or series."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.candidates import values_at
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, count_matrix
from kbq.learning.numeric.linear import strongest_in_rows
from kbq.learning.sources.contract import SMALL_SCHEME, Proposal, Query, Signals, Source
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents

_CATEGORIES_KEPT = 50
_PROPOSED = 10
_KINDS = ("author", "source")


@stored("authors")
@dataclass(frozen=True)
class Authors(Source):
    names: list[str]  # each starts with its kind
    leading: Sparse  # (names, categories): the share of the name's papers, less for a few
    members: Sparse
    focus: Floats  # low for a name that has papers on everything, as namesakes give it
    proposed: int  # none in a small scheme, whose experts overlook no category

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self | None:
        if not (len(rows) and any(entry.authors for entry in task.papers.entries)):
            return None
        papers = task.papers.take(rows.tolist())
        names = sorted({name for entry in papers.entries for name in entry.authors})
        uses = _author_matrix(papers, {name: number for number, name in enumerate(names)}).T.tocsr()
        sizes = np.diff(uses.indptr).astype(np.float32)
        uses.data /= np.repeat(sizes + 1, np.diff(uses.indptr))
        leading, members = (
            strongest_in_rows(uses @ labels[rows], _CATEGORIES_KEPT)
            for labels in (task.leading_label_matrix, task.label_matrix)
        )
        purity = leading.power(2).sum(axis=1) / np.maximum(leading.sum(axis=1) ** 2, 1e-6)
        proposed = _PROPOSED if len(task.categories) > SMALL_SCHEME else 0
        return cls(names, leading, members, purity.astype(np.float32), proposed)

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @cached_property
    def _kinds(self) -> dict[str, Floats]:
        return {
            kind: np.array([name.startswith(f"{kind}:") for name in self.names], np.float32)
            for kind in _KINDS
        }

    def propose(self, query: Query) -> Proposal:
        uses, tables, known = _author_matrix(query.documents, self._numbers), {}, {}
        for kind, of_kind in self._kinds.items():
            own = uses.multiply(of_kind).tocsr()
            known[f"known {kind}s"] = np.log1p(own.sum(axis=1))[:, None]
            tables[f"{kind} leading"] = own @ self.leading
            tables[f"{kind} member"] = own @ self.members
            tables[f"{kind} focused"] = own.multiply(self.focus).tocsr() @ self.leading

        def signals(columns: Ints) -> Signals:
            found = dict(known)
            for name, table in tables.items():
                values = values_at(table, columns)
                found[name] = np.sqrt(values)
                found[f"{name} share"] = values / (table.sum(axis=1)[:, None] + 0.3)
            return found

        if not self.proposed:
            return Proposal([], signals)
        from kbq.learning.numeric.sparse_search import largest  # it brings a compiler

        favourites = largest(tables["author leading"] + tables["source leading"], self.proposed)
        return Proposal([(favourites.items, 1.0)], signals)


def _author_matrix(documents: Documents, numbers: dict[str, int]) -> Sparse:
    """(papers, names)"""
    entries = documents.entries
    rows = np.repeat(np.arange(len(entries)), [len(entry.authors) for entry in entries])
    columns = np.array([numbers.get(name, -1) for e in entries for name in e.authors], np.int64)
    return count_matrix(rows, columns, (len(entries), len(numbers))).sign()
