"""Schemes that list an entry for each subject, as EPrints and InvenioRDM do.

Each is turned into the rows of a table, whose headers say what their values mean.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

from kbq.errors import InputError
from kbq.formats import xml_stream
from kbq.formats.schemes import concepts, json_ld, scheme_table
from kbq.formats.tables.rows import Row
from kbq.records import Category
from kbq.text import Lines, clean

_RECOGNISED_WITHIN = 20_000  # characters
_COMMENTS = r"(?:[ \t]*(?:#[^\r\n]*+|---)?[\r\n]++)*+"
_EPRINTS_ENTRY = re.compile(r"([^:\s,;\"]+):(.*):([^:]*):([01]?)\s*")
_YAML = re.compile(_COMMENTS + r"[ \t]*-\s+\w+:\s")
_JSON = re.compile(r'(\[\s*)?\{\s*"')
_ROOT = "ROOT"
_MOST_OPENINGS = 2000  # in an entry of YAML, whose parser takes any depth on the stack

_Entry = tuple[int, Mapping[str, Any]]


def reader_for(lines: Lines) -> Callable[[Lines], list[Category]] | None:
    head = lines.head[:_RECOGNISED_WITHIN]
    if _JSON.match(head):
        is_linked_data = re.search(r'"@(context|id|graph|type)"', lines.head)
        return None if is_linked_data or json_ld.is_jskos(lines) else _read_json
    if _YAML.match(head):
        return _read_yaml
    entries = (line for line in map(str.strip, head.splitlines()) if line[:1] not in "#")
    first = _EPRINTS_ENTRY.fullmatch(next(entries, ""))
    return _read_eprints if first and first[4] and first[3] else None


def read_eprints_xml(lines: Lines) -> list[Category]:
    def entry(subject: Any) -> _Entry:
        names = {
            "name_" + clean(item.findtext("{*}lang", "")): item.findtext("{*}name", "")
            for item in subject.iterfind("{*}name/{*}item")
        }
        parents = map(xml_stream.text_of, subject.iterfind("{*}parents/{*}item"))
        is_depositable = clean(subject.findtext("{*}depositable", "")).upper() != "FALSE"
        values = _of_eprints(subject.findtext("{*}subjectid", ""), parents, is_depositable)
        return subject.sourceline, values | {key.rstrip("_"): name for key, name in names.items()}

    return _categories(map(entry, xml_stream.elements(lines, ["subject"])), lines)


def _read_eprints(lines: Lines) -> list[Category]:
    def entries() -> Iterator[_Entry]:
        for line in (line for line in map(clean, lines) if line[:1] not in "#"):
            if not (found := _EPRINTS_ENTRY.fullmatch(line)):
                raise InputError(
                    f"line {lines.number:,}: an EPrints subject is written as "
                    "id:name:parents:depositable, with 0 or 1 at the end."
                )
            values = _of_eprints(found[1], found[3].split(","), found[4] == "1")
            yield lines.number, values | {"name": found[2].replace("%3A", ":")}

    return _categories(entries(), lines)


def _of_eprints(identifier: str, parents: Iterable[str], is_depositable: bool) -> dict[str, Any]:
    above = [parent for parent in map(clean, parents) if parent != _ROOT]
    return {"id": identifier, "parent": above, "grouping": not is_depositable}


def _read_json(lines: Lines) -> list[Category]:
    return _categories(json_ld.objects(lines), lines, "record")


def _read_yaml(lines: Lines) -> list[Category]:
    import yaml

    def entry(start: int, text: str) -> _Entry:
        if sum(map(text.count, "[{-?:")) > _MOST_OPENINGS:
            raise InputError(f"line {start:,}: the entry is too large for a subject. Shorten it.")
        try:  # this loader leaves every value as text, so that 004 keeps its zeros
            listed = yaml.load(text, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        except (yaml.YAMLError, RecursionError) as error:
            cause = clean(getattr(error, "problem", None) or str(error))[:100]
            raise InputError(f"line {start:,}: the entry is not valid YAML ({cause}).") from error
        if not (isinstance(listed, list) and len(listed) == 1 and isinstance(listed[0], dict)):
            raise InputError(f"line {start:,}: the entry has no keys, such as id and subject.")
        return start, listed[0]

    def entries() -> Iterator[_Entry]:
        start, opening, taken = 0, "", list[str]()
        for line in (line.lstrip("\ufeff") for line in lines):
            if line.rstrip() in ("---", "..."):
                continue
            opening = opening or "".join(re.findall(r"^ *-(?=\s)", line))
            if opening and line.startswith(opening):
                if start:
                    yield entry(start, "".join(taken))
                start, taken = lines.number, []
            taken.append(line)
        yield entry(start, "".join(taken))

    return _categories(entries(), lines)


def _categories(entries: Iterable[_Entry], lines: Lines, unit: str = "line") -> list[Category]:
    rows = [Row(number, dict(_cells(values)), "") for number, values in entries]
    for row in rows:
        lines.refuse_garbled(map(str, row.values.values()), f"{unit} {row.line:,}:")
    headers = list(dict.fromkeys(header for row in rows for header in row.values))
    if rows and set(map(scheme_table.field_of, headers)).isdisjoint(scheme_table.IDENTIFYING):
        shown = ", ".join(header[:40] for header in headers[:20]) or "none"
        raise InputError(f"its entries have no id or uri. Their keys: {clean(shown)}.")
    return scheme_table.of_rows(headers, rows, lines, unit) if rows else []


def _cells(values: Mapping[str, Any]) -> Iterator[tuple[str, object]]:
    """A list gives a cell of several values, and an object a cell for each language."""
    for key, value in values.items():
        if isinstance(value, dict):
            texts = ((code, text) for code, text in value.items() if isinstance(text, str))
            yield from (
                (f"{key}_{code}", text) for code, text in texts if concepts.language_of(code)
            )
        elif isinstance(value, list):
            yield str(key), "|".join(str(item) for item in value if isinstance(item, str | int))
        elif value is not None:
            yield str(key), value
