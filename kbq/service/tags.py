"""Makes tags, and writes them out."""

from collections.abc import Iterator
from pathlib import Path

from kbq.catalog.tagging import export
from kbq.errors import ArgumentError, check_choices, counted
from kbq.formats.tags import WRITERS, dspace_tags, tag_files
from kbq.jobs.parameters import ClassifyParams
from kbq.records import Json
from kbq.results.jobs import JobDetails
from kbq.results.tags import ExportSummary, Suggestions
from kbq.service import running
from kbq.service.arguments import Moment, Name, Number, checked
from kbq.service.backend import Area
from kbq.service.delivery import CATALOGUE_FORMATS, Delivery
from kbq.service.output_files import Output, name_of

EXPORT_FORMATS = (*WRITERS, *CATALOGUE_FORMATS)
DSPACE_FIELD = dspace_tags.FIELD
DSPACE_BATCH = dspace_tags.BATCH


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
        return running.submit(self._backend, lambda _: params, wait=wait)

    @checked
    def suggest(
        self,
        text: str,
        *,
        scheme: Name | None = None,
        model: Number | None = None,
        limit: Number | None = None,
        threshold: float = 0,
        language: Name | None = None,
        explain: bool = False,
    ) -> Suggestions:
        """Nothing is stored. `language` is that of the names shown."""
        from kbq.service.suggestions import Suggesting  # an export does without NumPy

        [found] = Suggesting(self._backend).for_papers(
            [{"abstract": text}],
            scheme=scheme,
            model=model,
            limit=limit,
            threshold=threshold,
            language=language,
            explain=explain,
        )
        return found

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
        """The lines of an export as jsonl."""
        if wait:
            running.wait_for_workers(self._backend)
        with self._db.read() as tx:
            tags = export.prepare(tx, scheme, model, collection, since)
            yield from map(tag_files.as_json, tags.tagged)

    @checked
    def export(
        self,
        output: Output,
        *,
        format: str,
        scheme: Name | None = None,
        collection: Name | None = None,
        model: Number | None = None,
        since: Moment | None = None,
        into: Path | None = None,
        only_changed: bool = False,
        field: Name = DSPACE_FIELD,
        batch_size: int = DSPACE_BATCH,
        wait: bool = False,
    ) -> ExportSummary:
        """`into` has records as their catalogue exported them, which are written with their tags.

        With `wait`, once the workers have finished the jobs that they have now.
        """
        _check_export(output, format, field, batch_size)
        _check_into(into, format, only_changed)
        outputs = self._outputs("output", [into] if into else [])
        outputs.check(output)
        if wait:
            running.wait_for_workers(self._backend)
        with outputs, self._db.read() as tx:
            tags = export.prepare(tx, scheme, model, collection, since)
            done = Delivery(tx, tags, outputs, output, self._backend.listener, field, batch_size)
            if into:
                done.into(into, format, only_changed=only_changed)
            else:
                done.alone(format)
        counts = done.counts
        left_out = {
            "that `kbq classify` has yet to tag": tags.unclassified,
            "with no automatic or confirmed tags": counts["held_back"],
        }
        warnings = [
            f"Left out {counted(n, 'paper')} {why}."
            for why, n in left_out.items()
            if n and not into
        ]
        if since and tags.unclassified and not into:
            warnings.append("Classify them, then export from the same date again.")
        return ExportSummary(
            model=tags.model,
            papers=counts["papers"],
            with_withdrawals=counts["withdrawing"],
            unclassified=tags.unclassified,
            held_back=counts["held_back"],
            output=name_of(output) if isinstance(output, Path) else None,
            files=[name_of(one) for one in done.written if isinstance(one, Path)],
            skipped=done.skipped,
            changed=counts["papers"] if into else None,
            unchanged=counts["unchanged"] if into else None,
            not_found=counts["not_found"] if into else None,
            warnings=warnings + done.warnings,
        )


def _check_export(output: Output, format: str, field: str, batch_size: int) -> None:
    check_choices("format", [format], EXPORT_FORMATS)
    if isinstance(output, Path) and output.suffix.lower() == ".xlsx":
        raise ArgumentError("no format is a workbook. Name it .csv.", "output")
    if not dspace_tags.FIELD_NAME.fullmatch(field):
        raise ArgumentError(
            f"`field=` must start with {dspace_tags.SUBJECT_FIELDS}, as dc.subject.other[en] does: "
            "kbq does not keep the values of other fields, and DSpace would delete them."
        )
    if batch_size < 1:
        raise ArgumentError("it must be 1 or more.", "batch_size")


def _check_into(into: Path | None, format: str, only_changed: bool) -> None:
    if into and format not in CATALOGUE_FORMATS:
        raise ArgumentError(f"it goes with the formats {', '.join(CATALOGUE_FORMATS)}.", "into")
    if into and "\0" in str(into):
        raise ArgumentError("a file's name cannot hold a null character.", "into")
    if not into and (format == "marc" or only_changed):
        what = "`only_changed=`" if only_changed else "The format marc"
        raise ArgumentError(f"{what} needs `into=FILE`, with records from the catalogue.")
