import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect
from sqlalchemy.exc import IntegrityError

from kbq.db.engine import Database
from kbq.db.schema import metadata
from tests.support.library import Library


def constraints_of(url):
    """What Alembic's comparison leaves out: checks, and the conditions of partial indexes."""
    db = Database(url)
    with db.read() as tx:
        inspector = inspect(tx)
        found = {
            table: (
                sorted(check["sqltext"] for check in inspector.get_check_constraints(table)),
                sorted(
                    (index["name"], [str(value) for value in index["dialect_options"].values()])
                    for index in inspector.get_indexes(table)
                    if "dialect_options" in index
                ),
                inspector.get_pk_constraint(table)["constrained_columns"],
            )
            for table in metadata.tables
        }
    db.close()
    return found


def test_migrations_produce_the_declared_schema(library, request):
    library.run("db", "upgrade")
    url = library.environment["KBQ_DATABASE_URL"]
    db = Database(url)
    with db.read() as tx:
        assert compare_metadata(MigrationContext.configure(tx), metadata) == []
    db.close()

    other = url + "2" if db.is_sqlite else request.getfixturevalue("postgres").new_database()
    declared = Database(other)
    with declared.write() as tx:
        metadata.create_all(tx)
    declared.close()
    assert constraints_of(url) == constraints_of(other)


def test_upgrading_twice_changes_nothing(library):
    library.fill()
    result = library.ask("db", "upgrade")
    assert result["before"] == result["revision"]
    assert library.ask("status")["papers"] == 72


def test_a_server_database_asks_for_an_upgrade(tmp_path, postgres):
    assert "kbq db upgrade" in Library(tmp_path, postgres.new_database()).error("status")


@pytest.mark.parametrize("command", [["status"], ["db", "upgrade"]])
def test_a_database_newer_than_the_program_is_refused(library, command):
    library.run("db", "upgrade")
    library.sql("UPDATE alembic_version SET version_num = '9999'")
    assert "newer than this program" in library.error(*command)


def test_the_database_allows_one_active_model_per_scheme(library):
    library.fill().train("--method", "tfidf-svm")
    library.train("--method", "tfidf-svm")
    with pytest.raises(IntegrityError):
        library.sql("UPDATE models SET state = 'active'")
