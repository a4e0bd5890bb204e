"""The forms in which names and ids are compared."""

import re
from functools import lru_cache
from urllib.parse import unquote

from kbq.records import BRIDGE, MAX_ID_LENGTH, Entity, match_key
from kbq.tokens import split_words, stem_words

_QUALIFIER = re.compile(r"\s+\([^()]*\)$")
_URL = re.compile(r"https?://[^/]+/(?:wiki/|entity/|ns(?=/))")
_FREEBASE_RDF = re.compile(r"^/(m|g|en)\.")


def unqualified(name: str) -> str:
    """ "Kernel (computing)" is "Kernel"."""
    return _QUALIFIER.sub("", name)


@lru_cache(maxsize=1 << 16)
def name_key(name: str) -> str:
    return " ".join(stem_words(split_words(unqualified(name[:MAX_ID_LENGTH]))))[:MAX_ID_LENGTH]


def plain_id(identifier: str) -> str:
    """An id, from an id or from the address of an entity's page."""
    if not _URL.match(identifier):
        return identifier
    return _FREEBASE_RDF.sub(r"/\1/", unquote(_URL.sub("", identifier).partition("#")[0]))


def id_key(source: str, identifier: str) -> str:
    return f"{source}:{match_key(plain_id(identifier).replace('_', ' '))}"[:MAX_ID_LENGTH]


def own_id_keys(entity: Entity) -> set[str]:
    return {id_key(entity.source, one) for one in (entity.id, *entity.identifiers)}


def bridge_keys(entity: Entity) -> set[str]:
    """The id keys of the same thing elsewhere."""
    return {
        id_key(predicate.removeprefix(BRIDGE).partition("@")[0], target)
        for predicate, target in entity.relations
        if predicate.startswith(BRIDGE)
    }


def bridge_to_article(language: str) -> str:
    """The predicate by which an item names its article in that language's Wikipedia."""
    return f"{BRIDGE}wikipedia@{language}"


def are_false_friends(item: Entity, article: Entity) -> bool:
    """Whether the item has that title only in another language's Wikipedia, as with "Gift"."""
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
