"""Connections to catalogues, and the syncs that read from them and write to them."""

import math
from itertools import islice

from kbq.catalog.syncing import connections as catalogues
from kbq.db import connections, journal
from kbq.db import jobs as stored_jobs
from kbq.db.connections import ConnectionRow
from kbq.db.engine import Tx
from kbq.errors import ArgumentError, ConflictError, NotFoundError, check_choices
from kbq.jobs import describing, ledger
from kbq.jobs.parameters import SyncParams
from kbq.results.connections import ConnectionRemoval, ConnectionSummary, RecordChange
from kbq.results.jobs import JobDetails
from kbq.service import jobs
from kbq.service.arguments import Name, Number, checked
from kbq.service.backend import Area

KINDS = catalogues.KINDS
DEFAULT_RATE = 5.0
_LEAST_RATE = 0.1


class Connections(Area):
    @checked
    def add(
        self, name: Name, *, kind: str, url: str, write: bool = False, rate: float = DEFAULT_RATE
    ) -> ConnectionSummary:
        """`url` is a catalogue's address or a folder's path. `rate` is in requests a second."""
        check_choices("kind", [kind], KINDS)
        _check_rate(rate)
        with self._db.write() as tx:
            stored_jobs.lock_submissions(tx)
            return _described(tx, catalogues.add(tx, name, kind, url, write=write, rate=rate))

    def listing(self) -> list[ConnectionSummary]:
        with self._db.read() as tx:
            return [_described(tx, connection) for connection in connections.every(tx)]

    @checked
    def set(
        self, name: Name, *, write: bool | None = None, rate: float | None = None
    ) -> ConnectionSummary:
        """Without `write`, a sync that is running stops before its next record."""
        if write is None and rate is None:
            raise ArgumentError("Nothing to set. Give `write=`, `no_write=` or `rate=N`.")
        if rate is not None:
            _check_rate(rate)
        given = {"writes": write, "rate": rate}
        with self._db.write() as tx:
            values = {key: value for key, value in given.items() if value is not None}
            connections.change(tx, catalogues.choose(tx, name).id, **values)
            return _described(tx, catalogues.choose(tx, name))

    @checked
    def remove(self, name: Name) -> ConnectionRemoval:
        """Its schedules and its journal go too. Its papers stay, and so does all that it wrote."""
        with self._db.write() as tx:
            connection = catalogues.choose(tx, name)
            try:
                ledger.refuse_rival(tx, SyncParams(connection=connection.name))
            except ledger.AlreadyRunningError as running:
                raise ConflictError(
                    f"{running} Run `kbq jobs wait {running.job_id}` or "
                    f"`kbq jobs cancel {running.job_id}` first."
                ) from None
            schedules = [
                schedule.id
                for schedule in stored_jobs.all_schedules(tx)
                if schedule.params.get("connection") == connection.name
            ]
            for schedule in schedules:
                stored_jobs.remove_schedule(tx, schedule)
            connections.remove(tx, connection.id)
        return ConnectionRemoval(name=connection.name, schedules=schedules)

    @checked
    def sync(
        self,
        name: Name,
        *,
        dry_run: bool = False,
        limit: Number | None = None,
        revert: Number | None = None,
        full: bool = False,
        yes: bool = False,
        agreed: str = "",
        wait: bool = False,
    ) -> JobDetails:
        """Fetch, tag, and write back at most `limit` records. The job's result is `Synced`.

        `revert` takes back what an earlier job wrote. `full` reads every record again. Tags are
        withdrawn in bulk only with `yes`, or just as the error in `agreed` has described it.
        """
        if limit == 0:
            raise ArgumentError("it must be 1 or more. To write nothing, use `dry_run=`.", "limit")

        def params(tx: Tx) -> SyncParams:
            return SyncParams(
                connection=catalogues.choose(tx, name).name,
                dry_run=dry_run,
                limit=limit,
                revert=revert,
                full=full,
                yes=yes,
                agreed=agreed,
            )

        return jobs.submit(self._backend, params, wait=wait)

    @checked
    def journal(self, job: Number, *, limit: Number | None = None) -> list[RecordChange]:
        """List what a sync wrote, would write or skipped, with each record's former subjects."""
        with self._db.read() as tx:
            if ledger.get(tx, job).kind != SyncParams.kind:
                raise NotFoundError(f"Job {job} is no sync. See `kbq jobs list`.")
            return list(islice(catalogues.changes(tx, journal.lines(tx, job)), limit or None))


def _described(tx: Tx, connection: ConnectionRow) -> ConnectionSummary:
    syncs = (
        job.id
        for job in stored_jobs.newest(tx, describing.RECENT_JOBS)
        if job.params.get("connection") == connection.name
    )
    return catalogues.described(tx, connection, next(syncs, None))


def _check_rate(rate: float) -> None:
    if not _LEAST_RATE <= rate < math.inf:
        raise ArgumentError(f"give the requests in a second, {_LEAST_RATE} or more.", "rate")
