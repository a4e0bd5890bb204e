"""Moves jobs from state to state. SQL holds the truth, so messages may be lost or repeated."""

import os
import socket
from dataclasses import replace
from datetime import timedelta

from kbq.catalog.schemes.scheme import choose_scheme_row
from kbq.db import jobs
from kbq.db.engine import Tx, now
from kbq.db.jobs import Job, Step
from kbq.errors import ConflictError, KbqError, NotFoundError
from kbq.jobs.contract import kind_of
from kbq.jobs.parameters import Params, RetrainParams
from kbq.json_values import to_json
from kbq.records import Json
from kbq.results.jobs import State

MAX_LOSSES = 3
_PREPARED = "prepared"  # a job's stage until its first one is planned
# Covers the moments between an embedded command's steps, when it holds no lease.
_GRACE = timedelta(seconds=10)
ABANDONED = "The command that ran this job was stopped."


class AlreadyRunningError(ConflictError):
    def __init__(self, job_id: int, work: str) -> None:
        self.job_id = job_id
        super().__init__(f"Job {job_id} is already {work}.")


def submit(tx: Tx, params: Params, *, embedded: bool) -> Job:
    """Record a job. A request that cannot work raises, unless an earlier job may yet mend that."""
    if isinstance(params, RetrainParams):
        params = replace(params, scheme=choose_scheme_row(tx, params.scheme).name)
    refuse_rival(tx, params)
    job = jobs.add(tx, params.kind, to_json(params), embedded=embedded)
    if not waiting_for(tx, job):
        _advance(tx, job)
    return get(tx, job.id)


def get(tx: Tx, job_id: int, *, lock: bool = False) -> Job:
    if job := jobs.get(tx, job_id, lock=lock):
        return job
    raise NotFoundError(f"There is no job {job_id}. See `kbq jobs list`.")


def waiting_for(tx: Tx, job: Job) -> list[int]:
    """Return the earlier jobs that hold this one back. Embedded commands run in the order typed."""
    if job.embedded or job.stage is not None or not job.unfinished:
        return []
    earlier = [other for other in jobs.unfinished(tx, embedded=False) if other.id < job.id]
    return [other.id for other in earlier if kind_of(job.kind).follows(tx, job, other)]


def start_if_ready(tx: Tx, job_id: int) -> None:
    job = get(tx, job_id, lock=True)
    if job.unfinished and job.stage is None and not waiting_for(tx, job):
        carry_on(tx, job)


def carry_on(tx: Tx, job: Job) -> None:
    """If all steps of this locked job are done, plan its next stage or end it."""
    if not jobs.any_steps_left(tx, job.id):
        try:
            _advance(tx, job)
        except KbqError as error:
            jobs.end(tx, job.id, State.FAILED, error=str(error))


def fail(tx: Tx, step: Step, error: str) -> None:
    if jobs.change_own_step(tx, step, state=State.FAILED, error=error, finished_at=now(tx)):
        jobs.end(tx, step.job_id, State.FAILED, error=error)


def give_back(tx: Tx, step: Step, cause: str) -> None:
    """Queue a step whose attempt was lost, unless that keeps happening."""
    if step.losses + 1 < MAX_LOSSES:
        again = {"losses": step.losses + 1, "published_at": None, "error": cause}
        jobs.change_own_step(tx, step, state=State.QUEUED, **again)
    else:
        fail(
            tx, step, f'The step "{step.name}" was lost {MAX_LOSSES} times. The last cause: {cause}'
        )


def cancel(tx: Tx, job_id: int) -> None:
    """Cancelling a failed job gives it up, so that monitors stop reporting it."""
    job = get(tx, job_id, lock=True)
    if job.state == State.DONE:
        raise ConflictError(f"Job {job_id} has already ended ({job.state}).")
    if job.state == State.FAILED:
        jobs.change(tx, job_id, state=State.CANCELLED)
    jobs.end(tx, job_id, State.CANCELLED)


def retry(tx: Tx, job_id: int, *, embedded: bool) -> Job:
    """Go on from where the job stopped. Whoever still runs one of its steps is fenced off."""
    job = get(tx, job_id)
    if job.state == State.DONE:
        raise ConflictError(f"Job {job_id} is done, so there is nothing to retry.")
    if job.unfinished and not job.embedded and not embedded:
        raise ConflictError(f"Job {job_id} is still {job.state}. Use `kbq jobs wait {job_id}`.")
    _refuse_second(tx, _exclusive_work(job.kind, job.params), job.id)
    jobs.reopen_steps(tx, job_id)
    fresh = {"error": None, "result": None, "finished_at": None}
    job = jobs.change(tx, job_id, state=State.QUEUED, embedded=embedded, **fresh)
    if not waiting_for(tx, job):
        carry_on(tx, job)
    jobs.expect_claims(tx, job_id)
    return get(tx, job_id)


def state_of(tx: Tx, job: Job) -> str:
    """Nobody is left to record that an embedded command was killed, so its leases have to tell."""
    if job.embedded and job.unfinished:
        alive_until = jobs.last_lease(tx, job.id) or job.created_at
        if alive_until + _GRACE < now(tx):
            return State.FAILED
    return job.state


def goes_on(tx: Tx, job: Job) -> bool:
    """Tell whether a job still runs. One taken for dead is ended, in case it is only slow."""
    if job.unfinished and state_of(tx, job) == State.FAILED:
        error = f"{ABANDONED} Or it was silent for so long that other work took its place."
        jobs.end(tx, job.id, State.FAILED, error=error)
        return False
    return job.unfinished


def refuse_rival(tx: Tx, params: Params) -> None:
    """Raise if another job is at the same work, of a kind that is never done twice at once."""
    _refuse_second(tx, _exclusive_work(params.kind, to_json(params)), None)


def own_name() -> str:
    """Name this process, as the worker of an embedded job's steps."""
    return f"{os.getpid()}@{socket.gethostname()}"


def _refuse_second(tx: Tx, work: str | None, own_id: int | None) -> None:
    if work is None:
        return
    jobs.lock_submissions(tx)
    for job in jobs.unfinished(tx):
        if job.id == own_id or _exclusive_work(job.kind, job.params) != work:
            continue
        workers = [step.worker or "" for step in jobs.steps_of(tx, job.id, State.RUNNING)]
        if job.embedded and workers and all(map(_has_exited, workers)):  # before its lease does
            jobs.end(tx, job.id, State.FAILED, error=ABANDONED)
        elif goes_on(tx, job):
            raise AlreadyRunningError(job.id, work)


def _exclusive_work(kind: str, params: Json) -> str | None:
    if kind == "sync":
        return f'syncing "{params["connection"]}"'
    return f'retraining the scheme "{params.get("scheme")}"' if kind == "retrain" else None


def _has_exited(worker: str) -> bool:
    process, _, host = worker.partition("@")
    if os.name != "posix" or host != socket.gethostname() or not process.isdecimal():
        return False
    try:
        os.kill(int(process), 0)  # which sends no signal
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False


def _advance(tx: Tx, job: Job) -> None:
    kind = kind_of(job.kind)
    if job.stage is None:
        job = jobs.change(tx, job.id, params=to_json(kind.prepare(tx, job)), stage=_PREPARED)
    ahead = kind.stages
    if job.stage and job.stage != _PREPARED:
        last = kind.stage(job.stage)
        ahead = ahead[ahead.index(last) + (not last.repeats) :]
    for stage in ahead:
        if work := stage.plan(tx, job):
            jobs.add_steps(tx, job.id, stage.name, stage.queue, work)
            jobs.expect_claims(tx, job.id)
            jobs.change(tx, job.id, stage=stage.name)
            return
    jobs.end(tx, job.id, State.DONE, result=to_json(kind.summarise(tx, job)))
