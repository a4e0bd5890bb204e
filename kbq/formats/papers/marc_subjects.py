"""The subjects and class numbers in a MARC field, each with its vocabulary."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

from msgspec import structs

from kbq.formats import marc_vocabularies as vocabularies
from kbq.formats.marc_vocabularies import KEYWORDS, TOPICS
from kbq.formats.papers import marc_headings, markup
from kbq.subjects import MARK, SUBDIVISIONS, Form, Giver, Subject, with_form

_ISBD_END = re.compile(r"(?:\s+[/:;=]|(?<![A-Z.])\.|,)$")
_PRIMARY = "1"  # the first indicator of 650
PROVENANCE = "883"
NOT_GENERATED = "2"  # the first indicator of 883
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
    "660": "043",
}


def of_fields(fields: Sequence[Any], *, unimarc: bool = False) -> list[Subject]:
    """Read the subjects in pymarc's fields: topics first, led by one that is marked primary."""

    def rank(field: Any) -> tuple[bool, ...]:
        tag = _FROM_UNIMARC[field.tag] if unimarc else field.tag
        is_primary = tag == TOPICS and field.indicator1 == _PRIMARY
        return not is_primary, tag != TOPICS, not tag.startswith("6"), tag not in ("084", "082")

    def holds(tag: str) -> bool:
        if unimarc:
            return tag in _FROM_UNIMARC
        return tag in vocabularies.EVIDENCE or bool(vocabularies.FOR_TAGS.fullmatch(tag))

    notes = {} if unimarc else _confirmations(fields) | machine_notes(fields)
    found: list[Subject] = []
    for field in sorted((field for field in fields if holds(field.tag)), key=rank):
        note = next((notes[link] for link in links_of(field) if link in notes), None)
        found += (_as_noted(subject, field, note) for subject in _of_field(field, unimarc=unimarc))
    return list(dict.fromkeys(subject for subject in found if subject.text))


def machine_notes(fields: Iterable[Any]) -> dict[str, Any]:
    """Return the 883 fields that say that a machine made another field, by their links to it."""
    notes = (f for f in fields if f.tag == PROVENANCE and f.indicator1 != NOT_GENERATED)
    return {link: note for note in notes for link in links_of(note)}


def _confirmations(fields: Iterable[Any]) -> dict[str, Any]:
    """kbq's 883 fields for the tags that a person has confirmed, likewise."""
    notes = (f for f in fields if f.tag == PROVENANCE and f.get("u", "").startswith(MARK))
    return {link: note for note in notes for link in links_of(note)}


def links_of(field: Any) -> list[str]:
    """$8 has a linking number, and may add a sequence number and a type."""
    return [re.split(r"[.\\]", link)[0].strip().lstrip("0") for link in field.get_subfields("8")]


def marks_in(fields: Iterable[Any]) -> tuple[str, ...]:
    marks = (note.get("u", "") for note in fields if note.tag == PROVENANCE)
    return tuple(mark for mark in marks if mark.startswith(MARK))


def _as_noted(subject: Subject, field: Any, note: Any) -> Subject:
    if note is None or note.indicator1 == NOT_GENERATED:  # a person gave it, or confirmed it
        given = field.get_subfields("7") if note is None else note.get_subfields("u")
        marks = [mark for mark in given if mark.startswith(MARK)]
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
    subject = Subject("", Giver.AUTHOR if tag == KEYWORDS else Giver.CATALOGUER, "", tag, source)
    numbers = tuple(map(_id, ids))
    if tag == KEYWORDS:
        keywords = (keyword.strip() for cell in _texts(field, "a") for keyword in cell.split(";"))
        texts = [markup.bare_heading(unpunctuated(keyword)) for keyword in keywords if keyword]
    elif vocabularies.holds_numbers(tag):
        texts = list(map(unpunctuated, _texts(field, "a")))
        if source == vocabularies.DEWEY:  # without the marks that show where it may be cut short
            texts = [re.sub("[/']", "", number) for number in texts]
    else:
        forms = marc_headings.forms_of(field, tag, source, unimarc=unimarc)
        headings = [_heading(subject, form) for form in forms]
        if len(headings) == 1:
            whole, main = ([], []) if unimarc else _ids_by_part(field, headings[0])
            yield structs.replace(headings[0], ids=tuple(whole), main_id=next(iter(main), ""))
            return
        yield from headings
        texts = []
    if len(texts) != 1:  # nothing tells which of them an id belongs to
        texts, numbers = [*texts, *numbers], ()
    yield from (structs.replace(subject, text=text, ids=numbers) for text in texts)


def _heading(subject: Subject, form: Form) -> Subject:
    heading = with_form(subject, form)
    # A library's own field does not say what kind its headings are.
    is_typed = form.field in vocabularies.HEADINGS
    return heading if is_typed else structs.replace(heading, stated_form=None)


def _ids_by_part(field: Any, heading: Subject) -> tuple[list[str], list[str]]:
    """Give the ids of the whole heading, and those of its main heading.

    Some catalogues put an id after each part, and then none is the whole's.
    """
    after_part: list[list[str]] = [[]]  # the first has those that stand before the heading
    for code, value in field.subfields:
        if code == "a" or (code in SUBDIVISIONS and heading.subdivisions):
            after_part.append([])
        elif code == "0" and (text := markup.plain_text(value)):
            after_part[-1].append(_id(text))
    before, *parts = after_part
    return (before, parts[0]) if any(parts[:-1]) else ([*before, *chain(*parts)], [])


def _source(field: Any, tag: str, ids: list[str], *, has_indicator: bool) -> str:
    if tag in vocabularies.CLASSIFICATIONS:
        is_group = vocabularies.DEWEY_GROUPS in field.get("2", "")  # as in 23sdnb
        return vocabularies.DEWEY_GROUPS if is_group else vocabularies.CLASSIFICATIONS[tag]
    named = has_indicator and vocabularies.WITH_THESAURUS.fullmatch(tag)
    if named and field.indicator2 in vocabularies.THESAURI:
        return vocabularies.THESAURI[field.indicator2]
    stated = next(iter(_texts(field, "2")), "")
    if tag in vocabularies.EVIDENCE and not stated[:1].isalpha():  # a number is an edition
        is_canadian = (tag, field.indicator1) == ("086", "1")
        return "cacodoc" if is_canadian else vocabularies.EVIDENCE[tag]
    if tag == "043":  # its $2 is that of local codes, which are not in $a
        return vocabularies.EVIDENCE[tag]
    if stated:
        return vocabularies.code_of(stated)
    if tag == vocabularies.CHAINS and field.get("D"):
        return vocabularies.GND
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
