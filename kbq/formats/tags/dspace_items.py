"""Tags into DSpace's own CSV export, for its batch metadata editing.

DSpace replaces a column's values by those in the file, and leaves other columns alone. So a cell
repeats what the item had there, and a row whose cell DSpace would read otherwise is not written.

Only `id` and the tags' column are written. Once one cell of an item changes, DSpace stores every
later column anew, which reorders its values and strips their authority keys.
"""

import re
from collections.abc import Collection, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from kbq.errors import ArgumentError, InputError
from kbq.formats.papers import dspace
from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.layouts import Layout
from kbq.formats.papers.paths import key_of
from kbq.formats.papers.source import InputFile
from kbq.formats.tables import workbook
from kbq.formats.tables.rows import Cells, Table, open_table
from kbq.formats.tags.catalogue_records import Batches, CatalogueRecord, Change, Opener, UnsafeError
from kbq.records import Category, Record, Rejection, Tagged, match_key
from kbq.text import UNREADABLE, clean

FIELD = dspace.TAG_FIELD
FIELD_NAME = re.compile(r"dc\.subject(\.[\w-]+)?(\[[\w*-]*\])?")
BATCH = 1000  # DSpace refuses more rows in one file, unless bulkedit.import.max.items is raised
UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)

_EXPORT_LIMIT = 500
_HEADER_ROW = re.compile(r'"?id"?[,;\t]')
# Neither DSpace nor a spreadsheet quotes only the second name, and DSpace reads it the same.
_FURTHER_HEADER = re.compile(rf'id,"{FIELD_NAME.pattern}"\r\n')
_UNICODE = ("utf-8", "utf-16")
_WORD = re.compile(r"[^\W\d_]{5}")  # longer than the short name of a month
_WITH_AUTHORITY = re.compile(r"(?:(?!::).)+::(?:(?!::).)+::(?:-1|0|[1-6]00)", re.S)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_ANY_LANGUAGE = "[*]"  # exported for values that are stored so, and a wildcard on import
_FORMULA = re.compile(r"[\t\r\n]*[=+@-]")


class Items:
    """The items of an export, each as the row that gives DSpace its tags in `field`."""

    def __init__(self, opened: Opener, field: str, batch_size: int) -> None:
        self._opened, self._field = opened, field
        self.batches: Batches | None = Batches(
            batch_size,
            line("id", field),
            b"id," + line(field),
            lambda start: bool(_FURTHER_HEADER.match(start.decode(errors="replace"))),
        )
        self.warnings: list[str] = []
        rows, self._has_uuids = 0, False
        with opened() as source:
            table = _table(source)
            self._names = [name.strip() for name in table.header.cells]
            self._id = list(map(key_of, self._names)).index("id")
            self._check_names()
            self._check_whole()
            self._is_resaved = source.lines.encoding != "utf-8" or "," not in table.header.text
            for row in table.rows:
                rows += 1
                if _HEADER_ROW.match(row.text):
                    raise InputError(
                        f"line {row.line:,} is another header, so the values below it stand in "
                        "other columns. Give one export at a time."
                    )
                if isinstance(row, Cells) and len(row.cells) >= len(self._names):
                    item_id = row.cells[self._id].strip()
                    self._has_uuids |= bool(UUID.fullmatch(item_id))
        if rows == _EXPORT_LIMIT:
            self.warnings.append(
                f"The export has exactly {rows} items, where DSpace stops one without a word. "
                "If there are more, raise its bulkedit.export.max.items and export again."
            )

    def _check_names(self) -> None:
        for needed in (self._names[self._id], self._field):
            if self._names.count(needed) > 1:
                raise InputError(f"two columns are named {needed}. Give the export unedited.")
        for name in self._names:
            # Taken for another column, its values would be replaced by the tags.
            if name != self._field and name.casefold() == self._field.casefold():
                raise InputError(f'it has "{name}" for {self._field}. Give the export unedited.')

    def _check_whole(self) -> None:
        """DSpace leaves out a field that no item has, but never the collection or the title."""
        keys = set(map(key_of, self._names))
        is_whole = "collection" in keys and not keys.isdisjoint(("dc.title", "dcterms.title"))
        if self._field not in self._names and not is_whole:
            raise InputError(
                f"columns were cut out of it, and it has no {self._field}. The import would "
                "replace any values that the items have there. Give the export with all columns."
            )

    def __iter__(self) -> Iterator[CatalogueRecord]:
        with self._opened() as source:
            table = _table(source)
            layout = source.columns.layout(table.header.cells, dialects("table")["dspace"])
            for row in table.rows:
                if isinstance(row, Rejection):
                    yield CatalogueRecord(f"line {row.line:,}", None, fault=row.cause)
                else:
                    yield self._record(row, layout)

    def _record(self, row: Cells, layout: Layout) -> CatalogueRecord:
        cells = dict(zip(self._names, row.cells, strict=False))
        item_id = cells["id"] = cells.get(self._names[self._id], "").strip()
        name = f"line {row.line:,} ({clean(item_id)[:100]})"
        if fault := self._fault(row, item_id, cell := cells.get(self._field, "")):
            return CatalogueRecord(name, None, fault=fault)
        # Its tags can be looked for even if other columns were cut out.
        record = dspace.from_row(layout, row, needs_text=False)
        if isinstance(record, Rejection):
            record = Record(row.line, item_id, None, None, namespace="dspace")
        elif self._field in cells:
            record = replace(record, catalogue=dspace.SYSTEM)
        draft = partial(_Draft, cells, self._field)
        return CatalogueRecord(name, line(item_id, cell), record, draft)

    def _fault(self, row: Cells, item_id: str, cell: str) -> str | None:
        if len(row.cells) < len(self._names):
            return "it has too few cells, so its values may stand in other columns"
        if not (UUID.fullmatch if self._has_uuids else is_item_id)(item_id):
            return "its id is not that of an item, so DSpace would add it anew or refuse the file"
        if self._is_resaved and _may_be_converted(cell):
            return (
                f"a spreadsheet has saved the file, and may have rewritten the number or date in "
                f"{self._field}. Give the export unedited"
            )
        misread = misreading(cell)
        return misread and f"{self._field} {misread}"


class _Draft:
    def __init__(self, cells: dict[str, str], field: str, in_use: Collection[str]) -> None:
        present = set(map(key_of, cells))
        cut = sorted(name for name in in_use if name.startswith("dc") and name not in present)
        # If one column of subjects was cut out, so may that of the tags have been.
        if cut and (key_of(field) in cut or field not in cells):
            lacking = field if key_of(field) in cut else cut[0]
            raise UnsafeError(
                f"it had values in {lacking}, and the file lacks that column. Export it with "
                "all columns or, if the values are gone, ingest that export first",
                may_pass=False,
            )
        self._cells, self._field = {field: ""} | cells, field

    def apply(self, paper: Tagged) -> Change:
        self._cells[self._field], change = revised(paper, self._cells, self._field)
        return change

    def field_of(self, scheme: str) -> str:
        return key_of(self._field)

    def content(self) -> bytes:
        if misread := misreading(cell := self._cells[self._field]):
            raise UnsafeError(f"with its tags, {self._field} {misread}")
        return line(self._cells["id"], cell)


def _may_be_converted(cell: str) -> bool:
    """A spreadsheet saves 004 as 4, 3-12 as a date, and a failed formula as #NAME?."""
    is_figure = any(map(str.isdigit, cell)) and not _WORD.search(cell)
    return "||" not in cell and (is_figure or cell.startswith("#"))


def _table(source: InputFile) -> Table:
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


def check_field(field: str) -> None:
    if not FIELD_NAME.fullmatch(field):
        raise ArgumentError("`field=` must start with dc.subject, as dc.subject.other[en] does.")
    if field.endswith(_ANY_LANGUAGE):
        raise ArgumentError(
            "DSpace takes [*] for every language, and would delete the field's values in all the "
            "others. Name one language in `field=`, or none."
        )


def line(*cells: str) -> bytes:
    """A space keeps a spreadsheet from running a cell as a formula, and DSpace trims it off."""
    texts = (f" {cell}" if _FORMULA.match(cell) else cell for cell in cells)
    return ",".join('"{}"'.format(text.replace('"', '""')) for text in texts).encode() + b"\r\n"


def is_item_id(text: str) -> bool:
    """Tell if this is DSpace's id of an item: a UUID or, before version 6, a number.

    An address or a handle is none.
    """
    return bool(re.fullmatch(r"\w[\w-]*", text))


def misreading(cell: str) -> str | None:
    """Say why loading this cell would not give back the values that it was exported from."""
    values = cell.split("||") if "::" in cell else ()
    if any("::" in value and not _WITH_AUTHORITY.fullmatch(value) for value in values):
        return 'has a value with "::", such as a path, which DSpace would cut there'
    if "|||" in cell:
        return 'has a "|" next to a separator, so DSpace would split its values elsewhere'
    if _CONTROL.search(cell):
        return "has a control character, which can break DSpace's index and its OAI-PMH replies"
    if UNREADABLE in cell:
        return "has a character that could not be read"
    return None


def revised(paper: Tagged, cells: Mapping[str, str], field: str) -> tuple[str, Change]:
    """Give the field's cell with the paper's tags. `cells` are the item's, by column."""
    old = values = list(filter(None, cells[field].split("||")))
    wanted = {*map(_key, paper.shared_names), *(_key(tag.name) for tag in paper.released)}
    own = {_key(name) for tag in paper.borne for name in (*_spellings(tag), *tag.former_names)}
    if field == FIELD:  # people type their keywords into the others
        # Only a person links a value to an authority.
        values = [value for value in old if "::" in value or _name(value) not in own - wanted]
    others = (
        cell for name, cell in cells.items() if name != field and key_of(name) == key_of(field)
    )
    present = set(map(_name, [*values, *"||".join(others).split("||")]))
    unshared = present - set(map(_key, paper.shared_names))
    missing = [
        tag
        for tag in paper.released
        if present.isdisjoint(map(_key, _spellings(tag))) and not _is_reworded(tag, unshared)
    ]
    new = list(filter(None, dict.fromkeys(_value(tag.name) for tag in missing)))
    kept = (tag for tag in paper.borne if field != FIELD or tag in paper.released)
    before, after = (frozenset(tag.id for tag in tags) for tags in (paper.borne, (*kept, *missing)))
    return cells[field] if values + new == old else "||".join(values + new), Change(before, after)


def _spellings(category: Category) -> list[str]:
    return list(filter(None, (category.name, *category.names().values(), category.uri)))


def _is_reworded(category: Category, values: Container[str]) -> bool:
    """Tell whether a cataloguer has put one of the category's synonyms in the place of its name."""
    return any(_key(label.text) in values for label in category.all_labels())


def _value(name: str) -> str:
    """Write a name without what DSpace takes for separators."""
    return re.sub(r"([|:])\1+", r"\1", clean(name)).strip("| ")


def _key(name: str) -> str:
    return match_key(_value(name))


def _name(value: str) -> str:
    """A controlled value is followed by "::authority::confidence"."""
    return match_key(value.partition("::")[0])
