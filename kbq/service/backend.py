"""What the areas of the service share."""

import threading
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from kbq.db.engine import Database
from kbq.db.migrate import UnstartedDatabase, open_library
from kbq.jobs.dispatch import Broker
from kbq.locations import worker_module
from kbq.output_files import Outputs
from kbq.settings import Settings

if TYPE_CHECKING:
    from kbq.catalog.tagging.verdicts import Judges
    from kbq.jobs.local import OwnWorker


def _ignore(_: object) -> None:
    pass


@dataclass(frozen=True)
class Listener:
    """What a door may want to hear before the answer. It is called in the caller's thread."""

    note: Callable[[str], None] = _ignore
    warn: Callable[[str], None] = _ignore
    # With the id of a job whose results an answer is waiting for.
    held_up: Callable[[int], None] = _ignore
    # Entered with a job's id while it is run or waited for. `jobs.stages` has its progress.
    following: Callable[[int], AbstractContextManager[object]] = nullcontext


class Backend:
    def __init__(
        self, settings: Settings, listener: Listener, *, in_background: bool = False
    ) -> None:
        self.settings = settings
        self.listener = listener
        self._db: Database | None = None
        self._connecting = threading.Lock()
        self.own_worker: OwnWorker | None = None
        if in_background and settings.broker_url is None:
            from kbq.jobs import local

            self.own_worker = local.OwnWorker(settings)

    def connect(self) -> Database:
        with self._connecting:
            self._db = self._db or open_library(self.settings.database_url, self.listener.note)
            return self._db

    def start(self) -> None:
        if isinstance(db := self.connect(), UnstartedDatabase):
            db.start()

    def missing_file(self) -> Path | None:
        is_new = isinstance(self._db, UnstartedDatabase)
        file = self._db.file if self._db and is_new else None
        return file if file and not file.exists() else None

    def close(self) -> None:
        if self.own_worker:
            self.own_worker.close()
        if self._db:
            self._db.close()

    def without_workers(self) -> "Backend":
        """Open the same library for a job that must be done before the answer is given."""
        backend = Backend(replace(self.settings, broker_url=None), self.listener)
        backend._db = self.connect()
        return backend

    @cached_property
    def judges(self) -> "Judges":
        from kbq.catalog.tagging.verdicts import Judges

        return Judges()

    @cached_property
    def broker(self) -> Broker | None:
        """Give the broker, if there is one. Otherwise whoever submits a job runs it."""
        if self.settings.broker_url is None:
            return None
        broker: Broker = worker_module("app").CeleryBroker(self.settings)
        return broker


class Area:
    def __init__(self, backend: Backend) -> None:
        self._backend = backend

    @property
    def _db(self) -> Database:
        return self._backend.connect()

    def _outputs(
        self, option: str, inputs: Iterable[Path] = (), *, private: bool = False
    ) -> Outputs:
        """Open the one way to write files, which spares the database and the `inputs`."""
        return Outputs(option, inputs, self._db.file, self._backend.listener.warn, private=private)
