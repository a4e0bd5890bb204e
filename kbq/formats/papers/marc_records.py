"""Any serialisation of MARC as pymarc's records: ISO 2709, MARCXML, MARC-in-JSON and .mrk."""

import logging
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from kbq.errors import InputError
from kbq.formats import json_stream, xml_stream
from kbq.formats.xml_stream import text_of
from kbq.text import DAMAGE, MAX_RECORD_CHARACTERS, CutOffError, Lines, too_long

_LEADER = re.compile(rb"\d{5}.{7}\d{5}.{7}[0-9A-Za-z]{3}\d{9}", re.DOTALL)
_LEADER_LENGTH = 24
_BETWEEN_RECORDS = b"\xef\xbb\xbf\r\n \x00\x1a"
_END = b"\x1d"
MARC8 = "marc-8"
# A byte outside MARC-8's default sets, or an accent without the letter that must follow it.
_NOT_MARC8 = re.compile(
    rb"[\x80-\x87\x8a-\x8c\x8f-\xa0\xaf\xbb\xbe\xbf\xc9-\xdf\xfc\xfd\xff]|[\xe0-\xfe][\x1e\x1f]"
)
_TEXT_FIELD = re.compile(r"=(\w{3})(?:\s\s?|$)")
_MNEMONICS = {"{dollar}": "$", "{bsol}": "\\", "{lcub}": "{", "{rcub}": "}", "{copy}": "©"}
# MARCMaker writes an accent by its name, before its letter.
_ACCENTS = {
    "grave": "\u0300",
    "acute": "\u0301",
    "circ": "\u0302",
    "tilde": "\u0303",
    "macr": "\u0304",
    "breve": "\u0306",
    "dot": "\u0307",
    "uml": "\u0308",
    "ring": "\u030a",
    "dblac": "\u030b",
    "caron": "\u030c",
    "cedil": "\u0327",
    "ogon": "\u0328",
}
_MNEMONIC = re.compile(rf"\{{({'|'.join(_ACCENTS)})\}}(\w)|\{{\w{{2,8}}\}}")


class Entry(NamedTuple):
    place: int  # its line; in ISO 2709 and JSON, its number
    record: Any  # a pymarc.Record, or None if it is damaged
    damage: str = ""


def is_binary(lines: Lines) -> bool:
    return bool(_LEADER.match(lines.start.lstrip(_BETWEEN_RECORDS)))


def is_text(lines: Lines) -> bool:
    return bool(re.match(r"=(LDR|00\d)\s", lines.head))


def is_element(element: Any) -> bool:
    children = element.iterchildren("{*}leader", "{*}controlfield", "{*}datafield")
    return next(children, None) is not None


def is_object(value: Any) -> bool:
    return isinstance(value, dict) and "leader" in value and isinstance(value.get("fields"), list)


def is_unimarc(record: Any) -> bool:
    return "200" in record and "245" not in record


def entries(lines: Lines) -> Iterator[Entry]:
    """The records of a file in whichever serialisation it has."""
    if is_binary(lines):
        return from_binary(lines)
    if is_text(lines):
        return from_text(lines)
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
            encoding = encoding_of(data, lines)
            if encoding == MARC8 and _is_utf8(data):  # editors often leave the leader as it was
                encoding = "utf-8"
            yield Entry(number, decoded(data, encoding))
        except InputError as error:
            yield Entry(number, None, str(error))
        except Exception as error:  # pymarc raises its own errors and Python's alike
            yield Entry(number, None, f"the record is damaged or cut off ({error})")


def from_element(element: Any) -> Any:
    record = _record(element.findtext("{*}leader", ""))
    for field in element.iterchildren("{*}controlfield", "{*}datafield"):
        subfields = [(subfield.get("code", ""), text_of(subfield)) for subfield in field]
        indicators = (field.get("ind1", " "), field.get("ind2", " "))
        _add(record, field.get("tag", ""), indicators, subfields, text_of(field))
    return record


def from_object(value: dict[str, Any]) -> Any:
    record = _record(str(value["leader"]))
    for tag, content in _pairs(value["fields"]):
        if isinstance(content, dict):
            subfields = [(code, str(text or "")) for code, text in _pairs(content.get("subfields"))]
            indicators = (str(content.get("ind1") or " "), str(content.get("ind2") or " "))
            _add(record, tag, indicators, subfields, "")
        else:
            _add(record, tag, (" ", " "), [], str(content or ""))
    return record


def from_text(lines: Lines) -> Iterator[Entry]:
    fields: list[tuple[str, list[str]]] = []
    start = size = 0
    for line in filter(str.strip, lines):
        tagged = _TEXT_FIELD.match(line := line.rstrip("\r\n"))
        if tagged and fields and tagged[1] in ("LDR", "000"):
            yield Entry(start, _from_fields(fields))
            fields, size = [], 0
        if (size := size + len(line)) > MAX_RECORD_CHARACTERS:
            raise too_long(f"line {start:,}: the record")
        if tagged:
            start = start if fields else lines.number
            fields.append((tagged[1], [line[tagged.end() :]]))
        elif fields:
            fields[-1][1].append(line)
    if fields:
        yield Entry(start, _from_fields(fields))


def _from_fields(fields: list[tuple[str, list[str]]]) -> Any:
    """A backslash stands for a blank, outside subfields."""
    texts = [(tag, " ".join(parts)) for tag, parts in fields]
    leader = texts.pop(0)[1] if texts[0][0] in ("LDR", "000") else ""
    record = _record(leader.replace("\\", " "))
    for tag, text in texts:
        fixed, *parts = text.replace("\\", " ").split("$") if tag < "010" else text.split("$")
        marks = fixed.replace("\\", " ").ljust(2)
        subfields = [(part[0], _MNEMONIC.sub(_character, part[1:])) for part in parts if part]
        _add(record, tag, (marks[0], marks[1]), subfields, _MNEMONIC.sub(_character, fixed))
    return record


def _character(mnemonic: re.Match[str]) -> str:
    if mnemonic[1]:
        return mnemonic[2] + _ACCENTS[mnemonic[1]]
    from html.entities import html5  # MarcEdit names whole letters as HTML does

    return _MNEMONICS.get(mnemonic[0]) or html5.get(f"{mnemonic[0][1:-1]};", mnemonic[0])


def encoding_of(data: bytes, lines: Lines) -> str:
    """Return the encoding that the user named, or else the record's leader.

    UNIMARC's leader names none, and of its character sets only UTF-8 is read.
    """
    if lines.encoding_is_given:
        return lines.encoding.removesuffix("-sig")
    entries = range(_LEADER_LENGTH, data.find(b"\x1e"), 12)
    if data[9:10] == b"a" or is_unimarc({data[at : at + 3].decode("latin-1") for at in entries}):
        return "utf-8"
    return MARC8


def contradicts_marc8(data: bytes) -> bool:
    """Whether a record whose leader says MARC-8 cannot be in it."""
    text = data[_LEADER_LENGTH:]
    if data[9:10] == b"a" or text.isascii():
        return False
    return _is_utf8(data) or (b"\x1b" not in text and bool(_NOT_MARC8.search(text)))


def _is_utf8(data: bytes) -> bool:
    """MARC-8's accents go before ASCII letters, which UTF-8 does not allow."""
    text = data[_LEADER_LENGTH:]
    return not text.isascii() and text.decode(errors="ignore").encode() == text


def decoded(data: bytes, encoding: str) -> Any:
    import pymarc

    leader, rest = re.sub(rb"[^ -~]", b" ", data[:_LEADER_LENGTH]), data[_LEADER_LENGTH:]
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
    try:
        while chunk := lines.raw.read(1 << 20):
            *records, rest = (rest + chunk).split(_END)
            yield from (record.lstrip(_BETWEEN_RECORDS) + _END for record in records)
            if len(rest) > MAX_RECORD_CHARACTERS:
                raise too_long("a record")
    except DAMAGE as error:
        raise CutOffError(0, error) from error
    if rest.strip(_BETWEEN_RECORDS):
        yield rest


def _pairs(objects: Any) -> Iterator[tuple[str, Any]]:
    for member in objects if isinstance(objects, list) else ():
        yield from member.items() if isinstance(member, dict) else ()


def _record(leader: str) -> Any:
    import pymarc

    record = pymarc.Record()
    record.leader = pymarc.Leader(leader.ljust(_LEADER_LENGTH)[:_LEADER_LENGTH])
    return record


def _add(
    record: Any, tag: str, indicators: tuple[str, str], subfields: list[tuple[str, str]], data: str
) -> None:
    import pymarc

    # pymarc takes a tag such as "²" for a number, and then fails to convert it.
    usable = tag.isascii() and len(tag) <= 3
    listed = [pymarc.Subfield(*subfield) for subfield in subfields]
    field = pymarc.Field(tag if usable else "", pymarc.Indicators(*indicators), listed, data)
    field.tag = field.tag or tag
    record.add_field(field)
