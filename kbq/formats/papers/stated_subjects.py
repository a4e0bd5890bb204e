"""Subjects whose record names their vocabulary or their id, as MODS and DataCite do."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs

from kbq.formats import marc_vocabularies as vocabularies
from kbq.formats.marc_vocabularies import DEWEY, FAST, GENRES, TOPICS
from kbq.formats.papers import marc_headings, markup
from kbq.records import Record
from kbq.subjects import Form, Subject, parts_of, with_form

# The parts of a subject in MODS, each with its field as a main heading and its code after one.
_PARTS = {
    "topic": (TOPICS, "x"),
    "occupation": (TOPICS, "x"),
    "geographic": ("651", "z"),
    "hierarchicalGeographic": ("651", "z"),
    "temporal": ("648", "y"),
    "genre": (GENRES, "v"),
    "titleInfo": ("630", "t"),
    "name": ("600", "x"),
}
_BODIES = {"corporate": "610", "conference": "611"}
_NAME_PARTS = {"date": "d", "termsOfAddress": "c"}
# In these, a subject's parts make one heading. In any other, each stands for itself.
_SUBDIVIDING = (*vocabularies.THESAURI.values(), FAST)
_DEWEY_MARK = re.compile(r"(?:info:eu-repo/classification/ddc/|ddc: ?)(\d{3}(?:\.\d+)?)", re.I)
_CAPTIONED_CLASS = re.compile(r"(?:.*::)?(?i:ddc[: ])?\d{3}(?:\.\d+)?:? [^\d;]+(?:; [^\d;]+){1,2}")
_LONGEST_CAPTION = 300
_DEWEY_CLASS = re.compile(r"(?:.*::)?(?i:ddc[: ] ?)?(\d{3}(?:[/']?\.[\d/']+)?)(?::? (?:(?!::).)*)?")


class Stated(str):
    """The text of a subject that is known to be a cataloguer's."""

    __slots__ = ("subject",)
    subject: Subject


def of_text(term: str) -> str:
    """Repositories mark a Dewey number as ddc:630."""
    marked = _DEWEY_MARK.fullmatch(term.strip())
    return _stated(Subject(marked[1], vocabulary=DEWEY)) if marked else term


def undivided(cell: str) -> str | None:
    """Give a value that is one subject, whatever separators it has."""
    if isinstance(cell, Stated):
        return cell
    may_be_class = ";" in cell and len(cell) <= _LONGEST_CAPTION
    is_class = may_be_class and _CAPTIONED_CLASS.fullmatch(cell.strip())
    return markup.plain_text(cell) if is_class else None


def numbered(subject: Subject) -> Subject:
    """Give a Dewey class its bare number, and keep what the record said as an id."""
    is_dewey = subject.vocabulary == DEWEY and len(subject.text) <= _LONGEST_CAPTION
    found = is_dewey and _DEWEY_CLASS.fullmatch(subject.text)
    if not found or (number := re.sub("[/']", "", found[1])) == subject.text:
        return subject
    return structs.replace(subject, text=number, ids=(*subject.ids, subject.text))


def with_sets(record: Record, sets: Iterable[str]) -> Record:
    """Add the narrowest Dewey classes among an OAI-PMH record's sets, unless it has its own."""
    numbers = [found[1] for found in map(_DEWEY_MARK.fullmatch, sets) if found]
    subjects = record.subjects or ()
    if not numbers or any(subject.vocabulary == DEWEY for subject in subjects):
        return record

    def is_broader(number: str) -> bool:
        start = number[0] + number[1:].rstrip("0")
        return any(other != number and other.startswith(start) for other in numbers)

    narrowest = (number for number in dict.fromkeys(numbers) if not is_broader(number))
    classes = (Subject(number, vocabulary=DEWEY) for number in narrowest)
    return replace(record, subjects=(*subjects, *classes))


def of_object(values: Mapping[str, Any], name: str) -> list[str]:
    """Read a subject of DataCite's or InvenioRDM's. `name` is its text in any other system."""

    def texts(*keys: str) -> list[str]:
        return [text for key in keys if isinstance(text := values.get(key), str) and text]

    text = next(iter(texts("subject", "term")), "")
    schemes = texts("subjectscheme", "scheme", "schemeuri")
    ids = texts("valueuri", "identifier", "id")
    if not (text or values.keys() <= {"id", "scheme"} or texts("valueuri", "classificationcode")):
        return [name] if name else []
    if not (schemes or ids or "term" in values or texts("classificationcode")):
        return [text] if text else []
    vocabulary = vocabularies.code_for(*schemes, *ids)
    return _of_parts(text, vocabulary, ids, next(iter(texts("classificationcode")), ""))


def of_element(element: Any, text_of: Callable[[Any], str]) -> list[str] | None:
    """Read a subject in MODS or DataCite. Give None for any other element, or a free keyword."""
    if element.tag == "subject":
        schemes = list(filter(None, map(element.get, ("subjectScheme", "schemeURI"))))
        ids, number = _ids(element), element.get("classificationCode", "")
        if not (schemes or ids or number):
            return None
        return _of_parts(text_of(element), vocabularies.code_for(*schemes, *ids), ids, number)
    if element.tag == "classification" and (vocabulary := _authority(element)):
        return _of_parts(text_of(element), vocabulary, _ids(element))
    parent = element.getparent()
    if parent is None or parent.tag != "subject" or parent.getparent() is None:
        return None
    return _of_mods(element, parent, text_of) if parent.getparent().tag == "mods" else None


def _of_mods(part: Any, subject: Any, text_of: Callable[[Any], str]) -> list[str] | None:
    vocabulary = _authority(subject) or _authority(part)
    if part.tag == "geographicCode" and vocabulary == vocabularies.EVIDENCE["043"]:
        return [_stated(Subject(text_of(part).strip(), field="043", vocabulary=vocabulary))]
    parts = list(subject.iterchildren(*_PARTS))
    if part not in parts or not (vocabulary or _ids(part) or _ids(subject)):
        return None if part.tag in ("topic", "geographic") else []
    if _authority(subject) not in _SUBDIVIDING:
        ids = _ids(part) or ([] if parts[1:] else _ids(subject))
        parts = [part]
    elif part is parts[0]:
        ids = _ids(subject) or ([] if parts[1:] else _ids(part))
    else:
        return []
    if (form := _form_of(parts, text_of)) is None:
        return _of_parts(" -- ".join(map(text_of, parts)), vocabulary, ids)
    main_id = next(iter(_ids(part)), "") if parts[1:] else ""
    heading = Subject("", vocabulary=vocabulary, ids=tuple(ids), main_id=main_id)
    return [_stated(with_form(heading, form))]


def _form_of(parts: Sequence[Any], text_of: Callable[[Any], str]) -> Form | None:
    """Give None if a part is empty, or has the subdivisions in its own text."""
    main = parts[0]
    field = _BODIES.get(main.get("type"), "600") if main.tag == "name" else _PARTS[main.tag][0]
    subfields: list[tuple[str, str]] = []
    for part in parts:
        code = _PARTS[part.tag][1]
        if part is main and part.tag == "name":
            subfields += _name(part, field, text_of)
        elif part.tag == "hierarchicalGeographic":
            subfields += ((code, text_of(place)) for place in part.iterchildren("{*}*"))
        else:
            subfields.append((code, text_of(part)))
    tidy = [
        (code if at else "a", marc_headings.unstopped(markup.plain_text(text), field))
        for at, (code, text) in enumerate(subfields)
    ]
    if not tidy or any(not text or parts_of(text)[1:] for _, text in tidy):
        return None
    return Form(field, marc_headings.USUAL_INDICATORS.get(field, " "), tuple(tidy))


def _name(name: Any, field: str, text_of: Callable[[Any], str]) -> list[tuple[str, str]]:
    parts = [(part.get("type"), text_of(part)) for part in name.iterchildren("namePart")]
    if field != "600":
        return [("b" if field == "610" else "e", text) for _, text in parts]
    in_order = sorted(parts, key=lambda part: part[0] == "given")
    person = ", ".join(text for kind, text in in_order if kind not in _NAME_PARTS)
    return [
        ("a", person),
        *((_NAME_PARTS[kind], text) for kind, text in parts if kind in _NAME_PARTS),
    ]


def _of_parts(text: str, vocabulary: str, ids: list[str], number: str = "") -> list[str]:
    text = markup.bare_heading(markup.plain_text(text))
    if number.strip() and vocabularies.is_classification(vocabulary):
        text, number = number.strip(), ""
    cited = tuple(filter(None, map(str.strip, (*ids, number))))
    text = text or next(iter(cited), "")
    return [_stated(numbered(Subject(text, vocabulary=vocabulary, ids=cited)))] if text else []


def _authority(element: Any) -> str:
    """MODS has MARC's source codes."""
    stated = vocabularies.code_of(element.get("authority", ""))
    if vocabularies.is_known(stated):
        return stated
    return vocabularies.code_for(stated, element.get("authorityURI", ""), *_ids(element)) or stated


def _ids(element: Any) -> list[str]:
    return [uri] if (uri := element.get("valueURI", "").strip()) else []


def _stated(subject: Subject) -> Stated:
    text = Stated(subject.text)
    text.subject = subject
    return text
