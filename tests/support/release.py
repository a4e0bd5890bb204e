"""Writes libraries in the present format into tests/released, with what kbq says about them.

Run `python -m tests.support.release NAME` once for each released format, and add NAME to
tests/acceptance/test_released.py. Until that release is out, `--replace` writes its files anew.
It needs Redis and the extras `dev` and `neural`.

There are two libraries, since a sync tags every paper with every scheme. NAME has each method and
encoder, and NAME-catalogue has whole records and connections. NAME-model.zip is from the second.
"""

import io
import json
import lzma
import re
import sqlite3
import tempfile
import tomllib
import zipfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import click

from kbq.settings import use_one_thread

use_one_thread()

from kbq.db.schema import metadata  # noqa: E402
from tests.support import (  # noqa: E402
    CHECKOUT,
    release_catalogue,
    release_catalogue_questions,
    release_library,
    release_questions,
    reuse,
)
from tests.support.catalogue_servers import SECRET  # noqa: E402
from tests.support.release_answers import RELEASED, Interview  # noqa: E402
from tests.support.shared_libraries import new_library  # noqa: E402

_FOR_FLOATS = {"id": lzma.FILTER_LZMA2, "preset": 9, "lc": 0, "lp": 2}  # four bytes each
_NO_LONGER_MADE = {"authors"}  # format 2 has it


class Contents:
    """What the fixture holds, since a table or a class that is in none could change unnoticed."""

    def __init__(self):
        self.files, self._tables, self._classes = {}, set(), set()

    def add_library(self, name, library):
        """Returns the library as a test opens it."""
        copy = new_library(library.folder / "reopened")
        with closing(sqlite3.connect(library.folder / "kbq.db")) as db:
            db.execute("UPDATE job_steps SET worker = 'worker' WHERE worker IS NOT NULL")
            db.execute("UPDATE connections SET url = 'set by the test: ' || name")
            db.commit()
            db.execute("VACUUM INTO ?", [str(copy.folder / "kbq.db")])
            self._tables.update(
                table
                for table in metadata.tables
                if db.execute(f"SELECT 1 FROM {table}").fetchall()
            )
            for (blob,) in db.execute("SELECT id FROM blobs").fetchall():
                query = "SELECT data FROM blob_pieces WHERE blob_id = ? ORDER BY position"
                for part in _unzipped(b"".join(data for (data,) in db.execute(query, [blob]))):
                    _require_nothing_private(f"blob {blob} of {name}", part)
                    self._classes.update(
                        map(bytes.decode, re.findall(rb'"\$class": "(.+?)"', part))
                    )
        self.add(f"{name}.db.xz", (copy.folder / "kbq.db").read_bytes())
        return copy

    def add_answers(self, name, interview, **more):
        self.add(f"{name}.json.xz", json.dumps(interview.recorded() | more).encode())

    def add(self, name, content):
        for part in _unzipped(content):
            _require_nothing_private(name, part)
        is_xz = name.endswith(".xz")
        self.files[name] = lzma.compress(content, filters=[_FOR_FLOATS]) if is_xz else content

    def require_everything(self):
        sources = (file.read_text() for file in (CHECKOUT / "kbq").rglob("*.py"))
        classes = {name for source in sources for name in re.findall(r'@stored\("(.+?)"', source)}
        lacking = (classes - _NO_LONGER_MADE - self._classes) | (
            metadata.tables.keys() - self._tables
        )
        assert not lacking, f"these classes or tables are not in the fixture: {sorted(lacking)}"


def _unzipped(content):
    if not content.startswith(b"PK\x03\x04"):
        return [content]
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return [part for name in archive.namelist() for part in _unzipped(archive.read(name))]


def _require_nothing_private(name, content):
    for private in (
        SECRET,
        *(f"{path}/" for path in (tempfile.gettempdir(), CHECKOUT, Path.home())),
    ):
        assert private.encode() not in content, f"{name} has {private}"


def add_methods(contents, name, scratch):
    library = new_library(scratch / "methods")
    headers, unfinished = release_library.fill(library)
    interview = Interview(contents.add_library(name, library))
    release_questions.ask_all(interview, headers, unfinished)
    contents.add_answers(name, interview)


def add_catalogue(contents, name, scratch):
    library = new_library(scratch / "catalogue")
    outside, jobs = release_catalogue.fill(library)
    interview = Interview(contents.add_library(f"{name}-catalogue", library))
    with release_catalogue.reconnected(interview.library, outside):
        release_catalogue_questions.ask_all(interview, jobs)
    contents.add_answers(f"{name}-catalogue", interview, outside=outside, jobs=jobs)

    model = (library.folder / "model.zip").read_bytes()
    interview = Interview(new_library(scratch / "new"))
    interview.library.write("model.zip", model)
    release_catalogue_questions.import_the_model(interview)
    contents.add(f"{name}-model.zip", model)
    contents.add_answers(f"{name}-model", interview)


@click.command()
@click.argument("name")
@click.option("--replace", is_flag=True)
def write(name, replace):
    if (RELEASED / f"{name}.db.xz").exists() and not replace:
        raise click.ClickException(f"{name} exists. If it has not been released, use --replace.")
    declared = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]["version"]
    if version("kbq") != declared:
        raise click.ClickException(f"The model file would say {version('kbq')}. Install kbq again.")
    reuse.compile_each_statement_once()
    contents = Contents()
    with tempfile.TemporaryDirectory() as scratch:
        add_catalogue(contents, name, Path(scratch))
        add_methods(contents, name, Path(scratch))
    contents.require_everything()
    for file, content in contents.files.items():
        (RELEASED / file).write_bytes(content)


if __name__ == "__main__":
    write()
