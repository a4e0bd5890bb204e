"""Keeps a library running: its status, its workers, its space and its schema."""

import socket
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from kbq.catalog.models import registry
from kbq.db import jobs, migrate
from kbq.db.engine import Database
from kbq.errors import ConflictError, UnavailableError, check_choices
from kbq.jobs.contract import QUEUES
from kbq.locations import worker_module
from kbq.results.administration import LiveWorker, Status, Upgrade
from kbq.results.models import Pruned
from kbq.service.backend import Area
from kbq.service.status import problems_in, status_of
from kbq.settings import hide_passwords

WORKER_QUEUES = tuple(QUEUES)


class Operations(Area):
    def ping(self) -> None:
        """Raises unless the database answers."""
        with self._db.read() as tx:
            jobs.live_workers(tx)

    def status(self) -> Status:
        broker = self._backend.settings.broker_url
        with self._db.read() as tx:
            return status_of(tx, self._db.shown_url, broker and hide_passwords(broker))

    def check(
        self, *, max_model_age: float | None = None, max_backlog: int | None = None
    ) -> Status:
        """The status, with the problems that need care. The age is in days."""
        status = self.status()
        found = problems_in(status, self._backend.broker, max_model_age, max_backlog)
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

    def run_worker(self, queues: Sequence[str] = QUEUES, concurrency: int | None = None) -> int:
        """Until SIGTERM or Ctrl-C. Returns the exit status."""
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
