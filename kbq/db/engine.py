"""Connections, transactions and statements over many rows, alike on SQLite and PostgreSQL."""

import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from copy import copy
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, TypeVar

import orjson
from sqlalchemy import (
    URL,
    BindParameter,
    ColumnElement,
    Connection,
    Dialect,
    Engine,
    Select,
    Table,
    TypeDecorator,
    any_,
    bindparam,
    cast,
    create_engine,
    event,
    exc,
    func,
    literal_column,
    make_url,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.pool import ConnectionPoolEntry
from sqlalchemy.types import NullType

from kbq.errors import KbqError, UnavailableError
from kbq.settings import hide_passwords

Tx: TypeAlias = Connection

_Item = TypeVar("_Item")

_CONNECT_SECONDS = 3
_KEPT_CONNECTIONS = 20  # only a server ever has so many at once
# Its threads bound them. Under a limit, writers that wait for the lock would starve the readers.
_UNLIMITED = -1
_PATIENCE_SECONDS = 600  # for SQLite's lock
_BUSY_SECONDS = 0.25  # of which SQLite itself waits so long at a time, deaf to Ctrl-C
_SILENT_SECONDS = 2
_FRESH_SECONDS = 0.05  # too short for a restart, so a connection used since needs no test
_WAITING = "Waiting for another command or job that is writing to the library. Ctrl-C stops this."
_CATALOG_LOCK = 0x6B6271
_SEQUELS, _USED_AT = "kbq.sequels", "kbq.used_at"
_EACH: Select[Any] = select(literal_column("value"))
_CLOCK = select(func.clock_timestamp())
_LOCK = select(func.pg_advisory_xact_lock(_CATALOG_LOCK))
_SHARED_LOCK = select(func.pg_advisory_xact_lock_shared(_CATALOG_LOCK))
_CREATING = threading.Lock()

USE_UTF8 = "Make a database with `createdb -E UTF8 -T template0`"
# PostgreSQL's refusals that waiting will not mend, by SQLSTATE.
_WAYS_OUT = {
    "42501": "Connect as the database's owner, or grant this role the right.",
    "25006": "This connection may only read. Use the primary server, and a role that may write.",
    "3F000": "Grant this role the use of the schema public, or mend its search_path.",
    "22P05": f"{USE_UTF8}, and restore a backup into it.",
}


class Database:
    def __init__(self, url: str, note: Callable[[str], None] = lambda _: None) -> None:
        """`note` is told when a lock is long in coming."""
        self.url = url
        self.shown_url = hide_passwords(url)
        self._note = note
        self._snapshot: Tx | None = None
        try:
            parsed = make_url(url)
            self.is_sqlite = parsed.get_backend_name() == "sqlite"
            self.engine = _sqlite_engine(parsed) if self.is_sqlite else _postgresql_engine(parsed)
        except (exc.ArgumentError, ValueError):
            raise KbqError(
                "KBQ_DATABASE_URL must look like sqlite:///kbq.db or postgresql://user@host/name."
            ) from None
        self.engine.update_execution_options(on_wait=partial(note, _WAITING))
        if self.is_sqlite:
            event.listen(self.engine, "connect", self._set_up)
        is_path = self.is_sqlite and "uri" not in parsed.query
        self.file = Path(os.path.realpath(parsed.database or "")) if is_path else None
        if file := self.file:
            event.listen(self.engine, "do_connect", lambda *_: _create_privately(file))

    def __eq__(self, other: object) -> bool:
        """A snapshot finds in caches what its database has put there."""
        return isinstance(other, Database) and other.engine is self.engine

    def __hash__(self) -> int:
        return hash(self.engine)

    def read(self) -> AbstractContextManager[Tx]:
        """It sees the database as it was when it began."""
        return nullcontext(self._snapshot) if self._snapshot else self._transaction(None)

    def write(self, patience: float = _PATIENCE_SECONDS) -> AbstractContextManager[Tx]:
        return self._transaction(patience)

    @contextmanager
    def snapshot(self) -> Iterator[Self]:
        """This database, for one thread, with all of its `read`s in one transaction."""
        with self.read() as tx:
            frozen = copy(self)
            frozen._snapshot = tx
            yield frozen

    def close(self) -> None:
        self.engine.dispose()

    def forget_connections(self) -> None:
        """Drops the connections in a forked child, which must not speak on its parent's sockets."""
        self.engine.dispose(close=False)

    @contextmanager
    def connect(self) -> Iterator[Connection]:
        """A connection whose failures are worded for users."""
        try:
            with self.engine.connect() as connection:
                yield connection.execution_options(kbq_database=self)
        except exc.DBAPIError as error:
            if worded := self._worded(error):
                raise worded from error
            raise

    def begin_sqlite(self, connection: Connection, patience: float = _PATIENCE_SECONDS) -> None:
        """A deferred transaction that turned into a writer would fail instead of waiting."""
        self._when_free(partial(connection.exec_driver_sql, "BEGIN IMMEDIATE"), patience)

    @contextmanager
    def _transaction(self, patience: float | None) -> Iterator[Tx]:
        """A reader waits for no writer, and so has no `patience`."""
        with self.connect() as connection:
            if patience is None and not self.is_sqlite:
                connection.execution_options(isolation_level="REPEATABLE READ")
            sequels = connection.info[_SEQUELS] = set[Callable[[Tx], None]]()
            with connection.begin():
                if self.is_sqlite and patience is None:
                    connection.exec_driver_sql("BEGIN")
                    self._when_free(lambda: connection.exec_driver_sql("PRAGMA user_version").all())
                elif self.is_sqlite and patience is not None:
                    self.begin_sqlite(connection, patience)
                yield connection
        for sequel in list(sequels):
            with suppress(KbqError), self.write(patience=0) as tx:
                sequel(tx)

    def _set_up(self, connection: sqlite3.Connection, _: Any) -> None:
        self._when_free(partial(set_up_sqlite, connection))

    def _when_free(self, act: Callable[[], object], patience: float = _PATIENCE_SECONDS) -> None:
        started = time.monotonic()
        may_tell = _may_tell()
        while True:
            try:
                act()
            except (sqlite3.OperationalError, exc.OperationalError) as error:
                cause = getattr(error, "orig", error)
                if getattr(cause, "sqlite_errorcode", 0) & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
            else:
                return
            waited = time.monotonic() - started
            if waited > patience:
                raise KbqError(
                    f"The database {self.shown_url} is locked by another program. "
                    "Let it finish, or stop it, and try again."
                )
            if may_tell and waited > _SILENT_SECONDS:
                may_tell = False
                self._note(_WAITING)
            time.sleep(0.01)  # SQLite refuses at once where two open a new file together

    def _worded(self, error: exc.DBAPIError) -> KbqError | None:
        """Words a database's error for the user. Returns None for a fault of kbq's own."""
        cause = hide_passwords(str(error.orig)).partition("\n")[0].rstrip(".")
        problem = f"Cannot use the database {self.shown_url}: {cause}."
        # The bare class is SQLite's for a file that is no database, or a damaged one.
        is_down = isinstance(error, exc.OperationalError) or type(error) is exc.DatabaseError
        if self.is_sqlite:
            advice = "Check KBQ_DATABASE_URL, the file and the space on its disk."
            return KbqError(f"{problem} {advice}") if is_down else None
        if way_out := _WAYS_OUT.get(getattr(error.orig, "sqlstate", "")):
            return KbqError(f"{problem} {way_out}")
        if is_down or error.connection_invalidated:
            return UnavailableError(f"{problem} Check KBQ_DATABASE_URL and that the server is up.")
        if error.statement is None:  # it never connected
            return KbqError(f"{problem} Check the options in KBQ_DATABASE_URL.")
        return None


def _may_tell() -> bool:
    """Other threads keep leases or answer requests, and mostly wait for their own process."""
    return threading.current_thread() is threading.main_thread()


def another_read(tx: Tx) -> AbstractContextManager[Tx]:
    """A new transaction on the database of one that has ended, or that another thread has."""
    db: Database = tx.get_execution_options()["kbq_database"]
    return db.read()


def after_commit(tx: Tx, sequel: Callable[[Tx], None]) -> None:
    """Run this once in a transaction of its own, unless the database is busy or away by then."""
    tx.info.get(_SEQUELS, set()).add(sequel)


def now(tx: Tx) -> datetime:
    """The database's clock, on which all hosts agree."""
    if tx.dialect.name == "sqlite":
        return datetime.now(UTC)
    moment: datetime = tx.execute(_CLOCK).scalar_one()
    return moment.astimezone(UTC)


def lock_catalog(tx: Tx, *, shared: bool = False) -> None:
    """Be the only writer of papers, schemes and model states until the transaction ends.

    Those who only need them to stay as they are can share the lock.
    """
    if tx.dialect.name == "postgresql":  # SQLite has one writer anyway
        notice = threading.Timer(_SILENT_SECONDS, tx.get_execution_options()["on_wait"])
        if _may_tell():
            notice.start()
        try:
            tx.execute(_SHARED_LOCK if shared else _LOCK)
        finally:
            notice.cancel()


def limit_idling(tx: Tx, seconds: float) -> None:
    """End the transaction if its process freezes, so that its locks do not stall the others."""
    if tx.dialect.name == "postgresql":
        limit = str(round(seconds * 1000))
        tx.execute(select(func.set_config("idle_in_transaction_session_timeout", limit, True)))


def _postgresql_engine(url: URL) -> Engine:
    engine = create_engine(
        url.set(drivername="postgresql+psycopg"),
        pool_use_lifo=True,
        pool_size=_KEPT_CONNECTIONS,
        max_overflow=_UNLIMITED,
        hide_parameters=True,
        connect_args={
            "connect_timeout": _CONNECT_SECONDS,
            "client_encoding": "utf8",
            # Plans suit one batch's parameters and table sizes, which change fast during a load.
            "prepare_threshold": None,
        },
    )

    @event.listens_for(engine, "checkin")
    def note_time(_: object, entry: ConnectionPoolEntry) -> None:
        entry.info[_USED_AT] = time.monotonic()

    @event.listens_for(engine, "checkout")
    def ping_if_idle(connection: DBAPIConnection, entry: ConnectionPoolEntry, _: object) -> None:
        if _USED_AT in entry.info and time.monotonic() - entry.info[_USED_AT] > _FRESH_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except engine.dialect.loaded_dbapi.Error as error:
                raise exc.InvalidatePoolError from error  # which makes the pool connect anew

    return engine


def _sqlite_engine(url: URL) -> Engine:
    if url.database in (None, "", ":memory:"):
        raise KbqError("KBQ_DATABASE_URL must name a file: jobs open more than one connection.")
    if sqlite3.sqlite_version_info < (3, 35):  # for RETURNING
        raise KbqError(f"kbq needs SQLite 3.35 or later. This Python has {sqlite3.sqlite_version}.")
    return create_engine(
        url.set(drivername="sqlite"),
        max_overflow=_UNLIMITED,
        hide_parameters=True,
        connect_args={"timeout": _BUSY_SECONDS, "isolation_level": None},
    )


def _create_privately(file: Path) -> None:
    """SQLite would let everybody read a new file. Its -wal and -shm get the file's own mode."""
    # Closing a file drops the locks that another thread has taken on it in the meantime.
    with _CREATING, suppress(OSError):  # it exists, or SQLite will say what is wrong
        os.close(os.open(file, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600))


def set_up_sqlite(connection: sqlite3.Connection) -> None:
    # Vectors and abstracts waste less of a large page. This only takes effect in a new file.
    connection.execute("PRAGMA page_size = 16384")
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA cache_size = -65536")
    # SQLite's own `lower` knows only ASCII.
    connection.create_function("lower", 1, str.lower, deterministic=True)


def batched(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    remaining = iter(items)
    while batch := list(islice(remaining, size)):
        yield batch


class _Many(TypeDecorator[Iterable[Any]]):
    """A parameter of this type holds several values."""

    impl = NullType
    cache_ok = True

    def process_bind_param(self, value: Iterable[Any] | None, dialect: Dialect) -> object:
        listed = list(value or ())
        return listed if dialect.name == "postgresql" else orjson.dumps(listed).decode()


def among(
    tx: Tx, column: ColumnElement[Any], values: Iterable[Any] | BindParameter[Any]
) -> ColumnElement[bool]:
    """`column IN values` with a single parameter, so there is no limit on their number."""
    if isinstance(values, BindParameter):
        many: BindParameter[Any] = bindparam(values.key, type_=_Many())
    else:
        many = bindparam(None, list(values), _Many())
    if tx.dialect.name == "postgresql":
        return column == any_(cast(many, ARRAY(column.type)))
    return column.in_(_EACH.select_from(func.json_each(many)))


def insert_rows(
    tx: Tx,
    table: Table,
    rows: Sequence[tuple[Any, ...]],
    *,
    existing: Literal["fail", "keep", "replace"] = "fail",
) -> None:
    """Insert tuples of plain values in the table's column order. Keys must not repeat."""
    if not rows:
        return
    names = [column.name for column in table.columns]
    keys = [column.name for column in table.primary_key]
    updates = ", ".join(f"{name} = excluded.{name}" for name in names if name not in keys)
    on_conflict = {
        "fail": "",
        "keep": "ON CONFLICT DO NOTHING",
        "replace": f"ON CONFLICT ({', '.join(keys)}) DO UPDATE SET {updates}",
    }[existing]
    into = f"INSERT INTO {table.name} ({', '.join(names)})"
    if tx.dialect.name == "postgresql":
        kinds = (
            column.type.compile(tx.dialect).partition(" COLLATE")[0] for column in table.columns
        )
        arrays = ", ".join(f"%b::{kind}[]" for kind in kinds)
        by_column = tuple(list(values) for values in zip(*rows, strict=True))
        tx.exec_driver_sql(f"{into} SELECT * FROM unnest({arrays}) {on_conflict}", by_column)
    else:
        marks = ", ".join("?" * len(names))
        tx.exec_driver_sql(f"{into} VALUES ({marks}) {on_conflict}", list(rows))


def to_lines(values: Iterable[str]) -> str:
    """A list as a text column. Cleaned values hold no line breaks."""
    return "\n".join(values)


def from_lines(lines: str) -> list[str]:
    return lines.split("\n") if lines else []
