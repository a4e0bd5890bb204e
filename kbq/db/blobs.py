"""Files in the database, in pieces, since one large value takes several times its size to read."""

import hashlib
import io
from itertools import chain
from typing import IO, Any

from sqlalchemy import delete, insert, select, update

from kbq.db.engine import Database, Tx
from kbq.db.schema import blob_pieces, blobs
from kbq.errors import KbqError

PIECE = 4 << 20


class DamagedBlobError(KbqError):
    pass


def store(tx: Tx, stream: IO[bytes]) -> int:
    """`stream` must be buffered, so that only its last read is short."""
    blob_id: int = tx.scalars(insert(blobs).values(size=0, sha256="").returning(blobs.c.id)).one()
    digest, total = hashlib.sha256(), 0
    for position, data in enumerate(iter(lambda: stream.read(PIECE), b"")):
        tx.execute(insert(blob_pieces), {"blob_id": blob_id, "position": position, "data": data})
        digest.update(data)
        total += len(data)
    stored = update(blobs).where(blobs.c.id == blob_id)
    tx.execute(stored.values(size=total, sha256=digest.hexdigest()))
    return blob_id


def size(tx: Tx, blob_id: int) -> int:
    return int(tx.scalar(select(blobs.c.size).where(blobs.c.id == blob_id)) or 0)


def checksum(tx: Tx, blob_id: int) -> str | None:
    stored: str | None = tx.scalar(select(blobs.c.sha256).where(blobs.c.id == blob_id))
    return stored


def remove(tx: Tx, blob_id: int) -> None:
    tx.execute(delete(blobs).where(blobs.c.id == blob_id))


def read_checked(db: Database, blob_id: int) -> bytes:
    with db.read() as tx:
        expected = checksum(tx, blob_id)
    data = BlobReader(db, blob_id).readall()
    if hashlib.sha256(data).hexdigest() != expected:
        raise DamagedBlobError("its stored bytes do not match their checksum")
    return data


class BlobReader(io.RawIOBase):
    """Reads a piece at a time, and holds no transaction in between."""

    def __init__(self, db: Database, blob_id: int) -> None:
        self._db = db
        self._blob_id = blob_id
        self._position = 0
        self._rest = memoryview(b"")
        self.consumed = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            self._rest = memoryview(self._next_piece())
        length = min(len(buffer), len(self._rest))
        buffer[:length] = self._rest[:length]
        self._rest = self._rest[length:]
        self.consumed += length
        return length

    def readall(self) -> bytes:
        whole = io.BytesIO()  # which, unlike a join, never holds a large model twice
        whole.writelines(chain([self._rest], iter(self._next_piece, b"")))
        return whole.getvalue()

    def _next_piece(self) -> bytes:
        piece = select(blob_pieces.c.data).where(
            blob_pieces.c.blob_id == self._blob_id, blob_pieces.c.position == self._position
        )
        with self._db.read() as tx:
            data: bytes | None = tx.scalar(piece)
        self._position += 1
        return data or b""
