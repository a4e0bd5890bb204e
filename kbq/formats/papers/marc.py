"""A MARC 21 or UNIMARC record as a paper. `marc_records` reads the files."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeAlias

from kbq.formats.papers import marc_records
from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.fields import with_plain_text
from kbq.formats.papers.paths import among
from kbq.formats.papers.source import Source
from kbq.formats.papers.versions import marked
from kbq.records import Deletion, Item, Rejection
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
_NOT_GENERATED = _RELATED_RESOURCE = "2"  # indicators of 883 and of 856
_PARALLEL_TITLE = "1"  # the second indicator of 246
_AUTHORS = ("aut", "cre", "dis", "070")  # relator codes and the start of the terms
_ISBD_END = re.compile(r"(?:\s+[/:;=]|(?<![A-Z.])\.|,)$")
_YEAR = re.compile(r"[12]\d{3}")


def read_binary(source: Source) -> Iterator[Item]:
    source.unit = "record"
    return _items(marc_records.from_binary(source.lines), source)


def read_text(source: Source) -> Iterator[Item]:
    return _items(marc_records.from_text(source.lines), source)


def item_of(place: int, record: Any, source: Source) -> Item:
    """`record` is pymarc's."""
    source.system = "unimarc" if marc_records.is_unimarc(record) else "marc"
    values = (_unimarc_values if source.system == "unimarc" else _marc21_values)(record)
    control = {tag: values[tag][0] for tag in ("001", "003") if values[tag]}
    namespace = f"marc {control['003'][:50]}" if "003" in control else "marc"
    if record.leader[5] == "d" and "001" in control:
        return Deletion((namespace, control["001"]))
    dialect = dialects("other")[source.system].mapped(source.columns.mapping)
    dialect = replace(dialect, namespace=namespace, local_id="003" not in control)
    item = dialect.record(place, among(values), "", {"marc": control})
    return with_plain_text(item, control.get("001", ""), values["650"] or values["606"])


def _items(entries: Iterable[marc_records.Entry], source: Source) -> Iterator[Item]:
    for place, record, damage in entries:
        if record is None:
            yield with_plain_text(Rejection(place, damage, ""), "", [])
        else:
            yield item_of(place, record, source)


def _marc21_values(record: Any) -> _Values:
    # What a machine assigned, kbq included, must not come back as a label.
    provenance = (f for f in record.get_fields("883") if f.indicator1 != _NOT_GENERATED)
    generated = {link for field in provenance for link in _links(field)}
    values: _Values = defaultdict(list)
    for field in record.fields:
        if field.tag == "008":
            values["008"] += _YEAR.findall(field.data[7:11])
            values["008_language"].append(field.data[35:38])
        elif field.control_field:
            values[field.tag].append(clean(field.data))
        elif generated.isdisjoint(_links(field)):
            _add_field(values, field)
    return values


def _links(field: Any) -> list[str]:
    """$8 has a linking number, and may add a sequence number and a type."""
    return [re.split(r"[.\\]", one)[0].strip() for one in field.get_subfields("8")]


def _add_field(values: _Values, field: Any) -> None:
    # 880 repeats another field in its original script.
    tag = field.get("6", "")[:3] if field.tag == "880" else field.tag
    key = f"880_{tag}" if field.tag == "880" else tag
    parts = _parts(field, _SUBFIELDS.get(tag, "a"))
    if key == "650":
        parts = list(map(_unpunctuated, parts))
        values["650"].append(" -- ".join(parts))
        values["650_headings"] += parts[:1]
        values["650_ids"] += [re.sub(r"^\(.*?\)", "", one) for one in field.get_subfields("0")]
    elif tag == "520":
        values[key].append(" ".join(parts))
    elif tag in ("245", "242", "246"):
        if tag != "246" or field.indicator2 == _PARALLEL_TITLE:
            language = field.get("y") if tag == "242" else None
            values[key].append(marked(_unpunctuated(" ".join(parts)), language))
    elif key in ("260", "264"):
        values[key] += _YEAR.findall(" ".join(parts))
        values["publisher"] += map(_unpunctuated, _parts(field, "b"))
    elif key == "041":  # older records run their codes together
        values[key] += [part[:3] if part[:6].isalpha() else part for part in parts]
    elif key == "082":  # without the marks that show where a number may be cut short
        values[key] += [re.sub("[/']", "", part) for part in parts]
    elif (key, field.indicator2) != ("856", _RELATED_RESOURCE):
        values[key] += map(_unpunctuated, parts)
        if key in ("100", "110", "111") or (key in ("700", "710") and _is_author(field, "e4")):
            values["authors"] += map(_unpunctuated, parts)


def _unimarc_values(record: Any) -> _Values:
    values: _Values = defaultdict(list)
    for field in record.fields:
        tag = field.tag
        if field.control_field:
            # UNIMARC's 003 is the record's address, where MARC 21's names the catalogue.
            values[tag] += [clean(field.data)] * (tag != "003")
            continue
        parts = _parts(field, _UNIMARC_SUBFIELDS.get(tag, "a"))
        if tag == "200":
            title = ": ".join(map(_unpunctuated, _parts(field, "aehi")))
            values["200"].append(re.sub("<<|>>", "", title))  # around words that do not sort
            values["200_parallel"] += [one.lstrip("= ") for one in _parts(field, "d")]
        elif tag == "100":
            values["100"] += _YEAR.findall(field.get("a", "")[9:13])
        elif tag in ("210", "214"):
            values[tag] += _YEAR.findall(" ".join(parts))
            values["publisher"] += _parts(field, "c")
        elif tag in ("700", "701", "710", "711") or (tag == "702" and _is_author(field, "4")):
            values["authors"].append(", ".join(map(_unpunctuated, _parts(field, "ab"))))
        elif tag == "606":
            values["606"].append(" -- ".join(parts))
            values["606_headings"] += parts[:1]
        else:
            language = field.get("z") if tag in ("330", "510", "541") else None
            values[tag] += [marked(part, language) for part in parts]
    return values


def _is_author(field: Any, role_codes: str) -> bool:
    """An added entry may also be an editor, a supervisor, or the author of another work."""
    roles = [one.rpartition("/")[2].lower() for one in _parts(field, role_codes)]
    return not field.get("t") and (not roles or any(one.startswith(_AUTHORS) for one in roles))


def _parts(field: Any, codes: str) -> list[str]:
    return list(map(clean, field.get_subfields(*codes)))


def _unpunctuated(text: str) -> str:
    return _ISBD_END.sub("", text)
