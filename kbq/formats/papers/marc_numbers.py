"""The numbers by which a MARC record is known: its 001, and its library system's own."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from kbq.formats.papers import marc_records
from kbq.records import BIBLIONUMBER, PLAIN_NAMESPACE, RECORD_NUMBER, Identity
from kbq.text import clean

_FOREIGN = re.compile(r"\((.+?)\)\s*(.+)")
_MMS_ID = r"(99\d{10,17})"


class _Place(NamedTuple):
    system: str
    tag: str
    code: str  # of the subfield, unless it is a control field
    form: str  # whose group is the part that is compared


# A record keeps the numbers of the systems that it has been in, so the likeliest comes first.
_PLACES = (
    _Place("koha", "999", "c", r"([0-9]{1,12})"),
    _Place("folio", "999", "i", r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"),
    _Place("alma", "001", "", _MMS_ID),
    _Place("alma", "AVA", "0", _MMS_ID),
    _Place("alma", "AVE", "0", _MMS_ID),
    _Place("aleph", "SYS", "a", r"([0-9]{9})"),
    _Place("sierra", "907", "a", r"\.?(b[0-9]{6,8})[0-9xa]"),  # without its check digit
)


class RecordNumber(NamedTuple):
    identity: Identity  # as the record spells it, for one without an 001
    link: Identity


def identity_of(record: Any) -> Identity | None:
    """Identify a record by its 001 or, if it has none, by its system's number."""
    if control_number := control(record, "001"):
        return namespace_of(record), control_number
    return number.identity if (number := number_of(record)) else None


def control(record: Any, tag: str) -> str:
    return clean(field.data or "") if (field := record.get(tag)) is not None else ""


def namespace_of(record: Any) -> str:
    # UNIMARC's 003 is the record's address, where MARC 21's names the catalogue.
    catalogue = "" if marc_records.is_unimarc(record) else control(record, "003")
    return f"marc {catalogue[:50]}" if catalogue else "marc"


def number_of(record: Any) -> RecordNumber | None:
    for place in _PLACES:
        for text in _texts(record, place):
            if found := re.fullmatch(place.form, text.lower()):
                kind = BIBLIONUMBER if place.system == "koha" else f"{RECORD_NUMBER} {place.system}"
                return RecordNumber((place.system, text), (kind, found[1]))
    return None


def earlier_ids(record: Any) -> tuple[Identity, ...]:
    """A catalogue may have moved a record's earlier 001 to 035."""
    numbers = list(_texts(record, _Place("", "035", "a", "")))
    found: list[Identity] = [(PLAIN_NAMESPACE, number) for number in numbers]
    for foreign in filter(None, map(_FOREIGN.fullmatch, numbers)):
        found += [(f"marc {foreign[1]}", foreign[2]), (PLAIN_NAMESPACE, foreign[2])]
    return tuple(found)


def _texts(record: Any, place: _Place) -> Iterator[str]:
    for field in record.get_fields(place.tag):
        if not place.code:
            yield clean(field.data or "")
        # Other systems describe a copy in 999, with its call number in $a.
        elif field.tag != "999" or field.get("a") is None:
            yield from map(clean, field.get_subfields(place.code))
