"""All of LCSH as a scheme, and whether confirmed headings are written as GPO's cataloguers do.

The dev records lose their LCSH headings. Those that a scheme can give are then confirmed by their
words alone, written back, and compared with the fields that were taken out.
"""

import csv
import lzma
import random
import statistics
import time
from collections import Counter
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import pymarc

from benchmarks import harness
from benchmarks.harness import Library, percent, print_table
from kbq.catalog.schemes import finding
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.formats.papers import marc_subjects
from kbq.service import Service
from kbq.settings import Settings
from kbq.subjects import heading_key
from tests.support.catalogues import lint_warnings

SEARCHES = 300
END = b"\x1d"  # of a record
TAGS = ("600", "610", "611", "630", "647", "648", "650", "651")

Headings = dict[str, dict[str, Any]]  # pymarc's fields, by the record's 001 and their text


def load_and_search(library: Library, file: Path) -> None:
    """A search is for the first 1 to 20 letters of a heading, as a reviewer types them."""
    run = library.run("categories", "load", file, "--scheme", "loaded", "--tagging", "equal")
    library.run("categories", "set", "--marc-source", "lcsh", "--subdivisions")
    with lzma.open(file, "rt", encoding="utf-8") as rows:
        names = [row["name"] for row in csv.DictReader(rows)]
    chance, times = random.Random(0), []
    with closing(Service(Settings.from_environment(library.environment))) as service:
        for name in chance.sample(names, SEARCHES + 1):
            started = time.process_time()
            service.categories.search(name[: chance.randint(1, 20)])
            times.append(1000 * (time.process_time() - started))
    later = times[1:]  # the first connects, and imports what it needs
    figures = run.cpu_seconds, run.peak_megabytes, statistics.median(later), max(later)
    print_table(
        ("Headings", "Load, CPU s", "Peak MB", "Median search, CPU ms", "Slowest"),
        [(f"{len(names):,}", *(f"{figure:.0f}" for figure in figures))],
    )


def headings_of(record: Any) -> dict[str, Any]:
    fields = (field for field in record.get_fields(*TAGS) if field.indicator2 == "0")
    return {
        subject.text: field for field in fields for subject in marc_subjects.of_fields([field])[:1]
    }


def write_latest(file: Path, latest: Path, count: int) -> Path:
    *records, _ = lzma.decompress(file.read_bytes()).split(END)
    latest.write_bytes(b"".join(record + END for record in records[-count:]))
    return latest


def take_out(file: Path, bare: Path, count: int) -> Headings:
    taken: Headings = {}
    with lzma.open(file) as records, bare.open("wb") as out:
        for record in islice(filter(None, pymarc.MARCReader(records)), count):
            taken[record["001"].data or ""] = headings_of(record)
            record.remove_field(*(f for f in record.get_fields(*TAGS) if f.indicator2 == "0"))
            out.write(record.as_marc())
    return taken


def confirm(library: Library, name: str, taken: Headings, sheet: Path) -> None:
    """Confirms those whose main heading the scheme has, with subdivisions that are in use."""
    with closing(harness.open_database(library.database_url)) as db, db.read() as tx:
        scheme = choose_scheme(tx, name)
        scheme.by_row.whole()
        rows = []
        for number, headings in taken.items():
            known = filter(None, (finding.known(scheme, text) for text in headings))
            tags = [c.id for c in known if not scheme.headings.unused(scheme.split(c.id)[1])]
            rows += [(number, "|".join(tags))] if tags else []
    with sheet.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("id", "decision"), *rows])
    library.run("review", "import", sheet, "--scheme", name)


def compared(tagged: Path, taken: Headings) -> Counter[str]:
    def parts(field: Any) -> list[tuple[str, str]]:
        return [(code, text) for code, text in field.subfields if code.isalpha()]

    counts = Counter[str]()
    for record in filter(None, pymarc.MARCReader(tagged.read_bytes())):
        theirs = {heading_key(text): f for text, f in taken[record["001"].data or ""].items()}
        for text, ours in headings_of(record).items():
            if (field := theirs.get(heading_key(text))) is None:
                continue  # the scheme has other words for it
            codes = [[code for code, _ in parts(heading)] for heading in (ours, field)]
            is_alike = ours.tag == field.tag and codes[0] == codes[1]
            is_same = is_alike and (ours.indicators, parts(ours)) == (
                field.indicators,
                parts(field),
            )
            counts.update(written=1, alike=is_alike, same=is_same)
    return counts


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--train", type=int, default=70_000, help="the latest so many records")
    parser.add_argument("--dev", type=int, default=7_383, help="the first so many records")
    options = parser.parse_args()
    folder = harness.fresh_folder(options.work / "marc-headings")
    library, bare = Library.embedded(folder / "kbq.db"), folder / "bare.mrc"
    load_and_search(library, options.data / "gpo/lcsh.csv.xz")
    taken = take_out(options.data / "gpo/dev.mrc.xz", bare, options.dev)
    train = write_latest(options.data / "gpo/train.mrc.xz", folder / "train.mrc", options.train)
    library.run("ingest", train, bare)
    library.run("categories", "derive", "--scheme", "derived", "--marc-source", "lcsh")
    rows, warned = [], lint_warnings(bare)
    for name in ("derived", "loaded"):
        confirm(library, name, taken, folder / "sheet.csv")
        tagged = folder / f"{name}.mrc"
        library.run(
            "export", "--format", "marc", "--into", bare, "--scheme", name, "--output", tagged
        )
        counts = compared(tagged, taken)
        shares = (percent(counts[key] / counts["written"]) for key in ("alike", "same"))
        rows.append((name, f"{counts['written']:,}", *shares, len(lint_warnings(tagged) - warned)))
    headers = "Same field and subfields, %", "Also indicators and punctuation, %"
    print_table(("Scheme", "Headings", *headers, "New warnings of MARC::Lint"), rows)


if __name__ == "__main__":
    main()
