"""What models said about papers. A prediction is current while the paper's text is unchanged."""

from collections.abc import Iterable, Sequence
from itertools import starmap

import orjson
from sqlalchemy import ColumnElement, Executable, delete, exists, func, select

from kbq.db.engine import Tx, among, from_lines, insert_rows, to_lines
from kbq.db.papers import Paper
from kbq.db.schema import papers, predictions
from kbq.db.statements import built_once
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
    return {
        row.paper_id: Prediction(ranking_from(row.ranking), from_lines(row.tags), row.abstention)
        for row in _rows(tx, model_id, hashes)
        if hashes[row.paper_id] == row.content_hash
    }


@built_once
def _rows(tx: Tx, model_id: int, paper_ids: Iterable[int]) -> Executable:
    theirs = among(tx, predictions.c.paper_id, paper_ids)
    return select(predictions).where(predictions.c.model_id == model_id, theirs)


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


def made_by(tx: Tx, model_id: int, paper: Paper) -> int | None:
    """Return the job that stored the paper's prediction, if it has a current one."""
    row = _rows(tx, model_id, [paper.id]).first()
    return row.job_id if row and row.content_hash == paper.content_hash else None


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
