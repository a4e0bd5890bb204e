"""What models said about papers. A prediction is current while the paper's text is unchanged."""

from collections.abc import Iterable, Sequence
from itertools import starmap

import orjson
from sqlalchemy import ColumnElement, delete, exists, func, select

from kbq.db.engine import Tx, among, from_lines, insert_rows, to_lines
from kbq.db.papers import Paper
from kbq.db.schema import papers, predictions
from kbq.records import Prediction, Suggestion


def ranking_text(prediction: Prediction) -> str:
    return as_text(prediction.ranking)


def as_text(with_suggestions: object) -> str:
    return orjson.dumps(with_suggestions, default=_numbers).decode()


def _numbers(suggestion: Suggestion) -> tuple[object, ...]:
    return suggestion[:3] if suggestion.main_score is None else suggestion[:]


def ranking_from(text: str) -> list[Suggestion]:
    return list(starmap(Suggestion, orjson.loads(text)))


def as_rows(
    model_id: int, job_id: int, scored: Iterable[tuple[Paper, Prediction]]
) -> list[tuple[object, ...]]:
    """Prepares rows for `store`, so that this work is done before the write lock is taken."""
    return [
        (
            model_id,
            paper.id,
            paper.content_hash,
            job_id,
            prediction.abstention,
            to_lines(prediction.tags),
            ranking_text(prediction),
        )
        for paper, prediction in scored
    ]


def store(tx: Tx, rows: Sequence[tuple[object, ...]]) -> None:
    insert_rows(tx, predictions, rows, existing="replace")


def current(tx: Tx, model_id: int, wanted: Sequence[Paper]) -> dict[int, Prediction]:
    hashes = {paper.id: paper.content_hash for paper in wanted}
    query = select(predictions).where(
        predictions.c.model_id == model_id, among(tx, predictions.c.paper_id, hashes)
    )
    return {
        row.paper_id: Prediction(ranking_from(row.ranking), from_lines(row.tags), row.abstention)
        for row in tx.execute(query)
        if hashes[row.paper_id] == row.content_hash
    }


def of_papers(tx: Tx, model_id: int, paper_ids: Iterable[int]) -> dict[int, Prediction]:
    """Returns the predictions, stale ones too, which spares reading the papers."""
    query = select(predictions.c.paper_id, predictions.c.ranking, predictions.c.tags).where(
        predictions.c.model_id == model_id, among(tx, predictions.c.paper_id, paper_ids)
    )
    return {
        paper_id: Prediction(ranking_from(ranking), from_lines(tags))
        for paper_id, ranking, tags in tx.execute(query)
    }


def scored(model_id: int) -> ColumnElement[bool]:
    """Papers with a current prediction."""
    return exists().where(
        predictions.c.model_id == model_id,
        predictions.c.paper_id == papers.c.id,
        predictions.c.content_hash == papers.c.content_hash,
    )


def forget(tx: Tx, model_id: int, paper_ids: Iterable[int]) -> None:
    own = predictions.c.model_id == model_id
    tx.execute(delete(predictions).where(own, among(tx, predictions.c.paper_id, paper_ids)))


def made_by(tx: Tx, model_id: int, paper_id: int) -> int | None:
    """The job that stored the prediction."""
    own = (predictions.c.model_id == model_id) & (predictions.c.paper_id == paper_id)
    job_id: int | None = tx.scalar(select(predictions.c.job_id).where(own))
    return job_id


def count_current(tx: Tx, model_id: int) -> int:
    """Only revised papers can have a stale prediction, which spares a join over all of them."""
    of_model = (
        select(func.count()).select_from(predictions).where(predictions.c.model_id == model_id)
    )
    # Not a join, which SQLite would start from the predictions.
    is_stale = exists().where(
        predictions.c.model_id == model_id,
        predictions.c.paper_id == papers.c.id,
        predictions.c.content_hash != papers.c.content_hash,
    )
    stale = (
        select(func.count()).select_from(papers).where(papers.c.revised_by.is_not(None), is_stale)
    )
    return tx.scalars(of_model).one() - tx.scalars(stale).one()
