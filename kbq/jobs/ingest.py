"""Files and repositories to papers. Each is read once, in order, with checkpoints."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

from kbq.catalog.papers.intake import Intake
from kbq.db import blobs, ingests, jobs
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.errors import InputError, counted, naming_errors
from kbq.formats.papers import READERS, documents, read_papers
from kbq.formats.papers.layouts import Columns
from kbq.formats.papers.source import InputFile
from kbq.jobs.contract import Commit, Context, JobKind, Stage, Work, results_of
from kbq.jobs.ingest_totals import Begun, Checkpoint, FileLayout, HarvestPosition, Totals, summary
from kbq.jobs.parameters import IngestParams, PaperSource, harvested, is_url
from kbq.json_values import from_json, to_json
from kbq.records import Item, Json
from kbq.text import Lines, storable

_FEW_RECORDS = 10
_BATCH_RECORDS = 5000
_BATCH_CHARACTERS = 20_000_000


def staged(tx: Tx, name: str, format_name: str | None = None) -> PaperSource:
    """Copy a file into the database, which is all that workers share with the command."""
    if is_url(name):
        return harvested(name)
    with naming_errors(name), documents.opened(Path(name), format_name) as stream:
        return PaperSource(name=storable(name), blob=blobs.store(tx, stream))


def rehearse(tx: Tx, names: Sequence[str], params: IngestParams) -> tuple[int, Begun]:
    """Load in a transaction that the caller rolls back. Of a repository, one page is read."""
    files = [
        harvested(name) if is_url(name) else PaperSource(name=storable(name)) for name in names
    ]
    job = jobs.add(tx, params.kind, to_json(replace(params, files=files)), embedded=True)
    begun = [(file, Checkpoint.of({})) for file in files]
    for number, (name, (file, checkpoint)) in enumerate(zip(names, begun, strict=True)):
        intake = _intake(job, -number, file)
        with naming_errors(name):
            if file.url:
                for batch in islice(_harvest(file.url, params, None, checkpoint, lambda: None), 1):
                    _store(tx, intake, batch, file, checkpoint)
            else:
                with documents.opened(Path(name), params.format) as stream:
                    for batch in _read(stream, params, checkpoint):
                        _store(tx, intake, batch, file, checkpoint)
            _check_usable(tx, job.id, file, checkpoint)
    return job.id, begun


def begun_by(tx: Tx, job: Job) -> Begun:
    checkpoints = map(Checkpoint.of, results_of(tx, job, _READ))
    return list(zip(_params(job).files, checkpoints, strict=False))


def load_stream(context: Context, name: str, stream: IO[bytes], checkpoint: Checkpoint) -> None:
    """Load a file from its start, within a step of another kind of job."""
    file = PaperSource(name=name)
    intake = Intake(context.job.id, context.step.id, None, True, False, unique=True)
    with context.writing() as tx:
        ingests.forget_lines(tx, context.step.id)
    for batch in _read(stream, IngestParams(), checkpoint):
        with context.writing() as tx:
            _store(tx, intake, batch, file, checkpoint)
            context.lock_job(tx)
    with context.writing() as tx:
        intake.finish(tx)
        ingests.forget_lines(tx, context.step.id)
    with context.db.read() as tx:
        _check_usable(tx, context.job.id, file, checkpoint)


def _params(job: Job) -> IngestParams:
    return from_json(IngestParams, job.params)


def _plan(tx: Tx, job: Job) -> list[Work]:
    """Plan one file at a time, so that the later of two records always wins."""
    waiting = _params(job).files[len(jobs.steps_of(tx, job.id)) :]
    return [Work(to_json(file), blobs.size(tx, file.blob or 0)) for file in waiting[:1]]


def _run(context: Context) -> Commit:
    file, params = from_json(PaperSource, context.step.payload), _params(context.job)
    checkpoint = Checkpoint.of(context.step.result or {})
    with naming_errors(file.name):
        try:
            _load(context, file, params, checkpoint)
        except InputError as error:
            unread = len(params.files) - params.files.index(file) - 1
            rest = f" Not read: {counted(unread, 'file')} after it." if unread else ""
            raise InputError(f"{error}{rest}") from error

    def commit(tx: Tx) -> Json:
        ingests.forget_lines(tx, context.step.id)
        if file.blob:
            blobs.remove(tx, file.blob)
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", day := checkpoint.harvest.day or ""):
            ingests.remember_harvest(tx, ingests.harvest_key(file.url, params.collection), day)
        return checkpoint.stored()

    return commit


def _load(
    context: Context, file: PaperSource, params: IngestParams, checkpoint: Checkpoint
) -> None:
    with context.db.read() as tx:
        if file.blob and context.step.total and not blobs.size(tx, file.blob):
            raise InputError("the stored copy was pruned. Run `kbq ingest` again.")
        key = ingests.harvest_key(file.url, params.collection)
        since = None if params.full else ingests.last_harvest(tx, key)
    stream = blobs.BlobReader(context.db, file.blob or 0)
    if file.url:
        batches = _harvest(file.url, params, since, checkpoint, context.check)
    else:
        batches = _read(io.BufferedReader(stream), params, checkpoint)
    intake = _intake(context.job, context.step.id, file)
    for batch in batches:
        with context.writing() as tx:
            _store(tx, intake, batch, file, checkpoint)
            context.checkpoint(tx, checkpoint.stored(), stream.consumed)
    with context.writing() as tx:
        intake.finish(tx)
    with context.db.read() as tx:
        _check_usable(tx, context.job.id, file, checkpoint, since)


def _intake(job: Job, step_id: int, file: PaperSource) -> Intake:
    # A record that changes during a harvest comes a second time.
    params, unique = _params(job), file.url is None
    return Intake(job.id, step_id, params.collection, params.labels, params.clear_labels, unique)


def _read(stream: IO[bytes], params: IngestParams, checkpoint: Checkpoint) -> Iterator[list[Item]]:
    """Yield the batches that the checkpoint lacks. What stands before any damage is kept."""
    source = InputFile(Lines(stream, params.encoding), Columns(params.map))

    def layout() -> FileLayout:
        is_text = source.format and READERS[source.format].is_text
        guessed = is_text and not params.encoding and not source.lines.encoding.startswith("utf")
        return FileLayout(
            unit=source.unit,
            header=storable(source.header),
            guessed_encoding=source.lines.encoding if guessed else None,
            format=source.format or None,
            system=source.system or None,
            columns=dict(source.fields),
            unread=dict(source.unread),
        )

    batch: list[Item] = []
    characters, damage = 0, None
    try:
        for item in islice(read_papers(source, params.format), checkpoint.totals.items, None):
            batch.append(item)
            characters += len(item.text)
            if len(batch) >= _BATCH_RECORDS or characters >= _BATCH_CHARACTERS:
                checkpoint.layout = layout()
                yield batch
                batch, characters = [], 0
    except InputError as error:
        damage = error
    checkpoint.layout = layout()
    yield batch
    if damage:
        raise damage


def _harvest(
    url: str,
    params: IngestParams,
    since: str | None,
    checkpoint: Checkpoint,
    on_pause: Callable[[], None],
) -> Iterator[list[Item]]:
    from kbq.formats.papers import harvest

    if (token := checkpoint.harvest.token) == "":
        return
    for page in harvest.pages(url, since, token or "", Columns(params.map), on_pause):
        # Every repository takes a day, and the overlap does no harm.
        day = checkpoint.harvest.day or page.date[:10]
        checkpoint.harvest = HarvestPosition(token=page.token, day=day)
        yield page.items


def _store(
    tx: Tx, intake: Intake, batch: list[Item], file: PaperSource, checkpoint: Checkpoint
) -> None:
    outcome = intake.store(tx, batch, checkpoint.layout.unit)
    rejections = [
        replace(rejection, cause=storable(rejection.cause), text=storable(rejection.text))
        for rejection in sorted(outcome.rejections, key=lambda rejection: rejection.line)
    ]
    ingests.add_rejects(tx, intake.job_id, file.name, rejections)
    checkpoint.totals += Totals.of(outcome)


def _check_usable(
    tx: Tx, job_id: int, file: PaperSource, checkpoint: Checkpoint, since: str | None = None
) -> None:
    totals = checkpoint.totals
    if not totals.items and not file.url:  # a repository may have nothing new
        raise InputError("the file has no records.")
    # Nor do a repository's notices of deletion show that its records can be read.
    readable = totals.read - totals.deleted if file.url else totals.items
    # All that a repository has changed since its last harvest may well be a few bad records.
    if totals.rejected == readable > (_FEW_RECORDS if since else 0):
        (first,) = ingests.rejects_of(tx, job_id, 1, file.name)
        place = f"{checkpoint.layout.unit.capitalize()} {first.line:,}"
        raise InputError(f"no record is usable. {place}: {first.cause}.")


_READ = Stage("read", _plan, _run, repeats=True)

KIND = JobKind(
    prepare=lambda _, job: _params(job),
    follows=lambda _tx, _job, earlier: earlier.kind == "ingest",
    stages=[_READ],
    summarise=lambda tx, job: summary(tx, job.id, begun_by(tx, job)),
)
