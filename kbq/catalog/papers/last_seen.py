"""Remembers, in its paper's origin, each MARC record's catalogue and its latest 005."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from kbq.db import papers
from kbq.db.papers import Paper
from kbq.records import BIBLIONUMBER, Record

OUTDATED = "its 005 is older than at an earlier ingest"


def as_known(record: Record, paper: Paper | None) -> Record:
    """Koha's editor fills in an empty 003, and an overlay changes it, within one catalogue."""
    if not (record.catalogue and (record.revision or BIBLIONUMBER in dict(record.links))):
        return record
    catalogue, revision = _remembered(record, paper)
    # A date in the future would make every later save look older.
    if record.revision < f"{datetime.now(UTC) + timedelta(days=2):%Y%m%d}":
        revision = max(revision, record.revision)
    origin = (record.origin or {}) | {_key(record): [catalogue, revision]}
    return replace(record, catalogue=catalogue, origin=origin)


def is_outdated(record: Record, paper: Paper) -> bool:
    """Whether the catalogue has saved the record again since this copy of it was exported."""
    is_dated = bool(record.catalogue and record.revision)
    return is_dated and record.revision < _remembered(record, paper)[1]


def _remembered(record: Record, paper: Paper | None) -> list[str]:
    origin = papers.origin_of(paper) if paper else {}
    return list(origin.get(_key(record), (record.catalogue, "")))


def _key(record: Record) -> str:
    number = dict(record.links).get(BIBLIONUMBER)
    return f"{BIBLIONUMBER} {number}" if number else f"{record.namespace} {record.id}"
