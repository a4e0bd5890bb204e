"""Wikidata: the JSON dump and the API. Its items bridge to Wikipedia, Freebase and thesauri."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from kbq.errors import InputError
from kbq.knowledge import files
from kbq.knowledge.entities import Wanted, with_neighbours
from kbq.knowledge.mediawiki import MediaWiki, MediaWikiError, chunks, wiki_of
from kbq.knowledge.names import PROPERTIES, bridge_to_article, statement
from kbq.languages import code_of
from kbq.records import BRIDGE, Entity, Json, Label, LabelKind
from kbq.text import clean

SOURCE = "wikidata"
_IDS_PER_REQUEST = 50
_STATEMENTS_PER_SEARCH = 15  # a search may have 300 characters
_SEARCH_RESULTS = 5
_ITEM_ID = re.compile(r"Q[1-9]\d*")
_FREEBASE_ID, _INSTANCE_OF = "P646", "P31"
# Instance of, subclass of, part of, has part, facet of, studies, studied in, uses, has use.
_TOPICAL = (_INSTANCE_OF, "P279", "P361", "P527", "P1269", "P2578", "P2579", "P2283", "P366")
# Disambiguation pages, categories, templates and scholarly articles borrow their subjects' names.
_NOT_TOPICS = frozenset(("Q4167410", "Q4167836", "Q11266439", "Q13442814"))
_MAX_PER_PROPERTY = 30
_EVERY_LANGUAGE = "mul"  # holds the label that serves each language without one of its own
_WHOLE = "info|labels|aliases|descriptions|claims|sitelinks"


def read(path: Path, wanted: Wanted) -> Iterator[Entity]:
    def scan(*, whole: bool = False) -> Iterator[Entity]:
        for line, value in files.json_objects(path):
            if "id" not in value and "entities" not in value:
                raise InputError(f"line {line:,}: this is not a Wikidata entity.")
            try:
                for entity, item in _entities(value.get("entities", {"": value}), wanted.languages):
                    if not whole:
                        yield entity
                    elif wanted.entity(entity):
                        yield _in_all_languages(entity, item)
            except (KeyError, TypeError, AttributeError) as error:
                raise InputError(f"line {line:,}: the entity is malformed ({error!r}).") from error

    return with_neighbours(scan, wanted, kept=scan(whole=True))


def default_url(language: str) -> str:
    return "https://www.wikidata.org/w/api.php"


def fetch(
    api: MediaWiki, ids: Sequence[str], names: Sequence[str], languages: Sequence[str]
) -> Iterator[Entity]:
    """Items by id, thesaurus id or Wikipedia title, the best results for names, and neighbours."""
    statements = {key: claim for key in ids if (claim := statement(key))}
    item_ids = [key for key in ids if _ITEM_ID.fullmatch(key)]
    titles = [
        key for key in ids if not (key in statements or "|" in key or _ITEM_ID.fullmatch(key))
    ]
    whole = {"props": _WHOLE, "sitefilter": "|".join(map(_site, languages))}
    found, neighbours = set[str](), set[str]()
    by_title = whole | {"sites": _site(languages[0])}
    # Each search's results are fetched before many more searches, so that a fault loses little.
    hits = (
        ("ids", batch, whole)
        for batch in _search(api, list(statements.values()), names, languages[0])
    )
    for by, values, asked in chain([("ids", item_ids, whole), ("titles", titles, by_title)], hits):
        for entity, item in _get(
            api, by, [key for key in values if key not in found], asked, languages
        ):
            yield _in_all_languages(entity, item)
            found.add(entity.id)
            neighbours.update(to for how, to in entity.relations if how in _TOPICAL)
    brief = {"props": "info|labels|descriptions", "languages": "|".join(_with_mul(languages))}
    for entity, _ in _get(api, "ids", sorted(neighbours - found), brief, languages):
        yield replace(entity, relations=(), partial=True)


def _search(
    api: MediaWiki, statements: Sequence[str], names: Sequence[str], language: str
) -> Iterator[list[str]]:
    """Yields the ids of the items with these statements or names, a request's worth at a time."""
    for batch in chunks(statements, _STATEMENTS_PER_SEARCH):
        search = {"srsearch": f"haswbstatement:{'|'.join(batch)}", "srlimit": 50, "srprop": ""}
        hits = api.get(action="query", list="search", **search).get("query", {}).get("search", ())
        yield [hit["title"] for hit in hits]
    asked = {"action": "wbsearchentities", "type": "item", "limit": _SEARCH_RESULTS}
    for batch in chunks(names, _IDS_PER_REQUEST // _SEARCH_RESULTS):
        replies = (api.get(**asked, search=name, language=language) for name in batch)
        yield [hit["id"] for reply in replies for hit in reply["search"]]


def _get(
    api: MediaWiki, by: str, values: Sequence[str], asked: Json, languages: Sequence[str]
) -> Iterator[tuple[Entity, Json]]:
    for batch in chunks(list(dict.fromkeys(values)), _IDS_PER_REQUEST):
        try:
            reply = api.get(action="wbgetentities", **asked, **{by: "|".join(batch)})
        except MediaWikiError as error:
            if error.code != "no-such-entity":
                raise
            # One unknown id fails its whole batch.
            for value in batch if len(batch) > 1 else ():
                yield from _get(api, by, [value], asked, languages)
        else:
            yield from _entities(reply.get("entities", {}), languages)


def _entities(by_key: Json, languages: Sequence[str]) -> Iterator[tuple[Entity, Json]]:
    """Yields each entity with its item. It is found by its names in these languages."""
    for item in by_key.values():
        if "missing" in item or _NOT_TOPICS.intersection(_claims(item, _INSTANCE_OF)):
            continue
        identifiers = [
            f"{vocabulary}:{value}"
            for vocabulary, prop in PROPERTIES.items()
            for value in _claims(item, prop)
        ]
        labels = _map(item, "labels")
        # What a thesaurus points at is worth having, in whatever language it is named.
        usable = (*_with_mul(languages), *(labels if identifiers else ()))
        if (tag := next((tag for tag in usable if tag in labels), None)) is None:
            continue
        if former_id := item.get("redirects", {}).get("from"):
            identifiers.append(former_id)
        name, tag = clean(labels[tag]["value"]), languages[0] if tag == _EVERY_LANGUAGE else tag
        tags = dict.fromkeys((tag, *languages))
        texts = {_code(tag): _term(item, "descriptions", tag) for tag in tags}
        own = _labels(item, _with_mul(list(tags)))
        entity = Entity(
            SOURCE,
            item["id"],
            name,
            aliases=tuple(label.text for label in own if label.text != name),
            text=texts[_code(tag)],
            identifiers=tuple(identifiers),
            relations=_relations(item, languages),
            revision=str(item.get("lastrevid", "")) or None,
            language=_code(tag),
            labels=own,
            texts={code: text for code, text in texts.items() if text},
        )
        yield entity, item


def _relations(item: Json, languages: Sequence[str]) -> tuple[tuple[str, str], ...]:
    relations = [(prop, target) for prop in _TOPICAL for target in _claims(item, prop)]
    relations += [(f"{BRIDGE}freebase", mid) for mid in _claims(item, _FREEBASE_ID)]
    for language in languages:
        if sitelink := _map(item, "sitelinks").get(_site(language)):
            relations.append((bridge_to_article(_code(language)), clean(sitelink["title"])))
    return tuple(relations)


def _in_all_languages(entity: Entity, item: Json) -> Entity:
    """Papers in any language may come later, and a dump takes hours to read again."""
    tags = sorted({*_map(item, "labels"), *_map(item, "aliases")}, key=lambda tag: (len(tag), tag))
    return replace(entity, labels=_labels(item, [tag for tag in tags if _is_language(tag)]))


def _labels(item: Json, tags: Sequence[str]) -> tuple[Label, ...]:
    """Of the names for de and de-ch, the first is the preferred one."""
    labels, named = [], set()
    for tag in tags:
        code = _code(tag)
        if term := _map(item, "labels").get(tag):
            kind: LabelKind = "alternative" if code in named else "preferred"
            labels.append(Label(clean(term["value"]), code, kind))
            named.add(code)
        aliases = _map(item, "aliases").get(tag, ())
        labels += [Label(clean(alias["value"]), code, "alternative") for alias in aliases]
    return tuple(labels)


def _code(tag: str) -> str:
    return code_of(tag) or ""


def _is_language(tag: str) -> bool:
    return tag == _EVERY_LANGUAGE or bool(_code(tag))


def _with_mul(languages: Sequence[str]) -> tuple[str, ...]:
    return (*languages[:1], _EVERY_LANGUAGE, *languages[1:])


def _map(item: Json, key: str) -> dict[str, Any]:
    return item.get(key) or {}  # an empty one may be written as a list


def _term(item: Json, key: str, tag: str) -> str:
    term = _map(item, key).get(tag)
    return clean(term["value"]) if term else ""


def _claims(item: Json, prop: str) -> list[str]:
    values = [
        claim["mainsnak"]["datavalue"]["value"]
        for claim in _map(item, "claims").get(prop, ())
        if claim.get("rank") != "deprecated" and "datavalue" in claim["mainsnak"]
    ]
    return [
        clean(value) if isinstance(value, str) else value.get("id") or f"Q{value['numeric-id']}"
        for value in values[:_MAX_PER_PROPERTY]
    ]


def _site(language: str) -> str:
    return f"{wiki_of(language).replace('-', '_')}wiki"
