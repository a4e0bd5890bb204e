"""Files to records. A new format is an entry in systems/, or else a module listed here."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

from kbq.errors import InputError
from kbq.formats import xml_stream
from kbq.formats.papers import (
    annif,
    bibtex,
    documents,
    json_papers,
    marc,
    marc_lines,
    marc_records,
    oai,
    paper_table,
    pica,
    pica_records,
    tagged,
    xml_papers,
)
from kbq.formats.papers.dialects import has_text
from kbq.formats.papers.source import InputFile
from kbq.formats.tables import workbook
from kbq.records import Item, Record
from kbq.text import UNREADABLE, Lines, UnknownFormatError, is_double_encoded

_KNOWN = (
    "kbq reads CSV, TSV, XLSX, JSON, JSON Lines, RIS, BibTeX, MEDLINE, Web of Science, EndNote, "
    "RefWorks, MARC 21, UNIMARC, PICA, OAI-PMH, Dublin Core, DSpace, MODS, DataCite, EPrints, "
    "JATS, PubMed XML, Crossref XML, OJS, ONIX, Atom, Citation Network, Annif's corpora, and PDF "
    "or text files in a folder."
)
_TAGGED = (
    *("ris", "medline", "web-of-science-text", "endnote-tagged", "refworks-tagged"),
    *("embase-rows", "citation-network"),
)
_MOST_WITHOUT_TEXT = 1000  # records at a file's start
_PLACES_NAMED = 10
_DOUBLE_ENCODED = 'some text is double-encoded UTF-8, as "Ã©" is for "é"; mend it at its source'


@dataclass(frozen=True)
class Reader:
    recognises: Callable[[Lines], bool]  # by the file's start, without reading it
    read: Callable[[InputFile], Iterator[Item]]
    is_text: bool = True


# The first that recognises a file reads it.
READERS = {
    "documents": Reader(documents.recognises, documents.read, is_text=False),
    "xlsx": Reader(workbook.recognises, paper_table.read, is_text=False),
    "marc": Reader(marc_records.is_binary, marc.read_binary, is_text=False),
    "mrk": Reader(marc_lines.is_mnemonic, marc.read_text),
    "aleph": Reader(marc_lines.is_sequential, marc.read_aleph),
    "pica": Reader(pica_records.recognises, pica.read),
    "oai": Reader(oai.recognises, oai.read),
    "xml": Reader(xml_stream.is_xml, xml_papers.read),
    "marcxml": Reader(lambda _: False, xml_papers.read),
    "jsonl": Reader(json_papers.is_lines, json_papers.read_lines),
    "json": Reader(json_papers.is_document, json_papers.read_document),
    **{
        name: Reader(partial(tagged.recognises, name), partial(tagged.read, name))
        for name in _TAGGED
    },
    "annif": Reader(annif.is_corpus, annif.read_corpus),
    "bibtex": Reader(bibtex.recognises, bibtex.read),
    "csv": Reader(lambda _: True, paper_table.read),
    "tsv": Reader(lambda _: False, paper_table.read),
}


def format_of(lines: Lines) -> str:
    return next(name for name, reader in READERS.items() if reader.recognises(lines))


def read_papers(source: InputFile, format_name: str | None = None) -> Iterator[Item]:
    """Return the file's records, in the format that is named or else that it has."""
    if not source.lines.head:
        raise InputError("the file is empty.")
    source.format = format_name or format_of(source.lines)
    try:
        yield from _with_text(_noting_damage(READERS[source.format].read(source), source))
    except UnknownFormatError as error:
        raise InputError(f"{error} {_KNOWN}") from error


def _noting_damage(items: Iterable[Item], source: InputFile) -> Iterator[Item]:
    named = 0
    for item in items:
        if isinstance(item, Record) and UNREADABLE in item.text and _is_damaged(item):
            named += 1
            place = item.document or f"{source.unit} {item.line:,}"
            item = replace(
                item,
                remark=f"{place if named <= _PLACES_NAMED else 'the text'} has {UNREADABLE} for a "
                "character that could not be read; mend it, or use `encoding=`",
            )
        elif isinstance(item, Record) and is_double_encoded(f"{item.title} {item.abstract}"):
            item = replace(item, remark=item.remark or _DOUBLE_ENCODED)
        yield item


def _is_damaged(record: Record) -> bool:
    """Tell whether what is kept of a record has a character that could not be read."""
    return UNREADABLE in repr(replace(record, text="", origin=None))


def _with_text(items: Iterator[Item]) -> Iterator[Item]:
    """Records of a DOI alone wait for one with text, since without any a column was missed."""
    waiting: list[Item] = []
    for item in items:
        if isinstance(item, Record) and has_text(item):
            yield from (*waiting, item)
            yield from items
            return
        if not waiting and not isinstance(item, Record):
            yield item
        elif len(waiting) < _MOST_WITHOUT_TEXT:
            waiting.append(item)
        else:
            break
    if waiting:
        raise InputError(
            "its records have DOIs, but no title and no abstract. "
            "Export them with their text, or name the columns that hold it with `map=`."
        )
