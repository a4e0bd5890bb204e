"""Tags a file for somebody who has no terminal: it is previewed, added, tagged and given back."""

import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from kbq.catalog.models.registry import UPLOADS_KEPT
from kbq.catalog.papers import collections
from kbq.catalog.papers.search import PaperQuery, count
from kbq.db import blobs, models, schemes, uploads
from kbq.db.engine import Tx, lock_catalog, now
from kbq.db.uploads import UploadRow
from kbq.errors import ConflictError, NotFoundError, naming_errors
from kbq.formats.papers.preview import preview
from kbq.jobs import describing, ingest
from kbq.jobs.parameters import IngestParams
from kbq.json_values import from_json, to_json
from kbq.results.papers import STATUSES, ExportSummary
from kbq.results.uploads import Preview, TaggedFile, Upload, UploadDetails
from kbq.service import jobs
from kbq.service.arguments import Encoding, Name, Number, checked
from kbq.service.backend import Area
from kbq.service.received import as_file
from kbq.service.tags import Tags

_SUFFIXES = {"marc": ".mrc", "marcxml": ".xml", "dspace": ".csv"}


class Uploads(Area):
    @checked
    def add(
        self, name: str, stream: IO[bytes], *, sent_by: Name, encoding: Encoding | None = None
    ) -> Upload:
        """Keep a file with a preview of it. The library gets its records only by `tag`."""
        with as_file(name, stream) as path, naming_errors(str(path)):
            seen = to_json(preview(path, encoding))
            with self._db.write() as tx, path.open("rb") as content:
                uploads.remove_older(tx, now(tx) - UPLOADS_KEPT)
                given = {"name": path.name, "sent_by": sent_by, "encoding": encoding}
                row = uploads.add(tx, **given, blob_id=blobs.store(tx, content), preview=seen)
        return _described(row)

    def listing(self) -> list[Upload]:
        """List the files that are still kept, newest first."""
        with self._db.read() as tx:
            return list(map(_described, uploads.since(tx, now(tx) - UPLOADS_KEPT)))

    @checked
    def get(self, upload: Number) -> Upload:
        return _described(self._row(upload))

    @checked
    def show(self, upload: Number) -> UploadDetails:
        with self._db.read() as tx:
            row = _kept(tx, upload)
            its_jobs = [describing.show(tx, job) for job in row.jobs]
            shown = UploadDetails(**vars(_described(row)), jobs=its_jobs, statuses={})
            if shown.is_busy or not (row.collection and collections.exists(tx, row.collection)):
                return shown
            statuses = {
                scheme.name: {
                    status: count(tx, PaperQuery(scheme.name, row.collection, status=status))
                    for status in STATUSES
                }
                for scheme in schemes.all_schemes(tx)
            }
        return replace(shown, statuses=statuses)

    @checked
    def tag(self, upload: Number) -> UploadDetails:
        """Add the records to a collection of their own, once, and tag them by each scheme's model.

        Asking again tags what a model that was trained since has yet to tag.
        """
        shown = self.show(upload)
        if shown.is_busy:
            return shown
        if not shown.is_added:
            self._ingest(self._row(upload))
        row = self._row(upload)
        for scheme in self._trained_schemes():
            job = Tags(self._backend).classify(scheme=scheme, collection=row.collection)
            self._note_job(upload, job.job)
        return self.show(upload)

    @checked
    def write_tags(
        self,
        upload: Number,
        *,
        as_table: bool = False,
        only_changed: bool = True,
        confirm: Callable[[str], bool] = lambda _: False,
    ) -> TaggedFile:
        """Make the file that `tagged_file` gives: the records with their tags, or else a table.

        Tags are withdrawn from the records in bulk only if `confirm` agrees to the case.
        """
        shown, row = self.show(upload), self._row(upload)
        if shown.is_busy or not shown.is_added:
            raise ConflictError(f"{row.name} has not been tagged yet.")
        stem, format = row.name.partition(".")[0], shown.preview.returns_as
        with tempfile.TemporaryDirectory() as scratch:
            (folder := Path(scratch, f"{stem}-tagged")).mkdir()
            if as_table or format is None:
                exports = list(self._write_tables(row, folder, stem))
            else:
                output = folder / f"{stem}-tagged{_SUFFIXES[format]}"
                export = partial(Tags(self._backend).export, output, format=format, confirm=confirm)
                with self._opened(row) as path:
                    exports = [export(into=path, encoding=row.encoding, only_changed=only_changed)]
            first, *further = folder.iterdir()
            made = Path(shutil.make_archive(str(folder), "zip", folder)) if further else first
            has_records = exports[0].changed != 0 or not only_changed
            return self._keep_tagged(upload, made, exports, has_records)

    @checked
    def tagged_file(self, upload: Number) -> tuple[str, Iterator[bytes]]:
        """Give the name and the pieces of the file that `write_tags` made last."""
        row = self._row(upload)
        if not (row.tagged and row.tagged_blob_id):
            raise NotFoundError(f"The tags have not been written into {row.name} yet.")
        reader = blobs.BlobReader(self._db, row.tagged_blob_id)
        return row.tagged["name"], iter(partial(reader.read, blobs.PIECE), b"")

    @checked
    def remove(self, upload: Number) -> None:
        """Remove the file. The papers that it has added stay."""
        with self._db.write() as tx:
            uploads.remove(tx, upload)

    def _row(self, upload: int) -> UploadRow:
        with self._db.read() as tx:
            return _kept(tx, upload)

    def _opened(self, row: UploadRow) -> AbstractContextManager[Path]:
        return as_file(row.name, io.BufferedReader(blobs.BlobReader(self._db, row.blob_id)))

    def _trained_schemes(self) -> list[str]:
        with self._db.read() as tx:
            return [row.name for row in schemes.all_schemes(tx) if models.active(tx, row.id)]

    def _ingest(self, row: UploadRow) -> None:
        collection = f"{row.name} (upload {row.id})"
        with self._opened(row) as path:

            def params(tx: Tx) -> IngestParams:
                uploads.change(tx, row.id, collection=collection, jobs=[])
                file = replace(ingest.staged(tx, str(path)), name=row.name)
                return IngestParams(collection=collection, encoding=row.encoding, files=[file])

            self._note_job(row.id, jobs.submit(self._backend, params, wait=False).job)

    def _note_job(self, upload: int, job: int) -> None:
        with self._db.write() as tx:
            uploads.change(tx, upload, jobs=[*_kept(tx, upload).jobs, job])

    def _write_tables(self, row: UploadRow, folder: Path, stem: str) -> Iterator[ExportSummary]:
        if not (names := self._trained_schemes()):
            raise ConflictError("There is no model yet, so there are no tags. Run `kbq train`.")
        for number, name in enumerate(names, 1):
            label = f"-{number}-{''.join(filter(str.isalnum, name))[:20]}" if names[1:] else ""
            yield Tags(self._backend).export(
                folder / f"{stem}-tags{label}.csv",
                format="csv",
                scheme=[name],
                collection=row.collection,
            )

    def _keep_tagged(
        self, upload: int, made: Path, exports: list[ExportSummary], has_records: bool
    ) -> TaggedFile:
        named = [replace(done, files=[Path(file).name for file in done.files]) for done in exports]
        size = made.stat().st_size if has_records else 0
        with self._db.write() as tx, made.open("rb") as content:
            lock_catalog(tx)
            former = _kept(tx, upload).tagged_blob_id
            tagged = TaggedFile(name=made.name, size=size, made_at=now(tx), exports=named)
            blob_id = blobs.store(tx, content)
            uploads.change(tx, upload, tagged_blob_id=blob_id, tagged=to_json(tagged))
            if former:
                blobs.remove(tx, former)
        return tagged


def _kept(tx: Tx, upload: int) -> UploadRow:
    if (row := uploads.get(tx, upload)) and row.sent_at >= now(tx) - UPLOADS_KEPT:
        return row
    raise NotFoundError(
        "That file is not kept any more. Send a fresh export: the papers, their tags and the "
        "decisions on them are still in the library."
    )


def _described(row: UploadRow) -> Upload:
    return Upload(
        upload=row.id,
        name=row.name,
        sent_by=row.sent_by,
        sent_at=row.sent_at,
        kept_until=row.sent_at + UPLOADS_KEPT,
        preview=from_json(Preview, row.preview),
        collection=row.collection,
        tagged=from_json(TaggedFile, row.tagged) if row.tagged else None,
    )
