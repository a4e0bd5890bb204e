"""Categories that go with the leading candidates: in the scheme, or on the labelled papers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Ints, Sparse
from kbq.learning.numeric.sparse_search import products, pruned, search
from kbq.learning.shapes import Axes, Between
from kbq.learning.sources.contract import Proposal, Query, Signals, Source
from kbq.learning.task import Task

_COMPANIONS = 40


def _of_scheme(task: Task) -> dict[str, Sparse]:
    """(categories, categories) for each relation. A concept with many gives each less weight."""
    categories = task.categories
    places = {category.id: place for place, category in enumerate(categories)}

    def marked(relation: str) -> Sparse:
        pairs = [
            (place, places[other])
            for place, category in enumerate(categories)
            for other in getattr(category, relation)
            if other in places and other != category.id
        ]
        cells = tuple(np.array(pairs, np.int32).reshape(-1, 2).T)
        return sparse.csr_array((np.ones(len(pairs), np.float32), cells), (len(places),) * 2)

    broader, related = marked("parents"), marked("related")
    links = {"broader": broader, "narrower": broader.T.tocsr(), "related": related + related.T}
    for matrix in links.values():
        sizes = np.diff(matrix.indptr)
        matrix.data = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes).astype(np.float32)
    return {name: matrix for name, matrix in links.items() if matrix.nnz}


@stored("relations")
@dataclass(frozen=True)
class Relations(Source):
    in_second_round = True

    links: Annotated[dict[str, Sparse], Axes("categories", "categories"), Between(0)]
    proposed: int = 10
    weight: float = 0.3
    # The scheme's own links are proposed again, so that one alone can make a candidate.
    scheme_weight: float = 1.2

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        marks = task.label_matrix[rows]
        together = (marks.T @ marks).tocsr()
        papers = together.diagonal()
        together -= sparse.diags_array(papers)
        together.data /= np.repeat(papers + 2, np.diff(together.indptr))
        return cls(task.cached(_of_scheme) | {"companion": pruned(together, _COMPANIONS)})

    @cached_property
    def _all(self) -> Sparse:
        return sparse.csr_array(sum(self.links.values()))

    def propose(self, query: Query) -> Proposal:
        leaders = query.leaders.matrix

        def signals(columns: Ints) -> Signals:
            towards = {
                name: products(leaders, links, columns) for name, links in self.links.items()
            }
            back = products(leaders, self._companion_of, columns)
            return {
                name: np.sqrt(values) for name, values in (towards | {"companion of": back}).items()
            }

        lists = [(search(leaders, self._all, self.proposed).items, self.weight)]
        if self._in_scheme.nnz:
            nearest = search(leaders, self._in_scheme, self.proposed)
            lists.append((nearest.items, self.scheme_weight))
        return Proposal(lists, signals)

    @cached_property
    def _in_scheme(self) -> Sparse:
        stated = (links for name, links in self.links.items() if name != "companion")
        return sparse.csr_array(sum(stated, sparse.csr_array(self._all.shape, dtype=np.float32)))

    @cached_property
    def _companion_of(self) -> Sparse:
        return self.links["companion"].T.tocsr()
