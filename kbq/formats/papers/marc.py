"""A MARC 21 or UNIMARC record as a paper. `marc_records` reads the files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from kbq.formats.papers import marc_description, marc_records, marc_subjects
from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.fields import with_plain_text
from kbq.formats.papers.marc_subjects import links_of
from kbq.formats.papers.paths import among
from kbq.formats.papers.source import InputFile
from kbq.records import BIBLIONUMBER, CONTROL_NUMBER, Deletion, Identity, Item, Record, Rejection
from kbq.text import clean


def read_binary(source: InputFile) -> Iterator[Item]:
    source.unit = "record"
    return _items(marc_records.from_binary(source.lines), source)


def read_text(source: InputFile) -> Iterator[Item]:
    return _items(marc_records.from_text(source.lines), source)


def item_of(place: int, record: Any, source: InputFile) -> Item:
    """`record` is pymarc's."""
    unimarc, identity = marc_records.is_unimarc(record), identity_of(record)
    source.system = "unimarc" if unimarc else "marc"
    if record.leader[5] == "d" and identity:
        return Deletion(identity)
    fields = record.fields if unimarc else _by_people(record)
    values = (marc_description.of_unimarc if unimarc else marc_description.of_marc21)(fields)
    control = {tag: values[tag][0] for tag in ("001", "003") if values[tag]}
    dialect = dialects("other")[source.system].mapped(source.columns.mapping)
    dialect = replace(dialect, namespace=_namespace(record), local_id="003" not in control)
    item = dialect.record(place, among(values), "", {"marc": control})
    if isinstance(item, Record):
        item = _with_numbers(item, record, identity)
        if "categories" not in source.columns.mapping:
            subjects = marc_subjects.of_fields(record.fields, unimarc=unimarc)
            item = replace(item, subjects=tuple(subjects))
        item = replace(
            item,
            catalogue=_namespace(record),
            revision=_control(record, "005")[:16],
            marks=marc_subjects.marks_in(record.fields),
        )
    return with_plain_text(item, identity[1] if identity else "", values["650"] or values["606"])


def identity_of(record: Any) -> Identity | None:
    """Identify a record by its 001 or, in a Koha that gives it none, by its biblionumber."""
    if number := _control(record, "001"):
        return _namespace(record), number
    return ("koha", found) if (found := _biblionumber(record)) else None


def _control(record: Any, tag: str) -> str:
    return clean(field.data or "") if (field := record.get(tag)) is not None else ""


def _namespace(record: Any) -> str:
    # UNIMARC's 003 is the record's address, where MARC 21's names the catalogue.
    catalogue = "" if marc_records.is_unimarc(record) else _control(record, "003")
    return f"marc {catalogue[:50]}" if catalogue else "marc"


def _biblionumber(record: Any) -> str | None:
    """Other systems describe a copy in 999, with its call number in $a."""
    numbers = (
        clean(field.get("c", "")) for field in record.get_fields("999") if field.get("a") is None
    )
    return next((number for number in numbers if re.fullmatch("[0-9]{1,12}", number)), None)


def _with_numbers(item: Record, record: Any, identity: Identity | None) -> Record:
    if identity is None:
        return item
    number = _biblionumber(record)
    links = (*item.links, *([(BIBLIONUMBER, number)] if number else []))
    if identity[0] != "koha":
        return replace(item, links=(*links, (f"{CONTROL_NUMBER} {identity[0]}", identity[1])))
    if not item.made_up_id:  # the user has mapped one
        return replace(item, links=links)
    return replace(
        item,
        id=identity[1],
        namespace="koha",
        local_id=True,
        former_id=item.id,
        links=links,
    )


def _items(entries: Iterable[marc_records.Entry], source: InputFile) -> Iterator[Item]:
    for place, record, damage in entries:
        if record is None:
            yield with_plain_text(Rejection(place, damage, ""), "", [])
        else:
            yield item_of(place, record, source)


def _by_people(record: Any) -> list[Any]:
    """What a machine wrote, kbq included, says nothing new of the work."""
    generated = marc_subjects.machine_notes(record.fields).keys()
    return [f for f in record.fields if not generated or generated.isdisjoint(links_of(f))]
