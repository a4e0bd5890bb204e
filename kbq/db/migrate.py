"""Opens a library: checks and upgrades its tables, or makes them on first use."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from sqlalchemy import NullPool, create_engine, event, inspect, text

from kbq.db.engine import USE_UTF8, Database, Tx, lock_catalog, set_up_sqlite
from kbq.db.schema import metadata
from kbq.errors import ConflictError
from kbq.locations import MIGRATIONS

_WHOLE_ENCODINGS = ("UTF8", "SQL_ASCII")  # the second stores any bytes


def make_ready(db: Database) -> Database:
    """Refuse a database whose schema is not current. A new SQLite file sets itself up."""
    with db.read() as tx:
        revision = _stored_revision(db, tx)
    if revision is None and db.is_sqlite:
        upgrade(db)
    elif revision != revisions()[-1]:
        state = "has no kbq tables yet" if revision is None else "is from an older kbq"
        raise ConflictError(f"The database {db.shown_url} {state}. Run `kbq db upgrade`.")
    return db


def encoding_fault(db: Database, tx: Tx) -> str | None:
    if db.is_sqlite or (encoding := tx.scalar(text("SHOW server_encoding"))) in _WHOLE_ENCODINGS:
        return None
    return f"The database {db.shown_url} is in {encoding}, which lacks most letters. {USE_UTF8}"


def revisions() -> list[str]:
    """Lists the revisions, oldest first, by their files' names, since Alembic is slow to import."""
    return sorted(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def upgrade(db: Database, then: Callable[[Tx], object] | None = None) -> tuple[str | None, str]:
    """Migrates in one transaction, and returns the revisions before and after.

    `then` is called in it too, if an existing library has been migrated.
    """
    with db.connect() as connection:
        if db.is_sqlite:
            # Altering a table means copying and dropping it, which would cascade to its children.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            db.begin_sqlite(connection)
        lock_catalog(connection)
        before = apply(db, connection)
        if then and before not in (None, revisions()[-1]):
            then(connection)
        connection.commit()
    db.close()  # so that the connection without foreign keys is not used again
    return before, revisions()[-1]


def apply(db: Database, tx: Tx) -> str | None:
    """Runs the migrations that are due, and returns the revision before them."""
    from alembic import command
    from alembic.config import Config

    before = _stored_revision(db, tx)
    # One that holds a library already must stay usable.
    if before is None and (fault := encoding_fault(db, tx)):
        raise ConflictError(f"{fault}.")
    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, "head")
    return before


def _stored_revision(db: Database, tx: Tx) -> str | None:
    if not inspect(tx).has_table("alembic_version"):
        return None
    revision: str | None = tx.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision not in revisions():
        raise ConflictError(
            f"The database {db.shown_url} is newer than this program (schema {revision}, "
            f"against {revisions()[-1]}). Upgrade kbq."
        )
    return revision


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
