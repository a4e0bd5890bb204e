"""Keeps each category's links to entities current, and describes them."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from kbq.catalog.schemes.scheme import Scheme, choose_scheme
from kbq.db import entities, links, papers, schemes
from kbq.db.engine import Tx, lock_catalog
from kbq.db.links import LinkRow
from kbq.errors import counted
from kbq.knowledge import keys, linking
from kbq.records import Category, Entity, Link
from kbq.results.categories import CategoryLinks, LinkedEntity, Pin, SchemeLinks, SourceCoverage

_CONTEXT = 500  # categories that stand for their scheme when one of them is linked anew


def with_pins(tx: Tx, scheme: Scheme, some: Iterable[Category] | None = None) -> list[Category]:
    """These or all live categories, with an admin's pins in place of the file's.

    They are in English where they can be, as the linker's rules for names are.
    """
    own = {scheme.by_row[row].id: pins for row, pins in links.pins(tx, scheme.id).items()}
    in_english = (one.in_language("en") for one in (scheme.live if some is None else some))
    return [replace(c, pins={**c.pins, **own[c.id]}) if c.id in own else c for c in in_english]


def candidates(tx: Tx, categories: Sequence[Category]) -> tuple[dict[int, Entity], set[str]]:
    """The stored entities that could be linked, and the keys that any such entity has."""
    languages = {label.language for category in categories for label in category.labels}
    sought = linking.sought_keys(categories)
    found = latest = entities.by_keys(tx, sought, languages)
    for _ in range(2):
        twins = {
            key for one in latest.values() for key in keys.own_id_keys(one) | keys.bridge_keys(one)
        }
        latest = entities.by_keys(tx, twins - sought, languages, besides=found)
        found = found | latest
        sought |= twins
    return found, sought


def relink(tx: Tx, scheme: Scheme) -> None:
    lock_catalog(tx)
    if entities.any_stored(tx):
        links.replace_all(tx, scheme.id, _chosen(tx, scheme, with_pins(tx, scheme)))


def _relink_one(tx: Tx, scheme: Scheme, category: Category) -> None:
    if category.retired or not entities.any_stored(tx):
        return
    sample = schemes.page(tx, scheme.id, after=0, limit=_CONTEXT, retired=False).values()
    near = (*map(scheme.category, scheme.ancestors(category.id)), category)
    context = {one.id: one for one in (*sample, *near)}
    chosen = _chosen(tx, scheme, with_pins(tx, scheme, map(context.__getitem__, sorted(context))))
    row = scheme.row_of(category.id)
    links.replace_one(tx, row, [one for one in chosen if one.category_id == row])


def _chosen(tx: Tx, scheme: Scheme, categories: Sequence[Category]) -> list[LinkRow]:
    found, _ = candidates(tx, categories)
    if not found:
        return []
    neighbours = entities.neighbour_names(tx, found)
    row_of = {(one.source, one.id): row for row, one in found.items()}
    chosen = linking.link(
        categories, [Link(one, neighbours.get(row, ()), 0) for row, one in found.items()]
    )
    scheme.fetch(category.id for category in categories)
    return [
        LinkRow(
            scheme.row_of(c.id),
            row_of[one.entity.source, one.entity.id],
            float(one.score),
            one.pinned,
        )
        for c, its_links in zip(categories, chosen, strict=True)
        for one in its_links
    ]


def stored(tx: Tx, scheme: Scheme, sources: Collection[str] | None = None) -> list[list[Link]]:
    """For each live category, best first. Labels are in the languages that the library has."""
    rows = links.of_scheme(tx, scheme.id)
    languages = {"en", scheme.language or "", *(papers.languages(tx) if rows else ())}
    by_category = _by_category(tx, rows, languages)
    return [
        [one for one in its_links if sources is None or one.entity.source in sources]
        for its_links in (by_category.get(scheme.row_of(c.id), ()) for c in scheme.live)
    ]


def _by_category(
    tx: Tx, rows: Sequence[LinkRow], languages: Collection[str] | None
) -> dict[int, list[Link]]:
    linked = entities.by_rows(tx, {row.entity_id for row in rows}, languages)
    neighbours = entities.neighbour_names(tx, linked)
    by_category: dict[int, list[Link]] = {}
    for row in rows:
        link = Link(linked[row.entity_id], neighbours.get(row.entity_id, ()), row.score, row.pinned)
        by_category.setdefault(row.category_id, []).append(link)
    for some in by_category.values():
        some.sort(key=lambda one: (-one.score, one.entity.source, one.entity.id))
    return by_category


def pin(
    tx: Tx, scheme_name: str | None, name: str, source: str, names: Sequence[str] | None
) -> SchemeLinks:
    lock_catalog(tx)
    scheme = choose_scheme(tx, scheme_name)
    category = scheme.find(name)
    links.set_pins(tx, scheme.row_of(category.id), source, names)
    _relink_one(tx, scheme, category)
    return show(tx, scheme_name, category.id)


def show(tx: Tx, scheme_name: str | None, name: str | None = None) -> SchemeLinks:
    scheme = choose_scheme(tx, scheme_name)
    if name:
        only = scheme.find(name)
        shown = [] if only.retired else [only]
        rows, languages = links.of_category(tx, scheme.row_of(only.id)), None
    else:
        shown, rows = scheme.live, links.of_scheme(tx, scheme.id)
        languages = {"en", scheme.language or "", *papers.languages(tx)}
    loaded, by_category = entities.counts(tx), _by_category(tx, rows, languages)
    origins = entities.origins(tx, {row.entity_id for row in rows})
    described = [
        CategoryLinks(
            id=category.id,
            name=category.name,
            links=[_described(one, origins) for one in its_links],
            missing_pins=_missing_pins(pinned, its_links),
        )
        for category, pinned in zip(shown, with_pins(tx, scheme, shown), strict=True)
        for its_links in [by_category.get(scheme.row_of(category.id), [])]
    ]
    coverage = Counter(s for one in described for s in {link.source for link in one.links})
    missing = [p for one in described for p in one.missing_pins if name or p.source in loaded]
    listed = ", ".join(f'{p.source} "{p.entity}"' for p in missing[:5]) + ", ..." * (
        len(missing) > 5
    )
    warning = f"{counted(len(missing), 'pin')} will hold once loaded or fetched: {listed}."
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
        labels={language: name for language, name in entity.names().items() if language},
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
