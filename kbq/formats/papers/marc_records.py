"""Any serialisation of MARC as pymarc's records: ISO 2709, MARCXML, JSON and lines of text."""

import logging
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from kbq.errors import InputError
from kbq.formats import json_stream, xml_stream
from kbq.formats.papers import marc_lines
from kbq.formats.papers.marc_json import from_object, is_object
from kbq.formats.papers.raw_marc import LEADER_LENGTH, RawField, indicators_of, record_of
from kbq.formats.xml_stream import text_of
from kbq.text import MAX_RECORD_CHARACTERS, Lines, as_cut_off, too_long

_LEADER = re.compile(rb"\d{5}.{7}\d{5}.{7}[0-9A-Za-z]{3}\d{9}", re.DOTALL)
_SHAPE = re.compile(rb"\d{5}.{7}\d{5}.{7}((?:[^\x1e]{3}\d{9})*)\x1e(.*)\x1d", re.DOTALL)
_ENTRY = re.compile(rb"(.{3})(\d{4})(\d{5})", re.DOTALL)
WRONG_LENGTHS = (
    "it is damaged or cut off: its lengths do not add up; export it again, as MARCXML if you can"
)
_BETWEEN_RECORDS = b"\xef\xbb\xbf\r\n \x00\x1a"
_END = b"\x1d"
MARC8 = "marc-8"
# A byte outside MARC-8's default sets, or an accent without the letter that must follow it.
_NOT_MARC8 = re.compile(
    rb"[\x80-\x87\x8a-\x8c\x8f-\xa0\xaf\xbb\xbe\xbf\xc9-\xdf\xfc\xfd\xff]|[\xe0-\xfe][\x1e\x1f]"
)


class Entry(NamedTuple):
    place: int  # its line; in ISO 2709 and JSON, its number
    record: Any  # a pymarc.Record, or None if it is damaged
    damage: str = ""


def is_binary(lines: Lines) -> bool:
    return bool(_LEADER.match(lines.start.lstrip(_BETWEEN_RECORDS)))


def is_element(element: Any) -> bool:
    children = element.iterchildren("{*}leader", "{*}controlfield", "{*}datafield")
    return next(children, None) is not None


def is_unimarc(record: Any) -> bool:
    return "200" in record and "245" not in record


def entries(lines: Lines) -> Iterator[Entry]:
    """The records of a file in whichever serialisation it has."""
    if is_binary(lines):
        return from_binary(lines)
    if marc_lines.is_mnemonic(lines):
        return from_text(lines)
    if marc_lines.is_sequential(lines):
        return from_aleph(lines)
    if xml_stream.is_xml(lines):
        outer = xml_stream.elements(lines, ["record"])  # a service may wrap each in its own
        inner = (
            record
            for element in outer
            for record in element.iter("{*}record")
            if is_element(record)
        )
        return (Entry(record.sourceline, from_element(record)) for record in inner)
    if not lines.head.startswith(("{", "[")):
        raise InputError("this is not MARC in ISO 2709, MARCXML, MARC-in-JSON or .mrk.")
    return (
        Entry(number, from_object(value)) if is_object(value) else Entry(number, None, "not MARC")
        for number, value in enumerate(json_stream.records(lines), 1)
    )


def from_binary(lines: Lines) -> Iterator[Entry]:
    logging.getLogger("pymarc").setLevel(logging.ERROR)
    for number, data in enumerate(split(lines), 1):
        try:
            if fields_of(data) is None:
                raise InputError(WRONG_LENGTHS)
            encoding = encoding_of(data, lines)
            if encoding == MARC8 and _is_utf8(data):  # editors often leave the leader as it was
                encoding = "utf-8"
            yield Entry(number, decoded(data, encoding))
        except InputError as error:
            yield Entry(number, None, str(error))
        except Exception as error:  # pymarc raises its own errors and Python's alike
            yield Entry(number, None, f"the record is damaged or cut off ({error})")


def from_element(element: Any) -> Any:
    fields = (
        RawField(
            field.get("tag", ""),
            indicators_of(field.get("ind1"), field.get("ind2")),
            [(subfield.get("code", ""), text_of(subfield)) for subfield in field],
            text_of(field),
        )
        for field in element.iterchildren("{*}controlfield", "{*}datafield")
    )
    return record_of(element.findtext("{*}leader", ""), fields)


def from_text(lines: Lines) -> Iterator[Entry]:
    return (Entry(line, record_of("", fields)) for line, fields in marc_lines.mnemonic(lines))


def from_aleph(lines: Lines) -> Iterator[Entry]:
    return (Entry(line, record_of("", fields)) for line, fields in marc_lines.sequential(lines))


def fields_of(data: bytes) -> list[tuple[bytes, bytes]] | None:
    """Cut ISO 2709 into tags and fields. Give None unless its directory accounts for every byte."""
    shape = _SHAPE.fullmatch(data)
    if not shape or int(data[:5]) != len(data) or int(data[12:17]) != shape.start(2):
        return None
    directory, body = shape.groups()
    entries = [(tag, int(start), int(size)) for tag, size, start in _ENTRY.findall(directory)]
    end = 0
    for start, size in sorted(entry[1:] for entry in entries):
        if start != end or not size or body[start + size - 1 : start + size] != b"\x1e":
            return None
        end += size
    if end != len(body):
        return None
    return [(tag, body[start : start + size]) for tag, start, size in entries]


def encoding_of(data: bytes, lines: Lines) -> str:
    """Return the encoding that the user named, or else the record's leader.

    UNIMARC's leader names none, and of its character sets only UTF-8 is read.
    """
    if lines.encoding_is_given:
        return lines.encoding.removesuffix("-sig")
    entries = range(LEADER_LENGTH, data.find(b"\x1e"), 12)
    if data[9:10] == b"a" or is_unimarc({data[at : at + 3].decode("latin-1") for at in entries}):
        return "utf-8"
    return MARC8


def contradicts_marc8(data: bytes) -> bool:
    """Tell whether a record whose leader says MARC-8 cannot be in it."""
    text = data[LEADER_LENGTH:]
    if data[9:10] == b"a" or text.isascii():
        return False
    return _is_utf8(data) or (b"\x1b" not in text and bool(_NOT_MARC8.search(text)))


def _is_utf8(data: bytes) -> bool:
    """MARC-8's accents go before ASCII letters, which UTF-8 does not allow."""
    text = data[LEADER_LENGTH:]
    return not text.isascii() and text.decode(errors="ignore").encode() == text


def decoded(data: bytes, encoding: str) -> Any:
    import pymarc

    leader, rest = re.sub(rb"[^ -~]", b" ", data[:LEADER_LENGTH]), data[LEADER_LENGTH:]
    if encoding == MARC8:
        if contradicts_marc8(data):
            raise InputError(
                "its text is not the MARC-8 that its leader names; give its encoding in `encoding=`"
            )
    elif "\x1f".encode(encoding) != b"\x1f":
        raise InputError(f"ISO 2709 cannot be in {encoding}; correct `encoding=`")
    # pymarc takes the name "iso8859-1" to mean MARC-8, and lets the leader overrule any name.
    name = {MARC8: "iso8859-1", "iso8859-1": "latin-1"}.get(encoding, encoding)
    try:
        with warnings.catch_warnings(action="ignore"):
            record = pymarc.Record(
                leader[:9] + b" " + leader[10:] + rest, file_encoding=name, hide_utf8_warnings=True
            )
    except UnicodeDecodeError as error:
        raise InputError(
            f"its text is damaged, or not in {encoding.upper()}; mend it, or use `encoding=`"
        ) from error
    record.leader = pymarc.Leader(leader.decode())
    return record


def split(lines: Lines) -> Iterator[bytes]:
    """Split records at their terminators, since one wrong length would cost all later ones."""
    rest = b""
    with as_cut_off():
        while chunk := lines.raw.read(1 << 20):
            *records, rest = (rest + chunk).split(_END)
            yield from (record.lstrip(_BETWEEN_RECORDS) + _END for record in records)
            if len(rest) > MAX_RECORD_CHARACTERS:
                raise too_long("a record")
    if rest.strip(_BETWEEN_RECORDS):
        yield rest
