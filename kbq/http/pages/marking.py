"""Finds the words of the evidence in a text."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from kbq.records import Evidence
from kbq.results.papers import RankedCategory
from kbq.tokens import split_words

_SHORTEST_PART = 5  # a shorter word inside a longer one is mostly chance
_PIECE = re.compile(r"[0-9A-Za-z]+|.", re.DOTALL)  # no word ends inside one


def marked(text: str, evidence: Sequence[Sequence[str]]) -> list[tuple[str, list[int]]]:
    """Cut the text into pieces, each with the places in `evidence` of the lists that name it."""
    words = list(_words(text)) if any(evidence) else []
    at_word = defaultdict[str, list[int]](list)
    for at, (word, _, _) in enumerate(words):
        at_word[word].append(at)
    naming = defaultdict[str, set[int]](set)
    for place, phrases in enumerate(evidence):
        for phrase in phrases:
            naming[phrase].add(place)
    by_letter = [frozenset[int]()] * len(text)
    for phrase, places in naming.items():
        parts = split_words(phrase)
        for first in _starts(parts, at_word) if parts else ():
            span = slice(words[first][1], words[first + len(parts) - 1][2])
            joined = {before: before | places for before in set(by_letter[span])}
            by_letter[span] = map(joined.__getitem__, by_letter[span])
    pieces, start = [], 0
    for found, run in groupby(by_letter):
        end = start + len(list(run))
        pieces.append((text[start:end], sorted(found)))
        start = end
    return pieces


def words_of(
    ranking: Sequence[RankedCategory], evidence: Mapping[str, Evidence]
) -> list[list[str]]:
    return [
        evidence[ranked.category].words if ranked.category in evidence else [] for ranked in ranking
    ]


def _words(text: str) -> Iterator[tuple[str, int, int]]:
    """Yield each word as a model reads it, with its start and end."""
    word, start = "", 0
    for piece in _PIECE.finditer(f"{text} "):
        at, between = piece.start(), split_words(f"a{piece[0]}a")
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
