"""A MARC 21 or UNIMARC record as a paper. `marc_records` reads the files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from kbq.formats.papers import marc_description, marc_numbers, marc_records, marc_subjects
from kbq.formats.papers.dialects import Dialect, dialects
from kbq.formats.papers.fields import with_plain_text
from kbq.formats.papers.marc_description import Values
from kbq.formats.papers.marc_subjects import links_of, unpunctuated
from kbq.formats.papers.paths import among
from kbq.formats.papers.source import InputFile
from kbq.records import CONTROL_NUMBER, Deletion, Item, Record, Rejection
from kbq.text import clean, is_double_encoded

# By the leader. Each of these has numbers of its own, which may be those of other works.
OTHER_KINDS = {
    "q": "community information",
    "w": "a classification",
    "z": "an authority",
    **dict.fromkeys("uvxy", "holdings"),
}
_DOUBLE_ENCODED = (
    'its text is double-encoded UTF-8, as "Ã©" is for "é"; '
    "export it again without converting its character set, or mend it in the catalogue"
)


def read_binary(source: InputFile) -> Iterator[Item]:
    source.unit = "record"
    return items_of(marc_records.from_binary(source.lines), source)


def read_text(source: InputFile) -> Iterator[Item]:
    return items_of(marc_records.from_text(source.lines), source)


def read_aleph(source: InputFile) -> Iterator[Item]:
    return items_of(marc_records.from_aleph(source.lines), source)


def items_of(entries: Iterable[marc_records.Entry], source: InputFile) -> Iterator[Item]:
    for place, record, damage in entries:
        if record is None:
            yield with_plain_text(Rejection(place, damage, ""), "", [])
        else:
            yield item_of(place, record, source)


def item_of(place: int, record: Any, source: InputFile) -> Item:
    """`record` is pymarc's."""
    unimarc, identity = marc_records.is_unimarc(record), marc_numbers.identity_of(record)
    source.system, name = "unimarc" if unimarc else "marc", identity[1] if identity else ""
    # A leader may be mistyped, so one with a title of its own is read, but may delete nothing.
    has_own_title = "245" in record and "004" not in record and not _is_deleted(record)
    if (kind := OTHER_KINDS.get(record.leader[6])) and not has_own_title:
        return with_plain_text(
            Rejection(place, f"it is a record of {kind}, not of a work", ""), name, []
        )
    number = marc_numbers.number_of(record)
    if (is_deleted := _is_deleted(record)) and identity:
        return Deletion(identity, number=number.link if number else None)
    fields = record.fields if unimarc else _by_people(record)
    values = (marc_description.of_unimarc if unimarc else marc_description.of_marc21)(fields)
    control = {tag: values[tag][0] for tag in ("001", "003") if values[tag]}
    dialect = dialects("other")[source.system].mapped(source.columns.mapping)
    catalogue = marc_numbers.namespace_of(record)
    dialect = replace(dialect, namespace=catalogue, local_id="003" not in control)
    item = dialect.record(place, among(values), "", {"marc": control})
    if isinstance(item, Record):
        if is_deleted:
            return Deletion((item.namespace, item.id))
        if "categories" not in source.columns.mapping:
            subjects = marc_subjects.of_fields(record.fields, unimarc=unimarc)
            item = replace(item, subjects=tuple(subjects))
        item = replace(
            _with_numbers(_with_former_reading(item, record, dialect, values), record, number),
            catalogue=catalogue,
            revision=marc_numbers.control(record, "005")[:16],
            marks=marc_subjects.marks_in(record.fields),
        )
    item = with_plain_text(item, name, values["650"] or values["606"])
    return Rejection(place, damage, item.text) if (damage := damage_of(record)) else item


def damage_of(record: Any) -> str:
    """Say why a record whose structure is sound can be neither loaded nor given tags."""
    if "331" in record and "245" not in record:
        return "its fields are MAB's; export it as MARC 21"
    # A note that was pasted in garbled does not cost the record.
    telling = (field for field in record.fields if field.tag[:1] in ("1", "2", "6"))
    text = " ".join(value for field in telling for _, value in field.subfields)
    return _DOUBLE_ENCODED if is_double_encoded(text) else ""


def _is_deleted(record: Any) -> bool:
    """Aleph says so in fields of its own."""
    states = ((field.tag, field.get("a", "").upper()) for field in record.get_fields("DEL", "STA"))
    return record.leader[5] == "d" or not {("DEL", "Y"), ("STA", "DELETED")}.isdisjoint(states)


def _with_numbers(item: Record, record: Any, number: marc_numbers.RecordNumber | None) -> Record:
    links = [*item.links, *([number.link] if number else [])]
    if control_number := marc_numbers.control(record, "001"):
        links.append((f"{CONTROL_NUMBER} {marc_numbers.namespace_of(record)}", control_number))
    item = replace(item, links=tuple(links), other_ids=marc_numbers.earlier_ids(record))
    if number is None or not item.made_up_id:
        return item
    return replace(item, namespace=number.identity[0], id=number.identity[1], local_id=True)


def _with_former_reading(item: Record, record: Any, dialect: Dialect, values: Values) -> Record:
    """Add what earlier releases made of the record, by which its stored paper is known."""

    def joined(tag: str, codes: str) -> list[str]:
        return [" ".join(map(clean, f.get_subfields(*codes))) for f in record.get_fields(tag)]

    titles = list(map(unpunctuated, joined("245", "abnp")))
    if titles and titles[0] != item.title:
        item = replace(item, former_title=titles[0])
    if not item.made_up_id:
        return item
    formerly = among(values | {"245": titles, "520": joined("520", "ab")})
    former = replace(dialect, catalogued=False).record(item.line, formerly, "")
    return replace(item, former_hash=former.id) if isinstance(former, Record) else item


def _by_people(record: Any) -> list[Any]:
    """What a machine wrote, kbq included, says nothing new of the work."""
    generated = marc_subjects.machine_notes(record.fields).keys()
    return [f for f in record.fields if not generated or generated.isdisjoint(links_of(f))]
