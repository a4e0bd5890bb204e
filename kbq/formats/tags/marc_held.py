"""A catalogue's MARC 21 record as something that tags can be written into."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from kbq.formats.papers import marc, marc_records
from kbq.formats.papers.source import Source
from kbq.formats.tags import marc_fields
from kbq.formats.tags.held import Held
from kbq.formats.tags.marc_fields import Field, MarcScheme
from kbq.records import PLAIN_NAMESPACE, Identity, Record, Tagged
from kbq.text import clean

# In the leader. Authority and holdings records, and their like, have numbers of their own.
_NOT_BIBLIOGRAPHIC = "quvwxyz"
_FOREIGN_NUMBER = re.compile(r"\((.+?)\)\s*(.+)")


def held(
    place: str,
    content: bytes,
    parsed: Any,
    rebuild: Callable[[Sequence[int | Field]], bytes],
    source: Source,
    scheme: MarcScheme,
) -> Held[bytes]:
    """`parsed` is pymarc's record of the `content`, with a field for each of its fields."""
    identity = marc.identity_of(parsed)
    name = f"{place} ({identity[1][:100]})" if identity else place
    if marc_records.is_unimarc(parsed):
        return Held(name, content, fault="it is UNIMARC, and kbq writes only MARC 21's fields")
    if parsed.leader[6] in _NOT_BIBLIOGRAPHIC or parsed.leader[5] == "d":
        return Held(name, content)

    def revise(paper: Tagged) -> bytes:
        fields = marc_fields.revised(parsed.fields, paper, scheme)
        return content if fields == list(range(len(parsed.fields))) else rebuild(fields)

    item = marc.item_of(0, parsed, source)
    if not isinstance(item, Record):
        return Held(name, content)
    return Held(name, content, replace(item, other_ids=_other_ids(parsed, item)), revise)


def _other_ids(parsed: Any, record: Record) -> tuple[Identity, ...]:
    """A catalogue may have moved a record's earlier 001 to 035."""
    numbers = [clean(one) for field in parsed.get_fields("035") for one in field.get_subfields("a")]
    found: list[Identity] = [(PLAIN_NAMESPACE, one) for one in numbers]
    for foreign in filter(None, map(_FOREIGN_NUMBER.fullmatch, numbers)):
        found += [(f"marc {foreign[1]}", foreign[2]), (PLAIN_NAMESPACE, foreign[2])]
    return tuple(found)
