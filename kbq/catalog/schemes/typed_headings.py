"""Reads a whole heading as a cataloguer types it, or pastes it from a MARC editor."""

import re
from typing import NamedTuple

from kbq.formats.papers.marc_headings import unstopped
from kbq.subjects import spelling_key

# Word processors and spreadsheets make a dash of two hyphens. An open date keeps its own hyphen.
_BEFORE_SUBDIVISION = re.compile(
    r"(?:(?:--(?!-)|\N{EM DASH}|(?<= )\N{EN DASH}(?= ))\s*)?[$ǂ‡]([vxyz])"
    r"|--(?!-)|\N{EM DASH}|(?<= )\N{EN DASH}(?= )"
)
_SUBFIELD_OF_NAME = re.compile(r"(?:^|\s)[$ǂ‡][a-u]\s*")
# Without one of these, "$1" may be a price, as in "Presidential $1 Coin Program".
_PASTED = re.compile(r"[ǂ‡]|\$(?:[a-z]|[01]\s*(?:https?:|\()|[29]\s*\w+\s*$)")
_CONTROL_SUBFIELD = re.compile(r"[$ǂ‡]\d[^$ǂ‡]*")
SUBFIELD = re.compile(r"[$ǂ‡]\w")


class TypedHeading(NamedTuple):
    parts: list[str]  # the main heading first
    codes: str  # of each subdivision's subfield, or a space where none was typed
    is_open: bool  # it ends with the hyphens before a further subdivision

    @classmethod
    def of(cls, text: str) -> "TypedHeading":
        text = _CONTROL_SUBFIELD.sub("", text) if _PASTED.search(text) else text
        main, *rest = _BEFORE_SUBDIVISION.split(text)
        typed = list(zip(rest[::2], rest[1::2], strict=True))
        given = [(code or " ", part.strip()) for code, part in typed if spelling_key(part)]
        parts = [_SUBFIELD_OF_NAME.sub(" ", main).strip(), *(unstopped(part) for _, part in given)]
        is_open = bool(typed) and not typed[-1][1].strip()
        return cls(parts, "".join(code for code, _ in given), is_open)
