"""A scheme as a table of categories. Annif's CSV vocabularies are such tables."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from kbq.errors import InputError, closest
from kbq.formats.schemes import concepts, outline
from kbq.formats.tables.rows import Row, column_key, fit_of, open_table
from kbq.records import SOURCES, Category, Label, LabelKind, Rejection, match_key
from kbq.text import Lines, clean

# The headers of each field, without their spaces and punctuation. An earlier one wins.
_HEADERS = {
    "id": "id identifier conceptid categoryid subjectid termid descriptorid descriptorui",
    "code": "code key",
    "uri": "uri iri concepturi url",
    "notation": "notation classnumber classificationnumber classcode classmark number "
    "ddc dewey udc lcc",
    "name": "name label subject preflabel preferredlabel preferredterm preferredname term heading "
    "subjectheading caption descriptor descriptorname categoryname category concept title text",
    "synonyms": "synonyms synonym altlabel altlabels alternativelabel alternativelabels "
    "alternativenames alternatenames aliases variants entryterms usedfor uf",
    "hidden": "hidden hiddenlabel hiddenlabels",
    "description": "description scopenote definition note notes",
    "parent": "parent parents parentid parentcode parenturi broader broaderterm broaderterms "
    "broaderid broaderconcept bt",
    "level": "level depth hierarchylevel ebene",
    "related": "related relatedterm relatedterms relatedconcepts seealso rt",
    "replaced_by": "replacedby isreplacedby",
    "retired": "retired deprecated obsolete",
    "grouping": "grouping groupingheading isgrouping neversuggest neversuggested",
    "exact_matches": "exactmatch exactmatches",
    "close_matches": "closematch closematches",
    **{source: source for source in SOURCES},
}
_MEANINGS = {
    header: (field, rank)
    for field, headers in _HEADERS.items()
    for rank, header in enumerate(headers.split())
}
_IN_LANGUAGES = ("name", "synonyms", "hidden", "description")
_PREFIX = re.compile(r"^(skos|dcterms|dct|owl):")
_TAGGED = re.compile(r"(.+?)_*[_@(\[.:]([^\W\d_]{2,20}(?:_[a-z]{2,4})?)[)\]]?")
# These are the codes of languages too.
_NO_LANGUAGES = frozenset(("alt", "old", "new", "key", "ref", "num", "len", "url", "uri", "src"))

IDENTIFYING = ("id", "code", "uri", "notation")
_OWN = frozenset(IDENTIFYING)
_KINDS: dict[str, LabelKind] = {"synonyms": "alternative", "hidden": "hidden"}
_YES = frozenset(("yes", "y", "true", "1", "x", "ja", "wahr", "oui", "vrai", "sí", "si"))
_NO = frozenset(("", "no", "n", "false", "0", "nein", "falsch", "non", "faux"))
_TOTAL = re.compile(r"(?:(?:grand |sub)?totale?s?|sum|summe|gesamt\w*|ergebnis|yhteensä):?", re.I)
_COUNT = re.compile(r"[\d,. ]*")
_WORDS = re.compile(r"[^\W\d_]{2,}([ ,&'_-]+[^\W\d_]+)*")


class Column(NamedTuple):
    field: str
    language: str = ""


def meaning(header: str) -> tuple[Column, int] | None:
    """Tell what a header names, and its rank among the headers that name the same."""
    key = _PREFIX.sub("", column_key(header[:100]))
    if found := _MEANINGS.get(key.replace("_", "")):
        return Column(found[0]), found[1]
    if (tagged := _TAGGED.fullmatch(key)) and tagged[2] not in _NO_LANGUAGES:
        field, rank = _MEANINGS.get(tagged[1].replace("_", ""), ("", 0))
        if field in _IN_LANGUAGES and (language := concepts.language_of(tagged[2])):
            return Column(field, language), rank
    return None


def field_of(header: str) -> str | None:
    found = meaning(header)
    return "_".join(filter(None, found[0])) if found else None


def chosen(headers: Iterable[str]) -> dict[str, Column]:
    """Return the headers that are read, each with what it holds."""
    known = sorted(((found, header) for header in headers if (found := meaning(header))), key=_rank)
    best: dict[Column, str] = {}
    for (column, _), header in known:
        best.setdefault(column, header)
    # A code is the id where there is no other, and the class number beside one.
    if code := best.pop(Column("code"), None):
        best.setdefault(Column("notation" if Column("id") in best else "id"), code)
    return {header: column for column, header in best.items()}


def _rank(entry: tuple[tuple[Column, int], str]) -> int:
    return entry[0][1]


def read(lines: Lines) -> list[Category]:
    """Read all rows or none, since a category that was left out by mistake would be retired."""
    fit = fit_of(field_of, IDENTIFYING)
    table = open_table(lines, fit, "id or uri")
    columns = chosen(table.header.cells)
    rows = table.named(lambda header: header if header in columns else None)
    return of_rows(table.header.cells, rows, lines)


def of_rows(
    headers: list[str], rows: Iterable[Row | Rejection], lines: Lines, unit: str = "line"
) -> list[Category]:
    """Read rows whose values are keyed by these headers, of which one must identify them."""
    columns = chosen(headers)
    fields = {column.field for column in columns.values()}
    key = next(field for field in ("id", "uri", "notation") if field in fields)
    distinct, named = concepts.Distinct(unit), False
    levels: dict[str, str] = {}
    for row in rows:
        if isinstance(row, Rejection):
            raise InputError(f"{unit} {row.line:,}: {row.cause}.")
        lines.refuse_garbled([row.text], f"{unit} {row.line:,}:")
        cells = {columns[h]: clean(str(value)) for h, value in row.values.items() if h in columns}
        named = named or any(text for (field, _), text in cells.items() if field == "name")
        if _is_total(cells, key):
            continue
        distinct.add(row.line, category := _category(row, cells, key))
        if level := cells.get(Column("level")):
            levels[category.id] = level
    categories = list(_with_known_references(distinct.found.values()))
    if "scheme" in headers and "uri" not in fields:  # InvenioRDM has the URI as the id
        categories = [replace(c, uri=c.id) if "://" in c.id else c for c in categories]
    if levels and not any(category.parents for category in categories):
        categories = outline.with_parents(categories, levels)
    if named or not categories:
        return categories
    return _named_otherwise(categories, headers, all_read=len(columns) == len(set(headers) - {""}))


def _is_total(cells: dict[Column, str], key: str) -> bool:
    """A spreadsheet's last row may count the others. A category of that name has a name too."""
    others = (text for column, text in cells.items() if column != Column(key))
    is_count = all(_COUNT.fullmatch(text) for text in others)
    return len(cells) > 1 and is_count and bool(_TOTAL.fullmatch(cells.get(Column(key), "")))


def _category(row: Row, cells: dict[Column, str], key: str) -> Category:
    labels, notes, plain = [], [], {}
    for (field, language), text in cells.items():
        if field == "name":
            labels.append(Label(text, language, "preferred"))
        elif field in _KINDS:
            labels += [Label(synonym, language, _KINDS[field]) for synonym in _listed(text)]
        elif field == "description":
            notes.append((text, language))
        elif text:
            plain[field] = text
    is_named = not notes and len(labels) == 1 and labels[0][1:] == ("", "preferred")
    if is_named and plain.keys() <= _OWN:  # as in the largest schemes, so it is worth a shortcut
        own, uri = plain.get(key, ""), plain.get("uri")
        return Category(own, labels[0].text or own, uri=uri, notation=plain.get("notation"))
    # Annif keeps a deprecated subject as a URI without a label.
    blanked = key == "uri" and labels and all(label.language and not label.text for label in labels)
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
    if all_read and all(_WORDS.fullmatch(category.id) for category in categories):
        return categories
    if all_read and all(category.description or category.retired for category in categories):
        return [
            replace(category, name=category.description or category.id, description="")
            for category in categories
        ]
    advice = 'Call the column of names "name", or "name_de" and so on'
    raise concepts.nameless_error("columns", map(clean, headers), advice)


def _with_known_references(found: Collection[tuple[int, Category]]) -> Iterator[Category]:
    """A row may refer to another by id, URI, class number or name."""
    referring = any(c.parents or c.related or c.replaced_by for _, c in found)
    known = {
        match_key(text): category.id
        for field in (("notation", "uri", "name", "id") if referring else ())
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
