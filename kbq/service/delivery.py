"""Writes an export, and gathers what its user must be told before it goes into a catalogue."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count, islice
from pathlib import Path
from shlex import quote
from typing import IO

from kbq.catalog.tagging import write_back
from kbq.catalog.tagging.export import Export
from kbq.db.engine import Tx
from kbq.errors import ArgumentError, InputError, counted, naming_errors
from kbq.formats import xml_stream
from kbq.formats.papers import marc_records
from kbq.formats.papers.layouts import Columns
from kbq.formats.papers.source import Source
from kbq.formats.tags import WRITERS, dspace_tags, marc_binary, marc_tags, marc_xml
from kbq.formats.tags.dspace_items import Items
from kbq.formats.tags.held import Between, Content, Held, UnsafeError
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.records import RELEASED, Tagged
from kbq.results.tags import SkippedRecord
from kbq.service.backend import Listener
from kbq.service.output_files import Output, Outputs, Stream, name_of, numbered
from kbq.text import Lines, clean

CATALOGUE_FORMATS = ("marcxml", "marc", "dspace")

_RECORDS_AT_ONCE = 500
_NAMED = 10
_DSPACE_EXPORT_LIMIT = 500
_BRIEF = (
    "These brief records have little but an id, a title and tags. A catalogue that matches them "
    "may replace its own records by them, and lose their authors, abstracts and subjects. "
    "To keep those, export the records from the catalogue and use `into=FILE`."
)
_STALE = (
    "Each cell repeats what the item had at its last ingest, so loading it undoes later edits to "
    "that field. To keep those, make a fresh export from DSpace and use `into=FILE`."
)
_WILDCARD = (
    "DSpace takes [*] for every language, and would delete the field's values in all the others. "
    "Name one language in `field=`, or none."
)


@dataclass
class Delivery:
    """One export. Its last four fields say afterwards what was done."""

    tx: Tx
    tags: Export
    outputs: Outputs
    output: Output
    listener: Listener
    dspace_field: str
    batch_size: int
    counts: Counter[str] = field(default_factory=Counter)
    written: list[Output] = field(default_factory=list)
    skipped: list[SkippedRecord] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def alone(self, format: str) -> None:
        """Ids with tags, from what the library knows."""
        if writer := WRITERS.get(format):
            with self.outputs.text(self.output, writer.encoding) as out:
                writer.write(map(self._counted, self.tags.tagged), out)
            self.written.append(self.output)
        elif format == "dspace":
            self._write_rows(["id", self.dspace_field], self._rows())
            self.listener.warn(_STALE)
            if self.dspace_field.endswith(dspace_tags.ANY_LANGUAGE):
                self.warnings.append(_WILDCARD)
            if foreign := self.counts["foreign"]:
                self.warnings.append(
                    f"{counted(foreign, 'paper')} did not come from DSpace's CSV export, so each "
                    "cell repeats all of the paper's subjects and keywords. Check that the ids "
                    f"are DSpace's, and that {self.dspace_field} holds nothing else."
                )
        else:
            with self.outputs.text(self.output) as out:
                marc_tags.write(map(self._counted, self._released()), out, self._marc_scheme())
            self.written.append(self.output)
            self.warnings.append(_BRIEF)
        self._name_skipped()

    def into(self, file: Path, format: str, *, only_changed: bool) -> None:
        """The catalogue's own records, with the tags in them."""
        if format == "dspace":
            self._into_dspace(file, only_changed)
        else:
            records = _marc_records(file, format, self._marc_scheme())
            with self.outputs.binary(self.output) as out:
                out.writelines(self._revised(_named(file, records), only_changed))
            self.written.append(self.output)
        self._name_skipped()
        if self.counts["not_found"] and not self.counts["found"]:
            self.warnings.append(
                f"No record in {name_of(file)} is a paper of this library. Ingest the file, run "
                "`kbq classify`, and export again."
            )
        if untagged := self.counts["untagged"]:
            self.warnings.append(
                f"Left {counted(untagged, 'record')} alone that this export does not cover, or "
                "that `kbq classify` has yet to tag."
            )

    def _into_dspace(self, file: Path, only_changed: bool) -> None:
        if self.dspace_field.endswith(dspace_tags.ANY_LANGUAGE):
            raise ArgumentError(_WILDCARD)
        with naming_errors(name_of(file)):
            if file.exists() and not file.is_file():
                raise InputError("it is read twice, so it must be a file.")
            items = Items(lambda: _opened(file), self.dspace_field)
        self._write_rows(items.header, self._revised(_named(file, items), only_changed))
        self.warnings += [
            f'Left out the column "{clean(name)[:100]}", which {cause}. No item loses by that.'
            for name, cause in items.dropped.items()
        ]
        if items.is_resaved:
            self.warnings.append(
                f"{name_of(file)} seems to have been saved from a spreadsheet, which may have "
                "rewritten dates and numbers. DSpace would store those: use the export unedited."
            )
        if items.rows == _DSPACE_EXPORT_LIMIT:
            self.warnings.append(
                f"{name_of(file)} has exactly {items.rows} items, where DSpace stops an export "
                "without a word. If there are more, raise its bulkedit.export.max.items."
            )

    def _released(self) -> Iterator[Tagged]:
        """Holds back the papers that have nothing to add to a catalogue or to withdraw."""
        for paper in self.tags.tagged:
            if paper.verdict.status in RELEASED or paper.withdrawn:
                yield paper
            else:
                self.counts["held_back"] += 1

    def _counted(self, paper: Tagged) -> Tagged:
        self.counts.update(papers=1, withdrawing=bool(paper.withdrawn))
        return paper

    def _rows(self) -> Iterator[list[str]]:
        for paper in self._released():
            try:
                row = dspace_tags.row_of(paper, self.dspace_field)
            except UnsafeError as error:
                self._skip(paper.id, str(error), passed_on=False)
            else:
                self.counts["foreign"] += "dspace" not in self._counted(paper).origin
                yield row

    def _revised(
        self, parts: Iterator[Held[Content] | Between[Content]], only_changed: bool
    ) -> Iterator[Content]:
        while batch := list(islice(parts, _RECORDS_AT_ONCE)):
            records = [one.record for one in batch if isinstance(one, Held) and one.record]
            found = write_back.papers_of(self.tx, records)
            rows = {paper.id for some in found for paper in some}
            tagged = {one.id: one for one in self.tags.of_rows(rows)}
            papers = iter([[tagged.get(paper.external_id) for paper in some] for some in found])
            for part in batch:
                if isinstance(part, Between):
                    yield part.content
                    continue
                new = self._with_tags(part, next(papers) if part.record else [], only_changed)
                if new is not None and not (only_changed and new == part.content):
                    yield new

    def _with_tags(
        self, held: Held[Content], papers: Sequence[Tagged | None], only_changed: bool
    ) -> Content | None:
        passed_on = held.content is not None and not only_changed
        if held.fault:
            self._skip(held.name, held.fault, passed_on=passed_on)
            return held.content
        self.counts["found" if papers else "not_found"] += 1
        if not (held.revise and (paper := next(filter(None, papers), None))):
            self.counts.update(unchanged=bool(papers), untagged=bool(papers))
            return held.content
        try:
            new = held.revise(paper)
        except UnsafeError as error:
            self._skip(held.name, str(error), passed_on=passed_on and error.may_pass)
            return held.content if error.may_pass else None
        if new == held.content:
            self.counts.update(unchanged=1, held_back=paper.verdict.status not in RELEASED)
        else:
            self._counted(paper)
        return new

    def _write_rows(self, header: Sequence[str], rows: Iterator[list[str]]) -> None:
        def write(some: Iterable[list[str]], out: IO[str]) -> None:
            dspace_tags.write([header], out)
            for row in some:
                self.counts.update(rows=1, formulas=any(map(dspace_tags.is_formula, row)))
                dspace_tags.write([row], out)

        if isinstance(self.output, Stream):  # it cannot be split
            with self.outputs.text(self.output) as out:
                write(rows, out)
            if self.counts["rows"] > self.batch_size:
                self.warnings.append(
                    f"These are {self.counts['rows']:,} rows, and DSpace refuses a file of more "
                    f"than {dspace_tags.BATCH:,} unless it is set otherwise. With `output=FILE` "
                    f"they go {self.batch_size:,} to a file."
                )
        else:
            for number in count(1):
                if not (batch := list(islice(rows, self.batch_size))) and number > 1:
                    break
                self.written.append(numbered(self.output, number))
                with self.outputs.text(self.written[-1]) as out:
                    write(batch, out)
            if (stale := numbered(self.output, number)).exists():
                self.listener.warn(
                    f"{name_of(stale)} is left from an earlier export. Do not load it with these."
                )
            if min(self.counts["rows"], self.batch_size) > dspace_tags.BATCH:
                self.warnings.append(
                    f"DSpace refuses a file of more than {dspace_tags.BATCH:,} rows, unless its "
                    "bulkedit.import.max-items is raised."
                )
        if formulas := self.counts["formulas"]:
            self.warnings.append(
                f"In {counted(formulas, 'row')}, a cell starts with =, +, - or @. DSpace takes it "
                "as text, but a spreadsheet would run it as a formula: do not open the file in one."
            )

    def _marc_scheme(self) -> MarcScheme:
        scheme = self.tags.judge.scheme
        if source := write_back.likely_source(self.tx, scheme):
            self.warnings.append(
                f"The tags are written as local headings, but the scheme looks like {source}. "
                f"If it is, run `kbq categories set --scheme {quote(scheme.name)} --marc-source "
                f"{source}` and export again."
            )
        return write_back.in_marc(self.tx, self.tags.judge)

    def _skip(self, name: str, cause: str, *, passed_on: bool) -> None:
        self.skipped.append(SkippedRecord(record=name, cause=cause, passed_on=passed_on))

    def _name_skipped(self) -> None:
        by_cause: dict[tuple[bool, str], list[str]] = {}
        for one in self.skipped:
            by_cause.setdefault((one.passed_on, one.cause), []).append(one.record)
        for (passed_on, cause), names in islice(by_cause.items(), 2 * _NAMED):
            listed = ", ".join(names[:_NAMED])
            listed += f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else ""
            fate = f"Passed on {listed} without changes" if passed_on else f"Left out {listed}"
            self.warnings.append(f"{fate}: {cause}.")


@contextmanager
def _opened(file: Path) -> Iterator[Source]:
    with file.open("rb") as stream:
        lines = Lines(stream)
        if not lines.head:
            raise InputError("the file is empty.")
        yield Source(lines, Columns({}))


def _marc_records(
    file: Path, format: str, scheme: MarcScheme
) -> Iterator[Held[bytes] | Between[bytes]]:
    with _opened(file) as source:
        if xml_stream.is_xml(source.lines):
            found = "marcxml"
        elif marc_records.is_binary(source.lines) or b"\x1e\x1d" in source.lines.start:
            found = "marc"
        else:
            raise InputError("this is neither MARCXML nor MARC in ISO 2709. Export it as one.")
        if found != format:
            raise InputError(f"its records keep their format, so use `format=` {found}.")
        yield from (marc_xml if format == "marcxml" else marc_binary).records(source, scheme)


def _named(
    file: Path, parts: Iterable[Held[Content] | Between[Content]]
) -> Iterator[Held[Content] | Between[Content]]:
    """So that what goes wrong in reading is not laid to the output."""
    with naming_errors(name_of(file)):
        yield from parts
