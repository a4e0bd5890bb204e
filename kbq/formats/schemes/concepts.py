"""What the readers of schemes share: from a concept's labels and notes to a category."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from kbq.errors import InputError, first_few
from kbq.languages import code_of
from kbq.records import MAX_ID_LENGTH, Category, Label, match_key

Note = tuple[str, str]  # a text and its language

_FOUND_SHOWN = 20
_RANKS = {"preferred": 0, "alternative": 1, "hidden": 2}


@lru_cache(maxsize=2000)
def language_of(tag: str | None) -> str:
    return (code_of(tag) or "") if tag else ""


def category_of(
    identifier: str,
    labels: Iterable[Label],
    notes: Iterable[Note] = (),
    *,
    order: Sequence[str] = ("en", ""),
    **fields: Any,
) -> Category:
    """Make a category, named in the first language of `order` that it has, or else by code."""
    distinct, names = _distinct(labels)
    language = next((code for code in order if code in names), min(names, default=""))
    name = names.get(language, identifier)
    own = dict.fromkeys((language, *order))
    described: dict[str, str] = {}
    for text, code in dict.fromkeys(notes):
        if text:
            described[code] = f"{described[code]} {text}" if code in described else text
    synonyms = [label.text for code in own for label in distinct if label.language == code]
    is_plain = not any(label.language or label.kind == "hidden" for label in distinct)
    return Category(
        identifier,
        name,
        " ".join(described[code] for code in own if code in described),
        tuple(synonym for synonym in dict.fromkeys(synonyms) if synonym != name),
        labels=() if is_plain else distinct,
        descriptions=described if any(described) else {},
        **fields,
    )


def _distinct(labels: Iterable[Label]) -> tuple[tuple[Label, ...], dict[str, str]]:
    """Keep each text once in a language, and only a language's first label as preferred."""
    names: dict[str, str] = {}
    kept: dict[tuple[str, str], Label] = {}
    for label in sorted(labels, key=lambda label: (_RANKS[label.kind], label.language)):
        text, language, kind = label
        if text and (text, language) not in kept:
            is_second = kind == "preferred" and names.setdefault(language, text) != text
            kept[text, language] = Label(text, language, "alternative") if is_second else label
    return tuple(kept.values()), names


def check_id(identifier: str, place: str) -> None:
    if not identifier:
        raise InputError(f"{place}: the id is empty.")
    if "|" in identifier or len(identifier) > MAX_ID_LENGTH:
        raise InputError(f'{place}: an id has no "|" and at most {MAX_ID_LENGTH} characters.')


def nameless_error(kind: str, found: Iterable[str], advice: str) -> InputError:
    names = [name[:80] for name in dict.fromkeys(found) if name]
    shown = first_few(names, _FOUND_SHOWN)
    return InputError(
        f"no category has a name, so ids would stand in for them. Its {kind}: {shown}. {advice}."
    )


def with_narrower(
    categories: Iterable[Category], narrower: Mapping[str, Sequence[str]]
) -> list[Category]:
    """Add the parents that a file gives only from above: `narrower` has the ids below each id."""
    above: dict[str, list[str]] = {}
    for parent, children in narrower.items():
        for child in children:
            above.setdefault(child, []).append(parent)
    return [
        replace(category, parents=tuple(dict.fromkeys((*category.parents, *above[category.id]))))
        if category.id in above
        else category
        for category in categories
    ]


class Distinct:
    """Collects a file's categories. Two that differ may not share an id."""

    def __init__(self, unit: str = "line") -> None:
        self._unit = unit
        self.found: dict[str, tuple[int, Category]] = {}

    def add(self, number: int, category: Category) -> None:
        check_id(category.id, f"{self._unit} {number:,}")
        earlier, first = self.found.setdefault(match_key(category.id), (number, category))
        if first is not category and first != category:
            raise InputError(
                f'{self._unit} {number:,}: the id "{category.id}" is also on '
                f"{self._unit} {earlier:,}."
            )

    def categories(self) -> list[Category]:
        return [category for _, category in self.found.values()]
