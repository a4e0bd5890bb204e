"""What kbq writes into a real catalogue with no option set, scored from the files it writes."""

import csv
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import fmean

import pymarc

from benchmarks import catalogue_files, harness
from benchmarks.catalogue_files import SUFFIXES, Files, key
from benchmarks.harness import Library, Measured, percent, print_table

MARC_SOURCES = {"gpo": "lcsh", "tib": "gnd"}
SCORED = "scored"  # a collection, which spares tagging the whole training file
TAGS_COLUMN = "dc.subject.classification"
SCORES = (
    "New records",
    "Records",
    "Headings written",
    "Right",
    "Main headings found",
    "nDCG@5: `train`",
    "nDCG@5: these",
    "Only on headings in the scheme",
)


class Run:
    """A new library takes the commands, and each one's cost is kept."""

    def __init__(self, files: Files, folder: Path) -> None:
        self.files, self.folder = files, folder
        self.library = Library.embedded(folder / "kbq.db")
        self.library.settings["KBQ_PROCESSES"] = "1"
        self.steps: dict[str, Measured] = {}
        with files.scheme.open(encoding="utf-8") as table:
            self.names = {row["id"]: row["name"] for row in csv.DictReader(table)}

    def command(self, step: str, *arguments: object) -> dict:
        self.steps[step] = self.library.run(*arguments, "--json")
        return self.steps[step].json

    def every_paper(self) -> dict[str, dict]:
        output = self.folder / "tagged.jsonl"
        self.command(
            "export as jsonl",
            "export",
            "--format",
            "jsonl",
            "--collection",
            SCORED,
            "--output",
            output,
        )
        with output.open(encoding="utf-8") as lines:
            return {paper["id"]: paper for paper in map(json.loads, lines)}

    def export_into(self, name: str) -> list[Path]:
        format = self.files.format
        output = self.folder / f"tagged-{name}.{SUFFIXES[format]}"
        options = ("--format", format, "--into", self.files.records(name), "--output", output)
        summary = self.command(f"export into {name}", "export", *options)
        if summary["not_found"] or summary["skipped"]:
            print(f"{name}: {summary['not_found']} not found, {len(summary['skipped'])} skipped")
        return list(map(Path, summary["files"]))

    def written(self, name: str, papers: dict[str, dict]) -> dict[str, list[str]]:
        """These are the main headings that each record of a set has gained."""
        if self.files.format == "marc":
            before = dict(marc_fields(self.files.records(name)))
            return {
                number: [field["a"] for field in fields if is_added(field, before[number])]
                for number, fields in marc_fields(*self.export_into(name))
            }
        if self.files.format == "dspace":
            return dict(dspace_tags(self.export_into(name)))
        with self.files.records(name).open(encoding="utf-8") as lines:
            before = {paper["id"]: paper.get("categories", []) for paper in map(json.loads, lines)}
        return {
            number: [self.names[tag] for tag in papers[number]["categories"] if tag not in labels]
            for number, labels in before.items()
            if papers[number]["status"] not in ("review", "abstained")
        }

    def changed(self, name: str, papers: dict[str, dict]) -> int:
        """Any difference in a MARC record counts, and elsewhere any new tag."""
        if self.files.format != "marc":
            return sum(map(bool, self.written(name, papers).values()))
        before, after = (
            {number: list(map(str, fields)) for number, fields in marc_fields(path)}
            for path in (self.files.records(name), *self.export_into(name))
        )
        return sum(fields != before[number] for number, fields in after.items())


def marc_fields(path: Path) -> Iterator[tuple[str, list[pymarc.Field]]]:
    with path.open("rb") as file:
        for record in pymarc.MARCReader(file):
            yield record["001"].data.strip(), record.fields


def is_added(field: pymarc.Field, before: Sequence[pymarc.Field]) -> bool:
    return field.tag.startswith("6") and str(field) not in map(str, before)


def dspace_tags(paths: Sequence[Path]) -> Iterator[tuple[str, list[str]]]:
    for path in paths:
        with path.open(newline="", encoding="utf-8-sig") as table:
            for row in csv.DictReader(table):
                cells = (cell for name, cell in row.items() if name.startswith(TAGS_COLUMN))
                values = (value for cell in cells for value in cell.split("||") if value)
                yield row["id"], [value.partition("--")[0] for value in values]


def ndcg_at_5(ranked: Sequence[str], right: set[str]) -> float:
    gains = [1 / math.log2(rank + 2) for rank in range(5)]
    found = sum(gain for gain, heading in zip(gains, ranked, strict=False) if heading in right)
    return found / sum(gains[: len(right)])


def share(part: int, whole: int) -> str:
    return percent(part / whole) if whole else "-"


def written_scores(written: dict[str, list[str]], right: dict[str, set[str]]) -> list[str]:
    tags = [(number, key(heading)) for number, headings in written.items() for heading in headings]
    hits = [(number, heading) for number, heading in tags if heading in right[number]]
    wanted = sum(map(len, right.values()))
    return [f"{len(tags):,}", share(len(hits), len(tags)), share(len(set(hits)), wanted)]


def ranking_scores(
    papers: dict[str, dict], right: dict[str, set[str]], names: dict[str, str]
) -> list[str]:
    """The first score counts every main heading, and the second those that the scheme has."""
    keys = {category: key(name) for category, name in names.items()}
    in_scheme, on_all, on_known = set(keys.values()), [], []
    for number, headings in right.items():
        ranking = papers[number]["ranking"] if number in papers else []  # rejected, so all missed
        ranked = list(dict.fromkeys(keys[place["category"]] for place in ranking))
        for scores, counted in ((on_all, headings), (on_known, headings & in_scheme)):
            if counted:
                scores.append(ndcg_at_5(ranked, counted))
    return [percent(fmean(on_all)), percent(fmean(on_known))]


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--corpus", choices=MARC_SOURCES, default="gpo")
    parser.add_argument("--format", choices=SUFFIXES, default="marc")
    parser.add_argument("--limit", type=int, help="records of each file, for a quick try")
    options = parser.parse_args()
    corpus, format = options.corpus, options.format
    if corpus == "tib" and format != "marc":
        parser.error("TIB-SID is run as MARC only. For its JSON Lines, see benchmarks.thesaurus.")
    files = catalogue_files.made(options.data, options.work, corpus, format, options.limit)
    answers = json.loads(files.answers.read_text())
    new = list(map(files.records, answers))

    run = Run(files, harness.fresh_folder(options.work / f"catalogue-{files.folder.name}"))
    run.command("categories load", "categories", "load", files.scheme, "--tagging", "equal")
    run.command("categories set", "categories", "set", "--marc-source", MARC_SOURCES[corpus])
    run.command("ingest", "ingest", files.train)
    arrival = "ingest new", "ingest", *new, files.records("catalogued"), "--collection", SCORED
    if corpus == "gpo":
        run.command(*arrival)
        model = run.command("train", "train")
    else:  # The new records arrive after training, so it cannot know what they will lack.
        model = run.command("train", "train")
        run.command(*arrival)
    run.command("classify", "classify", "--collection", SCORED)

    papers, rows = run.every_paper(), []
    reported = percent(model["validation"]["ranking"]["ndcg_at_5"])
    for name, headings in answers.items():
        right = {number: set(map(key, texts)) for number, texts in headings.items()}
        written = written_scores(run.written(name, papers), right)
        ranked = ranking_scores(papers, right, run.names)
        rows.append([name, f"{len(right):,}", *written, reported, *ranked])
    changed = run.changed("catalogued", papers)

    print(f"{corpus} as {format}: {model['papers']:,} papers, {len(run.names):,} headings\n")
    print_table(SCORES, rows)
    print("`train` promised:", json.dumps(model.get("target")))
    print(f"Catalogued records changed, of a sample of the training file: {changed:,}\n")
    costs = ((name, f"{step.cpu_seconds:.0f}") for name, step in run.steps.items())
    print_table(("Command", "CPU s"), costs)


if __name__ == "__main__":
    main()
