"""Removes rows for good: those no longer needed, and those that a user asks to erase."""

from collections.abc import Collection, Iterator
from datetime import datetime

from sqlalchemy import Column, Table, delete, func, select, update

from kbq.db import uploads
from kbq.db.engine import Tx, among
from kbq.db.papers import BLANK, Condition
from kbq.db.schema import (
    blobs,
    collection_papers,
    collections,
    decisions,
    embeddings,
    encoders,
    examined_papers,
    held_out_papers,
    ingested_lines,
    job_steps,
    jobs,
    learnt_texts,
    metadata,
    model_papers,
    models,
    papers,
    predictions,
    rejects,
    schemes,
    tag_states,
)
from kbq.records import RELEASED
from kbq.results.jobs import UNFINISHED, State

# They are part of a model, whose promise rests on them, and hold nothing of a paper's record.
_OF_MODELS = (model_papers, held_out_papers)
_ERASED = BLANK._replace(deleted=True)._asdict()
_KEPT = ("id", "added_by", "revised_by", "language")  # a promise is proven language by language


def remove_model(tx: Tx, model_id: int, blob_id: int) -> int:
    """Removes all of a model but its row, which is history. Returns how many predictions went."""
    tx.execute(update(models).where(models.c.id == model_id).values(blob_id=None, encoder_id=None))
    tx.execute(delete(blobs).where(blobs.c.id == blob_id))
    for table in (*_OF_MODELS, learnt_texts, examined_papers):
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
    """Remove the inputs and the models' parts of jobs that ended badly, and were not retried."""
    given_up = (jobs.c.finished_at < before) & (jobs.c.state != State.DONE)
    theirs = job_steps.c.job_id.in_(select(jobs.c.id).where(given_up))
    params = tx.scalars(select(jobs.c.params).where(given_up))
    holders = [file for its_params in params for file in its_params.get("files", ())]
    holders += filter(None, tx.scalars(select(job_steps.c.result).where(theirs)))
    staged = [holder["blob"] for holder in holders if holder.get("blob")]
    their_steps = select(job_steps.c.id).where(theirs)
    tx.execute(delete(ingested_lines).where(ingested_lines.c.step_id.in_(their_steps)))
    return tx.execute(delete(blobs).where(blobs.c.id.in_(staged))).rowcount


def remove_job_details(tx: Tx, before: datetime) -> None:
    """A job that is done keeps its result."""
    old = select(jobs.c.id).where(jobs.c.state == State.DONE, jobs.c.finished_at < before)
    for table in (job_steps, rejects):
        tx.execute(delete(table).where(table.c.job_id.in_(old)))


def in_use_by_jobs(tx: Tx, key: str) -> set[int]:
    """Return the models or the encoders that unfinished jobs have steps for."""
    query = select(job_steps.c.payload).where(
        job_steps.c.state != State.DONE,
        job_steps.c.job_id.in_(select(jobs.c.id).where(jobs.c.state.in_(UNFINISHED))),
    )
    return {payload[key] for payload in tx.scalars(query) if type(payload.get(key)) is int}


def members_of(tx: Tx, collection_id: int) -> list[int]:
    """Returns a collection's papers, with those that their source has deleted."""
    own = collection_papers.c.collection_id == collection_id
    return list(tx.scalars(select(collection_papers.c.paper_id).where(own)))


def overlaps(tx: Tx, paper_ids: Collection[int] | None) -> dict[str, int]:
    """Count these papers by collection. None stands for all, deleted ones too."""
    query = select(collections.c.name, func.count()).join(collection_papers)
    if paper_ids is not None:
        query = query.where(among(tx, collection_papers.c.paper_id, paper_ids))
    return dict(tx.execute(query.group_by(collections.c.id).order_by(collections.c.id)).all())


def held_for_papers(tx: Tx, paper_ids: Collection[int]) -> tuple[int, int]:
    """Count the decisions about them, and those that have automatic or confirmed tags."""
    return _held(tx, *(among(tx, table.c.paper_id, paper_ids) for table in (decisions, tag_states)))


def held_for_scheme(tx: Tx, scheme_id: int) -> tuple[int, int]:
    return _held(tx, decisions.c.scheme_id == scheme_id, tag_states.c.scheme_id == scheme_id)


def erase_papers(tx: Tx, paper_ids: Collection[int]) -> None:
    """A blank row stays for each, so that row ids have no gaps and none is used twice."""
    uploads.remove_with_members(tx, among(tx, collection_papers.c.paper_id, paper_ids))
    for column in _referring_to(papers):
        if column.table not in _OF_MODELS:
            _erase(tx, column.table, among(tx, column, paper_ids))
    blank = {name: value for name, value in _ERASED.items() if name not in _KEPT}
    tx.execute(update(papers).where(among(tx, papers.c.id, paper_ids)).values(blank))


def erase_collection(tx: Tx, collection_id: int) -> None:
    uploads.remove_with_members(tx, collection_papers.c.collection_id == collection_id)
    _erase(tx, collections, collections.c.id == collection_id)


def erase_scheme(tx: Tx, scheme_id: int) -> None:
    stored = list(tx.scalars(select(models.c.blob_id).where(models.c.scheme_id == scheme_id)))
    _erase(tx, schemes, schemes.c.id == scheme_id)
    _erase(tx, blobs, blobs.c.id.in_(list(filter(None, stored))))


def _held(tx: Tx, decided: Condition, tagged: Condition) -> tuple[int, int]:
    released = tag_states.c.status.in_(RELEASED) & (tag_states.c.tags != "")
    with_tags = select(func.count(tag_states.c.paper_id.distinct())).where(tagged, released)
    return tx.scalars(select(func.count()).where(decided)).one(), tx.scalars(with_tags).one()


def _erase(tx: Tx, table: Table, which: Condition) -> None:
    for column in _referring_to(table):
        _erase(tx, column.table, column.in_(select(table.c.id).where(which)))
    tx.execute(delete(table).where(which))


def _referring_to(table: Table) -> Iterator[Column[int]]:
    for other in reversed(metadata.sorted_tables):
        if other is not table:
            yield from (key.parent for key in other.foreign_keys if key.column.table is table)
