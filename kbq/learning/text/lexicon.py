"""Decides whether a text gives a model anything to go on."""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.text.features import MAX_STEMS
from kbq.learning.text.words import Words

NO_WORDS = "the text has no words to go on"
UNKNOWN_WORDS = "too few of the words are known to the model"
OTHER_SCRIPT = "the text is in a script that the model has not learnt"


@stored("lexicon")
@dataclass(frozen=True)
class Lexicon:
    stems: list[str]
    least_known: float  # the share of a text's words that must be among `stems`

    @classmethod
    def fit(cls, corpus: Sequence[Words]) -> "Lexicon":
        counts: Counter[str] = Counter()
        for words in corpus:
            uses = np.bincount(words.positions, minlength=len(words.stems))
            for stem, number in zip(words.stems, uses.tolist(), strict=True):
                counts[stem] += number
        # In a large corpus, a word seen a few times is a typo or a stray foreign abstract.
        floor = 1 if counts.total() < 200_000 else 3 if counts.total() < 5_000_000 else 8
        stems = [stem for stem, number in counts.most_common(MAX_STEMS) if number >= floor]
        # Good-Turing: about this share of the words in a new text of the same kind are known.
        usual = sum(number for number in counts.values() if number > floor) / max(counts.total(), 1)
        return cls(sorted(stems), usual**2 / 3)

    @cached_property
    def _known(self) -> dict[str, int]:
        return dict.fromkeys(self.stems, 0)

    @cached_property
    def _scripts(self) -> set[str]:
        scripts = Counter(map(_script, self.stems))
        return {script for script, number in scripts.items() if number >= len(self.stems) / 100}

    def abstentions(self, words: Words) -> dict[int, str]:
        """The rows without evidence, each with the reason."""
        total = np.bincount(words.rows, minlength=words.size)
        known = np.bincount(words.rows[words.look_up(self._known) >= 0], minlength=words.size)
        lacking = np.flatnonzero((known == 0) | (known < self.least_known * total))
        return {row: self._reason(words, row) for row in lacking.tolist()}

    def _reason(self, words: Words, row: int) -> str:
        start, end = np.searchsorted(words.rows, [row, row + 1])
        scripts = Counter(_script(words.distinct[place]) for place in words.positions[start:end])
        if not scripts:
            return NO_WORDS
        return UNKNOWN_WORDS if scripts.most_common(1)[0][0] in self._scripts else OTHER_SCRIPT


def _script(word: str) -> str:
    return "LATIN" if word.isascii() else unicodedata.name(word[0], "").partition(" ")[0]
