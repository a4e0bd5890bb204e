"""Papers in a table: by kbq's own columns, the usual names for them, or a known system's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, zip_longest
from typing import Any

from kbq.errors import InputError, closest
from kbq.formats.papers import annif, dialects, dspace
from kbq.formats.papers.layouts import Layout
from kbq.formats.papers.paths import key_of
from kbq.formats.papers.source import InputFile
from kbq.formats.tables.rows import Cells, Quirks, column_key, open_table
from kbq.records import Item, Rejection
from kbq.text import clean

_ONE_COLUMN_EACH = ("id", "title", "abstract", "keywords", "date", "categories", "doi")
_MOST_ROWS_JOINED = 10_000


def read(source: InputFile) -> Iterator[Item]:
    def fit(cells: Sequence[str]) -> int:
        return len(cells) if dialects.recognise("table", cells) else source.columns.fit(cells)

    table = open_table(source.lines, fit, "title or abstract", _quirks_of, ", or use `map=`")
    header, source.header = table.header.cells, table.header.text
    for column in (name for columns in source.columns.mapping.values() for name in columns):
        if key_of(column) not in map(key_of, header):
            raise InputError(
                f'`map=` names "{column}", which is no column.{closest(column, header)}'
            )
    layout = source.columns.layout(header, dialects.recognise("table", header))
    _check_names(layout, table.header)
    for row in _joined(table.rows, layout) if layout.dialect.rows_continue else table.rows:
        if isinstance(row, Rejection):
            yield row
            continue
        source.note(layout, row.cells)
        if layout.dialect.name == "dspace":
            yield dspace.from_row(layout, row)
        else:
            yield annif.as_document(layout.record(row.line, row.cells, row.text), layout, source)


def _joined(rows: Iterator[Cells | Rejection], layout: Layout) -> Iterator[Cells | Rejection]:
    """A row with no id and title, or with those of the row above, adds values to that row."""
    named = {*layout.dialect.fields.get("id", ()), *layout.dialect.fields.get("title", ())}
    places = [at for at, name in enumerate(layout.names) if key_of(name) in named]
    joined: list[Cells] = []
    for row in chain(rows, [None]):
        if joined and isinstance(row, Cells) and len(joined) < _MOST_ROWS_JOINED:
            pairs = list(zip_longest(row.cells, joined[0].cells, fillvalue=""))
            if all(
                cell in ("", above) for cell, above in (pairs[at] for at in places if pairs[at:])
            ):
                joined.append(row)
                continue
        if joined:
            columns = zip_longest(*(part.cells for part in joined), fillvalue="")
            cells: list[Any] = list(map(list, columns))  # a layout takes lists as it does JSON's
            yield Cells(joined[0].line, cells, "\n".join(part.text for part in joined))
        joined = [row] if isinstance(row, Cells) else []
        if isinstance(row, Rejection):
            yield row


def _check_names(layout: Layout, header: Cells) -> None:
    counts = Counter(map(column_key, header.cells))
    read = {key for field in _ONE_COLUMN_EACH for key in layout.dialect.fields.get(field, ())}
    for name in header.cells:
        if counts[key := column_key(name)] > 1 and key in read & layout.dialect.verbatim:
            raise InputError(
                f'line {header.line:,}: two columns are named "{clean(name)}". Rename one.'
            )


def _quirks_of(header: Sequence[str]) -> Quirks:
    if (dialect := dialects.recognise("table", header)) is None:
        return Quirks()
    repeating = dialect.surplus_after
    places = (
        at + 1 for at, name in enumerate(header) if repeating and key_of(name).startswith(repeating)
    )
    return Quirks(dialect.unquoted, max(places, default=None))
