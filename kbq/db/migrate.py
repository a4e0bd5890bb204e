"""Checks and upgrades the schema's version."""

from collections.abc import Callable

from sqlalchemy import inspect, text

from kbq.db.engine import USE_UTF8, Database, Tx, lock_catalog
from kbq.errors import ConflictError
from kbq.locations import MIGRATIONS

_WHOLE_ENCODINGS = ("UTF8", "SQL_ASCII")  # the second stores any bytes


def open_database(url: str) -> Database:
    return make_ready(Database(url))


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
    """Oldest first. Read from the file names, since importing Alembic slows every command."""
    return sorted(path.name.split("_")[0] for path in (MIGRATIONS / "versions").glob("[0-9]*.py"))


def upgrade(db: Database, then: Callable[[Tx], object] | None = None) -> tuple[str | None, str]:
    """Migrates in one transaction, and returns the revisions before and after.

    `then` is called in it too, if an existing library has been migrated.
    """
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    with db.connect() as connection:
        if db.is_sqlite:
            # Altering a table means copying and dropping it, which would cascade to its children.
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            db.begin_sqlite(connection)
        lock_catalog(connection)
        before = _stored_revision(db, connection)
        # One that holds a library already must stay usable.
        if before is None and (fault := encoding_fault(db, connection)):
            raise ConflictError(f"{fault}.")
        config.attributes["connection"] = connection
        command.upgrade(config, "head")
        if then and before not in (None, revisions()[-1]):
            then(connection)
        connection.commit()
    db.close()  # so that the connection without foreign keys is not used again
    return before, revisions()[-1]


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
