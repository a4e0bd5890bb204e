"""Dates as people write them. A date only orders papers, so a bad one never costs a paper."""

import re
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from itertools import takewhile

from dateutil import parser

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
_FILLERS = (datetime(1, 1, 1, tzinfo=UTC), datetime(2, 3, 3, tzinfo=UTC))


@lru_cache(maxsize=20_000)
def read_date(text: str) -> tuple[str | None, str | None]:
    """As much of YYYY-MM-DD as is certain, and a remark if some of the date was lost."""
    if not text:
        return None, None
    text = text.removesuffix(".0")  # a data frame's column of years, once it has had a gap
    text = _GROUPED_YEAR.sub(r"\1\2", text)
    if _SERIAL.fullmatch(text):
        return (_SERIAL_ZERO + timedelta(int(text))).isoformat(), None
    certain = _certain_parts(_YEAR_AND_MONTH.sub(r"\1-\2", text[:100]))
    if len(certain) == 1 and _DAY_AND_MONTH.match(text):
        return certain[0], "a date whose day and month could be swapped was kept as its year"
    if certain:
        return "-".join(certain), None
    if period := _PERIOD.fullmatch(text[:100]):
        return period[1] or period[2], None
    if year := _YEAR.search(text):
        return year.group(), "a date that cannot be read was kept as its year"
    return None, "a date that cannot be read was left out"


def _certain_parts(text: str) -> list[str]:
    """The parts that stay the same whether day or month comes first, and whatever fills gaps."""
    may_swap = bool(_DAY_AND_MONTH.match(text))
    try:
        one, other = (
            parser.parse(text, default=filler, dayfirst=day_first, ignoretz=True).date().isoformat()
            for filler, day_first in zip(_FILLERS, (False, may_swap), strict=True)
        )
    except (ValueError, ArithmeticError):
        return []
    pairs = zip(one.split("-"), other.split("-"), strict=True)
    return [part for part, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
