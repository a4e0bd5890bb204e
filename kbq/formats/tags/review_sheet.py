"""The spreadsheet that goes to cataloguers and comes back."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO

from kbq.errors import InputError
from kbq.formats.tables import workbook
from kbq.formats.tables.rows import Row, column_key, fit_of, open_table
from kbq.formats.tags.tag_files import not_a_formula
from kbq.records import Rejection
from kbq.text import Lines, clean

# With their widths in a workbook.
COLUMNS = {
    "id": 14,
    "title": 40,
    "abstract": 70,
    "suggested": 14,
    "decision": 16,
    "names": 26,
    "alternatives": 34,
    "evidence": 36,
    "record_subjects": 30,
    "why": 18,
    "reviewer": 12,
    "ref": 14,
}
_HOW_TO_DECIDE = (
    "Type ok, none, or the right categories (ids, names, or numbers such as #1) with | between "
    "them. ok|-#2 accepts all but the second."
)
_LONGEST_CELL = 30_000  # spreadsheets cut or break a cell at 32,767


def write(rows: Iterable[Mapping[str, str]], out: IO[bytes], *, as_workbook: bool) -> None:
    cells = ([_as_cell(row.get(name, "")) for name in COLUMNS] for row in rows)
    if as_workbook:
        workbook.write(out, COLUMNS, cells, "Review", {"decision": _HOW_TO_DECIDE})
        return
    text = io.TextIOWrapper(out, "utf-8-sig", newline="")
    csv.writer(text).writerows([list(COLUMNS), *(map(not_a_formula, row) for row in cells)])
    text.detach()


def read(path: Path, encoding: str | None) -> Iterator[Row | Rejection]:
    def field_of(name: str) -> str | None:
        return key if (key := column_key(name)) in COLUMNS else None

    with path.open("rb") as stream:
        table = open_table(Lines(stream, encoding), fit_of(field_of, ["decision"]), "decision")
        if not {"id", "ref"} & set(map(field_of, table.header.cells)):
            raise InputError("no column is named id. Correct the header row.")
        for row in table.named(field_of):
            if isinstance(row, Row):
                row.values.update({name: clean(str(cell)) for name, cell in row.values.items()})
            yield row


def readings(cell: str) -> list[str]:
    """List what a cell may mean, likeliest first. An apostrophe may guard against a formula."""
    return [cell[1:], cell] if _looks_guarded(cell) else [cell]


def _as_cell(text: str) -> str:
    text = text if len(text) <= _LONGEST_CELL else f"{text[:_LONGEST_CELL]}…"
    return f"'{text}" if _looks_guarded(text) else text


def _looks_guarded(text: str) -> bool:
    bare = text.lstrip("'")
    return bare != text and not_a_formula(bare) != bare
