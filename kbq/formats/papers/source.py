"""What a reader is given, and what it says of the file besides its records."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from kbq.formats.papers.layouts import Columns, Layout
from kbq.text import MAX_RECORD_CHARACTERS, Lines, clean, too_long

_MOST_LAYOUTS = 200  # of JSON objects, whose keys may differ without end
_ROWS_SAMPLED = 100
# What gives a field away in a column of any name.
_SHAPES = {
    "abstract": re.compile(r"(?:\S+\s+){30}|[\u0e00-\u0eff\u3000-\u9fff]{40}"),
    "title": re.compile(r"(?:[^\s,;|]+:? ){3}[^;|]*$"),
    "date": re.compile(r"(?:19|20)\d\d(?:-\d\d){0,2}$"),
}


@dataclass
class InputFile:
    """The lines of a file of papers, and what its reader finds out about it."""

    lines: Lines
    columns: Columns
    # A reader sets these two, for the sake of rejected records.
    unit: str = "line"  # what their numbers count
    header: str = ""  # what must stand before them if they are to be loaded again
    # And these, to tell the user how the file was understood.
    format: str = ""
    system: str = ""  # that wrote it, if known
    fields: dict[str, list[str]] = field(default_factory=dict)  # with the columns that gave them
    unread: dict[str, str] = field(default_factory=dict)  # columns, with the field each looks like
    texts_seen: Counter[str] = field(default_factory=Counter)  # in a corpus without ids
    _sampled: int = 0
    _watched: dict[tuple[str, ...], dict[int, str]] = field(default_factory=dict)

    def note(self, layout: Layout, cells: Sequence[Any]) -> None:
        """An unread column is worth a word once it has a value."""
        if layout.names not in self._watched and len(self._watched) < _MOST_LAYOUTS:
            self._watched[layout.names] = layout.unread()
            self.system = self.system or layout.dialect.name
            for name, columns in layout.columns().items():
                self.fields[name] = list(dict.fromkeys([*self.fields.get(name, ()), *columns]))
        if self._sampled < _ROWS_SAMPLED:
            self._sampled += 1
            self._note_shapes(layout, cells)
        if not (watched := self._watched.get(layout.names)):
            return
        for at in [at for at in watched if at < len(cells) and _has_value(cells[at])]:
            self.unread[clean(layout.names[at])[:100]] = watched.pop(at)

    def _note_shapes(self, layout: Layout, cells: Sequence[Any]) -> None:
        """Note the unread columns whose values look like a field that no column is named for."""
        missing = _SHAPES.keys() - self.fields.keys() - set(self.unread.values())
        for at in layout.unknown() if missing else ():
            if at < len(cells) and isinstance(cells[at], str):
                start = cells[at][:1000]
                name = next((kind for kind, shape in _SHAPES.items() if shape.match(start)), "")
                if name in missing:
                    self.unread[clean(layout.names[at])[:100]] = name

    def blocks(self, starts: Callable[[str], bool]) -> Iterator[tuple[int, str]]:
        """Return runs of lines with their first number, each from a line that `starts` one."""
        block: list[str] = []
        size = 0
        for line in self.lines:
            if block and starts(line):
                yield self.lines.number - len(block), "".join(block)
                block, size = [], 0
            block.append(line.rstrip("\r\n") + "\n")
            size += len(line)
            if size > MAX_RECORD_CHARACTERS:
                raise too_long(f"line {self.lines.number - len(block) + 1:,}: the record")
        if block:
            yield self.lines.number - len(block) + 1, "".join(block)


def _has_value(cell: object) -> bool:
    return any(cell) if isinstance(cell, list) else bool(cell)
