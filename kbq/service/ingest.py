"""Brings papers in, from files, repositories and mappings."""

import json
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby
from pathlib import Path
from typing import Any

from kbq.db import ingests
from kbq.db.engine import Tx
from kbq.errors import ArgumentError, BadInputError, check_choices
from kbq.formats.papers import READERS
from kbq.formats.papers.fields import FIELDS
from kbq.jobs import ingest, ledger
from kbq.jobs.ingest_totals import Begun, summary
from kbq.jobs.parameters import IngestParams
from kbq.output_files import numbered
from kbq.results.jobs import IngestDryRun, JobDetails
from kbq.service import jobs
from kbq.service.arguments import Encoding, Name, checked
from kbq.service.backend import Area
from kbq.text import clean

PAPER_FORMATS = tuple(READERS)
PAPER_FIELDS = tuple(FIELDS)


@checked
def reading(
    *,
    collection: Name | None = None,
    format: str | None = None,
    map: Mapping[str, str | Sequence[str]] | None = None,
    labels: bool = True,
    clear_labels: bool = False,
    encoding: Encoding | None = None,
    full: bool = False,
) -> IngestParams:
    """Say how the methods of `Ingest` are to read papers. `map` gives columns by field."""
    check_choices("format", [format] if format else [], READERS)
    for field in map or ():
        if field not in FIELDS:
            raise ArgumentError(f'"{field}" is not one of {", ".join(FIELDS)}.', "map")
    return IngestParams(
        collection=collection,
        format=format,
        map={field: _columns(given) for field, given in (map or {}).items()},
        labels=labels and not clear_labels,
        clear_labels=clear_labels,
        encoding=encoding,
        full=full,
    )


class Ingest(Area):
    def files(
        self,
        names: Sequence[str],
        how: IngestParams,
        *,
        rejects: Path | None = None,
        wait: bool = False,
    ) -> JobDetails:
        """`names` are files, folders or OAI-PMH addresses. Saving the `rejects` implies `wait`."""
        self._check_rejects(rejects, names)
        return self._run(
            lambda tx: replace(how, files=[ingest.staged(tx, name, how.format) for name in names]),
            rejects,
            wait,
        )

    def dry_run(
        self, names: Sequence[str], how: IngestParams, *, rejects: Path | None = None
    ) -> IngestDryRun:
        """Report what `files` would do. Nothing is stored."""
        self._check_rejects(rejects, names)
        with self._db.write() as tx:
            job_id, begun = ingest.rehearse(tx, names, how)
            ingested = summary(tx, job_id, begun)
            if rejects:
                self._save_rejects(tx, job_id, begun, rejects)
            tx.rollback()
        return IngestDryRun(**vars(ingested))

    def records(
        self,
        papers: Iterable[Mapping[str, Any]],
        how: IngestParams,
        *,
        rejects: Path | None = None,
        wait: bool = False,
    ) -> JobDetails:
        """Load papers from mappings with id, title, abstract and so on."""
        self._check_rejects(rejects, [])
        with tempfile.NamedTemporaryFile("w", encoding="ascii") as spool:
            spool.writelines(json.dumps(dict(paper), default=_plain) + "\n" for paper in papers)
            spool.flush()

            def staged(tx: Tx) -> IngestParams:
                file = replace(ingest.staged(tx, spool.name), name="papers")
                return replace(how, files=[file], format="jsonl")

            return self._run(staged, rejects, wait)

    def _run(
        self, staged: Callable[[Tx], IngestParams], rejects: Path | None, wait: bool
    ) -> JobDetails:
        job = jobs.submit(self._backend, staged, wait=wait or rejects is not None)
        if rejects:
            with self._db.read() as tx:
                begun = ingest.begun_by(tx, ledger.get(tx, job.job))
                self._save_rejects(tx, job.job, begun, rejects)
        return job

    def _save_rejects(self, tx: Tx, job_id: int, begun: Begun, path: Path) -> None:
        """Save rejected records in their own format, so in one file for each source."""
        headers = {source.name: checkpoint.layout.header for source, checkpoint in begun}
        by_file = groupby(ingests.rejects_of(tx, job_id, None), lambda record: record.file)
        files = [[headers[name], *(record.text for record in records)] for name, records in by_file]
        saved = {numbered(path, number): texts for number, texts in enumerate(files or [[]], 1)}
        with self._outputs("rejects", private=True) as outputs:
            for file, texts in saved.items():
                # Without a byte-order mark, Excel takes a table in UTF-8 for a legacy encoding.
                with outputs.text(file, "utf-8-sig" if any(texts[:1]) else "utf-8") as out:
                    out.writelines(f"{text}\n" for text in texts if text)
        for file in saved if files else ():
            self._backend.listener.note(f"Saved the rejected records in {file}.")

    def _check_rejects(self, path: Path | None, names: Sequence[str]) -> None:
        """Refuse unfit names for the rejects' files, for as many as there could be."""
        if path:
            folders = (found for name in names for found in os.walk(name))
            inside = (Path(folder, file) for folder, _, files in folders for file in files)
            outputs = self._outputs("rejects", [*map(Path, names), *inside])
            for number in range(1, max(len(names), 1) + 1):
                outputs.check(numbered(path, number))


def _columns(given: str | Sequence[str]) -> list[str]:
    return [
        clean(str(column)) for column in (given if isinstance(given, list | tuple) else [given])
    ]


def _plain(value: Any) -> Any:
    """Make JSON values of dates and NumPy's values, as a data frame's rows have them."""
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):
        return value.tolist()
    raise BadInputError(f"A paper's fields are texts, dates or lists, not {type(value).__name__}.")
