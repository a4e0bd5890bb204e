"""TF-IDF over stems and pairs of stems, built with array operations."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import (
    Floats,
    Ints,
    Sparse,
    count_matrix,
    hash_slots,
    unit_sparse_rows,
)
from kbq.learning.shapes import Axes, Between
from kbq.learning.text.words import Words, hashed

MAX_STEMS = 200_000
MAX_PAIRS = 600_000
# Pairs are counted in at most this many batches, which bounds the memory that fitting takes.
_PAIR_SAMPLE = 150
_TERMS_SHOWN = 6
_SLOT_BITS = 22


@stored("features", "stems", "columns")
@dataclass(frozen=True)
class Features:
    """A fitted vocabulary. Columns are the stems, then the pairs."""

    stems: Annotated[list[str], Axes("stems")]
    pairs: Annotated[Ints, Axes("pairs")]  # two stem numbers in one 64-bit key
    idf: Annotated[Floats, Axes("columns"), Axes("stems + pairs")]
    slot_bits: Annotated[int, Between(1, 24)] = _SLOT_BITS
    title_weight: Annotated[int, Between(1, 8)] = 2

    @classmethod
    def fit(cls, corpus: Sequence[Words], *, pairs: bool = True) -> "Features":
        """Keep the terms that enough texts use: all of them in a small corpus."""
        texts = sum(words.size for words in corpus)
        floor = 1 if texts < 2_000 else 2 if texts < 50_000 else 3
        stems, stem_counts = _frequent_stems(corpus, floor)
        keys: Ints = np.empty(0, np.int64)
        pair_counts = np.empty(0)
        if pairs and corpus:
            sample = corpus[:: -(-len(corpus) // _PAIR_SAMPLE)]
            keys, counted = _frequent_pairs(sample, _numbered(stems), max(floor, 2))
            pair_counts = np.minimum(counted * texts / sum(words.size for words in sample), texts)
        idf = 1 + np.log((1 + texts) / (1 + np.concatenate([stem_counts, pair_counts])))
        return cls(stems, keys, idf.astype(np.float32))

    def anonymous(self) -> "Features":
        return replace(self, stems=hashed(self.stems))

    def fault(self) -> str | None:
        halves = np.concatenate(np.divmod(self.pairs.astype(np.int64), 1 << 32))
        is_known = (halves >= 0) & (halves < len(self.stems))
        return None if is_known.all() else "a pair has an unknown stem"

    @property
    def width(self) -> int:
        return len(self.idf)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return _numbered(self.stems)

    @cached_property
    def _pair_table(self) -> Ints:
        table = np.zeros(1 << self.slot_bits, np.int32)
        table[hash_slots(self.pairs, self.slot_bits)] = np.arange(len(self.pairs))
        return table

    def transform(self, words: Words) -> Sparse:
        """(texts, width) with rows of length one."""
        rows, columns = words.rows, words.look_up(self.numbers)
        again = np.tile(words.in_title, self.title_weight - 1)
        rows_of, columns_of = [rows, rows[again]], [columns, columns[again]]
        if len(self.pairs):
            pairs = self._pair_columns(_pair_keys(rows, columns))
            rows_of += [rows, rows[again]]
            columns_of += [pairs, pairs[again]]
        matrix = count_matrix(
            np.concatenate(rows_of), np.concatenate(columns_of), (words.size, self.width)
        )
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        return unit_sparse_rows(matrix)

    def transform_all(self, corpus: Sequence[Words]) -> Sparse:
        empty = sparse.csr_array((0, self.width), dtype=np.float32)
        return sparse.vstack([empty, *map(self.transform, corpus)], format="csr")

    def leading_terms(
        self, words: Words, outputs: Sequence[int], shares: Callable[[Sparse, int], Floats]
    ) -> Iterator[tuple[Sparse, list[str]]]:
        """Each text's row, and the terms that add most to the output beside it."""
        matrix = self.transform(words)
        spellings = (words.stems_as_in(self.stems), words.distinct)
        texts = zip(*map(words.by_text, spellings), outputs, strict=True)
        for row, (stems, text, output) in enumerate(texts):
            paper, spelling = matrix[[row]], dict(zip(stems[::-1], text[::-1], strict=True))
            yield paper, self._spelt(paper.indices, shares(paper, output), spelling)[:_TERMS_SHOWN]

    def _spelt(self, columns: Ints, shares: Floats, spelling: dict[str, str]) -> list[str]:
        """The terms with a positive share, largest first, in the text's own spelling."""
        chosen: list[tuple[str, ...]] = []
        for at in np.argsort(-shares, kind="stable")[: min(np.count_nonzero(shares > 0), 20)]:
            term = self._term(columns[at])
            if not any({*term} <= {*other} for other in chosen):
                chosen = [other for other in chosen if not {*other} < {*term}] + [term]
        return [" ".join(spelling[stem] for stem in term) for term in chosen]

    def _term(self, column: int) -> tuple[str, ...]:
        """The stem or the two stems of a column."""
        if column < len(self.stems):
            return (self.stems[column],)
        first, second = divmod(int(self.pairs[column - len(self.stems)]), 1 << 32)
        return self.stems[first], self.stems[second]

    def _pair_columns(self, keys: Ints) -> Ints:
        candidates = self._pair_table[hash_slots(keys, self.slot_bits)]
        return np.where(self.pairs[candidates] == keys, candidates + len(self.stems), -1)


def _numbered(stems: Sequence[str]) -> dict[str, int]:
    return dict(zip(stems, range(len(stems)), strict=True))


def _frequent_stems(corpus: Sequence[Words], floor: int) -> tuple[list[str], Ints]:
    """Stems and their document frequencies, commonest first."""
    stems = sorted({stem for words in corpus for stem in words.stems})
    numbers = _numbered(stems)
    counts = np.zeros(len(stems), np.int64)
    for words in corpus:
        uses = count_matrix(words.rows, words.look_up(numbers), (words.size, len(stems)))
        counts += np.bincount(uses.indices, minlength=len(stems))
    kept = _commonest(counts, floor, MAX_STEMS)
    return [stems[number] for number in kept], counts[kept]


def _frequent_pairs(
    corpus: Sequence[Words], numbers: dict[str, int], floor: int
) -> tuple[Ints, Ints]:
    """Pair keys and their document frequencies, commonest first."""
    uses = []
    for words in corpus:
        keys = _pair_keys(words.rows, words.look_up(numbers))
        distinct, places = np.unique(keys, return_inverse=True)
        uses.append(distinct[count_matrix(words.rows, places, (words.size, len(keys))).indices])
    keys, counts = np.unique(np.concatenate(uses), return_counts=True)
    kept = _commonest(np.where(keys < 0, 0, counts), floor, MAX_PAIRS)
    # The table has one pair per slot. Where two want the same, the rarer one is given up.
    _, winners = np.unique(hash_slots(keys[kept], _SLOT_BITS), return_index=True)
    kept = kept[np.sort(winners)]
    return keys[kept], counts[kept]


def _commonest(counts: Ints, floor: int, limit: int) -> Ints:
    frequent = np.flatnonzero(counts >= floor)
    return frequent[np.argsort(-counts[frequent], kind="stable")][:limit]


def _pair_keys(rows: Ints, stems: Ints) -> Ints:
    """For each token, the key of the pair that it starts; negative if a stem is unknown."""
    keys = np.full(len(stems), -1, np.int64)
    keys[:-1] = np.where(rows[:-1] == rows[1:], (stems[:-1].astype(np.int64) << 32) | stems[1:], -1)
    return keys
