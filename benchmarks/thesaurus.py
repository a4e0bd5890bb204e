"""GND subjects from TIB-SID's titles and abstracts, alone or beside an earlier commit.

Training has default settings and uses all cores, so nothing else should run meanwhile.
"""

import subprocess
import time
from pathlib import Path
from statistics import median

from benchmarks import harness, tib
from benchmarks.arxiv import write
from benchmarks.catalogue import share
from benchmarks.harness import Library, Measured, print_table

CHECKOUT = Path(__file__).resolve().parents[1]
LIBRARY = "thesaurus/kbq.db"  # under --work, where other benchmarks find it
TIMES = 3  # that the dev file is tagged
SCORES = (*tib.NDCG_HEADINGS, "Automatic: right", "Found")


def source_of(commit: str, work: Path) -> Path:
    """It is kept from one run to the next, with the loops that it has compiled."""
    folder = work.resolve() / f"source-{commit}"
    if not folder.exists():
        subprocess.run(["git", "clone", "--quiet", CHECKOUT, folder], check=True)
        subprocess.run(["git", "-C", folder, "checkout", "--quiet", commit], check=True)
    return folder


def prepared(source: Path, file: Path, scheme: Path, train: Path) -> Library:
    library = Library(f"sqlite:///{file}", source=source)
    library.run("categories", "load", scheme, "--tagging", "equal", "--language", "de")
    library.run("ingest", train)
    return library


def as_new(dev: list[dict], turn: int) -> list[dict]:
    return [paper | {"id": f"{turn}-{paper['id']}"} for paper in dev]


def scores(library: Library, dev: list[dict]) -> list[str]:
    papers, tagged = as_new(dev, 0), tib.exported(library, "0")
    rankings = [tib.ranking(tagged[paper["id"]]) for paper in papers]
    hits = [
        tag in paper["categories"]
        for paper in papers
        if tagged[paper["id"]]["status"] == "automatic"
        for tag in tagged[paper["id"]]["categories"]
    ]
    subjects = sum(len(paper["categories"]) for paper in papers)
    automatic = share(sum(hits), len(hits)), share(sum(hits), subjects)
    return [*tib.ndcg_of_rankings(papers, rankings, digits=2), *automatic]


def trained(source: Path, file: Path, data: Path) -> Measured:
    # A small training compiles the loops, as an installation does only once.
    few = write(file.with_name("few.jsonl"), tib.read(data, "train")[::80])
    prepared(source, file.with_stem(f"few-{file.stem}"), data / tib.SUBJECTS, few).run("train")
    library = prepared(source, file, data / tib.ALL_SUBJECTS, data / "tib-sid/train.jsonl.gz")
    return library.run("train", "--precision", 0.8)


def time_tagging(libraries: dict[str, Library], dev: list[dict], folder: Path, first: int) -> None:
    seconds = {name: [] for name in libraries}
    for turn in range(first, first + TIMES):
        new = (paper | {"categories": []} for paper in as_new(dev, turn))
        file = write(folder / "new.jsonl", new)
        for name, library in libraries.items():
            library.run("ingest", file, "--collection", turn)
            seconds[name].append(library.run("classify", "--collection", turn).cpu_seconds)
    medians = {name: median(taken) for name, taken in seconds.items()}
    print_table(
        ("", "`classify`, CPU s", "Papers per CPU s", "kbq's share of that time"),
        (
            (
                name,
                ", ".join(f"{taken:.1f}" for taken in seconds[name]),
                f"{len(dev) / usual:,.0f}",
                f"{medians['kbq'] / usual:.3f}",
            )
            for name, usual in medians.items()
        ),
    )


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--beside", metavar="COMMIT")
    parser.add_argument("--again", action="store_true", help="only time the last run's models")
    options = parser.parse_args()
    data, folder = options.data.resolve(), (options.work / LIBRARY).parent.resolve()
    sources = {options.beside: source_of(options.beside, options.work)} if options.beside else {}
    sources["kbq"], dev = CHECKOUT, tib.read(data, "dev")
    libraries = {
        name: Library(f"sqlite:///{folder / name}.db", "", {"KBQ_PROCESSES": "1"}, source)
        for name, source in sources.items()
    }
    if options.again:
        time_tagging(libraries, dev, folder, int(time.time()))
        return
    harness.fresh_folder(folder)
    trainings = {name: trained(own, folder / f"{name}.db", data) for name, own in sources.items()}
    # The dev records arrive only now, so that no model has seen even their text.
    time_tagging(libraries, dev, folder, 0)
    rows = []
    for name, train in trainings.items():
        costs = (f"{n:,.0f}" for n in (train.wall_seconds, train.cpu_seconds, train.peak_megabytes))
        rows.append((name, *scores(libraries[name], dev), *costs))
    print_table(("", *SCORES, "`train`, s", "CPU s", "MB"), rows)


if __name__ == "__main__":
    main()
