"""A SQLite library that does not exist yet. Only storing something in it makes its file."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import NullPool, create_engine, event

from kbq.db.engine import Database, Tx, set_up_sqlite
from kbq.db.migrate import make_ready
from kbq.db.schema import metadata


class UnstartedDatabase(Database):
    """Reads find it empty until somebody writes."""

    def __init__(self, url: str, file: Path, note: Callable[[str], None]) -> None:
        super().__init__(url, note)
        self._file = file
        self._is_ready = self._is_ours = False
        self._starting = threading.Lock()

    def start(self) -> None:
        """Make the file, to stay even if it is empty."""
        self._make_ready()
        self._is_ours = False

    def close(self) -> None:
        """A first command that failed, or was a dry run, leaves nothing behind."""
        super().close()
        if self._is_ours:
            with suppress(sqlite3.Error, OSError):
                self._remove_if_empty()

    @contextmanager
    def _transaction(self, patience: float | None) -> Iterator[Tx]:
        if patience is None and not self._is_ready and not self._file.exists():
            stand_in = create_engine("sqlite://", poolclass=NullPool)
            event.listen(stand_in, "connect", lambda connection, _: set_up_sqlite(connection))
            with stand_in.begin() as tx:
                metadata.create_all(tx, checkfirst=False)
                yield tx
        else:
            self._make_ready()
            with super()._transaction(patience) as tx:
                yield tx

    def _make_ready(self) -> None:
        with self._starting:
            if not self._is_ready:
                self._is_ours = not self._file.exists()
                with closing(Database(self.url, self._note)) as plain:
                    make_ready(plain)
                self._is_ready = True

    def _remove_if_empty(self) -> None:
        with closing(sqlite3.connect(self._file, timeout=0, isolation_level=None)) as connection:
            rows = " OR ".join(f"EXISTS (SELECT 1 FROM {name})" for name in metadata.tables)
            if connection.execute(f"SELECT {rows}").fetchall()[0][0]:
                return
            # Only the one connection to a file may leave WAL, and this lock keeps others out.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("PRAGMA journal_mode = DELETE")
            connection.execute("BEGIN EXCLUSIVE")
            if not connection.execute(f"SELECT {rows}").fetchall()[0][0]:
                self._file.unlink()
                self._is_ready = self._is_ours = False


def open_library(url: str, note: Callable[[str], None]) -> Database:
    db = Database(url, note)
    if db.file and not os.path.lexists(db.file) and os.access(db.file.parent, os.X_OK):
        return UnstartedDatabase(url, db.file, note)
    return make_ready(db)
