"""What the labelled papers show of each heading, and of each combination of its parts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.candidates import values_at
from kbq.learning.composing.parts import FORM, MAIN, PATTERN, PLACE, Parts
from kbq.learning.numeric.arrays import (
    Floats,
    Ints,
    Sparse,
    batches,
    count_matrix,
    places_in,
    unit_sparse_rows,
)
from kbq.learning.numeric.compiled import rows_of
from kbq.learning.numeric.rounding import rounded_weights
from kbq.learning.numeric.sparse_search import Hits, products, pruned, search
from kbq.learning.shapes import Axes, Between
from kbq.learning.sources.contract import Signals
from kbq.learning.sources.neighbours import tally
from kbq.learning.sources.record_details import Values, values_of_task
from kbq.learning.task import Task
from kbq.learning.text.documents import Document, Documents
from kbq.learning.text.features import Features

SUBDIVISIONS = {"pattern": PATTERN, "place": PLACE, "form": FORM}
# The combinations of parts that are counted. Each distinct one in the labels is an *item*.
COMBINATIONS = {
    "heading": (MAIN, PATTERN, PLACE, FORM),
    "topic": (MAIN, PATTERN),
    "main": (MAIN,),
    "main place": (MAIN, PLACE),
    "main form": (MAIN, FORM),
    "run": (PATTERN, PLACE, FORM),
    "pattern form": (PATTERN, FORM),
    **{name: (part,) for name, part in SUBDIVISIONS.items()},
}
_WITH_CENTROIDS = ("heading", "topic", "pattern", "place", "form")
_DETAILS_WEIGHT = 0.8
_TERMS, _CENTROID_TERMS, _VOTERS, _SHARPNESS = 60, 50, 50, 3
_TOO_COMMON = 3000  # papers with a term, for it to be searched
_HALF_LIFE = 0.1  # of a heading's use, as a share of the papers
_KEPT_FOR_A_TERM = 6


class Clues(NamedTuple):
    """What a batch of papers says before any main heading is chosen."""

    terms: Sparse
    near: Hits
    weights: Floats  # of the neighbours
    signs: dict[str, list[Sparse]]  # (papers, a part's values): by text, by details, by name
    likely: dict[str, Sparse]  # the same, summed up with the neighbours' votes


@stored("practice", "patterns", "places", "forms")
@dataclass(frozen=True)
class Practice:
    parts: Annotated[Parts, Axes("patterns", "places", "forms")]
    features: Annotated[Features, Axes("stems", "words")]
    kinds: list[str]  # of detail
    hashes: Annotated[Ints, Axes("details")]  # in order. They follow the words as terms
    rarity: Annotated[Floats, Axes("details"), Between(0)]
    papers: Annotated[Sparse, Axes("papers", "words + details"), Between(0)]
    keys: Annotated[Ints, Axes("items")]  # in order
    items: Annotated[Sparse, Axes("papers", "items"), Between(0)]  # the oldest paper first
    centroids: Annotated[Sparse, Axes("items", "words + details"), Between(0)]
    # For the patterns, places and forms in turn: the squared share of a term's papers that have
    # it, and how much of its name a term is.
    shares: Annotated[Sparse, Axes("words + details", "patterns + places + forms"), Between(0)]
    names: Annotated[Sparse, Axes("words", "patterns + places + forms"), Between(0)]

    @classmethod
    def fit(cls, task: Task, rows: Ints) -> Self:
        parts, heading_rows, headings = task.cached(Parts.of)
        kinds, values = task.cached(values_of_task)
        order = np.full(len(task.papers), -1)
        order[rows] = np.arange(len(rows))
        owners, headings = order[heading_rows], headings[order[heading_rows] >= 0]
        owners = owners[owners >= 0]
        hashes, counts = np.unique(values.hashes[order[values.papers] >= 0], return_counts=True)
        hashes, counts = hashes[counts > 1], counts[counts > 1]
        rarity = np.log((len(rows) + 1) / counts).astype(np.float32)
        terms = _joined(task.tfidf, values, hashes, rarity)[rows]

        keyed = {name: parts.keys(headings, kept) for name, kept in COMBINATIONS.items()}
        keys, numbers = np.unique(np.concatenate(list(keyed.values())), return_inverse=True)
        items = count_matrix(np.tile(owners, len(keyed)), numbers, (len(rows), len(keys))).sign()
        has_centroid = np.isin(keys, np.concatenate([keyed[name] for name in _WITH_CENTROIDS]))
        papers, by_item = pruned(terms, _TERMS), items.multiply(has_centroid).T.tocsr()
        by_item.eliminate_zeros()
        centroids = [
            pruned(unit_sparse_rows(by_item[part] @ papers), _CENTROID_TERMS)
            for part in batches(len(keys), 50_000)
        ]

        uses, shares, names = terms.sign().T.tocsr(), [], []
        uses.data /= np.repeat(np.diff(uses.indptr) + 2, np.diff(uses.indptr))
        for part, size in parts.sizes().items():
            marks = count_matrix(owners, headings[:, part], (len(rows), size)).sign()
            shares.append(pruned(uses @ marks, _KEPT_FOR_A_TERM).power(2))
            names.append(task.cached(_names)[part].multiply(marks.sum(axis=0) > 0).tocsr())
        return cls(
            parts,
            task.features,
            kinds,
            hashes,
            rarity,
            rounded_weights(papers),
            keys,
            items,
            rounded_weights(sparse.vstack([papers[:0], *centroids], format="csr")),
            rounded_weights(sparse.hstack(shares, format="csr")),
            sparse.hstack(names, format="csr"),
        )

    def clues(self, documents: Documents) -> Clues:
        words = self.features.transform(documents.words)
        terms = _joined(words, Values.of(documents, self.kinds), self.hashes, self.rarity)
        near = search(pruned(terms, _TERMS), self._index, _VOTERS)
        weights = near.scores**_SHARPNESS
        weights /= weights.sum(axis=1, keepdims=True) + 1e-9
        voters, present = Hits(near.items, weights).as_matrix(self.items.shape[0]), terms.sign()
        width, start, signs, likely = self.features.width, 0, {}, {}
        by_text, by_details = present[:, :width], present[:, width:]
        every = by_text @ self._of_words, by_details @ self._of_details, by_text @ self.names
        for (name, marks), size in zip(
            self._marks.items(), self.parts.sizes().values(), strict=True
        ):
            signs[name] = text, details, named = [own[:, start : start + size] for own in every]
            likely[name] = voters @ marks + 0.5 * ((text + details).sqrt() + named.power(3))
            start += size
        return Clues(terms, near, weights, signs, likely)

    def numbers(self, headings: Ints, combination: str) -> Ints:
        """Returns the headings' items, with -1 where no paper has had that combination."""
        return places_in(self.keys, self.parts.keys(headings, COMBINATIONS[combination]))

    def votes(self, clues: Clues, numbers: Ints) -> Floats:
        """Returns the neighbours' votes for these items, and the cosine of the nearest with it."""
        return tally(rows_of(self.items), len(self.keys), *clues.near, clues.weights, numbers)

    def signals(self, clues: Clues, headings: Ints) -> Signals:
        """`headings` are (papers, candidates, 4)."""
        signals: Signals = {}
        for name in COMBINATIONS:
            numbers = self.numbers(headings, name)
            votes, nearest = self.votes(clues, numbers)
            signals |= {
                f"{name} papers": np.log1p(self.counts[numbers]),
                f"{name} lately": np.log1p(self._recent_counts[numbers]),
                f"{name} votes": np.sqrt(votes),
                f"{name} nearest": nearest,
            }
            if name in _WITH_CENTROIDS:
                signals[f"{name} centroid"] = products(clues.terms, self.centroids, numbers)
        for name, part in SUBDIVISIONS.items():
            for sign, table in zip(("text", "details", "name"), clues.signs[name], strict=True):
                values = values_at(table.sorted_indices(), headings[..., part])
                signals[f"{name} by {sign}"] = values if sign == "name" else np.sqrt(values)
        has_details = np.diff(clues.terms[:, self.features.width :].indptr) > 0
        return signals | {"details": has_details[:, None], "nearest": clues.near.scores[:, :1]}

    @cached_property
    def counts(self) -> Floats:
        """Has the papers of each item, and then 0 for the item -1."""
        return np.append(self.items.sum(axis=0), np.float32(0))

    @cached_property
    def _recent_counts(self) -> Floats:
        ages = np.linspace(1, 0, self.items.shape[0], dtype=np.float32)
        return np.append(0.5 ** (ages / _HALF_LIFE) @ self.items, np.float32(0))

    @cached_property
    def _index(self) -> Sparse:
        index = self.papers.T.tocsr()
        index.data *= np.repeat(np.diff(index.indptr) <= _TOO_COMMON, np.diff(index.indptr))
        index.eliminate_zeros()
        return index

    @cached_property
    def _of_words(self) -> Sparse:
        return self.shares[: self.features.width]

    @cached_property
    def _of_details(self) -> Sparse:
        return self.shares[self.features.width :]

    @cached_property
    def _marks(self) -> dict[str, Sparse]:
        """(papers, a part's values)"""
        marks = {}
        for (name, part), size in zip(
            SUBDIVISIONS.items(), self.parts.sizes().values(), strict=True
        ):
            alone = np.zeros((size, 4), np.int64)
            alone[:, part] = np.arange(size)
            chosen = count_matrix(alone[:, part], self.numbers(alone, name), (size, len(self.keys)))
            marks[name] = self.items @ chosen.T
        return marks


def _joined(words: Sparse, values: Values, hashes: Ints, rarity: Floats) -> Sparse:
    shape = words.shape[0], len(hashes)
    details = count_matrix(values.papers, places_in(hashes, values.hashes), shape)
    details.data *= rarity[details.indices]
    both = sparse.hstack([words, _DETAILS_WEIGHT * unit_sparse_rows(details)], format="csr")
    return unit_sparse_rows(both)


def _names(task: Task) -> dict[int, Sparse]:
    """Returns (words, a part's values), where the shares of one name add up to 1."""
    parts, found = task.cached(Parts.of)[0], {}
    for part in parts.sizes():
        names = [
            Document(name.replace("--", ". "), "", task.language) for name in parts.names(part)
        ]
        words = Documents(names, analyser=task.papers.analyser).words
        found[part] = task.features.transform(words).power(2).T.tocsr()
    return found
