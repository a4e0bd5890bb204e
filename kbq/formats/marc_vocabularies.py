"""How MARC 21 says which vocabulary a subject is from: by its field, an indicator or $2."""

import re
from typing import NamedTuple, Self

from kbq.records import Category

LOCAL = "local"
LCSH, GND, MESH, FAST = "lcsh", "gnd", "mesh", "fast"
DEWEY, UDC, LCC, NLM = "ddc", "udc", "lcc", "nlm"
DEWEY_GROUPS = "sdnb"  # the German National Library's hundred, which bear Dewey's numbers
KEYWORDS, TOPICS, GENRES, OTHER_CLASSES = "653", "650", "655", "084"

# Fields that hold one classification. Their $2, if they have one, is its edition.
CLASSIFICATIONS = {"050": LCC, "060": NLM, "080": UDC, "082": DEWEY, "083": DEWEY}
# Fields that tell something about a work but take no tags, and libraries' own call numbers, each
# with its usual vocabulary. Only a scheme that names one of them has labels there.
EVIDENCE = {"043": "marcgac", "086": "sudocs", "090": LCC, "092": DEWEY}
CODES = ("043", "086")  # of those, the ones that nobody would call subjects
# A heading's kind is its field: person, body, meeting, title, event, period, topic, place, genre.
HEADINGS = ("600", "610", "611", "630", "647", "648", TOPICS, "651", GENRES)
CHAINS = "689"  # of German catalogues, where $D says the kind
CHAIN_KINDS = {"p": "600", "b": "610", "f": "611", "u": "630", "s": TOPICS, "g": "651"}
# The second indicator of these fields names a thesaurus. 7 leaves that to $2, and 4 says nothing.
WITH_THESAURUS = re.compile(r"600|61[01]|630|64[78]|65[015]|69\d")
THESAURI = {"0": "lcsh", "1": "lcshac", "2": "mesh", "3": "nal", "5": "cash", "6": "rvm"}
# Who stands before a number in $0, with the form of their numbers.
AGENCIES = {
    "gnd": ("DE-588", r"\d{1,10}-?[\dX]"),
    "lcsh": ("DLC", r"(sh|n[a-z]?) ?\d{8,10}"),
    "mesh": ("DNLM", r"[CD]\d{6,9}"),
    "fast": ("OCoLC", r"fst\d{8}"),
}
# A tag anywhere else would spoil what a record has there. Koha keeps its own data in the last four.
FOR_TAGS = re.compile(
    r"050|060|072|08[0234]|09\d|600|61[01]|630|64[78]|65[013-8]|662|68[89]|69\d"
    r"|(?!942|952|995|999)9\d\d"
)
_CLASS_SOURCES = ("acmccs", "bcl", "bkl", "jelc", "msc", "pacs", "rvk", "sdnb", "ssgn", "ykl")
# How other formats name a vocabulary, in words or by its address.
_NAMED = {
    LCSH: r"lcsh|congress subject|id\.loc\.gov/authorities/subjects",
    LCC: r"\blcc\b|congress class|id\.loc\.gov/authorities/classification",
    MESH: r"\bmesh\b|medical subject head",
    GND: r"\b(gnd|swd)\b|gemeinsame normdatei|integrated authority file",
    FAST: r"\bfast\b|faceted application",
    DEWEY_GROUPS: r"sdnb|sachgruppe",
    DEWEY: r"\bddc|dewey",
    UDC: r"\bud[ck]|universal decimal",
    "jelc": r"\bjelc?\b",
    "msc": r"\bmsc|mathematics subject class",
    "bkl": r"\bbkl?\b|basisklassifikation",
    "rvk": r"\brvk\b|regensburger verbund",
    "yso": r"\byso\b",
}
_FAST_NUMBER = re.compile(r"(?:fst|https?://id\.worldcat\.org/fast/)0*(\d{1,9})/?")
_LC_NUMBER = re.compile(r"([a-z]{1,2}) +(\d{8,10})")
_QUALIFIED_DESCRIPTOR = re.compile(r"(.*D\d{6,9})Q\d{6,9}")


class Place(NamedTuple):
    """Where a scheme's tags go."""

    field: str
    source: str  # as $2 has it

    @classmethod
    def of(cls, field: str | None, source: str | None) -> Self:
        """Either setting is enough where it implies the other."""
        code = code_of(source or "")
        own_fields = (tag for tag, its_code in CLASSIFICATIONS.items() if its_code == code)
        implied = next(own_fields, OTHER_CLASSES if code in _CLASS_SOURCES else TOPICS)
        return cls(field or implied, source or LOCAL)

    @property
    def vocabulary(self) -> str:
        return CLASSIFICATIONS.get(self.field) or code_of(self.source)

    def field_for(self, category: Category) -> str:
        """Name the field for this category. 650 stands for that of each heading's own kind."""
        return category.form.field if category.form and self.field == TOPICS else self.field


def code_of(source: str) -> str:
    """Give a source code without the language or edition that may follow, as in yso/fin."""
    return source.partition("/")[0].strip(" .").lower()


def code_for(*names: str) -> str:
    """Give the code of the vocabulary that one of these names or addresses means, if any."""
    text = " ".join(names).lower()
    return next((code for code, pattern in _NAMED.items() if re.search(pattern, text)), "")


def id_spellings(identifier: str, vocabulary: str) -> list[str]:
    """Give the ways in which a scheme may have an id that a record cites."""
    if fast := _FAST_NUMBER.fullmatch(identifier):
        bare = [fast[1]] if vocabulary == FAST else []
        return [identifier, f"http://id.worldcat.org/fast/{fast[1]}", f"fst{fast[1]:0>8}", *bare]
    if padded := _LC_NUMBER.fullmatch(identifier):
        return [identifier, padded[1] + padded[2]]
    return list(dict.fromkeys([identifier, identifier.removesuffix(".html")]))


def descriptor_in(identifier: str) -> str | None:
    """Give the descriptor's part of an id that MeSH has for a descriptor with a qualifier."""
    return found[1] if (found := _QUALIFIED_DESCRIPTOR.fullmatch(identifier)) else None


def stands_for(field: str, actual: str) -> bool:
    """Tell whether a scheme's tags that are set to go into `field` may stand in the other."""
    return actual == field or (field == TOPICS and actual in HEADINGS)


def is_classification(code: str) -> bool:
    return code in (*CLASSIFICATIONS.values(), *_CLASS_SOURCES)


def is_known(code: str) -> bool:
    """Tell if a word, such as the qualifier in dc.subject.lcsh, is surely a vocabulary's code."""
    return code in (*THESAURI.values(), *AGENCIES) or is_classification(code)


def holds_numbers(field: str) -> bool:
    return field.startswith("0")


def is_local(field: str) -> bool:
    """Tell whether each library decides for itself if the field holds subjects at all."""
    return field.startswith(("09", "9"))
