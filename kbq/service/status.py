"""The state of the library and of its jobs, at a glance."""

import os
from typing import NamedTuple

from kbq.db import embeddings, entities, jobs, labels, models, papers, predictions, schemes, steps
from kbq.db.engine import Tx, now
from kbq.errors import KbqError
from kbq.jobs import describing, timetable
from kbq.jobs.contract import QUEUES
from kbq.jobs.dispatch import Broker
from kbq.records import Json, match_key
from kbq.results.administration import EncoderStatus, SchemeStatus, Status
from kbq.results.jobs import UNFINISHED, JobSummary, State

_RECENT_JOBS = 200


class _Task(NamedTuple):
    kind: str
    source: str  # a file or an address
    scheme: str = ""  # empty if none was named
    collection: str | None = None

    def covers(self, other: "_Task") -> bool:
        return (
            self[:2] == other[:2]
            and other.scheme in ("", self.scheme)
            and self.collection in (None, other.collection)
        )


def status_of(tx: Tx, database: str, broker: str | None) -> Status:
    total = papers.total(tx)
    recent = describing.listing(tx, _RECENT_JOBS, None, None)
    return Status(
        database=database,
        broker=broker,
        papers=total,
        collections=papers.collection_sizes(tx),
        schemes=[_scheme(tx, row, total) for row in schemes.all_schemes(tx)],
        encoders=[
            EncoderStatus(encoder=kind, version=row.id, dimensions=row.dimensions)
            for kind, row in embeddings.current_encoders(tx).items()
        ],
        entities=entities.counts(tx),
        workers=jobs.live_workers(tx),
        unfinished_jobs=[job for job in recent if job.state in UNFINISHED],
        failed_jobs=unmended_failures(tx),
        overdue_schedules=[one for one in timetable.listing(tx) if one.overdue],
    )


def problems_in(
    state: Status, broker: Broker | None, max_model_age: float | None, max_backlog: int | None
) -> list[str]:
    """What a monitor should raise the alarm for."""
    found = [f"Job {job.job} ({job.kind}) failed." for job in state.failed_jobs]
    found += [f"Schedule {one.schedule} is overdue." for one in state.overdue_schedules]
    if broker:
        served = {queue for worker in state.workers for queue in worker.queues}
        found += [f"No worker serves the queue {queue}." for queue in QUEUES if queue not in served]
        try:
            broker.length(QUEUES[0])
        except KbqError as error:
            found.append(str(error))
    for scheme in state.schemes:
        name, age, backlog = scheme.scheme, scheme.model_age_days, scheme.backlog
        if max_model_age is not None and (age is None or age > max_model_age):
            found.append(f'The scheme "{name}" has no model from the last {max_model_age:g} days.')
        if max_backlog is not None and backlog > max_backlog:
            found.append(f'The scheme "{name}" has a backlog of {backlog:,} papers.')
    return found


def _scheme(tx: Tx, row: schemes.SchemeRow, total: int) -> SchemeStatus:
    model = models.active(tx, row.id)
    classified = predictions.count_current(tx, model.id) if model else 0
    return SchemeStatus(
        scheme=row.name,
        version=row.version,
        categories=schemes.count_live(tx, row.id),
        labelled=labels.count_labelled(tx, row.id),
        model=model.id if model else None,
        model_age_days=round((now(tx) - model.created_at).total_seconds() / 86400, 2)
        if model
        else None,
        classified=classified,
        backlog=total - classified,
    )


def unmended_failures(tx: Tx) -> list[JobSummary]:
    """A failure counts until later jobs have done all that it left undone."""
    done, failures = list[_Task](), []
    for stored in jobs.newest(tx, _RECENT_JOBS):
        params, job = stored.params, describing.brief(tx, stored)
        if job.state == State.DONE:
            done += _tasks(job.kind, params)
        elif job.state == State.FAILED:
            # An ingest has a step for each file, in order.
            read = len(steps.of_job(tx, job.job, State.DONE)) if job.kind == "ingest" else 0
            left = _tasks(job.kind, params)[read:]
            if not all(any(later.covers(task) for later in done) for task in left):
                failures.append(job)
    return failures


def _tasks(kind: str, params: Json) -> list[_Task]:
    if kind == "ingest":
        return [_Task(kind, os.path.normpath(file["name"])) for file in params["files"]]
    collection = params.get("collection") if kind == "classify" else None
    return [_Task(kind, "", match_key(params.get("scheme") or ""), collection)]
