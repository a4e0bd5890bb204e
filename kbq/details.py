"""What a record says besides its text: class numbers, headings, authors and so on.

Each value has a kind, such as "authors" or "classes:ddc": a field that `--fields` can name, and
after a colon its vocabulary or scheme.
"""

from typing import NamedTuple

KEYWORDS, AUTHORS, SOURCE, PUBLISHER = "keywords", "authors", "source", "publisher"
CLASSES, HEADINGS, SCHEMES = "classes", "headings", "schemes"
# In the name of a set of fields: the paper has all of a model's usual kinds; it has other kinds.
USUAL, FURTHER = "details", "more"

_IN_WORDS = {
    KEYWORDS: "Keyword",
    AUTHORS: "Author",
    SOURCE: "Journal or series",
    PUBLISHER: "Publisher",
    f"{CLASSES}:ddc": "Dewey",
    f"{CLASSES}:lcc": "LC class",
    f"{CLASSES}:bkl": "BK",
    f"{CLASSES}:marcgac": "Area code",
    f"{CLASSES}:sudocs": "SuDoc",
    f"{HEADINGS}:mesh": "MeSH",
}


class Detail(NamedTuple):
    kind: str
    value: str


def field_of(kind: str) -> str:
    return kind.partition(":")[0]


def short_name(kind: str) -> str:
    """A client that asks for suggestions calls it by this name, as in `ddc=332.1`."""
    return kind.partition(":")[2] or kind


def in_words(kind: str) -> str:
    field, name = field_of(kind), short_name(kind)
    if kind in _IN_WORDS or field == SCHEMES:
        return _IN_WORDS.get(kind, name)
    unnamed = "Class" if field == CLASSES else "Heading"
    return name.upper() if name.replace("-", "").isalpha() else unnamed
