"""Fetches what has changed in a catalogue, tags it with every scheme, and writes the tags back."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from itertools import islice
from shlex import quote
from typing import Protocol

from kbq.catalog.syncing import connections
from kbq.db import jobs, journal, models, schemes
from kbq.db.connections import ConnectionRow
from kbq.db.engine import Tx
from kbq.db.jobs import Job
from kbq.db.journal import Line, Outcome
from kbq.db.models import ModelRow
from kbq.errors import ConflictError, NotFoundError, counted, first_few
from kbq.jobs import classify, prove, sync_catalogue, sync_folder
from kbq.jobs.contract import PERMILLE, Commit, Context, JobKind, Stage, Work, results_of
from kbq.jobs.ingest_totals import Totals
from kbq.jobs.parameters import SyncParams
from kbq.json_values import from_json
from kbq.records import Json
from kbq.results.connections import RecordChange
from kbq.results.jobs import Synced

_SHOWN = 20
_MOST_NAMED = 1000


class Exchange(Protocol):
    """The steps of a sync with one kind of connection."""

    def fetch(self) -> Json:
        """Take in what has changed, and count it as an ingest does."""

    def compare(self) -> list[str]:
        """Put what is due into the journal, and return any objections to writing it."""

    def write(self) -> None:
        """Write what is due."""

    def close(self) -> None: ...


def _params(job: Job) -> SyncParams:
    return from_json(SyncParams, job.params)


def _prepare(tx: Tx, job: Job) -> SyncParams:
    params = _params(job)
    connection = connections.choose(tx, params.connection)
    if params.revert is not None:
        _check_revert(tx, connection, params.revert)
        if not (connection.writes or params.dry_run):
            raise ConflictError(
                f'The connection "{connection.name}" only reads, so nothing was taken back. Run '
                f"`kbq connections set {quote(connection.name)} --write` first, or use `dry_run=` "
                "to see what would be."
            )
    dry_run = params.dry_run or not connection.writes
    return replace(params, connection=connection.name, dry_run=dry_run)


def _check_revert(tx: Tx, connection: ConnectionRow, job_id: int) -> None:
    earlier = jobs.get(tx, job_id)
    if not earlier or earlier.kind != "sync" or _params(earlier).connection != connection.name:
        raise NotFoundError(f'Job {job_id} is no sync of "{connection.name}". See `kbq jobs list`.')
    kept = (Outcome.WRITTEN, Outcome.SENT, Outcome.FILE)
    if not any(journal.count(tx, job_id, outcome) for outcome in kept):
        raise ConflictError(f"The journal has no write by job {job_id} to take back.")


def _running(act: Callable[[Exchange, SyncParams], Json]) -> Callable[[Context], Commit]:
    def run(context: Context) -> Commit:
        params = _params(context.job)
        with context.db.read() as tx:
            connection = connections.choose(tx, params.connection)
        is_folder = connection.kind == connections.FOLDER
        kind = sync_folder.FolderExchange if is_folder else sync_catalogue.CatalogueExchange
        exchange: Exchange = kind(context, connection, params)
        with closing(exchange):
            result = act(exchange, params)
        return lambda _: result

    return run


def _compare(exchange: Exchange, params: SyncParams) -> Json:
    objections = exchange.compare()
    objection = "" if params.allows(objections) else " ".join(objections)
    if objection and not params.dry_run:
        raise ConflictError(f"{objection} Nothing was written. Use `yes=` to go on.")
    return {"objection": objection}


def _write(exchange: Exchange, _: SyncParams) -> Json:
    exchange.write()
    return {}


def _plan_classify(tx: Tx, job: Job) -> list[Work]:
    return [work for model in _tagging(tx, job) for work in classify.plan(tx, model.id, None)]


def _tagging(tx: Tx, job: Job) -> list[ModelRow]:
    return _active_models(tx) if _params(job).revert is None else []


def _active_models(tx: Tx) -> list[ModelRow]:
    return list(filter(None, (models.active(tx, scheme.id) for scheme in schemes.all_schemes(tx))))


def _one_step(_tx: Tx, _job: Job) -> list[Work]:
    return [Work({}, PERMILLE)]


def _summarise(tx: Tx, job: Job) -> Synced:
    params, counts = _params(job), Counter[str]()
    shown, named, files = list[Line](), list[Line](), list[str]()
    wanted = Outcome.DUE if params.dry_run else Outcome.WRITTEN
    for line in journal.lines(tx, job.id):
        counts[line.outcome] += 1
        if line.outcome == wanted:
            counts["added"] += sum(tag.is_added for tag in line.change.tags)
            counts["removed"] += sum(not tag.is_added for tag in line.change.tags)
            shown += [line] if len(shown) < _SHOWN else []
        named += [line] if line.cause and len(named) < _MOST_NAMED else []
        files += [line.key] if line.outcome == Outcome.FILE else []
    skipped = list(connections.changes(tx, named))
    fetched = from_json(Totals, next(iter(results_of(tx, job, _FETCH)), {}))
    return Synced(
        connection=params.connection,
        dry_run=params.dry_run,
        reverted=params.revert,
        read=fetched.read,
        added=fetched.added,
        updated=fetched.updated,
        unchanged=fetched.unchanged,
        rejected=fetched.rejected,
        deleted=fetched.deleted,
        classified=classify.totals(tx, job)["classified"],
        written=counts[Outcome.WRITTEN],
        due=counts[Outcome.DUE] + counts[Outcome.SENT],
        tags_added=counts["added"],
        tags_removed=counts["removed"],
        changes=list(connections.changes(tx, shown)),
        skipped=skipped,
        files=files,
        warnings=[*_naming(skipped), *_advice(tx, job, counts[Outcome.WRITTEN] + len(files))],
    )


def _naming(skipped: Iterable[RecordChange]) -> Iterable[str]:
    by_cause: dict[tuple[str, str], list[str]] = {}
    for change in skipped:
        by_cause.setdefault((change.outcome, change.cause), []).append(change.record)
    leads = {Outcome.WRITTEN.value: "Wrote", Outcome.UNREADABLE.value: "Could not read"}
    for (outcome, cause), records in islice(by_cause.items(), _SHOWN):
        number = f" ({counted(len(records), 'record')})" if len(records) > _SHOWN else ""
        lead = leads.get(outcome, "Skipped")
        yield f"{lead} {first_few(records, _SHOWN)}{number}: {cause.rstrip('.')}."


def _advice(tx: Tx, job: Job, written: int) -> Iterable[str]:
    params = _params(job)
    for result in results_of(tx, job, _COMPARE):
        if result["objection"]:
            yield f"{result['objection']} A sync writes this only with `yes=`."
    if params.revert is not None and written:
        yield (
            "The next sync writes the same again, unless the tags change first. To keep it from "
            "that, once all is taken back: "
            f"`kbq connections set {quote(params.connection)} --no-write`."
        )
    if not _active_models(tx):
        yield "No scheme has a model yet, so nothing was tagged. Run `kbq train`, and sync again."


_FETCH = Stage("fetch", _one_step, _running(lambda exchange, _: exchange.fetch()))
_COMPARE = Stage("compare", _one_step, _running(_compare))
KIND = JobKind(
    prepare=_prepare,
    follows=lambda _tx, _job, earlier: earlier.kind != "train",
    stages=[
        _FETCH,
        prove.stage(_tagging),
        Stage("classify", _plan_classify, classify.run),
        _COMPARE,
        Stage(
            "write",
            lambda tx, job: [] if _params(job).dry_run else _one_step(tx, job),
            _running(_write),
        ),
    ],
    summarise=_summarise,
)
