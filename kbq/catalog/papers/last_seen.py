"""Remembers, in its paper's origin, each MARC record's catalogue and its latest 005."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from kbq.db import papers
from kbq.db.papers import Paper
from kbq.records import Record, record_numbers

OUTDATED = "its 005 is older than at an earlier ingest"


def as_known(record: Record, paper: Paper | None) -> Record:
    """An editor fills in an empty 003, and an overlay changes it, within one catalogue."""
    if not record.catalogue:
        return record
    catalogue, revision = _remembered(record, paper)
    if not (record.revision or record_numbers(record.links) or catalogue != record.catalogue):
        return record
    # A date in the future would make every later save look older.
    if record.revision < f"{datetime.now(UTC) + timedelta(days=2):%Y%m%d}":
        revision = max(revision, record.revision)
    origin = (record.origin or {}) | {_key(record): [catalogue, revision]}
    return replace(record, catalogue=catalogue, origin=origin)


def is_outdated(record: Record, paper: Paper) -> bool:
    """Tell whether the catalogue has saved the record again since this copy of it was exported."""
    is_dated = bool(record.catalogue and record.revision)
    return is_dated and record.revision < _remembered(record, paper)[1]


def _remembered(record: Record, paper: Paper | None) -> tuple[str, str]:
    """Look under the record's own key, and then under those of its 001 with any 003."""
    origin = papers.origin_of(paper) if paper else {}
    is_marc, last = record.namespace.partition(" ")[0] == "marc", origin.get("marc", {})
    by_001 = (key for key in origin if key.startswith("marc ") and key.endswith(f" {record.id}"))
    keys = (_key(record), *(by_001 if is_marc else ()))
    if known := [origin[key] for key in keys if key in origin]:
        return known[0][0], max(revision for _, revision in known)
    if is_marc and last.get("001") == record.id:  # it had no 005
        return f"marc {last['003'][:50]}" if "003" in last else "marc", ""
    return record.catalogue or "", ""


def _key(record: Record) -> str:
    return " ".join(next(iter(record_numbers(record.links)), (record.namespace, record.id)))
