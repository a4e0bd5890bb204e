"""Which of a dump's entities to keep."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from kbq.knowledge import keys
from kbq.records import BRIDGE, Entity


@dataclass(frozen=True)
class Wanted:
    keys: frozenset[str] = frozenset()
    everything: bool = False
    language: str | None = None  # as the admin stated it
    scheme_languages: tuple[str, ...] = ()

    @cached_property
    def languages(self) -> tuple[str, ...]:
        """Those to take from a source that has many."""
        return tuple(dict.fromkeys(filter(None, (self.language, *self.scheme_languages, "en"))))

    def title(self, source: str, title: str) -> bool:
        """For a title that is both name and id, before the work of reading its entity."""
        return self.everything or not self.keys.isdisjoint(
            (keys.name_key(title), keys.id_key(source, title))
        )

    def entity(self, entity: Entity) -> bool:
        return self.everything or not self.keys.isdisjoint(keys.all_keys(entity))


def with_neighbours(
    scan: Callable[[], Iterator[Entity]], wanted: Wanted, kept: Iterator[Entity] | None = None
) -> Iterator[Entity]:
    """The wanted entities and, from a second scan, the names of those that they point at.

    `kept` stands in for the first scan, where a source reads more of the wanted ones.
    """
    ids: set[str] = set()
    neighbours: set[str] = set()
    for entity in kept or filter(wanted.entity, scan()):
        yield entity
        if not wanted.everything:
            ids.add(entity.id)
            neighbours.update(to for how, to in entity.relations if not how.startswith(BRIDGE))
    if neighbours := neighbours - ids:
        for entity in scan():
            if entity.id in neighbours:
                yield replace(entity, relations=(), partial=True)
