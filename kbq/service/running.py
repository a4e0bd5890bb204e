"""Records a job, then runs it here or hands it to the workers, and waits for it."""

import time
from collections.abc import Callable

from threadpoolctl import threadpool_limits

from kbq.db import jobs, workers
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.errors import KbqError, UnavailableError
from kbq.jobs import describing, dispatch, ledger, local
from kbq.jobs.contract import DEFAULT_QUEUE
from kbq.jobs.parameters import Params
from kbq.results.jobs import UNFINISHED, JobDetails
from kbq.service.backend import Backend

_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 120


def submit(backend: Backend, params: Callable[[Tx], Params], *, wait: bool) -> JobDetails:
    """`params` is called in the job's transaction, and may store what the job needs."""

    def record(tx: Tx, embedded: bool) -> Job:
        return ledger.submit(tx, params(tx), embedded=embedded)

    return launch(backend, record, wait=wait)


def launch(backend: Backend, record: Callable[[Tx, bool], Job], *, wait: bool) -> JobDetails:
    """`record` writes the job, told whether it is embedded. A job that fails is returned too."""
    db, broker = backend.connect(), backend.broker or backend.own_worker
    if broker:
        broker.length(DEFAULT_QUEUE)  # if it is down, record nothing
    with db.write() as tx:
        job = record(tx, broker is None)
        unattended = backend.broker and job.unfinished and not workers.alive(tx)
    try:
        start(backend, job.id)
    except UnavailableError:
        if broker is None:  # otherwise a sweep will publish the recorded job
            raise
    if unattended:
        backend.listener.warn("No worker is running. The job waits for `kbq worker`.")
    if broker and wait:
        wait_for(backend, job.id)
    return details(backend, job.id)


def start(backend: Backend, job_id: int) -> None:
    """Publish a recorded job or, without a broker, run it to its end."""
    if broker := backend.broker or backend.own_worker:
        dispatch.dispatch(backend.connect(), broker)
        return
    # On one thread, so that every door makes the same model.
    with backend.listener.following(job_id), threadpool_limits(1):
        local.run_job(backend.connect(), backend.settings, job_id)


def details(backend: Backend, job_id: int) -> JobDetails:
    with backend.connect().read() as tx:
        return describing.show(tx, job_id)


def wait_for(backend: Backend, job_id: int, timeout: float | None = None) -> None:
    """Outlasts a restart of the database."""
    started = answered = time.monotonic()
    db = backend.connect()
    try:
        with backend.listener.following(job_id):
            while timeout is None or time.monotonic() - started < timeout:
                try:
                    with db.read() as tx:
                        if ledger.state_of(tx, ledger.get(tx, job_id)) not in UNFINISHED:
                            return
                    answered = time.monotonic()
                except UnavailableError:
                    if time.monotonic() - answered > _PATIENCE_SECONDS:
                        raise
                time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        raise KbqError(f"Job {job_id} goes on. `kbq jobs cancel {job_id}` stops it.") from None


def wait_for_workers(backend: Backend) -> None:
    """Lets a script ask for results right after it has submitted the jobs that make them."""
    with backend.connect().read() as tx:
        attended = backend.settings.broker_url and workers.alive(tx)
        upstream = jobs.unfinished(tx, embedded=False) if attended else []
    for job in upstream:
        backend.listener.held_up(job.id)
        wait_for(backend, job.id)
