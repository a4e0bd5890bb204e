"""RIS, a record at a time."""

import re
from collections.abc import Iterator

from kbq.formats.papers.dialects import dialects, keyed
from kbq.formats.papers.source import Source
from kbq.records import Item, Rejection
from kbq.text import Lines

_TAG = re.compile(r"^ *([A-Z][A-Z0-9]) {1,2}-(?: |$)", re.MULTILINE)


def recognises(lines: Lines) -> bool:
    return any(_starts(line) for line in lines.head[:10_000].splitlines()[:30])


def read(source: Source) -> Iterator[Item]:
    from rispy import RisParser

    dialect = dialects()["ris"].mapped(source.columns.mapping)
    for line, text in source.blocks(lambda line, _: _starts(line)):
        if not _starts(text):
            continue
        tags = set(_TAG.findall(text))
        if cause := source.lines.undecoded(text):
            yield Rejection(line, cause, text)
        elif "ER" not in tags:
            yield Rejection(line, 'the record does not end with "ER  -"; it may be cut off', text)
        else:
            parser = RisParser(mapping={tag: tag for tag in tags}, list_tags=list(tags - {"TY"}))
            (found, *_) = parser.parse(_TAG.sub(r"\1  - ", text))
            # A wrapped line goes on with its text, except that each keyword has one.
            values = {tag: " ".join(found[tag]) for tag in ("TI", "T1", "AB", "N2") if tag in found}
            dates = {tag: found[tag][0].rstrip("/") for tag in ("PY", "Y1", "DA") if tag in found}
            if dates.get("DA", "").startswith(dates.get("PY", "")):
                dates["PY"] = dates.get("DA", "")
            yield dialect.record(line, keyed(found | values | dates), text)


def _starts(line: str) -> bool:
    return bool((tag := _TAG.match(line.rstrip("\r\n"))) and tag[1] == "TY")
