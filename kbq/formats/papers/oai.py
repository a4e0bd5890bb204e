"""OAI-PMH replies with Dublin Core or MARCXML records."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

from kbq.errors import InputError
from kbq.formats import xml_stream
from kbq.formats.papers import marc
from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.fields import with_plain_text
from kbq.formats.papers.source import Source
from kbq.formats.xml_stream import local_name, text_of
from kbq.records import Deletion, Item, Record
from kbq.text import Lines, clean

_NOT_ABSTRACT = re.compile(r"\s*Comments?:")


class ProtocolError(InputError):
    def __init__(self, code: str, message: str) -> None:
        self.code = code
        super().__init__(f"the repository answered {code} ({message[:200] or 'no details'}).")


@dataclass
class Reply:
    """What a reply says besides its records, once they have been read."""

    date: str = ""
    token: str = ""
    is_oai: bool = False


def recognises(lines: Lines) -> bool:
    return xml_stream.is_xml(lines) and bool(re.search("OAI-PMH|oai_dc", lines.head))


def read(source: Source, reply: Reply | None = None) -> Iterator[Item]:
    reply = reply or Reply()
    wanted = ("record", "dc", "responseDate", "resumptionToken", "error")
    for element in xml_stream.elements(source.lines, wanted):
        match local_name(element):
            case "responseDate":
                reply.date, reply.is_oai = clean(text_of(element)), True
            case "resumptionToken":
                reply.token = text_of(element).strip()
            case "error" if element.get("code") != "noRecordsMatch":
                raise ProtocolError(clean(element.get("code", "")), clean(text_of(element)))
            case "record" | "dc":
                yield _item(element, source)


def _item(record: Any, source: Source) -> Item:
    identifier = clean(record.findtext("{*}header/{*}identifier", ""))
    if record.find("{*}header[@status='deleted']") is not None:
        return Deletion(("oai", identifier))
    if (embedded := record.find("{*}metadata//{*}record")) is not None:
        item = marc.from_element(embedded, source)
        if isinstance(item, Record) and identifier:
            return replace(item, id=identifier, namespace="oai", local_id=False)
        return item
    fields = record if local_name(record) == "dc" else record.find("{*}metadata/*")
    values: defaultdict[str, list[str]] = defaultdict(list, oai_identifier=[identifier])
    for field in () if fields is None else fields.iterchildren("{*}*"):
        values[local_name(field).lower()].append(text_of(field))
    if identifier.startswith("oai:arXiv.org:") and (ids := values["categories"] or _sets(record)):
        dialect, values["categories"] = dialects()["oai-arxiv"], ids
    else:
        dialect = dialects()["oai"]
        _put_best_first(values)
    item = dialect.mapped(source.columns.mapping).record(record.sourceline, values, "")
    return with_plain_text(item, identifier, values["categories"] or values["subject"])


def _sets(record: Any) -> list[str]:
    """arXiv's categories, the primary first: the set cs:cs:LG is cs.LG."""
    sets = (clean(text_of(one)).split(":") for one in record.iterfind("{*}header/{*}setSpec"))
    return [".".join(parts[1:]) for parts in sets if len(parts) == 3]


def _put_best_first(values: defaultdict[str, list[str]]) -> None:
    # Notes on extent, funding and thesis come as descriptions too, and the abstract is the longest.
    descriptions = values["abstract"] or values["description"]
    values["description"] = sorted(
        descriptions, key=lambda one: (bool(_NOT_ABSTRACT.match(one)), -len(one))
    )
    # DSpace lists the dates of deposit, with their times, before the date of issue.
    values["date"].sort(key=lambda date: "T" in date)
