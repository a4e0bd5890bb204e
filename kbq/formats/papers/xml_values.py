"""Finds the values that an XPath names in a record, as text."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from kbq.errors import InputError
from kbq.formats.papers.paths import Finder, keyed, name_of
from kbq.formats.papers.versions import marked
from kbq.formats.xml_stream import local_name

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_BLOCKS = frozenset(("p", "sec", "title", "br", "break", "list-item", "item", "td", "th", "li"))
# Footnote marks, and what repeats or merely accompanies the text.
_LEFT_OUT = frozenset(
    ("xref", "fn", "label", "object-id", "annotation", "contrib-group", "CopyrightInformation")
)
_HEADING = re.compile(r"\s*(abstract|summary|resum[eéo]n?|résumé|zusammenfassung)\W*", re.I)


def within(record: Any) -> Finder:
    """It takes the namespaces off the record's elements."""
    for element in record.iter("{*}*"):
        element.tag = local_name(element)

    def find(path: str) -> Iterator[str]:
        for found in _matches(record, path):
            if isinstance(found, str):
                yield str(found)
            elif text := _text(found).strip():
                yield marked(text, language_of(found))

    return find


def language_of(element: Any) -> str | None:
    """It may be said of the element, of one around it, or, in EPrints, by one beside it."""
    for one in (element, *element.iterancestors()):
        if language := one.get(_XML_LANG) or one.get("lang") or one.get("Language"):
            return str(language)
        if one.tag == "item" and (language := one.findtext("lang")):
            return str(language)
    return None


def person(element: Any) -> str:
    parts = {one.get("type") or local_name(one): "".join(one.itertext()) for one in element}
    return name_of(keyed(parts))


def _matches(record: Any, path: str) -> list[Any]:
    from lxml import etree

    try:
        found = _compiled(path)(record)
    except (etree.XPathError, ValueError) as error:
        raise InputError(f'"{path}" is no path to an XML element ({error}).') from error
    return found if isinstance(found, list) else [str(found)]


@lru_cache(maxsize=1000)
def _compiled(path: str) -> Any:
    from lxml import etree

    return etree.XPath(path)


def _text(element: Any) -> str:
    spell = _SPELT_OUT.get(element.tag) if len(element) else None
    return (spell and spell(element)) or _running_text(element)


def _running_text(element: Any) -> str:
    parts = [element.text or ""]
    for child in element:
        text = "" if _is_left_out(child) else _running_text(child)
        parts += [f" {text} " if child.tag in _BLOCKS else text, child.tail or ""]
    return "".join(parts)


def _is_left_out(child: Any) -> bool:
    if child.tag == "tex-math":
        return bool(child.getparent().find("math") is not None)
    is_first = child.tag == "title" and child.getparent().tag in ("abstract", "trans-abstract")
    return child.tag in _LEFT_OUT or bool(is_first and _HEADING.fullmatch(child.text or ""))


def _mods_title(element: Any) -> str:
    before = {"nonSort": "", "title": " ", "subTitle": ": ", "partNumber": ". ", "partName": ". "}
    title = ""
    for part in element.iterchildren(*before):
        gap = "" if part.tag == "title" and title.endswith(("'", "’", "-")) else before[part.tag]
        if text := _running_text(part).strip():
            title = title.rstrip(" :/.") + gap + text if title else text
    return title


def _name(element: Any) -> str:
    untyped = (_running_text(one) for one in element.iterfind("namePart") if not one.get("type"))
    return ", ".join(untyped) or person(element)


def _date(element: Any) -> str:
    parts = {str(one.tag).lower(): (one.text or "").strip() for one in element}
    numbers = [parts.get(name, "") for name in ("year", "month", "day")]
    known = numbers[: numbers.index("")] if "" in numbers else numbers
    return "-".join(known) or parts.get("medlinedate", "")


def _sections(element: Any) -> str:
    """With their labels, as MEDLINE's text has them."""
    labelled = ((one.get("Label"), _running_text(one)) for one in element.iter("AbstractText"))
    return " ".join(
        f"{label}: {text}" if label and label != "UNLABELLED" else text for label, text in labelled
    )


_SPELT_OUT: dict[str, Callable[[Any], str]] = {
    "titleInfo": _mods_title,
    **dict.fromkeys(("name", "agent", "Author"), _name),
    **dict.fromkeys(("pub-date", "PubDate", "ArticleDate"), _date),
    **dict.fromkeys(("Abstract", "OtherAbstract"), _sections),
}
