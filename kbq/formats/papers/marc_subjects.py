"""The subjects and class numbers in a MARC field, each with its vocabulary."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from kbq.formats import marc_vocabularies as vocabularies
from kbq.formats.marc_vocabularies import KEYWORDS, TOPICS, Subject
from kbq.formats.papers import headings, markup

_ISBD_END = re.compile(r"(?:\s+[/:;=]|(?<![A-Z.])\.|,)$")
_NAMES = ("600", "610", "611", "630")
_PRIMARY = "1"  # the first indicator of 650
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


def of_fields(fields: Iterable[Any], *, unimarc: bool = False) -> list[Subject]:
    """Of pymarc's fields. Topics come first, and of those the one that is marked as primary."""

    def rank(field: Any) -> tuple[bool, ...]:
        tag = _FROM_UNIMARC[field.tag] if unimarc else field.tag
        is_primary = tag == TOPICS and field.indicator1 == _PRIMARY
        return not is_primary, tag != TOPICS, not tag.startswith("6"), tag not in ("084", "082")

    holds = _FROM_UNIMARC.get if unimarc else vocabularies.FOR_TAGS.fullmatch
    ranked = sorted((field for field in fields if holds(field.tag)), key=rank)
    found = (one for field in ranked for one in _of_field(field, unimarc=unimarc))
    return list(dict.fromkeys(one for one in found if one.text))


def unpunctuated(text: str) -> str:
    return _ISBD_END.sub("", text)


def _of_field(field: Any, *, unimarc: bool) -> Iterator[Subject]:
    tag = _FROM_UNIMARC[field.tag] if unimarc else field.tag
    ids = [] if unimarc else _texts(field, "0")
    source = _source(field, tag, ids, has_indicator=not unimarc)
    if tag == KEYWORDS:
        texts = [one.strip() for cell in _texts(field, "a") for one in cell.split(";")]
    elif source == vocabularies.DEWEY:
        # Without the marks that show where a number may be cut short.
        texts = [re.sub("[/']", "", one) for one in _texts(field, "a")]
    elif vocabularies.holds_numbers(tag):
        texts = _texts(field, "a")
    else:
        main = [" ".join(_texts(field, "abcdnpqt"))] if tag in _NAMES else _texts(field, "a")
        parts = list(map(unpunctuated, main + _texts(field, "jxyz" if unimarc else "vxyz")))
        texts = [" -- ".join(parts), *parts[: len(main)]]
    for text in (*(headings.bare(unpunctuated(one)) for one in texts), *map(_id, ids)):
        yield Subject(text, tag, source)


def _source(field: Any, tag: str, ids: list[str], *, has_indicator: bool) -> str:
    if tag in vocabularies.CLASSIFICATIONS:
        return vocabularies.CLASSIFICATIONS[tag]
    named = has_indicator and vocabularies.WITH_THESAURUS.fullmatch(tag)
    if named and field.indicator2 in vocabularies.THESAURI:
        return vocabularies.THESAURI[field.indicator2]
    if stated := _texts(field, "2"):
        return vocabularies.code_of(stated[0])
    agencies = {found[1] for one in ids if (found := _AGENCY.match(one))}
    return next((code for code, (one, _) in vocabularies.AGENCIES.items() if one in agencies), "")


def _id(text: str) -> str:
    if not (agency := _AGENCY.match(text)):
        return text
    number = text[agency.end() :]
    return number if len(number) >= _SHORTEST_ID or agency[1] == vocabularies.LOCAL else text


def _texts(field: Any, codes: str) -> list[str]:
    return list(filter(None, map(markup.plain_text, field.get_subfields(*codes))))
