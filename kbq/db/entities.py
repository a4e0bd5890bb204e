"""Knowledge-base entities with their relations and keys, and their links to categories."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import orjson
from sqlalchemy import ColumnElement, Select, bindparam, delete, func, insert, select, update

from kbq.db.engine import Tx, among, insert_rows
from kbq.db.schema import (
    categories,
    category_links,
    category_pins,
    kb_entities,
    kb_keys,
    kb_relations,
)
from kbq.records import Entity, Json, Label

_entity = kb_entities.c
_MAX_NEIGHBOURS = 40


def by_source_ids(tx: Tx, source: str, source_ids: Iterable[str]) -> dict[int, Entity]:
    return _fetch(tx, _entity.source == source, among(tx, _entity.source_id, source_ids))


def by_keys(
    tx: Tx, keys: Iterable[str], languages: Collection[str], besides: Iterable[int] = ()
) -> dict[int, Entity]:
    keyed = select(kb_keys.c.entity_id).where(among(tx, kb_keys.c.key, keys))
    return _fetch(tx, _entity.id.in_(keyed), ~among(tx, _entity.id, besides), languages=languages)


def by_rows(tx: Tx, rows: Iterable[int], languages: Collection[str] | None) -> dict[int, Entity]:
    """Returns entities with labels in their own language and these, since Wikidata has hundreds."""
    return _fetch(tx, among(tx, _entity.id, rows), languages=languages)


def neighbour_names(tx: Tx, rows: Iterable[int]) -> dict[int, tuple[str, ...]]:
    other = kb_entities.alias()
    query = (
        select(_entity.id, other.c.name)
        .join(kb_relations, kb_relations.c.entity_id == _entity.id)
        .join(
            other, (other.c.source == _entity.source) & (other.c.source_id == kb_relations.c.target)
        )
        .where(among(tx, _entity.id, rows), other.c.name != "", other.c.id != _entity.id)
    )
    names: defaultdict[int, set[str]] = defaultdict(set)
    for row, name in tx.execute(query):
        names[row].add(name)
    return {row: tuple(sorted(found)[:_MAX_NEIGHBOURS]) for row, found in names.items()}


def store(
    tx: Tx,
    added: Sequence[Entity],
    changed: dict[int, Entity],
    origin: str,
    keys_of: Callable[[Entity], Iterable[str]],
) -> None:
    stored = dict(changed)
    if changed:
        by_row = update(kb_entities).where(_entity.id == bindparam("row"))
        tx.execute(
            by_row, [{"row": row, **_values(entity, origin)} for row, entity in changed.items()]
        )
        for table in (kb_keys, kb_relations):
            tx.execute(delete(table).where(among(tx, table.c.entity_id, changed)))
    if added:
        by_id = {entity.id: entity for entity in added}
        returning = insert(kb_entities).returning(_entity.id, _entity.source_id)
        for row, source_id in tx.execute(returning, [_values(entity, origin) for entity in added]):
            stored[row] = by_id[source_id]
    insert_rows(
        tx, kb_keys, [(key, row) for row, entity in stored.items() for key in keys_of(entity)]
    )
    relations = [
        (row, *relation) for row, entity in stored.items() for relation in entity.relations
    ]
    insert_rows(tx, kb_relations, relations)


def remove_nameless(tx: Tx, source: str) -> int:
    nameless = delete(kb_entities).where(_entity.source == source, _entity.name == "")
    return tx.execute(nameless).rowcount


def any_stored(tx: Tx) -> bool:
    return tx.scalar(select(_entity.id).limit(1)) is not None


def counts(tx: Tx) -> dict[str, int]:
    query = select(_entity.source, func.count()).group_by(_entity.source).order_by(_entity.source)
    return dict(tx.execute(query).all())


def origins(tx: Tx, rows: Iterable[int]) -> dict[tuple[str, str], str]:
    query = select(_entity.source, _entity.source_id, _entity.origin).where(
        among(tx, _entity.id, rows)
    )
    return {(source, source_id): origin for source, source_id, origin in tx.execute(query)}


def _values(entity: Entity, origin: str) -> Json:
    kept = ("source", "name", "aliases", "identifiers", "text", "vector", "revision")
    return {name: getattr(entity, name) for name in kept} | {
        "languages": _languages_text(entity),
        "source_id": entity.id,
        "origin": origin,
    }


def _fetch(
    tx: Tx, *conditions: ColumnElement[bool], languages: Collection[str] | None = None
) -> dict[int, Entity]:
    rows = tx.execute(select(kb_entities).where(*conditions)).all()
    related = select(kb_relations).where(
        among(tx, kb_relations.c.entity_id, [row.id for row in rows])
    )
    relations: defaultdict[int, list[tuple[str, str]]] = defaultdict(list)
    for row_id, predicate, target in tx.execute(related):
        relations[row_id].append((predicate, target))
    return {
        row.id: Entity(
            source=row.source,
            id=row.source_id,
            name=row.name,
            aliases=tuple(row.aliases),
            text=row.text,
            identifiers=tuple(row.identifiers),
            relations=tuple(sorted(relations[row.id])),
            vector=row.vector,
            revision=row.revision,
            **_by_language(row.languages, row.text, languages),
        )
        for row in rows
    }


def _languages_text(entity: Entity) -> str:
    """Each language's labels are a list that starts with its preferred one, or with nothing."""
    if not (entity.language or entity.labels or entity.texts):
        return ""
    labels: dict[str, list[str]] = {}
    for text, code, kind in entity.labels:
        listed = labels.setdefault(code, [""])
        if kind == "preferred":
            listed[0] = text
        else:
            listed.append(text)
    texts = {
        code: text for code, text in entity.texts.items() if code != entity.language or not code
    }
    return orjson.dumps({"language": entity.language, "labels": labels, "texts": texts}).decode()


def _by_language(stored: str, text: str, wanted: Collection[str] | None) -> Json:
    if not stored:
        return {}
    found = orjson.loads(stored)
    language = found["language"]
    labels = tuple(
        Label(label, code, "alternative" if place else "preferred")
        for code, listed in found["labels"].items()
        if wanted is None or code in wanted or code in (language, "")
        for place, label in enumerate(listed)
        if label
    )
    own = {language: text} if language and text else {}
    return {"language": language, "labels": labels, "texts": own | found["texts"]}


class LinkRow(NamedTuple):
    category_id: int
    entity_id: int
    score: float
    pinned: bool


def links_of_scheme(tx: Tx, scheme_id: int) -> list[LinkRow]:
    query = select(category_links).where(category_links.c.category_id.in_(_members(scheme_id)))
    return list(map(LinkRow._make, tx.execute(query)))


def links_of_category(tx: Tx, category_id: int) -> list[LinkRow]:
    query = select(category_links).where(category_links.c.category_id == category_id)
    return list(map(LinkRow._make, tx.execute(query)))


def count_linked(tx: Tx, scheme_id: int, source: str) -> int:
    """Return the live categories that have a link in this source."""
    link = category_links.c
    from_source = select(kb_entities.c.id).where(kb_entities.c.source == source)
    query = select(func.count(link.category_id.distinct())).where(
        link.category_id.in_(_members(scheme_id).where(~categories.c.retired)),
        link.entity_id.in_(from_source),
    )
    return tx.scalars(query).one()


def linked_ids(tx: Tx, scheme_id: int, source: str) -> set[str]:
    """Return the ids of the categories that have a link in this source."""
    linked = categories.join(category_links).join(kb_entities)
    query = select(categories.c.external_id).select_from(linked)
    return set(
        tx.scalars(query.where(categories.c.scheme_id == scheme_id, _entity.source == source))
    )


def replace_links_of_category(tx: Tx, category_id: int, rows: Sequence[LinkRow]) -> None:
    tx.execute(delete(category_links).where(category_links.c.category_id == category_id))
    insert_rows(tx, category_links, rows)


def replace_links_of_scheme(tx: Tx, scheme_id: int, rows: Sequence[LinkRow]) -> None:
    tx.execute(delete(category_links).where(category_links.c.category_id.in_(_members(scheme_id))))
    insert_rows(tx, category_links, rows)


def pins(tx: Tx, scheme_id: int) -> dict[int, dict[str, tuple[str, ...]]]:
    # Pins are few, so each looks up its category.
    its_scheme = select(categories.c.scheme_id).where(
        categories.c.id == category_pins.c.category_id
    )
    query = select(category_pins).where(its_scheme.scalar_subquery() == scheme_id)
    found: dict[int, dict[str, tuple[str, ...]]] = {}
    for category_id, source, names in tx.execute(query):
        found.setdefault(category_id, {})[source] = tuple(names)
    return found


def set_pins(tx: Tx, category_id: int, source: str, names: Sequence[str] | None) -> None:
    """No names pin the category to nothing. None removes the pin."""
    pin = category_pins.c
    tx.execute(delete(category_pins).where(pin.category_id == category_id, pin.source == source))
    if names is not None:
        tx.execute(
            insert(category_pins).values(category_id=category_id, source=source, names=names)
        )


def _members(scheme_id: int) -> Select[int]:
    return select(categories.c.id).where(categories.c.scheme_id == scheme_id)
