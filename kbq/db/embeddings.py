"""Encoders and the vectors that they made."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Executable, exists, insert, select, update

from kbq.db.engine import Tx, among, insert_rows, now
from kbq.db.papers import Paper
from kbq.db.schema import embeddings, encoders, papers
from kbq.db.statements import built_once
from kbq.errors import KbqError
from kbq.records import Json


@dataclass(frozen=True)
class EncoderRow:
    """One version of a named encoder.

    Loading or refitting by hand starts a series. The versions that follow by themselves, as the
    library grows, continue it, and a model's retrains never leave it.
    """

    id: int
    kind: str
    settings: Json
    dimensions: int
    library_characters: int
    blob_id: int
    created_at: datetime
    name: str
    series: int  # the id of its first version


def add_encoder(tx: Tx, series: int | None, **values: object) -> int:
    added = insert(encoders).values(created_at=now(tx), series=series or 0, **values)
    encoder_id = int(tx.scalars(added.returning(encoders.c.id)).one())
    if series is None:
        tx.execute(update(encoders).where(encoders.c.id == encoder_id).values(series=encoder_id))
    return encoder_id


def encoder(tx: Tx, encoder_id: int) -> EncoderRow:
    if row := _encoder(tx, encoder_id).first():
        return EncoderRow(*row)
    raise KbqError(f"The encoder {encoder_id} was pruned. Run the command again.")


@built_once
def _encoder(tx: Tx, encoder_id: int) -> Executable:
    return select(encoders).where(encoders.c.id == encoder_id)


def current_encoders(tx: Tx) -> dict[str, EncoderRow]:
    """Return what each name stands for: the newest version in its newest series."""
    return {row.name: row for row in newest_by_series(tx).values()}


def newest_by_series(tx: Tx) -> dict[int, EncoderRow]:
    rows = tx.execute(select(encoders).order_by(encoders.c.series, encoders.c.id))
    return {row.series: EncoderRow(*row) for row in rows}


def lacking(encoder_id: int) -> ColumnElement[bool]:
    """Select the papers with no vector of their present text."""
    return ~exists().where(
        embeddings.c.encoder_id == encoder_id,
        embeddings.c.paper_id == papers.c.id,
        embeddings.c.content_hash == papers.c.content_hash,
    )


def current_vectors(tx: Tx, encoder_id: int, wanted: Sequence[Paper]) -> dict[int, bytes]:
    hashes = {paper.id: paper.content_hash for paper in wanted}
    query = select(embeddings.c.paper_id, embeddings.c.content_hash, embeddings.c.vector).where(
        embeddings.c.encoder_id == encoder_id, among(tx, embeddings.c.paper_id, hashes)
    )
    return {
        paper_id: vector
        for paper_id, content_hash, vector in tx.execute(query)
        if hashes[paper_id] == content_hash
    }


def store_vectors(tx: Tx, encoder_id: int, vectors: Sequence[tuple[Paper, bytes]]) -> None:
    rows = [(encoder_id, paper.id, paper.content_hash, vector) for paper, vector in vectors]
    insert_rows(tx, embeddings, rows, existing="replace")
