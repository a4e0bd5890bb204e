"""A scheme as a table of categories."""

from dataclasses import replace

from kbq.errors import InputError, closest
from kbq.formats.tables.rows import Row, column_key, read_table
from kbq.records import MAX_ID_LENGTH, SOURCES, Category, Rejection, match_key
from kbq.text import Lines, clean

_FIELDS = {
    **{name: name for name in ("id", "name", "description", "synonyms", "parent", "replaced_by")},
    **{name: name for name in ("uri", *SOURCES)},
    "parents": "parent",
    "synonym": "synonyms",
    "label": "name",
    "label_en": "name",  # as in Annif's CSV vocabularies
    "notation": "synonyms",
    "code": "id",
    "subject": "name",
    "scope_note": "description",
}


def read(lines: Lines) -> list[Category]:
    """All or nothing, since a category that was left out by mistake would be retired."""
    found: dict[str, tuple[int, Category]] = {}
    for row in read_table(lines, lambda name: _FIELDS.get(column_key(name)), needed=("id", "uri")):
        if isinstance(row, Rejection):
            raise InputError(f"line {row.line:,}: {row.cause}.")
        category = _category(row)
        line, first = found.setdefault(match_key(category.id), (row.line, category))
        if first != category:
            raise InputError(f'line {row.line:,}: the id "{category.id}" is also on line {line:,}.')

    known = {match_key(c.name): c.id for _, c in found.values()}
    known |= {key: category.id for key, (_, category) in found.items()}
    return [_with_known_references(category, line, known) for line, category in found.values()]


def _category(row: Row) -> Category:
    cells = {field: clean(str(value)) for field, value in row.values.items()}

    def listed(field: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, map(str.strip, cells.get(field, "").split("|")))))

    identifier = cells.get("id", cells.get("uri", ""))
    if not identifier:
        raise InputError(f"line {row.line:,}: the id is empty.")
    if "|" in identifier or len(identifier) > MAX_ID_LENGTH:
        raise InputError(
            f'line {row.line:,}: an id has no "|" and at most {MAX_ID_LENGTH} characters.'
        )
    return Category(
        id=identifier,
        name=cells.get("name") or identifier,
        description=cells.get("description", ""),
        synonyms=listed("synonyms"),
        parents=listed("parent"),
        replaced_by=listed("replaced_by"),
        retired=bool(listed("replaced_by")),
        uri=cells.get("uri") or None,
        pins={source: listed(source) for source in SOURCES if listed(source)},
    )


def _with_known_references(category: Category, line: int, known: dict[str, str]) -> Category:
    for name in category.replaced_by:
        if match_key(name) not in known:
            raise InputError(
                f'line {line:,}: replaced_by names "{name}", which is not in the file.'
                + closest(name, known.values())
            )
    # A parent outside the file is kept as given: a scheme may be one branch of a larger one.
    return replace(
        category,
        parents=tuple(known.get(match_key(name), name) for name in category.parents),
        replaced_by=tuple(known[match_key(name)] for name in category.replaced_by),
    )
