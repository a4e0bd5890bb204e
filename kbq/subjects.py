"""A record's subjects. Each knows who gave it, which decides what may be done with it."""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from urllib.parse import quote

import msgspec

CATEGORIES = "categories"  # the `field` of the subjects in kbq's own column of that name
MARK = "urn:kbq:"
# A part may end with an open date, as in "COVID-19 Pandemic, 2020---Economic aspects".
_SUBDIVISION = re.compile(r"(?:(?<=[^\s-])|(?<=\d-)) ?-- ?(?=[^\s-])")
_SPACE_BESIDE_LETTER = re.compile(r"(?<!\d) | (?!\d)")
SUBDIVISIONS = frozenset("vxyz")  # the codes of a form, a topic, a period and a place
NAMES = ("600", "610", "611", "630")  # the fields of persons, bodies, meetings and titles
# The fields of headings that are one $a and subdivisions: periods, topics, places and genres.
_PLAIN_FIELDS = ("648", "650", "651", "655")
# What stands before a part of a name in a record that leaves punctuation out, if not a comma.
_BEFORE = {"t": ". ", "p": ". ", "k": ". ", "l": ". ", "e": ". ", "b": ". ", "q": " "}
# The point of ".NET" and the hyphen of an open date say something, as do the signs of "C++".
_PUNCTUATION = re.compile(r"[,;:()\[\]<>'‘’\"“”/?!‐–—]|(?<=\S)\.|\.(?!\w)|(?<!\d)-|-(?=\w)")
# A tie over two letters is written as one mark, or as a half on each.
_TIES = re.compile("[\u0360\u0361\ufe20-\ufe23]")


class Giver(StrEnum):
    """Who gave a subject. The values are stored."""

    CATALOGUER = "cataloguer"  # a label, and never text
    AUTHOR = "author"  # or a publisher: evidence, and a label where no cataloguer has given one
    MACHINE = "machine"
    KBQ = "kbq"
    UNKNOWN = "unknown"  # perhaps a machine's, so no label; perhaps a cataloguer's, so left alone


class Form(msgspec.Struct, frozen=True, array_like=True):
    """A heading as MARC has it, without its final punctuation."""

    field: str  # which says its kind: 650 for a topic, 651 for a place, 600 for a person and so on
    indicator: str  # the first
    # Each code with its text. Z is a $z that belongs to the name, as in GND's "Alpen, Nord".
    subfields: tuple[tuple[str, str], ...]

    @property
    def main(self) -> "Form":
        """This is the heading without its subdivisions."""
        codes = (at for at, (code, _) in enumerate(self.subfields) if at and code in SUBDIVISIONS)
        return Form(self.field, self.indicator, self.subfields[: next(codes, None)])

    @property
    def subdivisions(self) -> tuple[tuple[str, str], ...]:
        return self.subfields[len(self.main.subfields) :]


class Subject(msgspec.Struct, frozen=True, array_like=True, cache_hash=True):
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
    stated_form: Form | None = None  # only where the fields above do not tell it: see `form`
    main_id: str = ""  # an id that belongs to the main heading alone, where `ids` are the whole's

    @property
    def form(self) -> Form | None:
        """This is its kind and its typed parts, if it is a heading whose record gave them."""
        if self.stated_form or self.field not in _PLAIN_FIELDS:
            return self.stated_form
        parts, codes = self.parts, f"a{self.subdivisions}"
        if len(parts) != len(codes):
            return None
        return Form(self.field, " ", tuple(zip(codes, parts, strict=True)))

    @property
    def parts(self) -> list[str]:
        """These are the main heading, and then its subdivisions."""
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


def name_kind(form: Form | None) -> str:
    """Give a name's field. Topics and places get none, as catalogues mix those up."""
    return form.field if form and form.field in NAMES else ""


def parts_of(heading: str) -> list[str]:
    return _SUBDIVISION.split(heading) if "--" in heading else [heading]


def heading_key(heading: str) -> str:
    """Give a key that is the same for headings which differ only in case or punctuation."""
    text = heading if heading.isascii() else _TIES.sub("", unicodedata.normalize("NFKC", heading))
    parts = parts_of(text.casefold())
    return "--".join([" ".join(_PUNCTUATION.sub(" ", part).split()) for part in parts])


def text_of(form: Form) -> str:
    """Give the main heading with its qualifier, and "--" before each subdivision."""
    text, previous = "", ""
    for code, part in form.subfields:
        if not text:
            text = part
        elif code in SUBDIVISIONS:
            text += f"--{part}"
        elif code == "g" and not part.startswith("("):
            text = f"{text[:-1]}, {part})" if previous == "g" else f"{text} ({part})"
        elif text[-1] in ".,:;-" or part.startswith("(") or (form.field, code) == ("600", "b"):
            text += f" {part}"
        else:
            text += _BEFORE.get(code, ", ") + part
        previous = code
    return text


def spelling_key(heading: str) -> str:
    """Give a `heading_key` that is also the same for "E-mail" and "Email", or "U.S." and "US"."""
    return _SPACE_BESIDE_LETTER.sub("", heading_key(heading))


def with_form(subject: Subject, form: Form) -> Subject:
    """Give the subject this form's text and parts, and store no more than that takes."""
    text = " -- ".join((text_of(form.main), *(part for _, part in form.subdivisions)))
    codes = "".join(code for code, _ in form.subdivisions)
    plain = msgspec.structs.replace(subject, text=text, subdivisions=codes, stated_form=None)
    return plain if plain.form == form else msgspec.structs.replace(plain, stated_form=form)


def packed(subjects: Iterable[Subject]) -> str:
    listed = list(map(_without_final_defaults, subjects))
    return msgspec.json.encode(listed).decode() if listed else ""


def _without_final_defaults(subject: Subject) -> list[object]:
    values = list(msgspec.structs.astuple(subject))
    while len(values) > 1 and not values[-1]:
        values.pop()
    return values


def unpacked(stored: str) -> list[Subject]:
    return _DECODER.decode(stored) if stored else []


def from_givers(subjects: Iterable[Subject], *givers: Giver) -> list[Subject]:
    return [subject for subject in subjects if subject.giver in givers]


def texts(subjects: Iterable[Subject]) -> list[str]:
    return list(dict.fromkeys(subject.text for subject in subjects))
