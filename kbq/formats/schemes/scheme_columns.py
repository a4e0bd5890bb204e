"""Which column of a scheme's table holds what."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from kbq.formats.schemes.concepts import language_of
from kbq.formats.tables.rows import column_key
from kbq.records import SOURCES

# The headers of each field, without their spaces and punctuation. An earlier one wins.
_HEADERS = {
    "id": "id identifier conceptid categoryid subjectid termid descriptorid descriptorui",
    "code": "code key",
    "uri": "uri iri concepturi url",
    "notation": "notation classnumber classificationnumber classcode classmark number "
    "ddc dewey udc lcc",
    "name": "name label subject preflabel preferredlabel preferredterm preferredname term heading "
    "subjectheading caption descriptor descriptorname categoryname category concept title text",
    "synonyms": "synonyms synonym altlabel altlabels alternativelabel alternativelabels "
    "alternativenames alternatenames aliases variants entryterms usedfor uf",
    "hidden": "hidden hiddenlabel hiddenlabels",
    "description": "description scopenote definition note notes",
    "parent": "parent parents parentid parentcode parenturi broader broaderterm broaderterms "
    "broaderid broaderconcept bt",
    "related": "related relatedterm relatedterms relatedconcepts seealso rt",
    "replaced_by": "replacedby isreplacedby",
    "retired": "retired deprecated obsolete",
    "grouping": "grouping groupingheading isgrouping neversuggest neversuggested",
    "exact_matches": "exactmatch exactmatches",
    "close_matches": "closematch closematches",
    **{source: source for source in SOURCES},
}
_MEANINGS = {
    header: (field, rank)
    for field, headers in _HEADERS.items()
    for rank, header in enumerate(headers.split())
}
_IN_LANGUAGES = ("name", "synonyms", "hidden", "description")
_PREFIX = re.compile(r"^(skos|dcterms|dct|owl):")
_TAGGED = re.compile(r"(.+?)_*[_@(\[.:]([^\W\d_]{2,20}(?:_[a-z]{2,4})?)[)\]]?")
# These are the codes of languages too.
_NO_LANGUAGES = frozenset(("alt", "old", "new", "key", "ref", "num", "len", "url", "uri", "src"))

IDENTIFYING = ("id", "code", "uri", "notation")


class Column(NamedTuple):
    field: str
    language: str = ""


def meaning(header: str) -> tuple[Column, int] | None:
    """What a header names, and how far it stands back for another that names the same."""
    key = _PREFIX.sub("", column_key(header[:100]))
    if found := _MEANINGS.get(key.replace("_", "")):
        return Column(found[0]), found[1]
    if (tagged := _TAGGED.fullmatch(key)) and tagged[2] not in _NO_LANGUAGES:
        field, rank = _MEANINGS.get(tagged[1].replace("_", ""), ("", 0))
        if field in _IN_LANGUAGES and (language := language_of(tagged[2])):
            return Column(field, language), rank
    return None


def field_of(header: str) -> str | None:
    found = meaning(header)
    return "_".join(filter(None, found[0])) if found else None


def chosen(headers: Iterable[str]) -> dict[str, Column]:
    """The headers that are read, each with what it holds."""
    known = sorted(((found, one) for one in headers if (found := meaning(one))), key=_rank)
    best: dict[Column, str] = {}
    for (column, _), header in known:
        best.setdefault(column, header)
    # A code is the id where there is no other, and the class number beside one.
    if code := best.pop(Column("code"), None):
        best.setdefault(Column("notation" if Column("id") in best else "id"), code)
    return {header: column for column, header in best.items()}


def _rank(one: tuple[tuple[Column, int], str]) -> int:
    return one[0][1]
