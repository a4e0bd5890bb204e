"""Streams the records of an XML file, and goes on after one that is not well-formed."""

import re
from collections import deque
from collections.abc import Collection, Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple
from xml.sax.saxutils import quoteattr

from kbq.formats import xml_stream
from kbq.formats.xml_stream import IllFormedError, local_name
from kbq.text import MAX_RECORD_CHARACTERS, Lines


class IllFormed(NamedTuple):
    line: int
    cause: str
    text: str


def records(lines: Lines, names: Collection[str]) -> Iterator[Any]:
    """Yield the outermost elements of these names, and an `IllFormed` for each that is so."""
    pieces, opening = _Pieces(xml_stream.chunks(lines), names), ""
    while True:
        try:
            for element in xml_stream.elements(lines, names, chain([opening], pieces)):
                # An empty element has no end tag, so its piece may hold more.
                del pieces.unfinished[: None if len(element) else -1]
                yield element
        except IllFormedError as error:
            broken = error.element
            above = [] if broken is None else list(broken.iterancestors())
            if not above or (text := pieces.skip(_qualified(broken))) is None:
                raise
            line = pieces.line - text.count("\n")
            yield IllFormed(line, error.cause, text)
            # A new parser starts on the same line, within the same elements.
            opening = "\n" * (pieces.line - 1) + "".join(map(_start_tag, reversed(above)))
        else:
            return


class _Pieces:
    """A file's text, cut after each end tag that may be a record's."""

    def __init__(self, chunks: Iterator[str], names: Collection[str]) -> None:
        self._chunks, self._waiting = chunks, deque[str]()
        self._end = re.compile(rf"</(?:[\w.-]+:)?(?:{'|'.join(map(re.escape, names))})\s*>")
        self.unfinished: list[str] = []  # those since the last whole record
        self.line = 1  # on which the next one starts

    def __iter__(self) -> "_Pieces":
        return self

    def __next__(self) -> str:
        if not self._waiting:
            self._put_back(next(self._chunks))
        self.unfinished.append(piece := self._waiting.popleft())
        self.line += piece.count("\n")
        return piece

    def skip(self, name: str) -> str | None:
        """Take out the unfinished element of this name. Give None if it never ends."""
        tags = re.compile(rf"<(/?){re.escape(name)}(?:\s[^<>]*)?(?<!/)>")
        unread = "".join(self.unfinished)
        self.line -= unread.count("\n")
        self._put_back(unread)
        self.unfinished.clear()
        depth, size, start = 0, 0, None
        for piece in self:
            for tag in tags.finditer(piece):
                start = size + tag.start() if start is None else start
                depth += -1 if tag[1] else 1
                if depth <= 0:  # which is where a piece ends
                    text = "".join(self.unfinished)[start:]
                    self.unfinished.clear()
                    return text
            if (size := size + len(piece)) > MAX_RECORD_CHARACTERS:
                break
        return None

    def _put_back(self, text: str) -> None:
        ends = [0, *(tag.end() for tag in self._end.finditer(text)), len(text)]
        self._waiting.extendleft(reversed([text[start:end] for start, end in pairwise(ends)]))


def _qualified(element: Any) -> str:
    return (
        f"{element.prefix}:{local_name(element)}"
        if element.prefix
        else element.tag.rpartition("}")[2]
    )


def _start_tag(element: Any) -> str:
    declarations = (
        f" xmlns{f':{prefix}' if prefix else ''}={quoteattr(address)}"
        for prefix, address in element.nsmap.items()
    )
    return f"<{_qualified(element)}{''.join(declarations)}>"
