"""Tables as spreadsheets save them: XLSX or any usual separator, and notes above the header."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

from kbq.errors import InputError
from kbq.formats.tables import workbook
from kbq.records import Rejection
from kbq.text import (
    MAX_RECORD_CHARACTERS,
    Lines,
    UnknownFormatError,
    clean,
    too_long,
)

_DELIMITERS = ",;\t|"
_HEADER_LINES = 30
_QUOTED = re.compile(r'"(?:[^"]++|"")*+"')  # as a spreadsheet does, also in a file that had none
_CODE_FENCE = "```"  # ends a table that was pasted from Markdown
_JSON = re.compile(r'[\s\[]*\{\s*"')  # whose values, split at commas, can pass for a header

FieldOf = Callable[[str], str | None]  # from a column's name to the field that it holds
Fit = Callable[[Sequence[str]], int]  # how well cells would do as the header; 0 for not at all


@dataclass(frozen=True, slots=True)
class Row:
    """A record before its values are checked, by field name."""

    line: int
    values: dict[str, object]
    text: str


@dataclass(frozen=True, slots=True)
class Cells:
    line: int
    cells: list[str]
    text: str


@dataclass(frozen=True)
class Quirks:
    """How one system's files depart from the usual."""

    unquoted: bool = False  # a quotation mark is ordinary text
    surplus_at: int | None = None  # where rows may have cells that the header does not name


@dataclass(frozen=True)
class Table:
    header: Cells
    rows: Iterator[Cells | Rejection]

    def named(self, field_of: FieldOf) -> Iterator[Row | Rejection]:
        fields = _fields(self.header.cells, field_of, self.header.line).items()
        for row in self.rows:
            if isinstance(row, Rejection):
                yield row
            else:
                values: dict[str, object] = {
                    f: row.cells[at] for f, at in fields if at < len(row.cells)
                }
                yield Row(row.line, values, row.text)


def column_key(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", clean(name).casefold())


def fit_of(field_of: FieldOf, needed: Iterable[str]) -> Fit:
    def fit(cells: Sequence[str]) -> int:
        found = set(map(field_of, cells)) - {None}
        return len(found) if found.intersection(needed) else 0

    return fit


def open_table(
    lines: Lines,
    fit: Fit,
    needed: str,
    quirks_of: Callable[[Sequence[str]], Quirks] = lambda _: Quirks(),
    advice: str = "",
) -> Table:
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    if workbook.recognises(lines):
        if table := _best_sheet(lines, fit):
            return table
        raise InputError(f"no sheet has a column named {needed}. Correct the header row{advice}.")
    head = lines.preview(_HEADER_LINES)
    choices = (
        (fit(_split(line, delimiter)), -number, -place)
        for number, line in enumerate(head)
        if line.strip() and not _JSON.match(line)
        for place, delimiter in enumerate(_DELIMITERS)
    )
    score, number, place = max(choices, default=(0, 0, 0))
    if not score:
        if (first := next(filter(None, map(clean, head)), None)) is None:
            raise InputError("the file is empty.")
        raise UnknownFormatError(
            f'no column is named {needed}. The file starts with "{first[:80]}". '
            f"Add or correct the header row{advice}."
        )
    delimiter = _DELIMITERS[-place]
    rows = _delimited_rows(lines, -number, delimiter, quirks_of(_split(head[-number], delimiter)))
    header = next(rows)
    if isinstance(header, Rejection):
        raise InputError(f"line {header.line:,}: {header.cause}.")
    return Table(header, rows)


def _split(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line.strip("\r\n")], delimiter=delimiter, skipinitialspace=True))


def _best_sheet(lines: Lines, fit: Fit) -> Table | None:
    found = []
    for name, rows in workbook.sheets(lines):
        head = list(islice(rows, _HEADER_LINES))
        at = max(range(len(head)), key=lambda at: fit(head[at][1]), default=None)
        if at is not None and fit(head[at][1]):
            found.append((fit(head[at][1]), name, chain(head[at:], rows)))
    best = [candidate for candidate in found if candidate[0] == max(score for score, _, _ in found)]
    if len(best) > 1:
        names = " and ".join(f'"{name}"' for _, name, _ in best[:2])
        raise InputError(f"the sheets {names} both fit. Save each in a file of its own.")
    for _, _, numbered in best:
        cells = (Cells(number, row, _as_csv(row)) for number, row in numbered)
        header = next(cells)
        return Table(header, (row for row in cells if row.cells != header.cells))
    return None


def _as_csv(cells: Sequence[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue().removesuffix("\r\n")


def _delimited_rows(
    lines: Lines, skipped: int, delimiter: str, quirks: Quirks
) -> Iterator[Cells | Rejection]:
    """The header comes first."""
    taken: list[str] = []
    header: list[str] | None = None

    def recorded() -> Iterator[str]:
        size = 0
        for line in islice(lines, skipped, None):
            size = len(line) + (size if taken else 0)
            if size > 2 * MAX_RECORD_CHARACTERS:
                raise too_long(f"line {lines.number - len(taken):,}: the row")
            taken.append(line)
            yield line

    # A spreadsheet that saves an unquoted file with commas quotes as it always does.
    quoted = not quirks.unquoted or delimiter != "\t"
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(
        recorded(), delimiter=delimiter, skipinitialspace=delimiter != "\t", quoting=quoting
    )
    while True:
        taken.clear()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            number = lines.number - len(taken) + 1
            raise InputError(f"line {number:,}: {error}. Look for an unclosed quote.") from error
        if cells is None:
            return
        number, text = lines.number - len(taken) + 1, "".join(taken).rstrip("\r\n")
        if not quoted and '"' in text:
            cells = [
                cell[1:-1].replace('""', '"') if _QUOTED.fullmatch(cell) else cell for cell in cells
            ]
        if header is None:
            header, fewest_cells = cells, len(cells)
            yield Cells(number, cells, text)
        elif cells != header and any(map(str.strip, cells)) and text != _CODE_FENCE:
            if (at := quirks.surplus_at) is not None:
                del cells[at : at + max(len(cells) - len(header), 0)]
            cause = quoted and _misshapen(cells, header, taken, delimiter, fewest_cells)
            fewest_cells = min(fewest_cells, len(cells)) if cells[1:] else fewest_cells
            yield Rejection(number, cause, text) if cause else Cells(number, cells, text)


def _fields(header: Sequence[str], field_of: FieldOf, line: int) -> dict[str, int]:
    """Find each field's column. One with the field's own name wins over one with a synonym."""
    keys = list(map(column_key, header))
    fields: dict[str, int] = {}
    for place, name in enumerate(header):
        if (field := field_of(name)) is None:
            continue
        if keys.count(keys[place]) > 1:
            raise InputError(f'line {line:,}: two columns are named "{clean(name)}". Rename one.')
        if field not in fields or keys[place] == field:
            fields[field] = place
    return fields


def _misshapen(
    cells: Sequence[str],
    header: Sequence[str],
    taken: Sequence[str],
    delimiter: str,
    fewest_cells: int,
) -> str | None:
    if any(map(str.strip, cells[len(header) :])):
        return (
            f"{len(cells)} cells where the header has {len(header)}; "
            f"quote text that holds {delimiter!r}"
        )
    # An unclosed quote swallows what follows it, which only a strict reading shows.
    if len(taken) > 1 or len(cells) < len(header) or not taken[0].endswith(("\n", "\r", '"')):
        try:
            next(csv.reader(taken, delimiter=delimiter, skipinitialspace=True, strict=True))
        except csv.Error:
            return f"a quote is not closed properly, which takes in {len(taken):,} line(s)"
    # Where a program leaves out a row's empty last cells, earlier rows are as short.
    if len(cells) < fewest_cells and not taken[-1].endswith(("\n", "\r")):
        return (
            f"the file ends after {len(cells)} of this row's {len(header)} cells; it may be cut off"
        )
    return None
