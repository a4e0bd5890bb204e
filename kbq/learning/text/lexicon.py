"""Decides whether a text gives a model anything to go on."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.text.documents import Documents
from kbq.learning.text.features import MAX_STEMS
from kbq.learning.text.words import Words, hashed

NO_WORDS = "the text has no words to go on"
UNKNOWN_WORDS = "too few of the words are known to the model"
OTHER_SCRIPT = "the text is in a script that the model has not learnt"
_NO_WORD_NEEDED = -1.0
# A text that is said to be in another language may yet read almost like the model's own.
_ALMOST_USUAL = 0.85
_WORDS_FOR_A_LANGUAGE = 6  # with fewer, a detector is often wrong


@stored("lexicon")
@dataclass(frozen=True)
class Lexicon:
    stems: list[str]
    least_known: float  # the share of a text's words that must be among `stems`
    least_by_language: dict[str, float]  # in its place, for each language that the model covers
    least_elsewhere: float | None  # and for the others; None if the model knows of no languages
    scripts: list[str] | None = None  # those of the stems, once these are hashed

    @classmethod
    def fit(
        cls,
        papers: Mapping[str, Sequence[Words]],
        names: Sequence[Words],
        named_in: Collection[str],
        encoded: Collection[str],
    ) -> "Lexicon":
        """`papers` are those in the languages that the labels or the `names` cover, by language.

        `encoded` languages are understood by the encoder, whatever their words.
        """
        uses = {language: _stem_counts(corpus) for language, corpus in papers.items()}
        counts = sum(uses.values(), Counter[str]())
        # In a large corpus, a word seen a few times is a typo or a stray foreign abstract.
        floor = 1 if counts.total() < 200_000 else 3 if counts.total() < 5_000_000 else 8
        stems = {stem for stem, number in counts.most_common(MAX_STEMS) if number >= floor}

        def usual(used: Counter[str]) -> float:
            # Good-Turing: about this share of the words in a new text of the same kind are known.
            return sum(n for stem, n in used.items() if counts[stem] > floor) / max(used.total(), 1)

        least = dict.fromkeys(named_in, 0.0)
        least |= {language: usual(used) ** 2 / 3 for language, used in uses.items()}
        least |= dict.fromkeys(encoded, _NO_WORD_NEEDED)
        unsure = _NO_WORD_NEEDED if encoded else usual(counts) ** 2 / 3
        elsewhere = _ALMOST_USUAL * max(usual(counts), 0.7)
        return cls(sorted(stems | _stem_counts(names).keys()), unsure, least, elsewhere)

    def anonymous(self) -> "Lexicon":
        # In the order of the plain stems, each hash would be easier to guess.
        return replace(self, stems=sorted(hashed(self.stems)), scripts=sorted(self._scripts))

    @cached_property
    def _known(self) -> dict[str, int]:
        return dict.fromkeys(self.stems, 0)

    @cached_property
    def _scripts(self) -> set[str]:
        if self.scripts is not None:
            return set(self.scripts)
        scripts = Counter(map(_script, self.stems))
        return {script for script, number in scripts.items() if number >= len(self.stems) / 100}

    def abstentions(self, documents: Documents) -> dict[int, str]:
        """The rows without evidence, each with the reason."""
        words = documents.words
        total = np.bincount(words.rows, minlength=words.size)
        known = np.bincount(words.rows[words.look_up(self._known) >= 0], minlength=words.size)
        # A paper that comes in several languages is asked only for the one that is best covered.
        languages = [
            min((version.language for version in (entry, *entry.translations)), key=self._least)
            for entry in documents.entries
        ]
        unsure = self._least(None)
        languages = [
            None if size < _WORDS_FOR_A_LANGUAGE and self._least(language) > unsure else language
            for language, size in zip(languages, total.tolist(), strict=True)
        ]
        versions = [1 + len(entry.translations) for entry in documents.entries]
        least = np.array(list(map(self._least, languages))) / versions
        lacking = (total == 0) | ((known == 0) & (least >= 0)) | (known < least * total)
        return {r: self._reason(words, r, languages[r]) for r in np.flatnonzero(lacking).tolist()}

    def _least(self, language: str | None) -> float:
        if language is None or self.least_elsewhere is None:
            return self.least_known
        return self.least_by_language.get(language, self.least_elsewhere)

    def _reason(self, words: Words, row: int, language: str | None) -> str:
        start, end = np.searchsorted(words.rows, [row, row + 1])
        scripts = Counter(_script(words.distinct[place]) for place in words.positions[start:end])
        if not scripts:
            return NO_WORDS
        learnt_script = scripts.most_common(1)[0][0] in self._scripts
        if self.least_elsewhere is None or language in (None, *self.least_by_language):
            return UNKNOWN_WORDS if learnt_script else OTHER_SCRIPT
        script = "" if learnt_script else "a script and "
        return f"the text is in {script}a language ({language}) that the model has not learnt"


def _stem_counts(corpus: Sequence[Words]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for words in corpus:
        uses = np.bincount(words.positions, minlength=len(words.stems))
        for stem, number in zip(words.stems, uses.tolist(), strict=True):
            counts[stem] += number
    return counts


def _script(word: str) -> str:
    return "LATIN" if word.isascii() else unicodedata.name(word[0], "").partition(" ")[0]
