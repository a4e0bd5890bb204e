"""Keeps each category's links to entities current, and describes them."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from kbq.catalog.schemes.scheme import (
    Scheme,
    choose_scheme,
)
from kbq.db import entities, links
from kbq.db.engine import Tx, lock_catalog
from kbq.db.links import LinkRow
from kbq.errors import counted
from kbq.knowledge import keys, linking
from kbq.records import Category, Entity, Link
from kbq.results.knowledge import CategoryLinks, LinkedEntity, Pin, SchemeLinks, SourceCoverage


def with_pins(tx: Tx, scheme: Scheme) -> list[Category]:
    """The live categories, with an admin's pins in place of the file's."""
    own = links.pins(tx, scheme.id)
    return [replace(c, pins={**c.pins, **own.get(scheme.row_of(c.id), {})}) for c in scheme.live]


def candidates(tx: Tx, categories: Sequence[Category]) -> tuple[dict[int, Entity], set[str]]:
    """The stored entities that could be linked, and the keys that any such entity has."""
    sought = linking.sought_keys(categories)
    found = entities.by_keys(tx, sought)
    for _ in range(2):
        twins = {
            key for one in found.values() for key in keys.own_id_keys(one) | keys.bridge_keys(one)
        }
        found |= entities.by_keys(tx, twins - sought)
        sought |= twins
    return found, sought


def relink(tx: Tx, scheme: Scheme) -> None:
    lock_catalog(tx)
    if not entities.counts(tx):
        return
    categories = with_pins(tx, scheme)
    found, _ = candidates(tx, categories)
    neighbours = entities.neighbour_names(tx, found)
    row_of = {(one.source, one.id): row for row, one in found.items()}
    chosen = linking.link(
        categories, [Link(one, neighbours.get(row, ()), 0) for row, one in found.items()]
    )
    rows = [
        LinkRow(
            scheme.row_of(c.id),
            row_of[one.entity.source, one.entity.id],
            float(one.score),
            one.pinned,
        )
        for c, its_links in zip(categories, chosen, strict=True)
        for one in its_links
    ]
    links.replace_all(tx, scheme.id, rows)


def stored(tx: Tx, scheme: Scheme, sources: Collection[str] | None = None) -> list[list[Link]]:
    """For each live category, best first."""
    rows = links.of_scheme(tx, scheme.id)
    linked = entities.by_rows(tx, {row.entity_id for row in rows})
    neighbours = entities.neighbour_names(tx, linked)
    by_category: dict[int, list[Link]] = {scheme.row_of(c.id): [] for c in scheme.live}
    for row in rows:
        entity = linked[row.entity_id]
        if row.category_id in by_category and (sources is None or entity.source in sources):
            link = Link(entity, neighbours.get(row.entity_id, ()), row.score, row.pinned)
            by_category[row.category_id].append(link)
    return [
        sorted(some, key=lambda one: (-one.score, one.entity.source, one.entity.id))
        for some in by_category.values()
    ]


def pin(
    tx: Tx, scheme_name: str | None, name: str, source: str, names: Sequence[str] | None
) -> SchemeLinks:
    lock_catalog(tx)
    scheme = choose_scheme(tx, scheme_name)
    category = scheme.find(name)
    links.set_pins(tx, scheme.row_of(category.id), source, names)
    relink(tx, scheme)
    return show(tx, scheme_name, category.id)


def show(tx: Tx, scheme_name: str | None, name: str | None = None) -> SchemeLinks:
    scheme = choose_scheme(tx, scheme_name)
    only = scheme.find(name).id if name else None
    loaded = entities.counts(tx)
    origins = entities.origins(tx, {row.entity_id for row in links.of_scheme(tx, scheme.id)})
    described = [
        CategoryLinks(
            id=category.id,
            name=category.name,
            links=[_described(one, origins) for one in its_links],
            missing_pins=_missing_pins(category, its_links),
        )
        for category, its_links in zip(with_pins(tx, scheme), stored(tx, scheme), strict=True)
        if only in (None, category.id)
    ]
    coverage = Counter(s for one in described for s in {link.source for link in one.links})
    missing = [p for one in described for p in one.missing_pins if only or p.source in loaded]
    shown = ", ".join(f'{p.source} "{p.entity}"' for p in missing[:5]) + ", ..." * (
        len(missing) > 5
    )
    warning = f"{counted(len(missing), 'pin')} will hold once loaded or fetched: {shown}."
    return SchemeLinks(
        scheme=scheme.name,
        sources={s: SourceCoverage(entities=n, categories=coverage[s]) for s, n in loaded.items()},
        categories=described,
        unlinked=[one.id for one in described if not one.links],
        warnings=[warning] if missing else [],
    )


def _described(link: Link, origins: dict[tuple[str, str], str]) -> LinkedEntity:
    entity = link.entity
    return LinkedEntity(
        source=entity.source,
        entity=entity.id,
        name=entity.name,
        score=link.score,
        pinned=link.pinned,
        summary=entity.text[:200],
        origin=origins[entity.source, entity.id],
        revision=entity.revision,
    )


def _missing_pins(category: Category, its_links: Sequence[Link]) -> list[Pin]:
    return [
        Pin(source=source, entity=name)
        for source, names in category.pins.items()
        for name in names
        if not any(
            one.entity.source == source and linking.resolves(name, one.entity) for one in its_links
        )
    ]
