"""Annif's corpora of short texts."""

import re
from collections.abc import Iterator
from dataclasses import replace

from kbq.formats.papers.fields import to_record
from kbq.formats.papers.layouts import Layout
from kbq.formats.papers.source import InputFile
from kbq.formats.tables.rows import Row
from kbq.records import Item, Record, Rejection, stable_id
from kbq.subjects import CATEGORIES, Subject
from kbq.text import Lines

_DOCUMENT = re.compile(r"[^\t]*\t\s*(?:(?:<[^<>\s]+>|https?://\S+(?!\S))\s*)+")
_LONGEST_TITLE = 300
_HEAD_LINES = 30


def is_corpus(lines: Lines) -> bool:
    """Recognise Annif's TSV, which has no header, and in which a text may have no subjects."""
    head = re.split("[\r\n]+", lines.head[:100_000], maxsplit=_HEAD_LINES)[:_HEAD_LINES]
    first = next((line for line in head if not re.fullmatch(r"[^\t]*\t\s*", line)), "")
    return bool(_DOCUMENT.fullmatch(first))


def read_corpus(source: InputFile) -> Iterator[Item]:
    for line in filter(str.strip, source.lines):
        number, raw = source.lines.number, line.rstrip("\r\n")
        text, tab, uris = raw.partition("\t")
        if tab:
            record = to_record(Row(number, {"abstract": text, "categories": uris.split()}, raw))
            yield _document(record, source, has_id=False)
        else:
            yield Rejection(number, "no tab before the subjects", raw)


def as_document(item: Record | Rejection, layout: Layout, source: InputFile) -> Record | Rejection:
    """A row or an object with a `text` is read as a line of the TSV is."""
    if isinstance(item, Rejection) or layout.dialect.fields.get("abstract") != ["text"]:
        return item
    return _document(item, source, has_id=item.id != stable_id(item.title, item.abstract))


def _document(item: Record | Rejection, source: InputFile, *, has_id: bool) -> Record | Rejection:
    if isinstance(item, Rejection):
        return item
    title, abstract = item.title, item.abstract
    if not title and len(abstract or "") <= _LONGEST_TITLE:
        title, abstract = abstract, None
    identifier = item.id
    if not has_id:
        # Many works have one title, each with subjects of its own.
        identifier = stable_id(title, abstract)
        source.texts_seen[identifier] += 1
        if (count := source.texts_seen[identifier]) > 1:
            identifier += f"-{count}"
    uris = dict.fromkeys(uri for cell in item.subjects or () for uri in _uris(cell.text))
    subjects = tuple(Subject(uri, field=CATEGORIES) for uri in uris)
    return replace(item, id=identifier, title=title, abstract=abstract, subjects=subjects)


def _uris(cell: str) -> list[str]:
    is_uris = cell.startswith(("<", "http://", "https://"))
    return [uri for word in cell.split() if (uri := word.strip("<>"))] if is_uris else [cell]
