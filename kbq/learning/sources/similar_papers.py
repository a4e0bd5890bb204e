"""Labelled papers that a model keeps, to name those that a new paper is like."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Annotated, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Ints, Sparse
from kbq.learning.shapes import Axes, Between
from kbq.learning.task import Task
from kbq.records import SimilarPaper

_PAPERS_SHOWN = 4  # the paper itself may be among them
_LEAST_COSINE = 0.04


@stored("precedents", "columns")
@dataclass(frozen=True)
class SimilarPapers:
    ids: list[str]
    terms: Annotated[Sparse, Axes("papers", "columns"), Between(0)]
    labels: Annotated[Sparse, Axes("papers", "categories"), Between(0)]

    @classmethod
    def of(cls, task: Task, rows: Ints, terms: Sparse, labels: Sparse) -> Self:
        return cls([task.ids[row] for row in rows] if task.ids else [], terms, labels)

    def anonymous(self) -> Self:
        return replace(self, ids=[])

    def fault(self) -> str | None:
        """Another library's ids would pass this one's papers off as evidence."""
        return "papers are named" if self.ids else None

    @cached_property
    def _by_category(self) -> Sparse:
        return self.labels.T.tocsr()

    def nearest(self, paper: Sparse, categories: Sequence[int]) -> list[list[SimilarPaper]]:
        """Return each category's papers that are nearest to this one."""
        if not self.ids:
            return [[] for _ in categories]
        members, found = self._by_category[list(categories)], []
        all_cosines = self.terms[members.indices] @ paper.toarray()[0]
        for start, end in pairwise(members.indptr):
            rows, cosines = members.indices[start:end], all_cosines[start:end]
            best = np.argsort(-cosines, kind="stable")[:_PAPERS_SHOWN]
            near = rows[best[cosines[best] >= _LEAST_COSINE]]
            found.append([SimilarPaper(self.ids[row]) for row in near])
        return found
