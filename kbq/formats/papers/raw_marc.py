"""Builds pymarc's records from the fields that any serialisation has given."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

LEADER_LENGTH = 24


class RawField(NamedTuple):
    tag: str
    indicators: str = "  "
    subfields: Sequence[tuple[str, str]] = ()
    data: str = ""  # of a control field


def record_of(leader: str, fields: Iterable[RawField]) -> Any:
    """Some systems give the leader as a field."""
    import pymarc

    record = pymarc.Record()
    for tag, indicators, subfields, data in fields:
        leader = leader or (data if tag in ("LDR", "000") else "")
        if tag == "SYS" and not subfields:  # pymarc keeps data only under MARC's own control tags
            subfields = [("a", data)]
        # pymarc takes a tag such as "²" for a number, and then fails to convert it.
        usable = tag.isascii() and len(tag) <= 3
        listed = [pymarc.Subfield(*subfield) for subfield in subfields]
        marks = pymarc.Indicators(*indicators.ljust(2)[:2])
        field = pymarc.Field(tag if usable else "", marks, listed, data)
        field.tag = field.tag or tag
        record.add_field(field)
    record.leader = pymarc.Leader(leader.ljust(LEADER_LENGTH)[:LEADER_LENGTH])
    return record


def indicators_of(first: object, second: object) -> str:
    return f"{str(first or ' ')[0]}{str(second or ' ')[0]}"
