"""Text to words and stems, alike for learning and for linking."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

import Stemmer

_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI", "LAO", "KHMER", "MYANMAR")

_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")
_EXCLUSION = re.compile(r"\b(not|except|excluding|other than|rather than|should|instead)\b.*", re.I)

STOP_WORDS = frozenset(
    """a about above after again all also although am among an and any are as at be because been
    before being below between both but by can could did do does doing during each either few for
    from further had has have having he her here hers him his how however i if in into is it its
    itself may me might more most must my no nor not of off on once only or other our ours out over
    own s same shall she should so some such t than that the their them then there therefore these
    they this those through thus to too under until up upon us very was we were what when where
    whether which while who whom whose why will with within without would yet you your""".split()  # noqa: SIM905
)


class _Folding(dict[int, str]):
    """A `str.translate` table, filled on demand: lower case, no accents, no punctuation."""

    def __missing__(self, code: int) -> str:
        self[code] = "".join(map(self._fold, unicodedata.normalize("NFKD", chr(code))))
        return self[code]

    @staticmethod
    def _fold(character: str) -> str:
        kind = unicodedata.category(character)
        if "\u0300" <= character <= "\u036f" or kind == "Cf":
            return ""
        if kind[0] not in "LMN":
            return " "
        # These scripts put no space between words, so pairs of characters stand in for them.
        if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
            return f" {character} "
        return character.casefold()


_FOLDING = _Folding()
_ASCII_FOLDING = bytes(ord(_FOLDING[code]) if code < 128 else code for code in range(256))


def split_words(text: str) -> list[str]:
    return text.translate(_FOLDING).split()


def folded_bytes(text: str, table: Mapping[int, str] = _FOLDING) -> bytes:
    """Return the same words in UTF-8, with nothing but spaces around them."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda run: run[0].translate(table), text)
    return text.encode().translate(_ASCII_FOLDING)


def stem_words(words: Sequence[str]) -> list[str]:
    # A stemmer is not safe to share between threads, and its cache only slows distinct words down.
    stems: list[str] = Stemmer.Stemmer("english", 0).stemWords(words)
    return stems


def is_content(word: str) -> bool:
    return word not in STOP_WORDS and not word.isdigit()


def content_stems(text: str) -> list[str]:
    return stem_words(list(filter(is_content, split_words(text))))


def affirmations(description: str) -> list[str]:
    """A description's sentences, without what they say belongs elsewhere."""
    sentences = re.split(r"(?<=[.!?])\s+", description[:5000])
    return [_EXCLUSION.sub("", sentence) for sentence in sentences]
