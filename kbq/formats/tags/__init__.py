"""Tags and review sheets. To add an export of every paper's tags, list it here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO

from kbq.formats.tags import tag_files
from kbq.records import Tagged


@dataclass(frozen=True)
class Writer:
    write: Callable[[Iterable[Tagged], IO[str]], None]
    encoding: str = "utf-8"  # of a file


WRITERS = {
    # Without a byte-order mark, Excel misreads UTF-8.
    "csv": Writer(tag_files.write_csv, "utf-8-sig"),
    "jsonl": Writer(tag_files.write_jsonl),
}
