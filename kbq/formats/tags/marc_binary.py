"""Tags into ISO 2709 records. The fields that stay are never decoded, so they keep their bytes."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial

from kbq.errors import InputError
from kbq.formats.papers import marc_records
from kbq.formats.papers.raw_marc import LEADER_LENGTH
from kbq.formats.papers.source import InputFile
from kbq.formats.tags import marc_drafts
from kbq.formats.tags.catalogue_records import CatalogueRecord, UnsafeError
from kbq.formats.tags.category_fields import Field
from kbq.formats.tags.marc_fields import MarcScheme

_SUBFIELD, _FIELD_END, _RECORD_END = b"\x1f", b"\x1e", b"\x1d"
_CONTROL_NUMBER = re.compile(rb".{24}001[^\x1e]*\x1e([ -~]{1,100})\x1e", re.DOTALL)
_ANSEL = 0x45

_Raw = tuple[bytes, bytes]  # a field's tag, and its bytes


def records(source: InputFile, schemes: Mapping[str, MarcScheme]) -> Iterator[CatalogueRecord]:
    # A record in plain ASCII does not show whether its leader is as wrong as its neighbours'.
    leaders_err = any(map(marc_records.contradicts_marc8, source.lines.start.split(_RECORD_END)))
    for number, data in enumerate(marc_records.split(source.lines), 1):
        place, known = f"record {number:,}", _CONTROL_NUMBER.match(data)
        name = f"{place} ({known[1].decode()})" if known else place
        if (fields := marc_records.fields_of(data)) is None:
            yield CatalogueRecord(name, None, fault=marc_records.WRONG_LENGTHS)
            continue
        encoding = marc_records.encoding_of(data, source.lines)
        leaders_err |= marc_records.contradicts_marc8(data)
        try:
            record = marc_records.decoded(data, encoding)
        except InputError as error:
            yield CatalogueRecord(name, data, fault=str(error))
        except Exception:  # pymarc raises its own errors and Python's alike
            yield CatalogueRecord(name, data, fault="it is damaged: its fields cannot be read")
        else:
            is_plain = data.isascii() and b"\x1b" not in data
            in_doubt = leaders_err and is_plain and encoding == marc_records.MARC8
            encode = _ascii if in_doubt else partial(_encoded, encoding)
            rebuild = partial(_record, data[:LEADER_LENGTH], fields, encode)
            sizes = [len(raw) for _, raw in fields]
            if not (is_plain or encoding == "utf-8"):
                sizes = [marc_drafts.size_of(field, decomposed=True) for field in record.fields]
            parsed = marc_drafts.Parsed(data, record, sizes, rebuild)
            yield marc_drafts.catalogue_record(place, parsed, source, schemes)


def _ascii(text: str) -> bytes:
    if not text.isascii():
        raise UnsafeError(
            "its leader names MARC-8, which is wrong for other records of the file; "
            "export it in UTF-8, or give its encoding in `encoding=`"
        )
    return text.encode()


def _encoded(encoding: str, text: str) -> bytes:
    try:
        return _marc8(text) if encoding == marc_records.MARC8 else text.encode(encoding)
    except UnicodeEncodeError:
        raise UnsafeError(f'{encoding} cannot spell "{text}"; export it in UTF-8') from None


def _record(
    leader: bytes, old: Sequence[_Raw], encode: Callable[[str], bytes], new: Sequence[int | Field]
) -> bytes:
    fields = [old[field] if isinstance(field, int) else _raw(field, encode) for field in new]
    marc_drafts.check_sizes([len(data) for _, data in fields])  # MARC-8 may be longer than UTF-8
    directory, body = bytearray(), bytearray()
    for tag, data in fields:
        directory += b"%b%04d%05d" % (tag, len(data), len(body))
        body += data
    base = LEADER_LENGTH + len(directory) + 1
    length = base + len(body) + 1
    start = b"%05d%b%05d%b" % (length, leader[5:12], base, leader[17:])
    return b"".join((start, directory, _FIELD_END, body, _RECORD_END))


def _raw(field: Field, encode: Callable[[str], bytes]) -> _Raw:
    subfields = (_SUBFIELD + code.encode() + encode(text) for code, text in field.subfields)
    return field.tag.encode(), b"".join((field.indicators.encode(), *subfields, _FIELD_END))


def _marc8(text: str) -> bytes:
    """Encode in MARC-8's default sets, which need no 066, and other characters by number."""
    table, encoded = _latin(), bytearray()
    for cluster in _clusters(text):
        letter, *marks = list(unicodedata.normalize("NFD", cluster))
        if "\u031b" in marks and letter in "OoUu":  # the horn is part of its letter here
            marks.remove("\u031b")
            letter = unicodedata.normalize("NFC", f"{letter}\u031b")
        in_order = (*marks, letter)  # accents come first
        if all(character in table for character in in_order) and not unicodedata.combining(letter):
            encoded += bytes(table[character] for character in in_order)
        else:
            encoded += "".join(f"&#x{ord(character):04X};" for character in cluster).encode()
    return bytes(encoded)


def _clusters(text: str) -> list[str]:
    clusters: list[str] = []
    for character in text:
        if clusters and unicodedata.combining(character):
            clusters[-1] += character
        else:
            clusters.append(character)
    return clusters


@cache
def _latin() -> dict[str, int]:
    from pymarc.marc8_mapping import CODESETS

    extended = {chr(point): byte for byte, (point, _) in CODESETS[_ANSEL].items() if byte > 0xA0}
    return extended | {chr(byte): byte for byte in range(0x20, 0x7F)}
