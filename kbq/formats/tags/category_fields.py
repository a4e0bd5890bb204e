"""A category as a MARC 21 field: its tag, indicators and subfields in a scheme's vocabulary."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from kbq.formats import marc_vocabularies as vocabularies
from kbq.formats.marc_vocabularies import CHAINS, FAST, GND, KEYWORDS, MESH, TOPICS, Place
from kbq.formats.papers import markup
from kbq.records import Category
from kbq.subjects import SUBDIVISIONS, heading_key, parts_of, text_of
from kbq.text import clean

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
_WITHOUT_IDS = ("072", KEYWORDS)
_WITH_FULL_STOP = (*vocabularies.THESAURI.values(), "lcgft")
_SUBDIVIDING = (*_WITH_FULL_STOP, FAST)  # in any other, two hyphens may be part of a name
_CLOSED = (".", ")", "]", "?", "!", "-", '"', "”")
_QUALIFIED = re.compile(r"([^()<>]+) [(<]([^()<>]+)[)>]")
_CHAIN_CODES = {field: code for code, field in vocabularies.CHAIN_KINDS.items()}


class Field(NamedTuple):
    tag: str
    indicators: str
    subfields: Sequence[tuple[str, str]]

    def parsed(self) -> Any:
        """Give it as pymarc's field."""
        import pymarc

        subfields = [pymarc.Subfield(*pair) for pair in self.subfields]
        return pymarc.Field(self.tag, pymarc.Indicators(*self.indicators), subfields)


def field_of(category: Category, place: Place, level: str = " ", *, stop: bool = True) -> Field:
    """`level` tells a primary topic from others. Without `stop`, no heading gets a full stop."""
    tag, source, form = place.field_for(category), place.source, category.form
    first, second = list(_INDICATORS.get(tag, "  "))
    states_source = tag != KEYWORDS
    if vocabularies.holds_numbers(tag):
        subfields = [("a", category.notation or category.id)]
    elif vocabularies.WITH_THESAURUS.fullmatch(tag) or tag == CHAINS:
        subfields = _parts(category, place, tag)
    else:
        subfields = [("a", category.name)]
    if tag in vocabularies.CLASSIFICATIONS:
        source = re.sub(r"^[A-Za-z]+/?", "", source)  # what is left is the edition
        if vocabularies.code_of(place.source) == vocabularies.DEWEY_GROUPS:
            source = f"{source or 23}{vocabularies.DEWEY_GROUPS}"
        states_source = source[:1].isdigit() and tag.startswith("08")
    elif vocabularies.WITH_THESAURUS.fullmatch(tag):
        known = (n for n, code in vocabularies.THESAURI.items() if code == source.lower())
        second = next(known, "7")
        states_source = second == "7"
        if tag == TOPICS:
            first = level
        elif form and form.field == tag and form.indicator != " ":
            first = form.indicator
        code, last = subfields[-1]
        if stop and place.vocabulary in _WITH_FULL_STOP and not last.endswith(_CLOSED):
            subfields[-1] = code, f"{last}."
    elif (tag, place.vocabulary) == (CHAINS, GND):
        subfields.append(("D", _CHAIN_CODES.get(form.field if form else TOPICS, "s")))
        states_source = False
    if states_source:
        subfields.append(("2", source))
    if tag not in _WITHOUT_IDS and (authority := _authority_of(category, place)):
        subfields.append(("0", authority))
    return Field(tag, first + second, [(code, clean(text)) for code, text in subfields])


def takes_provenance(place: Place) -> bool:
    """Tell whether a tag may have a $7 there.

    MARC 21 defines none for most class numbers, and the validators of catalogues that use the
    American thesauri, such as MARC::Lint, know none at all.
    """
    return not vocabularies.holds_numbers(place.field) and place.vocabulary not in _SUBDIVIDING


def _parts(category: Category, place: Place, tag: str) -> list[tuple[str, str]]:
    form, name = category.form, category.name
    is_one_part = form is None or not form.subfields[1:]
    if place.vocabulary == GND and is_one_part and (qualified := _QUALIFIED.fullmatch(name)):
        return [("a", qualified[1]), ("g", qualified[2])]
    # A form is in one language, and the scheme may show another.
    if form and heading_key(text_of(form)) == heading_key(name):
        if form.field == tag or not vocabularies.stands_for(TOPICS, tag):
            return [(code.lower(), text) for code, text in form.subfields]
        return [("a", text_of(form.main)), *form.subdivisions]
    main, *later = parts_of(name) if place.vocabulary in _SUBDIVIDING else [name]
    if place.vocabulary == MESH and name.startswith(f"{(bare := markup.bare_heading(name))}/"):
        main, later = bare, name[len(bare) + 1 :].split("/")
    codes = [code for code, _ in form.subfields if code in SUBDIVISIONS] if form else []
    if len(codes) != len(later):  # FAST divides a place only by smaller places
        codes = ["z" if (place.vocabulary, tag) == (FAST, "651") else "x" for _ in later]
    return [("a", main), *zip(codes, later, strict=True)]


def _authority_of(category: Category, place: Place) -> str | None:
    """Give the value for $0, which takes a URI, or a number after the code of its agency."""
    agency, pattern = vocabularies.AGENCIES.get(place.vocabulary, ("", ""))
    is_number = category.id != category.name and re.fullmatch(pattern, category.id)
    return category.uri or (f"({agency}){category.id}" if is_number else None)
