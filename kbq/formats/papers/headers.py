"""Which field a column or a JSON key holds, going by its name: see headers.toml."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from kbq import languages
from kbq.formats.papers.fields import FIELDS
from kbq.formats.papers.paths import key_of

_OWN = {field: field for field in FIELDS}
_OWN |= {"category": "categories", "keyword": "keywords", "year": "date"}
_PREFIX = re.compile(r"^(?:dc|dcterms|prism|dublin_core)[.:_]")
_LANGUAGE = re.compile(r"(.+?)[_.@]?[_.@(\[]([^\W\d_]{2,12}(?:[_-][a-z]{2})?)[)\]]?")
_LANGUAGE_FIRST = re.compile(r"([^\W\d_]{5,12})_(.+)")
_BEFORE_LANGUAGE = re.compile(r"_(?:in|en|em|auf|på)$")
# As in "Subject 2", "Date (YYYY-MM-DD)" and "Autor:innen".
_ADDITION = re.compile(r"(?<=\D\D\D)[_.#]{0,2}\d{1,2}$|_?\([^()]*\)$|[/:*]_?in(?:nen)?$")
_TRANSLATION = re.compile(r"_?/_?|(?<=[a-z])_(?=[\u3040-\u9fff])")
_WORDED = ("title", "abstract", "descriptions", "keywords", "terms", "categories")
_NOT_A_LANGUAGE = ("id", "no")  # which would be Indonesian and Norwegian
_LONGEST_NAME = 100
_LINE_OF_JSON = re.compile(r':\s*[\[{"]')  # which is no header, whatever its key


class Meaning(NamedTuple):
    field: str  # or another list of headers.toml
    rank: int  # the lower, the more it is trusted


def own_field(name: str) -> str | None:
    """Return the field that kbq's own name stands for."""
    return _OWN.get(key_of(name))


@lru_cache(maxsize=2000)
def meanings(name: str) -> tuple[Meaning, ...]:
    if len(name) > _LONGEST_NAME or _LINE_OF_JSON.search(name):
        return ()
    if found := _listed(key := key_of(name)):
        return found
    if language_of(name):
        found = tuple(
            meaning for meaning in _listed(_without_language(key)) if meaning.field in _WORDED
        )
    if not found and not _is_something_else(" ".join(_ADDITION.findall(key))):
        # Two names must agree, as "Titel / Title" do and "Title/Abstract" do not.
        first, *others = map(_listed, _TRANSLATION.split(_ADDITION.sub("", key)))
        if all(other and first and _kind(other[0]) == _kind(first[0]) for other in others):
            found = tuple(meaning for meaning in first if meaning.field != "id")
    return tuple(Meaning(field, rank + 1000) for field, rank in found)


@lru_cache(maxsize=2000)
def language_of(name: str) -> str | None:
    """Find a column's language, as in "dc.title[de]", "Title (German)" and "German title"."""
    key = re.sub(r"\s+", "_", name[:_LONGEST_NAME].strip().lower())
    if (first := _LANGUAGE_FIRST.fullmatch(key)) and _listed(first[2]):
        key = f"{first[2]}_{first[1]}"
    suffixed = _LANGUAGE.fullmatch(key)
    if not suffixed or (suffixed[2] in _NOT_A_LANGUAGE and "[" not in name):
        return None
    code = languages.code_of(suffixed[2])
    return code if code and (len(code) == 2 or "[" in name) else None


def lookalike(name: str) -> str | None:
    """Return the field that an unread column may be meant for."""
    patterns, loose = _entries()["lookalikes"], _loose(key_of(name[:_LONGEST_NAME]))
    if _is_something_else(loose):
        return None
    return next((field for field, pattern in patterns.items() if re.search(pattern, loose)), None)


def is_unknown(name: str) -> bool:
    """Tell whether only its values can show what a column holds."""
    return not lookalike(name) and not _is_something_else(key_of(name[:_LONGEST_NAME]))


def _is_something_else(name: str) -> bool:
    return bool(re.search(_entries()["lookalikes"]["something_else"], _loose(name)))


def _listed(key: str) -> tuple[Meaning, ...]:
    return _vocabulary().get(_loose(key), ())


def _kind(meaning: Meaning) -> str:
    alike = {"descriptions": "abstract", "terms": "keywords", "categories": "keywords"}
    return alike.get(meaning.field, meaning.field)


def _without_language(key: str) -> str:
    if (first := _LANGUAGE_FIRST.fullmatch(key)) and _listed(first[2]):
        return first[2]
    suffixed = _LANGUAGE.fullmatch(key)
    return _BEFORE_LANGUAGE.sub("", suffixed[1]) if suffixed else key


def _loose(name: str) -> str:
    letters = unicodedata.normalize("NFKD", _PREFIX.sub("", name.casefold()))
    return "".join(filter(str.isalnum, letters))


@cache
def _entries() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@cache
def _vocabulary() -> dict[str, tuple[Meaning, ...]]:
    found: dict[str, tuple[Meaning, ...]] = {}
    for field, names in _entries().items():
        for rank, name in enumerate(map(_loose, names.split(",")) if field != "lookalikes" else ()):
            found[name] = (*found.get(name, ()), Meaning(field, rank))
    # kbq's own name comes first, unless the list gives it a place.
    return {
        _loose(name): (Meaning(field, -1 - (name == field)),) for name, field in _OWN.items()
    } | found
