"""Runs jobs where there is no broker.

A command runs its job's steps itself, on all cores where that pays. A server has an `OwnWorker`.
"""

import multiprocessing
import os
import signal
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from datetime import timedelta
from functools import cache, partial
from multiprocessing.process import BaseProcess

from kbq.db import jobs
from kbq.db.engine import Database, now
from kbq.db.jobs import Step
from kbq.errors import KbqError, UnavailableError
from kbq.jobs import dispatch, ledger
from kbq.jobs.contract import TRAIN_QUEUE
from kbq.jobs.runner import run_step
from kbq.results.jobs import State
from kbq.settings import Settings, collect_garbage_seldom

# A process takes about a step's time to start and load its model.
_STEPS_PER_PROCESS = 3
_NICENESS = 5  # requests come first
_IDLE_SECONDS = 0.5


def run_job(db: Database, settings: Settings, job_id: int) -> None:
    """Run a job to its end. Ctrl-C cancels it, and `jobs retry` goes on from there."""
    try:
        while (waiting := _waiting_steps(db, job_id)) is not None:
            are_long = all(step.queue == TRAIN_QUEUE for step in waiting)
            useful = len(waiting) if are_long else len(waiting) // _STEPS_PER_PROCESS
            if (processes := min(settings.processes, useful)) > 1:
                _run_side_by_side(db, settings, job_id, [step.id for step in waiting], processes)
            elif waiting:
                run_step(
                    db, waiting[0].id, ledger.own_name(), settings.lease_seconds, embedded=True
                )
            else:
                time.sleep(0.2)  # another command has taken the job over
    except KeyboardInterrupt:
        # If the lock is what it was waiting for, the job's lease runs out instead.
        with suppress(KbqError), db.write(patience=1) as tx:
            jobs.end(tx, job_id, State.CANCELLED)
        raise KbqError(f"Interrupted. `kbq jobs retry {job_id}` goes on from here.") from None


def _waiting_steps(db: Database, job_id: int) -> list[Step] | None:
    """List a job's queued steps, or give None if it has ended."""
    with db.write() as tx:
        if not ledger.get(tx, job_id).unfinished:
            return None
        for step in jobs.steps_of(tx, job_id, State.RUNNING):
            if step.lease_until and step.lease_until < now(tx):
                ledger.give_back(tx, step, "its process stopped.")
        return jobs.steps_of(tx, job_id, State.QUEUED)


def _run_side_by_side(
    db: Database, settings: Settings, job_id: int, step_ids: list[int], processes: int
) -> None:
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), _set_up_child)
    try:
        list(pool.map(partial(_run_in_child, settings), step_ids))
    except BrokenProcessPool:
        with db.write() as tx:
            error = "A process was killed, perhaps for lack of memory."
            jobs.end(tx, job_id, State.FAILED, error=error)
    except KeyboardInterrupt:
        for child in set(multiprocessing.active_children()) - others:
            child.terminate()  # it may be waiting for the lock
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _set_up_child() -> None:
    collect_garbage_seldom()
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command decides what Ctrl-C means
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_in_child(settings: Settings, step_id: int) -> None:
    db = _child_database(settings.database_url)
    run_step(db, step_id, ledger.own_name(), settings.lease_seconds, embedded=True)


_child_database = cache(Database)


class OwnWorker:
    """Stands in for the broker and the workers where a server has neither.

    Steps run in a child process, which ends when no job is left and so gives its memory back.
    """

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
    _set_up_child()
    os.nice(_NICENESS)
    db = Database(settings.database_url)
    with suppress(UnavailableError):  # the server starts another when the database is back
        while _has_work(db):
            dispatch.sweep(db, inbox := _Inbox(), timedelta(0))
            for step_id in inbox:
                run_step(db, step_id, ledger.own_name(), settings.lease_seconds, embedded=False)
            if not inbox:
                time.sleep(_IDLE_SECONDS)


def _has_work(db: Database) -> bool:
    with db.read() as tx:
        return bool(jobs.unfinished(tx, embedded=False))
