"""Finds the values that a path of systems/README.md names, in nested objects or in XML."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any

from kbq.errors import InputError
from kbq.formats.papers import stated_subjects
from kbq.formats.papers.versions import marked
from kbq.formats.tables.rows import column_key
from kbq.formats.xml_stream import local_name

Finder = Callable[[str], Iterable[str]]  # from a path to its values

_VARIANT = re.compile(r"\[[^\[]*\]$")  # DSpace adds a language to a column's name
_FAMILY = ("family", "familyname", "family_name", "lastname", "last_name", "surname", "keyname")
_GIVEN = (
    *("given", "givenname", "given_name", "given_names"),
    *("firstname", "first_name", "forename", "forenames", "initials"),
)
_NAMES = (
    *("name", "full_name", "fullname", "display_name", "literal", "collectivename"),
    *("label", "title", "term", "mesh_heading", "tag", "value", "text", "code", "uri", "id"),
)
_LANGUAGE_ATTRIBUTES = (
    "{http://www.w3.org/XML/1998/namespace}lang",
    "lang",
    "Language",
    "language",
    "locale",
)
_BLOCKS = frozenset(("p", "sec", "title", "br", "break", "list-item", "item", "td", "th", "li"))
# Footnote marks, and what repeats or merely accompanies the text.
_LEFT_OUT = frozenset(
    ("xref", "fn", "label", "object-id", "annotation", "contrib-group", "CopyrightInformation")
)
_HEADING = re.compile(r"\s*(abstract|summary|resum[eéo]n?|résumé|zusammenfassung)\W*", re.I)


@lru_cache(maxsize=2000)
def key_of(name: str) -> str:
    return _VARIANT.sub("", column_key(name))


def keyed(value: Mapping[str, Any]) -> dict[str, Any]:
    return {key_of(key): item for key, item in value.items()}


def among(values: Mapping[str, Any]) -> Finder:
    """`values` is keyed by `key_of`."""
    return lambda path: _found(values, (path,) if path in values else _steps(path))


def name_of(parts: Mapping[str, Any]) -> str:
    """Name what an object stands for: a person as "Family, Given", or a subject."""

    def first(keys: Iterable[str]) -> str:
        return next((text for key in keys if isinstance(text := parts.get(key), str) and text), "")

    if family := first(_FAMILY):
        return f"{family}, {given}" if (given := first(_GIVEN)) else family
    # Of a concept, the URI outlasts the label.
    return ("label" in parts and first(["uri"])) or first(_NAMES)


@lru_cache(maxsize=2000)
def _steps(path: str) -> tuple[str, ...]:
    return tuple(path.split("/"))


def _found(values: Mapping[str, Any], steps: tuple[str, ...]) -> Iterator[str]:
    key, _, condition = (steps[0], "", "") if steps[0] in values else steps[0].partition("?")
    if not (value := values.get(key)):
        return
    if key in _KEY_READERS:
        value = _KEY_READERS[key](value)
    for item in value if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            inner = keyed(item)
            kind, _, wanted = condition.partition("=")
            if kind and not fnmatchcase(str(inner.get(kind) or "").lower(), wanted.lower()):
                continue
            if key == "subjects" and not steps[1:]:
                yield from stated_subjects.of_object(inner, name_of(inner))
                continue
            texts = _found(inner, steps[1:]) if steps[1:] else filter(None, [name_of(inner)])
            language = inner.get("lang") or inner.get("language")
            yield from (marked(text, language) for text in texts)
        elif isinstance(item, list) and not steps[1:]:  # a heading and its subdivisions
            yield from (
                part for part in item if isinstance(part, str) and not part.isdecimal() and part
            )
        elif isinstance(item, str) and item and not steps[1:]:
            yield item


def _from_date_parts(value: object) -> str | None:
    match value:
        case [[str(), *_] as parts, *_]:
            return "-".join(part.zfill(2) for part in parts if isinstance(part, str) and part)
    return None


def _from_inverted_index(value: object) -> str | None:
    if not isinstance(value, dict):
        return None
    placed = [
        (len(place), place, word)  # numbers stay text, which sorts by length first
        for word, places in value.items()
        for place in (places if isinstance(places, list) else ())
        if isinstance(place, str)
    ]
    return " ".join(word for _, _, word in sorted(placed))


def _from_name_parts(value: object) -> list[str]:
    names = (name for name in value if isinstance(name, list)) if isinstance(value, list) else ()
    return [name_of(dict(zip(("family", "given"), name, strict=False))) for name in names]


def _from_statements(value: object) -> object:
    """DSpace before version 7 lists its fields, where later ones key them."""
    if not isinstance(value, list):
        return value
    fields: dict[str, list[object]] = {}
    for statement in value:
        if isinstance(statement, dict):
            fields.setdefault(str(statement.get("key")), []).append(statement)
    return fields


_KEY_READERS: dict[str, Callable[[object], object]] = {
    "metadata": _from_statements,
    "date_parts": _from_date_parts,
    "abstract_inverted_index": _from_inverted_index,
    "authors_parsed": _from_name_parts,
}


def works_in(record: Any, path: str, tags: Mapping[str, str]) -> list[Any]:
    """Find the elements at a path, once all have lost their namespaces and have these names."""
    for element in record.iter("{*}*"):
        name = local_name(element)
        element.tag = tags.get(name, name.lower()) if tags else name
    return _matches(record, path)


def within(record: Any) -> Finder:
    """Make a finder of XPaths in a record that `works_in` has given."""

    def find(path: str) -> Iterator[str]:
        for found in _matches(record, path):
            if isinstance(found, str):
                yield str(found)
            elif (stated := stated_subjects.of_element(found, _text)) is not None:
                yield from stated
            elif text := _text(found).strip():
                yield marked(text, language_of(found))

    return find


def language_of(element: Any) -> str | None:
    """Find an element's language on it, on one around it or, in EPrints, in one beside it."""
    for holder in (element, *element.iterancestors()):
        if language := next(filter(None, map(holder.get, _LANGUAGE_ATTRIBUTES)), None):
            return str(language)
        if holder.tag == "item" and (language := holder.findtext("lang")):
            return str(language)
    return None


def person(element: Any) -> str:
    parts = {child.get("type") or local_name(child): "".join(child.itertext()) for child in element}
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
    spell = _ELEMENT_READERS.get(element.tag) if len(element) else None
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


def _onix_title(element: Any) -> str:
    start, rest, whole, subtitle = (
        element.findtext(name, "").strip()
        for name in ("titleprefix", "titlewithoutprefix", "titletext", "subtitle")
    )
    gap = "" if start.endswith(("'", "’", "-")) else " "
    title = whole or (f"{start}{gap}{rest}".strip() if rest else "")
    return f"{title}: {subtitle}" if title and subtitle else title


def _onix_name(element: Any) -> str:
    parts = {"family": element.findtext("keynames"), "given": element.findtext("namesbeforekey")}
    whole = map(element.findtext, ("personname", "corporatename"))
    return (
        element.findtext("personnameinverted") or name_of(parts) or next(filter(None, whole), " ")
    )


def _listed_person(element: Any) -> str:
    """OJS repeats each part of a name for each of the journal's languages."""
    parts = {child.tag: child.text or "" for child in reversed(element)}
    return name_of(parts) or parts.get("givenname", "")


def _name(element: Any) -> str:
    untyped = (_running_text(part) for part in element.iterfind("namePart") if not part.get("type"))
    return ", ".join(untyped) or person(element)


def _date(element: Any) -> str:
    parts = {str(child.tag).lower(): (child.text or "").strip() for child in element}
    numbers = [parts.get(name, "") for name in ("year", "month", "day")]
    if numbers[1].isdecimal() and numbers[1].zfill(2) > "12":  # Crossref's seasons and quarters
        return numbers[0]
    known = numbers[: numbers.index("")] if "" in numbers else numbers
    return "-".join(known) or parts.get("medlinedate", "")


def _sections(element: Any) -> str:
    """Join an abstract's sections with their labels, as MEDLINE's text has them."""
    labelled = (
        (section.get("Label"), _running_text(section)) for section in element.iter("AbstractText")
    )
    return " ".join(
        f"{label}: {text}" if label and label != "UNLABELLED" else text for label, text in labelled
    )


_ELEMENT_READERS: dict[str, Callable[[Any], str]] = {
    "titleInfo": _mods_title,
    **dict.fromkeys(("name", "agent", "Author"), _name),
    **dict.fromkeys(("author", "person_name"), _listed_person),
    **dict.fromkeys(("titleelement", "title", "product"), _onix_title),
    "contributor": _onix_name,
    **dict.fromkeys(("pub-date", "PubDate", "ArticleDate"), _date),
    **dict.fromkeys(("publication_date", "posted_date", "approval_date", "review_date"), _date),
    **dict.fromkeys(("Abstract", "OtherAbstract"), _sections),
}
