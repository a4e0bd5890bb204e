"""Files to records. To add a format, write its module and list it here."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kbq.errors import InputError
from kbq.formats import xml_stream
from kbq.formats.papers import (
    annif,
    bibtex,
    citation_network,
    json_papers,
    marc,
    oai,
    paper_table,
    ris,
)
from kbq.formats.papers.source import Source
from kbq.formats.tables import workbook
from kbq.records import Item
from kbq.text import Lines


@dataclass(frozen=True)
class Reader:
    recognises: Callable[[Lines], bool]  # by the file's start, without reading it
    read: Callable[[Source], Iterator[Item]]
    is_text: bool = True


# The first that recognises a file reads it.
READERS = {
    "xlsx": Reader(workbook.recognises, paper_table.read, is_text=False),
    "marc": Reader(marc.is_binary, marc.read_binary, is_text=False),
    "oai": Reader(oai.recognises, oai.read),
    "marcxml": Reader(marc.is_xml, marc.read_xml),
    "jsonl": Reader(json_papers.is_lines, json_papers.read_lines),
    "json": Reader(json_papers.is_document, json_papers.read_document),
    "ris": Reader(ris.recognises, ris.read),
    "citation-network": Reader(citation_network.recognises, citation_network.read),
    "annif": Reader(annif.is_corpus, annif.read_corpus),
    "bibtex": Reader(bibtex.recognises, bibtex.read),
    "csv": Reader(lambda lines: not xml_stream.is_xml(lines), paper_table.read),
    "tsv": Reader(lambda _: False, paper_table.read),
}


def reader_for(lines: Lines, format_name: str | None) -> Reader:
    if not lines.head:
        raise InputError("the file is empty.")
    if format_name:
        return READERS[format_name]
    for reader in READERS.values():
        if reader.recognises(lines):
            return reader
    raise InputError("this XML is neither MARCXML nor an OAI-PMH reply with Dublin Core.")
