"""The subjects and class numbers in a MARC field, each with its vocabulary."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from msgspec import structs

from kbq.formats import marc_vocabularies as vocabularies
from kbq.formats.marc_vocabularies import KEYWORDS, TOPICS
from kbq.formats.papers import markup
from kbq.subjects import MARK, Giver, Subject

_ISBD_END = re.compile(r"(?:\s+[/:;=]|(?<![A-Z.])\.|,)$")
_NAMES = ("600", "610", "611", "630")
_PRIMARY = "1"  # the first indicator of 650
PROVENANCE = "883"
_NOT_GENERATED = "2"  # the first indicator of 883
_AGENCY = re.compile(r"\((.*?)\)\s*")
_SHORTEST_ID = 6  # another agency's shorter number could be anybody's
# UNIMARC's fields, with those of MARC 21 that serve the same purpose.
_FROM_UNIMARC = {
    "606": TOPICS,
    "607": "651",
    "600": "600",
    "601": "610",
    "608": "655",
    "610": KEYWORDS,
    "615": "072",
    "686": "084",
    "676": "082",
    "675": "080",
    "680": "050",
}


def of_fields(fields: Sequence[Any], *, unimarc: bool = False) -> list[Subject]:
    """Read the subjects in pymarc's fields: topics first, led by one that is marked primary."""

    def rank(field: Any) -> tuple[bool, ...]:
        tag = _FROM_UNIMARC[field.tag] if unimarc else field.tag
        is_primary = tag == TOPICS and field.indicator1 == _PRIMARY
        return not is_primary, tag != TOPICS, not tag.startswith("6"), tag not in ("084", "082")

    holds = _FROM_UNIMARC.get if unimarc else vocabularies.FOR_TAGS.fullmatch
    notes = {} if unimarc else machine_notes(fields)
    found: list[Subject] = []
    for field in sorted((field for field in fields if holds(field.tag)), key=rank):
        note = next((notes[link] for link in links_of(field) if link in notes), None)
        found += (_as_noted(subject, field, note) for subject in _of_field(field, unimarc=unimarc))
    return list(dict.fromkeys(subject for subject in found if subject.text))


def machine_notes(fields: Iterable[Any]) -> dict[str, Any]:
    """The 883 fields that say that a machine made another field, by their links to it."""
    notes = (f for f in fields if f.tag == PROVENANCE and f.indicator1 != _NOT_GENERATED)
    return {link: note for note in notes for link in links_of(note)}


def links_of(field: Any) -> list[str]:
    """$8 has a linking number, and may add a sequence number and a type."""
    return [re.split(r"[.\\]", link)[0].strip().lstrip("0") for link in field.get_subfields("8")]


def marks_in(fields: Iterable[Any]) -> tuple[str, ...]:
    marks = (note.get("u", "") for note in fields if note.tag == PROVENANCE)
    return tuple(mark for mark in marks if mark.startswith(MARK))


def _as_noted(subject: Subject, field: Any, note: Any) -> Subject:
    if note is None:  # a person gave it, or confirmed it
        marks = [mark for mark in field.get_subfields("7") if mark.startswith(MARK)]
        return structs.replace(subject, mark=marks[0]) if marks else subject
    mark = note.get("u", "")
    if mark.startswith(MARK) or note.get("a", "").startswith("kbq "):
        return structs.replace(subject, giver=Giver.KBQ, mark=mark or MARK)
    return subject.given_by(Giver.MACHINE)


def unpunctuated(text: str) -> str:
    return _ISBD_END.sub("", text)


def _of_field(field: Any, *, unimarc: bool) -> Iterator[Subject]:
    tag = _FROM_UNIMARC[field.tag] if unimarc else field.tag
    ids = [] if unimarc else _texts(field, "0")
    source = _source(field, tag, ids, has_indicator=not unimarc)
    giver, subdivisions = Giver.CATALOGUER, []
    if tag == KEYWORDS:
        giver = Giver.AUTHOR
        mains = [keyword.strip() for cell in _texts(field, "a") for keyword in cell.split(";")]
    elif source == vocabularies.DEWEY:
        # Without the marks that show where a number may be cut short.
        mains = [re.sub("[/']", "", number) for number in _texts(field, "a")]
    elif vocabularies.holds_numbers(tag):
        mains = _texts(field, "a")
    else:
        mains = [" ".join(_texts(field, "abcdnpqt"))] if tag in _NAMES else _texts(field, "a")
        subdivisions = [
            ("v" if code == "j" else code, unpunctuated(text))
            for code, value in field.subfields
            if code in ("jxyz" if unimarc else "vxyz") and (text := markup.plain_text(value))
        ]
    numbers = tuple(map(_id, ids))
    mains = [markup.bare_heading(unpunctuated(main)) for main in mains if main]
    if len(mains) != 1:  # nothing tells which of them an id belongs to
        mains, numbers = [*mains, *numbers], ()
    codes = "".join(code for code, _ in subdivisions)
    for main in mains:
        whole = " -- ".join((main, *(text for _, text in subdivisions)))
        yield Subject(whole, giver, field=tag, vocabulary=source, subdivisions=codes, ids=numbers)


def _source(field: Any, tag: str, ids: list[str], *, has_indicator: bool) -> str:
    if tag in vocabularies.CLASSIFICATIONS:
        return vocabularies.CLASSIFICATIONS[tag]
    named = has_indicator and vocabularies.WITH_THESAURUS.fullmatch(tag)
    if named and field.indicator2 in vocabularies.THESAURI:
        return vocabularies.THESAURI[field.indicator2]
    if stated := _texts(field, "2"):
        return vocabularies.code_of(stated[0])
    agencies = {found[1] for identifier in ids if (found := _AGENCY.match(identifier))}
    return next(
        (code for code, (agency, _) in vocabularies.AGENCIES.items() if agency in agencies), ""
    )


def _id(text: str) -> str:
    if not (agency := _AGENCY.match(text)):
        return text
    number = text[agency.end() :]
    return number if len(number) >= _SHORTEST_ID or agency[1] == vocabularies.LOCAL else text


def _texts(field: Any, codes: str) -> list[str]:
    return list(filter(None, map(markup.plain_text, field.get_subfields(*codes))))
