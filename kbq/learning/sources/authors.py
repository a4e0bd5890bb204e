"""The source that models of format 2 have for authors and journals. See `record_details`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from kbq.details import AUTHORS, Detail
from kbq.learning.artefacts import stored
from kbq.learning.candidates import values_at
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, count_matrix
from kbq.learning.sources.contract import Proposal, Query, Signals, Source
from kbq.learning.sources.record_details import name_key
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.tokens import split_words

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
        return None

    def fault(self) -> str:
        return "it has authors' names, so train it again"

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
    cells = [
        (row, numbers.get(_name(detail), -1))
        for row, entry in enumerate(documents.entries)
        for detail in entry.details
    ]
    rows, columns = np.array(cells, np.int64).reshape(-1, 2).T
    return count_matrix(rows, columns, (len(documents), len(numbers))).sign()


def _name(detail: Detail) -> str:
    if detail.kind == AUTHORS:
        return f"author:{name_key(detail.value)}"
    return f"{detail.kind}:{' '.join(split_words(detail.value))}"
