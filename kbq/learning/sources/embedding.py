"""Categories and papers that lie near a paper, in a space that is learnt from the labels.

Papers and names share their terms' vectors, so what is learnt about one category carries over
to those with similar names, and words of two languages meet at the categories that they share.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import (
    Floats,
    Ints,
    Numbering,
    Sparse,
    unit_rows,
    unit_sparse_rows,
    with_columns,
)
from kbq.learning.numeric.joint_embedding import fit_embedding
from kbq.learning.numeric.rounding import rounded_vectors, rounded_weights
from kbq.learning.numeric.sparse_search import pruned
from kbq.learning.numeric.vector_search import VectorIndex, cosines, weighted_sums
from kbq.learning.shapes import Axes, Between, Places
from kbq.learning.sources.contract import (
    Proposal,
    Query,
    Signals,
    Source,
    has_many_labels,
    weighted_labels,
    with_gaps,
)
from kbq.learning.sources.neighbours import vote
from kbq.learning.sources.term_index import TermIndex
from kbq.learning.task import Task

_MOST_TERMS = 300_000
_NAME_TERMS = 60
_FEW_PROBES = 14


@stored("joint-embedding")
@dataclass(frozen=True)
class JointEmbedding(Source):
    needs_labels = True

    terms: Annotated[Ints, Axes("embedded"), Places("terms")]  # those that have a vector
    table: Annotated[Floats, Axes("embedded", "components")]
    names: Annotated[Sparse, Axes("categories", "embedded")]
    seen: Annotated[Ints, Axes("seen"), Places("categories")]  # those that have papers
    categories: Annotated[VectorIndex, Axes("seen", "components")]
    prior: Annotated[Floats, Axes("seen")]  # what the number of its papers adds to a cosine
    papers: Annotated[VectorIndex, Axes("papers", "components")]
    labels: Annotated[Sparse, Axes("papers", "categories"), Between(0)]
    proposed: int = 60
    weight: float = 2.0
    voters: int = 30
    sharpness: int = 6
    voters_weight: float = 0.7

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        index, labels = task.cached(TermIndex.fit), weighted_labels(task, rows)
        papers = index.papers[rows]
        seen, names = np.unique(labels.indices), pruned(index.descriptions, _NAME_TERMS)
        uses = np.bincount(papers.indices, minlength=papers.shape[1])
        uses += np.bincount(names[seen].indices, minlength=papers.shape[1])
        frequent = np.flatnonzero(uses >= (5 if papers.shape[0] > 30_000 else 2))
        terms = np.sort(frequent[np.argsort(-uses[frequent], kind="stable")[:_MOST_TERMS]])
        papers, names = (unit_sparse_rows(matrix[:, terms]) for matrix in (papers, names))
        table, categories = fit_embedding(
            papers, names[seen], labels[:, seen].sorted_indices(), task.seed, task.progress
        )
        probes = _FEW_PROBES if has_many_labels(task) else None
        return cls(
            terms,
            rounded_vectors(table),
            rounded_weights(names),
            seen,
            # Every candidate's signal rests on these, and they are few, so they keep their bits.
            replace(
                VectorIndex.fit(categories, task.seed, probes), vectors=categories.astype("f2")
            ),
            (0.02 * np.log1p(np.bincount(labels.indices)[seen])).astype(np.float32),
            VectorIndex.fit(unit_rows(weighted_sums(papers, table)), task.seed, probes),
            labels,
        )

    @cached_property
    def _term_places(self) -> Numbering:
        return Numbering.of(self.terms)

    @cached_property
    def _seen_places(self) -> Numbering:
        return Numbering.of(self.seen)

    def propose(self, query: Query) -> Proposal:
        weighted = query.terms.weighted
        terms = with_columns(weighted, self._term_places(weighted.indices), len(self.terms))
        vectors = unit_rows(weighted_sums(terms, self.table))
        found, scores = self.categories.search(vectors, self.proposed)
        order = np.argsort(-(scores + self.prior[found] * (found >= 0)), axis=1, kind="stable")
        proposed = np.take_along_axis(np.where(found < 0, -1, self.seen[found]), order, axis=1)
        near = self.papers.search(vectors, self.voters)
        voted = vote("embedded", near, self.sharpness, self.labels, self.voters_weight)

        def signals(columns: Ints) -> Signals:
            places = self._seen_places(columns)
            # A category without papers is where its name is.
            unseen = np.unique(columns[places < 0])
            named = unit_rows(weighted_sums(self.names[unseen], self.table))
            by_name = np.where((places < 0) & (columns >= 0), np.searchsorted(unseen, columns), -1)
            both = self.categories.cosines(vectors, places) + cosines(vectors, named, by_name)
            return with_gaps({"embedding": both}) | voted.signals(columns)

        return Proposal([(proposed, self.weight), *voted.rankings], signals)
