"""What a catalogue's own export is made of, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from kbq.records import Record, Tagged

Content = TypeVar("Content")


class UnsafeError(Exception):
    """Why a record cannot be written with its tags."""

    def __init__(self, cause: str, *, may_pass: bool = True) -> None:
        super().__init__(cause)
        self.may_pass = may_pass  # whether it is harmless without them


@dataclass(frozen=True)
class Held(Generic[Content]):
    """A record as the catalogue holds it."""

    name: str  # its place in the file, and its id
    content: Content | None  # None if it would harm the catalogue even as it is
    record: Record | None = None  # by which its paper is found
    revise: Callable[[Tagged], Content] | None = None  # it may raise `UnsafeError`
    fault: str = ""  # why it cannot be revised


@dataclass(frozen=True)
class Between(Generic[Content]):
    """What stands around the records."""

    content: Content
