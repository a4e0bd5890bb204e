"""The text format of ArnetMiner's Citation Network data sets."""

import re
from collections.abc import Iterator

from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.source import Source
from kbq.records import Item, Rejection
from kbq.text import Lines

_TAG = re.compile(r"#(index|year|conf|citation|arnetid|.)(.*)")


def recognises(lines: Lines) -> bool:
    return any(line.startswith("#*") for line in lines.head[:10_000].splitlines()[:10])


def read(source: Source) -> Iterator[Item]:
    dialect = dialects()["citation-network"]
    for line, text in source.blocks(_starts):
        values: dict[str, list[str]] = {}
        for part in filter(str.strip, text.split("\n")):
            if tagged := _TAG.match(part):
                last = values.setdefault(tagged[1], [])
                last.append(tagged[2])
            elif values:
                last[-1] += f" {part}"
        if cause := source.lines.undecoded(text):
            yield Rejection(line, cause, text)
        elif values:
            yield dialect.record(line, values, text)


def _starts(line: str, block: list[str]) -> bool:
    after_blank = line.startswith("#") and not block[-1].strip()
    return after_blank or (line.startswith("#*") and any(one.startswith("#*") for one in block))
