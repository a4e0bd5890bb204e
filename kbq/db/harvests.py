"""When each repository was last harvested whole."""

import hashlib

from sqlalchemy import delete, select

from kbq.db.bulk import insert_rows
from kbq.db.engine import Tx
from kbq.db.schema import harvests


def key_of(url: str | None, collection: str | None) -> str:
    return hashlib.sha256(f"{collection}\n{url}".encode()).hexdigest()


def forget(tx: Tx, key: str) -> None:
    tx.execute(delete(harvests).where(harvests.c.key == key))


def last_day(tx: Tx, key: str) -> str | None:
    day: str | None = tx.scalar(select(harvests.c.day).where(harvests.c.key == key))
    return day


def remember(tx: Tx, key: str, day: str) -> None:
    insert_rows(tx, harvests, [(key, day)], existing="replace")
