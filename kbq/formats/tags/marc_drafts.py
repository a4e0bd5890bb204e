"""A catalogue's MARC 21 record as a draft that takes tags, within the lengths of ISO 2709."""

import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kbq.formats.papers import marc, marc_numbers, marc_records
from kbq.formats.papers.raw_marc import LEADER_LENGTH
from kbq.formats.papers.source import InputFile
from kbq.formats.tags import marc_fields
from kbq.formats.tags.catalogue_records import CatalogueRecord, Change, UnsafeError
from kbq.formats.tags.category_fields import Field
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.records import Record, Tagged

_WITHOUT_PUNCTUATION = "cn"  # leader/18
_DIRECTORY_ENTRY = 12
_LONGEST_RECORD, _LONGEST_FIELD = 99_999, 9_999


@dataclass(frozen=True)
class Parsed:
    """A record of a file, in whichever serialisation."""

    content: bytes
    record: Any  # pymarc's, with a field for each field of the content
    sizes: Sequence[int]  # of its fields, as Koha would stage them
    # From the positions of the fields that stay, with new ones among them.
    rebuild: Callable[[Sequence[int | Field]], bytes]


def catalogue_record(
    place: str,
    parsed: Parsed,
    source: InputFile,
    schemes: Mapping[str, MarcScheme],
    fault: str = "",
) -> CatalogueRecord:
    """`fault` is what the serialisation has against changing the record."""
    record, content = parsed.record, parsed.content
    identity = marc_numbers.identity_of(record)
    name = f"{place} ({identity[1][:100]})" if identity else place
    if limit := excess(parsed.sizes):
        return CatalogueRecord(
            name, None, fault=f"{limit}, so an import would lose some of its fields"
        )
    if fault:
        return CatalogueRecord(name, content, fault=fault)
    if marc_records.is_unimarc(record):
        return CatalogueRecord(
            name, content, fault="it is UNIMARC, and kbq writes only MARC 21's fields"
        )
    if record.leader[6] in marc.OTHER_KINDS:
        return CatalogueRecord(name, content)
    item = marc.item_of(0, record, source)
    if not isinstance(item, Record):
        return CatalogueRecord(name, content, fault=marc.damage_of(record))
    return CatalogueRecord(name, content, item, lambda _: _Draft(parsed, schemes))


class _Draft:
    def __init__(self, parsed: Parsed, schemes: Mapping[str, MarcScheme]) -> None:
        self._parsed, self._schemes = parsed, schemes
        self._layout: list[int | Field] = list(range(len(parsed.record.fields)))

    def apply(self, paper: Tagged) -> Change:
        old = self._parsed.record.fields
        fields = [old[at] if isinstance(at, int) else at.parsed() for at in self._layout]
        punctuated = self._parsed.record.leader[18] not in _WITHOUT_PUNCTUATION
        scheme = self._schemes[paper.scheme]
        layout, change = marc_fields.revised(fields, paper, scheme, punctuated=punctuated)
        self._layout = [self._layout[at] if isinstance(at, int) else at for at in layout]
        return change

    def field_of(self, scheme: str) -> str:
        return self._schemes[scheme].place.field

    def content(self) -> bytes:
        parsed = self._parsed
        if self._layout == list(range(len(parsed.record.fields))):
            return parsed.content
        sizes = [
            parsed.sizes[at] if isinstance(at, int) else size_of(at.parsed()) for at in self._layout
        ]
        check_sizes(sizes)
        return parsed.rebuild(self._layout)


def check_sizes(sizes: Sequence[int]) -> None:
    """Raise `UnsafeError` if a record's tags give it fields of sizes that ISO 2709 cannot hold."""
    if limit := excess(sizes):
        raise UnsafeError(f"with its tags, {limit}")


def size_of(field: Any, *, decomposed: bool = False) -> int:
    """Count the bytes of pymarc's field. Koha's conversion from MARC-8 leaves it `decomposed`."""
    subfields = "".join(f"\x1f{code}{text}" for code, text in field.subfields)
    text = (field.data or "") if field.is_control_field() else f"  {subfields}"
    return len((unicodedata.normalize("NFD", text) if decomposed else text).encode()) + 1


def excess(sizes: Sequence[int]) -> str | None:
    """Say which limit a record with fields of these sizes is past, if any.

    Koha stages every record in ISO 2709 as UTF-8, MARCXML too.
    """
    if max(sizes, default=0) > _LONGEST_FIELD:
        return f"a field is past ISO 2709's {_LONGEST_FIELD:,} bytes"
    if LEADER_LENGTH + _DIRECTORY_ENTRY * len(sizes) + 1 + sum(sizes) + 1 > _LONGEST_RECORD:
        return f"it is past ISO 2709's {_LONGEST_RECORD:,} bytes"
    return None
