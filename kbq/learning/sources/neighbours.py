"""The categories of the labelled papers that a paper is most like."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from typing import Annotated, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, row_sizes
from kbq.learning.numeric.compiled import Rows, compiled, rows_of
from kbq.learning.numeric.rounding import rounded_weights
from kbq.learning.numeric.sparse_search import Hits, ListLength, inverted, largest, pruned, search
from kbq.learning.shapes import Axes
from kbq.learning.sources.contract import (
    Proposal,
    Query,
    Signals,
    Source,
    has_many_labels,
    weighted_labels,
    with_gaps,
)
from kbq.learning.sources.similar_papers import SimilarPapers
from kbq.learning.sources.term_index import TermIndex
from kbq.learning.task import Task
from kbq.records import Evidence

_TERMS_PER_PAPER = 100
_LONGEST_LIST = 150


@stored("neighbours")
@dataclass(frozen=True)
class Neighbours(Source):
    needs_labels = True

    similar_papers: Annotated[SimilarPapers, Axes("terms")]
    query_terms: int = 100
    voters: int = 40
    sharpness: int = 2
    weight: float = 1.0
    longest_list: ListLength = None

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        terms = pruned(task.cached(TermIndex.fit).papers[rows], _TERMS_PER_PAPER)
        papers = SimilarPapers.of(task, rows, rounded_weights(terms), weighted_labels(task, rows))
        return cls(papers, longest_list=_LONGEST_LIST if has_many_labels(task) else None)

    def explain(self, query: Query, rows: Sequence[int], columns: Sequence[int]) -> list[Evidence]:
        found = []
        for row, pairs in groupby(zip(rows, columns, strict=True), key=itemgetter(0)):
            paper = query.terms.weighted[row : row + 1]
            found += self.similar_papers.nearest(paper, [column for _, column in pairs])
        return [Evidence([], [], papers) for papers in found]

    @cached_property
    def _index(self) -> Sparse:
        return inverted(self.similar_papers.terms, self.longest_list)

    def propose(self, query: Query) -> Proposal:
        near = search(pruned(query.terms.weighted, self.query_terms), self._index, self.voters)
        return vote("neighbours", near, self.sharpness, self.similar_papers.labels, self.weight)


def vote(name: str, near: Hits, sharpness: int, labels: Sparse, weight: float) -> Proposal:
    """`near` are rows of `labels`."""
    weights = near.scores**sharpness
    weights /= weights.sum(axis=1, keepdims=True) + 1e-9
    votes = Hits(near.items, weights).as_matrix(labels.shape[0]) @ labels
    sizes = (weights * row_sizes(labels, near.items)).sum(axis=1, keepdims=True)

    def signals(columns: Ints) -> Signals:
        shares, nearest = tally(rows_of(labels), labels.shape[1], *near, weights, columns)
        return with_gaps({f"{name} votes": np.sqrt(shares), f"{name} nearest": nearest}) | {
            f"{name} labels": np.log(sizes + 0.1)
        }

    return Proposal([(largest(votes, near.items.shape[1]).items, weight)], signals)


@compiled
def tally(
    labels: Rows, width: int, voters: Ints, cosines: Floats, weights: Floats, columns: Ints
) -> Floats:
    """For each candidate: the votes for it, and the cosine of the nearest voter who has it."""
    starts, categories, strengths = labels
    results = np.zeros((2, len(columns), columns.shape[1]), np.float32)
    votes, nearest = np.zeros(width + 1, np.float32), np.zeros(width + 1, np.float32)
    for paper in range(len(columns)):
        real = voters[paper][voters[paper] >= 0]
        for rank, voter in enumerate(real):
            for at in range(starts[voter], starts[voter + 1]):
                votes[categories[at]] += weights[paper, rank] * strengths[at]
                nearest[categories[at]] = max(nearest[categories[at]], cosines[paper, rank])
        for place, column in enumerate(columns[paper]):
            results[0, paper, place], results[1, paper, place] = votes[column], nearest[column]
        for voter in real:
            for category in categories[starts[voter] : starts[voter + 1]]:
                votes[category] = nearest[category] = 0
    return results
