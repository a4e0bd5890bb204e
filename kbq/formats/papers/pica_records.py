"""Any serialisation of PICA+ as lists of fields: plain, normalised, binary, and two in XML."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kbq.formats.xml_stream import text_of
from kbq.text import MAX_RECORD_CHARACTERS, Lines, as_cut_off, too_long

_TAG = r"([012][0-9]{2}[A-Z@])(?:/([0-9]{2,3}))?"
# WinIBW has "ƒ" before each subfield. Some dumps have a label before a record's first field.
_FIELD = re.compile(
    rf"(?:[^\x1f$ƒ]{{0,40}}?(?=[^\x1f]{{4,9}}\x1f)|\s*){_TAG}[ \t\xa0]?(?=([\x1f$ƒ]))"
)
_PIECE = re.compile(r"([^\x1d\x1e\r\n]*)(\x1d|\x1e|\r*\n|\r+(?=[^\r\n]))")
_PLAIN_SUBFIELD = re.compile(r"\$([^$])((?:[^$]+|\$\$)*+)")
_ONCE = ("001@", "001A", "002@", "003@")  # in a record, near its start
_CHUNK = 1 << 18
_HEAD_FIELDS = 6


class PicaField(NamedTuple):
    tag: str
    occurrence: int
    subfields: list[tuple[str, str]]

    def get(self, codes: str) -> str:
        """Give the first value of the first of these subfields that it has."""
        return next((text for code in codes for text in self.every(code)), "")

    def every(self, wanted: str) -> list[str]:
        return [text for code, text in self.subfields if code == wanted and text]


def recognises(lines: Lines) -> bool:
    pieces = list(filter(str.strip, re.split(r"[\x1d\x1e\r\n]+", lines.head[:5000])))[:_HEAD_FIELDS]
    return 2 * sum(bool(_FIELD.match(piece)) for piece in pieces) >= max(len(pieces), 1)


def is_element(record: Any) -> bool:
    first = next(record.iter("{*}datafield", "{*}tag"), None)
    if first is None or record not in (first.getparent(), first.getparent().getparent()):
        return False
    return bool(re.fullmatch(_TAG, first.get("tag") or first.get("id") or ""))


def from_element(record: Any) -> list[PicaField]:
    """Read PICA XML, or the German National Library's own kind."""
    fields = []
    for field in record.iter("{*}datafield", "{*}tag"):
        number = field.get("occurrence") or field.get("occ") or ""
        subfields = [(part.get("code") or part.get("id", ""), text_of(part)) for part in field]
        tag = field.get("tag") or field.get("id", "")
        fields.append(PicaField(tag, int(number[:3]) if number.isdecimal() else 0, subfields))
    return fields


def from_text(lines: Lines) -> Iterator[tuple[int, list[PicaField]]]:
    """Yield each record's fields with its number."""
    texts: list[tuple[re.Match[str], list[str]]] = []
    number = size = 0
    for piece, end in _pieces(lines):
        tagged = _FIELD.match(piece)
        is_blank_line = not piece.strip() and end != "\x1e"
        again = tagged and tagged[1] in _ONCE and any(tagged[1] == seen[1] for seen, _ in texts)
        if texts and (is_blank_line or again):
            yield (number := number + 1), [_field(*text) for text in texts]
            texts, size = [], 0
        if tagged:
            texts.append((tagged, [piece[tagged.end() :]]))
        elif texts and piece.strip():  # a line that an editor has wrapped
            texts[-1][1].append(piece)
        if (size := size + len(piece) if texts else 0) > MAX_RECORD_CHARACTERS:
            raise too_long(f"record {number + 1:,}")
    if texts:
        yield number + 1, [_field(*text) for text in texts]


def _field(tagged: re.Match[str], parts: list[str]) -> PicaField:
    text, mark = " ".join(parts), tagged[3]
    if mark == "$":
        subfields = [
            (code, value.replace("$$", "$")) for code, value in _PLAIN_SUBFIELD.findall(text)
        ]
    else:
        subfields = [(part[0], part[1:]) for part in text.split(mark) if part]
    return PicaField(tagged[1], int(tagged[2] or 0), subfields)


def _pieces(lines: Lines) -> Iterator[tuple[str, str]]:
    """Yield each run of text with the mark that ends it. Binary PICA has no lines."""
    rest = ""
    with as_cut_off():
        while chunk := lines.text.read(_CHUNK):
            rest, done = rest + chunk.replace("\ufeff", ""), 0
            while piece := _PIECE.match(rest, done):
                yield piece[1], piece[2]
                if piece[1] and piece[2] == "\x1d":
                    yield "", piece[2]
                done = piece.end()
            if len(rest := rest[done:]) > MAX_RECORD_CHARACTERS:
                raise too_long("a field")
    yield rest.rstrip("\r"), ""
