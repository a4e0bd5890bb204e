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
_PREFIX = re.compile(r"^(?:dc|dcterms|prism)[.:_]")
_LANGUAGE = re.compile(r"(.+?)[_.@]?[_.@(\[]([^\W\d_]{2,12}(?:[_-][a-z]{2})?)[)\]]?")
_NOT_A_LANGUAGE = ("id", "no")  # which would be Indonesian and Norwegian
_LONGEST_NAME = 100
_LINE_OF_JSON = re.compile(r':\s*[\[{"]')  # which is no header, whatever its key


class Meaning(NamedTuple):
    field: str  # or another list of headers.toml
    rank: int  # the lower, the more it is trusted


def own_field(name: str) -> str | None:
    """The field that kbq's own name stands for."""
    return _OWN.get(key_of(name))


@lru_cache(maxsize=2000)
def meanings(name: str) -> tuple[Meaning, ...]:
    if len(name) > _LONGEST_NAME or _LINE_OF_JSON.search(name):
        return ()
    if found := _vocabulary().get(_loose(key_of(name))):
        return found
    suffixed = _LANGUAGE.fullmatch(key_of(name))
    if suffixed and language_of(name):  # as in "title_de"
        found = _vocabulary().get(_loose(suffixed[1]), ())
        worded = ("title", "abstract", "descriptions", "keywords", "terms", "categories")
        return tuple(Meaning(field, rank + 1000) for field, rank in found if field in worded)
    return ()


@lru_cache(maxsize=2000)
def language_of(name: str) -> str | None:
    """That of the column's values, as in "dc.title[de]" and "Title (German)"."""
    suffixed = _LANGUAGE.fullmatch(re.sub(r"\s+", "_", name[:_LONGEST_NAME].strip().lower()))
    if not suffixed or (suffixed[2] in _NOT_A_LANGUAGE and "[" not in name):
        return None
    code = languages.code_of(suffixed[2])
    return code if code and (len(code) == 2 or "[" in name) else None


def lookalike(name: str) -> str | None:
    """The field that an unread column may be meant for."""
    patterns, loose = dict(_entries()["lookalikes"]), _loose(key_of(name[:_LONGEST_NAME]))
    if re.search(patterns.pop("something_else"), loose):
        return None
    return next((field for field, pattern in patterns.items() if re.search(pattern, loose)), None)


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
