"""Stands in for the broker and the workers where a server has neither.

Steps run in a child process, which ends when no job is left and so gives its memory back.
"""

import multiprocessing
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from multiprocessing.process import BaseProcess

from kbq.db import jobs
from kbq.db.engine import Database
from kbq.errors import UnavailableError
from kbq.jobs import dispatch, local
from kbq.jobs.runner import run_step
from kbq.settings import Settings

_NICENESS = 5  # requests come first
_IDLE_SECONDS = 0.5


class OwnWorker:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._child: BaseProcess | None = None
        self._closed = False
        self._lock = threading.Lock()

    def length(self, queue: str) -> int:
        return 0

    def publish(self, queue: str, step_ids: Sequence[int]) -> None:
        self.wake()  # it finds the steps by itself

    def wake(self) -> None:
        with self._lock:
            if not self._closed and not (self._child and self._child.is_alive()):
                spawning = multiprocessing.get_context("spawn")
                self._child = spawning.Process(target=_work, args=[self._settings])
                self._child.start()

    def close(self) -> None:
        """A step that is cut short runs again once its lease has ended."""
        with self._lock:
            self._closed = True
            if self._child:
                self._child.kill()
                self._child.join()


class _Inbox(list[int]):
    def length(self, queue: str) -> int:
        return 0

    def publish(self, queue: str, step_ids: Sequence[int]) -> None:
        self.extend(step_ids)


def _work(settings: Settings) -> None:
    local.set_up_child()
    os.nice(_NICENESS)
    db = Database(settings.database_url)
    with suppress(UnavailableError):  # the server starts another when the database is back
        while _has_work(db):
            dispatch.sweep(db, inbox := _Inbox(), timedelta(0))
            for step_id in inbox:
                run_step(db, step_id, local.own_name(), settings.lease_seconds, embedded=False)
            if not inbox:
                time.sleep(_IDLE_SECONDS)


def _has_work(db: Database) -> bool:
    with db.read() as tx:
        return bool(jobs.unfinished(tx, embedded=False))
