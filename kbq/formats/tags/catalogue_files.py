"""Opens a catalogue's own export, so that it can be read more than once."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

from kbq.errors import InputError, naming_errors
from kbq.formats import xml_stream
from kbq.formats.papers import marc_records
from kbq.formats.papers.layouts import Columns
from kbq.formats.papers.source import InputFile
from kbq.formats.tags import marc_binary, marc_xml
from kbq.formats.tags.catalogue_records import Batches, CatalogueRecord, Filler, Opener
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.text import Lines, storable

FORMATS = ("marcxml", "marc", "dspace")


@contextmanager
def rereadable(file: Path, encoding: str | None = None) -> Iterator[Opener]:
    """Every reading gives the same bytes, even if the file is a pipe or is replaced meanwhile."""
    name = storable(str(file))
    with ExitStack() as stack:
        with naming_errors(name):
            kept: IO[bytes] = stack.enter_context(file.open("rb"))
            if not kept.seekable():
                pipe, kept = kept, stack.enter_context(tempfile.TemporaryFile())
                shutil.copyfileobj(pipe, kept)
                kept.flush()

        @contextmanager
        def opened() -> Iterator[InputFile]:
            with naming_errors(name), os.fdopen(os.dup(kept.fileno()), "rb") as stream:
                stream.seek(0)
                lines = Lines(stream, encoding)
                if not lines.head:
                    raise InputError("the file is empty.")
                yield InputFile(lines, Columns({}))

        yield opened


@dataclass
class MarcFile:
    """Records in MARCXML or ISO 2709, which are written back in the same format."""

    opened: Opener
    format: str
    schemes: Mapping[str, MarcScheme]  # by name
    batches: Batches | None = None
    warnings: list[str] = field(default_factory=list)

    def __iter__(self) -> Iterator[CatalogueRecord | Filler]:
        with self.opened() as source:
            if xml_stream.is_xml(source.lines):
                found = "marcxml"
            elif marc_records.is_binary(source.lines) or b"\x1e\x1d" in source.lines.start:
                found = "marc"
            else:
                raise InputError("this is neither MARCXML nor MARC in ISO 2709. Export it as one.")
            if found != self.format:
                raise InputError(f"its records keep their format, so use `format=` {found}.")
            reader = marc_xml if found == "marcxml" else marc_binary
            yield from reader.records(source, self.schemes)
