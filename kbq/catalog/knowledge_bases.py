"""Brings entities into the library, all of a load or none, and links categories to them."""

import importlib
import pickle
import tempfile
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from kbq import knowledge
from kbq.catalog.schemes.scheme import Scheme, choose_scheme, every_scheme
from kbq.db import entities, papers, schemes
from kbq.db.engine import Database, Tx, batched, lock_catalog
from kbq.db.entities import LinkRow, count_linked
from kbq.errors import ConflictError, KbqError, UnavailableError, counted, first_few, naming_errors
from kbq.knowledge import linking
from kbq.knowledge.entities import Wanted, merged_entity
from kbq.knowledge.names import (
    DESCRIBED,
    all_keys,
    authority_ids,
    bridge_keys,
    mentions_of,
    own_id_keys,
    plain_id,
)
from kbq.languages import code_of
from kbq.records import MAX_ID_LENGTH, Category, Entity, Link
from kbq.results.categories import (
    CategoryLinks,
    KnowledgeLoad,
    LinkedEntity,
    Pin,
    SchemeCoverage,
    SchemeLinks,
    SourceCoverage,
)
from kbq.settings import hide_passwords
from kbq.text import storable

_BATCH = 2000
# With no scheme to choose by, files up to this size are kept whole.
_SMALL_BYTES = 64 << 20

Found = tuple[str, Iterable[Entity]]  # with their origin
_CONTEXT = 500  # categories that stand for their scheme when one of them is linked anew


def load(
    db: Database, source: str, paths: Sequence[Path], *, everything: bool, language: str | None
) -> KnowledgeLoad:
    inputs = [file for path in paths for file in _inputs(source, path)]
    with db.read() as tx:
        schemes = every_scheme(tx)
        categories = [with_pins(tx, scheme) for scheme in schemes]
        sought = frozenset(key for batch in categories for key in candidates(tx, batch)[1])
    if not sought and not everything and sum(path.stat().st_size for path in inputs) > _SMALL_BYTES:
        raise ConflictError(
            "Run `kbq categories load FILE` first, so that only the entities that its categories "
            "could link to are kept. Or keep every entity, with `all=`."
        )
    wanted = Wanted(sought, everything or not sought, language, _languages(schemes))

    def read(path: Path) -> Iterator[Entity]:
        with naming_errors(str(path)):
            yield from knowledge.read(source, path, wanted)

    return _store(db, source, [(storable(path.resolve().name), read(path)) for path in inputs])


def fetch(
    db: Database,
    source: str,
    scheme_name: str | None,
    *,
    url: str | None,
    contact: str | None,
    language: str | None,
    timeout: float,
) -> KnowledgeLoad:
    from kbq.knowledge.mediawiki import MediaWiki

    with db.read() as tx:
        scheme = choose_scheme(tx, scheme_name)
        categories = with_pins(tx, scheme)
        linked = entities.linked_ids(tx, scheme.id, source)
    languages = Wanted(language=language, scheme_languages=_languages([scheme])).languages
    categories = [category.in_language(code_of(languages[0])) for category in categories]
    module = importlib.import_module(f"kbq.knowledge.{source}")
    with closing(MediaWiki(url or module.default_url(languages[0]), contact, timeout)) as api:
        found = _UntilFault(module.fetch(api, *_requests(categories, source, linked), languages))
        stored = _store(db, source, [(hide_passwords(api.url), found)])
    if found.fault and found.count:
        raise UnavailableError(
            f"{found.fault} What had been fetched is kept, and the next fetch starts with the "
            "categories that have no link."
        )
    if found.fault:
        raise found.fault
    return stored


@dataclass
class _UntilFault:
    """The entities that a server has given before it failed."""

    fetched: Iterable[Entity]
    count: int = 0
    fault: KbqError | None = None

    def __iter__(self) -> Iterator[Entity]:
        try:
            for entity in self.fetched:
                self.count += 1
                yield entity
        except KbqError as error:
            self.fault = error


def _languages(schemes: Iterable[Scheme]) -> tuple[str, ...]:
    return tuple(scheme.language for scheme in schemes if scheme.language)


def _inputs(source: str, path: Path) -> list[Path]:
    with naming_errors(str(path)):
        path.stat()
        if source == "wordnet" or not path.is_dir():
            return [path]
        return sorted(file for file in path.iterdir() if file.is_file() and file.name[0] != ".")


def _requests(
    categories: Sequence[Category], source: str, last: Collection[str]
) -> tuple[list[str], list[str]]:
    """Return what to ask an API for: ids or Wikipedia titles, and names to search."""
    ids, names = list[str](), list[str]()
    mentioned = zip(categories, mentions_of(categories), strict=True)
    for category, its_mentions in sorted(mentioned, key=lambda pair: pair[0].id in last):
        pins = category.pins.get(source, category.pins.get("wikipedia"))
        known = [identity.id for identity in authority_ids(category) if identity.source == source]
        ids += [*map(plain_id, pins or ()), *known]
        if pins is None and not known:
            names.append(category.name)
            ids += [
                spelling
                for mention in its_mentions
                if not mention.is_translation
                for wording, trust in mention.wordings.items()
                for spelling in (wording[:1].upper() + wording[1:], wording.capitalize())
                if trust > DESCRIBED
            ]
    return list(dict.fromkeys(ids)), list(dict.fromkeys(names))


def _store(db: Database, source: str, found: Sequence[Found]) -> KnowledgeLoad:
    """Reading may take hours and may fail, so it fills a scratch file and holds no lock."""
    with tempfile.TemporaryFile() as spool:
        batches = 0
        for origin, stream in found:
            for batch in batched(stream, _BATCH):
                with naming_errors(tempfile.gettempdir()):
                    pickle.dump((origin, batch), spool)
                batches += 1
        spool.seek(0)
        with db.write() as tx:
            lock_catalog(tx)
            before = entities.counts(tx).get(source, 0)
            for _ in range(batches):
                _store_batch(tx, source, *pickle.load(spool))
            if source == "wikipedia":  # redirects whose article never came
                entities.remove_nameless(tx, source)
            return _relink_schemes(tx, source, before, any_found=batches > 0)


def _store_batch(tx: Tx, source: str, origin: str, batch: Sequence[Entity]) -> None:
    batch = [entity for entity in batch if 0 < len(entity.id) <= MAX_ID_LENGTH]
    stored = entities.by_source_ids(tx, source, {entity.id for entity in batch})
    merged = {entity.id: entity for entity in stored.values()}
    for entity in batch:
        merged[entity.id] = merged_entity(merged.get(entity.id, Entity(source, entity.id)), entity)
    latest = {row: merged.pop(old.id) for row, old in stored.items()}
    changed = {row: new for row, new in latest.items() if new != stored[row]}
    entities.store(tx, list(merged.values()), changed, origin, all_keys)


def _relink_schemes(tx: Tx, source: str, before: int, *, any_found: bool) -> KnowledgeLoad:
    coverage = []
    for scheme in every_scheme(tx):
        relink(tx, scheme)
        linked = count_linked(tx, scheme.id, source)
        coverage.append(SchemeCoverage(scheme=scheme.name, categories=scheme.size, linked=linked))
    total = entities.counts(tx).get(source, 0)
    nothing = "Found no entity that a category could link to."
    return KnowledgeLoad(
        source=source,
        entities=total,
        added=total - before,
        schemes=coverage,
        warnings=[] if any_found else [nothing],
    )


def with_pins(
    tx: Tx, scheme: Scheme, categories: Iterable[Category] | None = None
) -> list[Category]:
    """Return these or all live categories, with an admin's pins in place of the file's.

    They are in English where they can be, as the linker's rules for names are.
    """
    own = {scheme.by_row[row].id: pins for row, pins in entities.pins(tx, scheme.id).items()}
    in_english = (
        category.in_language("en")
        for category in (scheme.live if categories is None else categories)
    )
    return [
        replace(category, pins={**category.pins, **own[category.id]})
        if category.id in own
        else category
        for category in in_english
    ]


def candidates(tx: Tx, categories: Sequence[Category]) -> tuple[dict[int, Entity], set[str]]:
    """Return the stored entities that could be linked, and the keys that any such entity has."""
    languages = {label.language for category in categories for label in category.labels}
    sought = linking.sought_keys(categories)
    found = latest = entities.by_keys(tx, sought, languages)
    for _ in range(2):
        twins = {
            key for entity in latest.values() for key in own_id_keys(entity) | bridge_keys(entity)
        }
        latest = entities.by_keys(tx, twins - sought, languages, besides=found)
        found = found | latest
        sought |= twins
    return found, sought


def relink(tx: Tx, scheme: Scheme) -> None:
    lock_catalog(tx)
    if entities.any_stored(tx):
        entities.replace_links_of_scheme(tx, scheme.id, _chosen(tx, scheme, with_pins(tx, scheme)))


def _relink_one(tx: Tx, scheme: Scheme, category: Category) -> None:
    if category.retired or not entities.any_stored(tx):
        return
    sample = schemes.page(tx, scheme.id, after=0, limit=_CONTEXT, retired=False).values()
    near = (*map(scheme.category, scheme.ancestors(category.id)), category)
    context = {category.id: category for category in (*sample, *near)}
    chosen = _chosen(tx, scheme, with_pins(tx, scheme, map(context.__getitem__, sorted(context))))
    row = scheme.row_of(category.id)
    entities.replace_links_of_category(
        tx, row, [link for link in chosen if link.category_id == row]
    )


def _chosen(tx: Tx, scheme: Scheme, categories: Sequence[Category]) -> list[LinkRow]:
    found, _ = candidates(tx, categories)
    if not found:
        return []
    neighbours = entities.neighbour_names(tx, found)
    row_of = {(entity.source, entity.id): row for row, entity in found.items()}
    chosen = linking.link(
        categories, [Link(entity, neighbours.get(row, ()), 0) for row, entity in found.items()]
    )
    scheme.fetch(category.id for category in categories)
    return [
        LinkRow(
            scheme.row_of(category.id),
            row_of[link.entity.source, link.entity.id],
            float(link.score),
            link.pinned,
        )
        for category, its_links in zip(categories, chosen, strict=True)
        for link in its_links
    ]


def stored_links(
    tx: Tx, scheme: Scheme, sources: Collection[str] | None = None
) -> list[list[Link]]:
    """Returns each live category's links, best first, with labels in the library's languages."""
    rows = entities.links_of_scheme(tx, scheme.id)
    languages = {"en", scheme.language or "", *(papers.languages(tx) if rows else ())}
    by_category = _by_category(tx, rows, languages)
    return [
        [link for link in its_links if sources is None or link.entity.source in sources]
        for its_links in (
            by_category.get(scheme.row_of(category.id), ()) for category in scheme.live
        )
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
    for its_links in by_category.values():
        its_links.sort(key=lambda link: (-link.score, link.entity.source, link.entity.id))
    return by_category


def pin(
    tx: Tx, scheme_name: str | None, name: str, source: str, names: Sequence[str] | None
) -> SchemeLinks:
    lock_catalog(tx)
    scheme = choose_scheme(tx, scheme_name)
    category = scheme.find_listed(name)
    entities.set_pins(tx, scheme.row_of(category.id), source, names)
    _relink_one(tx, scheme, category)
    return show_links(tx, scheme_name, category.id)


def show_links(tx: Tx, scheme_name: str | None, name: str | None = None) -> SchemeLinks:
    scheme = choose_scheme(tx, scheme_name)
    if name:
        only = scheme.find_listed(name)
        shown = [] if only.retired else [only]
        rows, languages = entities.links_of_category(tx, scheme.row_of(only.id)), None
    else:
        shown, rows = scheme.live, entities.links_of_scheme(tx, scheme.id)
        languages = {"en", scheme.language or "", *papers.languages(tx)}
    loaded, by_category = entities.counts(tx), _by_category(tx, rows, languages)
    origins = entities.origins(tx, {row.entity_id for row in rows})
    described = [
        CategoryLinks(
            id=category.id,
            name=category.name,
            links=[_described(link, origins) for link in its_links],
            missing_pins=_missing_pins(pinned, its_links),
        )
        for category, pinned in zip(shown, with_pins(tx, scheme, shown), strict=True)
        for its_links in [by_category.get(scheme.row_of(category.id), [])]
    ]
    coverage = Counter(
        source for category in described for source in {link.source for link in category.links}
    )
    missing = [
        pin
        for category in described
        for pin in category.missing_pins
        if name or pin.source in loaded
    ]
    listed = first_few([f'{pin.source} "{pin.entity}"' for pin in missing])
    warning = f"{counted(len(missing), 'pin')} will hold once loaded or fetched: {listed}."
    return SchemeLinks(
        scheme=scheme.name,
        sources={
            source: SourceCoverage(entities=size, categories=coverage[source])
            for source, size in loaded.items()
        },
        categories=described,
        unlinked=[category.id for category in described if not category.links],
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
            link.entity.source == source and linking.resolves(name, link.entity)
            for link in its_links
        )
    ]
