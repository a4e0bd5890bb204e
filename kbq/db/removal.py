"""Removes what is no longer needed. The caller decides what that is."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import delete, select, update

from kbq.db.engine import Tx
from kbq.db.schema import (
    blobs,
    embeddings,
    encoders,
    held_out_papers,
    ingested_lines,
    job_steps,
    jobs,
    model_papers,
    models,
    predictions,
    rejects,
)
from kbq.results.jobs import UNFINISHED, State


def remove_model(tx: Tx, model_id: int, blob_id: int) -> int:
    """Its row stays, for the library's history. Returns the number of predictions removed."""
    tx.execute(update(models).where(models.c.id == model_id).values(blob_id=None, encoder_id=None))
    tx.execute(delete(blobs).where(blobs.c.id == blob_id))
    for table in (model_papers, held_out_papers):
        tx.execute(delete(table).where(table.c.model_id == model_id))
    return tx.execute(delete(predictions).where(predictions.c.model_id == model_id)).rowcount


def remove_unused_encoders(tx: Tx, spared: Collection[int]) -> tuple[int, int]:
    """Returns the numbers of encoders and of vectors removed."""
    used = select(models.c.encoder_id).where(models.c.encoder_id.is_not(None))
    unused = encoders.c.id.not_in(used) & encoders.c.id.not_in(spared)
    theirs = embeddings.c.encoder_id.in_(select(encoders.c.id).where(unused))
    vectors = tx.execute(delete(embeddings).where(theirs)).rowcount
    blob_ids = list(tx.scalars(delete(encoders).where(unused).returning(encoders.c.blob_id)))
    tx.execute(delete(blobs).where(blobs.c.id.in_(blob_ids)))
    return len(blob_ids), vectors


def remove_staged_files(tx: Tx, before: datetime) -> int:
    """The input files and the models' parts of jobs that ended badly, and were not retried."""
    given_up = (jobs.c.finished_at < before) & (jobs.c.state != State.DONE)
    theirs = job_steps.c.job_id.in_(select(jobs.c.id).where(given_up))
    params = tx.scalars(select(jobs.c.params).where(given_up))
    holders = [file for some in params for file in some.get("files", ())]
    holders += filter(None, tx.scalars(select(job_steps.c.result).where(theirs)))
    staged = [holder["blob"] for holder in holders if "blob" in holder]
    their_steps = select(job_steps.c.id).where(theirs)
    tx.execute(delete(ingested_lines).where(ingested_lines.c.step_id.in_(their_steps)))
    return tx.execute(delete(blobs).where(blobs.c.id.in_(staged))).rowcount


def remove_job_details(tx: Tx, before: datetime) -> None:
    """A job that is done keeps its result."""
    old = select(jobs.c.id).where(jobs.c.state == State.DONE, jobs.c.finished_at < before)
    for table in (job_steps, rejects):
        tx.execute(delete(table).where(table.c.job_id.in_(old)))


def in_use_by_jobs(tx: Tx, key: str) -> set[int]:
    """The models or the encoders that unfinished jobs have steps for."""
    query = select(job_steps.c.payload).where(
        job_steps.c.state != State.DONE,
        job_steps.c.job_id.in_(select(jobs.c.id).where(jobs.c.state.in_(UNFINISHED))),
    )
    return {payload[key] for payload in tx.scalars(query) if type(payload.get(key)) is int}
