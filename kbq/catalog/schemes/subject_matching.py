"""Which of a record's subjects belong to a scheme, and which categories they mean."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import unquote

from msgspec import structs

from kbq.catalog.schemes import matching, practice
from kbq.catalog.schemes.scheme import Scheme
from kbq.db.labels import Labels, Run
from kbq.db.terms import spellings, subject_key
from kbq.formats import marc_vocabularies as marc
from kbq.formats.marc_vocabularies import Place
from kbq.records import Category
from kbq.subjects import CATEGORIES, Giver, Subject, heading_key, mark_of, parts_of

_NUMBERINGS = {
    marc.DEWEY: matching.DEWEY,
    marc.DEWEY_GROUPS: matching.DEWEY,
    marc.UDC: matching.DIGITS,
}
_LETTERED = (marc.LCC, marc.NLM)
_CALL_NUMBER = re.compile(r"([A-Z]{1,3})( ?\d{1,4})?(\.\d{1,9})?")
_DEWEYS = (marc.DEWEY, marc.DEWEY_GROUPS)
_NUMBER = re.compile(r"[A-Z]{0,3} ?\d\S*")
_GND_NUMBER = re.compile(r"(?:https?://d-nb\.info/gnd/)?(\d{7,8}-[\dX]|1[0-3]\d{6,7}[\dX])/?")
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
        by_kind = defaultdict[str | None, dict[Subject, list[str]]](dict)
        for subject in set(subjects).difference(self._rows):
            by_kind[_kind_of(subject)][subject] = self._readings(subject)
        for kind, readings in by_kind.items():
            wanted = {text for texts in readings.values() for text in texts}
            rows = self.scheme.match_each(wanted, kind)
            for subject, texts in readings.items():
                hits = ((text, row) for text in texts if (row := rows[text]))
                fitting = [row for text, row in hits if self._fits(subject, text, row)]
                self._rows[subject] = self._best(subject, fitting)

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

    def main_heading_id(self, subject: Subject) -> str | None:
        """Returns the id of the category that the subject would mean without its subdivisions."""
        main, form = subject.parts[0], subject.form
        ids = (subject.main_id,) if subject.main_id else ()
        bare = {"subdivisions": "", "stated_form": form and form.main, "main_id": ""}
        return self.category_id(structs.replace(subject, text=main, ids=ids, **bare))

    def catalogues(self, subjects: Sequence[Subject]) -> bool:
        """Tell whether a cataloguer has given subjects in this vocabulary, matched or not."""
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
        for row, run in dict.fromkeys(map(self._label, self.labelling(subjects))):
            found.setdefault(row, []).append(run)
        return found

    def labelling(self, subjects: Sequence[Subject]) -> list[Subject]:
        """Returns the subjects that give it its labels."""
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
        return list(dict.fromkeys(filter(None, map(self.category_id, self.labelling(given)))))

    def is_of_vocabulary(self, subject: Subject) -> bool:
        """Tell whether its record says that it is from the scheme's own vocabulary."""
        if self._place is None or not self._counts(subject):
            return False
        if subject.is_marc:
            return _is_in(self._place, subject) and not self._is_stray_genre(subject)
        # Repositories say "ddc" also for the groups.
        both = subject.vocabulary, self._place.vocabulary
        return both[0] == both[1] or all(code in _DEWEYS for code in both)

    def marked(self, mark: str) -> Category | None:
        """Returns the category of this scheme that a mark of kbq's names, even if it is retired."""
        start = mark_of(self.scheme.name)
        return self.scheme.get(unquote(mark[len(start) :])) if mark.startswith(start) else None

    def spells(self, category: Category, subject: Subject) -> bool:
        """Tell whether the whole subject is one of the category's names.

        Records often have the same words from two thesauri, so the other one's do not count.
        """
        if self._place and subject.is_marc and not subject.mark:
            stated = subject.vocabulary not in ("", marc.LOCAL)
            if stated and not _is_in(self._place, subject):
                return False
        key, plain = subject_key(subject.text).rstrip("."), {heading_key(subject.text)}
        if subject.vocabulary == marc.MESH:
            plain.add(heading_key("/".join(subject.parts)))
        return any(
            subject_key(text).rstrip(".") == key
            or (role in matching.WORDS and heading_key(text) in plain)
            for role, text in spellings(category)
        )

    def _giver(self, subject: Subject) -> Giver:
        """A library may keep its scheme in MARC's field for keywords."""
        is_own_field = subject.field == self.scheme.marc_field == marc.KEYWORDS
        return Giver.CATALOGUER if is_own_field and subject.giver is Giver.AUTHOR else subject.giver

    def _counts(self, subject: Subject) -> bool:
        return not subject.schemes or self.scheme.id in subject.schemes

    def _readings(self, subject: Subject) -> list[str]:
        """List what to look up, best first: an id, the whole heading, and then ever less of it."""
        if not self._counts(subject):
            return []
        text, place, parts = subject.text, self._place, subject.parts[:_MOST_SUBDIVISIONS]
        ids = self._spelled(subject.ids)
        if subject.is_marc:
            is_own = _is_in(place, subject) if place else not _must_be_named(subject)
        else:
            named = place and subject.vocabulary and marc.is_known(place.vocabulary)
            is_own = not named or self.is_of_vocabulary(subject)
        if not is_own:
            cited = () if subject.field in marc.EVIDENCE else (*ids, text)
            return [address for address in cited if "://" in address]
        texts = [*ids, text]
        if parts[1:]:
            if subject.vocabulary == marc.MESH:
                texts.append("/".join(parts))
            texts += ("--".join(parts[:length]) for length in range(len(parts) - 1, 1, -1))
            main_ids = filter(None, (subject.main_id, *map(marc.descriptor_in, subject.ids)))
            texts += (*self._spelled(main_ids), parts[0])
        if not (subject.is_marc or _is_class_number(subject)):
            return texts
        if subject.vocabulary in _LETTERED and (found := _CALL_NUMBER.match(text)):
            letters, whole, decimals = found.groups("")
            return [*texts, letters + whole + decimals, letters + whole, letters, letters[0]]
        numbers = matching.nearest_first(text, _NUMBERINGS.get(subject.vocabulary))
        without_agency = (re.sub(r"^\([\w-]+\)\s*", "", number) for number in (*subject.ids, text))
        return [*texts, *numbers, *(without_agency if place else ())]

    def _spelled(self, ids: Iterable[str]) -> list[str]:
        vocabulary = self._place.vocabulary if self._place else ""
        return [spelling for cited in ids for spelling in marc.id_spellings(cited, vocabulary)]

    def _best(self, subject: Subject, rows: list[int]) -> int | None:
        """Take the first, unless it was found by the id of only a part of the heading."""
        if not (rows[1:] and subject.ids and (later := set(map(heading_key, subject.parts[1:])))):
            return next(iter(rows), None)
        keys = {row: heading_key(self.scheme.by_row[row].name) for row in rows}
        first = next((row for row in rows if keys[row] not in later), rows[-1])
        whole = f"{heading_key(subject.text)}--"
        starts = [row for row in rows if whole.startswith(f"{keys[row]}--")]
        return max(starts, key=lambda row: len(parts_of(keys[row]))) if first in starts else first

    def _is_stray_genre(self, subject: Subject) -> bool:
        """A genre says what a work is, so only a scheme that has genres can mean it."""
        is_elsewhere = self._place is not None and self._place.field != marc.GENRES
        return is_elsewhere and _kind_of(subject) == marc.GENRES

    def _fits(self, subject: Subject, text: str, row: int) -> bool:
        category = self.scheme.by_row[row]
        # Without settings, a category's URI may show that it is a thesaurus's topic.
        if self._is_stray_genre(subject) or (
            self._place is None
            and subject.field == marc.GENRES
            and marc.code_for(category.uri or "")
        ):
            return "://" in text or (
                category.form is not None and category.form.field == marc.GENRES
            )
        if "://" in text:
            return True
        if marc.holds_numbers(subject.field) or _is_class_number(subject):
            is_listed = subject.field.startswith("dc") and text in (subject.text, *subject.ids)
            return is_listed or self._is_its_class(subject, text, row)
        return not (subject.ids and text == subject.text and _is_namesake(subject, category))

    def _is_its_class(self, subject: Subject, text: str, row: int) -> bool:
        """Without settings, the scheme's own numbers must show that it is that classification."""
        scheme = self.scheme
        number = matching.number_of(scheme.by_row[row])
        if subject.vocabulary in _LETTERED:
            # QA76 does not lie within QA7, and D21 is a class of JEL's too.
            is_lcc = self._place is not None or re.match("[A-Z]{2}", number) is not None
            return is_lcc and subject_key(number) == subject_key(text)
        if self._place:
            return True
        if scheme.numbering == matching.DEWEY:
            return subject.vocabulary in ("", *_DEWEYS)
        if subject.vocabulary in _DEWEYS:
            return number == subject.text and "." in number
        return scheme.numbering is not None or not number.isdigit()


def _kind_of(subject: Subject) -> str | None:
    if subject.stated_form:
        return subject.stated_form.field
    return subject.field if subject.field in marc.HEADINGS else None


def _is_class_number(subject: Subject) -> bool:
    """Tell whether a record that is not in MARC gives it as a number of a classification."""
    is_classed = not subject.is_marc and marc.is_classification(subject.vocabulary)
    return is_classed and _NUMBER.fullmatch(subject.text) is not None


def _is_namesake(subject: Subject, category: Category) -> bool:
    """GND has many concepts of one name, so the name cannot overrule another one's number."""
    cited = {found[1] for found in map(_GND_NUMBER.fullmatch, subject.ids) if found}
    own = _GND_NUMBER.fullmatch(category.uri or category.id)
    return bool(cited and own and own[1] not in cited)


def _must_be_named(subject: Subject) -> bool:
    return marc.is_local(subject.field) or subject.field in marc.EVIDENCE


def _is_in(place: Place, subject: Subject) -> bool:
    field, vocabulary = subject.field, subject.vocabulary
    if field == place.field and vocabulary == marc.EVIDENCE.get(field):
        return True
    if place.field == marc.KEYWORDS or place.vocabulary == marc.LOCAL:
        if field != place.field:
            return vocabulary == marc.LOCAL and marc.stands_for(place.field, field)
        # Many catalogues' own headings name no source.
        return vocabulary in ("", marc.LOCAL) or field[:2] not in ("60", "61", "63", "65")
    if field != place.field and marc.is_local(field):
        return False
    unmarked_in_own_field = not vocabulary and field == place.field != marc.TOPICS
    return (
        place.vocabulary in (vocabulary, marc.CLASSIFICATIONS.get(field)) or unmarked_in_own_field
    )
