"""Compares what kbq reads in real files with an independent count, record by record."""

import html
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path

import langcodes

from benchmarks import harness, plain_reading
from benchmarks.plain_reading import HEADING_TAGS, Plain
from kbq.formats.papers import read_papers
from kbq.formats.papers.layouts import Columns
from kbq.formats.papers.source import InputFile
from kbq.records import Deletion, Item, Record
from kbq.text import Lines


def files_in(data: Path) -> list[Path]:
    return [*sorted(data.glob("formats/*/*")), *sorted(data.glob("gpo/*.mrc.xz"))]


def compared(file: Path, limit: int | None = None) -> Iterator[str]:
    """Yields what differs in each record, or an empty text."""
    with file.open("rb") as stream:
        items = read_papers(InputFile(Lines(stream), Columns({})))
        live = (item for item in items if not isinstance(item, Deletion))
        for item, plain in islice(zip_longest(live, plain_reading.records(file)), limit):
            yield _difference(item, plain)


def _difference(item: Item | None, plain: Plain | None) -> str:
    if not (isinstance(item, Record) and plain):
        return f"record: {item} against {plain}"
    titles = item.title or "", plain.title
    if "\\" in plain.title:  # LaTeX's commands may become signs, which the plain reading lacks
        bare = (re.sub(r"\\[A-Za-z]+", "", title) for title in titles)
        titles = tuple(re.sub("[^ -~]", "", _letters(title)) for title in bare)
    found, expected = map(_letters, titles)
    if found != expected:
        return f"title: {item.title} against {plain.title}"
    if (stated := _code(plain.language)) and stated != item.language:
        return f"language of {item.id}: {item.language} against {plain.language}"
    headings = {
        _letters(f"{subject.field if subject.is_marc else ''} {subject.text}")
        for subject in item.subjects or ()
        if subject.field in HEADING_TAGS or not subject.is_marc
    }
    if len(headings) != len(set(map(_letters, plain.headings)) - {""}):
        return f"headings of {item.id}: {sorted(headings)} against {plain.headings}"
    return ""


def _letters(text: str) -> str:
    bare = re.sub(r"</?[a-z]+>", "", html.unescape(text))
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", bare).casefold()))


def _code(stated: str | None) -> str | None:
    name = (stated or "").split(";")[0].strip()
    if not name or name in ("und", "zxx"):
        return None
    is_tag = re.fullmatch(r"\w{2,3}([-_]\w+)?", name)
    return (langcodes.get(name) if is_tag else langcodes.find(name)).language


def main() -> None:
    data = harness.argument_parser(__doc__).parse_args().data
    rows = []
    for file in files_in(data):
        results = list(compared(file))
        differences = list(filter(None, results))
        rows.append((str(file.relative_to(data)), f"{len(results):,}", len(differences)))
        for difference in differences[:5]:
            print(f"{file.name}, {difference}")
    harness.print_table(("File", "Records", "That differ"), rows)


if __name__ == "__main__":
    main()
