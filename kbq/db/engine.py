"""Connections and transactions, alike on SQLite and PostgreSQL."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeAlias

from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, make_url, select

from kbq.errors import KbqError, UnavailableError
from kbq.settings import hide_passwords

Tx: TypeAlias = Connection

_CONNECT_SECONDS = 3
_SQLITE_BUSY_SECONDS = 600
_CATALOG_LOCK = 0x6B6271


class Database:
    def __init__(self, url: str) -> None:
        self.url = url
        self.shown_url = hide_passwords(url)
        try:
            parsed = make_url(url)
            self.is_sqlite = parsed.get_backend_name() == "sqlite"
            self.engine = _sqlite_engine(parsed) if self.is_sqlite else _postgresql_engine(parsed)
        except (exc.ArgumentError, ValueError):
            raise KbqError(
                "KBQ_DATABASE_URL must look like sqlite:///kbq.db or postgresql://user@host/name."
            ) from None
        self.file = Path(os.path.realpath(parsed.database or "")) if self.is_sqlite else None

    def read(self) -> AbstractContextManager[Tx]:
        return self._transaction(writes=False)

    def write(self) -> AbstractContextManager[Tx]:
        return self._transaction(writes=True)

    def close(self) -> None:
        self.engine.dispose()

    def forget_connections(self) -> None:
        """For a forked child, which must not speak on its parent's sockets."""
        self.engine.dispose(close=False)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection whose failures are worded for users."""
        try:
            with self.engine.connect() as connection:
                yield connection.execution_options(kbq_database=self)
        except exc.DBAPIError as error:
            if isinstance(error, exc.OperationalError) or error.connection_invalidated:
                raise self._worded(error) from error
            if type(error) is exc.DatabaseError:  # SQLite: not a database, or a damaged one
                raise self._worded(error) from error
            raise

    @contextmanager
    def _transaction(self, *, writes: bool) -> Iterator[Tx]:
        with self.connect() as connection, connection.begin():
            if self.is_sqlite:
                # A deferred transaction that turns into a writer fails instead of waiting.
                connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")
            yield connection

    def _worded(self, error: exc.DBAPIError) -> KbqError:
        cause = hide_passwords(str(error.orig)).partition("\n")[0].rstrip(".")
        problem = f"Cannot use the database {self.shown_url}: {cause}."
        if self.is_sqlite:
            return KbqError(
                f"{problem} Check KBQ_DATABASE_URL, the file and the space on its disk."
            )
        return UnavailableError(f"{problem} Check KBQ_DATABASE_URL and that the server is up.")


def another_read(tx: Tx) -> AbstractContextManager[Tx]:
    """A new transaction on the database of one that has ended, or that another thread has."""
    db: Database = tx.get_execution_options()["kbq_database"]
    return db.read()


def now(tx: Tx) -> datetime:
    """The database's clock, on which all hosts agree."""
    if tx.dialect.name == "sqlite":
        return datetime.now(UTC)
    moment: datetime = tx.execute(select(func.clock_timestamp())).scalar_one()
    return moment.astimezone(UTC)


def lock_catalog(tx: Tx, *, shared: bool = False) -> None:
    """Be the only writer of papers, schemes and model states until the transaction ends.

    Those who only need them to stay as they are can share the lock.
    """
    if tx.dialect.name == "postgresql":  # SQLite has one writer anyway
        lock = func.pg_advisory_xact_lock_shared if shared else func.pg_advisory_xact_lock
        tx.execute(select(lock(_CATALOG_LOCK)))


def limit_idling(tx: Tx, seconds: float) -> None:
    """End the transaction if its process freezes, so that its locks do not stall the others."""
    if tx.dialect.name == "postgresql":
        limit = str(round(seconds * 1000))
        tx.execute(select(func.set_config("idle_in_transaction_session_timeout", limit, True)))


def _postgresql_engine(url: URL) -> Engine:
    return create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_pre_ping=True,
        hide_parameters=True,
        connect_args={
            "connect_timeout": _CONNECT_SECONDS,
            "client_encoding": "utf8",
            # Plans suit one batch's parameters and table sizes, which change fast during a load.
            "prepare_threshold": None,
        },
    )


def _sqlite_engine(url: URL) -> Engine:
    if url.database in (None, "", ":memory:"):
        raise KbqError("KBQ_DATABASE_URL must name a file: jobs open more than one connection.")
    if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
        raise KbqError(f"kbq needs SQLite 3.35 or later. This Python has {sqlite3.sqlite_version}.")
    engine = create_engine(
        url,
        hide_parameters=True,
        connect_args={"timeout": _SQLITE_BUSY_SECONDS, "isolation_level": None},
    )
    event.listen(engine, "connect", _set_up_sqlite)
    return engine


def _set_up_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    # Vectors and abstracts waste less of a large page. This only takes effect in a new file.
    connection.execute("PRAGMA page_size = 16384")
    _switch_to_wal(connection)
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA cache_size = -65536")
    # SQLite's own `lower` knows only ASCII.
    connection.create_function("lower", 1, str.lower, deterministic=True)


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # When two commands open a new file at once, SQLite refuses one without its busy timeout.
    for attempts_left in reversed(range(100)):
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or not attempts_left:
                raise
            time.sleep(0.05)
        else:
            return
