"""Spares the tests what each command would work out anew, with the same result every time."""

from sqlalchemy import Dialect, Engine, event

from kbq.db import migrate


class _Statements(dict):
    """SQLAlchemy's cache of compiled statements, for all engines on one kind of database."""

    def get(self, key, default=None):
        return super().get(self._for_any_engine(key), default)

    def __setitem__(self, key, compiled):
        super().__setitem__(self._for_any_engine(key), compiled)

    @staticmethod
    def _for_any_engine(key):
        return tuple(type(part) if isinstance(part, Dialect) else part for part in key)


def compile_each_statement_once():
    statements = _Statements()

    @event.listens_for(Engine, "engine_connect")
    def share(connection):
        connection.execution_options(compiled_cache=statements)


def migrate_one_empty_file():
    """Later ones get a dump of what the migrations made of it. Any other file is migrated."""
    apply, dump = migrate.apply, []

    def apply_or_restore(db, tx):
        sqlite = tx.connection.driver_connection
        if not db.is_sqlite or sqlite.execute("SELECT 1 FROM sqlite_master").fetchall():
            return apply(db, tx)
        if dump:
            for statement in dump:
                tx.exec_driver_sql(statement)
        else:
            apply(db, tx)
            dump[:] = list(sqlite.iterdump())[1:-1]  # without BEGIN and COMMIT
        return None

    migrate.apply = apply_or_restore
