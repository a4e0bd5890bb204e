"""The names and ids by which a category may be known to a knowledge base, and their keys."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from kbq.records import BRIDGE, MAX_ID_LENGTH, Category, Entity, match_key
from kbq.tokens import affirmations, content_stems, is_content, split_words, stem_words

_QUALIFIER = re.compile(r"\s+\([^()]*\)$")
_URL = re.compile(r"https?://[^/]+/(?:wiki/|entity/|ns(?=/))")
_FREEBASE_RDF = re.compile(r"^/(m|g|en)\.")
_CONJUNCTIONS = re.compile(r"\s*(?:[,;/&]|\band\b|\bor\b|\s-+\s)\s*", re.IGNORECASE)
_CLAUSES = re.compile(r"[,;:()/]|\band\b|\bor\b", re.IGNORECASE)
_SHORT_DESCRIPTION = 5
_LONGEST_PHRASE = 4
_GENERIC_AFTER = 3  # categories whose names share a word

NAMED, PART, LONE_WORD, DESCRIBED = 1.0, 0.9, 0.7, 0.6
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


def unqualified(name: str) -> str:
    """ "Kernel (computing)" is "Kernel"."""
    return _QUALIFIER.sub("", name)


@lru_cache(maxsize=1 << 16)
def name_key(name: str) -> str:
    return " ".join(stem_words(split_words(unqualified(name[:MAX_ID_LENGTH]))))[:MAX_ID_LENGTH]


def plain_id(identifier: str) -> str:
    """Return an id, from an id or from the address of an entity's page."""
    if not _URL.match(identifier):
        return identifier
    return _FREEBASE_RDF.sub(r"/\1/", unquote(_URL.sub("", identifier).partition("#")[0]))


def id_key(source: str, identifier: str) -> str:
    return f"{source}:{match_key(plain_id(identifier).replace('_', ' '))}"[:MAX_ID_LENGTH]


def own_id_keys(entity: Entity) -> set[str]:
    return {id_key(entity.source, value) for value in (entity.id, *entity.identifiers)}


def bridge_keys(entity: Entity) -> set[str]:
    """Return the id keys of the same thing elsewhere."""
    return {
        id_key(predicate.removeprefix(BRIDGE).partition("@")[0], target)
        for predicate, target in entity.relations
        if predicate.startswith(BRIDGE)
    }


def bridge_to_article(language: str) -> str:
    """Return the predicate by which an item names its article in that language's Wikipedia."""
    return f"{BRIDGE}wikipedia@{language}"


def are_false_friends(item: Entity, article: Entity) -> bool:
    """Tell whether the item has that title only in another language's Wikipedia, as with "Gift"."""
    if article.source != "wikipedia" or (BRIDGE + item.source, item.id) in article.relations:
        return False
    titles = own_id_keys(article)
    sites = {how for how, to in item.relations if id_key(article.source, to) in titles}
    own = {
        f"{BRIDGE}wikipedia",
        *map(bridge_to_article, (*article.texts, article.language or "en")),
    }
    return item.source == "wikidata" and bool(sites) and sites.isdisjoint(own)


def name_keys(entity: Entity) -> set[str]:
    return set(map(name_key, (entity.name, *entity.aliases))) - {""}


def all_keys(entity: Entity) -> set[str]:
    return name_keys(entity) | own_id_keys(entity) | bridge_keys(entity)


@dataclass(frozen=True)
class Mention:
    """Wordings of one thing, each with how far it can be trusted. It gives one link at most."""

    wordings: dict[str, float]
    language: str = ""  # where the scheme says it
    is_translation: bool = False  # of the name by which the category is shown

    @property
    def keys(self) -> set[str]:
        return set(map(name_key, self.wordings)) - {""}


def mentions_of(categories: Sequence[Category]) -> list[list[Mention]]:
    """Returns the mentions of each category, its whole name first."""
    usage = Counter(stem for category in categories for stem in set(content_stems(category.name)))
    generic = {
        stem for stem, count in usage.items() if count >= max(_GENERIC_AFTER, len(categories) / 50)
    }
    spellings = Counter(
        word for category in categories for word in split_words(category.name) if is_content(word)
    )
    # In a scheme about computers, "Graphics" is likely to mean "Computer graphics".
    field_stem = [stem for stem, _ in usage.most_common(1) if stem in generic]
    field = [word for word, _ in spellings.most_common() if content_stems(word) == field_stem][:2]
    names = {name_key(category.name) for category in categories}
    return [
        _in_languages(category, _mentions(category, generic, field, names))
        for category in categories
    ]


def _in_languages(category: Category, mentions: Iterator[Mention]) -> list[Mention]:
    if not category.labels:
        return list(mentions)
    names = category.names()
    own = next((code for code in ("", "en", *names) if names.get(code) == category.name), "")
    return [Mention(mention.wordings, own) for mention in mentions] + [
        Mention({name: NAMED}, code, is_translation=True)
        for code, name in names.items()
        if code != own
    ]


def split_compound(name: str) -> list[list[str]]:
    """List a name's parts, each with its readings. "Gross national/domestic product" has two."""
    parts = [part.split() for part in _CONJUNCTIONS.split(unqualified(name)) if part.strip()]
    if len(parts) < 2:
        return []
    modifiers, head = parts[0][:-1], parts[-1][1:]
    return [
        [
            " ".join(words)
            for words in (
                part,
                part + head if part is not parts[-1] and head else None,
                modifiers + part if part is not parts[0] and modifiers else None,
            )
            if words
        ]
        for part in parts
    ]


def _mentions(
    category: Category, generic: set[str], field: list[str], names: set[str]
) -> Iterator[Mention]:
    def widened(wordings: dict[str, float]) -> Mention:
        wider = {
            phrase: PART
            for wording in wordings
            for phrase in (f"{wording} theory", *(f"{word} {wording}" for word in field))
        }
        specific = {
            wording: trust
            for wording, trust in wordings.items()
            if trust != LONE_WORD or not generic.issuperset(content_stems(wording))
        }
        return Mention(wider | specific)

    is_gloss = 0 < len(category.description.split()) <= _SHORT_DESCRIPTION
    glosses = [category.description.rstrip(".")] if is_gloss else []
    # Beside a gloss, a name such as "gas" or "cpu" is a code, and the gloss says what it means.
    coded = is_gloss and name_key(category.name) == name_key(category.id)
    for name in (*glosses, *([] if coded else [category.name])):
        yield widened({name: NAMED})
        for readings in split_compound(name):
            yield widened({reading: PART if " " in reading else LONE_WORD for reading in readings})
    for synonym in category.synonyms:
        yield Mention({synonym: PART})
    # What is pinned in one source is worth seeking in the others.
    for title in category.pins.get("wikipedia", ()):
        yield Mention({plain_id(title).replace("_", " "): PART})
    for phrase in dict.fromkeys(_phrases(category.description)):
        if name_key(phrase) not in names:
            yield Mention({phrase: DESCRIBED})


def _phrases(description: str) -> Iterator[str]:
    for sentence in affirmations(description):
        for clause in _CLAUSES.split(sentence):
            words = split_words(clause)
            for start in range(len(words)):
                for end in range(start + 2, min(start + _LONGEST_PHRASE, len(words)) + 1):
                    if is_content(words[start]) and is_content(words[end - 1]):
                        yield " ".join(words[start:end])


class AuthorityId(NamedTuple):
    source: str
    id: str  # in Wikidata, an item's own or a vocabulary's, such as gnd:4006439-6
    trust: float


def authority_ids(category: Category) -> list[AuthorityId]:
    """A pin has the last word in its source."""
    same = (category.id, category.uri or "", *category.exact_matches)
    found = [identity for uri in same for identity in _named(uri, EXACT)]
    found += [identity for uri in category.close_matches for identity in _named(uri, CLOSE)]
    return [identity for identity in dict.fromkeys(found) if identity.source not in category.pins]


def statement(identifier: str) -> str | None:
    """Say how Wikidata's search names the items that have a vocabulary's id."""
    found = _PREFIXED.fullmatch(identifier)
    return f"{PROPERTIES[found[1].lower()]}={found[2]}" if found else None


def _named(uri: str, trust: float) -> Iterator[AuthorityId]:
    if found := _PREFIXED.fullmatch(uri):
        yield AuthorityId("wikidata", f"{found[1].lower()}:{found[2]}", trust)
    elif uri.startswith("http"):
        for name, address in _ADDRESSES.items():
            if found := address.fullmatch(uri):
                yield AuthorityId("wikidata", f"{name}:{found[1]}", trust)
        for source, address in _ENTITIES.items():
            if address.fullmatch(uri):
                yield AuthorityId(source, plain_id(uri).replace("_", " "), trust)
