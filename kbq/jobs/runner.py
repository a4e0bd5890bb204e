"""Runs one step, the same way in a worker and in an embedded command."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from kbq.db import jobs
from kbq.db.engine import Database, now
from kbq.errors import KbqError, UnavailableError
from kbq.jobs import ledger
from kbq.jobs.contract import Context, Stopped, kind_of
from kbq.results.jobs import State
from kbq.settings import hide_passwords

log = logging.getLogger(__name__)
log.addHandler(logging.NullHandler())


def run_step(
    db: Database, step_id: int, worker: str, lease_seconds: float, *, embedded: bool
) -> None:
    """Run a step only if it is waiting, so that it may be asked for twice."""
    with db.write() as tx:
        step = jobs.claim_step(
            tx, step_id, worker, timedelta(seconds=lease_seconds), embedded=embedded
        )
        if step is None:
            return
        jobs.mark_running(tx, step.job_id)
        context = Context(db, ledger.get(tx, step.job_id), step, lease_seconds)
    started = time.monotonic()
    with _lease_kept(context):
        outcome, error = _attempt(context)
    entry = {
        "job": step.job_id,
        "kind": context.job.kind,
        "step": step.id,
        "stage": step.name,
        "attempt": step.attempt,
        "outcome": outcome,
        "seconds": round(time.monotonic() - started, 3),
        "amount": step.total,
        "error": error,
        "worker": worker,
    }
    log.info("step", extra={"fields": entry})


def _attempt(context: Context) -> tuple[str, str | None]:
    db, step = context.db, context.step
    try:
        _compute_and_commit(context)
    except Stopped:
        with db.write() as tx:
            jobs.change_own_step(tx, step, state=State.QUEUED, published_at=None)
        return "stopped", None
    except UnavailableError as error:
        # If the server is still away, the lease runs out instead.
        with suppress(UnavailableError), db.write() as tx:
            ledger.give_back(tx, step, str(error))
        return "lost", str(error)
    except KbqError as error:
        cause = str(error)
    except Exception as error:
        log.exception("Step %d failed unexpectedly", step.id)
        detail = hide_passwords(str(error).partition("\n")[0])
        cause = f'The step "{step.name}" failed with {type(error).__name__}: {detail}'
    else:
        return "done", None
    try:
        with db.write() as tx:
            ledger.fail(tx, step, cause)
    except KbqError:  # a full disk has no room for the bad news either
        raise KbqError(f"{cause} Then run `kbq jobs retry {step.job_id}`.") from None
    return "failed", cause


def _compute_and_commit(context: Context) -> None:
    step = context.step
    commit = kind_of(context.job.kind).stage(step.name).run(context)
    with context.writing() as tx:
        if not jobs.still_wanted(tx, step, embedded=context.job.embedded):
            raise Stopped  # what it worked on may have been deleted since
        result = commit(tx)
        done = {"result": result, "done": step.total, "finished_at": now(tx)}
        jobs.change_own_step(tx, step, state=State.DONE, **done)
        ledger.carry_on(tx, context.lock_job(tx))


@contextmanager
def _lease_kept(context: Context) -> Iterator[None]:
    finished = threading.Event()
    lease = timedelta(seconds=context.lease_seconds)

    def renew() -> None:
        while not finished.wait(context.lease_seconds / 4):
            with suppress(KbqError), context.db.write() as tx:
                jobs.change_own_step(tx, context.step, lease_until=now(tx) + lease)

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        finished.set()
