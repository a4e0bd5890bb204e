"""`kbq db copy` moves a SQLite library into PostgreSQL."""

import lzma

import pytest

import kbq
from kbq.db.schema import metadata
from tests.support import corpus
from tests.support.library import Library
from tests.support.release_answers import RELEASED


def test_a_released_library_is_copied_whole_and_goes_on_there(embedded, postgres, monkeypatch):
    embedded.write("kbq.db", lzma.decompress((RELEASED / "format-2.db.xz").read_bytes()))
    embedded.run("db", "upgrade")
    embedded.sql("UPDATE sqlite_sequence SET seq = 500 WHERE name = 'jobs'")
    monkeypatch.setenv("PGPASSWORD", postgres.password)
    monkeypatch.setenv("PGTZ", "Asia/Tokyo")
    url = postgres.new_database().replace(f":{postgres.password}", "")
    copied, moved = embedded.ask("db", "copy", url), Library(embedded.folder, url)
    counts = {name: embedded.sql(f"SELECT count(*) FROM {name}")[0][0] for name in metadata.tables}
    assert copied["rows"] == counts
    scheme = ("--scheme", "subjects")
    for question in (
        ("users", "list"),
        ("models", "list"),
        ("suggest", corpus.TOPICS["astro"], *scheme),
        ("papers", "list", "--search", "comet", *scheme),
    ):
        assert moved.ask(*question) == embedded.ask(*question) != []
    assert moved.export(*scheme) == embedded.export(*scheme)
    assert moved.ingest(corpus.papers(2, "later"), "--collection", "later")["job"] == 501
    moved.run("users", "add", "newcomer", "--role", "reader")
    assert "is not empty" in embedded.error("db", "copy", url)
    assert "in PostgreSQL already" in moved.error("db", "copy", url)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("title = 'a' || char(0) || 'b'", "did not take the table papers"),
        ("title = CAST('ab' AS BLOB)", "table papers differs from the original"),
    ],
)
def test_a_copy_that_is_not_whole_leaves_the_target_empty(embedded, postgres, damage, cause):
    embedded.fill()
    embedded.sql(f"UPDATE papers SET {damage} WHERE id = 3")
    target = Library(embedded.folder, url := postgres.new_database())
    assert cause in embedded.error("db", "copy", url)
    assert target.sql("SELECT * FROM pg_tables WHERE schemaname = 'public'") == []
    embedded.sql("UPDATE papers SET title = 'ab' WHERE id = 3")
    target.run("db", "upgrade")
    with kbq.Library(embedded.folder / "kbq.db") as library:
        copied = library.copy_database(url)
    assert (copied["papers"], postgres.password in str(copied)) == (72, False)


def test_a_copy_says_what_is_wrong_and_shows_no_password(embedded, postgres):
    url = postgres.new_database()
    assert "There is no library" in embedded.error("db", "copy", url)
    embedded.load_scheme()
    assert "postgresql://" in embedded.run("db", "copy", "other.db", status=2).stderr
    for password in ("wrong-secret", "wrong/secret"):
        refusal = embedded.error("db", "copy", url.replace(postgres.password, password))
        assert ("copy's URL" in refusal, "secret" in refusal) == (True, False)
    Library(embedded.folder, url).sql("CREATE TABLE loans (id integer)")
    assert "it has the table loans" in embedded.error("db", "copy", url)
