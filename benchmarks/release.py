"""This checkout beside an earlier commit, on GND from TIB-SID's titles and abstracts.

Both train with default settings on all cores, so nothing else should run meanwhile.
"""

import subprocess
from pathlib import Path
from statistics import median

from benchmarks import harness, tib
from benchmarks.arxiv import write
from benchmarks.harness import Library, print_table
from kbq import __file__ as package

CHECKOUT = Path(package).parents[1]
TIMES = 3  # that each tags the dev file, by turns


def source_of(commit: str, work: Path) -> Path:
    """It is kept from one run to the next, with the loops that it has compiled."""
    folder = work.resolve() / f"source-{commit}"
    if not folder.exists():
        subprocess.run(["git", "clone", "--quiet", CHECKOUT, folder], check=True)
        subprocess.run(["git", "-C", folder, "checkout", "--quiet", commit], check=True)
    return folder


def prepared(source: Path, file: Path, data: Path, scheme: str, train: Path) -> Library:
    library = Library(f"sqlite:///{file}", source=source)
    library.run("categories", "load", data / scheme, "--tagging", "equal", "--language", "de")
    library.run("ingest", train)
    return library


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("commit")
    options = parser.parse_args()
    data, folder = options.data.resolve(), harness.fresh_folder(options.work / "release")
    sources = {options.commit: source_of(options.commit, options.work), "This checkout": CHECKOUT}
    few = write(folder / "few.jsonl", tib.read(data, "train")[::60])
    libraries, trainings = {}, {}
    for number, (name, source) in enumerate(sources.items()):
        # A small training compiles the loops, as an installation does only once.
        prepared(source, folder / f"few-{number}.db", data, tib.SUBJECTS, few).run("train")
        file, train = folder / f"{number}.db", data / "tib-sid/train.jsonl.gz"
        library = libraries[name] = prepared(source, file, data, tib.ALL_SUBJECTS, train)
        trainings[name] = library.run("train", "--precision", 0.8)
        library.settings["KBQ_PROCESSES"] = "1"

    dev, seconds = tib.read(data, "dev"), {name: [] for name in sources}
    for turn in range(TIMES):
        new = (paper | {"id": f"{turn}-{paper['id']}"} for paper in dev)
        file = write(folder / "new.jsonl", (paper | {"categories": []} for paper in new))
        for name, library in libraries.items():
            library.run("ingest", file, "--collection", turn)
            seconds[name].append(library.run("classify", "--collection", turn).cpu_seconds)
    first, rows = [paper | {"id": f"0-{paper['id']}"} for paper in dev], []
    for name, library in libraries.items():
        scores = tib.ndcg_of_rankings(first, tib.rankings(library, "0", first), digits=2)
        train = trainings[name]
        costs = f"{train.wall_seconds:.0f}", f"{train.cpu_seconds:.0f}"
        rows.append((name, *scores, *costs, ", ".join(f"{s:.1f}" for s in seconds[name])))
    print_table(("", *tib.NDCG_HEADINGS, "`train`, s", "CPU s", "`classify`, CPU s"), rows)
    before, now = (median(taken) for taken in seconds.values())
    print(f"`classify` takes {now / before:.2f} of the CPU time, by the medians.")


if __name__ == "__main__":
    main()
