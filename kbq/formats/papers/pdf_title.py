"""Finds the title on a PDF's first page, by the size and the spacing of its lines."""

import ctypes
import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

from kbq.text import clean

_MOST_CHARACTERS = 4000  # of a page
_SAME_SIZE = 0.06
_WIDEST_GAP = 2.7  # between the lines of a title, in their size; double spacing is 2.3
_MOST_LINES = 6
_SMALLEST_SUBTITLE, _SHORTEST_SUBTITLE = 0.6, 4  # of the title's size; in words
_BODY = (
    "universi[td]\\w*|hochschule|faculty|fakult\\w+|facult[éa]\\w*|faculdade|department|dipartimento"
    "|d[eé]partement|departamento|institute?o?|school|college|fachbereich|lehrstuhl|yliopisto"
)
_WORK = (
    "thesis|dissertation|(?:master|bachelor|diplom|doktor)-?arbeit|th[eè]se|tesis?|tese|mémoire"
    "|dissertação|proefschrift|examensarbete|pro gradu|väitöskirja|habilitationsschrift"
)
_DEGREE = (
    r"an?|the|master\S*|bachelor\S*|doctoral|ph\.? ?d\.?|[mb]\.? ?sc?\.?"
    "|honou?rs|senior|inaugural"
)
_BY = r"(?:(?:submitted|presented|vorgelegt|eingereicht|présentée?) )?(?:by|von|par|por|door)"
# What a title page says besides the title: where, for which degree, and by whom.
_FORMALITY = re.compile(
    rf"(?:the )?(?:(?!(?:an?|of|in|at|for|on|and|the|der|an|de|la) )\S+ ){{0,3}}(?:{_BODY})"
    r"(?: (?:of|de|degli|di|do|der|für|zu|van)\b.*|(?-i:(?: [A-ZÄÖÜ][\w-]+){0,2}))"
    rf"|(?:(?:{_DEGREE})[ -]){{0,3}}(?:{_WORK})"
    r"(?: (?:by|submitted|presented|for|in|zur|de|doctoral|di|présentée?)\b.*)?\W*"
    rf"|{_BY}:?|(?:submitted|presented) (?:by|to|in)\b.*|in partial ful.*"
    r"|[\W\d]*|arxiv:.*|https?:\S*",
    re.I,
)
# No title ends with one of these, and no name has one.
_LINKING = re.compile(
    r"\b(?:of|the|an|and|in|on|for|with|to|from|at|among|between|und|des|im|zur|für|bei|mit|von|der"
    r"|et|du|dans|pour|sur|en|del|y|para)\b",
    re.I,
)
_GOES_ON = (":", ",", "-", "–", "—")


class _Line(NamedTuple):
    text: str
    size: float
    baseline: float


def title_of(page: Any) -> str:
    """`page` is pypdfium2's text page. The title is its largest text that is no formality."""
    lines = list(_lines(page))
    blocks = [block for block in _blocks(lines) if not _is_formality(block[0])]
    if not blocks:
        return ""
    largest, smallest = max(block[0].size for block in blocks), min(line.size for line in lines)
    at, title = next(
        (n, block) for n, block in enumerate(blocks) if _is_alike(block[0].size, largest)
    )
    after = lines[lines.index(title[-1]) + 1 :][:1]
    stands_out = not _is_alike(largest, smallest) or any(map(_is_formality, after))
    if not stands_out or len(title) > _MOST_LINES:
        runs_on = takewhile(lambda pair: _goes_on(*pair), pairwise(title[:_MOST_LINES]))
        return _joined([title[0], *(line for _, line in runs_on)])
    for below in blocks[at + 1 : at + 2]:
        if below[:1] == after and _is_subtitle(title, below, smallest):
            mark = "" if title[-1].text.endswith(("?", *_GOES_ON)) else ":"
            return f"{_joined(title)}{mark} {_joined(below)}"
    return _joined(title)


def _lines(page: Any) -> Iterator[_Line]:
    from pypdfium2 import raw

    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    text, size, baseline = "", 0.0, 0.0
    for index in range(count := min(page.count_chars(), _MOST_CHARACTERS)):
        text += (character := chr(min(raw.FPDFText_GetUnicode(page, index), 0x10FFFF)))
        # A stamp up the margin is no part of the page's own text.
        if (
            character.isalnum()
            and raw.FPDFText_GetMatrix(page, index, matrix)
            and abs(matrix.a) > abs(matrix.b)
        ):
            its_size = abs(raw.FPDFText_GetFontSize(page, index)) * math.hypot(matrix.c, matrix.d)
            size = max(size, its_size)
            if _is_alike(its_size, size) and raw.FPDFText_GetCharOrigin(page, index, x, y):
                baseline = y.value
        if character == "\n" or index == count - 1:
            if size and clean(text):
                yield _Line(clean(text), size, baseline)
            text, size = "", 0.0


def _blocks(lines: Sequence[_Line]) -> list[list[_Line]]:
    blocks = [[line] for line in lines[:1]]
    for above, line in pairwise(lines):
        is_near = 0 <= above.baseline - line.baseline <= _WIDEST_GAP * line.size
        # A title may end in the name of a university, or in a year.
        is_apart = (_is_formality(line) or _is_formality(blocks[-1][0])) and not _lacks_end(above)
        if is_near and _is_alike(above.size, line.size) and not is_apart:
            blocks[-1].append(line)
        else:
            blocks.append([line])
    return blocks


def _is_subtitle(title: list[_Line], below: list[_Line], smallest: float) -> bool:
    if title[-1].text.endswith(":"):
        return len(below) <= _MOST_LINES
    text, size = _joined(below), below[0].size
    words = text.split()
    is_phrase = len(words) >= _SHORTEST_SUBTITLE and bool(_LINKING.search(text))
    is_large = size >= _SMALLEST_SUBTITLE * title[0].size and not _is_alike(size, smallest)
    is_near = title[-1].baseline - below[0].baseline <= _WIDEST_GAP * title[0].size
    return is_phrase and is_large and is_near and len(below) <= _MOST_LINES and "," not in text


def _goes_on(above: _Line, line: _Line) -> bool:
    """In type of one size, only the wording tells where a title ends."""
    in_capitals = above.text.isupper() and line.text.isupper()
    return _lacks_end(above) or line.text[0].islower() or in_capitals


def _lacks_end(line: _Line) -> bool:
    start, _, last = line.text.rpartition(" ")
    is_open = line.text.endswith(_GOES_ON) or bool(start and _LINKING.fullmatch(last))
    return is_open and not _is_formality(line)


def _is_formality(line: _Line) -> bool:
    return bool(_FORMALITY.fullmatch(line.text[:300]))


def _is_alike(size: float, other: float) -> bool:
    return math.isclose(size, other, rel_tol=_SAME_SIZE)


def _joined(lines: Sequence[_Line]) -> str:
    return re.sub(r"(?<=\w-) (?!(?:and|und|or|oder)\b)", "", " ".join(line.text for line in lines))
