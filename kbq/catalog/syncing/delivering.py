"""Writes one edit into a catalogue, reads the record back, and notes what became of it.

The journal has each write before it is sent, so that a later process can find out whether it
arrived. No write is repeated before the record has been read again.
"""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from enum import Enum, auto

from kbq.catalog.syncing.copies import Copies
from kbq.catalog.syncing.edits import Edit
from kbq.connectors import parts
from kbq.connectors.contract import Connector, Entry, RefusedError
from kbq.connectors.parts import Arrival
from kbq.connectors.session import ServerError
from kbq.db import connections, journal, schemes, written_tags
from kbq.db.engine import Tx, lock_catalog
from kbq.db.journal import Line, Outcome
from kbq.db.written_tags import Fate, WrittenTag
from kbq.errors import ConflictError, KbqError
from kbq.text import storable
from kbq.web import PassingError

# After so long, it is a proxy or kbq that has given up, and the catalogue may still be at work.
_SLOW_SECONDS = 20
_PROXY_TIMEOUTS = (504, 524)
_OWN_FAULTS = (500, 503)  # as a rule, the catalogue has said these itself, and has stopped
_MOST_SENDINGS = 3
_NOT_KEPT = "the catalogue accepted the change and did not keep {}. Check its rules for overlays"


class Result(Enum):
    WRITTEN = auto()
    CHANGED = auto()  # since it was last seen, so that the edit has to be worked out anew
    GONE = auto()
    REFUSED = auto()
    UNEXPECTED = auto()  # it came back otherwise than it was sent


@dataclass
class _Write:
    """The attempts at one write."""

    connector: Connector
    entry: Entry
    content: bytes
    is_sent: bool = False
    is_accepted: bool = False
    doubt: PassingError | None = None  # the failure after which it may yet arrive
    may_be_repeated: bool = False  # once it has been waited for

    def carry_out(self) -> Entry | None:
        """Return the record once it has been written, or is no longer the one to write to."""
        session = self.connector.session
        for _ in range(_MOST_SENDINGS):
            self.doubt = None
            now = session.persist(self._attempt)
            if self.doubt is None:
                return now
            if self._is_over(now := self.awaited()):
                return now
            if not self.may_be_repeated:
                break
        raise ServerError(f"{session.url} {self.doubt}, and may still carry out the write.", None)

    def awaited(self) -> Entry | None:
        """Read the record until the write shows in it, for as long as a back-off lasts."""

        def look() -> Entry | None:
            if not self._is_over(now := self.connector.read(self.entry)):
                raise PassingError("has not carried out a write")
            return now

        try:
            return self.connector.session.persist(look)
        except ServerError:
            return self.connector.read(self.entry)

    def _is_over(self, now: Entry | None) -> bool:
        if now is None:
            return True
        versions = (self.entry.content, self.content, now.content)
        return parts.arrival(*map(self.connector.parts, versions)).has_begun

    def _attempt(self) -> Entry | None:
        if self.is_sent:
            self.connector.tidy(self.entry, self.content)
        if (now := self.connector.read(self.entry)) != self.entry:
            return now
        self.is_sent, started = True, time.monotonic()
        try:
            self.connector.write(self.entry, self.content)
        except PassingError as error:
            is_slow = time.monotonic() - started > _SLOW_SECONDS or error.status in _PROXY_TIMEOUTS
            if not (error.may_be_under_way and (is_slow or self.connector.WRITES_ADD_UP)):
                raise
            self.doubt, self.may_be_repeated = error, not is_slow and error.status in _OWN_FAULTS
            return now
        self.is_accepted = True
        return self.connector.read(self.entry)


class RecordWriter:
    """`writing` opens a transaction that commits only while the job is this process's to run."""

    def __init__(self, copies: Copies, writing: Callable[[], AbstractContextManager[Tx]]) -> None:
        self._copies, self._connector, self._writing = copies, copies.connector, writing
        self._connection_id = copies.connection.id
        self._output = 0  # by which `written_tags` knows the tags that went out together

    def deliver(self, edit: Edit, content: bytes) -> Result:
        line = edit.line(self._copies.job_id, Outcome.SENT)
        line = line._replace(old_content=edit.copy.content, new_content=content)
        with self._writing() as tx:
            if not connections.may_write(tx, self._connection_id):
                raise ConflictError("The connection has been set to only read.")
            journal.store(tx, [line])
        write = _Write(self._connector, Entry(line.key, line.old_content), content)
        try:
            now = write.carry_out()
        except RefusedError as refusal:
            if write.is_accepted or write.doubt:
                raise ConflictError(f"Record {line.key} cannot be read back: {refusal}.") from None
            self.skip(line, str(refusal))
            return Result.REFUSED
        except KbqError as error:
            with self._writing() as tx:
                self._put_last(tx, line)
                if not write.is_sent:
                    journal.conclude(tx, line, Outcome.DUE)
            if isinstance(error, ServerError):
                raise ServerError(f"Record {line.key}: {error}", error.status) from None
            raise
        return self._conclude(line, write, now)

    def recover(self, line: Line, *, may_write: bool) -> None:
        """Find out what became of a write whose process did not read the record back."""
        entry = Entry(line.key, line.old_content)
        write = _Write(self._connector, entry, line.new_content, is_sent=True)
        try:
            # The catalogue may still be at work on what a process sent just before its end.
            must_wait = may_write and self._connector.WRITES_ADD_UP
            now = write.awaited() if must_wait else self._connector.read(entry)
            if may_write and now and not self._arrival(line, now).has_begun:
                self._connector.tidy(entry, line.new_content)
        except RefusedError:
            return  # it stays in doubt
        with self._writing() as tx:
            if now is None:
                self._forget(tx, line, write)
            elif now != entry:
                # Without a trace of its tags, a cataloguer may have removed them. Reviewers decide.
                arrival = self._arrival(line, now)
                self._note(tx, line, now, arrival)
                if not arrival.has_begun:
                    cause = "it was edited while a write was cut short"
                    journal.conclude(tx, line, Outcome.SKIPPED, cause)
                elif arrival.fault and line.job_id != self._copies.job_id:
                    self._name_again(tx, line, arrival)
            elif may_write:
                journal.conclude(tx, line, Outcome.DUE)

    def skip(self, line: Line, cause: str) -> None:
        with self._writing() as tx:
            journal.store(tx, [line._replace(outcome=Outcome.SKIPPED, cause=storable(cause))])
            self._put_last(tx, line)

    def _conclude(self, line: Line, write: _Write, now: Entry | None) -> Result:
        if now is None:
            with self._writing() as tx:
                self._forget(tx, line, write)
            return Result.GONE
        arrival = self._arrival(line, now)
        is_partial = write.is_accepted and arrival.has_begun and not arrival.is_whole
        if is_partial:
            # Half a tag would be taken for a cataloguer's correction.
            now = self._taken_back(line, now)
        if write.is_sent and self._arrival(line, now).has_begun:
            with self._writing() as tx:
                self._note(tx, line, now, arrival)
            return Result.UNEXPECTED if arrival.fault else Result.WRITTEN
        with self._writing() as tx:
            journal.conclude(tx, line, Outcome.DUE)
            self._copies.take_in(tx, [now])
        if not write.is_accepted:
            return Result.CHANGED
        what = "all of it, so kbq took back the rest" if is_partial else "it"
        self.skip(line, f"read back, it {arrival.fault}: {_NOT_KEPT.format(what)}")
        return Result.UNEXPECTED

    def _taken_back(self, line: Line, now: Entry) -> Entry:
        connector = self._connector
        versions = map(connector.parts, (line.old_content, line.new_content, now.content))
        content = connector.assembled(now.content, parts.undone(*versions))
        with suppress(RefusedError):
            return _Write(connector, now, content).carry_out() or now
        return now

    def _arrival(self, line: Line, now: Entry) -> Arrival:
        versions = (line.old_content, line.new_content, now.content)
        return parts.arrival(*map(self._connector.parts, versions))

    def _note(self, tx: Tx, line: Line, now: Entry, arrival: Arrival) -> None:
        """Remember a write's tags. A record that has other news too is taken in like any other."""
        lock_catalog(tx)
        is_exact = arrival.is_exact
        self._output = self._output or written_tags.last_output(tx) + 1
        added, removed = (Fate.SEEN, Fate.GONE) if is_exact else (Fate.WRITTEN, Fate.WITHDRAWN)
        record = self._connector.record(now, {}).record
        scheme_ids = {row.name: row.id for row in schemes.all_schemes(tx)}
        tags = [
            WrittenTag(
                scheme_id=scheme_ids[tag.scheme],
                paper_id=line.paper_id,
                catalogue=tag.catalogue,
                category=tag.category,
                field=tag.field,
                fate=added if tag.is_added else removed,
                output=self._output,
                revision=record.revision if record else "",
                arrived=True,
                was_marked=not arrival.has_begun,  # so that no older 883 vouches for it
            )
            for tag in line.change.tags
            if line.paper_id and tag.scheme in scheme_ids
        ]
        written_tags.store(tx, tags)
        cause = arrival.fault and f"read back, it {arrival.fault}. Check the record"
        journal.conclude(tx, line, Outcome.WRITTEN, storable(cause))
        if is_exact:
            connections.renew_copy(tx, self._connection_id, *now)
        else:
            self._copies.take_in(tx, [now], again=True)

    def _name_again(self, tx: Tx, line: Line, arrival: Arrival) -> None:
        """Name a record in this job too, since the job that wrote it has given its report."""
        cause = f"after a write by job {line.job_id}, it {arrival.fault}. Check the record"
        own = Line(
            self._copies.job_id, line.key, line.connection_id, line.paper_id, Outcome.SKIPPED
        )
        journal.store(tx, [own._replace(cause=storable(cause))])

    def _forget(self, tx: Tx, line: Line, write: _Write) -> None:
        """What was sent stays in the journal, since a record can be reinstated with it."""
        if write.is_sent:
            outcome = Outcome.WRITTEN if write.is_accepted else Outcome.SKIPPED
            cause = "it was deleted or withdrawn before kbq could read it back"
            journal.conclude(tx, line, outcome, cause)
        else:
            journal.remove(tx, line.job_id, [line.key])
        self._copies.forget(tx, [line.key])

    def _put_last(self, tx: Tx, line: Line) -> None:
        connections.change_copies(tx, self._connection_id, [line.key], skipped_by=line.job_id)
