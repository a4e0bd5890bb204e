"""Files to categories."""

import io
from pathlib import Path

from kbq.errors import naming_errors
from kbq.formats.papers import annif
from kbq.formats.schemes import scheme_table, skos
from kbq.formats.tables import workbook
from kbq.locations import PRESETS
from kbq.records import Category
from kbq.text import Lines, whole


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.csv"))


def read_scheme(path: Path, encoding: str | None = None, language: str = "en") -> list[Category]:
    """From a table, SKOS or Annif's subject file; or the preset that the path names."""
    if not path.is_file() and str(path) in preset_names():
        path = PRESETS / f"{path}.csv"
    with naming_errors(str(path)):
        content = path.read_bytes()
        lines = Lines(io.BufferedReader(io.BytesIO(content)), encoding)
        if annif.is_subject_file(lines):
            return annif.read_subjects(lines)
        if not workbook.recognises(lines) and (syntax := skos.syntax_of(lines.head[:20_000])):
            return skos.read(whole(io.BufferedReader(io.BytesIO(content))), syntax, language)
        return scheme_table.read(lines)
