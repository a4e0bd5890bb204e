"""Files to categories."""

import io
from collections.abc import Iterable
from pathlib import Path
from typing import IO

from kbq.errors import InputError, naming_errors
from kbq.formats import xml_stream
from kbq.formats.schemes import (
    annif_subjects,
    dspace_vocabulary,
    listed_subjects,
    marc_authorities,
    mesh,
    rdf,
    scheme_table,
    skos,
)
from kbq.formats.tables import workbook
from kbq.locations import PRESETS
from kbq.records import Category
from kbq.text import Lines

_BY_XML_ROOT = {
    "node": dspace_vocabulary.read,
    "DescriptorRecordSet": mesh.read,
    "subjects": listed_subjects.read_eprints_xml,
}


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.csv"))


def read_scheme(
    path: Path, encoding: str | None = None, variant: str | None = None
) -> Iterable[Category]:
    """Read a file of any known format, or the preset that it names. The result can be reread.

    `variant` is a language tag, such as pt-BR, whose labels go before that language's others.
    """
    if not path.is_file() and str(path) in preset_names():
        path = PRESETS / f"{path}.csv"
    with naming_errors(str(path)), path.open("rb") as file:
        stream: IO[bytes] = file if file.seekable() else io.BufferedReader(io.BytesIO(file.read()))
        return _read(Lines(stream, encoding), variant)


def _read(lines: Lines, variant: str | None) -> Iterable[Category]:
    if workbook.recognises(lines):
        return scheme_table.read(lines)
    if annif_subjects.recognises(lines):
        return annif_subjects.read(lines)
    root = xml_stream.root_of(lines) if xml_stream.is_xml(lines) else None
    if root in _BY_XML_ROOT:
        return _BY_XML_ROOT[root](lines)
    if root != "RDF" and marc_authorities.recognises(lines):
        return marc_authorities.read(lines)
    if mesh.is_ascii(lines):
        return mesh.read_ascii(lines)
    if reader := listed_subjects.reader_for(lines):
        return reader(lines)
    if syntax := rdf.syntax_of(lines):
        return skos.read(lines, syntax, variant)
    if root:
        raise InputError(
            f"XML that starts with <{root}> is no scheme that kbq knows. It reads SKOS, "
            "MARC authority and classification records, MeSH descriptors, and the vocabularies of "
            "DSpace and EPrints."
        )
    return scheme_table.read(lines)
