"""Papers in a table: kbq's own columns, or those of a known system."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from kbq.errors import InputError, closest
from kbq.formats.papers import dialects
from kbq.formats.papers.dialects import Dialect, key_of
from kbq.formats.papers.fields import to_record
from kbq.formats.papers.source import Source
from kbq.formats.tables.rows import Cells, Quirks, Row, fit_of, open_table
from kbq.formats.tags import dspace_tags
from kbq.records import AT_FIRST, Item, Json
from kbq.text import clean


def read(source: Source) -> Iterator[Item]:
    plain_fit = fit_of(source.columns.field_of, ("title", "abstract"))

    def fit(cells: Sequence[str]) -> int:
        return len(cells) if dialects.recognise("table", cells) else plain_fit(cells)

    table = open_table(source.lines, fit, "title or abstract", _quirks_of, ", or use --map")
    header, source.header = table.header.cells, table.header.text
    for column in source.columns.mapping.values():
        if key_of(column) not in map(key_of, header):
            raise InputError(
                f'--map names "{column}", which is no column.{closest(column, header)}'
            )
    if dialect := dialects.recognise("table", header):
        dialect = dialect.mapped(source.columns.mapping)
        for cells in table.rows:
            yield _record(dialect, header, cells) if isinstance(cells, Cells) else cells
    else:
        for row in table.named(source.columns.field_of):
            yield to_record(row) if isinstance(row, Row) else row


def _quirks_of(header: Sequence[str]) -> Quirks:
    if (dialect := dialects.recognise("table", header)) is None:
        return Quirks()
    repeating = dialect.surplus_after
    places = (
        at + 1 for at, name in enumerate(header) if repeating and key_of(name).startswith(repeating)
    )
    return Quirks(dialect.unquoted, max(places, default=None))


def _record(dialect: Dialect, header: Sequence[str], row: Cells) -> Item:
    values: defaultdict[str, list[str]] = defaultdict(list)
    for name, cell in zip(header, row.cells, strict=False):
        values[key_of(name)] += (
            _dspace_values(key_of(name), cell) if dialect.name == "dspace" else [cell]
        )
    if dialect.name != "dspace":
        return dialect.record(row.line, values, row.text)
    if values["id"] == ["+"]:  # DSpace's mark for an item that it has yet to create
        del values["id"]
    cells = _dspace_origin(header, row)
    origin = (
        {"dspace": cells, AT_FIRST: cells.get(dspace_tags.FIELD, "")} if any(values["id"]) else None
    )
    return dialect.record(row.line, values, row.text, origin)


def _dspace_values(key: str, cell: str) -> list[str]:
    # A controlled value is followed by "::authority::confidence".
    values = [one.partition("::")[0] if "subject" in key else one for one in cell.split("||")]
    return [" ".join(values)] if key == "dc.description.abstract" else values


def _dspace_origin(header: Sequence[str], row: Cells) -> Json:
    """The cells that a batch edit has to repeat, exactly as they are."""
    return {
        clean(name): cell
        for name, cell in zip(header, row.cells, strict=False)
        if key_of(name) == "id" or key_of(name).startswith(dspace_tags.SUBJECT_FIELDS)
    }
