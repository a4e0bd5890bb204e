"""The steps of a sync with a catalogue that has an API."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime, timedelta

from kbq.catalog.papers.intake import IntakeResult
from kbq.catalog.syncing.copies import Copies
from kbq.catalog.syncing.delivering import RecordWriter, Result
from kbq.catalog.syncing.edits import Edit, Editor, Reverting, Tagging
from kbq.connectors import CONNECTORS
from kbq.connectors.contract import PAGE_SIZE, Entry, RefusedError
from kbq.connectors.session import Access, ServerError
from kbq.db import connections, journal, stamps
from kbq.db.connections import ConnectionRow
from kbq.db.engine import Tx, batched, now
from kbq.db.journal import Line, Outcome
from kbq.errors import ConflictError, KbqError
from kbq.jobs.contract import PERMILLE, Context
from kbq.jobs.ingest_totals import Totals
from kbq.jobs.parameters import SyncParams
from kbq.json_values import from_json, to_json
from kbq.records import Json

_COMPARED_AT_ONCE, _WRITTEN_AT_ONCE = 500, 50
_ALL_LISTED_EVERY = timedelta(days=90)  # for whatever the lists of changes have missed
_MOST_ROUNDS = 3  # of working out the edit of a record that keeps changing
_MOST_UNEXPECTED = 3
_MOST_REFUSED, _REFUSED_SHARE = 5, 0.1  # a large catalogue always has a few locked records


@dataclass
class _Listing:
    """A fetch's checkpoint, beside its totals."""

    began: datetime  # by the catalogue's clock
    size: int  # of the catalogue, then
    since: datetime | None
    position: Json = field(default_factory=dict)
    is_whole: bool = False


class CatalogueExchange:
    def __init__(self, context: Context, connection: ConnectionRow, params: SyncParams) -> None:
        self._context, self._db = context, context.db
        self._connection, self._params = connection, params
        access = Access(connection.name, connection.url, connection.rate)
        self._connector = connector = CONNECTORS[connection.kind](access, context.check)
        self._copies = Copies(connection, connector, context.job.id, context.step.id)
        self._writer = RecordWriter(self._copies, self._writing)
        self._editor: Editor = (
            Tagging(connector) if params.revert is None else Reverting(connector, params.revert)
        )
        self._stored, self._share = context.step.result or {}, 0.0
        self._totals = from_json(Totals, self._stored)

    def close(self) -> None:
        self._connector.close()

    def fetch(self) -> Json:
        with self._resumable():
            self._recover()  # or kbq's own tags would be taken in as a cataloguer's
            listing = (
                from_json(_Listing, self._stored) if "began" in self._stored else self._begin()
            )
            self._list(listing)
            if not listing.is_whole and self._has_missed_some(listing):
                listing.since, listing.position = None, {}
                # The changed records come again, and would be counted twice.
                self._totals += Totals(read=-self._totals.read, unchanged=-self._totals.read)
                self._list(listing)
            whole = self._account_for_unlisted(listing) if listing.is_whole else {}
        with self._writing() as tx:
            self._copies.intake.finish(tx)
            connections.change(tx, self._connection.id, listed_at=listing.began, **whole)
        return asdict(self._totals)

    def compare(self) -> list[str]:
        own, job_id = self._connection.id, self._context.job.id
        with self._writing() as tx:
            journal.forget_due(tx, own)
        started = self._stamp()
        with self._db.read() as tx:
            in_doubt = {line.key for line in journal.in_doubt(tx, own)}
            named = set(journal.keys(tx, job_id, Outcome.SKIPPED))
            keys = [key for key in self._editor.candidates(tx, own) if key not in named]
            for number, page in enumerate(batched(keys, _COMPARED_AT_ONCE), 1):
                edits = self._edits(tx, page)
                lines = [
                    edit.line(job_id, Outcome.SKIPPED if edit.fault else Outcome.DUE)
                    for edit in edits
                    if edit.content or edit.fault
                ]
                settled = set(page) - {line.key for line in lines} - in_doubt
                self._share = min(number * _COMPARED_AT_ONCE / len(keys), 1)
                with self._writing() as writing:
                    journal.store(writing, lines)
                    if self._params.revert is None:
                        connections.change_copies(
                            writing, own, settled, settled_at=started, skipped_by=0
                        )
            return self._editor.objections(tx)

    def write(self) -> None:
        with self._resumable():
            self._recover()
            with self._db.read() as tx:
                keys = journal.keys(tx, self._context.job.id, Outcome.DUE)
                written = journal.count(tx, self._context.job.id, Outcome.WRITTEN)
            limit, tally = self._params.limit or written + len(keys), Counter[str]()
            for plan, edit in self._due(keys):
                if written >= limit:
                    return
                self._share = max(tally["tried"] / len(keys), written / limit)
                result = self._deliver(plan, edit)
                written += result in (Result.WRITTEN, Result.UNEXPECTED)
                # A record that was locked before is no news.
                is_refused = result is Result.REFUSED and not edit.copy.skipped_by
                tally.update(
                    tried=1, refused=int(is_refused), unexpected=int(result is Result.UNEXPECTED)
                )
                self._stop_if_too_many(tally)

    @contextmanager
    def _writing(self) -> Iterator[Tx]:
        with self._context.writing() as tx:
            yield tx
            self._context.checkpoint(tx, self._stored, int(self._share * PERMILLE))

    @contextmanager
    def _resumable(self) -> Iterator[None]:
        try:
            yield
        except ServerError as error:
            retry = f"`kbq jobs retry {self._context.job.id}` goes on from here."
            raise KbqError(f"{error} {retry}") from None

    def _recover(self) -> None:
        with self._db.read() as tx:
            lines = journal.in_doubt(tx, self._connection.id)
            may_write = connections.may_write(tx, self._connection.id) and not self._params.dry_run
        for line in lines:
            self._writer.recover(line, may_write=may_write)

    def _begin(self) -> _Listing:
        size, began = self._connector.size(), self._connector.session.clock
        since, all_listed_at = self._connection.listed_at, self._connection.all_listed_at
        is_recent = since and all_listed_at and since <= began < all_listed_at + _ALL_LISTED_EVERY
        return _Listing(began, size, since if is_recent and not self._params.full else None)

    def _list(self, listing: _Listing) -> None:
        for page in self._connector.changes(listing.since, listing.position):
            entries = (
                self._confirmed(page.entries) if self._connector.LISTS_MAY_LAG else page.entries
            )
            with self._writing() as tx:
                self._count(
                    self._copies.forget(tx, page.deleted) if page.deleted else IntakeResult()
                )
                self._count(self._copies.take_in(tx, entries, again=self._params.full))
                self._copies.note_unreadable(tx, page.unreadable)
                self._totals += Totals(read=len(page.unreadable), rejected=len(page.unreadable))
                if page.position:
                    listing.position = page.position
                    listing.is_whole = listing.since is None or page.is_unfiltered
                self._stored = asdict(self._totals) | to_json(listing)
                self._share = min(self._totals.read / (listing.size or float("inf")), 1)

    def _confirmed(self, listed: Sequence[Entry]) -> list[Entry]:
        """Read changed records anew, since a former version would seem to have lost its tags."""
        with self._db.read() as tx:
            copies = connections.copies(tx, self._connection.id, dict(listed))
        entries: list[Entry | None] = []
        for entry in listed:
            is_changed = entry.key in copies and copies[entry.key].content != entry.content
            with suppress(RefusedError):
                entries.append(self._connector.read(entry) if is_changed else entry)
        return list(filter(None, entries))

    def _count(self, stored: IntakeResult) -> None:
        self._totals += Totals.of(stored)

    def _has_missed_some(self, listing: _Listing) -> bool:
        """No list of changes tells of every deletion, but the number of records does."""
        with self._db.read() as tx:
            known = connections.count_copies(tx, self._connection.id) + self._connection.uncopied
        if not listing.size or known == listing.size:
            return False
        return not listing.size <= known <= self._connector.size()

    def _account_for_unlisted(self, listing: _Listing) -> Json:
        """A record that a list of all lacks is gone only if the catalogue says so."""
        own = self._connection.id
        with self._db.read() as tx:
            keys = connections.unlisted(tx, own, self._context.job.id)
        for page in batched(keys, PAGE_SIZE):
            with self._db.read() as tx:
                copies = connections.copies(tx, own, page)
            found: dict[str, Entry | None] = {}
            for key, copy in copies.items():
                self._context.check()
                with suppress(RefusedError):
                    found[key] = self._connector.read(Entry(key, copy.content))
            with self._writing() as tx:
                self._count(self._copies.forget(tx, [key for key in found if not found[key]]))
                self._count(self._copies.take_in(tx, list(filter(None, found.values()))))
        size = self._connector.size()
        with self._db.read() as tx:
            uncopied = size - connections.count_copies(tx, own)
        return {"all_listed_at": listing.began, "uncopied": uncopied}

    def _stamp(self) -> int:
        """Any change of tags that a reading from now on does not see has this stamp or a later."""
        with self._db.read() as tx:
            return stamps.first_unseen(tx, now(tx))

    def _edits(self, tx: Tx, keys: Sequence[str]) -> list[Edit]:
        copies = connections.copies(tx, self._connection.id, keys)
        return list(self._editor.edits(tx, [copies[key] for key in keys if key in copies]))

    def _due(self, keys: Sequence[str]) -> Iterator[tuple[Line, Edit]]:
        """Yield each record's plan with its edit by now, since a long sync outlasts reviews."""
        for page in batched(keys, _WRITTEN_AT_ONCE):
            with self._db.read() as tx:
                plans = {
                    line.key: line for line in journal.lines(tx, self._context.job.id, keys=page)
                }
                edits = self._edits(tx, page)
            yield from ((plans[edit.copy.key], edit) for edit in edits)

    def _deliver(self, plan: Line, edit: Edit) -> Result | None:
        """Return None if the record has nothing to be sent after all."""
        for _ in range(_MOST_ROUNDS):
            if edit.fault:
                self._writer.skip(plan, edit.fault)
                return None
            # Only the plan's withdrawals have been counted, so others wait for the next sync.
            unplanned = (tag for tag in edit.change.tags if tag not in plan.change.tags)
            if not edit.content or any(not tag.is_added for tag in unplanned):
                with self._writing() as tx:
                    journal.remove(tx, plan.job_id, [plan.key])
                return None
            result = self._writer.deliver(edit, edit.content)
            if result is not Result.CHANGED:
                return result
            with self._db.read() as tx:
                (edit,) = self._edits(tx, [plan.key])
        self._writer.skip(plan, "somebody keeps editing it")
        return Result.REFUSED

    def _stop_if_too_many(self, tally: Counter[str]) -> None:
        job_id = self._context.job.id
        if tally["unexpected"] >= _MOST_UNEXPECTED:
            what = f"{tally['unexpected']} records came back otherwise than they were sent"
        elif tally["refused"] >= max(_MOST_REFUSED, _REFUSED_SHARE * tally["tried"]):
            what = f"{tally['refused']:,} of {tally['tried']:,} records could not be written"
        else:
            return
        raise ConflictError(
            f"{what}, so the sync has stopped. `kbq connections journal {job_id}` names them, and "
            f"`kbq jobs retry {job_id}` goes on with the others."
        )
