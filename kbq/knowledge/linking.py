"""Links categories to entities: by pins and ids, then by names in context, then across bridges."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kbq.knowledge import authorities, keys, senses
from kbq.knowledge.mentions import Mention, mentions_of
from kbq.records import SOURCES, Category, Entity, Link, match_key

MAX_LINKS = 4  # per category and source, pins apart
_LEAST_SCORE = 0.42
_BRIDGE_TRUST = 0.95
_BRIDGE_HOPS = 2  # Wikipedia reaches Freebase through Wikidata


def sought_keys(categories: Sequence[Category]) -> set[str]:
    """An entity with none of these keys can be linked only across a bridge."""
    mentioned = {key for some in mentions_of(categories) for one in some for key in one.keys}
    identities = (one for category in categories for one in authorities.identities(category))
    mentioned.update(keys.id_key(one.source, one.id) for one in identities)
    return mentioned | {
        key
        for category in categories
        for source, names in category.pins.items()
        for name in names
        for key in (keys.id_key(source, name), keys.name_key(_name_in_pin(name)))
    }


def resolves(pin: str, entity: Entity) -> bool:
    """A pin is an entity's id, its address or its exact name."""
    return _is_id(pin, entity) or _is_name(pin, entity)


def link(categories: Sequence[Category], candidates: Sequence[Link]) -> list[list[Link]]:
    """Each category's links, best first. The candidates' own scores are ignored."""
    linker = _Linker(categories, candidates)
    linker.contexts.learn_from(linker.choose_all())
    return linker.choose_all()


class _Linker:
    def __init__(self, categories: Sequence[Category], candidates: Sequence[Link]) -> None:
        self._categories = categories
        self._mentions = mentions_of(categories)
        self.contexts = senses.Contexts(categories, candidates)
        self._by_key: defaultdict[str, list[Link]] = defaultdict(list)
        for candidate in sorted(candidates, key=_identity):
            for key in keys.all_keys(candidate.entity):
                self._by_key[key].append(candidate)
        self._sources = {candidate.entity.source for candidate in candidates}

    def choose_all(self) -> list[list[Link]]:
        return [self._choose(place) for place in range(len(self._categories))]

    def _choose(self, place: int) -> list[Link]:
        pins = self._categories[place].pins
        pinned = [
            one
            for source in pins
            for pin in pins[source]
            for one in self._pinned(place, source, pin)
        ]
        identified = [
            replace(one, score=identity.trust)
            for identity in authorities.identities(self._categories[place])
            for one in self._by_key.get(keys.id_key(identity.source, identity.id), ())
            if one.entity.source == identity.source
        ]
        settled = {*pins, *(one.entity.source for one in identified)}
        free = [source for source in SOURCES if source in self._sources and source not in settled]
        found = identified + [
            best
            for mention in self._mentions[place]
            for source in free
            if (best := self._best_sense(place, mention, source)) and best.score >= _LEAST_SCORE
        ]
        for _ in range(_BRIDGE_HOPS if free else 0):
            bridged = self._across_bridges(_strongest(pinned + found))
            found += [one for one in bridged if one.entity.source in free]
        return _strongest(pinned + found)

    def _pinned(self, place: int, source: str, pin: str) -> list[Link]:
        name = _name_in_pin(pin)
        found = self._by_key[keys.id_key(source, pin)] + self._by_key[keys.name_key(name)]
        found = [one for one in found if one.entity.source == source]
        by_id = [one for one in found if _is_id(pin, one.entity)]
        # Wikipedia has titles that differ in letter case alone.
        exact = [one for one in by_id if source == "wikipedia" and one.entity.id == name]
        by_name = [one for one in found if _is_name(pin, one.entity)]
        by_name.sort(key=lambda one: -self._score(place, one, name))
        return [replace(one, score=1, pinned=True) for one in exact or by_id or by_name[:1]]

    def _best_sense(self, place: int, mention: Mention, source: str) -> Link | None:
        scored = (
            replace(one, score=round(trust * self._score(place, one, wording), 3))
            for wording, trust in mention.wordings.items()
            for one in self._by_key.get(keys.name_key(wording), ())
            if one.entity.source == source and _speaks(one.entity, mention, wording)
        )
        return max(scored, key=lambda one: one.score, default=None)

    def _score(self, place: int, candidate: Link, wording: str) -> float:
        # A phrase seldom has a second meaning, so it needs less support than a single word.
        floor = 0.65 if " " in wording else 0.45
        support = floor + (1 - floor) * self.contexts.fit(place, candidate, wording)
        return senses.likelihood(candidate.entity, wording) * support

    def _across_bridges(self, links: Iterable[Link]) -> Iterator[Link]:
        for one in links:
            for key in sorted(keys.own_id_keys(one.entity) | keys.bridge_keys(one.entity)):
                for twin in self._by_key[key]:
                    ends = (one.entity, twin.entity)
                    if not (keys.are_false_friends(*ends) or keys.are_false_friends(*ends[::-1])):
                        yield replace(twin, score=round(one.score * _BRIDGE_TRUST, 3))


def _speaks(entity: Entity, mention: Mention, wording: str) -> bool:
    """Whether the entity is called so in the mention's language, as far as both are known."""
    if not mention.language:
        return True
    if not entity.language:
        return not mention.is_translation
    key = keys.name_key(wording)
    return any(
        code in (mention.language, "") and keys.name_key(text) == key
        for text, code, _ in entity.all_labels()
    )


def _strongest(links: Iterable[Link]) -> list[Link]:
    """Each entity once, with its best score, and no more than a source may have."""
    kept: dict[tuple[str, str], Link] = {}
    for one in sorted(links, key=lambda one: (-one.pinned, -one.score, _identity(one))):
        if one.pinned or sum(source == one.entity.source for source, _ in kept) < MAX_LINKS:
            kept.setdefault(_identity(one), one)
    return list(kept.values())


def _identity(one: Link) -> tuple[str, str]:
    return one.entity.source, one.entity.id


def _name_in_pin(pin: str) -> str:
    return keys.plain_id(pin).removeprefix("/en/").replace("_", " ")


def _is_id(pin: str, entity: Entity) -> bool:
    return keys.id_key(entity.source, pin) in keys.own_id_keys(entity)


def _is_name(pin: str, entity: Entity) -> bool:
    return match_key(_name_in_pin(pin)) in map(match_key, (entity.name, *entity.aliases))
