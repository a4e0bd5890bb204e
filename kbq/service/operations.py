"""Keeps a library running: its status, its workers, its space and its schema."""

import socket
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from kbq.catalog.models import registry
from kbq.db import (
    embeddings,
    entities,
    jobs,
    labels,
    migrate,
    models,
    papers,
    predictions,
    schemes,
)
from kbq.db.engine import Database, Tx, now
from kbq.errors import ArgumentError, ConflictError, KbqError, UnavailableError, check_choices
from kbq.jobs import describing, timetable
from kbq.jobs.contract import QUEUES
from kbq.jobs.dispatch import Broker
from kbq.locations import worker_module
from kbq.results.administration import (
    DatabaseCopy,
    EncoderStatus,
    LiveWorker,
    SchemeStatus,
    Status,
    Upgrade,
)
from kbq.results.jobs import UNFINISHED, State
from kbq.results.models import Pruned
from kbq.service.backend import Area
from kbq.settings import Settings, hide_passwords

WORKER_QUEUES = tuple(QUEUES)


class Operations(Area):
    def ping(self) -> None:
        """Raise unless the database answers."""
        with self._db.read() as tx:
            jobs.live_workers(tx)

    def status(self) -> Status:
        broker = self._backend.settings.broker_url
        with self._db.read() as tx:
            return _status_of(tx, self._db.shown_url, broker and hide_passwords(broker))

    def check(
        self, *, max_model_age: float | None = None, max_backlog: int | None = None
    ) -> Status:
        """Return the status, with the problems that need care. The age is in days."""
        status = self.status()
        found = _problems_in(status, self._backend.broker, max_model_age, max_backlog)
        return replace(status, problems=found)

    def prune(self) -> Pruned:
        with self._db.write() as tx:
            return registry.prune(tx)

    def upgrade_database(self) -> Upgrade:
        from kbq.catalog import upgrading  # it brings NumPy, which `status` does without

        warnings: list[str] = []
        with closing(
            Database(self._backend.settings.database_url, self._backend.listener.note)
        ) as db:
            before, revision = migrate.upgrade(
                db, lambda tx: warnings.extend(upgrading.rederive(tx))
            )
            with db.read() as tx:
                if fault := migrate.encoding_fault(db, tx):
                    self._backend.listener.warn(f"{fault}, and restore a backup into it.")
        return Upgrade(before=before, revision=revision, warnings=warnings)

    def copy_database(self, url: str) -> DatabaseCopy:
        """Copy this SQLite library into an empty PostgreSQL database, and compare every row."""
        from kbq.db.copying import copy_library  # it brings PostgreSQL's driver

        source, note = self._db, self._backend.listener.note
        if not source.is_sqlite:
            raise ConflictError("This library is in PostgreSQL already. Copy it with pg_dump.")
        if missing := self._backend.missing_file():
            raise ConflictError(f"There is no library in {missing}. Check KBQ_DATABASE_URL.")
        if not url.startswith("postgres") or "://" not in url:
            raise ArgumentError("The copy's URL must look like postgresql://user@host/name.")
        # As a writer, so that nothing is stored which the copy would lack.
        with source.write() as tx:
            for job in describing.listing(tx, 1, State.RUNNING, None):
                raise ConflictError(
                    f"Job {job.job} is running. Let it end, or use `kbq jobs cancel {job.job}`."
                )
            try:
                checked = Settings.from_environment({"KBQ_DATABASE_URL": url}).database_url
                with closing(Database(checked, note)) as target:
                    rows = copy_library(tx, target)
            except KbqError as error:
                message = str(error).replace("KBQ_DATABASE_URL", "the copy's URL")
                raise type(error)(message[0].upper() + message[1:]) from error
            return DatabaseCopy(database=target.shown_url, papers=papers.total(tx), rows=rows)

    def run_worker(self, queues: Sequence[str] = QUEUES, concurrency: int | None = None) -> int:
        """Run a worker until SIGTERM or Ctrl-C, and give its exit status."""
        check_choices("queue", queues, QUEUES)
        self._require_broker()
        settings = self._backend.settings
        worker = worker_module("worker").Worker
        return int(worker(self._db, settings, queues, concurrency or settings.processes).run())

    def worker_on_this_host(self) -> LiveWorker:
        self._require_broker()
        with self._db.read() as tx:
            for worker in jobs.live_workers(tx):
                if worker.name.endswith(f"@{socket.gethostname()}"):
                    return worker
        raise UnavailableError("No worker on this host has checked in lately. See its log.")

    def _require_broker(self) -> None:
        if self._backend.settings.broker_url is None:
            raise ConflictError(
                "A worker needs KBQ_BROKER_URL, such as redis://localhost:6379/0. "
                "Without one, commands run their own jobs."
            )


def _status_of(tx: Tx, database: str, broker: str | None) -> Status:
    total = papers.total(tx)
    recent = describing.listing(tx, describing.RECENT_JOBS, None, None)
    return Status(
        database=database,
        broker=broker,
        papers=total,
        collections=papers.collection_sizes(tx),
        schemes=[_scheme(tx, row, total) for row in schemes.all_schemes(tx)],
        encoders=[
            EncoderStatus(
                encoder=name,
                kind=row.kind,
                version=row.id,
                dimensions=row.dimensions,
                settings=row.settings,
            )
            for name, row in embeddings.current_encoders(tx).items()
        ],
        entities=entities.counts(tx),
        workers=jobs.live_workers(tx),
        unfinished_jobs=[job for job in recent if job.state in UNFINISHED],
        failed_jobs=describing.unmended_failures(tx),
        overdue_schedules=[schedule for schedule in timetable.listing(tx) if schedule.overdue],
    )


def _problems_in(
    state: Status, broker: Broker | None, max_model_age: float | None, max_backlog: int | None
) -> list[str]:
    """List what a monitor should raise the alarm for."""
    found = [f"Job {job.job} ({job.kind}) failed." for job in state.failed_jobs]
    found += [f"Schedule {schedule.schedule} is overdue." for schedule in state.overdue_schedules]
    if broker:
        served = {queue for worker in state.workers for queue in worker.queues}
        found += [f"No worker serves the queue {queue}." for queue in QUEUES if queue not in served]
        try:
            broker.length(QUEUES[0])
        except KbqError as error:
            found.append(str(error))
    for scheme in state.schemes:
        name, age, backlog = scheme.scheme, scheme.model_age_days, scheme.backlog
        if max_model_age is not None and (age is None or age > max_model_age):
            found.append(f'The scheme "{name}" has no model from the last {max_model_age:g} days.')
        if max_backlog is not None and backlog > max_backlog:
            found.append(f'The scheme "{name}" has a backlog of {backlog:,} papers.')
    return found


def _scheme(tx: Tx, row: schemes.SchemeRow, total: int) -> SchemeStatus:
    model = models.active(tx, row.id)
    classified = predictions.count_current(tx, model.id) if model else 0
    return SchemeStatus(
        scheme=row.name,
        version=row.version,
        categories=row.size,
        labelled=labels.count_labelled(tx, row.id),
        model=model.id if model else None,
        model_age_days=round((now(tx) - model.created_at).total_seconds() / 86400, 2)
        if model
        else None,
        classified=classified,
        backlog=total - classified,
    )
