"""Turns another system's fields into a record, as dialects.toml says."""

import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from kbq.formats.papers import markup
from kbq.formats.papers.fields import to_record
from kbq.formats.tables.rows import Row, column_key
from kbq.records import Json, Record, Rejection, doi_in
from kbq.text import clean

_FIELDS = ("id", "doi", "title", "subtitle", "abstract", "date", "keywords", "categories")
_VARIANT = re.compile(r"\[.*\]$")  # DSpace adds a language to a column's name


@lru_cache(maxsize=2000)
def key_of(name: str) -> str:
    return _VARIANT.sub("", column_key(name))


@dataclass(frozen=True)
class Dialect:
    name: str
    fields: dict[str, list[str]]
    kind: str = ""
    marks: list[list[str]] = field(default_factory=list)
    namespace: str = ""
    local_id: bool = False
    unquoted: bool = False
    surplus_after: str = ""
    separator: str = ";"
    markup: str = ""

    def mapped(self, mapping: Mapping[str, str]) -> "Dialect":
        given = {name: [key_of(column)] for name, column in mapping.items()}
        return replace(self, fields=self.fields | given) if given else self

    def record(
        self, line: int, values: Mapping[str, Any], text: str, origin: Json | None = None
    ) -> Record | Rejection:
        """`values` is keyed by `key_of`. A field without a value leaves a stored one as it is."""

        def texts(name: str) -> Iterator[str]:
            paths = self.fields.get(name, ())
            return (one for path in paths for one in _texts(values, path.split("/")))

        def first(name: str, convert: Callable[[str], str | None] = clean) -> str | None:
            return next(filter(None, map(convert, texts(name))), None)

        def listed(name: str) -> list[str]:
            whole = (markup.plain_text(one, self.markup) for one in texts(name))
            return [part for one in whole for part in re.split(self.separator, one)]

        title, subtitle = (
            first(name, lambda one: markup.plain_text(one, self.markup))
            for name in ("title", "subtitle")
        )
        if title and subtitle and subtitle.casefold() not in title.casefold():
            title = f"{title}: {subtitle}"
        fields: dict[str, object] = {
            "id": first("id"),
            "doi": first("doi", _first_doi),
            "title": title,
            "abstract": first("abstract", lambda one: markup.abstract_text(one, self.markup)),
            "date": first("date"),
            "keywords": listed("keywords") or None,
            "categories": listed("categories"),
        }
        # A DOI is a paper even so, and another source may bring its text.
        record = to_record(Row(line, fields, text), needs_text=not fields["doi"])
        if isinstance(record, Rejection):
            return record
        has_text = record.title or record.abstract
        return replace(
            record,
            namespace=(self.namespace or self.name) if fields["id"] else record.namespace,
            local_id=self.local_id and bool(fields["id"]),
            origin=(record.origin or {}) | (origin or {}),
            remark=record.remark if has_text else "there is a DOI, but no title and no abstract",
        )


@cache
def dialects() -> dict[str, Dialect]:
    entries = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    return {
        name: Dialect(name, {key: entry.pop(key) for key in _FIELDS if key in entry}, **entry)
        for name, entry in entries.items()
    }


def recognise(kind: str, names: Iterable[str]) -> Dialect | None:
    return _recognise(kind, tuple(names))


@lru_cache(maxsize=500)
def _recognise(kind: str, names: tuple[str, ...]) -> Dialect | None:
    keys = set(map(key_of, names))
    of_kind = (one for one in dialects().values() if one.kind == kind)
    return next((one for one in of_kind if any(map(keys.issuperset, one.marks))), None)


def keyed(value: Mapping[str, Any]) -> dict[str, Any]:
    return {key_of(key): item for key, item in value.items()}


def _first_doi(text: str) -> str | None:
    parts = re.sub(r"(?i)^doi:?\s+", "", clean(text).replace("\\_", "_")).split()
    return doi_in(parts[0].strip("{}")) if parts else None


def _texts(values: Mapping[str, Any], path: list[str]) -> Iterator[str]:
    value = values.get(path[0])
    if path[0] in _SPELT_OUT:
        value = _SPELT_OUT[path[0]](value)
    for item in value if isinstance(value, list) else [value]:
        if path[1:] and isinstance(item, dict):
            yield from _texts(keyed(item), path[1:])
        elif not path[1:] and isinstance(item, str) and item:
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


_SPELT_OUT = {"date_parts": _from_date_parts, "abstract_inverted_index": _from_inverted_index}
