"""A text as stems, pairs of stems, and character n-grams (runs), which see into compounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, count_matrix, unit_sparse_rows
from kbq.learning.numeric.compiled import compiled
from kbq.learning.numeric.sparse_search import pruned
from kbq.learning.shapes import Axes, Between
from kbq.learning.text.analyser import unaccented
from kbq.learning.text.words import Words

STEM, PAIR, CHAR_NGRAM = KINDS = range(3)  # a term's key is a hash, with its kind in the top bits
_KIND_SHIFT = 60
_NGRAM_LENGTH = 5
_MOST_TERMS = 1_500_000
_MOST_SAMPLED_BATCHES = 60
# A term in more papers says little, and makes every search slow.
_COMMONEST_SHARE, _LEAST_PAPERS_OF_COMMON_TERM = 0.06, 300


class Counts(NamedTuple):
    """A batch's terms, before any vocabulary is asked."""

    keys: Ints  # ascending
    text: Sparse  # (texts, keys), titles included
    title: Sparse
    of_words: Sparse  # (distinct words, keys)

    @classmethod
    def of(cls, words: Words, run_length: int) -> Self:
        stems, _ = _hashes(words.stems, 0)
        runs, run_starts = _hashes([f"<{word}>" for word in unaccented(words.distinct)], run_length)
        tokens, titled = stems[words.positions], np.zeros(len(words.rows), np.bool_)
        titled[words.in_title] = True
        firsts = np.flatnonzero((np.diff(words.rows) == 0) & (titled[1:] == titled[:-1]))
        pairs = (tokens[firsts] * 1_000_003 + tokens[firsts + 1]) & ((1 << _KIND_SHIFT) - 1)
        kinds = zip((STEM, CHAR_NGRAM, PAIR), (stems, runs, pairs), strict=True)
        every = np.concatenate([hashes | (kind << _KIND_SHIFT) for kind, hashes in kinds])
        keys, places = np.unique(every, return_inverse=True)
        distinct = np.arange(len(stems))
        owners = np.concatenate([distinct, np.repeat(distinct, np.diff(run_starts))])
        of_words = count_matrix(owners, places[: len(owners)], (len(stems), len(keys)))
        pair_places = places[len(owners) :]

        def counted(kept: Ints | slice, kept_pairs: Ints | slice) -> Sparse:
            uses = count_matrix(words.rows[kept], words.positions[kept], (words.size, len(stems)))
            rows = words.rows[firsts[kept_pairs]]
            paired = count_matrix(rows, pair_places[kept_pairs], (words.size, len(keys)))
            return uses @ of_words + paired

        title = counted(words.in_title, np.flatnonzero(titled[firsts]))
        return cls(keys, counted(slice(None), slice(None)), title, of_words)


class Terms(NamedTuple):
    """(texts, vocabulary) matrices."""

    weighted: Sparse  # the heaviest by TF-IDF, in rows of length one at most
    text: Sparse  # counts
    title: Sparse


@stored("vocabulary")
@dataclass(frozen=True)
class Vocabulary:
    keys: Annotated[Ints, Axes("terms"), Between(0, 2**63)]  # ascending
    idf: Annotated[Floats, Axes("terms"), Between(0)]
    least_idf: float  # commoner terms get no weight
    new_idf: Annotated[float, Between(0)]  # of a term that is not here
    run_length: int = _NGRAM_LENGTH
    title_weight: float = 0.6
    pair_weight: float = 0.6
    heaviest: int = 200

    @classmethod
    def fit(cls, papers: Sequence[Words], names: Sequence[Words]) -> Self:
        """Every term of the names is kept, so that a category needs no paper to be found."""
        sample = papers[:: len(papers) // _MOST_SAMPLED_BATCHES + 1]
        size = sum(words.size for words in sample)
        keys, uses = _document_frequencies(sample)
        frequent = np.flatnonzero(uses >= np.where(kind_of(keys) == PAIR, 2 + (size > 20_000), 1))
        kept = keys[frequent[np.argsort(-uses[frequent], kind="stable")[:_MOST_TERMS]]]
        kept = np.union1d(kept, _document_frequencies(names)[0])
        counts = np.maximum(np.append(uses, 0)[_places(keys, kept)], 1)

        def idf(papers: Floats | float) -> Floats:
            return np.asarray(np.log((size + 2) / (papers + 1)) + 0.1, np.float32)

        commonest = max(_COMMONEST_SHARE * size, _LEAST_PAPERS_OF_COMMON_TERM)
        return cls(kept, idf(counts), float(idf(commonest)), float(idf(1)))

    @property
    def kinds(self) -> Ints:
        return kind_of(self.keys)

    def transform(self, words: Words) -> Terms:
        counts = Counts.of(words, self.run_length)
        places, kinds = _places(self.keys, counts.keys), kind_of(counts.keys)
        # An unknown word takes its share of the weight, as a rare one did in training.
        idf = np.where(places < 0, self.new_idf * (kinds != PAIR), self.idf[places])
        idf[idf < self.least_idf] = 0
        text, title = (_by_kind(matrix, idf, kinds) for matrix in (counts.text, counts.title))
        mixed = text + self.title_weight * title
        mixed.data *= np.where(kinds == PAIR, self.pair_weight, 1).astype(np.float32)[mixed.indices]
        weighted = unit_sparse_rows(pruned(mixed, self.heaviest))
        return Terms(
            *(self._known(matrix, places) for matrix in (weighted, counts.text, counts.title))
        )

    def terms_of_words(self, words: Words) -> Sparse:
        """(distinct words, vocabulary)"""
        counts = Counts.of(words, self.run_length)
        return self._known(counts.of_words, _places(self.keys, counts.keys))

    def _known(self, matrix: Sparse, places: Ints) -> Sparse:
        columns = places[matrix.indices]
        known = columns >= 0
        starts = np.concatenate([[0], np.cumsum(known)]).astype(np.int32)[matrix.indptr]
        parts = (matrix.data[known], columns[known], starts)
        return sparse.csr_array(parts, shape=(matrix.shape[0], len(self.keys)))


def kind_of(keys: Ints) -> Ints:
    return keys >> _KIND_SHIFT


def _by_kind(counts: Sparse, idf: Floats, kinds: Ints) -> Sparse:
    """TF-IDF, in which each kind of term has length one."""
    weights = (1 + np.log(counts.data)) * idf[counts.indices]
    rows = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    groups = len(KINDS) * rows + kinds[counts.indices]
    weights /= np.sqrt(np.bincount(groups, weights**2) + 1e-12)[groups]
    return sparse.csr_array(
        (weights.astype(np.float32), counts.indices, counts.indptr), counts.shape
    )


def _document_frequencies(corpus: Sequence[Words]) -> tuple[Ints, Floats]:
    """Keys, and the number of texts that have each."""
    keys: list[Ints] = [np.empty(0, np.int64)]
    uses = keys.copy()
    for words in corpus:
        counts = Counts.of(words, _NGRAM_LENGTH)
        keys.append(counts.keys)
        uses.append(np.bincount(counts.text.indices, minlength=len(counts.keys)))
    distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
    return distinct, np.bincount(places, np.concatenate(uses)).astype(float)


def _places(keys: Ints, sought: Ints) -> Ints:
    if not len(keys):
        return np.full(len(sought), -1, np.int32)
    places = np.minimum(np.searchsorted(keys, sought), len(keys) - 1)
    return np.where(keys[places] == sought, places, -1).astype(np.int32)


def _hashes(words: Sequence[str], run_length: int) -> tuple[Ints, Ints]:
    """Of each word's runs, and where each word's start. With length 0, of the whole words."""
    letters = np.frombuffer("".join(words).encode("utf-32-le"), np.uint32)
    lengths = np.fromiter(map(len, words), np.int64, len(words))
    runs = np.maximum(lengths - run_length + 1, 1) if run_length else np.ones_like(lengths)
    starts = np.concatenate([[0], np.cumsum(runs)])
    return _hash_ngrams(letters, lengths, starts) >> (63 - _KIND_SHIFT), starts


@compiled
def _hash_ngrams(letters: Ints, lengths: Ints, starts: Ints) -> Ints:
    """FNV-1a with a final mix, in 63 bits."""
    hashes, first = np.empty(starts[-1], np.int64), 0
    for word, length in enumerate(lengths):
        runs = starts[word + 1] - starts[word]
        for run in range(runs):
            state = np.uint64(0xCBF29CE484222325)
            for letter in letters[first + run : first + run + length - runs + 1]:
                state = (state ^ np.uint64(letter)) * np.uint64(0x100000001B3)
            state = (state ^ (state >> np.uint64(32))) * np.uint64(0x9E3779B97F4A7C15)
            hashes[starts[word] + run] = state >> np.uint64(1)
        first += length
    return hashes
