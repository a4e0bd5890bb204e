"""Finds the words of the evidence in a text."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter

from kbq.records import Evidence
from kbq.results.papers import RankedCategory
from kbq.tokens import split_words

_SHORTEST_PART = 5  # a shorter word inside a longer one is mostly chance


def marked(text: str, evidence: Sequence[Sequence[str]]) -> list[tuple[str, list[int]]]:
    """Cut the text into pieces, each with the places in `evidence` of the lists that name it."""
    words = list(_words(text))
    at_word = defaultdict[str, list[int]](list)
    for at, (word, _, _) in enumerate(words):
        at_word[word].append(at)
    places = [set[int]() for _ in text]
    for place, phrases in enumerate(evidence):
        for phrase in filter(None, map(split_words, phrases)):
            for first in _starts(phrase, at_word):
                for found in places[words[first][1] : words[first + len(phrase) - 1][2]]:
                    found.add(place)
    runs = groupby(zip(text, places, strict=True), key=itemgetter(1))
    return [("".join(letter for letter, _ in run), sorted(found)) for found, run in runs]


def words_of(
    ranking: Sequence[RankedCategory], evidence: Mapping[str, Evidence]
) -> list[list[str]]:
    return [
        evidence[ranked.category].words if ranked.category in evidence else [] for ranked in ranking
    ]


def _words(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each word as a model reads it, with its start and end."""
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


def _starts(phrase: Sequence[str], at_word: Mapping[str, list[int]]) -> set[int]:
    """Find the words at which a phrase starts. A word may be inflected, or inside a compound."""
    starts = []
    for offset, part in enumerate(phrase):
        long = len(part) >= _SHORTEST_PART
        fitting = [word for word in at_word if part in word] if long else [part, f"{part}s"]
        starts.append({at - offset for word in fitting for at in at_word.get(word, ())})
    return set.intersection(*starts)
