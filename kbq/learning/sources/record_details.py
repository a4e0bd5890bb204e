"""The categories of the labelled papers that share a class number, heading or name with a paper."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy import sparse

from kbq.details import AUTHORS, CLASSES, Detail, field_of, in_words
from kbq.learning.artefacts import stored
from kbq.learning.candidates import NONE
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, count_matrix, places_in
from kbq.learning.shapes import Axes, Between
from kbq.learning.sources.contract import SMALL_SCHEME, Proposal, Query, Signals, Source
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.records import Evidence
from kbq.subjects import parts_of
from kbq.tokens import split_words

_LONGEST_PREFIX = 8  # letters and digits of a class number
_CHARACTER = re.compile(r"\w")
_PRIOR_PAPERS = 2  # so that one paper of one is no certainty
_SHOWN, _LEAST_SHARE_SHOWN = 3, 0.1


class Values(NamedTuple):
    """Each value of each paper once, by paper and then by kind."""

    papers: Ints
    kinds: Ints
    hashes: Ints

    @classmethod
    def of(cls, documents: Documents, kinds: Sequence[str]) -> Self:
        numbers, rows = {kind: number for number, kind in enumerate(kinds)}, []
        for paper, entry in enumerate(documents.entries):
            own = {
                (paper, numbers[detail.kind], hashed)
                for detail in entry.details
                if detail.kind in numbers
                for hashed in _readings(detail)
            }
            rows += sorted(own)
        return cls._make(np.array(rows, np.int64).reshape(-1, 3).T)


@stored("record-details")
@dataclass(frozen=True)
class RecordDetails(Source):
    """It keeps a value only as a hash, so that a model names no author."""

    needs_labels = True

    kinds: Annotated[list[str], Axes("kinds")]
    hashes: Annotated[Ints, Axes("values")]  # in order
    papers: Annotated[Floats, Axes("values"), Between(1)]  # that have each value
    # The papers that have a value and a category, and those whose primary category it is.
    together: Annotated[Sparse, Axes("values", "categories"), Between(0)]
    leading: Annotated[Sparse | None, Axes("values", "categories"), Between(0)]
    sizes: Annotated[Floats, Axes("kinds", "categories"), Between(0)]  # papers, likewise
    proposed: Annotated[
        int, Between(0, 256)
    ]  # none in a small scheme, whose experts overlook no category
    weight: float = 1.5

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self | None:
        kinds, found = task.cached(values_of_task)
        if not kinds:
            return None
        places = np.full(len(task.papers), -1)
        places[rows] = np.arange(len(rows))
        own = Values._make(column[places[found.papers] >= 0] for column in found)
        hashes, numbers = np.unique(own.hashes, return_inverse=True)
        uses = count_matrix(numbers, places[own.papers], (len(hashes), len(rows)))
        has_kind = count_matrix(own.kinds, places[own.papers], (len(kinds), len(rows))).sign()

        def counted(labels: Sparse) -> Sparse:
            return (uses @ labels[rows]).sorted_indices()

        return cls(
            kinds,
            hashes,
            np.diff(uses.indptr).astype(np.float32),
            counted(task.label_matrix),
            counted(task.leading_label_matrix) if task.policy.has_primary else None,
            (has_kind @ task.label_matrix[rows]).toarray(),
            30 if len(task.categories) > SMALL_SCHEME else 0,
        )

    def propose(self, query: Query) -> Proposal:
        every = Values.of(query.documents, self.kinds)
        numbers = places_in(self.hashes, every.hashes)
        found, numbers = (
            Values._make(column[numbers >= 0] for column in every),
            numbers[numbers >= 0],
        )

        def signals(columns: Ints) -> Signals:
            return self._signals(found, numbers, columns)

        if not self.proposed:
            return Proposal([], signals)
        from kbq.learning.numeric.sparse_search import search  # it brings a compiler

        shape = len(query.documents), len(self.hashes)
        likely = search(count_matrix(found.papers, numbers, shape), self._likeliest, self.proposed)
        return Proposal([(likely.items, self.weight)], signals)

    def _signals(self, found: Values, numbers: Ints, columns: Ints) -> Signals:
        """For each kind: how often its values go with a candidate, and the candidate with them."""
        groups = found.kinds * len(columns) + found.papers
        starts = np.flatnonzero(np.diff(groups, prepend=-1))

        def by_kind(combine: np.ufunc, values: Floats) -> Floats:
            result = np.zeros((len(self.kinds) * len(columns), values.shape[1]), np.float32)
            result[groups[starts]] = combine.reduceat(values, starts) if len(starts) else 0
            return result.reshape(len(self.kinds), len(columns), -1)

        candidates, papers = columns[found.papers], self.papers[numbers, None]
        both = self._together.at(numbers, candidates)
        shares = np.sqrt(both / (papers + _PRIOR_PAPERS))
        rarity = np.log1p(self.papers.max(initial=1) / papers)
        known = by_kind(np.add, np.ones_like(papers))
        usual = both / (self.sizes[found.kinds[:, None], candidates] + 1)
        tables = {
            "best": by_kind(np.maximum, shares),
            "mean": by_kind(np.add, shares) / np.maximum(known, 1),
            "usual": np.sqrt(by_kind(np.add, rarity * usual) / (by_kind(np.add, rarity) + 1e-6)),
            "known": np.log1p(known),
        }
        if self._leading:
            first = self._leading.at(numbers, candidates) / (papers + _PRIOR_PAPERS)
            tables["leading"] = np.sqrt(by_kind(np.add, first))
        signals = {
            f"{kind} {name}": table[number]
            for name, table in tables.items()
            for number, kind in enumerate(self.kinds)
        }
        kinds = (known > 0).sum(axis=0).astype(np.float32)
        for name in ("best", "usual"):
            mean = tables[name].sum(axis=0) / np.maximum(kinds, 1)
            signals[f"details {name}"] = mean
            signals[f"details {name} gap"] = mean - mean.max(axis=1, keepdims=True)
        return signals | {"details": np.log1p(kinds)}

    def explain(self, query: Query, rows: Sequence[int], columns: Sequence[int]) -> list[Evidence]:
        pairs = zip(query.documents.take(rows).entries, columns, strict=True)
        return [Evidence([], [], [], self._reasons(entry.details, c)) for entry, c in pairs]

    def _reasons(self, details: Sequence[Detail], column: int) -> list[str]:
        """Gives the most telling reading of each detail, and the most telling details first.

        One record proves nothing, and may be the paper itself.
        """
        reasons = {}
        for detail in (detail for detail in details if detail.kind in self.kinds):
            readings = _readings(detail)
            numbers = places_in(self.hashes, np.array(list(readings), np.int64)).tolist()
            counts = (
                (int(self.together[number, column]), int(self.papers[number]), text)
                for number, text in zip(numbers, readings.values(), strict=True)
                if number >= 0
            )
            if shares := [
                (n / (of + _PRIOR_PAPERS), n, of, text) for n, of, text in counts if n > 1
            ]:
                share, both, papers, text = max(shares)
                records = f"{both:,} of {papers:,} such records have this subject"
                reasons[f"{in_words(detail.kind)} {text}: {records}"] = share
        ranked = sorted(reasons, key=lambda reason: -reasons[reason])[:_SHOWN]
        return [reason for reason in ranked if reasons[reason] >= _LEAST_SHARE_SHOWN]

    @cached_property
    def _together(self) -> "_Cells":
        return _Cells.of(self.together)

    @cached_property
    def _leading(self) -> "_Cells | None":
        return None if self.leading is None else _Cells.of(self.leading)

    @cached_property
    def _likeliest(self) -> Sparse:
        from kbq.learning.numeric.sparse_search import pruned

        shares = sparse.diags_array(1 / (self.papers + _PRIOR_PAPERS)) @ self.together
        return pruned(shares, self.proposed)


class _Cells(NamedTuple):
    """A matrix for binary search. SciPy would scan a row, and a short prefix has a long one."""

    width: int
    keys: Ints
    values: Floats  # and then 0, for a cell that is not among them

    @classmethod
    def of(cls, matrix: Sparse) -> Self:
        rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        keys = rows * matrix.shape[1] + matrix.indices
        return cls(matrix.shape[1], keys, np.append(matrix.data, np.float32(0)))

    def at(self, rows: Ints, columns: Ints) -> Floats:
        keys = np.where(columns == NONE, -1, rows[:, None] * self.width + columns)
        return self.values[places_in(self.keys, keys)]


def values_of_task(task: Task) -> tuple[list[str], Values]:
    """All folds have the same kinds, since their signals teach one ranker."""
    entries = task.papers.entries
    kinds = sorted({detail.kind for row in task.labelled for detail in entries[row].details})
    return kinds, Values.of(task.papers, kinds)


@lru_cache(maxsize=100_000)
def _readings(detail: Detail) -> dict[int, str]:
    """By their hashes: a value, with a class number's prefixes or a heading's main part."""
    field, value = field_of(detail.kind), detail.value
    if field == CLASSES:
        ends = [character.end() for character in _CHARACTER.finditer(value)]
        texts = [value[:end] for end in ends[:_LONGEST_PREFIX]]
        keys = ["".join(_CHARACTER.findall(text)).casefold() for text in texts]
    else:
        texts = [value] if field == AUTHORS else [parts_of(value)[0], value]
        keys = [name_key(value) if field == AUTHORS else " ".join(split_words(t)) for t in texts]
    return {_hash(detail.kind, key): text for key, text in zip(keys, texts, strict=True) if key}


def name_key(name: str) -> str:
    """ "Lovelace, Ada K." is "Ada Lovelace". Initials count only where there is nothing more."""
    words = split_words(name)
    whole = [word for word in words if len(word) > 1]
    return " ".join(sorted(whole if len(whole) > 1 else words))


def _hash(kind: str, key: str) -> int:
    digest = hashlib.blake2b(f"{kind}\n{key}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little", signed=True)
