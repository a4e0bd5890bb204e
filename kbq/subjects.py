"""A record's subjects. Each knows who gave it, which decides what may be done with it."""

import re
from collections.abc import Iterable
from enum import StrEnum
from urllib.parse import quote

import msgspec

CATEGORIES = "categories"  # the `field` of the subjects in kbq's own column of that name
MARK = "urn:kbq:"
# A part may end with an open date, as in "COVID-19 Pandemic, 2020---Economic aspects".
_SUBDIVISION = re.compile(r"(?:(?<=[^\s-])|(?<=\d-)) ?-- ?(?=[^\s-])")


class Giver(StrEnum):
    """Who gave a subject. The values are stored."""

    CATALOGUER = "cataloguer"  # a label, and never text
    AUTHOR = "author"  # text, and a label where no cataloguer has given one
    MACHINE = "machine"
    KBQ = "kbq"
    UNKNOWN = "unknown"  # perhaps a machine's, so no label; perhaps a cataloguer's, so left alone


class Form(msgspec.Struct, frozen=True, array_like=True):
    """A heading as MARC has it, without its final punctuation."""

    field: str  # which says its kind: 650 for a topic, 651 for a place, 600 for a person and so on
    indicator: str  # the first
    subfields: tuple[tuple[str, str], ...]  # each code with its text


class Subject(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, cache_hash=True):
    """A heading, a class number or a keyword. It is stored as a list in this order."""

    text: str  # with "--" before each subdivision
    giver: Giver = Giver.CATALOGUER
    source: str = ""  # the system whose record had it
    field: str = ""  # a MARC tag, a DSpace field, or CATEGORIES
    vocabulary: str = ""  # its MARC source code, if the record gave one
    subdivisions: str = ""  # the MARC subfield code of each, if the record gave them
    ids: tuple[str, ...] = ()
    mark: str = ""  # kbq's, which names the scheme and the category that it wrote here
    schemes: tuple[int, ...] = ()  # the ids of the only schemes that it still counts for

    @property
    def parts(self) -> list[str]:
        """The main heading, and then its subdivisions."""
        return parts_of(self.text)

    @property
    def is_marc(self) -> bool:
        return self.field.isdigit()

    def given_by(self, giver: Giver) -> "Subject":
        return msgspec.structs.replace(self, giver=giver)


_DECODER = msgspec.json.Decoder(list[Subject])


def mark_of(scheme_name: str, category_id: str = "") -> str:
    """Without a category, it is what all the scheme's marks start with."""
    return f"{MARK}{quote(scheme_name, safe='')}:{quote(category_id, safe='')}"


def parts_of(heading: str) -> list[str]:
    return _SUBDIVISION.split(heading) if "--" in heading else [heading]


def packed(subjects: Iterable[Subject]) -> str:
    listed = list(subjects)
    return msgspec.json.encode(listed).decode() if listed else ""


def unpacked(stored: str) -> list[Subject]:
    return _DECODER.decode(stored) if stored else []


def from_givers(subjects: Iterable[Subject], *givers: Giver) -> list[Subject]:
    return [subject for subject in subjects if subject.giver in givers]


def texts(subjects: Iterable[Subject]) -> list[str]:
    return list(dict.fromkeys(subject.text for subject in subjects))
