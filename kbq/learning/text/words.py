"""The words of many texts, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, repeat

import numpy as np

from kbq.learning.numeric.arrays import Ints
from kbq.learning.text.word_arrays import split_all
from kbq.tokens import is_content, stem_words


@dataclass(frozen=True)
class Words:
    """The words of a batch of texts, without stop words and numbers.

    Each distinct word is listed once, so that a vocabulary is asked once per word and batch.
    """

    distinct: list[str]
    positions: Ints  # (tokens,) places in `distinct`, in reading order
    rows: Ints  # (tokens,) the text that each token is from
    in_title: Ints  # the tokens that are from a title
    size: int  # texts

    @classmethod
    def of(cls, titles: Sequence[str], bodies: Sequence[str]) -> "Words":
        words, tokens, counts = split_all(list(chain(*zip(titles, bodies, strict=True))))
        content = np.fromiter(map(is_content, words), np.bool_, len(words))
        kept = np.flatnonzero(content[tokens])
        part_of = np.repeat(np.arange(len(counts), dtype=np.int32), counts)[kept]
        return cls(
            distinct=list(compress(words, content.tolist())),
            positions=(np.cumsum(content, dtype=np.int32) - 1)[tokens[kept]],
            rows=part_of >> 1,
            in_title=np.flatnonzero((part_of & 1) == 0),
            size=len(titles),
        )

    @cached_property
    def stems(self) -> list[str]:
        """The stem of each distinct word."""
        return stem_words(self.distinct)

    def look_up(self, vocabulary: Mapping[str, int]) -> Ints:
        """Each token's number in a vocabulary of stems, or -1."""
        numbers = np.fromiter(map(vocabulary.get, self.stems, repeat(-1)), np.int32)
        return numbers[self.positions]

    def by_text(self, spellings: Sequence[str]) -> list[list[str]]:
        """Each text's tokens, spelt as in `distinct` or `stems`."""
        tokens = np.array(spellings, dtype=object)[self.positions]
        starts = np.searchsorted(self.rows, np.arange(1, self.size))
        return [text.tolist() for text in np.split(tokens, starts)][: self.size]
