"""How many right suggestions, once confirmed, are written as the cataloguers wrote them."""

import argparse
import csv
import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import pymarc

from benchmarks.harness import Library, percent, print_table
from kbq.formats.marc_vocabularies import GENRES, HEADINGS
from kbq.subjects import parts_of, spelling_key

# The field with its first indicator, and each subfield's code with its words.
Shape = tuple[str, str, tuple[tuple[str, str], ...]]

_LINT = """
use MARC::File::USMARC; use MARC::Lint;
my ($file, $lint) = (MARC::File::USMARC->in($ARGV[0]), MARC::Lint->new);
binmode STDOUT, ':utf8';
while (my $record = $file->next) { $lint->check_record($record); print "$_\\n" for $lint->warnings }
"""


@dataclass(frozen=True)
class Written:
    confirmed: int
    as_cataloguers: int  # in their field and subfields
    complaints: Counter[str]  # of MARC::Lint, that the records did not have before
    others: Counter[tuple[str, str]]  # the cataloguers' codes and kbq's, where they differ


def written_headings(
    library: Library, new: Path, catalogued: Path, *, every_heading: bool = False
) -> Written:
    """Confirms the right ones among the suggestions for `new`, and exports into those records.

    `catalogued` has the same records with their headings. With `every_heading`, all of those are
    confirmed that the scheme can compose, whatever was suggested. The library keeps the decisions.
    """
    truth = _headings(catalogued)
    with tempfile.TemporaryDirectory() as name:
        sheet, tagged = Path(name) / "sheet.csv", Path(name) / "tagged.mrc"
        right = _composable(library, truth) if every_heading else _suggested(library, truth)
        with sheet.open("w", encoding="utf-8", newline="") as out:
            rows = [(number, "|".join(tags.values())) for number, tags in right.items() if tags]
            csv.writer(out).writerows([("id", "decision"), *rows])
        library.run("review", "import", sheet, "--overrule")
        library.run("export", "--format", "marc", "--into", new, "--output", tagged, "--yes")
        written, complaints = _headings(tagged), _complaints(tagged) - _complaints(new)
    pairs = [
        (truth[number][key], written.get(number, {}).get(key))
        for number, tags in right.items()
        for key in tags
    ]
    others = Counter(
        (_codes(theirs), _codes(ours))
        for theirs, ours in pairs
        if ours is None or _shape(ours) != _shape(theirs)
    )
    return Written(len(pairs), len(pairs) - others.total(), complaints, others)


def _suggested(
    library: Library, truth: Mapping[str, Mapping[str, pymarc.Field]]
) -> dict[str, dict[str, str]]:
    """Gives each record's right suggestions, as tags by their headings' keys."""
    papers = map(json.loads, library.run("export", "--format", "jsonl").output.splitlines())
    return {
        paper["id"]: {
            key: suggested["category"]
            for suggested in paper["ranking"]
            if (key := spelling_key(suggested["heading"])) in truth[paper["id"]]
        }
        for paper in papers
        if paper["id"] in truth
    }


def _composable(
    library: Library, truth: Mapping[str, Mapping[str, pymarc.Field]]
) -> dict[str, dict[str, str]]:
    mains = {spelling_key(category["name"]) for category in library.ask("categories", "list")}
    return {
        number: {key: _text(field) for key, field in fields.items() if parts_of(key)[0] in mains}
        for number, fields in truth.items()
    }


def _headings(path: Path) -> dict[str, dict[str, pymarc.Field]]:
    """Gives each record's LCSH fields by their headings' keys."""
    with path.open("rb") as file:
        return {
            record["001"].data.strip(): {
                spelling_key(_text(field)): field
                for field in record.get_fields(*HEADINGS)
                if field.indicator2 == "0" and field.tag != GENRES
            }
            for record in pymarc.MARCReader(file)
        }


def _parts(field: pymarc.Field) -> Iterator[tuple[str, str]]:
    """Leaves out links and roles, which are no part of a heading."""
    role = "j" if field.tag == "611" else "e"
    return ((code, text) for code, text in field.subfields if code.isalpha() and code != role)


def _text(field: pymarc.Field) -> str:
    parts = (("--" if code in "vxyz" else " ") + text.strip() for code, text in _parts(field))
    return "".join(parts).strip()


def _shape(field: pymarc.Field) -> Shape:
    indicator = field.indicator1 if field.tag < "640" else ""  # that of 650 is a rank
    return field.tag, indicator, tuple((code, spelling_key(text)) for code, text in _parts(field))


def _codes(field: pymarc.Field | None) -> str:
    if field is None:
        return "not written"
    return f"{field.tag} ${' $'.join(code for code, _ in _parts(field))}"


def _complaints(path: Path) -> Counter[str]:
    done = subprocess.run(["perl", "-e", _LINT, path], capture_output=True, check=True)
    return Counter(done.stdout.decode(errors="replace").splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="a SQLite library that has classified NEW")
    parser.add_argument("new", type=Path, help="MARC records without their headings")
    parser.add_argument("catalogued", type=Path, help="the same records with them")
    parser.add_argument("--every-heading", action="store_true", help="not only the suggested ones")
    options = parser.parse_args()
    found = written_headings(
        Library.embedded(options.library),
        options.new,
        options.catalogued,
        every_heading=options.every_heading,
    )
    share = percent(found.as_cataloguers / max(found.confirmed, 1))
    print_table(
        ("Confirmed", "In the cataloguers' field and subfields", "Complaints of MARC::Lint"),
        [(f"{found.confirmed:,}", share, found.complaints.total())],
    )
    print_table(
        ("Cataloguers", "kbq", "Headings"),
        ((*codes, count) for codes, count in found.others.most_common(10)),
    )
    if found.complaints:
        print_table(("Complaint", "Fields"), found.complaints.most_common(10))


if __name__ == "__main__":
    main()
