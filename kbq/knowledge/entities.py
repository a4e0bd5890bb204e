"""Chooses which of a dump's entities to keep, and adds what it says to what is stored."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from kbq.knowledge import names
from kbq.records import BRIDGE, MAX_ID_LENGTH, Entity, Label

_MAX_ALIASES = 200
_MAX_RELATIONS = 300


@dataclass(frozen=True)
class Wanted:
    keys: frozenset[str] = frozenset()
    everything: bool = False
    language: str | None = None  # as the admin stated it
    scheme_languages: tuple[str, ...] = ()

    @cached_property
    def languages(self) -> tuple[str, ...]:
        """Returns the languages to take from a source that has many."""
        return tuple(dict.fromkeys(filter(None, (self.language, *self.scheme_languages, "en"))))

    def title(self, source: str, title: str) -> bool:
        """Tells by its title, which is both name and id, whether an entity is worth reading."""
        return self.everything or not self.keys.isdisjoint(
            (names.name_key(title), names.id_key(source, title))
        )

    def entity(self, entity: Entity) -> bool:
        return self.everything or not self.keys.isdisjoint(names.all_keys(entity))


def with_neighbours(
    scan: Callable[[], Iterator[Entity]], wanted: Wanted, kept: Iterator[Entity] | None = None
) -> Iterator[Entity]:
    """Return the wanted entities and, from a second scan, the names of those that they point at.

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


def in_language(entity: Entity, language: str) -> Entity:
    """Marks an entity's texts with their language, for a source that gives one at a time."""
    labels = [Label(entity.name, language, "preferred")] if entity.name else []
    labels += [Label(alias, language, "alternative") for alias in entity.aliases]
    texts = {language: entity.text} if entity.text else {}
    return replace(entity, language=language, labels=tuple(labels), texts=texts)


def merged_entity(old: Entity, new: Entity) -> Entity:
    """The same language replaces the name and the text. Another adds to them."""
    # An entity of no stated language is most likely English.
    is_another = bool(old.name) and (old.language or "en") != (new.language or "en")
    language = old.language if is_another else new.language or old.language
    if is_another:
        name = new.names().get(language) if language else None
        name, text = name or old.name, new.texts.get(language) or old.text
    else:
        name, text = new.name or old.name, new.text or old.text
    # Wikipedia's articles of no stated language keep their text beside the first language's.
    texts = {**old.texts, **(new.texts or {"": new.text} if is_another else new.texts)}
    if language and text:
        texts[language] = text
    kept_relations = old.relations if new.partial or is_another else ()
    aliases = {old.name, new.name, *old.aliases, *new.aliases} - {name, ""}
    return replace(
        old,
        name=name,
        aliases=tuple(sorted(aliases)[:_MAX_ALIASES]),
        text=text,
        identifiers=tuple(sorted({*old.identifiers, *new.identifiers})[:_MAX_ALIASES]),
        relations=_relations((*new.relations, *kept_relations)),
        vector=new.vector or old.vector,
        revision=new.revision if new.revision or not new.partial else old.revision,
        language=language,
        labels=_labels(old, new),
        texts={code: text for code, text in texts.items() if text},
    )


def _relations(every: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    # Bridges sort first, so that a hub's many relations cannot crowd them out.
    kept = sorted(set(every), key=lambda relation: (not relation[0].startswith(BRIDGE), relation))
    return tuple(
        sorted(
            relation for relation in kept[:_MAX_RELATIONS] if len("".join(relation)) < MAX_ID_LENGTH
        )
    )


def _labels(old: Entity, new: Entity) -> tuple[Label, ...]:
    """Returns labels by language, the preferred first. A replaced name stays an alternative."""
    names = {
        label.language: label.text
        for label in (*old.labels, *new.labels)
        if label.kind == "preferred"
    }
    ordered = sorted(
        {(code, text != names.get(code), text) for text, code, _ in (*old.labels, *new.labels)}
    )
    labels, sizes = [], Counter[str]()
    for code, is_alternative, text in ordered:
        sizes[code] += 1
        if text and sizes[code] <= _MAX_ALIASES:
            labels.append(Label(text, code, "alternative" if is_alternative else "preferred"))
    return tuple(labels)
