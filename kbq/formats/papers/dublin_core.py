"""Dublin Core, and the other flat lists of elements that repositories offer, such as arXiv's."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

from kbq.formats.papers import headers
from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.fields import with_plain_text
from kbq.formats.papers.paths import among
from kbq.formats.papers.source import Source
from kbq.formats.papers.versions import marked
from kbq.formats.papers.xml_values import language_of, person
from kbq.formats.xml_stream import local_name, text_of
from kbq.records import Record, Rejection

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
    **dict.fromkeys(("keywords", "terms", "categories"), "subject"),
}
_NOT_ABSTRACT = re.compile(r"\s*Comments?:")


def item_of(
    line: int, fields: Any, identifier: str, sets: Sequence[str], source: Source
) -> Record | Rejection:
    """The identifier and the sets are those of an OAI-PMH header, if there is one."""
    values: defaultdict[str, list[str]] = defaultdict(list, oai_identifier=[identifier])
    for field in () if fields is None else fields.iterchildren("{*}*"):
        name = local_name(field).lower()
        if name == "authors" and len(field):
            texts = [person(one) if len(one) else text_of(one) for one in field]
        else:
            listed = field if name in _LISTS and len(field) else [field]
            texts = [marked(text_of(one), language_of(one)) for one in listed]
        values[name] += texts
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
    return with_plain_text(item, identifier, [*values["categories"], *values["subject"]])


def _add_usual_names(values: defaultdict[str, list[str]]) -> None:
    """A database's dump, or DOAJ's XML, names its elements as a table does its columns."""
    read = set(chain.from_iterable(dialects("other")["dublin-core"].fields.values()))
    meant = [(one, name) for name in values.keys() - read for one in headers.meanings(name)]
    for (field, _), name in sorted(meant, key=lambda pair: (pair[0].rank, pair[1])):
        if field in _ELEMENTS:
            values[_ELEMENTS[field]] += values[name]


def _arxiv_categories(sets: Sequence[str]) -> list[str]:
    """The primary comes first. The set cs:cs:LG is cs.LG, and physics:quant-ph is quant-ph."""
    ids = (".".join(one.split(":")[1:]) for one in sets if ":" in one)
    return [one for one in ids if one not in _DIVIDED_ARCHIVES]


def _say_all(sets: Sequence[str]) -> bool:
    """Older replies have sets such as "cs", and the categories only by name, as subjects."""
    ids = _arxiv_categories(sets)
    return bool(ids) and (len(ids) == len(sets) or any("." in one for one in ids))


def _put_best_first(values: defaultdict[str, list[str]]) -> None:
    # Notes on extent, funding and thesis come as descriptions too, and the abstract is the longest.
    descriptions = sorted(values["abstract"] or values["description"], key=len, reverse=True)
    abstracts = [one for one in descriptions if not _NOT_ABSTRACT.match(one)]
    values["description"] = abstracts or descriptions[:1]
    # DSpace lists the dates of deposit, with their times, before the date of issue.
    values["date"].sort(key=lambda date: "T" in date)
