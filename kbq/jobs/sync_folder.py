"""The steps of a sync with a folder, whose files in `in` come back tagged in `out`.

A file is read once and tagged once. It grows stale, and a later import would undo edits.
"""

import hashlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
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
from kbq.jobs.ingest import FileLayout, Totals
from kbq.jobs.parameters import SyncParams
from kbq.json_values import from_json
from kbq.output_files import Outputs
from kbq.records import Json, Record
from kbq.text import Lines, storable

_UNFINISHED = re.compile(r"^[.~]|\.(part|partial|filepart|crdownload|tmp)$", re.I)
_COMPRESSED = re.compile(r"\.(gz|bz2|xz|zst)$", re.I)
_RECORDS_AT_ONCE = 500


@dataclass(frozen=True)
class _File:
    """What is kept of a file in place of a copy."""

    checksum: str
    returns_as: str = ""  # a format of `export`
    fault: str = ""


@dataclass
class _Tagged:
    """What a file's tagging gives."""

    lines: list[Line]
    paths: list[Path]
    objections: list[str]
    is_whole: bool = True


class Folder:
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
                checksum, known = _checksum(path), self._known(path)
            except BadInputError as error:
                self._store([self._line(_key(path), Outcome.UNREADABLE, str(error))])
                continue
            if not known or known.checksum != checksum or self._params.full:
                counts, known = self._read(path, checksum)
                totals += counts
                copy = Copy(self._connection.id, _key(path), None, orjson.dumps(known), 0)
                with self._context.writing() as tx:
                    connections.store_copies(tx, [copy])
                    self._context.checkpoint(tx, asdict(totals), 0)
            if known.fault:
                self._store([self._line(_key(path), Outcome.UNREADABLE, known.fault)])
        with self._context.writing() as tx:
            connections.change(tx, self._connection.id, listed_at=now(tx))
        return asdict(totals)

    def compare(self) -> list[str]:
        with self._context.writing() as tx:
            journal.forget_due(tx, self._connection.id)
        if self._params.revert is not None:
            self._store([self._line(line.key, Outcome.DUE) for line in self._to_take_back()])
            return []
        objections = []
        for path, file in self._due():
            with tempfile.TemporaryDirectory() as scratch, self._skipping(path):
                tagged = self._tag(path, file, Path(scratch), is_trial=True)
                self._store(tagged.lines)
                objections += [f"{_key(path)}: {objection}" for objection in tagged.objections]
        return objections

    def write(self) -> None:
        if self._params.revert is not None:
            self._take_back()
            return
        with naming_errors(storable(str(self._outbox))):
            self._outbox.mkdir(exist_ok=True)
        for path, file in self._due():
            with self._db.read() as tx:
                written = journal.count(tx, self._context.job.id, Outcome.WRITTEN)
                skipped = journal.lines(tx, self._context.job.id, Outcome.SKIPPED, [_key(path)])
                if list(skipped):
                    continue
            room = self._params.limit and self._params.limit - written
            if room is not None and room <= 0:
                return
            tagged = self._tag(path, file, self._outbox, is_trial=False, limit=room)
            made = [
                self._line(f"{OUTBOX}/{_key(output)}", Outcome.FILE)._replace(
                    old_content=_key(path).encode(), new_content=_checksum(output).encode()
                )
                for output in tagged.paths
            ]
            with self._context.writing() as tx:
                journal.store(tx, [*tagged.lines, *made])
                if tagged.is_whole:
                    connections.change_copies(tx, self._connection.id, [_key(path)], settled_at=0)

    def _files(self) -> list[Path]:
        """The oldest first, so that the latest export has the last word."""
        with naming_errors(storable(str(self._inbox))):
            found = [path for path in self._inbox.iterdir() if path.is_file()]
            finished = (path for path in found if not _UNFINISHED.search(path.name))
            return sorted(finished, key=lambda path: (path.stat().st_mtime, path.name))

    def _known(self, path: Path, *, if_untagged: bool = False) -> _File | None:
        with self._db.read() as tx:
            copy = connections.copies(tx, self._connection.id, [_key(path)]).get(_key(path))
        if copy is None or (if_untagged and copy.settled_at is not None):
            return None
        return from_json(_File, orjson.loads(copy.content))

    def _read(self, path: Path, checksum: str) -> tuple[Totals, _File]:
        checkpoint = ingest.Checkpoint.of({})
        try:
            with naming_errors(_key(path)), documents.opened(path) as stream:
                ingest.load_stream(self._context, _key(path), stream, checkpoint)
        except BadInputError as error:
            fault = str(error).removeprefix(_key(path)).lstrip(":, ")
            return checkpoint.totals, _File(checksum, fault=fault)
        return checkpoint.totals, _File(checksum, _format_back(checkpoint.layout))

    def _due(self) -> Iterator[tuple[Path, _File]]:
        """A file that has been replaced since it was read waits for the next sync."""
        with self._db.read() as tx:
            has_tags = bool(export.of_all_schemes(tx))
        for path in self._files() if has_tags else ():
            file = self._known(path, if_untagged=True)
            if file and not file.fault and file.checksum == _checksum(path):
                self._context.check()
                yield path, file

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
                delivery = Delivery(tx, exports, only_changed=limit is not None, limit=limit)
                delivery.write(records, outputs, output)
                outcome = Outcome.DUE if is_trial else Outcome.WRITTEN
                tagged = _Tagged(
                    lines=list(self._lines(tx, path, delivery, exports, outcome)),
                    paths=list(map(Path, delivery.summary([]).files)),
                    objections=delivery.objections(),
                    is_whole=limit is None,
                )
            if not is_trial:
                if tagged.objections and not self._params.yes:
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
            for paper_id, changes, _ in page:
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
            with self._writing() as tx, naming_errors(line.key):
                journal.store(tx, [self._line(line.key, Outcome.WRITTEN)])
                source = [line.old_content.decode()]
                connections.change_copies(tx, self._connection.id, source, settled_at=None)
                output.unlink()

    @contextmanager
    def _writing(self) -> Iterator[Tx]:
        with self._context.writing() as tx:
            if not connections.may_write(tx, self._connection.id):
                raise ConflictError("The connection has been set to only read.")
            self._context.lock_job(tx)
            yield tx

    @contextmanager
    def _skipping(self, path: Path) -> Iterator[None]:
        try:
            yield
        except BadInputError as error:
            cause = str(error).removeprefix(storable(str(path))).lstrip(":, ")
            self._store([self._line(_key(path), Outcome.SKIPPED, cause)])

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
    if layout.format in ("xml", "marcxml") and layout.system in ("marc", "unimarc"):
        return "marcxml"
    if layout.format in ("csv", "tsv") and layout.system == "dspace":
        return "dspace"
    return "jsonl" if layout.format in ("json", "jsonl") else "csv"
