"""A scheme as a table of categories. Annif's CSV vocabularies are such tables."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

from kbq.errors import InputError, closest
from kbq.formats.schemes import concepts, scheme_columns
from kbq.formats.schemes.scheme_columns import Column
from kbq.formats.tables.rows import Row, fit_of, open_table
from kbq.records import SOURCES, Category, Label, LabelKind, Rejection, match_key
from kbq.text import UNREADABLE, Lines, clean, unreadable

_KINDS: dict[str, LabelKind] = {"synonyms": "alternative", "hidden": "hidden"}
_YES = frozenset(("yes", "y", "true", "1", "x", "ja", "wahr", "oui", "vrai", "sí", "si"))
_NO = frozenset(("", "no", "n", "false", "0", "nein", "falsch", "non", "faux"))
_WORDS = re.compile(r"[^\W\d_]{2,}([ ,&'_-]+[^\W\d_]+)*")


def read(lines: Lines) -> list[Category]:
    """All or nothing, since a category that was left out by mistake would be retired."""
    fit = fit_of(scheme_columns.field_of, scheme_columns.IDENTIFYING)
    table = open_table(lines, fit, "id or uri")
    headers = table.header.cells
    columns = scheme_columns.chosen(headers)
    fields = {column.field for column in columns.values()}
    key = next(field for field in ("id", "uri", "notation") if field in fields)
    distinct, named = concepts.Distinct(), False
    for row in table.named(lambda header: header if header in columns else None):
        if isinstance(row, Rejection):
            raise InputError(f"line {row.line:,}: {row.cause}.")
        if UNREADABLE in row.text and lines.had_misfit:
            raise InputError(f"line {row.line:,}: {unreadable(lines)}.")
        cells = {columns[header]: clean(str(value)) for header, value in row.values.items()}
        named = named or any(text for (field, _), text in cells.items() if field == "name")
        distinct.add(row.line, _category(row, cells, key))
    categories = list(_with_known_references(distinct.found.values()))
    if named or not categories:
        return categories
    return _named_otherwise(categories, headers, all_read=len(columns) == len(set(headers) - {""}))


def _category(row: Row, cells: dict[Column, str], key: str) -> Category:
    labels, notes, plain = [], [], {}
    for (field, language), text in cells.items():
        if field == "name":
            labels.append(Label(text, language, "preferred"))
        elif field in _KINDS:
            labels += [Label(one, language, _KINDS[field]) for one in _listed(text)]
        elif field == "description":
            notes.append((text, language))
        elif text:
            plain[field] = text
    # Annif keeps a deprecated subject as a URI without a label.
    blanked = key == "uri" and labels and all(one.language and not one.text for one in labels)
    return concepts.category_of(
        plain.get(key, ""),
        labels,
        notes,
        order=("", "en"),
        uri=plain.get("uri"),
        notation=plain.get("notation"),
        parents=_listed(plain.get("parent")),
        related=_listed(plain.get("related")),
        replaced_by=_listed(plain.get("replaced_by")),
        retired=bool(blanked or _listed(plain.get("replaced_by")) or _is("retired", plain, row)),
        grouping=_is("grouping", plain, row),
        exact_matches=_listed(plain.get("exact_matches")),
        close_matches=_listed(plain.get("close_matches")),
        pins={source: found for source in SOURCES if (found := _listed(plain.get(source)))},
    )


def _listed(cell: str | None) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, cell.split("|"))))) if cell else ()


def _is(field: str, cells: dict[str, str], row: Row) -> bool:
    answer = cells.get(field, "").casefold()
    if answer not in _YES and answer not in _NO:
        raise InputError(f'line {row.line:,}: {field} is "{cells[field][:40]}". Write yes or no.')
    return answer in _YES


def _named_otherwise(
    categories: list[Category], headers: list[str], *, all_read: bool
) -> list[Category]:
    """Without names, ids that are words will do, and so will the descriptions of codes."""
    if all_read and all(_WORDS.fullmatch(one.id) for one in categories):
        return categories
    if all_read and all(one.description or one.retired for one in categories):
        return [replace(one, name=one.description or one.id, description="") for one in categories]
    advice = 'Call the column of names "name", or "name_de" and so on'
    raise concepts.nameless_error("columns", map(clean, headers), advice)


def _with_known_references(found: Collection[tuple[int, Category]]) -> Iterator[Category]:
    """A row may refer to another by id, URI, class number or name."""
    referring = any(c.parents or c.related or c.replaced_by for _, c in found)
    known = {
        match_key(text): category.id
        for field in ("notation", "uri", "name", "id") * referring
        for _, category in found
        if (text := getattr(category, field))
    }
    for line, category in found:
        if category.parents or category.related or category.replaced_by:
            category = _resolved(category, line, known)
        yield category


def _resolved(category: Category, line: int, known: dict[str, str]) -> Category:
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
        related=tuple(filter(None, (known.get(match_key(name)) for name in category.related))),
        replaced_by=tuple(known[match_key(name)] for name in category.replaced_by),
    )
