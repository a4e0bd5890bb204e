"""Embedded mode: a command runs its job's steps itself, on all cores where that pays."""

import multiprocessing
import os
import signal
import socket
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import cache, partial

from kbq.db import jobs, steps
from kbq.db.engine import Database, now
from kbq.db.steps import Step
from kbq.errors import KbqError
from kbq.jobs import ledger
from kbq.jobs.contract import TRAIN_QUEUE
from kbq.jobs.runner import run_step
from kbq.results.jobs import State
from kbq.settings import Settings

# A process takes about a step's time to start and load its model.
_STEPS_PER_PROCESS = 3


def run_job(db: Database, settings: Settings, job_id: int) -> None:
    """Returns when the job has ended. Ctrl-C cancels it, and `jobs retry` goes on from there."""
    try:
        while (waiting := _waiting_steps(db, job_id)) is not None:
            are_long = all(step.queue == TRAIN_QUEUE for step in waiting)
            useful = len(waiting) if are_long else len(waiting) // _STEPS_PER_PROCESS
            if (processes := min(settings.processes, useful)) > 1:
                _run_side_by_side(db, settings, job_id, [step.id for step in waiting], processes)
            elif waiting:
                run_step(db, waiting[0].id, own_name(), settings.lease_seconds, embedded=True)
            else:
                time.sleep(0.2)  # another command has taken the job over
    except KeyboardInterrupt:
        # If the lock is what it was waiting for, the job's lease runs out instead.
        with suppress(KbqError), db.write(patience=1) as tx:
            jobs.end(tx, job_id, State.CANCELLED)
        raise KbqError(f"Interrupted. `kbq jobs retry {job_id}` goes on from here.") from None


def _waiting_steps(db: Database, job_id: int) -> list[Step] | None:
    """None if the job has ended."""
    with db.write() as tx:
        if not ledger.get(tx, job_id).unfinished:
            return None
        for step in steps.of_job(tx, job_id, State.RUNNING):
            if step.lease_until and step.lease_until < now(tx):
                ledger.give_back(tx, step, "its process stopped.")
        return steps.of_job(tx, job_id, State.QUEUED)


def _run_side_by_side(
    db: Database, settings: Settings, job_id: int, step_ids: list[int], processes: int
) -> None:
    others = set(multiprocessing.active_children())
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("spawn"), set_up_child)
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


def set_up_child() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command decides what Ctrl-C means
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _run_in_child(settings: Settings, step_id: int) -> None:
    db = _child_database(settings.database_url)
    run_step(db, step_id, own_name(), settings.lease_seconds, embedded=True)


_child_database = cache(Database)


def own_name() -> str:
    return f"{os.getpid()}@{socket.gethostname()}"
