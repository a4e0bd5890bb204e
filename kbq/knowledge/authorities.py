"""The entities that a category is said to be, by its own URI or by its scheme's mappings."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from kbq.knowledge import keys
from kbq.records import Category

EXACT, CLOSE = 1.0, 0.9

# Each vocabulary's property in Wikidata, and its URIs, whose group is the id as Wikidata has it.
_VOCABULARIES = {
    "gnd": ("P227", r"d-nb\.info/gnd/([\dX-]+)"),
    "mesh": ("P486", r"(?:id\.nlm\.nih\.gov/mesh(?:/\d{4})?|yso\.fi/onto/mesh)/([CD]\d+)"),
    "yso": ("P2347", r"yso\.fi/onto/yso/p(\d+)"),
    "lcsh": ("P244", r"id\.loc\.gov/authorities/(?:subjects/|names/)?([a-z]{1,2}\d+)(?:#\w+)?"),
    "stw": ("P3911", r"zbw\.eu/stw/descriptor/([\d-]+)"),
    "eurovoc": ("P5437", r"eurovoc\.europa\.eu/(\w+)"),
}
PROPERTIES = {name: prop for name, (prop, _) in _VOCABULARIES.items()}

_HOST = r"https?://(?:www\.)?"
_ADDRESSES = {name: re.compile(f"{_HOST}{uri}/?") for name, (_, uri) in _VOCABULARIES.items()}
_PREFIXED = re.compile(rf"({'|'.join(_VOCABULARIES)}):p?([\w-]+)", re.I)
_ENTITIES = {
    "wikidata": re.compile(_HOST + r"wikidata\.org/(?:entity|wiki)/Q\d+"),
    "wikipedia": re.compile(r"https?://[\w-]+\.wikipedia\.org/wiki/.+"),
}


class Identity(NamedTuple):
    source: str
    id: str  # in Wikidata, an item's own or a vocabulary's, such as gnd:4006439-6
    trust: float


def identities(category: Category) -> list[Identity]:
    """A pin has the last word in its source."""
    same = (category.id, category.uri or "", *category.exact_matches)
    found = [one for uri in same for one in _named(uri, EXACT)]
    found += [one for uri in category.close_matches for one in _named(uri, CLOSE)]
    return [one for one in dict.fromkeys(found) if one.source not in category.pins]


def statement(identifier: str) -> str | None:
    """How Wikidata's search names the items that have a vocabulary's id."""
    found = _PREFIXED.fullmatch(identifier)
    return f"{PROPERTIES[found[1].lower()]}={found[2]}" if found else None


def _named(uri: str, trust: float) -> Iterator[Identity]:
    if found := _PREFIXED.fullmatch(uri):
        yield Identity("wikidata", f"{found[1].lower()}:{found[2]}", trust)
    elif uri.startswith("http"):
        for name, address in _ADDRESSES.items():
            if found := address.fullmatch(uri):
                yield Identity("wikidata", f"{name}:{found[1]}", trust)
        for source, address in _ENTITIES.items():
            if address.fullmatch(uri):
                yield Identity(source, keys.plain_id(uri).replace("_", " "), trust)
