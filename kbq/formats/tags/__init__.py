"""Tags and review sheets, for people and for catalogues. To add an export, list it here."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import IO

from kbq.formats.tags import dspace_tags, marc_tags, tag_files
from kbq.records import Tagged


@dataclass(frozen=True)
class Writer:
    write: Callable[[Iterable[Tagged], IO[str]], None]
    encoding: str = "utf-8"  # of a file
    for_catalogues: bool = False  # which must not get what waits for review


WRITERS = {
    # Without a byte-order mark, Excel misreads UTF-8.
    "csv": Writer(tag_files.write_csv, "utf-8-sig"),
    "jsonl": Writer(tag_files.write_jsonl),
    "marcxml": Writer(marc_tags.write, for_catalogues=True),
    "dspace": Writer(dspace_tags.write, for_catalogues=True),
}
