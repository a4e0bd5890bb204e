"""Reads the start of a file, so that a person can see how it is understood."""

from itertools import islice
from pathlib import Path

from kbq.errors import InputError
from kbq.formats.papers import READERS, documents, read_papers
from kbq.formats.papers.layouts import Columns
from kbq.formats.papers.source import InputFile
from kbq.records import Record, Rejection
from kbq.results.uploads import Preview, SampleRecord
from kbq.subjects import Subject, texts
from kbq.text import Lines, storable

_READ, _SHOWN = 200, 5
_CHARACTERS = 300
# By a file's format and the system that wrote it.
_RETURNS_AS = {("marc", "marc"): "marc", ("xml", "marc"): "marcxml", ("csv", "dspace"): "dspace"}


def preview(path: Path, encoding: str | None) -> Preview:
    """Raises if no record at the start is usable."""
    with documents.opened(path) as stream:
        source = InputFile(Lines(stream, encoding), Columns({}))
        items = list(islice(read_papers(source), _READ))
    records = [item for item in items if isinstance(item, Record)]
    problems = [
        storable(f"{source.unit.capitalize()} {item.line:,}: {item.cause}.")
        for item in items
        if isinstance(item, Rejection)
    ]
    if not records:
        raise InputError(
            f"no record is usable. {problems[0]}" if problems else "it has no records."
        )
    return Preview(
        file=path.name,
        format=source.format,
        system=source.system or None,
        columns=dict(source.fields),
        encoding=source.lines.encoding if READERS[source.format].is_text else None,
        unread=list(source.unread),
        records=list(map(_sample, records[:_SHOWN])),
        problems=problems[:_SHOWN],
        returns_as=_RETURNS_AS.get((source.format, source.system)),
    )


def _sample(record: Record) -> SampleRecord:
    return SampleRecord(
        id=record.id,
        title=(record.title or "")[:_CHARACTERS],
        abstract=(record.abstract or record.full_text or "")[:_CHARACTERS],
        subjects=texts(filter(_is_telling, record.subjects or ()))[:_SHOWN],
    )


def _is_telling(subject: Subject) -> bool:
    """MARC's other fields that may hold a scheme mostly hold shelf marks and local notes."""
    return not subject.is_marc or subject.field.startswith(("6", "082"))
