"""DSpace's items, from its CSV file and from its own kinds of XML."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.layouts import Layout
from kbq.formats.papers.paths import key_of
from kbq.formats.papers.source import Source
from kbq.formats.tables.rows import Cells
from kbq.formats.tags import dspace_tags  # by module, since it imports this package
from kbq.formats.xml_stream import local_name, text_of
from kbq.records import AT_FIRST, Json, Record, Rejection
from kbq.text import clean

# A controlled value is followed by "::authority::confidence". Any other "::" is part of a path.
_CONFIDENCE = re.compile(r"-1|0|[1-6]00")
_LEVELS_OF_AUTHORITY = {"virtual": 2}  # a related item's authority is "virtual::12"


def from_row(layout: Layout, row: Cells) -> Record | Rejection:
    cells = [list(map(_value, cell.split("||"))) for cell in row.cells]
    kept = _cells_to_repeat(layout.names, row)
    ids = [at for at, name in enumerate(layout.names[: len(cells)]) if key_of(name) == "id"]
    for at in ids:
        if cells[at] == ["+"]:  # DSpace's mark for an item that it has yet to create
            cells[at] = []
    exists = any(any(cells[at]) for at in ids)
    origin = {"dspace": kept, AT_FIRST: kept.get(dspace_tags.FIELD, "")} if exists else None
    return layout.record(row.line, cells, row.text, origin)


def holds_item(element: Any) -> bool:
    name = local_name(element)
    xoai = name == "metadata" and element.find("{*}element") is not None
    return xoai or name in ("dim", "dublin_core")


def from_element(element: Any, source: Source) -> Record | Rejection:
    """From `dim`, `xoai`, or the dublin_core.xml of an archive."""
    values: dict[str, list[str]] = {}
    for parts, language, text in _statements(element):
        name = ".".join(part for part in parts if part and part != "none")
        values.setdefault(f"{name}[{language or ''}]", []).append(text)
    layout = source.columns.layout(list(values), dialects("table")["dspace"])
    source.system = "dspace"
    return layout.record(element.sourceline, list(values.values()), "")


def _statements(element: Any) -> Iterator[tuple[list[str], str | None, str]]:
    for one in element.iter("{*}field", "{*}dcvalue"):
        if one.get("element"):
            schema = one.get("mdschema") or element.get("schema", "dc")
            language = one.get("lang") or one.get("language")
            yield [schema, one.get("element"), one.get("qualifier")], language, text_of(one)
        elif one.get("name") == "value":
            # xoai nests the schema, the element, any qualifier and the language.
            names = [above.get("name", "") for above in one.iterancestors("{*}element")]
            yield names[:0:-1], next(iter(names), None), text_of(one)


def _value(text: str) -> str:
    parts = text.split("::")
    if len(parts) > 2 and _CONFIDENCE.fullmatch(parts[-1].strip()):
        levels = _LEVELS_OF_AUTHORITY.get(parts[-3], 1) if len(parts) > 3 else 1
        return "::".join(parts[: -1 - levels])
    return text


def _cells_to_repeat(header: Sequence[str], row: Cells) -> Json:
    """Those that a batch edit has to repeat, exactly as they are."""
    return {
        clean(name): cell
        for name, cell in zip(header, row.cells, strict=False)
        if key_of(name) == "id" or key_of(name).startswith(dspace_tags.SUBJECT_FIELDS)
    }
