"""The hashes of what an imported model learnt from, and the papers compared with them."""

from collections.abc import Iterable, Sequence

from sqlalchemy import ColumnElement, exists, select

from kbq.db.engine import Tx, among, insert_rows
from kbq.db.papers import Paper
from kbq.db.schema import examined_papers, learnt_texts, papers


def add(tx: Tx, model_id: int, hashes: Iterable[int]) -> None:
    insert_rows(tx, learnt_texts, [(model_id, hashed) for hashed in hashes])


def of_model(tx: Tx, model_id: int, only: Iterable[int] | None = None) -> set[int]:
    query = select(learnt_texts.c.hash).where(learnt_texts.c.model_id == model_id)
    return set(
        tx.scalars(query if only is None else query.where(among(tx, learnt_texts.c.hash, only)))
    )


def unexamined(model_id: int) -> ColumnElement[bool]:
    """Selects the papers whose present text has not been compared with the model's hashes."""
    examined = examined_papers.c
    return ~exists().where(
        examined.model_id == model_id,
        examined.paper_id == papers.c.id,
        examined.content_hash == papers.c.content_hash,
    )


def mark_examined(tx: Tx, model_id: int, page: Sequence[Paper]) -> None:
    rows = [(model_id, paper.id, paper.content_hash) for paper in page]
    insert_rows(tx, examined_papers, rows, existing="replace")
