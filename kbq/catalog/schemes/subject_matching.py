"""Which of a record's subjects belong to a scheme, and which categories they mean."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from kbq.catalog.schemes import matching, practice
from kbq.catalog.schemes.scheme import Scheme
from kbq.db.labels import Labels, Run
from kbq.db.terms import spellings, subject_key
from kbq.formats import marc_vocabularies as marc
from kbq.formats.marc_vocabularies import Place
from kbq.records import Category
from kbq.subjects import CATEGORIES, Giver, Subject, mark_of

_NUMBERINGS = {marc.DEWEY: matching.DEWEY, marc.UDC: matching.DIGITS}
_LETTERED = (marc.LCC, marc.NLM)
_CALL_NUMBER = re.compile(r"([A-Z]{1,3})( ?\d{1,4})?(\.\d{1,9})?")
_MOST_SUBDIVISIONS = 10
_MATCHES_KEPT = 200_000


class SubjectMatcher:
    def __init__(self, scheme: Scheme) -> None:
        self.scheme = scheme
        self.others: Sequence[SubjectMatcher] = ()  # those of the library's other schemes
        place = Place.of(scheme.marc_field, scheme.marc_source)
        # None while the scheme has named no vocabulary and no field of its own.
        self._place = place if scheme.marc_source or place.field != marc.TOPICS else None
        self._rows: dict[Subject, int | None] = {}
        self._labels: dict[Subject, tuple[int, Run]] = {}

    def prepare(self, subjects: Iterable[Subject]) -> None:
        """Matches them in one query, after which `row_of` needs none for them."""
        if len(self._rows) > _MATCHES_KEPT:
            self._rows.clear()
            self._labels.clear()
        readings = {
            subject: self._readings(subject)
            for subject in set(subjects)
            if subject not in self._rows
        }
        rows = self.scheme.match_each({text for texts in readings.values() for text in texts})
        for subject, texts in readings.items():
            hits = ((text, row) for text in texts if (row := rows[text]))
            fitting = (row for text, row in hits if self._fits(subject, text, row))
            self._rows[subject] = next(fitting, None)

    def row_of(self, subject: Subject) -> int | None:
        """Returns the row of the live category that the subject means."""
        if subject not in self._rows:
            self.prepare([subject])
        return self._rows[subject]

    def category_id(self, subject: Subject) -> str | None:
        """Returns its tag, which is that of the whole heading where the scheme composes them."""
        if not (self.scheme.subdivisions and self.row_of(subject)):
            return self.scheme.by_row[row].id if (row := self.row_of(subject)) else None
        main, run = self._label(subject)
        return self.scheme.composed(self.scheme.by_row[main].id, run.subdivisions)

    def _label(self, subject: Subject) -> tuple[int, Run]:
        if subject not in self._labels:
            row = self.row_of(subject) or 0
            self._labels[subject] = practice.label_of(self.scheme, subject, row)
        return self._labels[subject]

    def catalogues(self, subjects: Sequence[Subject]) -> bool:
        """Whether a cataloguer has given subjects in this scheme's vocabulary, matched or not."""
        listed = []
        for subject in subjects:
            giver = self._giver(subject)
            if giver in (Giver.CATALOGUER, Giver.UNKNOWN) and self.row_of(subject):
                return True
            if giver is Giver.CATALOGUER and self.is_of_vocabulary(subject):
                return True
            if giver is Giver.CATALOGUER and subject.field == CATEGORIES:
                listed.append(subject)
        return bool(listed) and not any(
            other.row_of(subject) for other in self.others for subject in listed
        )

    def labels(self, subjects: Sequence[Subject]) -> list[int]:
        """Returns the rows that the cataloguers gave or, if it is not catalogued, the author."""
        return list(self.runs(subjects))

    def runs(self, subjects: Sequence[Subject]) -> Labels:
        """Returns those rows, each with what its headings add to it."""
        found: Labels = {}
        for row, run in dict.fromkeys(map(self._label, self._labelling(subjects))):
            found.setdefault(row, []).append(run)
        return found

    def _labelling(self, subjects: Sequence[Subject]) -> list[Subject]:
        giver = Giver.CATALOGUER if self.catalogues(subjects) else Giver.AUTHOR
        matched = [
            subject
            for subject in subjects
            if self._giver(subject) is giver and self.row_of(subject)
        ]
        # In a classification, a class number outranks a heading that is some class's name.
        if self.scheme.numbering and any(marc.holds_numbers(subject.field) for subject in matched):
            matched = [subject for subject in matched if not subject.field.startswith("6")]
        return matched

    def headings(self, subjects: Sequence[Subject], source: str | None = None) -> list[str]:
        """Returns the ids of the categories that cataloguers gave, in one source or in any."""
        given = [
            subject
            for subject in subjects
            if subject.giver is Giver.CATALOGUER and source in (None, subject.source)
        ]
        return list(dict.fromkeys(filter(None, map(self.category_id, self._labelling(given)))))

    def is_of_vocabulary(self, subject: Subject) -> bool:
        """Whether its record says that it is from the vocabulary which the scheme has named."""
        if self._place is None or not self._counts(subject):
            return False
        if subject.is_marc:
            return _is_in(self._place, subject)
        return subject.vocabulary == self._place.vocabulary

    def marked(self, mark: str) -> Category | None:
        """Returns the category of this scheme that a mark of kbq's names, even if it is retired."""
        start = mark_of(self.scheme.name)
        return self.scheme.get(unquote(mark[len(start) :])) if mark.startswith(start) else None

    def spells(self, category: Category, subject: Subject) -> bool:
        """Whether the whole subject is one of the category's names, in whichever vocabulary."""
        key = subject_key(subject.text).rstrip(".")
        return any(subject_key(text).rstrip(".") == key for _, text in spellings(category))

    def _giver(self, subject: Subject) -> Giver:
        """A library may keep its scheme in MARC's field for keywords."""
        is_own_field = subject.field == self.scheme.marc_field and subject.giver is Giver.AUTHOR
        return Giver.CATALOGUER if is_own_field else subject.giver

    def _counts(self, subject: Subject) -> bool:
        return not subject.schemes or self.scheme.id in subject.schemes

    def _readings(self, subject: Subject) -> list[str]:
        """What to look up, best first: an id, the whole heading, and then ever less of it."""
        if not self._counts(subject):
            return []
        text, place, parts = subject.text, self._place, subject.parts[:_MOST_SUBDIVISIONS]
        texts = [
            *subject.ids,
            text,
            *("--".join(parts[:length]) for length in range(len(parts) - 1, 0, -1)),
        ]
        if subject.is_marc:
            is_own = _is_in(place, subject) if place else not _must_be_named(subject)
        else:
            named = place and subject.vocabulary and marc.is_known(place.vocabulary)
            is_own = not named or self.is_of_vocabulary(subject)
        if not is_own:
            return [address for address in (*subject.ids, text) if "://" in address]
        if not subject.is_marc:
            return texts
        if subject.vocabulary in _LETTERED and (found := _CALL_NUMBER.match(text)):
            letters, whole, decimals = found.groups("")
            return [*texts, letters + whole + decimals, letters + whole, letters, letters[0]]
        numbers = matching.nearest_first(text, _NUMBERINGS.get(subject.vocabulary))
        without_agency = (re.sub(r"^\([\w-]+\)\s*", "", number) for number in (*subject.ids, text))
        return [*texts, *numbers, *(without_agency if place else ())]

    def _fits(self, subject: Subject, text: str, row: int) -> bool:
        """Without settings, the scheme's own numbers must show that it is that classification."""
        if not marc.holds_numbers(subject.field) or "://" in text:
            return True
        scheme = self.scheme
        number = matching.number_of(scheme.by_row[row])
        if subject.vocabulary in _LETTERED:
            # QA76 does not lie within QA7, and D21 is a class of JEL's too.
            is_lcc = self._place is not None or re.match("[A-Z]{2}", number) is not None
            return is_lcc and subject_key(number) == subject_key(text)
        if self._place:
            return True
        if scheme.numbering == matching.DEWEY:
            return subject.vocabulary in ("", marc.DEWEY, "sdnb")  # whose groups are Dewey's
        if subject.vocabulary == marc.DEWEY:
            return number == subject.text and "." in number
        return scheme.numbering is not None or not number.isdigit()


def _must_be_named(subject: Subject) -> bool:
    return marc.is_local(subject.field) or subject.field in marc.EVIDENCE


def _is_in(place: Place, subject: Subject) -> bool:
    if subject.field == place.field and subject.vocabulary == marc.EVIDENCE.get(subject.field):
        return True
    if place.field == marc.KEYWORDS or place.vocabulary == marc.LOCAL:
        # Many catalogues' own headings name no source.
        return subject.field == place.field and (
            subject.vocabulary in ("", marc.LOCAL)
            or place.field[:2] not in ("60", "61", "63", "65")
        )
    # A genre says what a work is, and not what it is about.
    if subject.field != place.field and (
        marc.is_local(subject.field) or subject.field == marc.GENRES
    ):
        return False
    unmarked_in_own_field = not subject.vocabulary and subject.field == place.field != marc.TOPICS
    return subject.vocabulary == place.vocabulary or unmarked_in_own_field
