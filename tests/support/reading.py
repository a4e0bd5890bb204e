"""Reads files as ingest does, without a library."""

import io

from kbq.formats.papers import read_papers
from kbq.formats.papers.layouts import Columns
from kbq.formats.papers.source import InputFile
from kbq.text import Lines


def source_of(data, encoding=None, **mapping):
    data = data if isinstance(data, bytes) else data.encode()
    return InputFile(Lines(io.BufferedReader(io.BytesIO(data)), encoding), Columns(mapping))


def read(data, encoding=None, **mapping):
    return list(read_papers(source_of(data, encoding, **mapping)))


def subjects_of(record):
    return tuple(subject.text for subject in record.subjects or ())
