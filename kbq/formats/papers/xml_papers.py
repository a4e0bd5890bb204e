"""Papers in XML. A record is known by its element, whatever service has wrapped it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

from kbq.formats import xml_stream
from kbq.formats.papers import dspace, dublin_core, marc, marc_records, xml_values
from kbq.formats.papers.dialects import Dialect, dialects
from kbq.formats.papers.fields import with_plain_text
from kbq.formats.papers.source import Source
from kbq.formats.xml_stream import local_name, text_of
from kbq.records import Deletion, Item, Record, Rejection
from kbq.subjects import texts
from kbq.text import UnknownFormatError, clean

_DUBLIN_CORE = ("dc", "qualifieddc")
_MOST_UNKNOWN = 100  # records at a file's start, before its format is taken to be unknown


def read(source: Source) -> Iterator[Item]:
    names = {"record", "dim", "dublin_core", "DeleteCitation", *_DUBLIN_CORE, *_by_element()}
    unknown: list[Item] | None = []
    for element in xml_stream.elements(source.lines, names):
        if local_name(element) == "DeleteCitation":  # of PubMed's daily files
            items: list[Item] = [Deletion(("pubmed", clean(text_of(one)))) for one in element]
        elif item := item_of(element, source):
            items = [item]
        else:
            cause = f"<{local_name(element)}> holds no record of a known format"
            stray = with_plain_text(Rejection(element.sourceline, cause, ""), "", [])
            if unknown is not None and len(unknown) >= _MOST_UNKNOWN:
                break
            if unknown is not None:
                unknown.append(stray)
                continue
            items = [stray]
        yield from (*(unknown or ()), *items)
        unknown = None
    if unknown is not None:
        root = xml_stream.root_of(source.lines)
        kind = "a web page" if root.lower() == "html" else f"XML whose root is <{root}>"
        raise UnknownFormatError(f"this is {kind}, with no records that kbq knows.")


def item_of(record: Any, source: Source) -> Item | None:
    """An OAI-PMH header, where there is one, names the record."""
    header = record.find("{*}header") if local_name(record) == "record" else None
    if header is None:
        return _content(record, source) or _flat(record, source)
    identifier = clean(header.findtext("{*}identifier", ""))
    if header.get("status") == "deleted":
        return Deletion(("oai", identifier))
    metadata = record.find("{*}metadata/*")
    item = None if metadata is None else _content(metadata, source)
    if isinstance(item, Record) and identifier:
        # A harvest may lag behind the catalogue, so it does not speak for that.
        item = replace(item, catalogue=None)
        return replace(item, id=identifier, namespace="oai", local_id=False, former_id=None)
    if isinstance(item, Deletion) and identifier:
        return Deletion(("oai", identifier))
    sets = [clean(text_of(one)) for one in header.iterfind("{*}setSpec")]
    fields = None if metadata is None else next(metadata.iter("{*}dc"), metadata)
    return item or dublin_core.item_of(record.sourceline, fields, identifier, sets, source)


def _content(wrapper: Any, source: Source) -> Item | None:
    """Of the first element, from the wrapper down, that is a record of a nested format."""
    for element in wrapper.iter("{*}*"):
        name, line = local_name(element), element.sourceline
        if name == "record" and marc_records.is_element(element):
            return marc.item_of(line, marc_records.from_element(element), source)
        if dspace.holds_item(element):
            return _mendable(dspace.from_element(element, source))
        for dialect in _by_element().get(name, ()):
            if _fits(element, dialect):
                source.system, find = dialect.name, xml_values.within(element)
                return _mendable(dialect.mapped(source.columns.mapping).record(line, find, ""))
    return None


def _flat(wrapper: Any, source: Source) -> Item | None:
    named = (one for one in wrapper.iter("{*}*") if local_name(one) in _DUBLIN_CORE)
    fields = next(named, wrapper if wrapper.find("{*}title") is not None else None)
    if fields is None or local_name(fields) not in ("record", *_DUBLIN_CORE):
        return None
    return dublin_core.item_of(wrapper.sourceline, fields, "", (), source)


def _fits(element: Any, dialect: Dialect) -> bool:
    paths = (path for _, either in dialect.marks for path in either.split(" | "))
    steps = ("/".join(s if s == "." else f"{{*}}{s}" for s in path.split("/")) for path in paths)
    return any(element.find(path) is not None for path in steps)


def _mendable(item: Record | Rejection) -> Record | Rejection:
    if isinstance(item, Record):
        return with_plain_text(item, item.id, texts(item.subjects or ()))
    return with_plain_text(item, "", [])


@cache
def _by_element() -> dict[str, list[Dialect]]:
    found: dict[str, list[Dialect]] = {}
    for dialect in dialects("xml").values():
        for name, _ in dialect.marks:
            found.setdefault(name, []).append(dialect)
    return found
