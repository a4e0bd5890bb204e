"""The TIB-SID catalogue, and what the benchmarks on it share."""

import csv
import gzip
import json
import lzma
import random
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path

from benchmarks import arxiv
from benchmarks.harness import Library, fresh_folder, percent
from kbq.learning.policy.ranking_measures import RankingTally

SUBJECTS = "tib-sid/gnd-subjects.csv"
ALL_SUBJECTS = "tib-sid/gnd-all.csv.xz"
NDCG_HEADINGS = ("nDCG@5", "German", "English")


def read(data: Path, part: str, scheme: str = "gnd:") -> list[dict]:
    """With the labels of one of its two schemes."""
    with gzip.open(data / f"tib-sid/{part}.jsonl.gz", "rt") as lines:
        papers = list(map(json.loads, lines))
    return [
        p | {"categories": [c for c in p["categories"] if c.startswith(scheme)]} for p in papers
    ]


def details(data: Path) -> dict[str, dict]:
    """By id, the records' authors, publisher, class numbers and other headings."""
    with lzma.open(data / "tib-sid/fields.jsonl.xz", "rt") as lines:
        return {record["id"]: record for record in map(json.loads, lines)}


def shuffled(papers: Sequence[dict]) -> list[dict]:
    """The files are in the catalogue's order, which is by age."""
    return random.Random(0).sample(papers, len(papers))


def subjects(data: Path) -> dict[str, str]:
    with (data / SUBJECTS).open(encoding="utf-8") as table:
        return {row["id"]: row["name"] for row in csv.DictReader(table)}


def new_library(folder: Path, scheme: Path, *options: object) -> Library:
    library = Library.embedded(fresh_folder(folder) / "kbq.db")
    library.settings["KBQ_PROCESSES"] = "1"
    library.run("categories", "load", scheme, "--tagging", "equal", *options)
    return library


def ingest(library: Library, papers: Iterable[dict], collection: str, *options: object) -> None:
    folder = Path(library.database_url.removeprefix("sqlite:///")).parent
    file = arxiv.write(folder / f"{collection}.jsonl", papers)
    library.run("ingest", file, "--collection", collection, *options)


def ndcg_of_report(report: dict) -> list[str]:
    scores = (report["ranking"], *(report["by_language"][code] for code in ("de", "en")))
    return [percent(one["ndcg_at_5"]) for one in scores]


def ndcg_of_rankings(
    papers: Sequence[dict], rankings: Sequence[Sequence[str]], digits: int = 1
) -> list[str]:
    tallies = {code: RankingTally() for code in ("", "de", "en")}
    for paper, ranking in zip(papers, rankings, strict=True):
        for code in ("", paper["language"]):
            tallies[code].add(paper["categories"], ranking)
    return [percent(tally.means().ndcg_at_5, digits) for tally in tallies.values()]


def exported(library: Library, collection: str) -> dict[str, dict]:
    lines = library.run("export", "--collection", collection, "--format", "jsonl").output
    return {paper["id"]: paper for paper in map(json.loads, lines.splitlines())}


def ranking(exported_paper: dict) -> list[str]:
    return [place["category"] for place in exported_paper["ranking"]]


def rankings(library: Library, collection: str, papers: Sequence[dict]) -> list[list[str]]:
    tagged = exported(library, collection)
    return [ranking(tagged[paper["id"]]) for paper in papers]


def distilled(work: Path) -> Path:
    """A library with nothing but the multilingual encoder, kept from one run to the next."""
    kept = work.resolve() / "multilingual/kbq.db"
    if not kept.exists():
        library = Library.embedded(fresh_folder(kept.parent) / "making.db")
        ingest(library, [{"id": "first", "title": "Ein Titel"}], "first")
        embed = library.run("embed", "--encoder", "multilingual")
        print(f"Distilling: {embed.cpu_seconds:.0f} CPU s, {embed.peak_megabytes:,.0f} MB")
        with closing(sqlite3.connect(kept.with_name("making.db"))) as made:
            made.execute("VACUUM INTO ?", [str(kept)])
    return kept
