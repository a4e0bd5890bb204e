"""kbq's own paper fields, whichever format carries them."""

import ast
import json
import re
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import takewhile

from dateutil import parser

from kbq import languages
from kbq.errors import InputError
from kbq.formats.papers.paths import among
from kbq.formats.tables.rows import Row
from kbq.records import MAX_FULL_TEXT, MAX_ID_LENGTH, Record, Rejection, doi_in, stable_id
from kbq.subjects import CATEGORIES, Subject
from kbq.text import clean

FIELDS = (
    *("id", "title", "abstract", "keywords", "date", "categories", "doi"),
    *("language", "authors", "source", "publisher", "full_text"),
)
SEPARATORS = {"keywords": "[|;]", "categories": r"\|", "authors": "[|;]"}
_LONGEST_LITERAL = 100_000
_ADDRESS_OR_FLAG = re.compile("[!-~]*")  # what a column named "full text" often has instead
_YEAR = re.compile(r"(?<!\d)[12]\d{3}(?!\d)")
_GROUPED_YEAR = re.compile(r"^([12])[,. ](\d{3})$")  # in a column that is formatted as numbers
_DAY_AND_MONTH = re.compile(r"\d\d?\D\d\d?\D")
_YEAR_AND_MONTH = re.compile(r"^(\d{4})[./](\d\d?)$")
# An issue of a season or of several months, or a cataloguer's "[c2020?]": only the year is meant.
_PERIOD = re.compile(
    r"(?:[\[c©]{1,2}|(?=\d{4} [A-Z]))([12]\d{3})(?:[\]?.]*| [A-Za-z]{3}.*)"
    r"|(?:Spring|Summer|Fall|Autumn|Winter|[A-Za-z]{3}[-/][A-Za-z]{3}) ?([12]\d{3})"
)
# A spreadsheet's count of days, where a cell has lost its date format.
_SERIAL, _SERIAL_ZERO = re.compile("[2-5][0-9]{4}"), date(1899, 12, 30)
_COMPACT = re.compile("([0-9]{4})([0-9]{2})")
_KEPT_AS_YEAR = "a date that cannot be read was kept as its year"
_LEFT_OUT = "a date that cannot be read was left out"
_FILLERS = (datetime(1, 1, 1, tzinfo=UTC), datetime(2, 3, 3, tzinfo=UTC))


def to_record(row: Row, *, needs_text: bool = True) -> Record | Rejection:
    try:
        title, abstract = _text(row, "title"), _text(row, "abstract")
        full_text = _full_text(row)
        if needs_text and not (title or abstract or full_text):
            raise InputError("no title and no abstract")
        doi = _doi(row)
        identifier = (
            _text(row, "id") or doi or stable_id(title, abstract or _alone(title, full_text))
        )
        if len(identifier) > MAX_ID_LENGTH:
            raise InputError(f"the id is longer than {MAX_ID_LENGTH} characters")
        date, remark = read_date(_text(row, "date") or "")
        keywords, subjects = _list(row, "keywords"), _list(row, "categories")
    except InputError as error:
        return Rejection(row.line, str(error), row.text)
    publisher = _first(row, "publisher", clean)
    return Record(
        row.line,
        identifier,
        title,
        abstract,
        keywords,
        date,
        None if subjects is None else tuple(Subject(text, field=CATEGORIES) for text in subjects),
        remark,
        row.text,
        origin={"doi": doi} if doi else None,
        language=_first(row, "language", language_in),
        authors=_authors(row),
        source=_first(row, "source", clean) or publisher,
        publisher=publisher,
        full_text=full_text or None,
        made_up_id=not _text(row, "id"),
        has_no_subjects=row.values.get("categories") == [],
    )


def language_in(text: str) -> str | None:
    """Return the first of the languages that a value lists."""
    names = re.split(r"[;,|(]|\s/\s", text[:200])
    return next(filter(None, map(languages.code_of, names)), None)


def split(separator: str, cell: str) -> list[str]:
    """A data frame saves a list as Python or JSON writes it."""
    if cell[:2] in ("['", '["', "[]") and cell.endswith("]") and len(cell) <= _LONGEST_LITERAL:
        with (
            suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError),
            warnings.catch_warnings(action="ignore"),
        ):
            values = ast.literal_eval(cell)
            if isinstance(values, list) and all(isinstance(value, str) for value in values):
                return values
    return re.split(separator, cell)


def bounded(full_text: str) -> str:
    return clean(full_text[: 2 * MAX_FULL_TEXT])[:MAX_FULL_TEXT].rstrip()


def with_plain_text(
    item: Record | Rejection, identifier: str, subjects: list[str]
) -> Record | Rejection:
    """Give an item a line of JSON as its text, where its format cannot be mended in an editor."""
    fields = dict.fromkeys(("title", "abstract"), "")
    if isinstance(item, Record):
        fields = {name: getattr(item, name) or "" for name in ("title", "abstract", "date")}
        further = ("keywords", "language", "authors", "source", "publisher")
        fields["abstract"] = item.with_contents(fields["abstract"])
        fields |= {name: value for name in further if (value := getattr(item, name))}
    line = {"id": identifier, **fields, "categories": subjects}
    return replace(item, text=json.dumps(line, ensure_ascii=False))


def _alone(title: str | None, full_text: str) -> str:
    """The full text tells records apart only where nothing else does."""
    return "" if title else full_text


def _doi(row: Row) -> str | None:
    """Screening tools leave other fields of the record after it."""
    value = row.values.get("doi")
    return doi_at_start(value) if isinstance(value, str) else None


def doi_at_start(text: str) -> str | None:
    parts = re.sub(r"(?i)^doi:?\s+", "", clean(text).replace("\\_", "_")).split(maxsplit=1)
    return doi_in(parts[0].strip("{}")) if parts else None


def _text(row: Row, field: str) -> str | None:
    value = row.values.get(field)
    if value is None:
        return None
    if not isinstance(value, str):
        raise InputError(f'"{field}" must be text, not {_kind(value)}')
    return clean(value)


def _any_texts(row: Row, field: str) -> Iterable[str]:
    """Take texts from a value of any shape, for a field that is not worth losing a record."""
    value = row.values[field]
    return [value] if isinstance(value, str) else among(row.values)(field)


def _first(row: Row, field: str, convert: Callable[[str], str | None]) -> str | None:
    if not row.values.get(field):
        return None
    return next(filter(None, map(convert, _any_texts(row, field))), None)


def _full_text(row: Row) -> str:
    text = _first(row, "full_text", bounded)
    return "" if not text or _ADDRESS_OR_FLAG.fullmatch(text) else text


def _authors(row: Row) -> tuple[str, ...] | None:
    if not (value := row.values.get("authors")):
        return None
    names = (
        split(SEPARATORS["authors"], value)
        if isinstance(value, str)
        else _any_texts(row, "authors")
    )
    return tuple(dict.fromkeys(filter(None, map(clean, names)))) or None


def _list(row: Row, field: str) -> tuple[str, ...] | None:
    value = row.values.get(field)
    if value is None:
        return None
    items = split(SEPARATORS[field], value) if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str | None) for item in items):
        raise InputError(f'"{field}" must be text or a list of texts')
    return tuple(dict.fromkeys(filter(None, (clean(item or "") for item in items))))


def _kind(value: object) -> str:
    kinds: dict[type, str] = {list: "a list", dict: "an object"}
    return kinds.get(type(value), str(value).lower())


@lru_cache(maxsize=20_000)
def read_date(text: str) -> tuple[str | None, str | None]:
    """Give as much of YYYY-MM-DD as is certain, and a remark if some of the date was lost.

    A date only orders papers, so a bad one never costs a paper.
    """
    if not text:
        return None, None
    text = text.removesuffix(".0")  # a data frame's column of years, once it has had a gap
    text = _GROUPED_YEAR.sub(r"\1\2", text)
    if compact := _COMPACT.fullmatch(text):
        year, month = compact.groups()
        if not year.startswith(("1", "20")) or year < "1500":
            return None, _LEFT_OUT  # a year of two digits may come first or last
        return (f"{year}-{month}", None) if "01" <= month <= "12" else (year, _KEPT_AS_YEAR)
    if _SERIAL.fullmatch(text):
        return (_SERIAL_ZERO + timedelta(int(text))).isoformat(), None
    certain = _certain_parts(_YEAR_AND_MONTH.sub(r"\1-\2", text[:100]))
    if len(certain) == 1 and _DAY_AND_MONTH.match(text):
        return certain[0], "a date whose day and month could be swapped was kept as its year"
    if certain:
        return "-".join(certain), None
    if period := _PERIOD.fullmatch(text[:100]):
        return period[1] or period[2], None
    if found := _YEAR.search(text):
        return found.group(), _KEPT_AS_YEAR
    return None, _LEFT_OUT


def _certain_parts(text: str) -> list[str]:
    """Keep the parts that stay the same whether day or month comes first, whatever fills gaps."""
    may_swap = bool(_DAY_AND_MONTH.match(text))
    try:
        first, second = (
            parser.parse(text, default=filler, dayfirst=day_first, ignoretz=True).date().isoformat()
            for filler, day_first in zip(_FILLERS, (False, may_swap), strict=True)
        )
    except (ValueError, ArithmeticError):
        return []
    pairs = zip(first.split("-"), second.split("-"), strict=True)
    return [part for part, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
