"""DSpace's items, from its CSV file and from its own kinds of XML."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.layouts import Layout
from kbq.formats.papers.paths import key_of
from kbq.formats.papers.source import InputFile
from kbq.formats.tables.rows import Cells
from kbq.formats.xml_stream import local_name, text_of
from kbq.records import Record, Rejection

SYSTEM = "dspace"
TAG_FIELD = "dc.subject.classification"  # where kbq writes, unless it is told otherwise

# A controlled value is followed by "::authority::confidence". Any other "::" is part of a path.
_CONFIDENCE = re.compile(r"-1|0|[1-6]00")
_LEVELS_OF_AUTHORITY = {"virtual": 2}  # a related item's authority is "virtual::12"


def from_row(layout: Layout, row: Cells, *, needs_text: bool = True) -> Record | Rejection:
    cells = [list(map(_value, cell.split("||"))) for cell in row.cells]
    keys = list(map(key_of, layout.names))
    ids = [at for at, key in enumerate(keys[: len(cells)]) if key == "id"]
    for at in ids:
        if cells[at] == ["+"]:  # DSpace's mark for an item that it has yet to create
            cells[at] = []
    item_id = next((cells[at][0].strip() for at in ids if any(cells[at])), None)
    origin = {SYSTEM: item_id} if item_id else None
    record = layout.record(row.line, cells, row.text, origin, needs_text=needs_text)
    # DSpace leaves out a field that no item has. A table without `collection` was cut by hand.
    is_whole = len(cells) >= len(keys) and ("collection" in keys or TAG_FIELD in keys)
    if isinstance(record, Record) and item_id and is_whole:
        return replace(record, catalogue=SYSTEM, subjects=record.subjects or ())
    return record


def holds_item(element: Any) -> bool:
    name = local_name(element)
    xoai = name == "metadata" and element.find("{*}element") is not None
    return xoai or name in ("dim", "dublin_core")


def from_element(element: Any, source: InputFile) -> Record | Rejection:
    """Read an item from `dim`, `xoai`, or the dublin_core.xml of an archive."""
    values: dict[str, list[str]] = {}
    for parts, language, text in _statements(element):
        name = ".".join(part for part in parts if part and part != "none")
        values.setdefault(f"{name}[{language or ''}]", []).append(text)
    layout = source.columns.layout(list(values), dialects("table")["dspace"])
    source.system = "dspace"
    return layout.record(element.sourceline, list(values.values()), "")


def _statements(element: Any) -> Iterator[tuple[list[str], str | None, str]]:
    for field in element.iter("{*}field", "{*}dcvalue"):
        if field.get("element"):
            schema = field.get("mdschema") or element.get("schema", "dc")
            language = field.get("lang") or field.get("language")
            yield [schema, field.get("element"), field.get("qualifier")], language, text_of(field)
        elif field.get("name") == "value":
            # xoai nests the schema, the element, any qualifier and the language.
            names = [above.get("name", "") for above in field.iterancestors("{*}element")]
            yield names[:0:-1], next(iter(names), None), text_of(field)


def _value(text: str) -> str:
    parts = text.split("::")
    if len(parts) > 2 and _CONFIDENCE.fullmatch(parts[-1].strip()):
        levels = _LEVELS_OF_AUTHORITY.get(parts[-3], 1) if len(parts) > 3 else 1
        return "::".join(parts[: -1 - levels])
    return text
