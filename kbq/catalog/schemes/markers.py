"""Whether a subject that is marked with its vocabulary belongs to a scheme, and where."""

import re
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from kbq.catalog.schemes import class_numbers
from kbq.db.terms import subject_key
from kbq.formats import marc_vocabularies as marc
from kbq.formats.marc_vocabularies import Place, Subject

if TYPE_CHECKING:
    from kbq.catalog.schemes.scheme import Scheme

_NUMBERINGS = {marc.DEWEY: class_numbers.DEWEY, marc.UDC: class_numbers.DIGITS}
_LETTERED = (marc.LCC, marc.NLM)
_CALL_NUMBER = re.compile(r"([A-Z]{1,3})( ?\d{1,4})?(\.\d{1,9})?")


def match_each(scheme: "Scheme", lines: Iterable[str]) -> dict[str, int | None]:
    """The row of the category that each of these stored subjects means."""
    subjects = {line: Subject.of(line) for line in lines}
    readings = {line: _readings(scheme, subject) for line, subject in subjects.items()}
    rows = scheme.match_each({text for texts in readings.values() for text in texts})

    def first(line: str) -> int | None:
        hits = ((text, row) for text in readings[line] if (row := rows[text]))
        return next((row for text, row in hits if _fits(scheme, subjects[line], text, row)), None)

    return {line: first(line) for line in subjects}


def deciding(scheme: "Scheme", matched: Sequence[str]) -> Sequence[str]:
    """In a classification, a record's class number outranks a heading that is some class's name."""
    if not scheme.numbering:
        return matched
    fields = [Subject.of(line).field for line in matched]
    if not any(map(marc.holds_numbers, fields)):
        return matched
    return [line for line, field in zip(matched, fields, strict=True) if not field.startswith("6")]


def _place(scheme: "Scheme") -> Place | None:
    """None while the scheme has named no vocabulary and no field of its own."""
    place = Place.of(scheme.marc_field, scheme.marc_source)
    return place if scheme.marc_source or place.field != marc.TOPICS else None


def _readings(scheme: "Scheme", subject: Subject) -> list[str]:
    """What to look up, best first."""
    text, place = subject.text, _place(scheme)
    if subject.schemes and str(scheme.id) not in subject.schemes.split():
        return []
    if not subject.field or "://" in text:
        return [text]
    if not (_is_in(place, subject) if place else not marc.is_local(subject.field)):
        return []
    if subject.source in _LETTERED and (found := _CALL_NUMBER.match(text)):
        letters, whole, decimals = found.groups("")
        return [text, letters + whole + decimals, letters + whole, letters, letters[0]]
    numbering = _NUMBERINGS.get(subject.source)
    without_agency = [re.sub(r"^\([\w-]+\)\s*", "", text)] if place else []
    return [text, *class_numbers.nearest_first(text, numbering), *without_agency]


def _is_in(place: Place, subject: Subject) -> bool:
    if place.field == marc.KEYWORDS or place.vocabulary == marc.LOCAL:
        # Many catalogues' own headings name no source.
        return subject.field == place.field and (
            subject.source in ("", marc.LOCAL) or place.field[:2] not in ("60", "61", "63", "65")
        )
    if marc.is_local(subject.field) and subject.field != place.field:
        return False
    unmarked_in_own_field = not subject.source and subject.field == place.field != marc.TOPICS
    return subject.source == place.vocabulary or unmarked_in_own_field


def _fits(scheme: "Scheme", subject: Subject, text: str, row: int) -> bool:
    """Without settings, the scheme's own numbers must show that it is that classification."""
    if not marc.holds_numbers(subject.field) or "://" in text:
        return True
    number = class_numbers.number_of(scheme.by_row[row])
    if subject.source in _LETTERED:
        # QA76 does not lie within QA7, and D21 is a class of JEL's too.
        is_lcc = _place(scheme) is not None or re.match("[A-Z]{2}", number) is not None
        return is_lcc and subject_key(number) == subject_key(text)
    if _place(scheme):
        return True
    numbering = scheme.numbering or scheme.by_row.derived(  # version 0.1 did not store it
        "numbering", lambda: class_numbers.numbering_of(scheme.live)
    )
    if numbering == class_numbers.DEWEY:
        return subject.source in ("", marc.DEWEY, "sdnb")  # whose groups are Dewey's classes
    if subject.source == marc.DEWEY:
        return number == subject.text and "." in number
    return numbering is not None or not number.isdigit()
