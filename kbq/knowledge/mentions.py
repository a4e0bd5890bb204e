"""The phrases by which a category might be known to a knowledge base."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kbq.knowledge import keys
from kbq.records import Category
from kbq.tokens import affirmations, content_stems, is_content, split_words

_CONJUNCTIONS = re.compile(r"\s*(?:[,;/&]|\band\b|\bor\b|\s-+\s)\s*", re.IGNORECASE)
_CLAUSES = re.compile(r"[,;:()/]|\band\b|\bor\b", re.IGNORECASE)
_SHORT_DESCRIPTION = 5
_LONGEST_PHRASE = 4
_GENERIC_AFTER = 3  # categories whose names share a word

NAMED, PART, LONE_WORD, DESCRIBED = 1.0, 0.9, 0.7, 0.6


@dataclass(frozen=True)
class Mention:
    """Wordings of one thing, each with how far it can be trusted. It gives one link at most."""

    wordings: dict[str, float]
    language: str = ""  # where the scheme says it
    is_translation: bool = False  # of the name by which the category is shown

    @property
    def keys(self) -> set[str]:
        return set(map(keys.name_key, self.wordings)) - {""}


def mentions_of(categories: Sequence[Category]) -> list[list[Mention]]:
    """For each category, its whole name first."""
    usage = Counter(stem for c in categories for stem in set(content_stems(c.name)))
    generic = {stem for stem, n in usage.items() if n >= max(_GENERIC_AFTER, len(categories) / 50)}
    spellings = Counter(w for c in categories for w in split_words(c.name) if is_content(w))
    # In a scheme about computers, "Graphics" is likely to mean "Computer graphics".
    field_stem = [stem for stem, _ in usage.most_common(1) if stem in generic]
    field = [word for word, _ in spellings.most_common() if content_stems(word) == field_stem][:2]
    names = {keys.name_key(category.name) for category in categories}
    return [_in_languages(c, _mentions(c, generic, field, names)) for c in categories]


def _in_languages(category: Category, mentions: Iterator[Mention]) -> list[Mention]:
    if not category.labels:
        return list(mentions)
    names = category.names()
    own = next((code for code in ("", "en", *names) if names.get(code) == category.name), "")
    return [Mention(one.wordings, own) for one in mentions] + [
        Mention({name: NAMED}, code, is_translation=True)
        for code, name in names.items()
        if code != own
    ]


def split_compound(name: str) -> list[list[str]]:
    """The parts of a name, each with its readings. "Gross national/domestic product" has two."""
    parts = [part.split() for part in _CONJUNCTIONS.split(keys.unqualified(name)) if part.strip()]
    if len(parts) < 2:
        return []
    modifiers, head = parts[0][:-1], parts[-1][1:]
    return [
        [
            " ".join(words)
            for words in (
                part,
                part + head if part is not parts[-1] and head else None,
                modifiers + part if part is not parts[0] and modifiers else None,
            )
            if words
        ]
        for part in parts
    ]


def _mentions(
    category: Category, generic: set[str], field: list[str], names: set[str]
) -> Iterator[Mention]:
    def widened(wordings: dict[str, float]) -> Mention:
        wider = {
            phrase: PART
            for wording in wordings
            for phrase in (f"{wording} theory", *(f"{word} {wording}" for word in field))
        }
        specific = {
            wording: trust
            for wording, trust in wordings.items()
            if trust != LONE_WORD or not generic.issuperset(content_stems(wording))
        }
        return Mention(wider | specific)

    is_gloss = 0 < len(category.description.split()) <= _SHORT_DESCRIPTION
    glosses = [category.description.rstrip(".")] if is_gloss else []
    # Beside a gloss, a name such as "gas" or "cpu" is a code, and the gloss says what it means.
    coded = is_gloss and keys.name_key(category.name) == keys.name_key(category.id)
    for name in (*glosses, *([] if coded else [category.name])):
        yield widened({name: NAMED})
        for readings in split_compound(name):
            yield widened({one: PART if " " in one else LONE_WORD for one in readings})
    for synonym in category.synonyms:
        yield Mention({synonym: PART})
    # What is pinned in one source is worth seeking in the others.
    for title in category.pins.get("wikipedia", ()):
        yield Mention({keys.plain_id(title).replace("_", " "): PART})
    for phrase in dict.fromkeys(_phrases(category.description)):
        if keys.name_key(phrase) not in names:
            yield Mention({phrase: DESCRIBED})


def _phrases(description: str) -> Iterator[str]:
    for sentence in affirmations(description):
        for clause in _CLAUSES.split(sentence):
            words = split_words(clause)
            for start in range(len(words)):
                for end in range(start + 2, min(start + _LONGEST_PHRASE, len(words)) + 1):
                    if is_content(words[start]) and is_content(words[end - 1]):
                        yield " ".join(words[start:end])
