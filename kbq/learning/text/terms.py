"""Counts a fixed list of terms, in which a phrase is one term and its words are not others."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from kbq.learning.numeric.arrays import Sparse, count_matrix
from kbq.learning.text.words import Words
from kbq.tokens import content_stems


def term_of(name: str) -> str:
    return " ".join(content_stems(name))


class TermCounter:
    def __init__(self, terms: Sequence[str]) -> None:
        self._numbers = {term: number for number, term in enumerate(terms)}

    @cached_property
    def _longest(self) -> dict[str, int]:
        """For each stem that starts a phrase, the most words that such a phrase has."""
        phrases = sorted((term.split() for term in self._numbers if " " in term), key=len)
        return {phrase[0]: len(phrase) for phrase in phrases}

    def __call__(self, words: Words) -> Sparse:
        """(texts, terms). The longest phrase wins."""
        columns, lengths = words.look_up(self._numbers), words.look_up(self._longest)
        stems, rows = [words.stems[at] for at in words.positions.tolist()], words.rows.tolist()
        free = 0
        for start in np.flatnonzero(lengths > 0).tolist():
            for end in range(min(start + lengths[start], len(stems)), start + 1, -1):
                number = self._numbers.get(" ".join(stems[start:end]))
                if number is not None and start >= free and rows[start] == rows[end - 1]:
                    columns[start], columns[start + 1 : end], free = number, -1, end
                    break
        return count_matrix(words.rows, columns, (words.size, len(self._numbers)))
