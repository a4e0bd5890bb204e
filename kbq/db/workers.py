"""Which workers are alive, as they report it themselves."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import delete, insert, select

from kbq.db.engine import Tx, now
from kbq.db.schema import workers
from kbq.results.administration import LiveWorker


def check_in(tx: Tx, name: str, queues: Sequence[str], concurrency: int, valid: timedelta) -> None:
    check_out(tx, name)
    row = {"name": name, "queues": queues, "concurrency": concurrency}
    tx.execute(insert(workers).values(alive_until=now(tx) + valid, **row))


def check_out(tx: Tx, name: str) -> None:
    long_gone = workers.c.alive_until < now(tx) - timedelta(days=1)
    tx.execute(delete(workers).where((workers.c.name == name) | long_gone))


def alive(tx: Tx) -> list[LiveWorker]:
    query = select(workers.c.name, workers.c.queues, workers.c.concurrency)
    query = query.where(workers.c.alive_until > now(tx)).order_by(workers.c.name)
    return [LiveWorker(**row._asdict()) for row in tx.execute(query)]
