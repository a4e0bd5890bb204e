"""Papers in a table: by kbq's own columns, the usual names for them, or a known system's."""

from collections import Counter
from collections.abc import Iterator, Sequence

from kbq.errors import InputError, closest
from kbq.formats.papers import annif, dialects, dspace
from kbq.formats.papers.layouts import Layout
from kbq.formats.papers.paths import key_of
from kbq.formats.papers.source import Source
from kbq.formats.tables.rows import Cells, Quirks, column_key, open_table
from kbq.records import Item, Rejection
from kbq.text import clean

_ONE_COLUMN_EACH = ("id", "title", "abstract", "keywords", "date", "categories", "doi")


def read(source: Source) -> Iterator[Item]:
    def fit(cells: Sequence[str]) -> int:
        return len(cells) if dialects.recognise("table", cells) else source.columns.fit(cells)

    table = open_table(source.lines, fit, "title or abstract", _quirks_of, ", or use `map=`")
    header, source.header = table.header.cells, table.header.text
    for column in (one for columns in source.columns.mapping.values() for one in columns):
        if key_of(column) not in map(key_of, header):
            raise InputError(
                f'`map=` names "{column}", which is no column.{closest(column, header)}'
            )
    layout = source.columns.layout(header, dialects.recognise("table", header))
    _check_names(layout, table.header)
    for row in table.rows:
        if isinstance(row, Rejection):
            yield row
            continue
        source.note(layout, row.cells)
        if layout.dialect.name == "dspace":
            yield dspace.from_row(layout, row)
        else:
            yield annif.as_document(layout.record(row.line, row.cells, row.text), layout, source)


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
