"""A text as stems, pairs of stems, and character n-grams (runs), which see into compounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import (
    Bools,
    Floats,
    Ints,
    Sparse,
    count_matrix,
    places_in,
    unit_sparse_rows,
    with_columns,
    with_values,
)
from kbq.learning.numeric.compiled import Rows, compiled, matrix_of, rows_of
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


class BatchTerms(NamedTuple):
    """A batch's terms, before any vocabulary is asked."""

    keys: Ints  # ascending
    of_words: Sparse  # (distinct words, keys): its stem, and then its runs
    pairs: Ints  # for each token, the place among the keys of the pair that it starts, or -1
    is_in_title: Bools  # for each token
    words: Words

    @classmethod
    def of(cls, words: Words, run_length: int) -> Self:
        stems, _ = _hashes(words.stems, 0)
        runs, run_starts = _hashes([f"<{word}>" for word in unaccented(words.distinct)], run_length)
        tokens, titled = stems[words.positions], np.zeros(len(words.rows), np.bool_)
        titled[words.in_title] = True
        firsts = np.flatnonzero((np.diff(words.rows) == 0) & (titled[1:] == titled[:-1]))
        pairs = (tokens[firsts] * 1_000_003 + tokens[firsts + 1]) & ((1 << _KIND_SHIFT) - 1)
        own = np.insert(runs | (CHAR_NGRAM << _KIND_SHIFT), run_starts[:-1], stems)
        every = np.concatenate([own, pairs | (PAIR << _KIND_SHIFT)])
        keys, places = np.unique(every, return_inverse=True)
        starts = run_starts + np.arange(len(run_starts))
        of_words = matrix_of((starts, places[: len(own)], np.ones(len(own), np.float32)), len(keys))
        pair_places = np.full(len(tokens), -1, np.int32)
        pair_places[firsts] = places[len(own) :]
        return cls(keys, of_words, pair_places, titled, words)

    def counted(self) -> tuple[Sparse, Floats]:
        """Returns (texts, keys) counts in reading order, and the title's count for each cell."""
        words = self.words
        tokens = words.positions.astype(np.int32), self.pairs, self.is_in_title
        borders = np.searchsorted(words.rows, np.arange(words.size + 1))
        counts, in_title = _count(borders, *tokens, rows_of(self.of_words), len(self.keys))
        return matrix_of(counts, len(self.keys)), in_title

    def counted_as_in_format_2(self) -> tuple[Sparse, Floats]:
        """Has the order that SciPy's sums gave, which decides between terms of equal weight."""
        words, (text, in_title) = self.words, self.counted()
        uses = count_matrix(words.rows, words.positions, (words.size, len(words.distinct)))
        pairs = count_matrix(words.rows, self.pairs, text.shape)
        # Adding an empty matrix reverses each row, as adding the title's weights did.
        ordered = uses @ self.of_words.copy().sign() + pairs + sparse.csr_array(text.shape)
        rows = np.repeat(np.arange(words.size), np.diff(text.indptr)) * len(self.keys)
        cells = np.argsort(rows + text.indices)[np.argsort(np.argsort(rows + ordered.indices))]
        counts = text.indptr, ordered.indices, text.data[cells]
        return matrix_of(counts, len(self.keys)), in_title[cells]


class Terms(NamedTuple):
    """(texts, vocabulary) matrices."""

    weighted: Sparse  # the heaviest by TF-IDF, in rows of length one at most
    text: Sparse  # counts
    title: Sparse
    present: Sparse  # 1 for a term of the text, and 1.5 for one of its title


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
    in_reading_order: bool = False  # so that no text depends on the others in its batch

    @classmethod
    def fit(cls, papers: Sequence[Words], names: Sequence[Words]) -> Self:
        """Every term of the names is kept, so that a category needs no paper to be found."""
        sample = papers[:: len(papers) // _MOST_SAMPLED_BATCHES + 1]
        size = sum(words.size for words in sample)
        keys, uses = _document_frequencies(sample)
        frequent = np.flatnonzero(uses >= np.where(kind_of(keys) == PAIR, 2 + (size > 20_000), 1))
        kept = keys[frequent[np.argsort(-uses[frequent], kind="stable")[:_MOST_TERMS]]]
        kept = np.union1d(kept, _document_frequencies(names)[0])
        counts = np.maximum(np.append(uses, 0)[places_in(keys, kept)], 1)

        def idf(papers: Floats | float) -> Floats:
            return np.asarray(np.log((size + 2) / (papers + 1)) + 0.1, np.float32)

        commonest = max(_COMMONEST_SHARE * size, _LEAST_PAPERS_OF_COMMON_TERM)
        return cls(kept, idf(counts), float(idf(commonest)), float(idf(1)), in_reading_order=True)

    @property
    def kinds(self) -> Ints:
        return kind_of(self.keys)

    def transform(self, words: Words) -> Terms:
        terms = BatchTerms.of(words, self.run_length)
        places, kinds = places_in(self.keys, terms.keys).astype(np.int32), kind_of(terms.keys)
        # An unknown word takes its share of the weight, as a rare one did in training.
        idf = np.where(places < 0, self.new_idf * (kinds != PAIR), self.idf[places])
        idf[idf < self.least_idf] = 0
        text, in_title = (
            terms.counted() if self.in_reading_order else terms.counted_as_in_format_2()
        )
        starts, columns, in_text = rows_of(text)
        keys = idf.astype(np.float32), kinds.astype(np.uint8)
        lengths = np.array([self.pair_weight if kind == PAIR else 1 for kind in KINDS], np.float32)
        weights = _tf_idf((starts, columns, in_text), *keys, lengths)
        weights += _tf_idf((starts, columns, in_title), *keys, lengths * self.title_weight)
        weighted = unit_sparse_rows(pruned(with_values(text, weights), self.heaviest))
        weighted.eliminate_zeros()
        columns, width = places[columns], len(self.keys)
        known = with_columns(text, columns, width)
        title = with_values(known, in_title[columns >= 0])
        present = with_values(known, 1 + np.sign(title.data) / 2)
        title.eliminate_zeros()
        if not self.in_reading_order:
            present.sort_indices()
        return Terms(with_columns(weighted, places[weighted.indices], width), known, title, present)

    def terms_of_words(self, words: Words) -> Sparse:
        """(distinct words, vocabulary)"""
        terms = BatchTerms.of(words, self.run_length)
        places = places_in(self.keys, terms.keys)[terms.of_words.indices]
        return with_columns(terms.of_words, places, len(self.keys))


def kind_of(keys: Ints) -> Ints:
    return keys >> _KIND_SHIFT


def _document_frequencies(corpus: Sequence[Words]) -> tuple[Ints, Floats]:
    """Keys, and the number of texts that have each."""
    keys: list[Ints] = [np.empty(0, np.int64)]
    uses = keys.copy()
    for words in corpus:
        terms = BatchTerms.of(words, _NGRAM_LENGTH)
        keys.append(terms.keys)
        uses.append(np.bincount(terms.counted()[0].indices, minlength=len(terms.keys)))
    distinct, places = np.unique(np.concatenate(keys), return_inverse=True)
    return distinct, np.bincount(places, np.concatenate(uses)).astype(float)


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


@compiled
def _count(
    borders: Ints, words: Ints, pairs: Ints, is_in_title: Bools, of_words: Rows, width: int
) -> tuple[Rows, Floats]:
    """`borders` divide the tokens into texts."""
    word_starts, word_terms, _ = of_words
    most = len(words)
    for word in words:
        most += word_starts[word + 1] - word_starts[word]
    starts, terms = np.zeros(len(borders), np.uint32), np.empty(most, np.uint32)
    counts, in_title = np.zeros(most, np.float32), np.zeros(most, np.float32)
    cells, filled = np.full(width, -1, np.int32), 0  # where each term was last counted
    for text in range(len(borders) - 1):
        first = filled
        for token in range(borders[text], borders[text + 1]):
            end = np.int64(word_starts[words[token] + 1])
            for at in range(word_starts[words[token]], end + (pairs[token] >= 0)):
                term = word_terms[at] if at < end else np.uint32(pairs[token])
                if cells[term] < first:
                    cells[term], terms[filled] = filled, term
                    filled += 1
                counts[np.uint32(cells[term])] += 1
                in_title[np.uint32(cells[term])] += is_in_title[token]
        starts[text + 1] = filled
    return (starts, terms[:filled], counts[:filled]), in_title[:filled]


@compiled
def _tf_idf(rows: Rows, idf: Floats, kinds: Ints, lengths: Floats) -> Floats:
    """Returns a weight for each count, so that in a row each kind of term has its length."""
    starts, terms, counts = rows
    weights, scales = np.zeros(len(terms), np.float32), np.empty_like(lengths)
    for row in range(len(starts) - 1):
        scales[:] = 1e-12
        for at in range(starts[row], starts[row + 1]):
            if counts[at]:
                damped = counts[at] if counts[at] == 1 else np.float32(1) + np.log(counts[at])
                weights[at] = damped * idf[terms[at]]
                scales[kinds[terms[at]]] += weights[at] * weights[at]
        for kind, length in enumerate(lengths):
            scales[kind] = length / np.sqrt(scales[kind])
        for at in range(starts[row], starts[row + 1]):
            weights[at] *= scales[kinds[terms[at]]]
    return weights
