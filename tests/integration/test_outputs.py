"""Files that kbq writes spare what it reads, and are whole or absent."""

import os
import shutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

import kbq
from tests.support import corpus
from tests.support.catalogues import STARS, as_items, item_id
from tests.support.library import Library, kill_group
from tests.support.servers import eventually

FAULTY = '{"id": "a", "title": "Stars"}\n{"id": "b"}\n'
WRITERS = [
    ("export", "--format", "csv", "--output"),
    ("export", "--format", "dspace", "--into", "items.csv", "--output"),
    ("ingest", "faulty.jsonl", "--rejects"),
    ("ingest", "faulty.jsonl", "--dry-run", "--rejects"),
    ("review", "export"),
    ("report", "--html"),
]


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tagged")
    with Library(folder, f"sqlite:///{folder}/kbq.db") as library:
        library.fill().train("--method", "tfidf-svm")
        library.run("classify")
        library.write("faulty.jsonl", FAULTY)
        rows = ((item_id(number), STARS) for number in range(11))
        library.write("items.csv", as_items(*rows))
    return folder


@pytest.fixture
def tagged(prepared, embedded):
    shutil.copytree(prepared, embedded.folder, dirs_exist_ok=True)
    return embedded


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_no_output_replaces_a_database_by_any_path_or_link(tagged, command):
    folder = tagged.folder
    shutil.copy(folder / "kbq.db", folder / "backup.csv")
    (folder / "here").symlink_to(folder)
    (folder / "hard.csv").hardlink_to(folder / "kbq.db")
    links = {"soft.csv": "kbq.db", "wal.csv": "kbq.db-wal", "shm.csv": "here/kbq.db-shm"}
    for link, target in links.items():
        (folder / link).symlink_to(target)
    direct = [] if command[0] == "review" else ["kbq.db", "here/kbq.db", "kbq.db-wal", "kbq.db-shm"]
    for name in (*links, "hard.csv", "backup.csv", *direct):
        assert "database" in tagged.run(*command, name, status=2).stderr
    assert tagged.ask("status")["papers"] == 72


def test_python_and_a_redirection_spare_the_database_too(tagged):
    database = tagged.folder / "kbq.db"
    with kbq.Library(database) as script, pytest.raises(kbq.KbqError, match="database"):
        script.export(database, format="csv")
    appending = f"import os; os.dup2(os.open({str(database)!r}, os.O_WRONLY | os.O_APPEND), 1)"
    program = ("-c", f"{appending}; from kbq.cli.main import main; main()")
    before = database.read_bytes()
    assert tagged.spawn("export", "--format", "csv", program=program).wait() == 2
    assert database.read_bytes() == before


def test_rejects_replace_no_input(embedded):
    folder = embedded.folder
    for name in ("a.jsonl", "bad-2.jsonl"):
        embedded.write(name, FAULTY)
    (folder / "hard.jsonl").hardlink_to(folder / "a.jsonl")
    (folder / "texts").mkdir()
    embedded.write("texts/one.txt", FAULTY)
    for arguments in (
        ("a.jsonl", "bad-2.jsonl", "--rejects", "bad.jsonl"),
        ("a.jsonl", "--rejects", "hard.jsonl"),
        ("texts", "--rejects", "texts/one.txt"),
    ):
        assert "is read" in embedded.run("ingest", *arguments, status=2).stderr
    assert embedded.ask("status")["papers"] == 0


def test_batches_appear_together_or_not_at_all(tagged):
    (tagged.folder / "tags-2.csv").symlink_to("kbq.db")
    tagged.write("tags.csv", "earlier")
    batches = (*WRITERS[1], "tags.csv", "--batch-size", 10)
    assert "tags-2.csv" in tagged.run(*batches, status=2).stderr
    assert (tagged.folder / "tags.csv").read_text() == "earlier"
    assert not list(tagged.folder.glob(".*"))


_HALF_WRITTEN = """
import pathlib, time
from kbq.output_files import Outputs
with Outputs("output", [], None, print) as outputs, outputs.binary(pathlib.Path("slow.csv")):
    time.sleep(120)
"""


def test_a_partial_file_goes_with_the_next_output_but_not_while_it_is_written(tagged):
    writer = tagged.spawn(program=("-c", _HALF_WRITTEN))
    eventually(lambda: list(tagged.folder.glob(".*.partial")))
    tagged.run(*WRITERS[0], "tags.csv")
    assert len(list(tagged.folder.glob(".*.partial"))) == 1
    kill_group(writer)
    tagged.run(*WRITERS[0], "tags.csv")
    assert not list(tagged.folder.glob(".*.partial"))


def test_exports_to_one_path_at_once_leave_one_whole_file(tagged):
    tagged.ingest(corpus.papers(600, "more", labelled=False))
    tagged.run("classify")
    path, formats = tagged.folder / "tags", ["csv", "jsonl"] * 3

    def export(format, output=path):
        with kbq.Library(tagged.folder / "kbq.db") as script:
            script.export(output, format=format)
        return output.read_bytes()

    whole = {export(format, tagged.folder / format) for format in formats[:2]}
    with ThreadPoolExecutor(len(formats)) as pool:
        assert set(pool.map(export, formats)) <= whole


@pytest.mark.parametrize("command", WRITERS, ids=" ".join)
def test_a_replaced_file_keeps_its_mode_its_owner_and_its_links(tagged, command):
    path = tagged.folder / tagged.write(f"{'long' * 62}.csv", "")
    (tagged.folder / "link.csv").symlink_to(path)
    owner = (1234, 4321) if os.geteuid() == 0 else (os.geteuid(), os.getegid())
    os.chown(path, *owner)
    path.chmod(0o640)
    tagged.run(*command, "link.csv")
    found = path.stat()
    assert (stat.S_IMODE(found.st_mode), found.st_uid, found.st_gid) == (0o640, *owner)
    assert found.st_size


def test_an_output_that_cannot_be_made_is_named(tagged):
    (tagged.folder / "loop").symlink_to("loop")
    for name in ("loop", "nowhere/tags.csv", ".", "kbq.db/tags.csv"):
        assert f"{name}: " in tagged.error("export", "--format", "csv", "--output", name)
