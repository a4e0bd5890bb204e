"""Facts by their subject, in a scratch file: RDF may give its statements in any order."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from itertools import groupby
from operator import itemgetter
from typing import TypeAlias

import orjson

from kbq.errors import InputError

Fact: TypeAlias = tuple[str, str, str | None]  # a role, a value and its tag; None for a resource


class FactStore:
    def __init__(self, scratch: sqlite3.Connection) -> None:
        self._scratch = scratch
        scratch.execute("CREATE TABLE facts (subject TEXT, facts BLOB)")
        scratch.execute("CREATE INDEX by_subject ON facts (subject)")

    def add(self, by_subject: Mapping[str, list[Fact]]) -> None:
        rows = ((subject, orjson.dumps(facts)) for subject, facts in by_subject.items())
        self._scratch.executemany("INSERT INTO facts VALUES (?, ?)", rows)

    def of(self, subject: str) -> list[Fact]:
        rows = self._scratch.execute("SELECT facts FROM facts WHERE subject = ?", (subject,))
        return [fact for (facts,) in rows for fact in orjson.loads(facts)]

    def __iter__(self) -> Iterator[tuple[str, list[Fact]]]:
        rows = self._scratch.execute("SELECT subject, facts FROM facts ORDER BY subject")
        for subject, its_rows in groupby(rows, itemgetter(0)):
            yield subject, [fact for _, facts in its_rows for fact in orjson.loads(facts)]


@contextmanager
def scratch_store() -> Iterator[FactStore]:
    # SQLite keeps a database without a name in its cache, and the overflow in a temporary file.
    try:
        with closing(sqlite3.connect("")) as scratch:
            scratch.execute("PRAGMA cache_size = -16384")
            yield FactStore(scratch)
    except sqlite3.OperationalError as error:
        raise InputError(
            f"it cannot be sorted in the temporary folder: {error}. "
            "Make room there, or set TMPDIR to another."
        ) from error
