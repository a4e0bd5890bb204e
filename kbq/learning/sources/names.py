"""Categories whose own labels, or whose entities' names, stand in the text."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import (
    Floats,
    Ints,
    Sparse,
    count_matrix,
    row_sizes,
    unit_sparse_rows,
    with_values,
)
from kbq.learning.numeric.sparse_search import (
    Hits,
    ListLength,
    best_in_groups,
    inverted,
    products,
    pruned,
    search,
)
from kbq.learning.shapes import Axes, Between, Starts
from kbq.learning.sources.contract import (
    Proposal,
    Query,
    Signals,
    Source,
    has_many_labels,
    with_gaps,
)
from kbq.learning.sources.term_index import TermIndex
from kbq.learning.task import Task
from kbq.learning.text.passages import SCHEME_SOURCE
from kbq.learning.text.vocabulary import CHAR_NGRAM, KINDS, PAIR, STEM, Vocabulary
from kbq.records import Evidence

_INDEXED_TERMS = 10  # a name is looked up by its rarest ones
_LONGEST_LIST = 64


@stored("names")
@dataclass(frozen=True)
class Names(Source):
    starts: Annotated[Ints, Axes("categories + 1"), Starts("names")]
    # For each kind of term, in rows that sum to one.
    shares: Annotated[list[Sparse], Axes("3", "names", "terms"), Between(0)]
    qualifiers: Annotated[Sparse, Axes("names", "terms"), Between(0)]  # of the stems in brackets
    rarity: Annotated[Floats, Axes("names"), Between(0)]  # of each name's words together
    standing: Annotated[Floats, Axes("names"), Between(0)]  # 1 for a preferred label, else less
    entities: list[str]  # the entity that gave each name, if any did
    proposed: int = 40
    weight: float = 1.0
    longest_list: ListLength = None

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        return task.cached(cls._without_labels)

    @classmethod
    def _without_labels(cls, task: Task) -> Self:
        index = task.cached(TermIndex.fit)
        vocabulary, title, text = index.vocabulary, index.plain_names, index.qualified_names
        shares = [_shares(title, vocabulary, kind) for kind in KINDS]
        named = [
            (passage, place) for passage in task.passages for place in range(len(passage.names))
        ]
        owners = np.array([passage.category for passage, _ in named], np.int32)
        standing = [
            passage.weight * (1 - 0.1 * bool(at) - 0.2 * (passage.source != SCHEME_SOURCE))
            for passage, at in named
        ]
        entities = ["" if passage.source == SCHEME_SOURCE else passage.name for passage, _ in named]
        return cls(
            np.searchsorted(owners, np.arange(len(task.categories) + 1)),
            shares,
            _shares(text - title, vocabulary, STEM),
            np.log1p(title.sign() @ (vocabulary.idf * (vocabulary.kinds == STEM))).astype(
                np.float32
            ),
            np.array(standing, np.float32),
            entities if any(entities) else [],
            longest_list=_LONGEST_LIST if has_many_labels(task) else None,
        )

    def fault(self) -> str | None:
        return None if len(self.entities) in (0, len(self.rarity)) else "a name lacks its entity"

    @cached_property
    def name_categories(self) -> Ints:
        return np.repeat(np.arange(len(self.starts) - 1, dtype=np.int32), np.diff(self.starts))

    @cached_property
    def match_weights(self) -> Sparse:
        """(names, terms): of two names that a text holds whole, the rarer scores higher."""
        weights = self.shares[STEM] + 2 * self.shares[CHAR_NGRAM]
        weights.data *= np.repeat(self.standing * self.rarity**0.5 / 3, np.diff(weights.indptr))
        return weights

    @cached_property
    def _index(self) -> Sparse:
        rarest = pruned(self.match_weights, _INDEXED_TERMS)
        scale = self.match_weights.sum(axis=1) / np.maximum(rarest.sum(axis=1), 1e-6)
        rarest.data *= np.repeat(scale, np.diff(rarest.indptr))
        return inverted(rarest, self.longest_list)

    @cached_property
    def _unit_ngrams(self) -> Sparse:
        return unit_sparse_rows(self.shares[CHAR_NGRAM].copy())

    def propose(self, query: Query) -> Proposal:
        text, title = with_values(query.terms.text), with_values(query.terms.title)
        either = query.terms.present
        found = search(either, self._index, self.proposed)
        proposed = np.where(found.items < 0, -1, self.name_categories[found.items])

        def signals(columns: Ints) -> Signals:
            own = self.starts[columns], self.starts[columns + 1]  # none, for the column -1
            names = best_in_groups(either, self.match_weights, *own).items
            repeats = with_values(text, np.log(query.terms.text.data))
            held = {
                f"{what} in {where}": products(terms, self.shares[kind], names)
                for kind, what in ((STEM, "stems"), (PAIR, "pairs"), (CHAR_NGRAM, "runs"))
                for where, terms in (("text", text), ("title", title))
            }
            rarity = self.rarity[names] * (names >= 0)
            single = row_sizes(self.shares[PAIR], names) == 0
            whole = {
                f"whole in {where}": rarity
                * np.maximum(held[f"stems in {where}"], held[f"runs in {where}"]) ** 4
                * np.where(single, 1, (1 + held[f"pairs in {where}"]) / 2)
                for where in ("text", "title")
            }
            return (
                held
                | with_gaps(
                    whole | {"wording": products(query.terms.weighted, self._unit_ngrams, names)}
                )
                | {
                    "repeats": products(repeats, self.shares[STEM], names),
                    "run repeats": products(repeats, self.shares[CHAR_NGRAM], names),
                    "rarity": rarity,
                    "single word": single.astype(np.float32),
                    "standing": self.standing[names],
                    "qualified": (row_sizes(self.qualifiers, names) > 0).astype(np.float32),
                    "qualifier in text": products(text, self.qualifiers, names),
                    "inside another": self._share_inside_others(
                        names, whole["whole in text"], rarity
                    ),
                }
            )

        return Proposal([(proposed, self.weight)], signals)

    def named_in(self, papers: Sparse) -> Sparse:
        """Returns (papers, categories), with 1 where a paper's terms hold a whole name."""
        terms = with_values(papers)
        names = search(terms, self._index, self.proposed).items
        stems, pairs, runs = (products(terms, self.shares[kind], names) for kind in KINDS)
        in_order = (row_sizes(self.shares[PAIR], names) == 0) | (pairs > 0.5)
        is_whole = (np.maximum(stems, runs) > 0.95) & in_order
        columns = np.where(is_whole, self.name_categories[names], -1)
        rows = np.repeat(np.arange(len(names)), names.shape[1])
        return count_matrix(rows, columns.ravel(), (len(names), len(self.starts) - 1)).sign()

    def explain(
        self, query: Query, rows: Sequence[int], columns: Sequence[int]
    ) -> list[Evidence] | None:
        if not self.entities:
            return None
        texts, pairs = query.terms.text, zip(rows, columns, strict=True)
        return [Evidence([], self._entities_in(texts[row : row + 1], c), []) for row, c in pairs]

    def _entities_in(self, text: Sparse, category: int) -> list[str]:
        """Those of the category that one text, given as its terms, names."""
        own = np.arange(self.starts[category], self.starts[category + 1])
        held = products(with_values(text), self.shares[STEM], own[None])[0] > 0.99
        return list(dict.fromkeys(filter(None, (self.entities[name] for name in own[held]))))

    def _share_inside_others(self, names: Ints, whole: Floats, rarity: Floats) -> Floats:
        """How much of a name the other matched ones hold, as "wind energy" holds "energy"."""
        matched = whole > 0.7 * rarity
        marks = Hits(np.where(matched, names, -1), np.ones(names.shape, np.float32))
        runs = marks.as_matrix(len(self.rarity)) @ self._ngram_marks
        runs.data = np.minimum(runs.data, 2)
        return np.asarray(products(runs, self.shares[CHAR_NGRAM], names) - matched)

    @cached_property
    def _ngram_marks(self) -> Sparse:
        return with_values(self.shares[CHAR_NGRAM])


def _shares(counts: Sparse, vocabulary: Vocabulary, kind: int) -> Sparse:
    weights = counts.sign()
    weights.data *= (vocabulary.idf * (vocabulary.kinds == kind))[weights.indices]
    weights.eliminate_zeros()
    weights.data /= np.repeat(weights.sum(axis=1), np.diff(weights.indptr))
    return weights
