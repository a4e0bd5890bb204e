"""What a connector does: it lists, reads and writes one system's records, and takes them apart."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, ClassVar, NamedTuple

import orjson

from kbq.connectors.parts import Part
from kbq.connectors.session import Access, Session
from kbq.errors import KbqError
from kbq.formats.tags.catalogue_records import CatalogueRecord
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.records import Json
from kbq.web import Reply

PAGE_SIZE = 100  # the most that DSpace and InvenioRDM give
_GONE = (404, 410)


class Entry(NamedTuple):
    """A catalogue's record. Its content is the same, however it was fetched, until it changes."""

    key: str  # the catalogue's id
    content: bytes


class Page(NamedTuple):
    """A part of a list of records."""

    entries: Sequence[Entry]
    total: int  # of the whole list, or 0 if the catalogue does not say
    position: Json | None = None  # from which the list goes on
    deleted: Sequence[str] = ()  # keys
    unreadable: Mapping[str, str] = {}  # the cause, by the record's place
    is_unfiltered: bool = False  # the list has all records, though changes were asked for


class RefusedError(Exception):
    """One record cannot be read or written now, for the cause that is given. It is as it was."""


class Connector(ABC):
    """Reading waits out faults. Writing is tried once, since only a reading tells what it did."""

    SECRETS: ClassVar[Sequence[str]]  # how the names of its environment variables end
    API: ClassVar[str]  # the path from the system's address to its API
    LISTS_MAY_LAG = False  # they come from an index, and may have a record's former version
    WRITES_ADD_UP = False  # a write that arrives twice does more than it does once

    def __init__(self, access: Access, on_pause: Callable[[], None] = lambda: None) -> None:
        self.session = Session(access, self.API, self.SECRETS, self.sign_in, on_pause)

    def close(self) -> None:
        self.session.close()

    @abstractmethod
    def sign_in(self, *secrets: str) -> str:
        """Return a bearer token."""

    @abstractmethod
    def size(self) -> int:
        """Count the records that a list of all would have, or give 0 if nothing tells."""

    @abstractmethod
    def changes(self, since: datetime | None, position: Json) -> Iterator[Page]:
        """List at least the records that have changed since then, from a page's `position` on."""

    @abstractmethod
    def read(self, known: Entry) -> Entry | None:
        """Fetch a record as it is now, or None if it is gone."""

    @abstractmethod
    def write(self, entry: Entry, content: bytes) -> None:
        """Give other subjects to a record that has just been read."""

    def tidy(self, entry: Entry, content: bytes) -> None:  # noqa: B027
        """Remove what such a write has left behind, if it was cut short."""

    @abstractmethod
    def record(self, entry: Entry, schemes: Mapping[str, MarcScheme]) -> CatalogueRecord:
        """Read a record as a paper that can take tags."""

    @abstractmethod
    def parts(self, content: bytes) -> list[Part]:
        """Take a record apart."""

    @abstractmethod
    def assembled(self, content: bytes, parts: Sequence[Part]) -> bytes:
        """Give the record with these parts in place of its own."""

    def _json_unless_gone(self, path: str) -> Any:
        """Get a record as JSON, or None if it is gone."""
        if (reply := self._unless_gone(path, [403])) is None:
            return None
        if reply.status == 403:
            raise RefusedError("kbq's account may not read it")
        if not isinstance(record := self.session.json(reply), dict):
            raise self.session.not_understood()
        return record

    def _unless_gone(self, path: str, also: Sequence[int] = (), **options: Any) -> Reply | None:
        """Get a record. A proxy says 404 too, so it is gone only if a working API says so twice."""
        statuses = (*also, *_GONE)
        if (reply := self.session.get(path, statuses, **options)).status in _GONE:
            self.size()
            reply = self.session.get(path, statuses, **options)
        if reply.status not in _GONE:
            return reply
        with suppress(ValueError):
            if isinstance(orjson.loads(reply.content), dict):
                return None
        raise RefusedError(f"status {reply.status} came from a proxy, and not from the catalogue")


def packed(value: object) -> bytes:
    """Write JSON in which equal values have equal bytes, whatever the order of their keys."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS)


def numbered_pages(fetch: Callable[[int], Page], position: Json) -> Iterator[Page]:
    """Go through a list whose pages `fetch` gives by their number, from 0."""
    number, total = position.get("page", 0), position.get("total", 0)
    previous: Sequence[Entry] = ()
    while True:
        page = fetch(number)
        if page.entries and page.entries == previous and page.total == total:
            raise KbqError("The catalogue keeps sending the same page of records.")
        # A deletion moves later records onto pages that have been read.
        back = min(math.ceil(max(total - page.total, 0) / PAGE_SIZE), number)
        number, total, previous = number - back if back else number + 1, page.total, page.entries
        yield page._replace(position={"page": number, "total": total})
        listed = len(page.entries) + len(page.unreadable)
        if not back and (not listed or 0 < total <= listed):
            return
