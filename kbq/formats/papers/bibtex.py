"""BibTeX and BibLaTeX, an entry at a time."""

import logging
import re
from collections.abc import Iterator

from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.paths import among, keyed
from kbq.formats.papers.source import InputFile
from kbq.records import Item, Rejection
from kbq.text import MAX_RECORD_CHARACTERS, Lines, too_long

_START = re.compile(r"^[^\S\n]*@\s*[a-zA-Z]+\s*[{(]", re.MULTILINE)
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]


def recognises(lines: Lines) -> bool:
    found = _START.search(lines.head[:50_000].replace("\r", "\n"))
    if found is None:
        return False
    # Text before the first entry is a comment, unless it is a table's.
    before = [line for line in lines.head[: found.start()].splitlines() if line.strip()]
    return not any(line.count(",") > 1 and '"' in line and line[0] != "%" for line in before)


def read(source: InputFile) -> Iterator[Item]:
    from bibtexparser.entrypoint import parse_string

    logging.getLogger("bibtexparser").setLevel(logging.CRITICAL)
    dialect = dialects("other")["bibtex"].mapped(source.columns.mapping)
    strings: dict[str, str] = {}
    for line, text in source.blocks(lambda line: bool(_START.match(line))):
        raw = parse_string(text, parse_stack=[])
        # An entry with a field twice, as Scopus writes them, is usable.
        repeated = [
            block.ignore_error_block for block in raw.failed_blocks if block.ignore_error_block
        ]
        if len(repeated) < len(raw.failed_blocks):
            yield Rejection(line, "the entry is malformed or cut off; check its braces", text)
        strings |= {string.key.lower(): _expanded(string.value, strings) for string in raw.strings}
        for entry in (*raw.entries, *repeated):
            fields = reversed(getattr(entry, "fields", ()))
            values = keyed({field.key: _expanded(field.value, strings) for field in fields})
            for name in values.keys() & ("year", "month", "date", "language", "langid"):
                values[name] = values[name].strip("{} ")  # Web of Science doubles its braces
            month = values.get("month", "").lower()[:3]
            if values.get("year", "").isdecimal() and month in _MONTHS:
                values["year"] += f"-{_MONTHS.index(month) + 1:02}"
            yield dialect.record(line, among(values | {"id": getattr(entry, "key", "")}), text)


def _expanded(value: str, strings: dict[str, str]) -> str:
    """Strip a value's delimiters, replace @string names and join the parts around "#"."""
    parts, depth, quoted, start, size = [], 0, False, 0, 0
    for mark in re.finditer(r'\\.|[{}"#]', value + "#"):
        depth += {"{": 1, "}": -1}.get(mark[0], 0)
        quoted ^= mark[0] == '"' and not depth
        if mark[0] == "#" and not depth and not quoted:
            part, start = value[start : mark.start()].strip(), mark.end()
            parts.append(part[1:-1] if part[:1] in '{"' else strings.get(part.lower(), part))
            size += len(parts[-1])
            if size > MAX_RECORD_CHARACTERS:
                raise too_long("a value made of @string names")
    return "".join(parts) if start > len(value) else value[1:-1]
