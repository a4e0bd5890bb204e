"""MARC 21 classification records, in which Dewey, LC's classes and RVK are published."""

from dataclasses import replace
from typing import Any

from kbq.errors import InputError
from kbq.formats.papers.marc_numbers import control
from kbq.formats.schemes import concepts
from kbq.records import Category, Label, match_key
from kbq.text import Lines, clean

_INVALID = ("d", "e")  # 008/08: a number that is not, or no longer, to be given
_INDEX_TERMS = ("700", "710", "711", "720", "730", "748", "750", "751", "753")


def is_class(record: Any) -> bool:
    return bool(record.leader[6] == "w" or (record.leader[6] == " " and record.get("153")))


class Classes:
    """Collects a file's classes. Each has its number as its id, since that is what works cite."""

    def __init__(self, unit: str) -> None:
        self._unit, self._distinct = unit, concepts.Distinct(unit)
        self._paths: dict[str, tuple[str, ...]] = {}  # the captions down to its own, by id

    def add(self, place: int, record: Any, lines: Lines) -> None:
        if (field := record.get("153")) is None:  # an entry of the index
            return
        if not (own := _numbers(field, "a", "c")):
            raise InputError(f"{self._unit} {place:,}: the class has no number (153 $a).")
        captions = [clean(caption) for caption in field.get_subfields("j")]
        terms = [term for entry in record.get_fields(*_INDEX_TERMS) for term in _term(entry)]
        lines.refuse_garbled((*captions, *terms), f"{self._unit} {place:,}: in a caption,")
        stated = (code for source in record.get_fields("040") for code in source.get_subfields("b"))
        language = concepts.language_of(next(stated, None))
        labels = [Label(caption, language, "preferred") for caption in captions[:1]]
        labels += [Label(term, language, "alternative") for term in terms]
        notes = (" ".join(note.get_subfields("i", "a", "t")) for note in record.get_fields("680"))
        validity = next(((fixed.data or "")[8:9] for fixed in record.get_fields("008")), "")
        number = own[-1]
        category = concepts.category_of(
            number,
            labels,
            [(clean(note), language) for note in notes],
            order=(language, ""),
            notation=number,
            parents=tuple(_numbers(field, "e", "f")),
            grouping=field.get("c") is not None and not number[0].isalpha(),
            retired=record.leader[5] == "d" or validity in _INVALID,
        )
        earlier = self._distinct.found.get(match_key(number))
        if earlier and earlier[1] != category:  # LC gives a number to a class and to its first part
            category = replace(category, id=control(record, "001") or number, notation=None)
        self._distinct.add(place, category)
        self._paths[category.id] = (*map(clean, field.get_subfields("h", "k")), category.name)

    def categories(self) -> list[Category]:
        """A class names those above it by their numbers, or else only by their captions."""
        at_path = {path: key for key, path in self._paths.items()}

        def parent(category: Category) -> tuple[str, ...]:
            above = [key for key in category.parents if key in self._paths and key != category.id]
            nearest = max(reversed(above), key=lambda key: len(self._paths[key]), default=None)
            nearest = nearest or at_path.get(self._paths[category.id][:-1])
            return (nearest,) if nearest else ()

        return [replace(c, parents=parent(c)) for c in self._distinct.categories()]


def _numbers(field: Any, start: str, end: str) -> list[str]:
    """Give each number or span. One from an auxiliary table is written as in T1--09."""
    numbers: list[str] = []
    table = ""
    for code, value in field.subfields:
        if code == "z":
            table = f"T{clean(value)}--"
        elif code == start and clean(value):
            numbers.append(table + clean(value))
        elif code == end and numbers:
            numbers[-1] += f"-{clean(value)}"
    return numbers


def _term(entry: Any) -> list[str]:
    """An entry with subdivisions or a reference is no name of the class."""
    is_plain = not entry.get_subfields(*"bdstuvxyz")
    return [clean(term) for term in entry.get_subfields("a")] if is_plain else []
