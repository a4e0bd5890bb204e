"""MARC as lines of text: MARCMaker's and MarcEdit's .mrk, and Aleph's sequential format."""

import re
from collections.abc import Callable, Iterator

from kbq.formats.papers.raw_marc import RawField
from kbq.text import MAX_RECORD_CHARACTERS, Lines, too_long

# The system number, the tag, the indicators and a letter for the script.
_ALEPH_FIELD = re.compile(r"([0-9]{9})\s(\w{3})([^\r\n]{2})\s[A-Z](?:\s|$)")
_ALEPH_BLANKS = str.maketrans("^-\xa0", "   ")
# Aleph cuts a long field in parts, between subfields or within one.
_GOES_ON, _GOES_ON_WITHIN = ("9", "^"), ("9", "^^")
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

_FieldLines = tuple[re.Match[str], list[str]]  # a field's tag, and its text on each line


def is_mnemonic(lines: Lines) -> bool:
    return bool(re.match(r"=(LDR|00\d)\s", lines.head))


def is_sequential(lines: Lines) -> bool:
    return bool(_ALEPH_FIELD.match(lines.head))


def mnemonic(lines: Lines) -> Iterator[tuple[int, list[RawField]]]:
    """Yield the fields of each record of a .mrk file, with the number of its first line."""
    for start, fields in _records(lines, _TEXT_FIELD, lambda _, tag: tag[1] in ("LDR", "000")):
        yield start, [_mnemonic_field(tagged[1], " ".join(parts)) for tagged, parts in fields]


def sequential(lines: Lines) -> Iterator[tuple[int, list[RawField]]]:
    """Yield the fields of each of Aleph's records, with the number of its first line."""

    def starts_record(first: re.Match[str], tagged: re.Match[str]) -> bool:
        # Records that are yet to be loaded all have the same number.
        return tagged[1] != first[1] or tagged[2] == first[2] in ("FMT", "LDR")

    for start, fields in _records(lines, _ALEPH_FIELD, starts_record):
        yield start, _aleph_fields(fields)


def _records(
    lines: Lines,
    field: re.Pattern[str],
    starts_record: Callable[[re.Match[str], re.Match[str]], bool],
) -> Iterator[tuple[int, list[_FieldLines]]]:
    """Group the lines. `starts_record` gets the tags of a record's first field and a later one."""
    fields: list[_FieldLines] = []
    start = size = 0
    for line in filter(str.strip, lines):
        tagged = field.match(line := line.rstrip("\r\n"))
        if tagged and fields and starts_record(fields[0][0], tagged):
            yield start, fields
            fields, size = [], 0
        if (size := size + len(line)) > MAX_RECORD_CHARACTERS:
            raise too_long(f"line {start:,}: the record")
        if tagged:
            start = start if fields else lines.number
            fields.append((tagged, [line[tagged.end() :]]))
        elif fields:
            fields[-1][1].append(line)
    if fields:
        yield start, fields


def _aleph_fields(lines: list[_FieldLines]) -> list[RawField]:
    number = lines[0][0][1]
    fields = [RawField("SYS", data=number)] if int(number) else []
    for tagged, parts in lines:
        tag, (fixed, *coded) = tagged[2], re.split(r"\$\$(?!\$)", " ".join(parts))
        subfields = [(part[0], part[1:]) for part in coded if part]
        is_continued = subfields[:1] in ([_GOES_ON], [_GOES_ON_WITHIN])
        if is_continued and fields and fields[-1].tag == tag and fields[-1].subfields:
            (*earlier, (code, text)), rest = fields[-1].subfields, subfields[1:]
            if subfields[0] == _GOES_ON_WITHIN and rest:
                text = text.removesuffix("^") + (" " if text.endswith("^") else "") + rest.pop(0)[1]
            fields[-1] = fields[-1]._replace(subfields=[*earlier, (code, text), *rest])
        else:
            data = (
                fixed.translate(_ALEPH_BLANKS) if tag in ("LDR", "008") else fixed.replace("^", " ")
            )
            fields.append(RawField(tag, tagged[3].translate(_ALEPH_BLANKS), subfields, data))
    return fields


def _mnemonic_field(tag: str, text: str) -> RawField:
    """A backslash stands for a blank, outside subfields."""
    is_control = tag < "010" or tag == "LDR"
    fixed, *parts = text.replace("\\", " ").split("$") if is_control else text.split("$")
    subfields = [(part[0], _MNEMONIC.sub(_character, part[1:])) for part in parts if part]
    return RawField(tag, fixed.replace("\\", " "), subfields, _MNEMONIC.sub(_character, fixed))


def _character(mnemonic: re.Match[str]) -> str:
    if mnemonic[1]:
        return mnemonic[2] + _ACCENTS[mnemonic[1]]
    from html.entities import html5  # MarcEdit names whole letters as HTML does

    return _MNEMONICS.get(mnemonic[0]) or html5.get(f"{mnemonic[0][1:-1]};", mnemonic[0])
