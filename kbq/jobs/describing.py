"""Describes jobs, and finds the failures that no later job has mended."""

import os
from datetime import datetime
from itertools import groupby
from typing import NamedTuple

from kbq.db import jobs
from kbq.db.engine import Tx, now
from kbq.db.jobs import Job, Step
from kbq.jobs import ledger
from kbq.jobs.contract import kind_of
from kbq.json_values import from_json
from kbq.records import Json, match_key
from kbq.results.jobs import (
    Classified,
    Doubted,
    Embedded,
    Ingested,
    JobDetails,
    JobResult,
    JobSummary,
    Proven,
    Retrained,
    StageProgress,
    State,
    Synced,
    TrainedModel,
)

RECENT_JOBS = 200  # how far back a status looks
_RESULTS: dict[str, type[JobResult]] = {
    "ingest": Ingested,
    "doubts": Doubted,
    "embed": Embedded,
    "train": TrainedModel,
    "prove": Proven,
    "classify": Classified,
    "retrain": Retrained,
    "sync": Synced,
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
    by_stage = groupby(jobs.steps_of(tx, job_id), lambda step: step.name)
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
        seconds_left=jobs.seconds_left((moment - began).total_seconds(), progress)
        if running
        else None,
        seconds=round(sum(filter(None, durations)), 3),
        errors=sorted({step.error for step in its_steps if step.error}),
    )


def _seconds(start: datetime | None, end: datetime | None) -> float | None:
    return round(max((end - start).total_seconds(), 0), 3) if start and end else None


class _Task(NamedTuple):
    kind: str
    source: str  # a file, an address or a connection
    scheme: str = ""  # empty if none was named
    collection: str | None = None

    def covers(self, other: "_Task") -> bool:
        return (
            self[:2] == other[:2]
            and other.scheme in ("", self.scheme)
            and self.collection in (None, other.collection)
        )


def unmended_failures(tx: Tx) -> list[JobSummary]:
    """A failure counts until later jobs have done all that it left undone."""
    done, failures = list[_Task](), []
    for stored in jobs.newest(tx, RECENT_JOBS):
        params, job = stored.params, brief(tx, stored)
        if job.state == State.DONE:
            done += _tasks(job.kind, params)
        elif job.state == State.FAILED:
            # An ingest has a step for each file, in order.
            read = len(jobs.steps_of(tx, job.job, State.DONE)) if job.kind == "ingest" else 0
            left = _tasks(job.kind, params)[read:]
            if not all(any(later.covers(task) for later in done) for task in left):
                failures.append(job)
    return failures


def _tasks(kind: str, params: Json) -> list[_Task]:
    if kind == "ingest":
        return [_Task(kind, os.path.normpath(file["name"])) for file in params["files"]]
    if kind == "sync":
        return [_Task(kind, params["connection"])]
    collection = params.get("collection") if kind == "classify" else None
    return [_Task(kind, "", match_key(params.get("scheme") or ""), collection)]
