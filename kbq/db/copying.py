"""Copies a SQLite library into an empty PostgreSQL database, whatever tables the schema has."""

import hashlib
from typing import Any, cast

import psycopg
from sqlalchemy import JSON, Table, Text, func, inspect, select, text

from kbq.db import migrate
from kbq.db.engine import Database, Tx, lock_catalog
from kbq.db.schema import blob_pieces, metadata
from kbq.errors import ConflictError, KbqError

_ROWS_AT_ONCE, _PIECES_AT_ONCE = 2000, 4


def copy_library(source: Tx, target: Database) -> dict[str, int]:
    """Returns each table's number of rows. The target gets all of them, or else stays as it was."""
    copied = {}
    with target.write() as tx:
        lock_catalog(tx)
        _require_empty(target, tx)
        migrate.apply(target, tx)
        tx.execute(text("SET LOCAL TIME ZONE 'UTC'"))  # SQLite's times are in it, and do not say so
        for table in metadata.sorted_tables:
            _copy_rows(source, tx, table)
            _continue_ids(source, tx, table)
        for table in metadata.sorted_tables:
            rows, digest = _fingerprint(source, table)
            if _fingerprint(tx, table) != (rows, digest):
                raise KbqError(
                    f"The copy of the table {table.name} differs from the original, so nothing "
                    "was copied. Go on with the SQLite file, which is unchanged."
                )
            tx.execute(text(f"ANALYZE {table.name}"))
            copied[str(table.name)] = rows
    return copied


def _require_empty(db: Database, tx: Tx) -> None:
    """The empty tables that `kbq db upgrade` makes may be there."""
    for name in inspect(tx).get_table_names():
        table = metadata.tables.get(name)
        if name != "alembic_version" and (table is None or _has_rows(tx, table)):
            raise ConflictError(
                f"The database {db.shown_url} is not empty: it has the table {name}. "
                "Nothing was copied. Make a new one with `createdb -E UTF8 -T template0`."
            )


def _has_rows(tx: Tx, table: Table) -> bool:
    return tx.execute(select(1).select_from(table).limit(1)).first() is not None


def _copy_rows(source: Tx, target: Tx, table: Table) -> None:
    """PostgreSQL parses SQLite's values itself, so JSON keeps its nulls and its order of keys."""
    columns = ", ".join(f'"{column.name}"' for column in table.columns)
    connection = cast(psycopg.Connection[Any], target.connection.driver_connection)
    try:
        with connection.cursor().copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
            for row in source.exec_driver_sql(f"SELECT {columns} FROM {table.name}"):
                copy.write_row(tuple(row))
    except psycopg.Error as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise KbqError(
            f"PostgreSQL did not take the table {table.name}: {cause}. Nothing was copied, and "
            "the SQLite file is unchanged."
        ) from error


def _continue_ids(source: Tx, target: Tx, table: Table) -> None:
    """The id of a job or a model that was deleted is not given out again."""
    if (serial := table.autoincrement_column) is None:
        return
    used = text("SELECT seq FROM sqlite_sequence WHERE name = :name").bindparams(name=table.name)
    last = source.scalar(used) or source.scalar(select(func.max(serial))) or 0
    sequence = func.pg_get_serial_sequence(table.name, serial.name)
    target.execute(select(func.setval(sequence, last + 1, False)))


def _fingerprint(tx: Tx, table: Table) -> tuple[int, int]:
    """Counts the rows, and sums their hashes, since the databases sort text differently."""
    columns = (
        column.cast(Text) if isinstance(column.type, JSON) else column for column in table.columns
    )
    at_once = _PIECES_AT_ONCE if table is blob_pieces else _ROWS_AT_ONCE
    rows = total = 0
    for row in tx.execute(select(*columns).execution_options(yield_per=at_once)):
        digest = hashlib.sha256()
        for value in row:
            data = value if isinstance(value, bytes) else repr(value).encode()
            digest.update(b"%d:%b" % (len(data), data))
        rows, total = rows + 1, total + int.from_bytes(digest.digest())
    return rows, total
