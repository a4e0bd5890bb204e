"""Copies a library from SQLite to PostgreSQL."""

import sqlite3
from contextlib import closing

from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, func, select, text

from tests.support import CHECKOUT

MIGRATIONS = CHECKOUT / "migrations"


def copy_to_postgresql(file, url):
    """Into the tables of the file's own revision, whatever kbq declares by now."""
    engine = create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
    with closing(sqlite3.connect(file)) as source, engine.begin() as target:
        source.row_factory = sqlite3.Row
        config = Config(attributes={"connection": target})
        config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, source.execute("SELECT * FROM alembic_version").fetchone()[0])
        last_ids = dict(source.execute("SELECT name, seq FROM sqlite_sequence").fetchall())
        tables = MetaData()
        tables.reflect(target)
        for table in tables.sorted_tables:
            rows = source.execute(f"SELECT * FROM {table.name}").fetchall()
            if rows and table.name != "alembic_version":
                _insert(target, table, rows)
            if (serial := table.autoincrement_column) is not None:
                last = last_ids.get(table.name) or target.scalar(select(func.max(serial))) or 0
                sequence = func.pg_get_serial_sequence(table.name, serial.name)
                target.execute(select(func.setval(sequence, last + 1, False)))
    engine.dispose()


def _insert(target, table, rows):
    """PostgreSQL parses SQLite's values itself, so JSON keeps its nulls and its order of keys."""
    target.execute(text("SET LOCAL TIME ZONE 'UTC'"))
    columns = ", ".join(f'"{name}"' for name in dict(rows[0]))
    with target.connection.cursor().copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
        for row in rows:
            copy.write_row(tuple(row))
