"""Annif's short-text corpora and subject files, which are tables without a header."""

import re
from collections.abc import Iterator

from kbq.errors import InputError
from kbq.formats.papers.fields import to_record
from kbq.formats.papers.source import Source
from kbq.formats.tables.rows import Row
from kbq.records import MAX_ID_LENGTH, Category, Item, Rejection, match_key
from kbq.text import Lines, clean

_DOCUMENT = re.compile(r"[^\t]*\t\s*(<[^<>\s]+>\s*)+")
_SUBJECT = re.compile(r"(<[^<>\s]+>|https?://\S+)\t[^\t]+(\t[^\t]*)?")
_LONGEST_TITLE = 300


def is_corpus(lines: Lines) -> bool:
    first = lines.head.partition("\n")[0].partition("\r")[0]
    return bool(_DOCUMENT.fullmatch(first))


def is_subject_file(lines: Lines) -> bool:
    return bool(_SUBJECT.fullmatch(lines.head.partition("\n")[0].rstrip("\r")))


def read_corpus(source: Source) -> Iterator[Item]:
    for line in filter(str.strip, source.lines):
        number, raw = source.lines.number, line.rstrip("\r\n")
        text, tab, uris = raw.partition("\t")
        if cause := source.lines.undecoded(raw) or (not tab and "no tab before the subjects"):
            yield Rejection(number, cause, raw)
        else:
            field = "title" if len(text) <= _LONGEST_TITLE else "abstract"
            yield to_record(
                Row(
                    number,
                    {field: text, "categories": [one.strip("<>") for one in uris.split()]},
                    raw,
                )
            )


def read_subjects(lines: Lines) -> list[Category]:
    """Lines of URI, label and, optionally, notation."""
    found: dict[str, Category] = {}
    for line in filter(str.strip, lines):
        uri, name, *notation = map(clean, f"{line}\t".split("\t"))
        uri = uri.strip("<>")
        if cause := lines.undecoded(line):
            raise InputError(f"line {lines.number:,}: {cause}.")
        if not uri or "|" in uri or len(uri) > MAX_ID_LENGTH or match_key(uri) in found:
            raise InputError(f"line {lines.number:,}: the URI is empty, unusable or repeated.")
        # Annif keeps a deprecated subject as a URI without a label.
        synonyms = tuple(filter(None, notation))
        found[match_key(uri)] = Category(uri, name or uri, "", synonyms, retired=not name, uri=uri)
    return list(found.values())
