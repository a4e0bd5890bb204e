"""The steps of a sync with a folder, whose files in `in` come back tagged in `out`.

An export grows stale, and importing its records would then undo edits. So only changed records
come back, and only for a short while.
"""

import hashlib
import re
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from pathlib import Path

import orjson

from kbq.catalog.syncing.connections import INBOX, OUTBOX
from kbq.catalog.tagging import export, write_back
from kbq.catalog.tagging.delivery import Delivery
from kbq.catalog.tagging.export import Export
from kbq.db import connections, journal, papers, written_tags
from kbq.db.connections import ConnectionRow, Copy
from kbq.db.engine import Tx, batched, now
from kbq.db.journal import Change, Line, Outcome, TagChange
from kbq.errors import BadInputError, ConflictError, naming_errors
from kbq.formats.papers import documents, read_papers
from kbq.formats.papers.layouts import Columns
from kbq.formats.papers.source import InputFile
from kbq.formats.tags import WRITERS, catalogue_files, dspace_items
from kbq.jobs import ingest
from kbq.jobs.contract import Context
from kbq.jobs.ingest_totals import Checkpoint, FileLayout, Totals
from kbq.jobs.parameters import SyncParams
from kbq.json_values import from_json
from kbq.output_files import Outputs
from kbq.records import Json, Record
from kbq.text import Lines, storable

_UNFINISHED = re.compile(r"^[.~]|\.(part|partial|filepart|crdownload|tmp)$", re.I)
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$", re.I)
_RECORDS_AT_ONCE = 500
_FRESH_DAYS = 2
_STALE = (
    f"it is over {_FRESH_DAYS} days old, so importing its records could undo later edits. They "
    "were taken in, but do not come back with tags. Put in a fresh export, or remove it"
)


@dataclass(frozen=True)
class _File:
    """What is kept of a file in place of a copy."""

    checksum: str
    saved_at: float  # by the file's own date, in seconds since 1970
    read_at: float
    returns_as: str = ""  # a format of `export`
    fault: str = ""
    output: str | None = None  # the checksums of its files in `out`, once it has been tagged

    @property
    def made_by(self) -> float:
        """A file may have waited long for a sync, and its date may lie in the future."""
        return min(self.saved_at, self.read_at)

    @property
    def is_stale(self) -> bool:
        """A list of tags undoes no edit, however old its file is."""
        age = timedelta(seconds=time.time() - self.made_by)
        return self.returns_as not in WRITERS and age > timedelta(days=_FRESH_DAYS)


@dataclass
class _Tagged:
    """What a file's tagging gives."""

    lines: list[Line]
    paths: list[Path]
    objections: list[str]

    @property
    def output(self) -> str:
        has_changes = any(not line.cause for line in self.lines)
        return " ".join(map(_checksum, self.paths)) if has_changes else ""


class FolderExchange:
    def __init__(self, context: Context, connection: ConnectionRow, params: SyncParams) -> None:
        self._context, self._db = context, context.db
        self._connection, self._params = connection, params
        self._inbox, self._outbox = (Path(connection.url, box) for box in (INBOX, OUTBOX))

    def close(self) -> None:
        pass

    def fetch(self) -> Json:
        totals = from_json(Totals, self._context.step.result or {})
        for path in self._files() if self._params.revert is None else ():
            try:
                checksum, (file, _) = _checksum(path), self._known(path)
            except BadInputError as error:
                self._store([self._line(_key(path), Outcome.UNREADABLE, str(error))])
                continue
            # A catalogue in which nothing has changed gives the same export again.
            is_renewed = file and file.is_stale and path.stat().st_mtime > file.saved_at
            if not file or file.checksum != checksum or is_renewed:
                counts, file = self._read(path, checksum)
                totals += counts
                with self._context.writing() as tx:
                    self._keep(tx, _key(path), file)
                    self._context.checkpoint(tx, asdict(totals), 0)
            if file.fault:
                self._store([self._line(_key(path), Outcome.UNREADABLE, file.fault)])
        with self._context.writing() as tx:
            connections.change(tx, self._connection.id, listed_at=now(tx))
        return asdict(totals)

    def compare(self) -> list[str]:
        with self._context.writing() as tx:
            journal.forget_due(tx, self._connection.id)
            has_tags = bool(export.of_all_schemes(tx))
        if self._params.revert is not None:
            self._store([self._line(line.key, Outcome.DUE) for line in self._to_take_back()])
            return []
        files = [(path, file) for path, file, _ in self._usable()] if has_tags else []
        objections = []
        for path, file in files:
            # Once a later export has come, its word on a record counts.
            is_latest = file.made_by == max(other.made_by for _, other in files)
            tagged = _Tagged([], [], [])
            if file.output is None and file.is_stale:
                tagged.lines.append(self._line(_key(path), Outcome.SKIPPED, _STALE))
            elif file.output is None or (is_latest and not file.is_stale):
                tagged, file = self._try_out(path, file)
            is_due = bool(tagged.paths)
            with self._context.writing() as tx:
                self._keep(tx, _key(path), file, is_due=is_due)
                journal.store(tx, tagged.lines)
            objections += tagged.objections
        return objections

    def write(self) -> None:
        if self._params.revert is not None:
            self._take_back()
            return
        with naming_errors(storable(str(self._outbox))):
            self._outbox.mkdir(exist_ok=True)
        for path, file, is_due in self._usable():
            with self._db.read() as tx:
                written = journal.count(tx, self._context.job.id, Outcome.WRITTEN)
            room = self._params.limit and self._params.limit - written
            if not is_due or file.is_stale or (room is not None and room <= 0):
                continue
            tagged = self._tag(path, file, self._outbox, is_trial=False, limit=room)
            made = [
                self._line(f"{OUTBOX}/{_key(output)}", Outcome.FILE)._replace(
                    old_content=_key(path).encode(), new_content=_checksum(output).encode()
                )
                for output in tagged.paths
            ]
            is_cut_short = room is not None and len(tagged.lines) >= room
            file = replace(file, output=None if is_cut_short else tagged.output)
            with self._context.writing() as tx:
                journal.store(tx, [*tagged.lines, *made])
                self._keep(tx, _key(path), file)

    def _files(self) -> list[Path]:
        """List the files oldest first, so that the latest export has the last word."""
        with naming_errors(storable(str(self._inbox))):
            found = [path for path in self._inbox.iterdir() if path.is_file()]
            finished = (path for path in found if not _UNFINISHED.search(path.name))
            return sorted(finished, key=lambda path: (path.stat().st_mtime, path.name))

    def _usable(self) -> Iterator[tuple[Path, _File, bool]]:
        """Yield each with whether it is due. One that has been replaced waits for the next sync."""
        for path in self._files():
            file, is_due = self._known(path)
            if file and not file.fault and (file.is_stale or file.checksum == _checksum(path)):
                self._context.check()
                yield path, file, is_due

    def _known(self, path: Path) -> tuple[_File | None, bool]:
        with self._db.read() as tx:
            copy = connections.copies(tx, self._connection.id, [_key(path)]).get(_key(path))
        if copy is None:
            return None, False
        return from_json(_File, orjson.loads(copy.content)), copy.settled_at is None

    def _keep(self, tx: Tx, key: str, file: _File, *, is_due: bool = False) -> None:
        copy = Copy(self._connection.id, key, None, orjson.dumps(file), self._context.job.id)
        connections.store_copies(tx, [copy._replace(settled_at=None if is_due else 0)])

    def _read(self, path: Path, checksum: str) -> tuple[Totals, _File]:
        checkpoint = Checkpoint.of({})
        file = _File(checksum, path.stat().st_mtime, time.time())
        try:
            with naming_errors(_key(path)), documents.opened(path) as stream:
                ingest.load_stream(self._context, _key(path), stream, checkpoint)
        except BadInputError as error:
            fault = str(error).removeprefix(_key(path)).lstrip(":, ")
            return checkpoint.totals, replace(file, fault=fault)
        return checkpoint.totals, replace(file, returns_as=_format_back(checkpoint.layout))

    def _try_out(self, path: Path, file: _File) -> tuple[_Tagged, _File]:
        """Tag a file in a scratch folder. The result has paths only if `out` would change."""
        try:
            with tempfile.TemporaryDirectory() as scratch:
                tagged = self._tag(path, file, Path(scratch), is_trial=True)
                output = tagged.output
        except BadInputError as error:
            cause = str(error).removeprefix(storable(str(path))).lstrip(":, ")
            return _Tagged([self._line(_key(path), Outcome.SKIPPED, cause)], [], []), file
        if output != (file.output or ""):
            return tagged, file
        skipped = [line for line in tagged.lines if line.cause]
        return _Tagged(skipped, [], []), replace(file, output=output)

    def _tag(
        self, path: Path, file: _File, folder: Path, *, is_trial: bool, limit: int | None = None
    ) -> _Tagged:
        output = folder / _COMPRESSED.sub("", path.name)
        with Outputs("url", [path], self._db.file, lambda _: None) as outputs:
            if file.returns_as in WRITERS:
                return self._list_tags(path, file.returns_as, outputs, output, is_trial=is_trial)
            with catalogue_files.rereadable(path) as opened, self._db.read() as tx:
                exports = export.of_all_schemes(tx)
                records = (
                    dspace_items.Items(opened, dspace_items.FIELD, dspace_items.BATCH)
                    if file.returns_as == "dspace"
                    else write_back.marc_file(tx, opened, file.returns_as, exports)
                )
                delivery = Delivery(tx, exports, only_changed=True, limit=limit)
                delivery.write(records, outputs, output)
                outcome = Outcome.DUE if is_trial else Outcome.WRITTEN
                tagged = _Tagged(
                    lines=list(self._lines(tx, path, delivery, exports, outcome)),
                    paths=list(map(Path, delivery.summary([]).files)),
                    objections=[f"{_key(path)}: {said}" for said in delivery.objections()],
                )
            if not is_trial:
                if not self._params.allows(tagged.objections):
                    raise ConflictError(f"{' '.join(tagged.objections)} Use `yes=` to go on.")
                with self._writing() as tx:
                    delivery.record(tx)
        return tagged

    def _lines(
        self, tx: Tx, path: Path, delivery: Delivery, exports: Sequence[Export], outcome: Outcome
    ) -> Iterator[Line]:
        schemes = {tags.judge.scheme.name: tags.judge.scheme for tags in exports}
        for page in batched(delivery.written, _RECORDS_AT_ONCE):
            found = papers.by_ids(tx, sorted({written.paper_id for written in page}))
            ids = {paper.id: paper.external_id for paper in found}
            for paper_id, changes in page:
                change = Change()
                for name, its_change in changes.items():
                    category = schemes[name].category
                    change.before.extend(category(tag).name for tag in sorted(its_change.before))
                    for tag in sorted(its_change.added | its_change.removed):
                        is_added = tag in its_change.added
                        (change.added if is_added else change.removed).append(category(tag).name)
                        change.tags.append(TagChange(name, "", tag, "", is_added))
                line = self._line(f"{_key(path)}, {ids[paper_id]}", outcome)
                yield line._replace(paper_id=paper_id, change=change)
        for skipped in delivery.summary([]).skipped:
            yield self._line(f"{_key(path)}, {skipped.record}", Outcome.SKIPPED, skipped.cause)

    def _list_tags(
        self, path: Path, format: str, outputs: Outputs, output: Path, *, is_trial: bool
    ) -> _Tagged:
        """Of a file that no catalogue imports, write each scheme's tags as `export` lists them."""
        with documents.opened(path) as stream, self._db.read() as tx:
            items = read_papers(InputFile(Lines(stream), Columns({})))
            pages = batched((item for item in items if isinstance(item, Record)), _RECORDS_AT_ONCE)
            found = (paper for page in pages for paper in write_back.papers_of(tx, page))
            rows = {paper.id for paper in found if paper}
            exports, paths = export.of_all_schemes(tx), []
            stem = output.stem if output.suffix.lower() == f".{format}" else output.name
            for tags in exports:
                scheme = tags.judge.scheme
                label = f"-{scheme.id}-{re.sub(r'[^A-Za-z0-9]', '', scheme.name)[:20]}"
                paths.append(output.with_name(f"{stem}{label if exports[1:] else ''}.{format}"))
                with outputs.text(paths[-1], WRITERS[format].encoding) as out:
                    WRITERS[format].write(tags.of_rows(rows), out)
                if not is_trial:
                    with self._writing() as writing:
                        listed = tags.wanted & papers.with_ids(writing, rows)
                        written_tags.note_exported(writing, scheme.id, listed)
        line = self._line(_key(path), Outcome.DUE if is_trial else Outcome.WRITTEN)
        return _Tagged([line], paths, [])

    def _to_take_back(self) -> list[Line]:
        with self._db.read() as tx:
            return list(journal.lines(tx, self._params.revert or 0, Outcome.FILE))

    def _take_back(self) -> None:
        for line in self._to_take_back():
            output = Path(self._connection.url, line.key)
            if not output.is_file() or _checksum(output).encode() != line.new_content:
                cause = "it has been moved or changed. If it was imported, undo that import"
                self._store([self._line(line.key, Outcome.SKIPPED, cause)])
                continue
            source = line.old_content.decode()
            file, _ = self._known(self._inbox / source)
            with self._writing() as tx, naming_errors(line.key):
                journal.store(tx, [self._line(line.key, Outcome.WRITTEN)])
                if file:
                    self._keep(tx, source, replace(file, output=""))
                output.unlink()

    @contextmanager
    def _writing(self) -> Iterator[Tx]:
        with self._context.writing() as tx:
            if not connections.may_write(tx, self._connection.id):
                raise ConflictError("The connection has been set to only read.")
            self._context.lock_job(tx)
            yield tx

    def _line(self, key: str, outcome: Outcome, cause: str = "") -> Line:
        return Line(self._context.job.id, key, self._connection.id, None, outcome, storable(cause))

    def _store(self, lines: Sequence[Line]) -> None:
        with self._context.writing() as tx:
            journal.store(tx, lines)


def _key(path: Path) -> str:
    return storable(path.name)


def _checksum(path: Path) -> str:
    with naming_errors(_key(path)), path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _format_back(layout: FileLayout) -> str:
    if layout.format == "marc":
        return "marc"
    if layout.format == "xml" and layout.system in ("marc", "unimarc"):
        return "marcxml"
    if layout.format == "csv" and layout.system == "dspace":
        return "dspace"
    return "jsonl" if layout.format in ("json", "jsonl") else "csv"
