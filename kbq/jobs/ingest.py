"""Files and repositories to papers. Each is read once, in order, with checkpoints."""

import hashlib
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import IO

from kbq.catalog.papers.intake import Intake
from kbq.db import blobs, harvests, jobs, rejects, steps
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.errors import InputError, KbqError, check_choices, counted, naming_errors
from kbq.formats.papers import READERS, reader_for
from kbq.formats.papers.fields import FIELDS, Columns
from kbq.formats.papers.source import Source
from kbq.jobs import ingest_totals
from kbq.jobs.contract import Commit, Context, JobKind, Stage, Work, results_of
from kbq.records import Item, Json
from kbq.settings import hide_passwords
from kbq.text import Lines, storable

_BATCH_RECORDS = 5000
_BATCH_CHARACTERS = 20_000_000


def request(
    *,
    collection: str | None = None,
    format_name: str | None = None,
    mapping: Mapping[str, str] | None = None,
    labels: bool = True,
    clear_labels: bool = False,
    encoding: str | None = None,
    full: bool = False,
) -> Json:
    check_choices("format", [format_name] if format_name else [], READERS)
    check_choices("field", mapping or (), FIELDS)
    return {
        "collection": collection,
        "format": format_name,
        "map": dict(mapping or {}),
        "labels": labels and not clear_labels,
        "clear_labels": clear_labels,
        "encoding": encoding,
        "full": full,
    }


def is_url(name: str) -> bool:
    return bool(re.match(r"(?i)https?://", name))


def harvested(url: str) -> Json:
    if not is_url(url) or hide_passwords(url) != url:
        raise KbqError("An OAI-PMH address starts with http:// or https://, and has no password.")
    return {"name": storable(url), "url": storable(url)}


def staged(tx: Tx, name: str) -> Json:
    """Copy a file into the database, which is all that workers share with the command."""
    if is_url(name):
        return harvested(name)
    with naming_errors(name), Path(name).open("rb") as stream:
        return {"name": storable(name), "blob": blobs.store(tx, stream)}


def rehearse(tx: Tx, names: Sequence[str], params: Json) -> tuple[Job, list[Json]]:
    """Load in a transaction that the caller rolls back. Of a repository, one page is read."""
    files = [harvested(name) if is_url(name) else {"name": storable(name)} for name in names]
    job, outcomes = jobs.add(tx, "ingest", params | {"files": files}, embedded=True), []
    for number, (name, file) in enumerate(zip(names, files, strict=True)):
        totals, intake = ingest_totals.added_up([]), _intake(job, -number, file)
        with naming_errors(name):
            if "url" in file:
                pages = _harvest(file, params, None, totals, lambda: None)
                _store_all(tx, intake, islice(pages, 1), file, totals)
            else:
                with Path(name).open("rb") as stream:
                    _store_all(tx, intake, _read(stream, params, totals), file, totals)
                _check_usable(tx, job.id, file, totals)
        outcomes.append(totals)
    return job, outcomes


def results(tx: Tx, job: Job) -> list[Json]:
    return results_of(tx, job, _READ)


def _plan(tx: Tx, job: Job) -> list[Work]:
    """One file at a time, so that the later of two records always wins."""
    waiting = job.params["files"][len(steps.of_job(tx, job.id)) :]
    return [Work(file, blobs.size(tx, file.get("blob", 0))) for file in waiting[:1]]


def _run(context: Context) -> Commit:
    file, files = context.step.payload, context.job.params["files"]
    totals = context.step.result or ingest_totals.added_up([])
    with naming_errors(file["name"]):
        try:
            (_load_repository if "url" in file else _load_file)(context, file, totals)
        except InputError as error:
            unread = len(files) - files.index(file) - 1
            rest = f" Not read: {counted(unread, 'file')} after it." if unread else ""
            raise InputError(f"{error}{rest}") from error

    def commit(tx: Tx) -> Json:
        rejects.forget_lines(tx, context.step.id)
        if "blob" in file:
            blobs.remove(tx, file["blob"])
        elif re.fullmatch(r"\d{4}-\d\d-\d\d", totals["day"]):
            harvests.remember(tx, _harvest_key(file, context.job.params), totals["day"])
        return totals

    return commit


def _load_file(context: Context, file: Json, totals: Json) -> None:
    with context.db.read() as tx:
        if context.step.total and not blobs.size(tx, file["blob"]):
            raise InputError("the stored copy was pruned. Run `kbq ingest` again.")
    stream = blobs.BlobReader(context.db, file["blob"])
    intake = _intake(context.job, context.step.id, file)
    for batch in _read(io.BufferedReader(stream), context.job.params, totals):
        with context.writing() as tx:
            _store_all(tx, intake, [batch], file, totals)
            context.checkpoint(tx, totals, stream.consumed)
    with context.db.read() as tx:
        _check_usable(tx, context.job.id, file, totals)


def _load_repository(context: Context, file: Json, totals: Json) -> None:
    params = context.job.params
    with context.db.read() as tx:
        since = None if params["full"] else harvests.last_day(tx, _harvest_key(file, params))
    intake = _intake(context.job, context.step.id, file)
    for batch in _harvest(file, params, since, totals, context.check):
        with context.writing() as tx:
            _store_all(tx, intake, [batch], file, totals)
            context.checkpoint(tx, totals, 0)


def _intake(job: Job, step_id: int, file: Json) -> Intake:
    # A record that changes during a harvest comes a second time.
    unique = "url" not in file
    collection, labels, clear = (
        job.params[one] for one in ("collection", "labels", "clear_labels")
    )
    return Intake(job.id, step_id, collection, labels, clear, unique)


def _read(stream: IO[bytes], params: Json, totals: Json) -> Iterator[list[Item]]:
    """The batches that `totals` does not count yet. What stands before any damage is kept."""
    source = Source(Lines(stream, params["encoding"]), Columns(params["map"]))
    reader = reader_for(source.lines, params["format"])
    if reader.is_text and not params["encoding"] and not source.lines.encoding.startswith("utf"):
        totals["guessed_encoding"] = source.lines.encoding
    batch: list[Item] = []
    characters, damage = 0, None
    try:
        for item in islice(reader.read(source), totals["items"], None):
            batch.append(item)
            characters += len(item.text)
            if len(batch) >= _BATCH_RECORDS or characters >= _BATCH_CHARACTERS:
                totals.update(unit=source.unit, header=storable(source.header))
                yield batch
                batch, characters = [], 0
    except InputError as error:
        damage = error
    totals.update(unit=source.unit, header=storable(source.header))
    yield batch
    if damage:
        raise damage


def _harvest(
    file: Json, params: Json, since: str | None, totals: Json, on_pause: Callable[[], None]
) -> Iterator[list[Item]]:
    from kbq.formats.papers import harvest

    if totals.get("token") == "":  # the last page is stored
        return
    columns = Columns(params["map"])
    for page in harvest.pages(file["url"], since, totals.get("token", ""), columns, on_pause):
        totals.update(unit="line", header="", token=page.token)
        # Every repository takes a day, and the overlap does no harm.
        totals.setdefault("day", page.date[:10])
        yield page.items


def _harvest_key(file: Json, params: Json) -> str:
    return hashlib.sha256(f"{params['collection']}\n{file['url']}".encode()).hexdigest()


def _store_all(
    tx: Tx, intake: Intake, batches: Iterable[list[Item]], file: Json, totals: Json
) -> None:
    for batch in batches:
        outcome = intake.store(tx, batch, totals["unit"])
        rejections = [
            replace(one, cause=storable(one.cause), text=storable(one.text))
            for one in sorted(outcome.rejections, key=lambda one: one.line)
        ]
        rejects.add(tx, intake.job_id, file["name"], rejections)
        totals |= ingest_totals.added_up([totals, ingest_totals.of(outcome)])


def _check_usable(tx: Tx, job_id: int, file: Json, totals: Json) -> None:
    if not totals["items"]:
        raise InputError("the file has no records.")
    if totals["items"] == totals["rejected"]:
        (first,) = rejects.of_job(tx, job_id, 1, file["name"])
        place = f"{totals['unit'].capitalize()} {first['line']:,}"
        raise InputError(f"no record is usable. {place}: {first['cause']}.")


_READ = Stage("read", _plan, _run, repeats=True)

KIND = JobKind(
    prepare=lambda _, params: params,
    follows=lambda _tx, _params, earlier: earlier.kind == "ingest",
    stages=[_READ],
    summarise=lambda tx, job: ingest_totals.summary(tx, job, results(tx, job)),
)
