"""Which category a record's subject means."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from kbq.catalog.schemes import class_numbers
from kbq.db.terms import Role, number_in_address, spellings, subject_key
from kbq.records import Category

# For each subject key, the rows of the categories that have it, each after the strength of that.
Spellings: TypeAlias = Mapping[str, list[tuple[int, int]]]

_PATH = "::"
_DEEPEST_PATH = 20
_CAPTIONED = re.compile(r"(\S*\d\S*?):?\s+(?:[-–:]\s+)?(.+)")  # 004 Computer science
_WORDS = (Role.NAME, Role.SYNONYM, Role.FORMER_NAME)
# A concept's synonym goes before a grouping heading's name, and the end of a URI comes last.
_GROUPING, _ADDRESS_END = len(Role), 2 * len(Role)


def spellings_of(by_row: Mapping[int, Category]) -> Spellings:
    found: dict[str, list[tuple[int, int]]] = {}
    for row, category in by_row.items():
        for role, text in spellings(category):
            key = subject_key(text)
            rank = role + _GROUPING * (category.grouping and role in _WORDS)
            found.setdefault(key, []).append((rank, row))
            if role == Role.URI and (end := number_in_address(key)):
                found.setdefault(end, []).append((_ADDRESS_END, row))
    return found


def texts_to_look_up(subject: str, numbering: str | None) -> list[str]:
    last = _path_of(subject)[-1]
    captioned = _CAPTIONED.fullmatch(last)
    numbers = class_numbers.nearest_first(last, numbering)
    return [subject, last, *numbers, *(captioned.groups()[:1] if captioned else ())]


@dataclass(frozen=True)
class Matcher:
    known: Spellings  # of all the categories that have one of the `texts_to_look_up`
    numbering: str | None
    at_row: Callable[[int], Category]
    heir_row: Callable[[int], int | None]
    above: Callable[[int], Iterable[Category]]

    def match(self, subject: str) -> int | None:
        """A live category's row. A subject that could mean several means none."""
        rows = self._strongest(self._called(subject))
        if not rows:
            *path, last = _path_of(subject)
            hits = self._called(last) or self._by_caption(last) or self._by_class_number(last)
            rows = self._strongest(self._on_path(hits, path))
        return rows.pop() if len(rows) == 1 else None

    def _called(self, text: str) -> list[tuple[int, int]]:
        hits = self.known.get(subject_key(text), ())
        return [(rank, heir) for rank, row in hits if (heir := self.heir_row(row)) is not None]

    def _numbered(self, number: str) -> list[tuple[int, int]]:
        key = subject_key(number)
        return [
            (rank, heir)
            for rank, row in self.known.get(key, ())
            if subject_key(class_numbers.number_of(self.at_row(row))) == key
            and (heir := self.heir_row(row)) is not None
        ]

    def _by_caption(self, text: str) -> list[tuple[int, int]]:
        if not (found := _CAPTIONED.fullmatch(text)):
            return []
        caption = subject_key(found[2])
        return [hit for hit in self._numbered(found[1]) if caption in _keys(self.at_row(hit[1]))]

    def _by_class_number(self, text: str) -> list[tuple[int, int]]:
        numbers = class_numbers.nearest_first(text, self.numbering)
        return next(filter(None, map(self._numbered, numbers)), [])

    def _on_path(self, hits: list[tuple[int, int]], path: list[str]) -> list[tuple[int, int]]:
        """Of namesakes, those with the most of the path above them, its nearest part first."""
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
