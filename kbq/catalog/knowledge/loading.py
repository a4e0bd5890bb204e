"""Brings entities into the library, from files and from APIs: all of a load, or none of it."""

import importlib
import pickle
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

from kbq import knowledge
from kbq.catalog.knowledge import links
from kbq.catalog.schemes.scheme import Scheme, choose_scheme, every_scheme
from kbq.db import entities
from kbq.db.engine import Database, Tx, lock_catalog
from kbq.db.links import count_linked
from kbq.errors import ConflictError, naming_errors
from kbq.knowledge import authorities, keys, mentions, merging
from kbq.knowledge.wanted import Wanted
from kbq.languages import code_of
from kbq.records import MAX_ID_LENGTH, Category, Entity
from kbq.results.categories import KnowledgeLoad, SchemeCoverage
from kbq.settings import hide_passwords
from kbq.text import storable

_BATCH = 2000
# With no scheme to choose by, files up to this size are kept whole.
_SMALL_BYTES = 64 << 20

Found = tuple[str, Iterable[Entity]]  # with their origin


def load(
    db: Database, source: str, paths: Sequence[Path], *, everything: bool, language: str | None
) -> KnowledgeLoad:
    inputs = [one for path in paths for one in _inputs(source, path)]
    with db.read() as tx:
        schemes = every_scheme(tx)
        categories = [links.with_pins(tx, scheme) for scheme in schemes]
        sought = frozenset(key for some in categories for key in links.candidates(tx, some)[1])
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
    from kbq.knowledge.api import Api

    with db.read() as tx:
        scheme = choose_scheme(tx, scheme_name)
        categories = links.with_pins(tx, scheme)
    languages = Wanted(language=language, scheme_languages=_languages([scheme])).languages
    categories = [category.in_language(code_of(languages[0])) for category in categories]
    module = importlib.import_module(f"kbq.knowledge.{source}")
    with closing(Api(url or module.default_url(languages[0]), contact, timeout)) as api:
        found = module.fetch(api, *_requests(categories, source), languages)
        return _store(db, source, [(hide_passwords(api.url), found)])


def _languages(schemes: Iterable[Scheme]) -> tuple[str, ...]:
    return tuple(scheme.language for scheme in schemes if scheme.language)


def _inputs(source: str, path: Path) -> list[Path]:
    with naming_errors(str(path)):
        path.stat()
        if source == "wordnet" or not path.is_dir():
            return [path]
        return sorted(one for one in path.iterdir() if one.is_file() and one.name[0] != ".")


def _requests(categories: Sequence[Category], source: str) -> tuple[list[str], list[str]]:
    """What to ask an API for: ids or Wikipedia titles, and names to search."""
    ids, names = list[str](), list[str]()
    for category, its_mentions in zip(categories, mentions.mentions_of(categories), strict=True):
        pins = category.pins.get(source, category.pins.get("wikipedia"))
        known = [one.id for one in authorities.identities(category) if one.source == source]
        ids += [*map(keys.plain_id, pins or ()), *known]
        if pins is None and not known:
            names.append(category.name)
            ids += [
                spelling
                for mention in its_mentions
                if not mention.is_translation
                for wording, trust in mention.wordings.items()
                for spelling in (wording[:1].upper() + wording[1:], wording.capitalize())
                if trust > mentions.DESCRIBED
            ]
    return list(dict.fromkeys(ids)), list(dict.fromkeys(names))


def _store(db: Database, source: str, found: Sequence[Found]) -> KnowledgeLoad:
    """Reading may take hours and may fail, so it fills a scratch file and holds no lock."""
    with tempfile.TemporaryFile() as spool:
        batches = 0
        for origin, stream in found:
            remaining = iter(stream)
            while batch := list(islice(remaining, _BATCH)):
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
            return _relink(tx, source, before, any_found=batches > 0)


def _store_batch(tx: Tx, source: str, origin: str, batch: Sequence[Entity]) -> None:
    batch = [entity for entity in batch if 0 < len(entity.id) <= MAX_ID_LENGTH]
    stored = entities.by_source_ids(tx, source, {entity.id for entity in batch})
    merged = {entity.id: entity for entity in stored.values()}
    for entity in batch:
        merged[entity.id] = merging.merged(merged.get(entity.id, Entity(source, entity.id)), entity)
    latest = {row: merged.pop(old.id) for row, old in stored.items()}
    changed = {row: new for row, new in latest.items() if new != stored[row]}
    entities.store(tx, list(merged.values()), changed, origin, keys.all_keys)


def _relink(tx: Tx, source: str, before: int, *, any_found: bool) -> KnowledgeLoad:
    coverage = []
    for scheme in every_scheme(tx):
        links.relink(tx, scheme)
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
