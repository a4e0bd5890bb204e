"""Finds the category that a record's subject means, by its name, its path or its class number."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeAlias

from kbq.db.terms import TermRole, number_in_address, spellings, subject_key
from kbq.formats.marc_vocabularies import GENRES
from kbq.records import Category
from kbq.subjects import NAMES, heading_key

# How a scheme's numbers nest. These names are stored.
DEWEY = "dewey"  # digit by digit, but padded with zeros to three: 512.5, 512, 510, 500
DIGITS = "digits"  # digit by digit, as in UDC, MSC and JEL
PARTS = "parts"  # at their points only: 1.12 lies within 1, and not within 1.1

Position: TypeAlias = tuple[str | None, str | None]  # a category's notation, and its first parent

_MOST = 0.8
_LONGEST = 60
_MAIN_CLASSES = frozenset(f"{digit}00" for digit in range(10))
_DEWEY_CLASS = re.compile(r"\d{3}(\.\d+)?")
# With its segmentation marks, and as repositories write it: ddc:004, "DDC 004 Computing".
_DEWEY_NUMBER = re.compile(r"(\d{3})(?:[/']?\.([\d/']+))?")
_DEWEY_MARK = re.compile(r"(?:.*/)?ddc[:/ ]\s*(\S+).*", re.I)
_CLASS_NUMBER = re.compile(r"[A-Za-z]{0,3}\.?\d\S*")
# Years, and words such as 3D or 5G.
_NO_CLASS_NUMBER = re.compile(r"(1[5-9]|20)\d\d(\W\d+)?|\d+-?[A-Za-z]+")
_WILDCARD = re.compile(r"(?<=\d)-?xx$|(?<=\d[a-z])xx$", re.I)  # MSC's 68-XX and 68Txx
# For each subject key, the rows of the categories that have it, each after the strength of that.
Spellings: TypeAlias = Mapping[str, list[tuple[int, int]]]

_PATH = "::"
_DEEPEST_PATH = 20
_CAPTIONED = re.compile(r"(\S*\d\S*?):?\s+(?:[-–:]\s+)?(.+)")  # 004 Computer science
WORDS = (TermRole.NAME, TermRole.SYNONYM, TermRole.FORMER_NAME)
# A concept's synonym goes before a grouping heading's name, and the end of a URI comes last.
_GROUPING, _ADDRESS_END = len(TermRole), 2 * len(TermRole)
_REPUNCTUATED = 3 * len(TermRole)  # is added where a label is the same but for its punctuation
_WORD_RANKS = frozenset(role + more for role in WORDS for more in (0, _GROUPING))
_TIED = re.compile("(.)\u0361(.)")


def number_of(category: Category) -> str:
    return category.notation or category.id


def position_of(category: Category) -> Position:
    return category.notation, next(iter(category.parents), None)


def numbering_of(categories: Iterable[Category]) -> str | None:
    return numbering_among(
        {category.id: position_of(category) for category in categories if not category.retired}
    )


def numbering_among(live: Mapping[str, Position]) -> str | None:
    """Names the numbering of these positions, by id. Returns None if the numbers only count."""
    noted = {key: notation for key, (notation, _) in live.items() if notation}
    numbers = noted if 2 * len(noted) > len(live) else {key: key for key in live}
    if not any(character.isdigit() for number in numbers.values() for character in number):
        return None
    pairs = [
        (numbers[parent], number)
        for key, number in numbers.items()
        if (parent := live[key][1]) and parent in numbers
    ]
    if _mostly([bool(_DEWEY_CLASS.fullmatch(number)) for number in numbers.values()]):
        nested = [short in _within_dewey(long) for short, long in pairs]
        if _mostly(nested) if pairs else _are_round_numbers(sorted(numbers.values())):
            return DEWEY
    if pairs:
        cuts = [_cut_between(_WILDCARD.sub("", short), long) for short, long in pairs]
        if not _mostly([cut is not None for cut in cuts]):
            return None
        return DIGITS if DIGITS in cuts else PARTS
    if numbers is noted and not all(map(str.isdigit, noted.values())):
        return DIGITS
    return None


def nearest_first(subject: str, numbering: str | None) -> list[str]:
    """Return the numbers of the classes in which a subject would lie, if it is a class number."""
    if numbering is None or len(subject) > _LONGEST:
        return []
    if numbering == DEWEY:
        marked = _DEWEY_MARK.fullmatch(subject)
        return _within_dewey(marked[1] if marked else subject)
    if not _CLASS_NUMBER.fullmatch(subject) or _NO_CLASS_NUMBER.fullmatch(subject):
        return []
    return list(_shortened(subject, numbering))


def _within_dewey(number: str) -> list[str]:
    if not (found := _DEWEY_NUMBER.fullmatch(number)):
        return []
    whole, decimals = found[1], re.sub("[/']", "", found[2] or "")
    longer = [f"{whole}.{decimals[:end]}" for end in range(len(decimals), 0, -1)]
    # WebDewey writes the division 510 as 51, and the main class 500 as 5.
    return [*longer, whole, whole[:2], f"{whole[:2]}0", whole[0], f"{whole[0]}00"]


def _shortened(number: str, numbering: str) -> Iterator[str]:
    for end in range(len(number) - 1, 0, -1):
        start = number[:end]
        if start[-1].isalnum() and _cut_between(start, number) in (PARTS, numbering):
            yield from (start, f"{start}xx", f"{start}-xx")


def _cut_between(short: str, long: str) -> str | None:
    """Return the least numbering in which the longer number lies within the shorter."""
    if not (short and long.startswith(short) and long != short):
        return None
    around = short[-1] + long[len(short)]
    return DIGITS if around.isdigit() else None if around.isalpha() else PARTS


def _are_round_numbers(numbers: list[str]) -> bool:
    """Tell whether three-digit numbers with no hierarchy are Dewey's, and no running count."""
    classes = [int(number[:3]) for number in numbers if _DEWEY_CLASS.fullmatch(number)]
    if _MAIN_CLASSES.issubset(numbers):  # as in the summary of a thousand sections
        return True
    round_ones = sum(number.endswith("0") or "." in number for number in numbers)
    steps = {later - earlier for earlier, later in pairwise(classes)}
    return 2 * round_ones >= len(numbers) and (len(steps) > 1 or "000" in numbers)


def _mostly(answers: list[bool]) -> bool:
    return bool(answers) and sum(answers) >= _MOST * len(answers)


def spellings_of(by_row: Mapping[int, Category]) -> Spellings:
    found: dict[str, list[tuple[int, int]]] = {}
    for row, category in by_row.items():
        for role, text in spellings(category):
            key = subject_key(text)
            rank = role + _GROUPING * (category.grouping and role in WORDS)
            found.setdefault(key, []).append((rank, row))
            if role in WORDS and (plain := heading_key(text)) != key:
                found.setdefault(plain, []).append((rank + _REPUNCTUATED, row))
            if role == TermRole.URI and (end := number_in_address(key)):
                found.setdefault(end, []).append((_ADDRESS_END, row))
    return found


def texts_to_look_up(subject: str, numbering: str | None) -> list[str]:
    last = _path_of(subject)[-1]
    captioned = _CAPTIONED.fullmatch(last)
    numbers = nearest_first(last, numbering)
    tied = [] if last.isascii() else [heading_key(last), _TIED.sub("\\1\ufe20\\2\ufe21", last)]
    return [subject, last, *tied, *numbers, *(captioned.groups()[:1] if captioned else ())]


@dataclass(frozen=True)
class Matcher:
    known: Spellings  # of all the categories that have one of the `texts_to_look_up`
    numbering: str | None
    at_row: Callable[[int], Category]
    successor_row: Callable[[int], int | None]
    above: Callable[[int], Iterable[Category]]

    def match(self, subject: str, kind: str | None = None) -> int | None:
        """Return a live category's row. A subject that could mean several means none.

        `kind` is the MARC field for the subject's kind of heading, where its record says that.
        """
        rows = self._strongest(self._of_kind(self._called(subject), kind))
        if not rows:
            *path, last = _path_of(subject)
            hits = self._called(last) or self._by_caption(last) or self._by_class_number(last)
            rows = self._strongest(self._on_path(self._of_kind(hits, kind), path))
        return rows.pop() if len(rows) == 1 else None

    def _called(self, text: str) -> list[tuple[int, int]]:
        hits = self.known.get(key := subject_key(text), [])
        if (plain := heading_key(text)) != key and any(map(str.isalpha, plain)):
            ranked = ((rank % _REPUNCTUATED, row) for rank, row in self.known.get(plain, ()))
            hits = hits + [(n + _REPUNCTUATED, row) for n, row in ranked if n in _WORD_RANKS]
        return [
            (rank, successor)
            for rank, row in hits
            if (successor := self.successor_row(row)) is not None
        ]

    def _of_kind(self, hits: list[tuple[int, int]], kind: str | None) -> list[tuple[int, int]]:
        """Keeps the namesakes of this kind, if there are any. A genre is never a topic."""
        if kind is None or not hits:
            return hits
        kinds = [form.field if (form := self.at_row(row).form) else None for _, row in hits]
        fitting = [hit for hit, its_kind in zip(hits, kinds, strict=True) if its_kind == kind]
        others = [
            (hit, its_kind is None or {kind, its_kind}.isdisjoint(NAMES))
            for hit, its_kind in zip(hits, kinds, strict=True)
            if its_kind is None or GENRES not in (kind, its_kind)
        ]
        # A name of another kind is the last resort, for catalogues that put all into one field.
        return fitting or [hit for hit, is_akin in others if is_akin] or [hit for hit, _ in others]

    def _numbered(self, number: str) -> list[tuple[int, int]]:
        key = subject_key(number)
        return [
            (rank, successor)
            for rank, row in self.known.get(key, ())
            if subject_key(number_of(self.at_row(row))) == key
            and (successor := self.successor_row(row)) is not None
        ]

    def _by_caption(self, text: str) -> list[tuple[int, int]]:
        if not (found := _CAPTIONED.fullmatch(text)):
            return []
        caption = heading_key(found[2])
        return [
            (rank, row)
            for rank, row in self._numbered(found[1])
            if any(heading_key(text) == caption for _, text in spellings(self.at_row(row)))
        ]

    def _by_class_number(self, text: str) -> list[tuple[int, int]]:
        numbers = nearest_first(text, self.numbering)
        return next(filter(None, map(self._numbered, numbers)), [])

    def _on_path(self, hits: list[tuple[int, int]], path: list[str]) -> list[tuple[int, int]]:
        """Keeps the namesakes that have the most of the path above them, its nearest part first."""
        rows = {row for _, row in hits}
        if not path or len(rows) < 2:
            return hits
        parts = [subject_key(part) for part in reversed(path)]

        def fit(row: int) -> tuple[list[bool], int]:
            above = list(self.above(row))
            keys = {key for category in above for key in _keys(category)}
            found = [part in keys for part in parts]
            # A path leaves no level out, so further levels speak against a category.
            return found, -len(above) if any(found) else 0

        fits = {row: fit(row) for row in rows}
        best = max(fits.values())
        return [hit for hit in hits if fits[hit[1]] == best]

    @staticmethod
    def _strongest(hits: list[tuple[int, int]]) -> set[int]:
        best = min(hits, default=(0, 0))[0]
        return {row for rank, row in hits if rank == best}


def is_called(category: Category, text: str) -> bool:
    return subject_key(text) in _keys(category)


def _path_of(subject: str) -> list[str]:
    if _PATH not in subject:
        return [subject]
    parts = [part.strip() for part in subject.split(_PATH) if part.strip()]
    return parts[-_DEEPEST_PATH:] or [subject]


def _keys(category: Category) -> set[str]:
    return {subject_key(text) for _, text in spellings(category)}
