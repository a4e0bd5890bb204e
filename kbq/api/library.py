"""A library, for notebooks and scripts."""

import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any, Self

from threadpoolctl import threadpool_limits

from kbq.catalog.knowledge import loading
from kbq.catalog.models import evaluation, scoring
from kbq.catalog.schemes import categories
from kbq.catalog.tagging import export
from kbq.db.engine import Tx
from kbq.db.jobs import State
from kbq.db.migrate import open_database
from kbq.errors import KbqError, check_choices
from kbq.formats.schemes import read_scheme
from kbq.formats.tags import tag_files
from kbq.jobs import ingest, ledger, local, reports, train
from kbq.learning.methods import DEFAULT_METHOD
from kbq.records import SOURCES, Json
from kbq.settings import Settings

FilePath = str | os.PathLike[str]


class Library:
    """The database that the `kbq` command uses, with jobs run in the calling process.

    Methods return what the command of the same purpose prints with --json, and raise `KbqError`
    where it would fail.

    Args:
        database: A SQLite file or a database URL. Default: KBQ_DATABASE_URL, or else kbq.db.
        scheme: The scheme to work with, if there are several.
    """

    def __init__(self, database: FilePath | None = None, *, scheme: str | None = None) -> None:
        given = {} if database is None else {"KBQ_DATABASE_URL": os.fspath(database)}
        # Further processes would import the caller's script again.
        self._settings = replace(Settings.from_environment({**os.environ, **given}), processes=1)
        self._db = open_database(self._settings.database_url)
        self._scheme = scheme

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def load_categories(self, file: FilePath) -> Json:
        """Load a version of the scheme from a file or a preset."""
        given = read_scheme(Path(file))
        with self._db.write() as tx:
            return categories.load(tx, self._scheme, given)

    def load_knowledge(self, source: str, path: FilePath) -> Json:
        """Load wikipedia, wordnet, freebase or wikidata, and link the categories."""
        check_choices("knowledge base", [source], SOURCES)
        return loading.load(self._db, source, [Path(path)], everything=False, language="en")

    def add_papers(
        self, papers: FilePath | Iterable[Mapping[str, Any]], *, collection: str | None = None
    ) -> Json:
        """From a file, an OAI-PMH address, or mappings with id, title, abstract and so on."""
        params = ingest.request(collection=collection)
        if isinstance(papers, str | os.PathLike):
            with self._db.write() as tx:
                files = [ingest.staged(tx, os.fspath(papers))]
                job_id = _submit(tx, "ingest", params | {"files": files})
            return self._finish(job_id)
        with tempfile.NamedTemporaryFile("w", encoding="ascii") as spool:
            spool.writelines(json.dumps(dict(paper), default=_plain) + "\n" for paper in papers)
            spool.flush()
            with self._db.write() as tx:
                files = [ingest.staged(tx, spool.name) | {"name": "papers"}]
                job_id = _submit(tx, "ingest", params | {"files": files, "format": "jsonl"})
        return self._finish(job_id)

    def train(
        self,
        *,
        collection: str | None = None,
        method: str = DEFAULT_METHOD,
        encoder: str | None = None,
        kb: Sequence[str] | None = None,
        seed: int = 0,
        precision: float | None = None,
        promote: bool = False,
    ) -> Json:
        """`kb` lists the knowledge bases to use: by default, all that are loaded."""
        params = train.request(
            scheme=self._scheme,
            collection=collection,
            method=method,
            encoder=encoder,
            kb=[kb] if isinstance(kb, str) else kb,
            seed=seed,
            precision=precision,
            promote=promote,
        )
        return self._run("train", params)

    def classify(self, *, collection: str | None = None, model: int | None = None) -> Json:
        """Tag the papers that the model has not tagged yet."""
        params = {"scheme": self._scheme, "collection": collection, "model": model}
        return self._run("classify", params)

    def evaluate(self, *, collection: str | None = None, model: int | None = None) -> Json:
        """Measure a model against labelled papers."""
        return evaluation.evaluate(self._db, self._scheme, model, collection)

    def suggest(self, text: str, *, model: int | None = None, explain: bool = False) -> Json:
        """Rank the categories for a text. Nothing is stored."""
        return scoring.suggest(self._db, self._scheme, model, text, explained=explain)

    def predictions(
        self, *, collection: str | None = None, model: int | None = None
    ) -> Iterator[Json]:
        """Stream what `kbq export --format jsonl` writes. Decisions outrank the model."""
        with self._db.read() as tx:
            tags = export.prepare(tx, self._scheme, model, collection)
            yield from map(tag_files.as_json, tags.tagged)

    def _run(self, kind: str, params: Json) -> Json:
        with self._db.write() as tx:
            job_id = _submit(tx, kind, params)
        return self._finish(job_id)

    def _finish(self, job_id: int) -> Json:
        with threadpool_limits(1):  # as in the command, so that both make the same model
            local.run_job(self._db, self._settings, job_id)
        with self._db.read() as tx:
            job = reports.show(tx, job_id)
        if job["state"] != State.DONE:
            raise KbqError(job["error"] or f"Job {job_id} was cancelled.")
        return job


def _submit(tx: Tx, kind: str, params: Json) -> int:
    return ledger.submit(tx, kind, params, embedded=True).id


def _plain(value: Any) -> Any:
    """Dates and NumPy's values, as a data frame's rows have them."""
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise KbqError(f"A paper's fields are texts, dates or lists, not {type(value).__name__}.")
