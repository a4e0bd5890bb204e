"""Finds the words of the evidence in a text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from kbq.records import Evidence
from kbq.results.tags import RankedCategory
from kbq.tokens import split_words

_SHORTEST_PART = 5  # a shorter word inside a longer one is mostly chance


def marked(text: str, evidence: Sequence[Sequence[str]]) -> list[tuple[str, list[int]]]:
    """The whole text in pieces, each with the places in `evidence` of the lists that name it."""
    words = list(_words(text))
    places: defaultdict[int, set[int]] = defaultdict(set)
    for place, phrases in enumerate(evidence):
        for phrase in filter(None, map(split_words, phrases)):
            for start, end in _occurrences(phrase, words):
                for at in range(start, end):
                    places[at].add(place)
    runs = groupby(enumerate(text), key=lambda item: places.get(item[0], set()))
    return [("".join(letter for _, letter in run), sorted(found)) for found, run in runs]


def words_of(
    ranking: Sequence[RankedCategory], evidence: Mapping[str, Evidence]
) -> list[list[str]]:
    return [evidence[one.category].words if one.category in evidence else [] for one in ranking]


def _words(text: str) -> Iterator[tuple[str, int, int]]:
    """Each word as a model reads it, with its start and end."""
    word, start = "", 0
    for at, letter in enumerate(f"{text} "):
        between = split_words(f"a{letter}a")
        if len(between) == 1:
            word, start = word + between[0][1:-1], start if word else at
            continue
        if word:
            yield word, start, at
        word = ""
        for alone in between[1:-1]:  # in a script without spaces
            yield alone, at, at + 1


def _occurrences(
    phrase: Sequence[str], words: Sequence[tuple[str, int, int]]
) -> Iterator[tuple[int, int]]:
    for first in range(len(words) - len(phrase) + 1):
        if all(_fits(part, words[first + at][0]) for at, part in enumerate(phrase)):
            yield words[first][1], words[first + len(phrase) - 1][2]


def _fits(part: str, word: str) -> bool:
    """Inflected, or inside a compound."""
    return part in word if len(part) >= _SHORTEST_PART else word in (part, f"{part}s")
