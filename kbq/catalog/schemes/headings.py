"""Whole headings. The tag of one is its main heading's id, with "--" before each subdivision.

Where the scheme has the whole heading as a category, the tag is that category's id.
"""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import msgspec

from kbq.catalog.schemes.cache import CategoryCache
from kbq.catalog.schemes.subdivision_codes import PLACE, TOPIC, guessed_code
from kbq.db import practice
from kbq.db.schemes import SchemeRow
from kbq.formats.marc_vocabularies import TOPICS
from kbq.records import Category
from kbq.subjects import Form, heading_key, name_kind, parts_of, spelling_key, text_of

MOST_SUBDIVISIONS = 12
PLACES = "651"

_END_OF_PART = re.compile(r"--(?!-)")
_STRAY_HYPHENS = re.compile(r"^[\s-]+|(?<!\d)[\s-]+$|(?<=-)-+")
_HEADINGS_KEPT = 300_000
# Nobody who types should wait while a large thesaurus is indexed by name.
_QUICK_TO_INDEX, _MANY_NAMES = 50_000, 500
_MOST_TOPICS = 1000  # a catalogue with more subdivisions than these has met the usual topics


class Heading(NamedTuple):
    tag: str  # the one tag of all that mean this heading
    main: Category
    subdivisions: tuple[str, ...]  # as the catalogue spells them
    listed_id: str  # of the category that is the whole of it, or else of its main heading


def joined(main: str, subdivisions: Iterable[str]) -> str:
    return "--".join((main, *subdivisions))


def tidied(part: str) -> str:
    """Takes off the hyphens that would blur where a part of a heading ends."""
    return _STRAY_HYPHENS.sub("", part).strip()


def with_codes(category: Category, codes: str) -> Category:
    """Put its last subdivisions into these subfields. A space leaves one where it is."""
    if not (codes.strip() and (form := category.form) and len(codes) < len(form.subfields)):
        return category
    pairs = zip(codes.rjust(len(form.subfields)), form.subfields, strict=True)
    subfields = tuple((stated.strip() or code, text) for stated, (code, text) in pairs)
    return replace(category, form=msgspec.structs.replace(form, subfields=subfields))


class Headings:
    """Takes a scheme's tags apart, and makes a category of each."""

    def __init__(self, cache: CategoryCache, scheme: SchemeRow) -> None:
        self._cache, self._scheme = cache, scheme
        self._headings: dict[str, Heading] = cache.practised("headings", dict)
        self._categories: dict[str, Category] = cache.practised("heading categories", dict)
        self._spellings: dict[str, str] = cache.practised("subdivision spellings", dict)

    @cached_property
    def practice(self) -> practice.Practice:
        if not self._scheme.practice:
            return practice.Practice({}, {})
        return self._cache.practised("practice", lambda: self._cache.ask(practice.of_scheme))

    def __getitem__(self, tag: str) -> Heading:
        return self._headings.get(tag) or self.read([tag])[tag]

    def read(self, tags: Iterable[str]) -> dict[str, Heading]:
        """Reads them all in a few queries. Tags that the scheme never had are left out."""
        known = {tag: self._headings.get(tag) for tag in tags}
        new = self._read([tag for tag, heading in known.items() if heading is None])
        if len(self._headings) > _HEADINGS_KEPT:
            for kept in (self._headings, self._categories, self._spellings):
                kept.clear()
        self._headings.update(new)
        return {tag: heading for tag, heading in known.items() if heading} | new

    def _read(self, tags: Sequence[str]) -> dict[str, Heading]:
        ids = {tag: [tag, *reversed(_starts(tag))] for tag in tags}
        rows = self._cache.rows_of({start for starts in ids.values() for start in starts})
        given = {}
        for tag, starts in ids.items():
            if start := next((start for start in starts if start in rows), None):
                rest = self.spelled(parts_of(tag[len(start) + 2 :]))
                given[tag] = self._cache[rows[start]], rest
        divided = {
            tag: category
            for tag, (category, rest) in given.items()
            if "--" in category.name and (rest or self._scheme.subdivisions)
        }
        mains = self.named({start for whole in divided.values() for start in _starts(whole.name)})
        found, composed = {}, {}
        for tag, (category, rest) in given.items():
            main, own = self._main_of(category, mains) if tag in divided else (category, ())
            if not rest:
                found[tag] = Heading(category.id, main, own, category.id)
                continue
            if category.retired and category.replaced_by:  # so that the tag follows it
                main, own = category, ()
            found[tag] = Heading(joined(main.id, own + rest), main, own + rest, main.id)
            if not main.retired:
                composed[tag] = joined(main.name, own + rest)
        wholes = self.named(composed.values())
        read = self.read(whole.id for whole in wholes.values()) if wholes else {}
        for tag, name in composed.items():
            whole = read[wholes[name].id] if name in wholes else None
            if whole and whole.main.id in (found[tag].main.id, whole.tag):
                found[tag] = found[tag]._replace(tag=whole.tag, listed_id=whole.tag)
        return found

    def _main_of(
        self, whole: Category, mains: Mapping[str, Category]
    ) -> tuple[Category, tuple[str, ...]]:
        """The shortest start of its name that is a category is its main heading."""
        for start in _starts(whole.name):
            if start in mains:
                return mains[start], self.spelled(parts_of(whole.name[len(start) + 2 :]))
        return whole, ()

    def named(self, names: Collection[str]) -> dict[str, Category]:
        """Gives the live categories that have these names, in any case or punctuation."""
        if not names:
            return {}
        is_worth_it = self._scheme.size <= _QUICK_TO_INDEX or len(names) >= _MANY_NAMES
        if is_worth_it and self._cache.reads_all(names):
            by_name = self._cache.derived("by name", lambda: _by_name(self._cache.whole()))
        else:
            by_name = _by_name(self._cache.called(names))
        return {name: found for name in names if (found := by_name.get(heading_key(name)))}

    def spelled(self, subdivisions: Iterable[str]) -> tuple[str, ...]:
        """Gives each in the catalogue's commonest spelling, and leaves out what is no word."""
        spellings = []
        for text in subdivisions:
            if (spelling := self._spellings.get(text)) is None:
                known = self.practice.subdivisions.get(key := spelling_key(text))
                spelling = known.text if known else tidied(text)
                self._spellings[text] = spelling = spelling if key else ""
            if spelling:
                spellings.append(spelling)
        return tuple(spellings)

    def unused(self, subdivisions: Iterable[str]) -> list[str]:
        """Gives those that no record has."""
        used = self.practice.subdivisions
        return [text for text in subdivisions if spelling_key(text) not in used]

    def codes(self, subdivisions: Sequence[str]) -> str:
        """Gives the subfield of each subdivision of a heading."""
        known = [self.practice.subdivisions.get(spelling_key(text)) for text in subdivisions]
        guessed = self.guessed_codes(self.unused(subdivisions))
        codes = ""
        for number, (text, used) in enumerate(zip(subdivisions, known, strict=True), 1):
            if used:
                codes += used.last_code if number == len(known) else used.code
            else:
                codes += self.code_after(codes[-1:], text, guessed[text])
        return codes

    def code_after(self, previous: str, text: str, guessed: str) -> str:
        """An unknown name that follows a place is a smaller place, as in Alaska--Seward Glacier."""
        if (previous, guessed) != (PLACE, TOPIC):
            return guessed
        words = text.split()
        if len(words) == 1:
            return PLACE if len(self.practice.subdivisions) > _MOST_TOPICS else TOPIC
        return PLACE if all(not word.islower() or len(word) < 4 for word in words) else TOPIC

    def guessed_codes(self, subdivisions: Collection[str]) -> dict[str, str]:
        """A subdivision is a place if it is one as a main heading. Otherwise its shape tells."""
        forms = {text: self._known_form(main) for text, main in self.named(subdivisions).items()}
        places = {text for text, form in forms.items() if form and form.field == PLACES}
        return {text: PLACE if text in places else guessed_code(text) for text in subdivisions}

    def category(self, tag: str) -> Category:
        if (category := self._categories.get(tag)) is None:
            self._categories[tag] = category = self._category(tag)
        return category

    def _category(self, tag: str) -> Category:
        canonical, main, subdivisions, listed_id = self[tag]
        if not subdivisions:
            return main if main.form else replace(main, form=self._form(main, ()))
        if listed_id == canonical and (row := self._cache.row_of(canonical)):
            whole = self._cache[row]
            parents = tuple(dict.fromkeys((main.id, *whole.parents)))
            return replace(
                whole, parents=parents, form=whole.form or self._form(main, subdivisions)
            )
        name = joined(main.name, subdivisions)
        # A catalogue may hold it as it was spelled when it was written.
        spellings = subdivisions, parts_of(tag)[-len(subdivisions) :]
        mains = (*main.names().values(), *main.former_names)
        former = dict.fromkeys(joined(start, rest) for start in mains for rest in spellings)
        return Category(
            canonical,
            name,
            parents=(main.id,),
            replaced_by=tuple(joined(successor, subdivisions) for successor in main.replaced_by),
            retired=main.retired,
            former_names=tuple(other for other in former if other != name),
            form=self._form(main, subdivisions),
        )

    def _form(self, main: Category, subdivisions: Sequence[str]) -> Form | None:
        if (form := self._known_form(main)) is None:
            name, *own = parts_of(main.name)
            used = self.practice.subdivisions.get(spelling_key(name))
            is_place = used is not None and used.code == PLACE
            if not ((subdivisions := [*own, *subdivisions]) or is_place):
                return None
            is_place = is_place or (used is None and guessed_code(name) == PLACE)
            form = Form(PLACES if is_place else TOPICS, " ", (("a", name),))
        coded = zip(self.codes(subdivisions), subdivisions, strict=True)
        return Form(form.field, form.indicator, (*form.subfields, *coded))

    def _known_form(self, category: Category) -> Form | None:
        """The scheme's file gives it, or else the catalogue's records."""
        if category.form or not self.practice.forms:
            return category.form
        form = self.practice.form_of(self._cache.row_of(category.id) or 0)
        return form if form and heading_key(text_of(form)) == heading_key(category.name) else None


def _starts(heading: str) -> list[str]:
    """Gives what stands before each "--", the shortest first."""
    ends = islice(_END_OF_PART.finditer(heading), MOST_SUBDIVISIONS)
    return [heading[: end.start()] for end in ends if end.start()]


def _by_name(by_row: Mapping[int, Category]) -> dict[str, Category]:
    """Of namesakes, a topic or a place goes before a name, and then the lowest id is taken."""
    live = (category for category in by_row.values() if not (category.retired or category.grouping))
    ordered = sorted(
        live, key=lambda category: (name_kind(category.form), category.id), reverse=True
    )
    return {heading_key(category.name): category for category in ordered}
