"""A paper's tags as MARC 21 fields, and what they change among the fields of its record.

Each field of kbq's names its scheme and category: in a linked 883 while it is a machine's, and in
$7 once a person has confirmed it. No other field is ever changed or removed.
"""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, count
from typing import Any, NamedTuple
from urllib.parse import unquote

from kbq.formats import marc_vocabularies as vocabularies
from kbq.formats.marc_vocabularies import KEYWORDS, TOPICS, Place
from kbq.formats.papers import marc_subjects, markup
from kbq.formats.papers.marc_subjects import PROVENANCE, links_of
from kbq.formats.tags.catalogue_records import Change
from kbq.records import Category, Tagged, match_key
from kbq.subjects import MARK, Subject, mark_of
from kbq.text import clean

_MODEL = re.compile(r"kbq model (\d{1,9})")
# Call numbers say that no national library has assigned them. A name's form is its usual one.
_INDICATORS = {
    "050": " 4",
    "060": " 4",
    "072": " 7",
    "082": "04",
    "083": "0 ",
    "600": "17",
    "610": "27",
    "611": "27",
    "630": "07",
    "656": " 7",
    "657": " 7",
    "688": " 7",
}
_KNOWN_BY_ADDRESS = {
    "id.loc.gov/authorities/subjects/": "lcsh",
    "id.nlm.nih.gov/mesh/": "mesh",
    "d-nb.info/gnd/": "gnd",
    "id.worldcat.org/fast/": "fast",
    "www.yso.fi/onto/yso/": "yso",
}
_WITHOUT_IDS = ("072", KEYWORDS)
_NOT_THE_HEADING = "012789"  # Koha adds a $9 when it links a heading to its authority record


class Field(NamedTuple):
    tag: str
    indicators: str
    subfields: Sequence[tuple[str, str]]

    def parsed(self) -> Any:
        """Give it as pymarc's field."""
        import pymarc

        subfields = [pymarc.Subfield(*pair) for pair in self.subfields]
        return pymarc.Field(self.tag, pymarc.Indicators(*self.indicators), subfields)


@dataclass(frozen=True)
class MarcScheme:
    name: str
    number: int
    place: Place
    names_source: bool  # whether the vocabulary of its place is set
    ranked: bool  # whether a paper's first tag is its primary one
    models: Container[int]
    category: Callable[[str], Category | None]  # by its id or URI, also if it is retired
    meant_by: Callable[[Subject], str | None]  # the id of the live category

    @property
    def mark(self) -> str:
        return mark_of(self.name)

    def place_of(self, category: Category) -> Place:
        """Unless the scheme names a vocabulary, a category's URI may show its own."""
        if self.names_source or not vocabularies.WITH_THESAURUS.fullmatch(self.place.field):
            return self.place
        address = (category.uri or "").partition("://")[2]
        known = (code for start, code in _KNOWN_BY_ADDRESS.items() if address.startswith(start))
        return self.place._replace(source=next(known, self.place.source))

    def free_links(self, taken: Container[str]) -> Iterator[str]:
        """Each scheme starts elsewhere, so that its links do not depend on the others' tags."""
        return (str(n) for n in count(801 + 100 * self.number) if str(n) not in taken)


def _fields_of(paper: Tagged, category: Category, scheme: MarcScheme, link: str) -> list[Field]:
    """The heading and, unless a person chose it, its 883."""
    heading = _heading(category, scheme, is_first=category == paper.categories[0])
    mark = mark_of(scheme.name, category.id)
    if paper.verdict.status == "confirmed":
        return [heading._replace(subfields=[*heading.subfields, ("7", mark)])]
    linked = ("8", f"{link}\\p")
    # A broader class is no candidate itself, and has no confidence.
    chances = (
        suggestion.confidence
        for suggestion in paper.verdict.ranking
        if suggestion.category == category.id
    )
    provenance = [
        linked,
        ("a", f"kbq model {paper.model}"),
        *(("c", f"{chance:.4f}") for chance in chances),
        ("d", f"{paper.changed_at:%Y%m%d}"),
        ("u", mark),
    ]
    return [
        heading._replace(subfields=[linked, *heading.subfields]),
        Field(PROVENANCE, "0 ", provenance),
    ]


def _authority_of(category: Category, place: Place) -> str | None:
    """Give the value for $0, which takes a URI, or a number after the code of its agency."""
    agency, form = vocabularies.AGENCIES.get(place.vocabulary, ("", ""))
    return category.uri or (f"({agency}){category.id}" if re.fullmatch(form, category.id) else None)


def _heading(category: Category, scheme: MarcScheme, *, is_first: bool) -> Field:
    tag, source = place = scheme.place_of(category)
    first, second = list(_INDICATORS.get(tag, "  "))
    parts, states_source = [category.name], tag != KEYWORDS
    if vocabularies.holds_numbers(tag):
        parts = [category.notation or category.id]
    if tag in vocabularies.CLASSIFICATIONS:
        source = re.sub(r"^[A-Za-z]+/?", "", source)  # what is left is the edition
        states_source = source[:1].isdigit() and tag.startswith("08")
    elif vocabularies.WITH_THESAURUS.fullmatch(tag):
        known = (n for n, code in vocabularies.THESAURI.items() if code == source.lower())
        second = next(known, "7")
        states_source = second == "7"
        first = ("1" if is_first else "2") if tag == TOPICS and scheme.ranked else first
        if not states_source:  # these thesauri write a subdivision after two hyphens
            parts = [part for part in re.split(r"\s?--\s?", category.name) if part] or parts
    subfields = [("x" if at else "a", part) for at, part in enumerate(parts)]
    if states_source:
        subfields.append(("2", source))
    if tag not in _WITHOUT_IDS and (authority := _authority_of(category, place)):
        subfields.append(("0", authority))
    return Field(tag, first + second, [(code, clean(text)) for code, text in subfields])


def revised(
    fields: Sequence[Any], paper: Tagged, scheme: MarcScheme
) -> tuple[list[int | Field], Change]:
    """Give the positions of those of pymarc's `fields` that stay, with new ones among them."""
    notes = {at: field for at, field in enumerate(fields) if _is_own_note(field, scheme)}
    claimed = {at: _claimed(field, notes, scheme) for at, field in enumerate(fields)}
    own = {
        at: category
        for at, category in claimed.items()
        if category and _is_untouched(fields[at], category)
    }
    if not paper.was_reviewed:  # whoever confirmed these did so elsewhere, or before a restore
        own = {
            at: category for at, category in own.items() if not _is_confirmed(fields[at], scheme)
        }
    theirs = [field for at, field in enumerate(fields) if at not in own]
    tags = paper.released
    # A mark without its heading shows that a cataloguer has deleted or reworded that.
    overruled = {_named(note.get("u", ""), scheme) for note in notes.values()}
    overruled = overruled if paper.verdict.status == "automatic" else set()
    overruled |= {category.id for category in claimed.values() if category}
    overruled -= {category.id for category in own.values()}
    present = _meant(_without_other_schemes(theirs, scheme), scheme) | overruled
    free = scheme.free_links({link for field in fields for link in links_of(field)})

    result: dict[int, int | Field] = {at: at for at in range(len(fields)) if at not in own}
    added: list[Field] = []
    borne = set[str]()
    for category in (tag for tag in tags if tag.id not in present):
        heading, *note = _fields_of(paper, category, scheme, next(free))
        if any(_is_written(field, heading, ignoring="0789", exactly=False) for field in theirs):
            continue
        borne.add(category.id)
        at = next((at for at, tag in own.items() if tag.id == category.id), None)
        if at is not None and _is_written(fields[at], heading, ignoring="89", exactly=True):
            result[at] = at
        elif at is not None and fields[at].tag == heading.tag:
            result[at] = heading
            added += note
        else:
            added += [heading, *note]

    kept = (fields[at] for at, entry in result.items() if entry == at and at not in notes)
    in_use = {link for field in kept for link in links_of(field)}
    vetoes = overruled.intersection(tag.id for tag in tags)
    for at, field in notes.items():
        if in_use.isdisjoint(links_of(field)) and _named(field.get("u", ""), scheme) not in vetoes:
            del result[at]
    ordered = [result[at] for at in sorted(result)]
    for field in added:
        every_tag = [
            fields[entry].tag if isinstance(entry, int) else entry.tag for entry in ordered
        ]
        ordered.insert(_place_of(field.tag, every_tag), field)
    return ordered, Change(frozenset(category.id for category in own.values()), frozenset(borne))


def _is_own_note(field: Any, scheme: MarcScheme) -> bool:
    if field.tag != PROVENANCE:
        return False
    if mark := field.get("u"):
        return bool(mark.startswith(scheme.mark))
    model = _MODEL.fullmatch(field.get("a", ""))  # all that version 0.1 wrote
    return model is not None and int(model[1]) in scheme.models


def _is_confirmed(field: Any, scheme: MarcScheme) -> bool:
    return any(mark.startswith(scheme.mark) for mark in field.get_subfields("7"))


def _named(mark: str, scheme: MarcScheme) -> str | None:
    """The present id of the category that a mark names."""
    found = mark.startswith(scheme.mark) and scheme.category(unquote(mark[len(scheme.mark) :]))
    return found.id if found else None


def _claimed(field: Any, notes: dict[int, Any], scheme: MarcScheme) -> Category | None:
    """The category for which kbq wrote this field, if it did."""
    if not vocabularies.FOR_TAGS.fullmatch(field.tag):
        return None
    links = set(links_of(field))
    linked = [note for note in notes.values() if links.intersection(links_of(note))]
    marks = (*field.get_subfields("7"), *(note.get("u", "") for note in linked))
    names = [_named(mark, scheme) for mark in marks]
    if linked and not linked[0].get("u"):
        names += [identifier.removeprefix("(local)") for identifier in field.get_subfields("0")]
    return next(filter(None, map(scheme.category, filter(None, names))), None)


def _is_untouched(field: Any, category: Category) -> bool:
    parts = [text for code, text in field.subfields if code not in _NOT_THE_HEADING]
    names = category.name, *category.names().values()  # kbq never writes a synonym
    spellings = (*names, *category.former_names, category.id, category.notation or "")
    return _key("--".join(parts)) in map(_key, spellings)


def _without_other_schemes(fields: Sequence[Any], scheme: MarcScheme) -> list[Any]:
    """What kbq wrote for another scheme says nothing about this one."""

    def is_marked(field: Any, code: str) -> bool:
        marks = field.get_subfields(code)
        return any(mark.startswith(MARK) and not mark.startswith(scheme.mark) for mark in marks)

    notes = (field for field in fields if field.tag == PROVENANCE and is_marked(field, "u"))
    links = {link for note in notes for link in links_of(note)}
    return [
        field for field in fields if links.isdisjoint(links_of(field)) and not is_marked(field, "7")
    ]


def _meant(fields: Sequence[Any], scheme: MarcScheme) -> set[str | None]:
    """The categories that the record has already. A free keyword is no heading."""
    headings = [f for f in fields if f.tag != KEYWORDS or scheme.place.field == KEYWORDS]
    return set(map(scheme.meant_by, marc_subjects.of_fields(headings)))


def _is_written(field: Any, heading: Field, *, ignoring: str, exactly: bool) -> bool:
    """Unless `exactly`, the level in the first indicator and the letter case do not count."""

    def content(subfields: Any) -> list[tuple[str, str]]:
        form = _plain if exactly else _key
        return [(code, form(text)) for code, text in subfields if code not in ignoring]

    if field.tag != heading.tag or field.indicator2 != heading.indicators[1]:
        return False
    same_level = not exactly or field.indicator1 == heading.indicators[0]
    return same_level and content(field.subfields) == content(heading.subfields)


def _plain(text: str) -> str:
    """MARC-8 gives a character that it lacks by its number, and catalogues add full stops."""
    return clean(markup.without_entities(text)).rstrip(".")


def _key(text: str) -> str:
    return re.sub(r"\.? ?-- ?", "--", match_key(_plain(text)))


def _place_of(tag: str, tags: Sequence[str]) -> int:
    """Place a field after those of its tag, or else where the fewest are out of order with it."""
    if tag in tags:
        return len(tags) - tags[::-1].index(tag)
    steps = [(1 if other > tag else -1) if other.isdigit() else 0 for other in tags]
    disorder = list(accumulate(steps, initial=0))
    # Koha puts 999 first in some records.
    earliest = steps.index(-1) + 1 if -1 in steps else 0
    return min(range(earliest, len(disorder)), key=disorder.__getitem__)
