"""Whole LCSH headings on GPO's records: composed, as flat categories, and by Annif."""

import csv
import json
import lzma
import re
import shutil
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean

import pymarc

from benchmarks import catalogue_files, harness
from benchmarks.catalogue import ndcg_at_5, share
from benchmarks.harness import Library, percent, print_table
from benchmarks.rivals import BONSAI, Annif

SCHEMES = ("derived", "file", "flat", "main-headings", "annif")
_FIELDS = ("600", "610", "611", "630", "650", "651")
_BONSAI = f"{BONSAI}\nanalyzer=snowball(english)\nmin_df=2"

Key = tuple[str, ...]


def key(heading: str) -> Key:
    """Two spellings of a heading have the same key."""
    parts = unicodedata.normalize("NFKC", heading).casefold().split("--")
    return tuple(" ".join(re.findall(r"\w+", part)) for part in parts)


def read(packed: Path) -> list[dict]:
    """Reads each record's text and its LCSH headings, without kbq's readers."""

    def text(field: pymarc.Field, codes: str) -> str:
        return " ".join(field.get_subfields(*codes)).strip(" .,/")

    def heading(field: pymarc.Field) -> str:
        subdivisions = (part.strip(" .,") for part in field.get_subfields(*"vxyz"))
        return "--".join([text(field, "abcdfgklnpqst"), *subdivisions])

    with lzma.open(packed) as file:
        return [
            {
                "id": record["001"].data.strip(),
                "title": text(record["245"], "abnp"),
                "abstract": " ".join(text(field, "ab") for field in record.get_fields("520")),
                "headings": [
                    heading(f) for f in record.get_fields(*_FIELDS) if f.indicator2 == "0"
                ],
            }
            for record in pymarc.MARCReader(file)
        ]


def flat_scheme(train: Iterable[dict]) -> dict[Key, tuple[str, str]]:
    """Gives each whole heading an id and a name."""
    names = {key(heading): heading for record in train for heading in record["headings"]}
    return {own: (f"h{number}", name) for number, (own, name) in enumerate(names.items()) if own[0]}


def ranking_scores(dev: Sequence[dict], rankings: dict[str, list[str]]) -> list[str]:
    """Gives nDCG@5 of the whole headings, and of the main headings in the order of the ranking."""
    scores = []
    for length in (None, 1):
        ranked = ([key(heading)[:length] for heading in rankings[record["id"]]] for record in dev)
        right = ({key(heading)[:length] for heading in record["headings"]} for record in dev)
        pairs = zip(ranked, right, strict=True)
        scores.append(percent(fmean(ndcg_at_5(list(dict.fromkeys(r)), own) for r, own in pairs)))
    return scores


def ingested(options, folder: Path) -> Library:
    """The library with the records is kept from one run to the next."""
    files = catalogue_files.made(options.data, options.work, "gpo", "marc", None)
    kept = options.work.resolve() / "lcsh-records.db"
    library = Library.embedded(folder / "kbq.db")
    library.settings["KBQ_PROCESSES"] = "1"
    if kept.exists():
        shutil.copyfile(kept, folder / "kbq.db")
    else:
        library.run("ingest", files.train)
        library.run("ingest", files.records("new"), "--collection", "new")
        shutil.copyfile(folder / "kbq.db", kept)
    return library


def set_scheme(library: Library, options, folder: Path) -> None:
    if options.scheme in ("derived", "main-headings"):
        library.run("categories", "derive", "--scheme", "lcsh", "--marc-source", "lcsh")
        if options.scheme == "main-headings":
            library.run("categories", "set", "--no-subdivisions")
        return
    scheme, settings = options.data / "gpo/lcsh.csv.xz", ["--subdivisions"]
    if options.scheme == "flat":
        scheme, settings = folder / "flat.csv", []
        with scheme.open("w", newline="", encoding="utf-8") as table:
            rows = flat_scheme(read(options.data / "gpo/train.mrc.xz")).values()
            csv.writer(table).writerows([("id", "name"), *rows])
    library.run("categories", "load", scheme, "--scheme", "lcsh", "--tagging", "equal")
    library.run("categories", "set", "--marc-source", "lcsh", *settings)


def automatic_scores(library: Library, dev: Sequence[dict], length: int | None) -> list[str]:
    """With a `length` of 1, it scores the tags that are main headings alone as main headings."""
    exported = library.run("export", "--format", "jsonl", "--collection", "new").output
    papers = {paper["id"]: paper for paper in map(json.loads, exported.splitlines())}
    tags = hits = given = 0
    for record in dev:
        paper, right = papers[record["id"]], {key(text)[:length] for text in record["headings"]}
        names = {place["category"]: key(place["heading"]) for place in paper["ranking"]}
        mains = {
            place["category"].split("--")[0]: key(place["heading"])[:1]
            for place in paper["ranking"]
        }
        own = paper["categories"] if paper["status"] == "automatic" else []
        own = [names.get(tag) or mains.get(tag) for tag in own]
        own = [tag for tag in own if tag and (not length or len(tag) == length)]
        tags, hits, given = tags + len(own), hits + len(right.intersection(own)), given + len(right)
    return [f"{tags:,}", share(hits, tags), share(hits, given)]


def by_kbq(options, folder: Path, dev: Sequence[dict]) -> None:
    library = ingested(options, folder)
    set_scheme(library, options, folder)
    train = library.run("train", "--json")
    classify = library.run("classify", "--collection", "new")
    exported = library.run("export", "--format", "jsonl", "--collection", "new").output
    rankings = {
        paper["id"]: [place["heading"] for place in paper["ranking"]]
        for paper in map(json.loads, exported.splitlines())
    }
    costs = (
        f"{train.cpu_seconds:.0f}",
        f"{train.peak_megabytes:,.0f}",
        f"{classify.cpu_seconds:.0f}",
    )
    print_table(
        (
            "Whole nDCG@5",
            "Main nDCG@5",
            "Automatic",
            "Right",
            "Found",
            "train s",
            "MB",
            "classify s",
        ),
        [[*ranking_scores(dev, rankings), *automatic_scores(library, dev, None), *costs]],
    )
    if options.scheme == "derived":
        library.run("categories", "set", "--broader")
        print_table(("Main headings alone", "Right", "Found"), [automatic_scores(library, dev, 1)])


def by_annif(options, folder: Path, dev: Sequence[dict]) -> None:
    train = read(options.data / "gpo/train.mrc.xz")
    scheme, annif = flat_scheme(train), Annif(options.rivals.resolve(), folder)
    names = dict(scheme.values())
    annif.set_up({"en": names}, {"bonsai": _BONSAI})
    for record in train:
        record["categories"] = [scheme[key(text)][0] for text in record["headings"] if key(text)[0]]
    seconds = annif.train("bonsai", train).cpu_seconds
    found = zip(dev, annif.suggest("bonsai", dev)[0], strict=True)
    rankings = {record["id"]: [names[tag] for tag in tags] for record, tags in found}
    print_table(
        ("Whole nDCG@5", "Main nDCG@5", "train s"),
        [[*ranking_scores(dev, rankings), f"{seconds:.0f}"]],
    )


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--scheme", choices=SCHEMES, default="derived")
    parser.add_argument(
        "--rivals", type=Path, help="a venv with annif[omikuji], for --scheme annif"
    )
    options = parser.parse_args()
    if options.scheme == "annif" and not options.rivals:
        parser.error("--scheme annif needs --rivals.")
    folder = harness.fresh_folder(options.work / f"lcsh-{options.scheme}")
    run = by_annif if options.scheme == "annif" else by_kbq
    run(options, folder, read(options.data / "gpo/dev.mrc.xz"))


if __name__ == "__main__":
    main()
