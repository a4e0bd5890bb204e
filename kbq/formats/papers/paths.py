"""Finds the values that a path of systems/README.md names, among keys and nested objects."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from kbq.formats.papers.versions import marked
from kbq.formats.tables.rows import column_key

Finder = Callable[[str], Iterable[str]]  # from a path to its values

_VARIANT = re.compile(r"\[[^\[]*\]$")  # DSpace adds a language to a column's name
_FAMILY = ("family", "familyname", "family_name", "lastname", "last_name", "surname", "keyname")
_GIVEN = (
    *("given", "givenname", "given_name", "given_names"),
    *("firstname", "first_name", "forename", "forenames", "initials"),
)
_NAMES = (
    *("name", "full_name", "fullname", "display_name", "literal", "collectivename"),
    *("label", "title", "term", "mesh_heading", "tag", "value", "text", "code", "uri", "id"),
)


@lru_cache(maxsize=2000)
def key_of(name: str) -> str:
    return _VARIANT.sub("", column_key(name))


def keyed(value: Mapping[str, Any]) -> dict[str, Any]:
    return {key_of(key): item for key, item in value.items()}


def among(values: Mapping[str, Any]) -> Finder:
    """`values` is keyed by `key_of`."""
    return lambda path: _found(values, (path,) if path in values else _steps(path))


def name_of(parts: Mapping[str, Any]) -> str:
    """What an object with these keys stands for: a person as "Family, Given", or a subject."""

    def first(keys: Iterable[str]) -> str:
        return next((one for key in keys if isinstance(one := parts.get(key), str) and one), "")

    if family := first(_FAMILY):
        return f"{family}, {given}" if (given := first(_GIVEN)) else family
    # Of a concept, the URI outlasts the label.
    return ("label" in parts and first(["uri"])) or first(_NAMES)


@lru_cache(maxsize=2000)
def _steps(path: str) -> tuple[str, ...]:
    return tuple(path.split("/"))


def _found(values: Mapping[str, Any], steps: tuple[str, ...]) -> Iterator[str]:
    key, _, condition = (steps[0], "", "") if steps[0] in values else steps[0].partition("?")
    if not (value := values.get(key)):
        return
    if key in _SPELT_OUT:
        value = _SPELT_OUT[key](value)
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            inner = keyed(item)
            kind, _, wanted = condition.partition("=")
            if kind and not fnmatchcase(str(inner.get(kind) or "").lower(), wanted.lower()):
                continue
            texts = _found(inner, steps[1:]) if steps[1:] else filter(None, [name_of(inner)])
            language = inner.get("lang") or inner.get("language")
            yield from (marked(text, language) for text in texts)
        elif isinstance(item, list) and not steps[1:]:  # a heading and its subdivisions
            yield from (one for one in item if isinstance(one, str) and not one.isdecimal() and one)
        elif isinstance(item, str) and item and not steps[1:]:
            yield item


def _from_date_parts(value: object) -> str | None:
    match value:
        case [[str(), *_] as parts, *_]:
            return "-".join(part.zfill(2) for part in parts if isinstance(part, str) and part)
    return None


def _from_inverted_index(value: object) -> str | None:
    if not isinstance(value, dict):
        return None
    placed = [
        (len(place), place, word)  # numbers stay text, which sorts by length first
        for word, places in value.items()
        for place in (places if isinstance(places, list) else ())
        if isinstance(place, str)
    ]
    return " ".join(word for _, _, word in sorted(placed))


def _from_name_parts(value: object) -> list[str]:
    names = (one for one in value if isinstance(one, list)) if isinstance(value, list) else ()
    return [name_of(dict(zip(("family", "given"), name, strict=False))) for name in names]


def _from_statements(value: object) -> object:
    """DSpace before version 7 lists its fields, where later ones key them."""
    if not isinstance(value, list):
        return value
    fields: dict[str, list[object]] = {}
    for one in value:
        if isinstance(one, dict):
            fields.setdefault(str(one.get("key")), []).append(one)
    return fields


_SPELT_OUT: dict[str, Callable[[object], object]] = {
    "metadata": _from_statements,
    "date_parts": _from_date_parts,
    "abstract_inverted_index": _from_inverted_index,
    "authors_parsed": _from_name_parts,
}
