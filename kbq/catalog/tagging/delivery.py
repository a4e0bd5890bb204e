"""Writes a catalogue's own records with their tags, and tells what became of each."""

import hashlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, count, islice
from pathlib import Path
from shlex import quote
from typing import NamedTuple

from kbq.catalog.tagging import corrections, write_back
from kbq.catalog.tagging.export import Export
from kbq.catalog.tagging.withdrawals import Withdrawals
from kbq.catalog.tagging.write_back import Revision
from kbq.db import written_tags
from kbq.db.engine import Tx
from kbq.db.written_tags import Fate, WrittenTag
from kbq.errors import BadInputError, counted
from kbq.formats.tags.catalogue_records import Batches, CatalogueFile, Change, Filler
from kbq.output_files import Output, Outputs, file_of, name_of, numbered
from kbq.records import RELEASED
from kbq.results.papers import ExportSummary, SchemeChanges, SkippedRecord
from kbq.subjects import mark_of

_NAMED = 10


class Written(NamedTuple):
    """A record that was changed."""

    paper_id: int
    changes: Mapping[str, Change]  # by the scheme's name


class Delivery:
    """One export into a catalogue's file. Nothing appears before its `Outputs` have ended."""

    def __init__(
        self, tx: Tx, exports: Sequence[Export], *, only_changed: bool, limit: int | None = None
    ) -> None:
        """Past the `limit` of changed records, the others are left out."""
        self._limit = limit
        self._tx, self._exports, self._only_changed = tx, exports, only_changed
        self._withdrawals = [Withdrawals(export.judge.scheme) for export in exports]
        self._counts: Counter[str] = Counter()
        self._untagged: Counter[str] = Counter()  # by the scheme's name
        self._skipped: list[SkippedRecord] = []
        self._files: list[Output] = []
        self._digests: list[str] = []  # of those that have changes
        self.written: list[Written] = []
        self._tags: list[WrittenTag] = []  # their outputs are counted from this export's first

    def write(self, file: CatalogueFile, outputs: Outputs, output: Output) -> None:
        parts = self._wanted(write_back.revisions(self._tx, file, self._exports))
        if file.batches:
            self._write_batches(parts, file.batches, outputs, output)
        else:
            self._write_file(b"", parts, outputs, output)

    def record(self, tx: Tx) -> None:
        """Remember what was written. If the files then fail to appear, it is written again."""
        corrections.note_written(tx, self._tags)
        written_tags.note_files(tx, self._digests)

    def objections(self) -> list[str]:
        """Say why what was written should not be loaded unless a person wants it so."""
        return list(filter(None, (scheme.objection(self._tx) for scheme in self._withdrawals)))

    def summary(self, warnings: Sequence[str]) -> ExportSummary:
        changes = (record.changes.values() for record in self.written)
        return ExportSummary(
            model=None if self._exports[1:] else self._exports[0].model,
            papers=len(self.written),
            with_withdrawals=sum(
                any(change.removed for change in of_record) for of_record in changes
            ),
            unclassified=max(export.unclassified for export in self._exports),
            held_back=self._counts["held_back"],
            files=[name_of(file) for file in self._files if isinstance(file, Path)],
            skipped=self._skipped,
            changed=len(self.written),
            unchanged=self._counts["unchanged"],
            not_found=self._counts["not_found"],
            schemes=list(map(self._changes_in, self._exports)),
            warnings=[*warnings, *_naming(self._skipped), *self._left_alone()],
        )

    def _wanted(self, parts: Iterator[Revision | Filler]) -> Iterator[Revision | Filler]:
        for part in parts:
            if isinstance(part, Filler):
                yield part
                continue
            if part.is_changed and len(self.written) == self._limit:
                continue
            is_wanted = part.is_changed or (part.content is not None and not self._only_changed)
            if part.fault:
                skipped = SkippedRecord(
                    record=part.original.name, cause=part.fault, passed_on=is_wanted
                )
                self._skipped.append(skipped)
            else:
                self._count(part)
            if is_wanted:
                yield part

    def _count(self, revision: Revision) -> None:
        if revision.paper_id is None:
            self._counts["not_found"] += 1
            return
        statuses = {tags.verdict.status for tags in revision.tagged.values()}
        if not revision.is_changed:
            self._counts.update(unchanged=1, held_back=not statuses <= {*RELEASED, "catalogued"})
        for export in self._exports:
            name = export.judge.scheme.name
            is_due = export.model is not None or not statuses
            self._untagged[name] += is_due and name not in revision.tagged
        for withdrawals in self._withdrawals:
            withdrawals.count(self._tx, revision)

    def _write_file(
        self, header: bytes, parts: Iterator[Revision | Filler], outputs: Outputs, output: Output
    ) -> None:
        self._files.append(output)
        digest, earlier = hashlib.sha256(header), len(self.written)
        with outputs.binary(output, withheld=True) as out:
            out.write(header)
            for part in parts:
                out.write(part.content or b"")
                digest.update(part.content or b"")
                if isinstance(part, Revision) and part.is_changed and part.paper_id:
                    self.written.append(Written(part.paper_id, part.changes))
                    self._tags += self._written_tags(part)
        if len(self.written) > earlier:
            self._digests.append(digest.hexdigest())

    def _written_tags(self, revision: Revision) -> Iterator[WrittenTag]:
        record, output = revision.original.record, len(self._files)
        for scheme in (export.judge.scheme for export in self._exports):
            if record and revision.paper_id and (change := revision.changes.get(scheme.name)):
                key = scheme.id, revision.paper_id, record.catalogue or record.namespace
                field = revision.fields[scheme.name]
                for tags, fate in ((change.added, Fate.WRITTEN), (change.removed, Fate.WITHDRAWN)):
                    for tag in tags:
                        written = WrittenTag(*key, tag, field, fate, output, record.revision)
                        yield written._replace(was_marked=mark_of(scheme.name, tag) in record.marks)

    def _write_batches(
        self,
        parts: Iterator[Revision | Filler],
        batches: Batches,
        outputs: Outputs,
        output: Output,
    ) -> None:
        self._write_file(batches.first_header, islice(parts, batches.size), outputs, output)
        path = file_of(output)
        for number, first in zip(count(2), parts):
            if path is None:
                raise BadInputError(
                    f"There are more than {counted(batches.size, 'record')}, which is all that "
                    f"one import takes, and {name_of(output)} cannot be split. Use `output=FILE`, "
                    "or a larger `batch_size=N` if the catalogue takes more."
                )
            outputs.check_further(further := numbered(path, number), batches.is_further)
            batch = chain([first], islice(parts, batches.size - 1))
            self._write_file(batches.further_header, batch, outputs, further)
        if path:
            outputs.remove_further(path, len(self._files), batches.is_further)

    def _changes_in(self, export: Export) -> SchemeChanges:
        name = export.judge.scheme.name
        changes = [record.changes[name] for record in self.written if name in record.changes]
        return SchemeChanges(
            scheme=name,
            model=export.model,
            added=sum(len(change.added) for change in changes),
            removed=sum(len(change.removed) for change in changes),
        )

    def _left_alone(self) -> Iterator[str]:
        if self._counts["not_found"] and not (self._counts["unchanged"] or self.written):
            yield (
                "No record in the file is a paper of this library. Ingest the file, run "
                "`kbq classify`, and export again."
            )
        for name, records in (+self._untagged).items():
            named = f"`kbq classify --scheme {quote(name)}`"
            yield (
                f"This export does not cover {counted(records, 'record')}, or "
                f"{named if self._exports[1:] else '`kbq classify`'} has yet to tag them."
            )


def _naming(skipped: Sequence[SkippedRecord]) -> Iterator[str]:
    by_cause: dict[tuple[bool, str], list[str]] = {}
    for record in skipped:
        by_cause.setdefault((record.passed_on, record.cause), []).append(record.record)
    for (passed_on, cause), names in islice(by_cause.items(), 2 * _NAMED):
        listed = ", ".join(names[:_NAMED])
        listed += f" and {len(names) - _NAMED:,} more" if names[_NAMED:] else ""
        fate = f"Passed on {listed} without changes" if passed_on else f"Left out {listed}"
        yield f"{fate}: {cause}."
