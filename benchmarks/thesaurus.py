"""GND subjects from TIB-SID's titles and abstracts, alone or beside an earlier commit.

Training has default settings and uses all cores, so nothing else should run meanwhile.
"""

import subprocess
from pathlib import Path
from statistics import median

from benchmarks import harness, tib
from benchmarks.arxiv import write
from benchmarks.catalogue import share
from benchmarks.harness import Library, print_table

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


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--beside", metavar="COMMIT")
    options = parser.parse_args()
    data, folder = options.data.resolve(), harness.fresh_folder((options.work / LIBRARY).parent)
    sources = {options.beside: source_of(options.beside, options.work)} if options.beside else {}
    few = write(folder / "few.jsonl", tib.read(data, "train")[::80])
    libraries, trainings = {}, {}
    for name, source in (sources | {"kbq": CHECKOUT}).items():
        # A small training compiles the loops, as an installation does only once.
        prepared(source, folder / f"few-{name}.db", data / tib.SUBJECTS, few).run("train")
        files = data / tib.ALL_SUBJECTS, data / "tib-sid/train.jsonl.gz"
        library = libraries[name] = prepared(source, folder / f"{name}.db", *files)
        trainings[name] = library.run("train", "--precision", 0.8)
        library.settings["KBQ_PROCESSES"] = "1"

    # The dev records arrive only now, so that no model has seen even their text.
    dev, seconds = tib.read(data, "dev"), {name: [] for name in libraries}
    for turn in range(TIMES):
        new = (paper | {"categories": []} for paper in as_new(dev, turn))
        file = write(folder / "new.jsonl", new)
        for name, library in libraries.items():
            library.run("ingest", file, "--collection", turn)
            seconds[name].append(library.run("classify", "--collection", turn).cpu_seconds)
    rows = []
    for name, train in trainings.items():
        costs = (f"{n:,.0f}" for n in (train.wall_seconds, train.cpu_seconds, train.peak_megabytes))
        tagging = ", ".join(f"{taken:.1f}" for taken in seconds[name])
        rows.append((name, *scores(libraries[name], dev), *costs, tagging))
    print_table(("", *SCORES, "`train`, s", "CPU s", "MB", "`classify`, CPU s"), rows)
    print(f"kbq tags {len(dev) / median(seconds['kbq']):,.0f} papers per CPU s.")
    if options.beside:
        ratio = median(seconds["kbq"]) / median(seconds[options.beside])
        print(f"That takes {ratio:.2f} of the CPU time of {options.beside}, by the medians.")


if __name__ == "__main__":
    main()
