"""kbq's own paper fields, whichever format carries them."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache

from kbq.errors import InputError
from kbq.formats.papers.dates import read_date
from kbq.formats.tables.rows import Row, column_key
from kbq.records import MAX_ID_LENGTH, Record, Rejection, doi_in, stable_id
from kbq.text import clean

FIELDS = ("id", "title", "abstract", "keywords", "date", "categories", "doi")
_SYNONYMS = {"category": "categories", "keyword": "keywords", "year": "date"}


class Columns:
    """Which field a column or JSON key holds: by its name, or by the user's --map."""

    def __init__(self, mapping: Mapping[str, str]) -> None:
        self.mapping = mapping
        usual = _SYNONYMS | {field: field for field in FIELDS}
        self._fields = {name: field for name, field in usual.items() if field not in mapping}
        self._fields |= {column_key(column): field for field, column in mapping.items()}
        self.field_of = lru_cache(maxsize=1000)(self._field_of)

    def _field_of(self, name: str) -> str | None:
        return self._fields.get(column_key(name))


def to_record(row: Row, *, needs_text: bool = True) -> Record | Rejection:
    try:
        title, abstract = _text(row, "title"), _text(row, "abstract")
        if needs_text and not title and not abstract:
            raise InputError("no title and no abstract")
        doi = doi_in(_text(row, "doi") or "") if isinstance(row.values.get("doi"), str) else None
        identifier = _text(row, "id") or doi or stable_id(title, abstract)
        if len(identifier) > MAX_ID_LENGTH:
            raise InputError(f"the id is longer than {MAX_ID_LENGTH} characters")
        date, remark = read_date(_text(row, "date") or "")
        keywords, subjects = _list(row, "keywords", "[|;]"), _list(row, "categories", r"\|")
    except InputError as error:
        return Rejection(row.line, str(error), row.text)
    return Record(
        row.line,
        identifier,
        title,
        abstract,
        keywords,
        date,
        subjects or (),
        remark,
        row.text,
        origin={"doi": doi} if doi else None,
    )


def with_plain_text(
    item: Record | Rejection, identifier: str, subjects: list[str]
) -> Record | Rejection:
    """For formats that cannot be mended in an editor: a reject is kept as a line of JSON."""
    fields = dict.fromkeys(("title", "abstract"), "")
    if isinstance(item, Record):
        fields = {name: getattr(item, name) or "" for name in ("title", "abstract", "date")}
    line = {"id": identifier, **fields, "categories": subjects}
    return replace(item, text=json.dumps(line, ensure_ascii=False))


def _text(row: Row, field: str) -> str | None:
    value = row.values.get(field)
    if value is None:
        return None
    if not isinstance(value, str):
        raise InputError(f'"{field}" must be text, not {_kind(value)}')
    return clean(value)


def _list(row: Row, field: str, separator: str) -> tuple[str, ...] | None:
    value = row.values.get(field)
    if value is None:
        return None
    items = re.split(separator, value) if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str | None) for item in items):
        raise InputError(f'"{field}" must be text or a list of texts')
    return tuple(dict.fromkeys(filter(None, (clean(item or "") for item in items))))


def _kind(value: object) -> str:
    kinds: dict[type, str] = {list: "a list", dict: "an object"}
    return kinds.get(type(value), str(value).lower())
