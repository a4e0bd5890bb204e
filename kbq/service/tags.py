"""Makes tags, and writes them out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from kbq.catalog.review import doubts
from kbq.catalog.tagging import export, write_back
from kbq.catalog.tagging.delivery import Delivery
from kbq.catalog.tagging.export import Export
from kbq.db import written_tags
from kbq.errors import ArgumentError, ConflictError, check_choices, counted
from kbq.formats.tags import WRITERS, catalogue_files, dspace_items, tag_files
from kbq.formats.tags.catalogue_records import CatalogueFile
from kbq.formats.tags.dspace_items import Items
from kbq.jobs.parameters import ClassifyParams
from kbq.output_files import Output, Outputs, name_of
from kbq.records import Json, Tagged
from kbq.results.jobs import JobDetails
from kbq.results.papers import ExportSummary
from kbq.service import jobs
from kbq.service.arguments import Encoding, Moment, Name, Names, Number, checked
from kbq.service.backend import Area

EXPORT_FORMATS = (*WRITERS, *catalogue_files.FORMATS)
DSPACE_FIELD = dspace_items.FIELD
DSPACE_BATCH = dspace_items.BATCH


class Tags(Area):
    @checked
    def classify(
        self,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        model: Number | None = None,
        wait: bool = False,
    ) -> JobDetails:
        """Tag the papers that the model has not tagged yet, or whose text has changed since."""
        params = ClassifyParams(scheme=scheme, collection=collection, model=model)
        return jobs.submit(self._backend, lambda _: params, wait=wait)

    @checked
    def stream(
        self,
        *,
        scheme: Name | None = None,
        collection: Name | None = None,
        model: Number | None = None,
        since: Moment | None = None,
        wait: bool = False,
    ) -> Iterator[Json]:
        """Yield the lines of an export as jsonl."""
        if wait:
            jobs.wait_for_workers(self._backend)
        with self._exporting(scheme, model, collection, since) as tags:
            yield from map(tag_files.as_json, tags.tagged)

    @checked
    def export(
        self,
        output: Output,
        *,
        format: str,
        scheme: Names | None = None,
        collection: Name | None = None,
        model: Number | None = None,
        since: Moment | None = None,
        into: Path | None = None,
        encoding: Encoding | None = None,
        only_changed: bool = False,
        field: Name = DSPACE_FIELD,
        batch_size: int = DSPACE_BATCH,
        yes: bool = False,
        confirm: Callable[[str], bool] = lambda _: False,
        wait: bool = False,
    ) -> ExportSummary:
        """`into` has records as their catalogue exported them, which are written with their tags.

        Tags are withdrawn from them in bulk only with `yes`, or if `confirm` agrees to the case.
        With `wait`, once the workers have finished the jobs that they have now.
        """
        names = scheme or []
        _check_export(output, format, field, batch_size)
        _check_into(into, format, names, only_changed)
        if encoding and not into:
            raise ArgumentError("it is that of the file in `into=`. Give both.", "encoding")
        outputs = self._outputs("output", [into] if into else [])
        outputs.check(output)
        if wait:
            jobs.wait_for_workers(self._backend)
        if into is None:
            name = next(iter(names), None)
            with outputs, self._exporting(name, model, collection, since) as tags:
                return _list_tags(tags, format, outputs, output, is_partial=since is not None)
        with outputs, catalogue_files.rereadable(into, encoding) as opened:
            with self._db.read() as tx:
                exports = export.prepare_each(tx, names, model, collection, since)
                file: CatalogueFile = (
                    Items(opened, field, batch_size)
                    if format == "dspace"
                    else write_back.marc_file(tx, opened, format, exports)
                )
            if not write_back.is_own_output(self._db, opened):
                write_back.take_note(self._db, file)
            with self._db.read() as tx:
                exports = export.prepare_each(tx, names, model, collection, since)
                delivery = Delivery(tx, exports, only_changed=only_changed)
                delivery.write(file, outputs, output)
                objection = " ".join(delivery.objections())
                to_mend = [
                    reminder
                    for tags in exports
                    for reminder in doubts.reminders(tx, tags.judge.scheme, tags.wanted)
                ]
            if objection and not (yes or confirm(objection)):
                raise ConflictError(f"{objection} Nothing was written. Use `yes=` to go on.")
            with self._db.write() as tx:
                delivery.record(tx)
        return delivery.summary([*file.warnings, *to_mend])

    @contextmanager
    def _exporting(
        self, scheme: str | None, model: int | None, collection: str | None, since: datetime | None
    ) -> Iterator[Export]:
        with self._db.read() as tx:
            tags = export.prepare(tx, scheme, model, collection, since)
            if written_tags.any_unexported(tx, tags.judge.scheme.id, tags.wanted):
                with self._db.write() as writing:
                    written_tags.note_exported(writing, tags.judge.scheme.id, tags.wanted)
            yield tags


def _list_tags(
    tags: Export, format: str, outputs: Outputs, output: Output, *, is_partial: bool
) -> ExportSummary:
    papers = withdrawing = 0

    def counting() -> Iterator[Tagged]:
        nonlocal papers, withdrawing
        for paper in tags.tagged:
            papers, withdrawing = papers + 1, withdrawing + bool(paper.withdrawn)
            yield paper

    with outputs.text(output, WRITERS[format].encoding) as out:
        WRITERS[format].write(counting(), out)
    warnings = []
    if waiting := tags.unclassified:
        warnings.append(f"Left out {counted(waiting, 'paper')} that `kbq classify` has yet to tag.")
        if is_partial:
            warnings.append("Classify them, then export from the same date again.")
    return ExportSummary(
        model=tags.model,
        papers=papers,
        with_withdrawals=withdrawing,
        unclassified=tags.unclassified,
        held_back=0,
        files=[name_of(output)] if isinstance(output, Path) else [],
        skipped=[],
        warnings=warnings,
    )


def _check_export(output: Output, format: str, field: str, batch_size: int) -> None:
    check_choices("format", [format], EXPORT_FORMATS)
    if isinstance(output, Path) and output.suffix.lower() == ".xlsx":
        raise ArgumentError("no format is a workbook. Name it .csv.", "output")
    dspace_items.check_field(field)
    if batch_size < 1:
        raise ArgumentError("it must be 1 or more.", "batch_size")


def _check_into(into: Path | None, format: str, schemes: Sequence[str], only_changed: bool) -> None:
    formats = catalogue_files.FORMATS
    if into and format not in formats:
        raise ArgumentError(f"it goes with the formats {', '.join(formats)}.", "into")
    if into and "\0" in str(into):
        raise ArgumentError("a file's name cannot hold a null character.", "into")
    if not into and (format in formats or only_changed):
        what = f"The format {format}" if format in formats else "`only_changed=`"
        raise ArgumentError(f"{what} needs `into=FILE`, with a fresh export from the catalogue.")
    if not into and len(set(schemes)) > 1:
        raise ArgumentError(f"a {format} file has the tags of one scheme. Name only one.", "scheme")
