"""What a catalogue's own export is made of, whatever its format."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

from kbq.formats.papers.source import InputFile
from kbq.records import Record, Tagged

Opener: TypeAlias = Callable[[], AbstractContextManager[InputFile]]  # gives a file from its start


class UnsafeError(Exception):
    """A record cannot be written with its tags, for the cause that is given."""

    def __init__(self, cause: str, *, may_pass: bool = True) -> None:
        super().__init__(cause)
        self.may_pass = may_pass  # whether it is harmless without them


class Change(NamedTuple):
    """The ids of the categories that a record bears as kbq's tags in one scheme."""

    before: frozenset[str]
    after: frozenset[str]

    @property
    def added(self) -> frozenset[str]:
        return self.after - self.before

    @property
    def removed(self) -> frozenset[str]:
        return self.before - self.after


class Draft(Protocol):
    """A record that is taking its tags, one scheme after another."""

    def apply(self, paper: Tagged) -> Change:
        """Add the paper's tags in one scheme, and remove those that it no longer has."""

    def field_of(self, scheme: str) -> str:
        """Name the field that takes this scheme's tags."""

    def content(self) -> bytes:
        """Give the record as it is now, or raise `UnsafeError`."""


@dataclass(frozen=True)
class CatalogueRecord:
    """A record as the catalogue holds it."""

    name: str  # its place in the file, and its id
    content: bytes | None  # None if it would harm the catalogue even as it is
    record: Record | None = None  # by which its paper is found
    # It is told in which fields the record had subjects at its last ingest, and may refuse.
    draft: Callable[[Collection[str]], Draft] | None = None
    fault: str = ""  # why it cannot be revised


@dataclass(frozen=True)
class Filler:
    """The bytes that stand around a file's records, such as XML's root element."""

    content: bytes


class Batches(NamedTuple):
    """How records are shared among files, for a catalogue that takes only so many at a time."""

    size: int
    first_header: bytes
    further_header: bytes
    is_further: Callable[[bytes], bool]  # whether a file that starts so is a further one of kbq's


class CatalogueFile(Protocol):
    """A catalogue's export. It can be gone through again, but only by one reader at a time."""

    batches: Batches | None
    warnings: list[str]

    def __iter__(self) -> Iterator[CatalogueRecord | Filler]: ...
