"""The backups that docs/service.md describes."""

import sqlite3
from contextlib import closing

from tests.support.library import Library


def test_a_restored_library_has_its_tags_and_goes_on_working(library, request, tmp_path):
    library.fill().train()
    library.run("classify")
    library.decide("test-00000", "law")
    url = library.environment["KBQ_DATABASE_URL"]
    if url.startswith("sqlite"):
        with closing(sqlite3.connect(tmp_path / "kbq.db")) as connection:
            connection.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
        copy = f"sqlite:///{tmp_path}/backup.db"
    else:
        postgres = request.getfixturevalue("postgres")
        copy = postgres.new_database()
        postgres.run("pg_dump", "--format=custom", "--file=kbq.dump", url)
        postgres.run("pg_restore", "--no-owner", f"--dbname={copy}", "kbq.dump")
    with Library(tmp_path, copy) as restored:
        assert restored.export() == library.export()
        restored.ingest([{"id": "new", "title": "Gene and cell"}])
        assert restored.ask("retrain")["outcome"] == "promoted"
        assert restored.export()["new"]["categories"] == ["bio"]
