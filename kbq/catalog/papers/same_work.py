"""Whether a record describes the work that a stored paper does, going by their words."""

import re
from difflib import SequenceMatcher
from itertools import product

from kbq.db import papers
from kbq.db.papers import Paper
from kbq.records import Record
from kbq.tokens import split_words

_LONGEST = 500  # characters of a title that are compared
_RETYPED = 0.95
_RESPELT = 0.8  # of the words that differ: "move" and "moves", but not "Iran" and "Iraq"
_SUBTITLE = re.compile(r"\s[-–—/=]\s|[:(\[,;]|[.?!]\s")
_ORDINAL = re.compile(r"\d+|[ivx]+|[b-h]|one|two|three|four|first|second|third")


def may_be(paper: Paper, record: Record) -> bool:
    """Enough where they have one id, which another file may have used for something else."""
    same_abstract = bool(record.abstract) and record.abstract == paper.abstract
    return same_abstract or _share_half(paper.title, record.title or "") or is_surely(paper, record)


def is_surely(paper: Paper, record: Record) -> bool:
    """Enough where they have one DOI, as the chapters of a book do, and often its blurb too."""
    if not (paper.title and record.title):
        return not (paper.abstract and record.abstract) or paper.abstract == record.abstract
    old = [paper.title, *(one.title for one in papers.versions_of(paper))]
    new = [record.title, *(one.title for one in record.versions or ())]
    return any(
        _are_one_title(one[:_LONGEST], other[:_LONGEST], (paper.abstract, record.abstract or ""))
        for one, other in product(filter(None, old), filter(None, new))
    )


def _are_one_title(one: str, other: str, abstracts: tuple[str, str]) -> bool:
    short, long = sorted((one, other), key=lambda title: len(split_words(title)))
    few, many = split_words(short), split_words(long)
    if "".join(few) == "".join(many):
        return True
    if any(split_words(long[: cut.start()]) == few for cut in _SUBTITLE.finditer(long)):
        return True
    if list(filter(_ORDINAL.fullmatch, few)) != list(filter(_ORDINAL.fullmatch, many)):
        return False  # part 1 and part 2
    if all(abstracts) and abstracts[0] == abstracts[1] and set(few) <= set(many):
        return True
    return _is_retyped(few, many) and (not all(abstracts) or _share_half(*abstracts))


def _is_retyped(few: list[str], many: list[str]) -> bool:
    """In long titles, another word changes as few of the letters as a slip does."""
    changes = SequenceMatcher(None, few, many, autojunk=False).get_opcodes()
    return _likeness(few, many) >= _RETYPED and all(
        _likeness(few[start:end], many[begin:stop]) >= _RESPELT
        for change, start, end, begin, stop in changes
        if change == "replace"
    )


def _likeness(one: list[str], other: list[str]) -> float:
    return SequenceMatcher(None, " ".join(one), " ".join(other), autojunk=False).ratio()


def _share_half(one: str, other: str) -> bool:
    old, new = set(split_words(one)), set(split_words(other))
    return 2 * len(old & new) >= max(len(old | new), 1)
