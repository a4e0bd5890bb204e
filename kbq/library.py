"""A library, for notebooks and scripts."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any, Self

from kbq.errors import ConflictError, KbqError
from kbq.json_values import to_json
from kbq.records import Json
from kbq.results.jobs import JobDetails, State
from kbq.service import Service
from kbq.service.arguments import as_moment
from kbq.service.backend import Listener
from kbq.service.connections import DEFAULT_RATE
from kbq.service.ingest import reading
from kbq.service.review import SHEET_ROWS
from kbq.service.tags import DSPACE_BATCH, DSPACE_FIELD
from kbq.service.training import DEFAULT_MARGIN, DEFAULT_METHOD
from kbq.settings import Settings

FilePath = str | os.PathLike[str]


class Library:
    """The database that the `kbq` command uses.

    Methods return what the command of the same purpose prints with --json, and raise `KbqError`
    where it would fail.

    Args:
        database: A SQLite file or a database URL. Default: KBQ_DATABASE_URL, or else kbq.db.
        scheme: The scheme to work with, if there are several.
        workers: Submit jobs to the workers at KBQ_BROKER_URL, and wait for them unless a method
            is given `wait=False`. Default: run jobs in the calling process.
    """

    def __init__(
        self, database: FilePath | None = None, *, scheme: str | None = None, workers: bool = False
    ) -> None:
        given = {} if database is None else {"KBQ_DATABASE_URL": os.fspath(database)}
        settings = Settings.from_environment({**os.environ, **given})
        if workers and settings.broker_url is None:
            raise ConflictError("Workers need KBQ_BROKER_URL, such as redis://localhost:6379/0.")
        # Further processes would import the caller's script again.
        settings = replace(
            settings, processes=1, broker_url=settings.broker_url if workers else None
        )
        self._service = Service(settings, Listener(warn=warnings.warn))
        self._service.connect()
        self._scheme = scheme or None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._service.close()

    def load_categories(
        self,
        file: FilePath,
        *,
        tagging: str | None = None,
        language: str | None = None,
        encoding: str | None = None,
        yes: bool = False,
    ) -> Json:
        """Load a version of the scheme from a file or a preset. Settings stay unless given.

        A file that retires most of the categories raises `ConflictError`, unless `yes` is set.
        """
        report = self._service.categories.load(
            Path(file),
            scheme=self._scheme,
            tagging=tagging,
            language=language,
            encoding=encoding,
            yes=yes,
        )
        return _json(report)

    def derive_categories(
        self, marc_source: str, *, digits: int | None = None, min_papers: int = 1, yes: bool = False
    ) -> Json:
        """Make a version of the scheme from the papers' own subjects, such as those of "lcsh"."""
        report = self._service.categories.derive(
            self._scheme or marc_source, marc_source, digits=digits, min_papers=min_papers, yes=yes
        )
        return _json(report)

    def set_scheme(
        self,
        *,
        tagging: str | None = None,
        language: str | None = None,
        marc_field: str | None = None,
        marc_source: str | None = None,
        broader: bool | None = None,
        subdivisions: bool | None = None,
    ) -> Json:
        """Change the settings that are given, and return them all. An empty text unsets one."""
        settings = self._service.categories.set(
            scheme=self._scheme,
            tagging=tagging,
            language=language,
            marc_field=marc_field,
            marc_source=marc_source,
            broader=broader,
            subdivisions=subdivisions,
        )
        return _json(settings)

    def categories(self, *, search: str | None = None, limit: int | None = None) -> list[Json]:
        """Return the live categories, or those with a label or a class number that starts so."""
        listed = self._service.categories.listing(scheme=self._scheme, search=search, limit=limit)
        return list(map(_json, listed))

    def set_grouping(self, category: str, grouping: bool | None) -> Json:
        """A grouping heading is never suggested. None leaves it to the scheme's file."""
        return _json(self._service.categories.set_grouping(category, grouping, scheme=self._scheme))

    def load_knowledge(
        self, source: str, path: FilePath, *, all: bool = False, language: str | None = None
    ) -> Json:
        """Load wikipedia, wordnet, freebase or wikidata, and link the categories."""
        return _json(self._service.knowledge.load(source, [Path(path)], all=all, language=language))

    def add_papers(
        self,
        papers: FilePath | Iterable[Mapping[str, Any]],
        *,
        collection: str | None = None,
        labels: bool = True,
        format: str | None = None,
        map: Mapping[str, str | list[str]] | None = None,
        encoding: str | None = None,
        rejects: FilePath | None = None,
        wait: bool = True,
    ) -> Json:
        """Load a file, a folder, an OAI-PMH address, or mappings with id, title and so on.

        With `labels=False`, the categories that the records have are ignored.
        """
        how = reading(
            collection=collection or None, labels=labels, format=format, map=map, encoding=encoding
        )
        ingest, saved = self._service.ingest, None if rejects is None else Path(rejects)
        if isinstance(papers, str | os.PathLike):
            return _job(ingest.files([os.fspath(papers)], how, rejects=saved, wait=wait))
        return _job(ingest.records(papers, how, rejects=saved, wait=wait))

    def add_connection(
        self,
        name: str,
        *,
        kind: str,
        url: FilePath,
        write: bool = False,
        rate: float = DEFAULT_RATE,
    ) -> Json:
        """Connect to a folder, koha, dspace or invenio. It only reads until it may `write`."""
        connections, address = self._service.connections, os.fspath(url)
        return _json(connections.add(name, kind=kind, url=address, write=write, rate=rate))

    def connections(self) -> list[Json]:
        """Return the connections, with the environment variables that hold their secrets."""
        return list(map(_json, self._service.connections.listing()))

    def set_connection(
        self, name: str, *, write: bool | None = None, rate: float | None = None
    ) -> Json:
        """Let a connection write or only read, or change its requests a second."""
        return _json(self._service.connections.set(name, write=write, rate=rate))

    def remove_connection(self, name: str) -> Json:
        """Remove a connection, with its schedules and its journal. Papers and tags stay."""
        return _json(self._service.connections.remove(name))

    def sync(
        self,
        name: str,
        *,
        dry_run: bool = False,
        limit: int | None = None,
        revert: int | None = None,
        full: bool = False,
        yes: bool = False,
        wait: bool = True,
    ) -> Json:
        """Fetch what has changed, tag it with every scheme, and write back."""
        job = self._service.connections.sync(
            name, dry_run=dry_run, limit=limit, revert=revert, full=full, yes=yes, wait=wait
        )
        return _job(job)

    def journal(self, job: int) -> list[Json]:
        """List what a sync wrote, would write or skipped, with each record's former subjects."""
        return list(map(_json, self._service.connections.journal(job)))

    def collections(self) -> list[Json]:
        """Return the collections, with the number of papers in each."""
        return list(map(_json, self._service.papers.collections()))

    def count_tags(
        self, *, by: Sequence[str] = (), collection: str | None = None, category: str | None = None
    ) -> list[Json]:
        """Count the papers with each tag, a cataloguer's too, `by` year, language or collection."""
        counts = self._service.papers.count_tags(
            by=by, scheme=self._scheme, collection=collection, category=category
        )
        return list(map(_json, counts))

    def doubts(self, *, collection: str | None = None, limit: int | None = None) -> list[Json]:
        """List the catalogued records that may have a wrong or missing subject, likeliest first."""
        listed = self._service.doubts.listing(
            scheme=self._scheme, collection=collection, limit=limit, wait=True
        )
        return list(map(_json, listed))

    def rejected_headings(self, *, collection: str | None = None) -> list[Json]:
        """Return the headings that reviewers have rejected, for cataloguers to mend."""
        rejected = self._service.doubts.rejected(scheme=self._scheme, collection=collection)
        return list(map(_json, rejected))

    def delete_papers(
        self, ids: Sequence[str] = (), *, collection: str | None = None, dry_run: bool = False
    ) -> Json:
        """Delete papers for good, by id or DOI, or all of a collection.

        `dry_run` only says what would go.
        """
        return _json(self._service.deleting.papers(ids, collection=collection, dry_run=dry_run))

    def delete_collection(self, name: str, *, dry_run: bool = False) -> Json:
        """Delete a collection's name. Its papers stay."""
        return _json(self._service.deleting.collection(name, dry_run=dry_run))

    def delete_scheme(self, name: str, *, dry_run: bool = False) -> Json:
        """Delete a scheme for good, with its models, tags and decisions. The papers stay."""
        return _json(self._service.deleting.scheme(name, dry_run=dry_run))

    def train(
        self,
        *,
        collection: str | None = None,
        method: str = DEFAULT_METHOD,
        encoder: str | None = None,
        kb: Sequence[str] | None = None,
        seed: int = 0,
        precision: float | None = None,
        recall: float | None = None,
        fields: Sequence[str] | None = None,
        promote: bool = False,
        wait: bool = True,
    ) -> Json:
        """`kb` lists the knowledge bases to use: by default, all that are loaded."""
        job = self._service.training.train(
            scheme=self._scheme,
            collection=collection,
            method=method,
            encoder=encoder,
            kb=kb,
            seed=seed,
            precision=precision,
            recall=recall,
            fields=fields,
            promote=promote,
            wait=wait,
        )
        return _job(job)

    def retrain(
        self,
        *,
        collection: str | None = None,
        all_papers: bool = False,
        margin: float = DEFAULT_MARGIN,
        force: bool = False,
        wait: bool = True,
    ) -> Json:
        """Train a challenger like the active model, and promote it unless it is worse."""
        job = self._service.training.retrain(
            scheme=self._scheme,
            collection=collection,
            all_papers=all_papers,
            margin=margin,
            force=force,
            wait=wait,
        )
        return _job(job)

    def classify(
        self, *, collection: str | None = None, model: int | None = None, wait: bool = True
    ) -> Json:
        """Tag the papers that the model has not tagged yet."""
        tags, scheme = self._service.tags, self._scheme
        return _job(tags.classify(scheme=scheme, collection=collection, model=model, wait=wait))

    def wait(self, job: int, *, timeout: float | None = None) -> Json:
        """Return a job as it is when it has ended, or after `timeout` seconds."""
        return _job(self._service.jobs.wait(job, timeout=timeout))

    def models(self) -> list[Json]:
        """Return the models, oldest first."""
        return list(map(_json, self._service.models.listing(scheme=self._scheme)))

    def compare_models(self, first: int, second: int, *, collection: str | None = None) -> Json:
        """Measure two models on the labelled papers that neither learnt from."""
        return _json(self._service.models.compare(first, second, collection=collection, wait=True))

    def report(self, *, html: FilePath | None = None) -> Json:
        """Say what is automatic and how right, what waits, and what to do next."""
        page = None if html is None else Path(html)
        return _json(self._service.models.report(scheme=self._scheme, html=page))

    def export_model(self, model: int, file: FilePath) -> Json:
        """Write a model, its scheme and its encoder to a file for another library."""
        return _json(self._service.model_files.export(model, Path(file)))

    def import_model(self, file: FilePath) -> Json:
        """Take a model from another library's file, and try it on this one's labels."""
        return _json(self._service.model_files.load(Path(file), scheme=self._scheme))

    def promote(self, model: int) -> Json:
        """Make a model the active one for its scheme."""
        return _json(self._service.models.promote(model))

    def rollback(self) -> Json:
        """Go back to the previous model and its tags. People's decisions stay."""
        return _json(self._service.models.roll_back(scheme=self._scheme))

    def set_precision(
        self, precision: float | None, *, recall: float | None = None, model: int | None = None
    ) -> Json:
        """Change the scheme's precision target, or remove it, without training again."""
        models = self._service.models
        return _json(
            models.set_precision(precision, recall=recall, scheme=self._scheme, model=model)
        )

    def evaluate(self, *, collection: str | None = None, model: int | None = None) -> Json:
        """Measure a model against labelled papers."""
        models, scheme = self._service.models, self._scheme
        return _json(models.evaluate(scheme=scheme, collection=collection, model=model, wait=True))

    def suggest(
        self,
        text: str,
        *,
        model: int | None = None,
        limit: int | None = None,
        threshold: float = 0,
        language: str | None = None,
        explain: bool = False,
        metadata: Mapping[str, str] | None = None,
    ) -> Json:
        """Rank the categories for a text, with their names in `language`. Nothing is stored.

        `metadata` has more of the record, such as `{"title": "Tides", "ddc": "551.46"}`.
        """
        [found] = self._service.suggestions.for_papers(
            [{**(metadata or {}), "abstract": text}],
            scheme=self._scheme,
            model=model,
            limit=limit,
            threshold=threshold,
            language=language,
            explain=explain,
        )
        return _json(found)

    def predictions(
        self, *, collection: str | None = None, model: int | None = None
    ) -> Iterator[Json]:
        """Stream what `kbq export --format jsonl` writes. Decisions outrank the model."""
        tags = self._service.tags
        return tags.stream(scheme=self._scheme, collection=collection, model=model, wait=True)

    def export(
        self,
        output: FilePath,
        *,
        format: str,
        collection: str | None = None,
        model: int | None = None,
        since: datetime | str | None = None,
        field: str = DSPACE_FIELD,
        batch_size: int = DSPACE_BATCH,
        into: FilePath | None = None,
        encoding: str | None = None,
        only_changed: bool = False,
        scheme: str | Sequence[str] | None = None,
        yes: bool = False,
    ) -> Json:
        """Write the tags as csv, jsonl, marcxml, marc or dspace.

        `into` is a fresh export from the catalogue, whose records are written with their tags.
        The last three formats need it. They write the schemes that `scheme` names, or else the
        library's, or else all, and withdraw tags in bulk only with `yes`.
        """
        summary = self._service.tags.export(
            Path(output),
            format=format,
            scheme=scheme or self._scheme,
            collection=collection,
            model=model,
            since=None if since is None else as_moment(since),
            into=None if into is None else Path(into),
            encoding=encoding,
            only_changed=only_changed,
            field=field,
            batch_size=batch_size,
            yes=yes,
            wait=True,
        )
        return _json(summary)

    def export_review(
        self,
        file: FilePath,
        *,
        collection: str | None = None,
        reviewer: str | None = None,
        limit: int | None = SHEET_ROWS,
        audit: int | None = None,
        seed: int | None = None,
        doubts: bool = False,
    ) -> Json:
        """Write the papers that wait for review to a .csv or .xlsx file, the most useful first.

        With `reviewer`, they stay out of others' sheets and pages for two weeks.
        """
        written = self._service.review.export_sheet(
            Path(file),
            scheme=self._scheme,
            collection=collection,
            reviewer=reviewer,
            limit=limit,
            audit=audit,
            doubts=doubts,
            seed=seed,
            wait=True,
        )
        return _json(written)

    def import_review(
        self,
        file: FilePath,
        *,
        reviewer: str | None = None,
        overrule: bool = False,
        encoding: str | None = None,
    ) -> Json:
        """Record the decisions in a sheet. Importing it again changes nothing."""
        recorded = self._service.review.import_sheet(
            Path(file), scheme=self._scheme, reviewer=reviewer, overrule=overrule, encoding=encoding
        )
        return _json(recorded)

    def decide(
        self,
        paper: str,
        tags: Sequence[str],
        *,
        reviewer: str | None = None,
        overrule: bool = False,
    ) -> Json:
        """Confirm a paper's categories, any primary first. An empty list says that none applies."""
        decided = self._service.review.decide(
            paper, tags, scheme=self._scheme, reviewer=reviewer, overrule=overrule
        )
        return _json(decided)

    def undo(self, paper: str, *, reviewer: str | None = None) -> Json:
        """Take back the last decision on a paper. Its story still tells of it."""
        return _json(self._service.review.undo(paper, scheme=self._scheme, reviewer=reviewer))

    def release(self, reviewer: str) -> Json:
        """Let others have the undecided papers of the sheets that were made for a reviewer."""
        return _json(self._service.review.release(reviewer))

    def copy_database(self, url: str) -> Json:
        """Copy this SQLite library into an empty PostgreSQL database, and check the copy."""
        return _json(self._service.operations.copy_database(url))

    def paper(self, paper: str) -> Json:
        """Show a paper by its id or DOI, with its tags, their evidence and their decisions."""
        return _json(self._service.papers.show(paper, scheme=self._scheme))


def _json(result: object) -> Json:
    value: Json = to_json(result)
    return value


def _job(job: JobDetails) -> Json:
    if job.state in (State.FAILED, State.CANCELLED):
        raise KbqError(job.error or f"Job {job.job} was cancelled.")
    return _json(job)
