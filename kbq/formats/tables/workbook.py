"""XLSX cells as text, in and out."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import IO, Any

from kbq.errors import InputError
from kbq.text import MAX_RECORD_CHARACTERS, CutOffError, Lines, UnknownFormatError, too_long, whole

MAX_UNPACKED_BYTES = 1_000_000_000
_MAX_CELL_CHARACTERS = 32_767  # Excel's own limit
_MAX_ROWS = 1_048_576  # likewise
_NEAR_COLUMNS = 256
_ZERO_PADDED = re.compile(r"(0+)(?:\.(0+))?")

Rows = Iterator[tuple[int, list[str]]]  # those that are not blank, with their numbers


def recognises(lines: Lines) -> bool:
    return lines.start.startswith(b"PK\x03\x04")


def sheets(lines: Lines) -> list[tuple[str, Rows]]:
    import openpyxl

    content = io.BytesIO(whole(lines.raw))
    try:
        archive = zipfile.ZipFile(content)
        if "[Content_Types].xml" not in archive.namelist():
            raise UnknownFormatError(
                "this is a zip archive, not an XLSX workbook. Unpack it, or save as XLSX."
            )
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(
                f"a workbook may unpack to {MAX_UNPACKED_BYTES:,} bytes at most. Use CSV."
            )
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(content, read_only=True, data_only=True)
    except InputError:
        raise
    except Exception as error:  # openpyxl has no common class for bad input
        raise CutOffError(0, error) from error
    return [
        (sheet.title, _rows(sheet)) for sheet in book.worksheets if sheet.sheet_state == "visible"
    ]


def write(
    out: IO[bytes],
    widths: Mapping[str, int],
    rows: Iterable[Sequence[str]],
    title: str,
    hints: Mapping[str, str],
) -> None:
    """Every cell is text, so that no id turns into a number and no title into a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for place, width in enumerate(widths.values(), 1):
        sheet.column_dimensions[get_column_letter(place)].width = width
    for name, hint in hints.items():
        letter = get_column_letter(list(widths).index(name) + 1)
        sheet.data_validations.append(
            DataValidation(
                prompt=hint, showInputMessage=True, sqref=f"{letter}2:{letter}{_MAX_ROWS}"
            )
        )
    wrapped = Alignment(wrap_text=True, vertical="top")

    def cell(text: str, font: Any = None) -> Any:
        made = WriteOnlyCell(sheet, text[:_MAX_CELL_CHARACTERS] or None)
        made.number_format, made.alignment = "@", wrapped
        made.data_type = "s" if text else "n"
        if font:
            made.font = font
        return made

    sheet.append([cell(name, Font(bold=True)) for name in widths])
    for row in rows:
        sheet.append(list(map(cell, row)))
    book.save(out)


def _rows(sheet: Any) -> Rows:
    number = 0
    far: dict[int, int] = {}  # the places of filled columns past the near ones, with no gaps
    try:
        for number, filled in _filled_cells(sheet):
            texts = {
                at if at < _NEAR_COLUMNS else far.setdefault(at, _NEAR_COLUMNS + len(far)): text
                for at, text in filled.items()
                if at < _NEAR_COLUMNS or text.strip()
            }
            if sum(map(len, texts.values())) > MAX_RECORD_CHARACTERS:
                raise too_long(f"line {number:,}")
            if any(map(str.strip, texts.values())):
                yield number, [texts.get(at, "") for at in range(max(texts) + 1)]
    except InputError:
        raise
    except Exception as error:
        raise CutOffError(number, error) from error


def _filled_cells(sheet: Any) -> Iterator[tuple[int, dict[int, str]]]:
    """`iter_rows` makes up every cell and row that the file skips."""
    from openpyxl.cell.read_only import EMPTY_CELL

    sheet.reset_dimensions()  # some programs state them wrongly
    for number, row in enumerate(sheet.iter_rows(), 1):
        if number > _MAX_ROWS:
            raise InputError(f"a sheet may have {_MAX_ROWS:,} rows at most. Use CSV.")
        if row:
            yield number, {cell.column - 1: _text(cell) for cell in row if cell is not EMPTY_CELL}


def _text(cell: Any) -> str:
    """Write a cell's value as the spreadsheet shows it."""
    from openpyxl.utils.escape import unescape

    value = cell.value
    if isinstance(value, datetime):
        return value.date().isoformat()
    if type(value) in (int, float):
        if padded := _ZERO_PADDED.fullmatch(cell.number_format or ""):
            return f"{value:0{len(padded[0])}.{len(padded[2] or '')}f}"
        return str(int(value) if value == int(value) else value)
    return "" if value is None else str(unescape(str(value)))
