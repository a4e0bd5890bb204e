"""The files that people have sent from a browser, with what kbq has made of them."""

from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, delete, exists, insert, select, update

from kbq.db.engine import Tx, now
from kbq.db.schema import blobs, collection_papers, collections, uploads
from kbq.records import Json

_upload = uploads.c


class UploadRow(NamedTuple):
    id: int
    name: str
    sent_by: str
    sent_at: datetime
    blob_id: int
    encoding: str | None
    preview: Json
    collection: str | None
    jobs: list[int]
    tagged_blob_id: int | None
    tagged: Json | None


def add(tx: Tx, **values: object) -> UploadRow:
    added = insert(uploads).values(sent_at=now(tx), jobs=[], **values).returning(uploads)
    return UploadRow._make(tx.execute(added).one())


def get(tx: Tx, upload_id: int) -> UploadRow | None:
    row = tx.execute(select(uploads).where(_upload.id == upload_id)).first()
    return UploadRow._make(row) if row else None


def since(tx: Tx, moment: datetime) -> list[UploadRow]:
    """Lists them, newest first."""
    query = select(uploads).where(_upload.sent_at >= moment).order_by(_upload.id.desc())
    return list(map(UploadRow._make, tx.execute(query)))


def change(tx: Tx, upload_id: int, **values: object) -> None:
    tx.execute(update(uploads).where(_upload.id == upload_id).values(values))


def remove(tx: Tx, upload_id: int) -> None:
    _remove(tx, _upload.id == upload_id)


def remove_older(tx: Tx, moment: datetime) -> int:
    return _remove(tx, _upload.sent_at < moment)


def remove_with_members(tx: Tx, members: ColumnElement[bool]) -> None:
    """Removes those whose collection has a row of `collection_papers` that meets the condition."""
    theirs = collection_papers.c.collection_id == collections.c.id
    _remove(tx, exists().where(collections.c.name == _upload.collection, theirs, members))


def _remove(tx: Tx, which: ColumnElement[bool]) -> int:
    removed = delete(uploads).where(which).returning(_upload.blob_id, _upload.tagged_blob_id)
    rows = tx.execute(removed).all()
    tx.execute(delete(blobs).where(blobs.c.id.in_([blob for row in rows for blob in row if blob])))
    return len(rows)
