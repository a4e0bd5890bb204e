"""A paper's tags as MARC 21 fields, and what they change among the fields of its record.

Each field of kbq's names its scheme and category in a linked 883 or, in some vocabularies, in $7
once a person has confirmed it. No other field is ever changed or removed.
"""

import re
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, repeat
from typing import Any
from urllib.parse import unquote

from kbq.formats import marc_vocabularies as vocabularies
from kbq.formats.marc_vocabularies import GENRES, KEYWORDS, TOPICS, Place
from kbq.formats.papers import marc_subjects, markup
from kbq.formats.papers.marc_subjects import NOT_GENERATED, PROVENANCE, links_of
from kbq.formats.tags import category_fields
from kbq.formats.tags.catalogue_records import Change
from kbq.formats.tags.category_fields import Field
from kbq.records import Category, Tagged, match_key
from kbq.subjects import MARK, SUBDIVISIONS, Subject, heading_key, mark_of
from kbq.text import clean

_MODEL = re.compile(r"kbq model (\d{1,9})")
_LINKS = frozenset("01569")  # to authority records, things, institutions and other scripts
_KNOWN_BY_ADDRESS = {
    "id.loc.gov/authorities/subjects/": "lcsh",
    "id.nlm.nih.gov/mesh/": "mesh",
    "d-nb.info/gnd/": "gnd",
    "id.worldcat.org/fast/": "fast",
    "www.yso.fi/onto/yso/": "yso",
}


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


def _with_mark(
    heading: Field, paper: Tagged, category: Category, scheme: MarcScheme, link: str
) -> list[Field]:
    """Give the heading as kbq's, and its 883 if it has one."""
    mark, is_confirmed = mark_of(scheme.name, category.id), paper.verdict.status == "confirmed"
    if is_confirmed and category_fields.takes_provenance(scheme.place_of(category)):
        return [heading._replace(subfields=[*heading.subfields, ("7", mark)])]
    linked = ("8", f"{link}\\p")
    # A broader class is no candidate itself, and has no confidence.
    chances = (
        suggestion.confidence
        for suggestion in paper.verdict.ranking
        if suggestion.category == category.id
    )
    made = [("a", f"kbq model {paper.model}"), *(("c", f"{chance:.4f}") for chance in chances)]
    provenance = [
        linked,
        *([("a", "kbq review")] if is_confirmed else made),
        ("d", f"{paper.changed_at:%Y%m%d}"),
        ("u", mark),
    ]
    return [
        heading._replace(subfields=[linked, *heading.subfields]),
        Field(PROVENANCE, f"{NOT_GENERATED if is_confirmed else 0} ", provenance),
    ]


def _heading(paper: Tagged, category: Category, scheme: MarcScheme, *, stop: bool) -> Field:
    level = ("1" if category == paper.categories[0] else "2") if scheme.ranked else " "
    return category_fields.field_of(category, scheme.place_of(category), level, stop=stop)


def revised(
    fields: Sequence[Any], paper: Tagged, scheme: MarcScheme, *, punctuated: bool = True
) -> tuple[list[int | Field], Change]:
    """Give the positions of those of pymarc's `fields` that stay, with new ones among them.

    A record that is not `punctuated` says in its leader that it leaves punctuation out.
    """
    notes = {at: field for at, field in enumerate(fields) if _is_own_note(field, scheme)}
    claimed = {at: _claimed(field, notes, scheme) for at, field in enumerate(fields)}
    own = {
        at: category
        for at, category in claimed.items()
        if category and _is_untouched(fields[at], category)
    }
    confirmed = {at for at in own if _is_confirmed(fields[at], notes, scheme)}
    if not paper.was_reviewed:  # whoever confirmed these did so elsewhere, or before a restore
        own = {at: category for at, category in own.items() if at not in confirmed}
    if paper.verdict.settled:  # only what an undone decision has brought is taken out
        undone = {category.id for category in paper.borne}
        own = {at: tag for at, tag in own.items() if at in confirmed and tag.id in undone}
    theirs = [field for at, field in enumerate(fields) if at not in own]
    tags = paper.released
    # A mark without its heading shows that a cataloguer has deleted or reworded that.
    overruled = {_named(note.get("u", ""), scheme) for note in notes.values()}
    overruled = overruled if paper.verdict.status == "automatic" else set()
    overruled |= {category.id for category in claimed.values() if category}
    overruled -= {category.id for category in own.values()}
    present = _meant(_without_other_schemes(theirs, scheme), scheme) | overruled
    free = scheme.free_links({link for field in fields for link in links_of(field)})
    in_chain = _places_in_chains(fields, theirs)

    result: dict[int, int | Field] = {at: at for at in range(len(fields)) if at not in own}
    added: list[Field] = []
    borne = set[str]()
    for category in (tag for tag in tags if tag.id not in present):
        plain = _heading(paper, category, scheme, stop=punctuated)
        if any(_is_alike(field, plain) for field in theirs):
            continue
        borne.add(category.id)
        at = next((at for at, tag in own.items() if tag.id == category.id), None)
        if at is not None and scheme.place.field == TOPICS:
            plain = _as_typed(fields[at], plain)
        if plain.tag == vocabularies.CHAINS:
            is_placed = at is not None and fields[at].tag == plain.tag
            indicators = fields[at].indicators if at is not None and is_placed else next(in_chain)
            plain = plain._replace(indicators="".join(indicators))
        links = {} if at is None else _added_links(fields[at], plain)
        linked = plain if at is None else _with_links(plain, fields[at], links)
        heading, *note = _with_mark(linked, paper, category, scheme, next(free))
        is_as_sure = (at in confirmed) == (paper.verdict.status == "confirmed")
        if at is not None and is_as_sure and _is_written(fields[at], plain, links):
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


def _places_in_chains(fields: Sequence[Any], theirs: Sequence[Any]) -> Iterator[str]:
    """The indicators of 689 number a chain and its links. kbq lengthens no cataloguer's chain."""
    chains = {field.indicator1 for field in theirs if field.tag == vocabularies.CHAINS}
    taken = {"".join(field.indicators) for field in fields if field.tag == vocabularies.CHAINS}
    places = (f"{number:02}" for number in range(100))
    yield from (place for place in places if place[0] not in chains and place not in taken)
    yield from repeat("  ")


def _is_own_note(field: Any, scheme: MarcScheme) -> bool:
    if field.tag != PROVENANCE:
        return False
    if mark := field.get("u"):
        return bool(mark.startswith(scheme.mark))
    model = _MODEL.fullmatch(field.get("a", ""))  # all that version 0.1 wrote
    return model is not None and int(model[1]) in scheme.models


def _is_confirmed(field: Any, notes: dict[int, Any], scheme: MarcScheme) -> bool:
    by_people = (note for note in notes.values() if note.indicator1 == NOT_GENERATED)
    links = {link for note in by_people for link in links_of(note)}
    return not links.isdisjoint(links_of(field)) or any(
        mark.startswith(scheme.mark) for mark in field.get_subfields("7")
    )


def _named(mark: str, scheme: MarcScheme) -> str | None:
    """Return the present id of the category that a mark names."""
    found = mark.startswith(scheme.mark) and scheme.category(unquote(mark[len(scheme.mark) :]))
    return found.id if found else None


def _claimed(field: Any, notes: dict[int, Any], scheme: MarcScheme) -> Category | None:
    """Return the category for which kbq wrote this field, if it did."""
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
    names = category.name, *category.names().values()  # kbq never writes a synonym
    spellings = (*names, *category.former_names, category.id, category.notation or "")
    keys = {key := _key(field.subfields)}
    # A name may have MeSH's qualifier after a slash, and GND's $z after a comma.
    if field.indicator2 == "2" or field.get("2") == vocabularies.GND or field.get("D"):
        keys.add(key.replace("--", " "))
    return not keys.isdisjoint(heading_key(_plain(spelling)) for spelling in spellings)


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
    """Return the categories that the record has already. A free keyword is no heading."""
    headings = [f for f in fields if f.tag != KEYWORDS or scheme.place.field == KEYWORDS]
    return set(map(scheme.meant_by, marc_subjects.of_fields(headings)))


def _is_alike(field: Any, heading: Field) -> bool:
    """Tell whether it has the same words from the same vocabulary, in whichever subfields."""
    tags = {field.tag, heading.tag}
    if len(tags) > 1 and (GENRES in tags or not tags.issubset(vocabularies.HEADINGS)):
        return False
    sources = [text for code, text in heading.subfields if code == "2"]
    return (
        (field.indicator2 == heading.indicators[1] or field.tag == vocabularies.CHAINS)
        and list(map(match_key, field.get_subfields("2"))) == list(map(match_key, sources))
        and _key(field.subfields) == _key(heading.subfields)
    )


def _as_typed(field: Any, heading: Field) -> Field:
    """Keep the field and the subfields of kbq's tag, since a cataloguer may have corrected them.

    What is still in 650 with nothing but $a and $x, and without a full stop, nobody has typed.
    """
    parts = [(code, text) for code, text in field.subfields if code.islower()]
    codes = {code for code, _ in parts}
    is_typed = field.tag != TOPICS or not codes <= {"a", "x"} or parts[-1][1].endswith(".")
    is_heading = field.tag in vocabularies.HEADINGS
    if not (is_typed and is_heading and _is_alike(field, heading)):
        return heading
    first = heading.indicators[0] if field.tag == heading.tag == TOPICS else field.indicator1
    rest = [(code, text) for code, text in heading.subfields if not code.islower()]
    return Field(field.tag, first + heading.indicators[1], [*parts, *rest])


def _added_links(field: Any, heading: Field) -> dict[int, tuple[str, str]]:
    """Give by position the ids and links that the catalogue has added to this very heading.

    An id from the same authority file as kbq's own gives way to that, as does one of version 0.1.
    """
    if not _is_alike(field, heading):
        return {}
    own = {"(local)", *(_authority_file(text) for code, text in heading.subfields if code == "0")}
    return {
        at: (code, text)
        for at, (code, text) in enumerate(field.subfields)
        if code in _LINKS and not (code == "0" and _authority_file(text) in own)
    }


def _authority_file(identifier: str) -> str:
    return re.sub(r"^https?:|[^/)]*/?$", "", identifier)


def _with_links(heading: Field, field: Any, links: Mapping[int, tuple[str, str]]) -> Field:
    """An id that follows one part of a heading is that part's, and stays with it."""
    subfields = list(heading.subfields)
    for at, link in links.items():
        later = sum(code.islower() for code, _ in field.subfields[at:])
        parts = [place for place, (code, _) in enumerate(subfields) if code.islower()]
        subfields.insert(parts[-later:][0] if later else len(subfields), link)
    return heading._replace(subfields=subfields)


def _is_written(field: Any, heading: Field, links: Container[int]) -> bool:
    """Koha adds a $9 when it links a heading to its authority record."""

    def content(subfields: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        return [(code, _plain(text)) for code, text in subfields if code not in "789"]

    is_there = field.tag == heading.tag and "".join(field.indicators) == heading.indicators
    own = (subfield for at, subfield in enumerate(field.subfields) if at not in links)
    return is_there and content(own) == content(heading.subfields)


def _plain(text: str) -> str:
    """MARC-8 gives a character that it lacks by its number, and catalogues add full stops."""
    return clean(markup.without_entities(text)).rstrip(".")


def _key(subfields: Iterable[tuple[str, str]]) -> str:
    parts = ((code, _plain(text)) for code, text in subfields if code.islower())
    text = "".join(f"{' -- ' if code in SUBDIVISIONS else ' '}{part}" for code, part in parts)
    return heading_key(text)


def _place_of(tag: str, tags: Sequence[str]) -> int:
    """Place a field after those of its tag, or else where the fewest are out of order with it."""
    if tag in tags:
        return len(tags) - tags[::-1].index(tag)
    steps = [(1 if other > tag else -1) if other.isdigit() else 0 for other in tags]
    disorder = list(accumulate(steps, initial=0))
    # Koha puts 999 first in some records.
    earliest = steps.index(-1) + 1 if -1 in steps else 0
    return min(range(earliest, len(disorder)), key=disorder.__getitem__)
