"""MARC 21 records, in ISO 2709 (UTF-8 or MARC-8) and in MARCXML."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from kbq.formats import xml_stream
from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.fields import with_plain_text
from kbq.formats.papers.source import Source
from kbq.formats.xml_stream import text_of
from kbq.records import Deletion, Item, Rejection
from kbq.text import DAMAGE, MAX_RECORD_CHARACTERS, CutOffError, Lines, clean, too_long

_LEADER = re.compile(rb"\d{5}[a-z ].{6}\d{5}.{7}\d{12}", re.DOTALL)
_BETWEEN_RECORDS = b"\xef\xbb\xbf\r\n \x00\x1a"
_END = b"\x1d"
_SUBFIELDS = {"245": "abnp", "520": "ab", "856": "u", "260": "c", "264": "c", "650": "avxyz"}
_NOT_GENERATED = _RELATED_RESOURCE = "2"  # indicators of 883 and of 856
_ISBD_END = re.compile(r"(?:\s+[/:;=]|(?<![A-Z.])\.|,)$")


def is_binary(lines: Lines) -> bool:
    return bool(_LEADER.match(lines.start.lstrip(_BETWEEN_RECORDS)))


def is_xml(lines: Lines) -> bool:
    return xml_stream.is_xml(lines) and bool(
        re.search(r"MARC21|[<:]leader>|[<:]datafield ", lines.head)
    )


def read_binary(source: Source) -> Iterator[Item]:
    import pymarc

    source.unit = "record"
    for number, data in enumerate(_split(source.lines), 1):
        try:
            # Many systems write UTF-8 without saying so in the leader.
            utf8 = not data.isascii() and data.decode(errors="ignore").encode() == data
            record = pymarc.Record(data, force_utf8=utf8, hide_utf8_warnings=True)
        except Exception as error:  # pymarc raises its own errors and Python's alike
            cause = f"the record is damaged or cut off ({error})"
            yield with_plain_text(Rejection(number, cause, ""), "", [])
        else:
            yield _item(number, record, source)


def read_xml(source: Source) -> Iterator[Item]:
    return (from_element(one, source) for one in xml_stream.elements(source.lines, ["record"]))


def from_element(element: Any, source: Source) -> Item:
    import pymarc

    # Some services wrap each MARC record in a `record` of their own.
    element = next(element.iterdescendants("{*}record"), element)
    record = pymarc.Record()
    record.leader = pymarc.Leader(element.findtext("{*}leader", "").ljust(24)[:24])
    for field in element.iterchildren("{*}controlfield", "{*}datafield"):
        subfields = [pymarc.Subfield(one.get("code", ""), text_of(one)) for one in field]
        indicators = pymarc.Indicators(field.get("ind1", " "), field.get("ind2", " "))
        tag = field.get("tag", "")
        record.add_field(pymarc.Field(tag, indicators, subfields, text_of(field)))
    return _item(element.sourceline, record, source)


def _split(lines: Lines) -> Iterator[bytes]:
    """At the terminators, since a wrong length in one leader would cost every later record."""
    rest = b""
    try:
        while chunk := lines.raw.read(1 << 20):
            *records, rest = (rest + chunk).split(_END)
            yield from (record.lstrip(_BETWEEN_RECORDS) + _END for record in records)
            if len(rest) > MAX_RECORD_CHARACTERS:
                raise too_long("a record")
    except DAMAGE as error:
        raise CutOffError(0, error) from error
    if rest.strip(_BETWEEN_RECORDS):
        yield rest


def _item(number: int, record: Any, source: Source) -> Item:
    # What a machine assigned, kbq included, must not come back as a label.
    provenance = (f for f in record.get_fields("883") if f.indicator1 != _NOT_GENERATED)
    generated = {link for field in provenance for link in _links(field)}
    values: defaultdict[str, list[str]] = defaultdict(list)
    for field in record.fields:
        if field.control_field:
            values[field.tag].append(clean(field.data[7:11] if field.tag == "008" else field.data))
        elif generated.isdisjoint(_links(field)):
            _add_field(values, field)
    values["008"] = [year for year in values["008"] if re.fullmatch(r"[12]\d{3}", year)]
    values["520"] = [" ".join(values["520"])]
    control = {tag: values[tag][0] for tag in ("001", "003") if values[tag]}
    namespace = f"marc {control['003'][:50]}" if "003" in control else "marc"
    if record.leader[5] == "d" and "001" in control:
        return Deletion((namespace, control["001"]))
    dialect = replace(dialects()["marc"], namespace=namespace, local_id="003" not in control)
    item = dialect.mapped(source.columns.mapping).record(number, values, "", {"marc": control})
    return with_plain_text(item, control.get("001", ""), values["650"])


def _links(field: Any) -> list[str]:
    """$8 has a linking number, and may add a sequence number and a type."""
    return [re.split(r"[.\\]", one)[0].strip() for one in field.get_subfields("8")]


def _add_field(values: defaultdict[str, list[str]], field: Any) -> None:
    parts = list(map(clean, field.get_subfields(*_SUBFIELDS.get(field.tag, "a"))))
    if field.tag == "650":
        parts = [_ISBD_END.sub("", part) for part in parts]
        values["650"].append(" -- ".join(parts))
        values["650_headings"] += parts[:1]
        values["650_ids"] += [re.sub(r"^\(.*?\)", "", one) for one in field.get_subfields("0")]
    elif field.tag in ("245", "520"):
        text = " ".join(parts)
        values[field.tag].append(_ISBD_END.sub("", text) if field.tag == "245" else text)
    elif field.tag in ("260", "264"):
        values[field.tag] += re.findall(r"[12]\d{3}", " ".join(parts))
    elif field.tag == "082":  # without the marks that show where a number may be cut short
        values[field.tag] += [re.sub("[/']", "", part) for part in parts]
    elif (field.tag, field.indicator2) != ("856", _RELATED_RESOURCE):
        values[field.tag] += [_ISBD_END.sub("", part) for part in parts]
