"""A MARC 21 or UNIMARC record as a paper. `marc_records` reads the files."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

from kbq.formats.papers import marc_records, marc_subjects
from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.fields import with_plain_text
from kbq.formats.papers.marc_subjects import links_of, unpunctuated
from kbq.formats.papers.paths import among
from kbq.formats.papers.source import InputFile
from kbq.formats.papers.versions import marked
from kbq.records import BIBLIONUMBER, CONTROL_NUMBER, Deletion, Identity, Item, Record, Rejection
from kbq.text import clean

_Values: TypeAlias = defaultdict[str, list[str]]  # under the keys of systems/other.toml

_SUBFIELDS = {
    "245": "abnp",
    "242": "abnp",
    "246": "ab",
    "520": "ab",
    "650": "avxyz",
    "260": "c",
    "264": "c",
    "773": "t",
    "856": "u",
}
_UNIMARC_SUBFIELDS = {"606": "ajxyz", "210": "d", "214": "d", "461": "t", "463": "t", "856": "u"}
_RELATED_RESOURCE = "2"  # the second indicator of 856
_PARALLEL_TITLE = "1"  # the second indicator of 246
_AUTHORS = ("aut", "cre", "dis", "070")  # relator codes and the start of the terms
_YEAR = re.compile(r"[12]\d{3}")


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
    values = (_unimarc_values if unimarc else _marc21_values)(fields)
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


def _marc21_values(fields: Iterable[Any]) -> _Values:
    values: _Values = defaultdict(list)
    for field in fields:
        if field.tag == "008":
            values["008"] += _YEAR.findall(field.data[7:11])
            values["008_language"].append(field.data[35:38])
        elif field.control_field:
            values[field.tag].append(clean(field.data))
        else:
            _add_field(values, field)
    return values


def _add_field(values: _Values, field: Any) -> None:
    # 880 repeats another field in its original script.
    tag = field.get("6", "")[:3] if field.tag == "880" else field.tag
    key = f"880_{tag}" if field.tag == "880" else tag
    parts = _parts(field, _SUBFIELDS.get(tag, "a"))
    if key == "650":
        values["650"].append(" -- ".join(map(unpunctuated, parts)))
    elif tag == "520":
        values[key].append(" ".join(parts))
    elif tag in ("245", "242", "246"):
        if tag != "246" or field.indicator2 == _PARALLEL_TITLE:
            language = field.get("y") if tag == "242" else None
            values[key].append(marked(unpunctuated(" ".join(parts)), language))
    elif key in ("260", "264"):
        values[key] += _YEAR.findall(" ".join(parts))
        values["publisher"] += map(unpunctuated, _parts(field, "b"))
    elif key == "041":  # older records run their codes together
        values[key] += [part[:3] if part[:6].isalpha() else part for part in parts]
    elif key == "082":  # without the marks that show where a number may be cut short
        values[key] += [re.sub("[/']", "", part) for part in parts]
    elif (key, field.indicator2) != ("856", _RELATED_RESOURCE):
        values[key] += map(unpunctuated, parts)
        if key in ("100", "110", "111") or (key in ("700", "710") and _is_author(field, "e4")):
            is_body = key in ("110", "710")
            values["authors"] += [_body(field)] if is_body else map(unpunctuated, parts)


def _body(field: Any) -> str:
    """Name a corporate author with its subordinate units, whether or not they are punctuated."""
    units = filter(None, map(unpunctuated, _parts(field, "ab")))
    return ". ".join(units).replace(".. ", ". ")


def _unimarc_values(fields: Iterable[Any]) -> _Values:
    values: _Values = defaultdict(list)
    for field in fields:
        tag = field.tag
        if field.control_field:
            values[tag] += [] if tag == "003" else [clean(field.data)]
            continue
        parts = _parts(field, _UNIMARC_SUBFIELDS.get(tag, "a"))
        if tag == "200":
            title = ": ".join(map(unpunctuated, _parts(field, "aehi")))
            values["200"].append(re.sub("<<|>>", "", title))  # around words that do not sort
            values["200_parallel"] += [title.lstrip("= ") for title in _parts(field, "d")]
        elif tag == "100":
            values["100"] += _YEAR.findall(field.get("a", "")[9:13])
        elif tag in ("210", "214"):
            values[tag] += _YEAR.findall(" ".join(parts))
            values["publisher"] += _parts(field, "c")
        elif tag in ("700", "701", "710", "711") or (tag == "702" and _is_author(field, "4")):
            values["authors"].append(", ".join(map(unpunctuated, _parts(field, "ab"))))
        elif tag == "606":
            values["606"].append(" -- ".join(parts))
        else:
            language = field.get("z") if tag in ("330", "510", "541") else None
            values[tag] += [marked(part, language) for part in parts]
    return values


def _is_author(field: Any, role_codes: str) -> bool:
    """An added entry may also be an editor, a supervisor, or the author of another work."""
    roles = [relator.rpartition("/")[2].lower() for relator in _parts(field, role_codes)]
    return not field.get("t") and (not roles or any(role.startswith(_AUTHORS) for role in roles))


def _parts(field: Any, codes: str) -> list[str]:
    return list(map(clean, field.get_subfields(*codes)))
