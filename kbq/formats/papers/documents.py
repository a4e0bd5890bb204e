"""Folders of PDF and text files, with subjects beside them as Annif's full-text corpora have.

Workers share no files with the command, so a folder travels as one archive.
"""

import io
import os
import tarfile
import tempfile
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path, PurePosixPath
from typing import IO

from kbq.errors import InputError
from kbq.formats.papers import json_papers, pdf_text
from kbq.formats.papers.fields import bounded, to_record
from kbq.formats.papers.source import InputFile
from kbq.formats.tables.rows import Row
from kbq.records import MAX_FULL_TEXT, Item, Record, Rejection
from kbq.text import DAMAGE, MAX_WHOLE_BYTES, CutOffError, Lines, clean, storable

_FOLDER, _FAULT = "KBQ.folder", "KBQ.fault"  # in the archive's headers
_TEXTS = (".txt", ".pdf", ".json")  # of a document's several files, the first of these counts
_SUBJECTS = (".tsv", ".key")


@contextmanager
def opened(path: Path, format_name: str | None = None) -> Iterator[IO[bytes]]:
    """Open a file or, for a folder or a single document, the archive that `read` takes."""
    if not (path.is_dir() or path.suffix.lower() == ".pdf" or format_name == "documents"):
        with path.open("rb") as stream:
            yield stream
        return
    folder, files = (path, _files_in(path)) if path.is_dir() else (path.parent, [path])
    path.stat()  # a missing file is a fault of the command, not of a record
    if not any(file.suffix.lower() in _TEXTS for file in files):
        raise InputError("there is no PDF or .txt file here. Name any other files one by one.")
    headers = {_FOLDER: storable(folder.resolve().name) or "/"}
    with tempfile.TemporaryFile() as packed:
        with tarfile.open(fileobj=packed, mode="w", pax_headers=headers) as archive:
            for file in files:
                _add(archive, file, storable(file.relative_to(folder).as_posix()))
        packed.seek(0)
        yield packed


def recognises(lines: Lines) -> bool:
    return lines.start[257:262] == b"ustar" and _FOLDER.encode() in lines.start[512:1024]


def read(source: InputFile) -> Iterator[Item]:
    source.unit = "file"
    try:
        with tarfile.open(fileobj=source.lines.raw, mode="r|") as archive:
            folder = archive.pax_headers.get(_FOLDER, "")
            by_name = groupby(archive, lambda member: _without_suffix(member.name))
            for number, (name, members) in enumerate(by_name, 1):
                files = {
                    PurePosixPath(member.name).suffix.lower(): _content(archive, member)
                    for member in members
                }
                yield _item(number, folder, name, files, source)
    except (tarfile.TarError, *DAMAGE) as error:
        raise CutOffError(0, error) from error


def _files_in(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    found: list[Path] = []
    for above, below, names in os.walk(folder, onerror=refuse):
        below[:] = [name for name in below if not name.startswith(".")]
        found += [Path(above, name) for name in names if not name.startswith(".")]
    return sorted(found, key=lambda file: (_without_suffix(file.as_posix()), file.suffix))


def _without_suffix(name: str) -> str:
    return name.removesuffix(PurePosixPath(name).suffix)


def _add(archive: tarfile.TarFile, file: Path, name: str) -> None:
    member, content, fault = tarfile.TarInfo(name), b"", ""
    try:
        if file.suffix.lower() not in (*_TEXTS, *_SUBJECTS) or not file.is_file():
            fault = "it is no PDF or text file"
        elif file.stat().st_size > MAX_WHOLE_BYTES:
            fault = f"it is over the limit of {MAX_WHOLE_BYTES:,} bytes"
        else:
            content = file.read_bytes()
    except OSError as error:
        fault = error.strerror or str(error)
    member.size, member.pax_headers = len(content), {_FAULT: fault} if fault else {}
    archive.addfile(member, io.BytesIO(content))


def _content(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bytes | InputError:
    stream = archive.extractfile(member) if member.isfile() else None
    if _FAULT in member.pax_headers or stream is None:
        return InputError(member.pax_headers.get(_FAULT, "it is no file"))
    return stream.read(MAX_WHOLE_BYTES)


def _item(
    number: int, folder: str, name: str, files: dict[str, bytes | InputError], source: InputFile
) -> Item:
    suffix = next((ending for ending in _TEXTS if ending in files), next(iter(files)))
    concerned = suffix  # the file that a fault is in

    def content_of(wanted: str) -> bytes:
        nonlocal concerned
        concerned = wanted
        if isinstance(content := files[wanted], InputError):
            raise content
        return content

    try:
        content = content_of(suffix)
        if suffix not in _TEXTS:
            raise InputError("no PDF or text file has the same name")
        values: dict[str, object] = {"id": name}
        if suffix != ".json":
            title, abstract, text = (
                pdf_text.read(content) if suffix == ".pdf" else ("", "", _text(content, source))
            )
            values |= {
                "title": title or _first_line(text),
                "abstract": abstract or None,
                "full_text": bounded(text),
            }
            if not values["title"]:
                raise InputError("the file has no text")
        for listed in [ending for ending in _SUBJECTS if ending in files][:1]:
            values["categories"] = _subjects(content_of(listed), source)
        item = to_record(Row(number, values, ""), needs_text=False)
        if ".json" in files and isinstance(item, Record):
            item = _described(item, _lines(content_of(".json"), source), source)
        if isinstance(item, Rejection):
            raise InputError(item.cause)
    except InputError as error:
        return Rejection(number, f"{name}{concerned}: {str(error).rstrip('.')}", "")
    return replace(item, document=clean(f"{folder}/{name}{suffix}"), text=item.full_text or "")


def _lines(content: bytes, source: InputFile) -> Lines:
    encoding = source.lines.encoding if source.lines.encoding_is_given else None
    return Lines(io.BufferedReader(io.BytesIO(content)), encoding)


def _text(content: bytes, source: InputFile) -> str:
    lines = _lines(content, source)
    lines.refuse_binary()
    return lines.head[: 2 * MAX_FULL_TEXT]


def _subjects(content: bytes, source: InputFile) -> list[str]:
    """A line has a label, or a URI in angle brackets before it."""
    return [line.split("\t")[0].strip().strip("<>") for line in _lines(content, source)]


def _described(record: Record, lines: Lines, source: InputFile) -> Record | Rejection:
    """Annif's JSON document has the subjects and the metadata, and may have the text."""
    inner = InputFile(lines, source.columns)
    match json_papers.read_one(inner, {"text": record.full_text} if record.full_text else {}):
        case Record() as found:
            title = found.title or record.title or _first_line(found.abstract or "")
            in_place_of_file = None if found.abstract == record.full_text else found.abstract
            subjects = found.subjects or record.subjects
            return replace(
                found,
                **{name: getattr(record, name) for name in ("line", "id", "namespace", "local_id")},
                title=title,
                abstract=in_place_of_file or record.abstract,
                subjects=subjects,
                full_text=record.full_text or found.full_text,
            )
        case Rejection() as rejection:
            return rejection
    return record


def _first_line(text: str) -> str:
    line = next(filter(None, map(clean, text.splitlines())), "")
    return (
        textwrap.shorten(line, pdf_text.LONGEST_TITLE, placeholder="")
        or line[: pdf_text.LONGEST_TITLE]
    )
