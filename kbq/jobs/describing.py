"""Describes jobs."""

from datetime import datetime
from itertools import groupby

from kbq.db import jobs, steps
from kbq.db.engine import Tx, now
from kbq.db.jobs import Job
from kbq.db.steps import Step
from kbq.jobs import ledger
from kbq.jobs.contract import kind_of
from kbq.json_values import from_json
from kbq.results.jobs import (
    Classified,
    Embedded,
    Ingested,
    JobDetails,
    JobResult,
    JobSummary,
    Retrained,
    StageProgress,
    State,
    TrainedModel,
)

_RESULTS: dict[str, type[JobResult]] = {
    "ingest": Ingested,
    "embed": Embedded,
    "train": TrainedModel,
    "classify": Classified,
    "retrain": Retrained,
}


def listing(tx: Tx, limit: int | None, state: str | None, after: int | None) -> list[JobSummary]:
    described = (brief(tx, job) for job in jobs.newest(tx, None if state else limit, after))
    return [job for job in described if state in (None, job.state)][:limit]


def show(tx: Tx, job_id: int) -> JobDetails:
    job = ledger.get(tx, job_id)
    result: JobResult | None = None
    if job.result:
        result = from_json(_RESULTS[job.kind], job.result)
    elif job.stage is not None and not job.unfinished:
        result = kind_of(job.kind).summarise(tx, job)
    return JobDetails(
        **vars(brief(tx, job)),
        result=result,
        params=job.params,
        waiting_for=ledger.waiting_for(tx, job),
        stages=stages(tx, job_id),
    )


def stages(tx: Tx, job_id: int) -> list[StageProgress]:
    by_stage = groupby(steps.of_job(tx, job_id), lambda step: step.name)
    return [_stage(name, list(its_steps), now(tx)) for name, its_steps in by_stage]


def brief(tx: Tx, job: Job) -> JobSummary:
    state = ledger.state_of(tx, job)
    end = now(tx) if state == State.RUNNING else job.finished_at
    return JobSummary(
        job=job.id,
        kind=job.kind,
        state=state,
        error=job.error if state == job.state else ledger.ABANDONED,
        created_at=job.created_at,
        started_at=job.started_at,
        finished_at=job.finished_at,
        seconds=_seconds(job.started_at, end),
    )


def _stage(name: str, its_steps: list[Step], moment: datetime) -> StageProgress:
    durations = (
        _seconds(step.started_at, step.finished_at or min(step.lease_until or moment, moment))
        for step in its_steps
        if step.state != State.QUEUED
    )
    progress = sum(s.done for s in its_steps) / max(sum(s.total for s in its_steps), 1)
    running = [
        s for s in its_steps if s.state == State.RUNNING and (s.lease_until or moment) >= moment
    ]
    began = min((step.started_at for step in its_steps if step.started_at), default=moment)
    return StageProgress(
        stage=name,
        queue=its_steps[0].queue,
        steps=len(its_steps),
        steps_done=sum(step.state == State.DONE for step in its_steps),
        attempts=sum(step.attempt for step in its_steps),
        progress=progress,
        phase=running[0].phase if running else None,
        seconds_left=steps.seconds_left((moment - began).total_seconds(), progress)
        if running
        else None,
        seconds=round(sum(filter(None, durations)), 3),
        errors=sorted({step.error for step in its_steps if step.error}),
    )


def _seconds(start: datetime | None, end: datetime | None) -> float | None:
    return round(max((end - start).total_seconds(), 0), 3) if start and end else None
