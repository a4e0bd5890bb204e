"""Papers in XML. A record is known by its element, whatever service has wrapped it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from typing import Any

from kbq.formats import xml_records, xml_stream
from kbq.formats.papers import (
    dspace,
    headers,
    marc,
    marc_records,
    onix,
    paths,
    pica,
    pica_records,
    stated_subjects,
)
from kbq.formats.papers.dialects import Dialect, dialects
from kbq.formats.papers.fields import with_plain_text
from kbq.formats.papers.paths import among, language_of, person
from kbq.formats.papers.source import InputFile
from kbq.formats.papers.versions import marked
from kbq.formats.xml_records import IllFormed
from kbq.formats.xml_stream import local_name, text_of
from kbq.records import Deletion, Item, Record, Rejection
from kbq.subjects import texts
from kbq.text import UnknownFormatError, clean

_DUBLIN_CORE = ("dc", "qualifieddc")
_MOST_UNKNOWN = 100  # records at a file's start, before its format is taken to be unknown
_DIVIDED_ARCHIVES = (
    "physics",
    "astro-ph",
    "cond-mat",
    "nlin",
    "cs",
    "math",
    "stat",
    "q-bio",
    "q-fin",
    "eess",
    "econ",
)
_LISTS = ("keywords", "subjects")
_ELEMENTS = {
    "doi": "identifier",
    "descriptions": "description",
    "date": "date",
    "language": "language",
    "authors": "creator",
    "source": "ispartof",
    "publisher": "publisher",
    **dict.fromkeys(("keywords", "terms", "categories"), "subject"),
}
_ID = re.compile(r"""(?:[<:]identifier|tag=["']001["'])>\s*([^<>]{1,200})<""")
_NO_TEXT = with_plain_text(Rejection(0, "", ""), "", []).text
_NOT_ABSTRACT = re.compile(r"\s*Comments?:")


def read(source: InputFile) -> Iterator[Item]:
    names = {"record", "dim", "dublin_core", "DeleteCitation", *_DUBLIN_CORE, *_by_element()}
    unknown: list[Item] | None = []
    for element in xml_records.records(source.lines, names):
        if isinstance(element, IllFormed):
            items, stray = [], rejection_of(element)
        else:
            cause = f"<{local_name(element)}> holds no record of a known format"
            stray = Rejection(element.sourceline, cause, _NO_TEXT)
            items = _items_of(element, source)
            if not items and unknown is not None:
                if len(unknown) >= _MOST_UNKNOWN:
                    break
                unknown.append(stray)
                continue
        yield from (*(unknown or ()), *(items or [stray]))
        unknown = None
    if unknown is not None:
        root = xml_stream.root_of(source.lines)
        kind = "a web page" if root.lower() == "html" else f"XML whose root is <{root}>"
        raise UnknownFormatError(f"this is {kind}, with no records that kbq knows.")


def rejection_of(record: IllFormed) -> Rejection:
    named = _ID.search(record.text)
    name = clean(named[1]) if named else ""
    cause = f"{name or 'it'} is not well-formed XML ({record.cause}); mend it at its source"
    return Rejection(record.line, cause, with_plain_text(Rejection(0, "", ""), name, []).text)


def _items_of(element: Any, source: InputFile) -> list[Item]:
    if local_name(element) == "DeleteCitation":  # of PubMed's daily files
        return [Deletion(("pubmed", clean(text_of(pmid)))) for pmid in element]
    if local_name(element) != "record" and (works := _contents(element, source)):
        return works
    return [item] if (item := item_of(element, source)) else []


def item_of(record: Any, source: InputFile) -> Item | None:
    """An OAI-PMH header, where there is one, names the record."""
    header = record.find("{*}header") if local_name(record) == "record" else None
    if header is None:
        return _content(record, source) or _flat(record, source)
    identifier = clean(header.findtext("{*}identifier", ""))
    if header.get("status") == "deleted":
        return Deletion(("oai", identifier))
    metadata = record.find("{*}metadata/*")
    item = None if metadata is None else _content(metadata, source)
    sets = [clean(text_of(spec)) for spec in header.iterfind("{*}setSpec")]
    if isinstance(item, Record) and identifier:
        # A harvest may lag behind the catalogue, so it does not speak for that.
        item = replace(stated_subjects.with_sets(item, sets), catalogue=None)
        return replace(
            item, id=identifier, namespace="oai", local_id=False, former_id=None, former_hash=None
        )
    if isinstance(item, Deletion) and identifier:
        return Deletion(("oai", identifier))
    fields = None if metadata is None else next(metadata.iter("{*}dc"), metadata)
    return item or _dublin_core_item(record.sourceline, fields, identifier, sets, source)


def _content(wrapper: Any, source: InputFile) -> Item | None:
    return next(iter(_contents(wrapper, source)), None)


def _contents(wrapper: Any, source: InputFile) -> list[Item]:
    """Read the first element, from the wrapper down, that is a record of a nested format."""
    for element in wrapper.iter("{*}*"):
        name, line = local_name(element), element.sourceline
        if name == "record" and pica_records.is_element(element):
            return [pica.item_of(line, pica_records.from_element(element), source)]
        if name == "record" and marc_records.is_element(element):
            return [marc.item_of(line, marc_records.from_element(element), source)]
        if dspace.holds_item(element):
            return [_mendable(dspace.from_element(element, source))]
        for dialect in _by_element().get(name, ()):
            if _fits(element, dialect):
                source.system = dialect.name
                works = paths.works_in(element, dialect.works, dialect.tags)
                return [_work(work, dialect, source) for work in works]
    return []


def _work(element: Any, dialect: Dialect, source: InputFile) -> Item:
    find, mapping = paths.within(element), source.columns.mapping
    first = {
        name: [text for path in dialect.fields[name] for text in find(path)][:1]
        for name in ("deleted", "id")
        if "deleted" in dialect.fields
    }
    if first and all(first.values()):
        return Deletion((dialect.name, clean(first["id"][0])))
    item = dialect.mapped(mapping).record(element.sourceline, find, "")
    if isinstance(item, Record) and dialect.name == "onix" and "categories" not in mapping:
        item = onix.with_subjects(item, element)
    return _mendable(item)


def _flat(wrapper: Any, source: InputFile) -> Item | None:
    named = (element for element in wrapper.iter("{*}*") if local_name(element) in _DUBLIN_CORE)
    fields = next(named, wrapper if wrapper.find("{*}title") is not None else None)
    if fields is None or local_name(fields) not in ("record", *_DUBLIN_CORE):
        return None
    return _dublin_core_item(wrapper.sourceline, fields, "", (), source)


def _fits(element: Any, dialect: Dialect) -> bool:
    marks = (path for _, either in dialect.marks for path in either.split(" | "))
    steps = ("/".join(s if s == "." else f"{{*}}{s}" for s in path.split("/")) for path in marks)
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


def _dublin_core_item(
    line: int, fields: Any, identifier: str, sets: Sequence[str], source: InputFile
) -> Record | Rejection:
    """Read Dublin Core, or another flat list of elements such as arXiv's.

    The identifier and the sets are those of an OAI-PMH header, if there is one.
    """
    values: defaultdict[str, list[str]] = defaultdict(list, oai_identifier=[identifier])
    for field in () if fields is None else fields.iterchildren("{*}*"):
        name = local_name(field).lower()
        if name == "authors" and len(field):
            found = [person(author) if len(author) else text_of(author) for author in field]
        else:
            listed = field if name in _LISTS and len(field) else [field]
            found = [marked(text_of(member), language_of(member)) for member in listed]
        values[name] += found
    ids = values["categories"] or _arxiv_categories(sets)
    from_arxiv = identifier.startswith("oai:arXiv.org:")
    if from_arxiv and (values["categories"] or _say_all(sets)):
        source.system, values["categories"] = "oai-arxiv", ids
        values["description"] = values["description"][:1]  # the others are comments
    else:
        source.system, values["categories"] = "dublin-core", ids if from_arxiv else []
        _add_usual_names(values)
        _put_best_first(values)
    dialect = dialects("other")[source.system].mapped(source.columns.mapping)
    item = dialect.record(line, among(values), "")
    item = stated_subjects.with_sets(item, sets) if isinstance(item, Record) else item
    return with_plain_text(item, identifier, [*values["categories"], *values["subject"]])


def _add_usual_names(values: defaultdict[str, list[str]]) -> None:
    """A database's dump, or DOAJ's XML, names its elements as a table does its columns."""
    read = set(chain.from_iterable(dialects("other")["dublin-core"].fields.values()))
    meant = [(meaning, name) for name in values.keys() - read for meaning in headers.meanings(name)]
    for (field, _), name in sorted(meant, key=lambda pair: (pair[0].rank, pair[1])):
        if field in _ELEMENTS:
            values[_ELEMENTS[field]] += values[name]


def _arxiv_categories(sets: Sequence[str]) -> list[str]:
    """The primary comes first. The set cs:cs:LG is cs.LG, and physics:quant-ph is quant-ph."""
    ids = (".".join(spec.split(":")[1:]) for spec in sets if ":" in spec)
    return [category for category in ids if category not in _DIVIDED_ARCHIVES]


def _say_all(sets: Sequence[str]) -> bool:
    """Older replies have sets such as "cs", and the categories only by name, as subjects."""
    ids = _arxiv_categories(sets)
    return bool(ids) and (len(ids) == len(sets) or any("." in category for category in ids))


def _put_best_first(values: defaultdict[str, list[str]]) -> None:
    # Notes on extent, funding and thesis come as descriptions too, and the abstract is the longest.
    descriptions = sorted(values["abstract"] or values["description"], key=len, reverse=True)
    abstracts = [text for text in descriptions if not _NOT_ABSTRACT.match(text)]
    values["description"] = abstracts or descriptions[:1]
    # DSpace lists the dates of deposit, with their times, before the date of issue.
    values["date"].sort(key=lambda date: "T" in date)
