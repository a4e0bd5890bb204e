"""Formats in which each field starts a line with its tag: see systems/tagged.toml."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.paths import among, key_of
from kbq.formats.papers.source import InputFile
from kbq.records import Item, Rejection
from kbq.text import MAX_RECORD_CHARACTERS, Lines, too_long

_HEAD_LINES = 60
_LONGEST_TAG = 100
_AS_TYPED = str.maketrans("\xa0\u2013\u2014", " --")  # before a word processor saw it
_SPLIT_TITLES = ("ti", "t1")  # some programs repeat the tag on each line of a long title


@dataclass(frozen=True)
class _Syntax:
    tag: re.Pattern[str]
    start: str
    end: str = ""
    other_starts: Collection[str] = ()
    listed: Collection[str] = ()
    outside: Collection[str] = ()
    blank_line_ends: bool = False
    cells: bool = False
    unmistakable: bool = False

    def tag_of(self, line: str) -> str | None:
        return found[1] if (found := self._match(line)) else None

    def value_of(self, line: str) -> str:
        return line[found.end() :] if (found := self._match(line)) else line

    def _match(self, line: str) -> re.Match[str] | None:
        start = line[:_LONGEST_TAG]
        return self.tag.match(start if start.isascii() else start.translate(_AS_TYPED))


@dataclass(slots=True)
class _Field:
    tag: str
    number: int
    lines: list[str]  # as they stand, the blank ones too


def recognises(name: str, lines: Lines) -> bool:
    """Several of these share tags, and a table or a note may start as one of them does."""
    syntax = _syntax(name)
    head = [line for line in re.split("[\r\n]", lines.head[:50_000]) if line.strip()]
    tags = [syntax.tag_of(line) for line in head[:_HEAD_LINES]]
    if syntax.start not in tags and next(iter(tags), None) not in syntax.other_starts:
        return False
    fields = dialects("tagged")[name].fields
    telling = {*fields["title"], *fields["abstract"], *fields["authors"]} - {key_of(syntax.start)}
    further = (key_of(tag) for line in head if (tag := syntax.tag_of(line)))
    return not telling.isdisjoint(further) or syntax.unmistakable


def read(name: str, source: InputFile) -> Iterator[Item]:
    syntax, dialect = _syntax(name), dialects("tagged")[name].mapped(source.columns.mapping)
    csv.field_size_limit(MAX_RECORD_CHARACTERS)
    titles = dialects("tagged")[name].fields["title"]
    for fields, whole in _records(source.lines, syntax, titles):
        text = "\n".join(line for field in fields for line in field.lines).rstrip("\n") + "\n"
        if whole:
            yield dialect.record(fields[0].number, among(_values(fields, syntax)), text)
        else:
            cause = f'the record does not end with "{syntax.end}"; it may be cut off'
            yield Rejection(fields[0].number, cause, text)


@cache
def _ris_tags() -> set[str]:
    return {"ty", "er"}.union(*dialects("tagged")["ris"].fields.values())


@cache
def _syntax(name: str) -> _Syntax:
    entry = dict(dialects("tagged")[name].lines)
    return _Syntax(re.compile(entry.pop("tag")), **entry)


def _records(
    lines: Lines, syntax: _Syntax, titles: Sequence[str]
) -> Iterator[tuple[list[_Field], bool]]:
    """Return the fields of each record, and whether it is whole."""
    fields: list[_Field] = []
    started = titled = named = False  # by a start tag, any title, the main title
    restart, size = 0, 0  # where a second start tag or a blank line may have begun a record
    for raw in lines:
        line = raw.rstrip("\r\n")
        if (size := size + len(raw) if fields else 0) > MAX_RECORD_CHARACTERS:
            raise too_long(f"line {fields[0].number:,}: the record")
        if (tag := syntax.tag_of(line)) is None or (tag in syntax.outside and not fields):
            if fields:
                fields[-1].lines.append(line)
            continue
        is_title = key_of(tag) in titles
        if syntax.end:
            # A record may have two types, so only a second title shows that an end is missing.
            if not restart and tag == syntax.start and titled:
                restart = len(fields)
            cut = restart if is_title else 0
        else:
            after_blank = syntax.blank_line_ends and bool(
                fields and not fields[-1].lines[-1].strip()
            )
            again = started and tag == syntax.start
            cut = len(fields) if after_blank or again else 0
            if fields and not fields[-1].lines[-1].strip():
                restart = len(fields)
            # Where records do not begin with the start tag, the last blank line parts them.
            if syntax.other_starts and (
                fields[0].tag != syntax.start if again else named and key_of(tag) == titles[0]
            ):
                cut = restart or cut
            named = named and not cut
            if key_of(tag) == titles[0]:
                named, restart = True, 0
        if cut:
            if started or not syntax.cells:
                yield fields[:cut], True
            fields, restart, size = fields[cut:], 0, 0
            started = any(field.tag == syntax.start for field in fields)
        if fields or tag != syntax.end:
            fields.append(_Field(tag, lines.number, [line]))
        started, titled = started or tag == syntax.start, titled or is_title
        if tag == syntax.end and fields:
            yield fields, True
            fields, started, titled, restart = [], False, False, 0
    if fields and (started or titled or not syntax.end):
        yield fields, not syntax.end


def _values(fields: Sequence[_Field], syntax: _Syntax) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for field in _rejoined(fields) if syntax.start == "TY" else fields:
        first, *rest = field.lines
        parts = [syntax.value_of(first), *rest]
        if syntax.cells:
            delimiter = first.removesuffix(parts[0])[-1]
            rows = csv.reader([" ".join(parts).strip(" -")], delimiter=delimiter)
            parts = [cell for row in rows for cell in row]
        elif field.tag not in syntax.listed:
            parts = [" ".join(parts)]
        values.setdefault(key_of(field.tag), []).extend(filter(None, map(str.strip, parts)))
    if syntax.start == "TY":
        _mend_ris(values)
    return values


def _rejoined(fields: Sequence[_Field]) -> list[_Field]:
    """Among RIS tags with two spaces, "UK - and" is a wrapped line of the abstract before it."""
    joined: list[_Field] = []
    for field in fields:
        in_abstract = joined and joined[-1].tag in ("AB", "N2") and joined[-1].lines[0][2:4] == "  "
        if in_abstract and field.lines[0][2:4] == " -" and key_of(field.tag) not in _ris_tags():
            joined[-1].lines += field.lines
        else:
            joined.append(field)
    return joined


def _mend_ris(values: dict[str, list[str]]) -> None:
    for tag in values.keys() & _SPLIT_TITLES:
        values[tag] = [" ".join(dict.fromkeys(values[tag]))]
    # A date is YYYY/MM/DD/other, with any part left empty.
    for tag in values.keys() & ("py", "y1", "da"):
        values[tag] = [
            re.sub(r"^(\d{4}(?:/\d\d?){0,2})/(?:\D.*)?$", r"\1", date) for date in values[tag]
        ]
    year, dates = "".join(values.get("py", ())[:1]), values.get("da", ())
    values["py"] = [date for date in dates if year and date.startswith(year)] + values.get("py", [])
