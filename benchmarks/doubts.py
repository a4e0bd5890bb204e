"""Swaps one subject in a hundred for a random one, and looks for the swaps among the doubts."""

import random
from collections.abc import Sequence
from pathlib import Path

from benchmarks import arxiv, tib
from benchmarks.harness import Library, argument_parser, fresh_folder, percent, print_table

SWAPPED, LISTED = 0.01, 0.05  # of the subjects, and of the records
KINDS = ("Any of the scheme", "Any in use", "Another record's")
HEADINGS = ("Corpus", "Records", "Swaps", "Listed", "Found", "Named", *KINDS, "CPU s", "MB")


def swap(papers: Sequence[dict], scheme: Sequence[str]) -> list[tuple[str, str, str]]:
    """Changes the papers, and returns each swap's paper, its wrong subject and its kind."""
    generator, given = random.Random(0), [tag for paper in papers for tag in paper["categories"]]
    pools = dict(zip(KINDS, (scheme, sorted(set(given)), given), strict=True))
    places = [(paper, at) for paper in papers for at in range(len(paper["categories"]))]
    swaps = []
    for number, (paper, at) in enumerate(generator.sample(places, round(SWAPPED * len(places)))):
        kind = KINDS[number % len(KINDS)]
        while (wrong := generator.choice(pools[kind])) in paper["categories"]:
            pass
        paper["categories"][at] = wrong
        swaps.append((paper["id"], wrong, kind))
    return swaps


def measure(name: str, papers: list[dict], folder: Path, *scheme: object) -> list[object]:
    library = Library.embedded(fresh_folder(folder) / "kbq.db")
    library.settings["KBQ_PROCESSES"] = "1"
    library.run("categories", "load", *scheme)
    listing = library.ask("categories", "list", "--limit", 0)
    swaps = swap(papers, [category["id"] for category in listing])
    tib.ingest(library, papers, "catalogue")
    library.run("embed")  # as a training has done by then. The doubts need no more of it
    run = library.run("papers", "doubts", "--limit", int(LISTED * len(papers)), "--json")
    doubted = {doubt["id"]: [wrong["category"] for wrong in doubt["wrong"]] for doubt in run.json}

    def found(*kinds: str) -> str:
        hits = [paper in doubted for paper, _, kind in swaps if kind in kinds]
        return percent(sum(hits) / len(hits))

    named = sum(wrong in doubted.get(paper, ()) for paper, wrong, _ in swaps) / len(swaps)
    sizes = (f"{len(counted):,}" for counted in (papers, swaps, doubted))
    cost = f"{run.cpu_seconds:,.0f}", f"{run.peak_megabytes:,.0f}"
    return [name, *sizes, found(*KINDS), percent(named), *map(found, KINDS), *cost]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--limit", type=int, help="records to take of each training file")
    parser.add_argument("--only", choices=("tib-sid", "arxiv-cs"))
    options = parser.parse_args()
    data, folder, rows = options.data, options.work / "doubts", []
    if options.only != "arxiv-cs":
        papers = tib.shuffled([paper for paper in tib.read(data, "train") if paper["categories"]])
        scheme = data / tib.SUBJECTS, "--tagging", "equal"
        rows.append(measure("TIB-SID, GND", papers[: options.limit], folder, *scheme))
    if options.only != "tib-sid":
        papers = arxiv.read(data, "train")[: options.limit]
        rows.append(measure("arxiv-cs", papers, folder, data / "arxiv-cs/categories.csv"))
    print_table(HEADINGS, rows)


if __name__ == "__main__":
    main()
