"""Makes tags, and writes them out."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import count, islice
from pathlib import Path

from kbq.catalog.tagging import export
from kbq.errors import ArgumentError, check_choices, counted
from kbq.formats.tags import WRITERS, Writer, dspace_tags, tag_files
from kbq.jobs.parameters import ClassifyParams
from kbq.records import RELEASED, Json, Tagged
from kbq.results.jobs import JobDetails
from kbq.results.tags import ExportSummary, Suggestions
from kbq.service import running
from kbq.service.arguments import Moment, Name, Number, checked
from kbq.service.backend import Area
from kbq.service.output_files import Output, Outputs, Stream, name_of, numbered

EXPORT_FORMATS = tuple(WRITERS)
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
        field: Name = DSPACE_FIELD,
        batch_size: int = DSPACE_BATCH,
        wait: bool = False,
    ) -> ExportSummary:
        """With `wait`, once the workers have finished the jobs that they have now."""
        _check_export(output, format, field, batch_size)
        outputs = self._outputs("output")
        outputs.check(output)
        if wait:
            running.wait_for_workers(self._backend)
        writer, counts = WRITERS[format], Counter[str]()
        with outputs, self._db.read() as tx:
            tags = export.prepare(tx, scheme, model, collection, since)
            tagged = _released(tags.tagged, writer, counts)
            if format == "dspace":
                written = self._write_batches(tagged, outputs, output, field, batch_size)
            else:
                with outputs.text(output, writer.encoding) as out:
                    writer.write(tagged, out)
                written = [output]
        left_out = {
            "that `kbq classify` has yet to tag": tags.unclassified,
            "with no automatic or confirmed tags": counts["held_back"],
        }
        warnings = [f"Left out {counted(n, 'paper')} {why}." for why, n in left_out.items() if n]
        if since and tags.unclassified:
            warnings.append("Classify them, then export from the same date again.")
        if format == "dspace" and counts["foreign"]:
            warnings.append(
                f"{counted(counts['foreign'], 'paper')} did not come from DSpace's CSV export, so "
                "each cell repeats all of the paper's subjects and keywords. Check that the ids "
                f"are DSpace's, and that {field} holds nothing else."
            )
        return ExportSummary(
            model=tags.model,
            papers=counts["papers"],
            with_withdrawals=counts["withdrawing"],
            unclassified=tags.unclassified,
            held_back=counts["held_back"],
            output=name_of(output) if isinstance(output, Path) else None,
            files=[name_of(one) for one in written if isinstance(one, Path)],
            warnings=warnings,
        )

    def _write_batches(
        self, tagged: Iterator[Tagged], outputs: Outputs, output: Output, field: str, size: int
    ) -> list[Output]:
        if isinstance(output, Stream):  # it cannot be split
            with outputs.text(output) as out:
                dspace_tags.write(tagged, out, field)
            return [output]
        files: list[Output] = []
        for number in count(1):
            if not (batch := list(islice(tagged, size))) and number > 1:
                break
            files.append(numbered(output, number))
            with outputs.text(files[-1]) as out:
                dspace_tags.write(batch, out, field)
        if (stale := numbered(output, len(files) + 1)).exists():
            self._backend.listener.warn(
                f"{stale} is left from an earlier export. Do not load it with these."
            )
        return files


def _check_export(output: Output, format: str, field: str, batch_size: int) -> None:
    check_choices("format", [format], WRITERS)
    if isinstance(output, Path) and output.suffix.lower() == ".xlsx":
        raise ArgumentError("no format is a workbook. Name it .csv.", "output")
    if not field.startswith(dspace_tags.SUBJECT_FIELDS):
        raise ArgumentError(
            f"`field=` must start with {dspace_tags.SUBJECT_FIELDS}: kbq does not keep the values "
            "of other fields, and DSpace would delete them."
        )
    if batch_size < 1:
        raise ArgumentError("it must be 1 or more.", "batch_size")


def _released(tagged: Iterable[Tagged], writer: Writer, counts: Counter[str]) -> Iterator[Tagged]:
    """Holds back from a catalogue the papers that have nothing to add to it or to withdraw."""
    for paper in tagged:
        if writer.for_catalogues and not (paper.verdict.status in RELEASED or paper.withdrawn):
            counts["held_back"] += 1
        else:
            counts.update(papers=1, foreign="dspace" not in paper.origin)
            counts.update(withdrawing=bool(paper.withdrawn))
            yield paper
