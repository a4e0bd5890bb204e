"""Records jobs, runs them here or hands them to the workers, and follows them."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field

from threadpoolctl import threadpool_limits

from kbq.db import ingests, jobs
from kbq.db.engine import Tx, now
from kbq.db.jobs import Job
from kbq.errors import ConflictError, KbqError, UnavailableError, check_choices
from kbq.jobs import describing, dispatch, ledger, local
from kbq.jobs.contract import DEFAULT_QUEUE
from kbq.jobs.parameters import Params
from kbq.results.jobs import (
    UNFINISHED,
    JobDetails,
    JobSummary,
    RejectedRecord,
    StageProgress,
    State,
)
from kbq.service.arguments import Number, checked
from kbq.service.backend import Area, Backend

_POLL_SECONDS = 0.2
_PATIENCE_SECONDS = 120


class Jobs(Area):
    @checked
    def listing(
        self, *, state: str | None = None, after: Number | None = None, limit: Number | None = None
    ) -> list[JobSummary]:
        """List jobs, newest first. `after` is the id of the last job of the page before."""
        check_choices("state", [state] if state else [], list(State))
        with self._db.read() as tx:
            return describing.listing(tx, limit or None, state, after)

    @checked
    def show(self, job: Number) -> JobDetails:
        return details(self._backend, job)

    @checked
    def stages(self, job: Number) -> list[StageProgress]:
        """Give a job's progress, cheaply enough to be asked several times a second."""
        with self._db.read() as tx:
            return describing.stages(tx, job)

    @checked
    def wait(self, job: Number, *, timeout: float | None = None) -> JobDetails:
        """Return the job as it is when it has ended, or when the time is up."""
        wait_for(self._backend, job, timeout)
        return self.show(job)

    @checked
    def cancel(self, job: Number) -> JobDetails:
        with self._db.write() as tx:
            ledger.cancel(tx, job)
            return describing.show(tx, job)

    @checked
    def retry(self, job: Number, *, wait: bool = False) -> JobDetails:
        return launch(
            self._backend, lambda tx, embedded: ledger.retry(tx, job, embedded=embedded), wait=wait
        )

    def attend(self) -> None:
        """Where this service stands in for the workers, take up the jobs that were left waiting."""
        if own_worker := self._backend.own_worker:
            with self._db.read() as tx:
                waiting = jobs.unfinished(tx, embedded=False)
            if waiting:
                own_worker.wake()

    @checked
    def rejects(self, job: Number) -> list[RejectedRecord]:
        with self._db.read() as tx:
            return ingests.rejects_of(tx, ledger.get(tx, job).id, None)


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
        unattended = backend.broker and job.unfinished and not jobs.live_workers(tx)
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
    """Waits for the job to end, and tells of earlier ones that failed while it stood in line."""
    job = _follow(backend, job_id, timeout)
    if job and not job.embedded:
        _warn_of_failures(
            backend,
            lambda failed: (
                failed.job < job.id and (failed.finished_at or job.created_at) > job.created_at
            ),
        )


def wait_for_workers(backend: Backend) -> None:
    """Lets a script ask for results right after it has submitted the jobs that make them.

    Raises if one of those ends badly, or if nobody is there to run it. Without a broker the
    script has submitted none, so it waits only for jobs that are being worked off.
    """
    with backend.connect().read() as tx:
        upstream = jobs.unfinished(tx, embedded=False)
        is_attended = any(_is_attended(tx, job) for job in upstream)
    if not (is_attended or backend.settings.broker_url):
        for job in upstream:
            backend.listener.warn(
                f"Job {job.id} ({job.kind}) waits for a worker, so this lacks its results. "
                f"`kbq jobs retry {job.id}` runs it here."
            )
        upstream = []
    patience = backend.settings.lease_seconds if is_attended else 0  # a worker may be restarting
    for job in upstream:
        backend.listener.held_up(job.id)
        ended = _follow(backend, job.id, watch=_Attendance(patience).check)
        if ended and ended.state != State.DONE:
            outcome = "was cancelled" if ended.state == State.CANCELLED else "failed"
            raise ConflictError(
                f"Job {job.id} ({job.kind}) {outcome}, so its results are missing. Run "
                f"`kbq jobs retry {job.id}`, or ask again to go on without them."
            )
    _warn_of_failures(backend, lambda _: True)


@dataclass
class _Attendance:
    """Notices when no worker has been there for a job for `patience` seconds."""

    patience: float
    last_seen: float = field(default_factory=time.monotonic)

    def check(self, tx: Tx, job: Job) -> None:
        if _is_attended(tx, job):
            self.last_seen = time.monotonic()
        elif time.monotonic() - self.last_seen >= self.patience:
            raise ConflictError(
                f"No worker is there for job {job.id} ({job.kind}), whose results would be "
                f"missing. Start `kbq worker`, or give the job up with `kbq jobs cancel {job.id}`."
            )


def _is_attended(tx: Tx, job: Job) -> bool:
    """A server's own worker does not check in, and shows only by the leases that it holds."""
    served = {queue for worker in jobs.live_workers(tx) for queue in worker.queues}
    queued = {step.queue for step in jobs.steps_of(tx, job.id, State.QUEUED)}
    leases = (step.lease_until for step in jobs.steps_of(tx, job.id, State.RUNNING))
    return bool(served and queued <= served) or any(until and until > now(tx) for until in leases)


def _warn_of_failures(backend: Backend, matters: Callable[[JobSummary], bool]) -> None:
    """Nobody may have seen a worker's job fail, since the command that submitted it had ended."""
    with backend.connect().read() as tx:
        failures = describing.unmended_failures(tx)
        unseen = [failed for failed in failures if not ledger.get(tx, failed.job).embedded]
    for failed in filter(matters, unseen):
        backend.listener.warn(
            f"Job {failed.job} ({failed.kind}) failed, so this lacks its results. "
            f"See `kbq jobs show {failed.job}`."
        )


def _follow(
    backend: Backend,
    job_id: int,
    timeout: float | None = None,
    watch: Callable[[Tx, Job], None] | None = None,
) -> Job | None:
    """Return the job once it has ended, or None if time is up. The database may restart."""
    started = answered = time.monotonic()
    db = backend.connect()
    try:
        with backend.listener.following(job_id):
            while timeout is None or time.monotonic() - started < timeout:
                try:
                    with db.read() as tx:
                        job = ledger.get(tx, job_id)
                        if ledger.state_of(tx, job) not in UNFINISHED:
                            return job
                        if watch:
                            watch(tx, job)
                    answered = time.monotonic()
                except UnavailableError:
                    if time.monotonic() - answered > _PATIENCE_SECONDS:
                        raise
                time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        raise KbqError(f"Job {job_id} goes on. `kbq jobs cancel {job_id}` stops it.") from None
    return None
