"""Tags into DSpace's own CSV export."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial

from kbq.errors import InputError
from kbq.formats.papers import dspace
from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.layouts import Layout
from kbq.formats.papers.paths import key_of
from kbq.formats.papers.source import Source
from kbq.formats.tables import workbook
from kbq.formats.tables.rows import Cells, Table, open_table
from kbq.formats.tags import dspace_tags
from kbq.formats.tags.held import Held, UnsafeError
from kbq.records import Record, Rejection, Tagged
from kbq.text import clean

_HEADING = re.compile(r"collection|action|rowName|[a-z][\w-]*(\.[\w-]+){1,2}(\[[^\[\],]*\])?")
_HEADER_ROW = re.compile(r'"?id"?[,;\t]')
_UNICODE = ("utf-8", "utf-16")
_PROSE = ("dc.title", "dc.description", "dcterms.title", "dcterms.abstract")


class Items:
    """The file is read twice, since DSpace would rewrite every column that it is given.

    `dropped` has the columns that it would harm, each with the cause. Without them, it leaves
    those fields as they are.
    """

    def __init__(self, opened: Callable[[], AbstractContextManager[Source]], field: str) -> None:
        self._opened, self._field = opened, field
        self.dropped: dict[str, str] = {}
        self.rows, self._has_uuids = 0, False
        with opened() as source:
            table = _table(source)
            self._names = [name.strip() for name in table.header.cells]
            self._id = list(map(key_of, self._names)).index("id")
            self._check_names()
            has_commas = "," in table.header.text
            self.is_resaved = source.lines.encoding != "utf-8" or not has_commas
            for row in table.rows:
                self.rows += 1
                if _HEADER_ROW.match(row.text):
                    raise InputError(
                        f"line {row.line:,} is another header, so DSpace would put the values "
                        "below it into the wrong fields. Give one export at a time."
                    )
                if isinstance(row, Cells) and len(row.cells) >= len(self._names):
                    self._survey(row.cells)
        others = (name for name in self._names if key_of(name) != "id" and name not in self.dropped)
        self.header = ["id", *filter(None, others), *([] if field in self._names else [field])]

    def _check_names(self) -> None:
        if len(set(self._names)) < len(self._names):
            raise InputError("two columns have one name, so this is not DSpace's own export.")
        for name in filter(None, self._names):
            # Taken for another column, its values would be replaced by the tags.
            if name != self._field and name.casefold() == self._field.casefold():
                raise InputError(f'it has "{name}" for {self._field}. Give the export unedited.')
            if key_of(name) != "id" and not _HEADING.fullmatch(name):
                self.dropped[name] = "names no field, so DSpace would refuse the file"
            elif name.endswith(dspace_tags.ANY_LANGUAGE):
                self.dropped[name] = "would replace that field's values in every language"

    def _survey(self, cells: Sequence[str]) -> None:
        self._has_uuids |= bool(dspace_tags.UUID.fullmatch(cells[self._id].strip()))
        for name, cell in zip(self._names, cells, strict=False):
            is_free = (
                (cell or name == "collection") and name != self._field and key_of(name) != "id"
            )
            if is_free and name not in self.dropped and (cause := _harm(name, cell)):
                self.dropped[name] = cause

    def __iter__(self) -> Iterator[Held[list[str]]]:
        with self._opened() as source:
            table = _table(source)
            layout = source.columns.layout(table.header.cells, dialects("table")["dspace"])
            for row in table.rows:
                if isinstance(row, Rejection):
                    yield Held(f"line {row.line:,}", None, fault=row.cause)
                else:
                    yield self._held(row, layout)

    def _held(self, row: Cells, layout: Layout) -> Held[list[str]]:
        cells = dict(zip(self._names, row.cells, strict=False))
        item_id = cells["id"] = cells.get(self._names[self._id], "").strip()
        name = f"line {row.line:,} ({clean(item_id)[:100]})"
        if len(row.cells) < len(self._names):
            cause = "it has too few cells, and DSpace would empty the fields of the others"
            return Held(name, None, fault=cause)
        if not (dspace_tags.UUID.fullmatch if self._has_uuids else dspace_tags.is_item_id)(item_id):
            cause = "its id is not that of an item, so DSpace would add it anew or refuse the file"
            return Held(name, None, fault=cause)
        if misread := dspace_tags.misreading(cells.get(self._field, "")):
            return Held(name, None, fault=f"{self._field} {misread}")
        record = dspace.from_row(layout, row)
        if isinstance(record, Rejection):  # which has no text
            record = Record(row.line, item_id, None, None, namespace="dspace")
        return Held(name, self._row(cells), record, partial(self._revised, cells))

    def _row(self, cells: dict[str, str]) -> list[str]:
        return [cells.get(name, "") for name in self.header]

    def _revised(self, cells: dict[str, str], paper: Tagged) -> list[str]:
        if self._field not in cells and paper.origin.get("dspace", {}).get(self._field):
            raise UnsafeError(
                f"it had values in {self._field}, and the file lacks that column. Export it with "
                "all columns or, if the values are gone, ingest that export first",
                may_pass=False,
            )
        cell = dspace_tags.revised(paper, cells, self._field)
        if misread := dspace_tags.misreading(cell):
            raise UnsafeError(f"with its tags, {self._field} {misread}")
        return self._row(cells | {self._field: cell})


def _table(source: Source) -> Table:
    def fit(cells: Sequence[str]) -> int:
        keys = list(map(key_of, cells))
        return len(cells) if "id" in keys and any("." in key for key in keys) else 0

    if workbook.recognises(source.lines) or not source.lines.encoding.startswith(_UNICODE):
        raise InputError(
            "it is not the CSV in UTF-8 that DSpace writes, so its letters, dates or numbers may "
            "have changed, and DSpace would store them so. Give the export unedited."
        )
    return open_table(
        source.lines, fit, "id beside DSpace's fields", advice=", or give DSpace's own CSV export"
    )


def _harm(name: str, cell: str) -> str | None:
    if name == "action":
        return "would withdraw or delete items"
    if name == "collection" and not cell.strip():
        return "has an empty cell, so DSpace would refuse the file"
    if "||" in cell and key_of(name).startswith(_PROSE):
        return 'has "||" in a text, where DSpace would split it'
    return dspace_tags.misreading(cell)
