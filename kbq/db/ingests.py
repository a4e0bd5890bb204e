"""What ingests remember: rejected lines, lines that gave a paper, and the last whole harvest."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import delete, insert, select

from kbq.db.engine import Tx, among, insert_rows
from kbq.db.schema import harvests, ingested_lines, rejects
from kbq.records import Rejection
from kbq.results.jobs import RejectedRecord


def add_rejects(tx: Tx, job_id: int, file: str, rejections: Sequence[Rejection]) -> None:
    rows = [
        {
            "job_id": job_id,
            "file": file,
            "line": rejection.line,
            "cause": rejection.cause,
            "text": rejection.text,
        }
        for rejection in rejections
    ]
    if rows:
        tx.execute(insert(rejects), rows)


def rejects_of(
    tx: Tx, job_id: int, limit: int | None, file: str | None = None
) -> list[RejectedRecord]:
    query = select(rejects.c.file, rejects.c.line, rejects.c.cause, rejects.c.text)
    if file is not None:
        query = query.where(rejects.c.file == file)
    query = query.where(rejects.c.job_id == job_id).order_by(rejects.c.id).limit(limit)
    return [RejectedRecord(**row._asdict()) for row in tx.execute(query)]


def lines_seen(tx: Tx, step_id: int, paper_ids: Iterable[int]) -> dict[int, int]:
    seen = ingested_lines.c
    query = select(seen.paper_id, seen.line).where(
        seen.step_id == step_id, among(tx, seen.paper_id, paper_ids)
    )
    return dict(tx.execute(query).all())


def remember_lines(tx: Tx, step_id: int, lines: Mapping[int, int]) -> None:
    rows = [(step_id, paper_id, line) for paper_id, line in lines.items()]
    insert_rows(tx, ingested_lines, rows, existing="keep")


def forget_lines(tx: Tx, step_id: int) -> None:
    tx.execute(delete(ingested_lines).where(ingested_lines.c.step_id == step_id))


def harvest_key(url: str | None, collection: str | None) -> str:
    return hashlib.sha256(f"{collection}\n{url}".encode()).hexdigest()


def forget_harvest(tx: Tx, key: str) -> None:
    tx.execute(delete(harvests).where(harvests.c.key == key))


def last_harvest(tx: Tx, key: str) -> str | None:
    day: str | None = tx.scalar(select(harvests.c.day).where(harvests.c.key == key))
    return day


def remember_harvest(tx: Tx, key: str, day: str) -> None:
    insert_rows(tx, harvests, [(key, day)], existing="replace")
