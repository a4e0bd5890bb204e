"""Annif's subject file: lines of URI, label and, optionally, notation, without a header."""

import re

from kbq.formats.schemes.concepts import Distinct
from kbq.records import Category
from kbq.text import Lines, clean

_SUBJECT = re.compile(r"(<[^<>\s]+>|https?://\S+) *\t[^\t]+(\t[^\t]*)?\t*")
_TRIPLE = re.compile(r"<[^<>\s]+>\s+<[^<>\s]+>\s")


def recognises(lines: Lines) -> bool:
    first = lines.head.partition("\n")[0].partition("\r")[0]
    return bool(_SUBJECT.fullmatch(first)) and not _TRIPLE.match(first)


def read(lines: Lines) -> list[Category]:
    distinct = Distinct()
    for line in filter(str.strip, lines):
        lines.refuse_garbled([line])
        uri, name, notation, *_ = map(clean, f"{line}\t\t".split("\t"))
        uri = uri.strip("<>")
        # Annif keeps a deprecated subject as a URI without a label.
        category = Category(uri, name or uri, retired=not name, uri=uri, notation=notation or None)
        distinct.add(lines.number, category)
    return distinct.categories()
