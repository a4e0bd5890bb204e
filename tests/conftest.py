import gc
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

from kbq.settings import collect_garbage_seldom, use_one_thread

use_one_thread()
collect_garbage_seldom()

import pytest  # noqa: E402
import stamina  # noqa: E402
from hypothesis import settings  # noqa: E402

from tests.support import reuse, servers  # noqa: E402
from tests.support.library import Library  # noqa: E402
from tests.support.needs import need  # noqa: E402
from tests.support.shared_libraries import prepared  # noqa: E402

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
reuse.compile_each_statement_once()
reuse.migrate_one_empty_file()


def pytest_collection_finish():
    gc.freeze()  # modules and tests stay to the end, so no collection need search them


def pytest_itemcollected(item):
    parameters = item.callspec.params.values() if hasattr(item, "callspec") else ()
    on_postgresql = any(isinstance(value, str) and value == "postgresql" for value in parameters)
    if on_postgresql or {"postgres", "redis", "data", "wordnet"}.intersection(item.fixturenames):
        item.add_marker("external")


@pytest.fixture
def no_back_off():
    with stamina.set_testing(True, attempts=100, cap=True):
        yield


@pytest.fixture(scope="session")
def postgres():
    need("postgresql" not in servers.missing_servers(), "PostgreSQL (Debian: postgresql)")
    server = servers.Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def _migrated(postgres, tmp_path_factory):
    """The name of a database with kbq's empty tables, to be copied."""
    url = postgres.new_database()
    Library(tmp_path_factory.mktemp("migrated"), url).run("db", "upgrade")
    return url.rpartition("/")[2]


@pytest.fixture
def redis():
    need("redis-server" not in servers.missing_servers(), "Redis (Debian: redis-server)")
    server = servers.Redis()
    yield server
    server.stop()


@pytest.fixture
def embedded(tmp_path):
    with Library(tmp_path, f"sqlite:///{tmp_path}/kbq.db") as library:
        yield library


@pytest.fixture(scope="session")
def _with_a_backlog(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backlog")
    prepared(Library(folder, f"sqlite:///{folder}/kbq.db"))
    return folder


@pytest.fixture
def ready(_with_a_backlog, embedded):
    """A copy of one trained library that has papers to review."""
    shutil.copytree(_with_a_backlog, embedded.folder, dirs_exist_ok=True)
    return embedded


@pytest.fixture(params=["sqlite", "postgresql"])
def library(request, tmp_path):
    """Embedded, on each database."""
    if request.param == "sqlite":
        yield request.getfixturevalue("embedded")
        return
    template = request.getfixturevalue("_migrated")
    with Library(tmp_path, request.getfixturevalue("postgres").new_database(template)) as library:
        yield library


@pytest.fixture
def service(tmp_path, postgres, _migrated, redis):
    """With a broker. Tests start the workers that they need."""
    folder = tmp_path / "service"
    folder.mkdir()
    with Library(folder, postgres.new_database(_migrated), redis.url) as library:
        yield library


@pytest.fixture(scope="session")
def data():
    """The public corpora and samples, which are not part of the project."""
    folder = Path(os.environ.get("KBQ_TEST_DATA") or Path(__file__).parents[2] / "shared/data")
    if not folder.is_dir():
        pytest.skip("needs the public data sets; set KBQ_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def wordnet():
    folder = Path("/usr/share/wordnet")
    need(folder.is_dir(), "WordNet (Debian: wordnet-base)")
    return folder


@pytest.fixture(scope="session")
def model_for_catalogues(tmp_path_factory):
    folder = tmp_path_factory.mktemp("catalogue")
    library = Library(folder, f"sqlite:///{folder}/kbq.db")
    library.fill(test=3).train("--method", "tfidf-svm")
    return folder / "kbq.db"


@pytest.fixture
def catalogue(embedded, model_for_catalogues):
    # A plain copy would miss what is still in the write-ahead log.
    with (
        closing(sqlite3.connect(model_for_catalogues)) as source,
        closing(sqlite3.connect(embedded.folder / "kbq.db")) as target,
    ):
        source.backup(target)
    return embedded
