"""Links categories to entities: by pins and ids, then by names in context, then across bridges."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kbq.knowledge.names import (
    Mention,
    all_keys,
    are_false_friends,
    authority_ids,
    bridge_keys,
    id_key,
    mentions_of,
    name_key,
    own_id_keys,
    plain_id,
)
from kbq.records import SOURCES, Category, Entity, Link, match_key
from kbq.tokens import content_stems, split_words

Profile = dict[str, float]

_OPENING = 2500
_SENSE_NUMBER = re.compile(r"(.+)\.([nvar])\.(\d+)")
MAX_LINKS = 4  # per category and source, pins apart
_LEAST_SCORE = 0.42
_BRIDGE_TRUST = 0.95
_BRIDGE_HOPS = 2  # Wikipedia reaches Freebase through Wikidata


class Contexts:
    """TF-IDF profiles of the categories, of the scheme as a whole and of the candidates."""

    def __init__(self, categories: Sequence[Category], candidates: Sequence[Link]) -> None:
        names = {category.id: category.name for category in categories}
        own = [
            _counts(
                category.name,
                category.description,
                *category.synonyms,
                *(names.get(parent, "") for parent in category.parents),
            )
            for category in categories
        ]
        theirs = {
            _entity_key(link): _counts(
                link.entity.name,
                *link.entity.aliases,
                link.entity.text[:_OPENING],
                *link.neighbours,
            )
            for link in candidates
        }
        texts = [*own, *theirs.values()]
        uses = Counter(stem for text in texts for stem in text)
        self._idf = {stem: math.log(1 + len(texts) / count) for stem, count in uses.items()}
        self._categories = list(map(self._profile, own))
        self._candidates = {key: self._profile(counts) for key, counts in theirs.items()}
        self._scheme = _total(self._categories)
        self._chosen: list[Profile] = [{} for _ in categories]
        self._all_chosen: Profile = {}

    def learn_from(self, links: Sequence[Sequence[Link]]) -> None:
        """Let the senses chosen for the other categories count as the scheme's context."""
        self._chosen = [
            _total(self._candidates[_entity_key(link)] for link in its_links) for its_links in links
        ]
        self._all_chosen = _total(self._chosen)

    def fit(self, place: int, link: Link, wording: str) -> float:
        """Scores the fit from 0 to 1, without the wording's own words, which every sense has."""
        shared = set(content_stems(wording))
        own, chosen = self._categories[place], self._chosen[place]
        near = wide = 0.0
        for stem, weight in self._candidates[_entity_key(link)].items():
            if stem not in shared:
                near += weight * own.get(stem, 0)
                others = (
                    self._scheme.get(stem, 0) + self._all_chosen.get(stem, 0) - chosen.get(stem, 0)
                )
                wide += weight * math.sqrt(max(others, 0))
        return 1 - math.exp(-4 * near - 2 * wide / math.sqrt(len(self._categories)))

    def _profile(self, counts: Counter[str]) -> Profile:
        weights = {stem: (1 + math.log(count)) * self._idf[stem] for stem, count in counts.items()}
        length = math.hypot(*weights.values())
        return {stem: weight / length for stem, weight in weights.items()}


def likelihood(entity: Entity, wording: str) -> float:
    """Score from 0 to 1 how readily the wording means this entity, before any context."""
    said = _singular(wording)
    if _singular(entity.name) == said:
        spelling = 1.0
    elif said in map(_singular, entity.aliases):
        spelling = {"wordnet": 1.0, "wikipedia": 0.95}.get(entity.source, 0.92)
    elif _singular(entity.name.rpartition(" (")[0]) == said:
        spelling = 0.92
    else:
        spelling = 0.7 if len(said) == 1 else 0.55  # only the stems agree
    if entity.source != "wordnet":
        return spelling
    # WordNet numbers a word's senses by frequency, and subjects are nouns.
    senses = filter(None, map(_SENSE_NUMBER.fullmatch, (entity.id, *entity.identifiers)))
    sense = min(senses, key=lambda candidate: _singular(candidate[1]) != said)
    return float(spelling * int(sense[3]) ** -0.1 * (1 if sense[2] == "n" else 0.7))


def _singular(name: str) -> list[str]:
    return [re.sub(r"ies$", "y", word).removesuffix("s") for word in split_words(name)]


def _entity_key(link: Link) -> tuple[str, str]:
    return link.entity.source, link.entity.id


def _counts(*texts: str) -> Counter[str]:
    return Counter(content_stems(" ".join(texts)))


def _total(profiles: Iterable[Profile]) -> Profile:
    total: Profile = {}
    for profile in profiles:
        for stem, weight in profile.items():
            total[stem] = total.get(stem, 0) + weight
    return total


def sought_keys(categories: Sequence[Category]) -> set[str]:
    """An entity with none of these keys can be linked only across a bridge."""
    mentioned = {
        key for mentions in mentions_of(categories) for mention in mentions for key in mention.keys
    }
    identities = (identity for category in categories for identity in authority_ids(category))
    mentioned.update(id_key(identity.source, identity.id) for identity in identities)
    return mentioned | {
        key
        for category in categories
        for source, names in category.pins.items()
        for name in names
        for key in (id_key(source, name), name_key(_name_in_pin(name)))
    }


def resolves(pin: str, entity: Entity) -> bool:
    """A pin is an entity's id, its address or its exact name."""
    return _is_id(pin, entity) or _is_name(pin, entity)


def link(categories: Sequence[Category], candidates: Sequence[Link]) -> list[list[Link]]:
    """Return each category's links, best first. The candidates' own scores are ignored."""
    linker = _Linker(categories, candidates)
    linker.contexts.learn_from(linker.choose_all())
    return linker.choose_all()


class _Linker:
    def __init__(self, categories: Sequence[Category], candidates: Sequence[Link]) -> None:
        self._categories = categories
        self._mentions = mentions_of(categories)
        self.contexts = Contexts(categories, candidates)
        self._by_key: defaultdict[str, list[Link]] = defaultdict(list)
        for candidate in sorted(candidates, key=_entity_key):
            for key in all_keys(candidate.entity):
                self._by_key[key].append(candidate)
        self._sources = {candidate.entity.source for candidate in candidates}

    def choose_all(self) -> list[list[Link]]:
        return [self._choose(place) for place in range(len(self._categories))]

    def _choose(self, place: int) -> list[Link]:
        pins = self._categories[place].pins
        pinned = [
            link
            for source in pins
            for pin in pins[source]
            for link in self._pinned(place, source, pin)
        ]
        identified = [
            replace(link, score=identity.trust)
            for identity in authority_ids(self._categories[place])
            for link in self._by_key.get(id_key(identity.source, identity.id), ())
            if link.entity.source == identity.source
        ]
        settled = {*pins, *(link.entity.source for link in identified)}
        free = [source for source in SOURCES if source in self._sources and source not in settled]
        found = identified + [
            best
            for mention in self._mentions[place]
            for source in free
            if (best := self._best_sense(place, mention, source)) and best.score >= _LEAST_SCORE
        ]
        for _ in range(_BRIDGE_HOPS if free else 0):
            bridged = self._across_bridges(_strongest(pinned + found))
            found += [link for link in bridged if link.entity.source in free]
        return _strongest(pinned + found)

    def _pinned(self, place: int, source: str, pin: str) -> list[Link]:
        name = _name_in_pin(pin)
        found = self._by_key[id_key(source, pin)] + self._by_key[name_key(name)]
        found = [link for link in found if link.entity.source == source]
        by_id = [link for link in found if _is_id(pin, link.entity)]
        # Wikipedia has titles that differ in letter case alone.
        exact = [link for link in by_id if source == "wikipedia" and link.entity.id == name]
        by_name = [link for link in found if _is_name(pin, link.entity)]
        by_name.sort(key=lambda link: -self._score(place, link, name))
        return [replace(link, score=1, pinned=True) for link in exact or by_id or by_name[:1]]

    def _best_sense(self, place: int, mention: Mention, source: str) -> Link | None:
        scored = (
            replace(link, score=round(trust * self._score(place, link, wording), 3))
            for wording, trust in mention.wordings.items()
            for link in self._by_key.get(name_key(wording), ())
            if link.entity.source == source and _speaks(link.entity, mention, wording)
        )
        return max(scored, key=lambda link: link.score, default=None)

    def _score(self, place: int, candidate: Link, wording: str) -> float:
        # A phrase seldom has a second meaning, so it needs less support than a single word.
        floor = 0.65 if " " in wording else 0.45
        support = floor + (1 - floor) * self.contexts.fit(place, candidate, wording)
        return likelihood(candidate.entity, wording) * support

    def _across_bridges(self, links: Iterable[Link]) -> Iterator[Link]:
        for link in links:
            for key in sorted(own_id_keys(link.entity) | bridge_keys(link.entity)):
                for twin in self._by_key[key]:
                    ends = (link.entity, twin.entity)
                    if not (are_false_friends(*ends) or are_false_friends(*ends[::-1])):
                        yield replace(twin, score=round(link.score * _BRIDGE_TRUST, 3))


def _speaks(entity: Entity, mention: Mention, wording: str) -> bool:
    """Tell whether the entity is called so in the mention's language, as far as both are known."""
    if not mention.language:
        return True
    if not entity.language:
        return not mention.is_translation
    key = name_key(wording)
    return any(
        code in (mention.language, "") and name_key(text) == key
        for text, code, _ in entity.all_labels()
    )


def _strongest(links: Iterable[Link]) -> list[Link]:
    """Return each entity once, with its best score, and no more than a source may have."""
    kept: dict[tuple[str, str], Link] = {}
    for link in sorted(links, key=lambda link: (-link.pinned, -link.score, _entity_key(link))):
        if link.pinned or sum(source == link.entity.source for source, _ in kept) < MAX_LINKS:
            kept.setdefault(_entity_key(link), link)
    return list(kept.values())


def _name_in_pin(pin: str) -> str:
    return plain_id(pin).removeprefix("/en/").replace("_", " ")


def _is_id(pin: str, entity: Entity) -> bool:
    return id_key(entity.source, pin) in own_id_keys(entity)


def _is_name(pin: str, entity: Entity) -> bool:
    return match_key(_name_in_pin(pin)) in map(match_key, (entity.name, *entity.aliases))
