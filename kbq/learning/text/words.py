"""The words of many texts, as arrays."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise, repeat

import numpy as np

from kbq.learning.numeric.arrays import Bools, Ints
from kbq.learning.text.analyser import Analyser
from kbq.learning.text.word_arrays import Tokenized, split_all

_HASHED = "#"  # no stem starts with it


@dataclass(frozen=True)
class TextParts:
    """Titles and bodies by turns. A text has one such pair for each language that it comes in."""

    texts: Sequence[str]
    languages: Sequence[str | None]  # of each pair
    rows: Ints  # of each pair, ascending
    _split: dict[bool, Tokenized] = field(default_factory=dict)

    def split(self, analyser: Analyser) -> Tokenized:
        """An encoder and a method have different stop words, but mostly find the same words."""
        if (key := analyser.keeps_accents) not in self._split:
            self._split[key] = split_all(list(map(analyser.spaced, self.texts)))
        return self._split[key]


@dataclass(frozen=True)
class Words:
    """The words of a batch of texts, without stop words and numbers.

    Each distinct word is listed once for each language that it is used in, so that a vocabulary
    is asked once per word and batch.
    """

    distinct: list[str]  # language by language
    borders: Ints  # where each of the analyser's languages starts in `distinct`, and the end
    positions: Ints  # (tokens,) places in `distinct`, in reading order
    rows: Ints  # (tokens,) the text that each token is from
    in_title: Ints  # the tokens that are from a title
    size: int  # texts
    analyser: Analyser

    @classmethod
    def of(cls, parts: TextParts, analyser: Analyser) -> "Words":
        words, tokens, counts = parts.split(analyser)
        part_of = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        stops = _stops(words, analyser)
        content = ~(stops | np.fromiter(map(str.isdigit, words), np.bool_, len(words)))
        if len(stops) > 1:
            languages = _languages(parts, analyser, stops, tokens, part_of)
            tokens = tokens + len(words) * languages[part_of]
        kept = np.flatnonzero(content.ravel()[tokens])
        tokens, part_of = tokens[kept], part_of[kept]
        used = np.zeros(content.size, np.bool_)
        used[tokens] = True
        places = np.flatnonzero(used)
        return cls(
            distinct=list(map(words.__getitem__, (places % max(len(words), 1)).tolist())),
            borders=np.searchsorted(places, len(words) * np.arange(len(stops) + 1)),
            positions=(np.cumsum(used, dtype=np.int32) - 1)[tokens],
            rows=parts.rows[part_of >> 1],
            in_title=np.flatnonzero((part_of & 1) == 0),
            size=int(parts.rows[-1]) + 1 if len(parts.rows) else 0,
            analyser=analyser,
        )

    @cached_property
    def stems(self) -> list[str]:
        """The stem of each distinct word."""
        stems: list[str] = []
        for language, span in zip(self.analyser.languages, pairwise(self.borders), strict=True):
            stems += self.analyser.stems(self.distinct[slice(*span)], language)
        return stems

    @cached_property
    def _hashed_stems(self) -> list[str]:
        return hashed(self.stems)

    def stems_as_in(self, vocabulary: Iterable[str]) -> list[str]:
        """Returns `stems`, which are hashed if the vocabulary's are."""
        return self._hashed_stems if next(iter(vocabulary), "").startswith(_HASHED) else self.stems

    def only(self, texts: Bools) -> "Words":
        """With no words in the other texts."""
        kept = texts[self.rows]
        titled = np.zeros(len(kept), np.bool_)
        titled[self.in_title] = True
        fewer = replace(
            self,
            positions=self.positions[kept],
            rows=self.rows[kept],
            in_title=np.flatnonzero(titled[kept]),
        )
        vars(fewer)["stems"] = self.stems
        return fewer

    def look_up(self, vocabulary: Mapping[str, int]) -> Ints:
        """Each token's number in a vocabulary of stems, or -1."""
        stems = self.stems_as_in(vocabulary)
        numbers = np.fromiter(map(vocabulary.get, stems, repeat(-1)), np.int32)
        return numbers[self.positions]

    def by_text(self, spellings: Sequence[str]) -> list[list[str]]:
        """Each text's tokens, spelt as in `distinct` or `stems`."""
        tokens = np.array(spellings, dtype=object)[self.positions]
        starts = np.searchsorted(self.rows, np.arange(1, self.size))
        return [text.tolist() for text in np.split(tokens, starts)][: self.size]


def hashed(stems: Iterable[str]) -> list[str]:
    """A model that leaves its library has only these, since a rare word may name a person."""
    return [
        stem
        if stem.startswith(_HASHED)
        else _HASHED + hashlib.blake2b(stem.encode(), digest_size=8).hexdigest()
        for stem in stems
    ]


def _stops(words: Sequence[str], analyser: Analyser) -> Bools:
    """(languages, words)"""
    stops = np.zeros((len(analyser.languages), len(words)), np.bool_)
    known = analyser.stop_languages
    for place in np.flatnonzero(np.fromiter(map(known.__contains__, words), np.bool_)).tolist():
        stops[known[words[place]], place] = True
    return stops


def _languages(
    parts: TextParts, analyser: Analyser, stops: Bools, tokens: Ints, part_of: Ints
) -> Ints:
    """The place of each part's language.

    A record gives the language of the work, and its abstract may be in another. Stop words tell.
    """
    place = {language: number for number, language in enumerate(analyser.languages)}
    given = np.repeat([place.get(language or "", 0) for language in parts.languages], 2)
    telling = np.flatnonzero(np.asarray(stops.any(axis=0))[tokens])
    tokens, part_of = tokens[telling], part_of[telling]
    votes = np.array(
        [np.bincount(part_of[is_stop[tokens]], minlength=len(given)) for is_stop in stops]
    )
    columns = np.arange(len(given))
    votes[given.astype(np.int64), columns] = 2 * votes[given.astype(np.int64), columns] + 2
    return np.asarray(votes.argmax(axis=0), np.int32)
