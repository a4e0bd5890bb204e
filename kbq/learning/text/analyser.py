"""How a model turns text into stems, language by language."""

import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import Stemmer

from kbq.learning.artefacts import stored
from kbq.tokens import STOP_WORDS, folded_bytes, split_words

_STEMMER_OF = {"nb": "no", "nn": "no"}
_MOST_LANGUAGES = 500
_MOST_KNOWN_STEMS = 150_000

# By language and stemmer. An encoder and a method stem the same words, and so does the next batch.
_known_stems: dict[tuple[str, str | None], dict[str, str]] = {}


class _Casing(dict[int, str]):
    """A `str.translate` table like the one that folds words, except that accents stay."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        folded = folded_bytes(character).decode()
        accented = unicodedata.category(character)[0] in "LM" and " " not in folded
        self[code] = unicodedata.normalize("NFKC", character).casefold() if accented else folded
        return self[code]


_CASING = _Casing({ord("İ"): "i"})
_DOTLESS_I = "\N{LATIN SMALL LETTER DOTLESS I}"


@stored("analyser")
@dataclass(frozen=True)
class Analyser:
    """It holds its own word lists, so that a newer list cannot change a stored model's tags."""

    stop_words: dict[str, list[str]]  # by language; the first stands in for all that are not here
    stemmers: dict[str, str]  # Snowball's, for the languages that have one

    @classmethod
    def of(cls, languages: Iterable[str], names: Collection[str] = ()) -> "Analyser":
        """`languages` come commonest first. `names` are the last words of labels: no stop words."""
        stop_words, stemmers = {}, {}
        for language in dict.fromkeys([*languages, "en"]):
            stop_words[language] = sorted(
                STOP_WORDS if language == "en" else _listed(language, names)
            )
            try:
                Stemmer.Stemmer(stemmer := _STEMMER_OF.get(language, language))
            except KeyError:
                continue
            stemmers[language] = stemmer
        return cls(stop_words, stemmers)

    def fault(self) -> str | None:
        if not 0 < len(self.stop_words) <= _MOST_LANGUAGES:
            return "the number of languages is impossible"
        for stemmer in self.stemmers.values():
            try:
                Stemmer.Stemmer(stemmer)
            except KeyError:
                return f"the stemmer {stemmer[:40]!r} is unknown"
        return None

    @cached_property
    def languages(self) -> list[str]:
        return list(self.stop_words)

    @cached_property
    def stop_languages(self) -> dict[str, list[int]]:
        """For each stop word, the places of the languages in which it is one."""
        places: dict[str, list[int]] = {}
        for place, words in enumerate(self.stop_words.values()):
            for word in words:
                places.setdefault(word, []).append(place)
        return places

    @property
    def keeps_accents(self) -> bool:
        """Every stemmer but the English one reads accents, so they go only after it."""
        return len(self.stop_words) > 1

    def spaced(self, text: str) -> bytes:
        """The words in UTF-8, with nothing but spaces around them."""
        return folded_bytes(text, _CASING) if self.keeps_accents else folded_bytes(text)

    def stems(self, words: Sequence[str], language: str) -> list[str]:
        key = language, self.stemmers.get(language)
        if len(known := _known_stems.setdefault(key, {})) > _MOST_KNOWN_STEMS:
            known = _known_stems[key] = {}
        new = [word for word in words if word not in known]
        known.update(zip(new, _stems(new, *key), strict=True))
        return list(map(known.__getitem__, words))


def _stems(words: Sequence[str], language: str, stemmer: str | None) -> list[str]:
    # A stemmer is not safe to share between threads, and its own cache is slow.
    stems = Stemmer.Stemmer(stemmer, 0).stemWords(words) if stemmer else words
    if language == "tr":  # its capital has become an ordinary i
        stems = [stem.replace(_DOTLESS_I, "i") for stem in stems]
    return unaccented(stems)


def unaccented(words: Sequence[str]) -> list[str]:
    return [word if word.isascii() else "".join(split_words(word)) or word for word in words]


def _listed(language: str, names: Collection[str]) -> set[str]:
    from stopwordsiso import stopwords

    # The lists hold some nouns, such as the German for "law" and "time".
    # Characters of unspaced scripts gain spaces and so drop out: most are also parts of words.
    listed = {word.translate(_CASING) for word in stopwords(_STEMMER_OF.get(language, language))}
    return {word for word in listed if word not in names and " " not in word}


ENGLISH = Analyser.of(["en"])
