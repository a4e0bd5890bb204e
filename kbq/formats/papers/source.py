"""What a reader is given."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from kbq.formats.papers.fields import Columns
from kbq.text import MAX_RECORD_CHARACTERS, Lines, too_long


@dataclass
class Source:
    lines: Lines
    columns: Columns
    # A reader sets these two, for the sake of rejected records.
    unit: str = "line"  # what their numbers count
    header: str = ""  # what must stand before them if they are to be loaded again

    def blocks(self, starts: Callable[[str, list[str]], bool]) -> Iterator[tuple[int, str]]:
        """Runs of lines with their first number. `starts` is given a line and the run before it."""
        block: list[str] = []
        size = 0
        for line in self.lines:
            if block and starts(line, block):
                yield self.lines.number - len(block), "".join(block)
                block, size = [], 0
            block.append(line.rstrip("\r\n") + "\n")
            size += len(line)
            if size > MAX_RECORD_CHARACTERS:
                raise too_long(f"line {self.lines.number - len(block) + 1:,}: the record")
        if block:
            yield self.lines.number - len(block) + 1, "".join(block)
