"""CPU time beside Annif's svc backend on arxiv-cs, for a small library and for a large one."""

import csv
import gc
import time
from pathlib import Path
from statistics import fmean

from benchmarks import arxiv, harness
from benchmarks.harness import Library, percent, print_table
from benchmarks.rivals import Annif
from kbq.catalog.models import registry
from kbq.catalog.models.stored import load_encoder, load_tagger
from kbq.db import embeddings
from kbq.learning.numeric.arrays import batches

SMALL, BACKLOG = 10_000, 50_000
_SVC = "backend=svc\nanalyzer=snowball(english)\nngram=2\nmin_df=3"


def suggesting_seconds(library: Library, papers: list[dict]) -> float:
    """From text to ranked suggestions with a loaded model, which is what Annif is timed on."""
    db = harness.open_database(library.database_url)
    with db.read() as tx:
        model = registry.choose(tx, None, None)
        encoder = load_encoder(db, embeddings.encoder(tx, model.encoder_id))
    tagger = load_tagger(db, model)

    def suggest(some: list[dict]) -> None:
        documents = arxiv.documents(some)
        documents.vectors = encoder.encode(documents)
        tagger.predict(documents)

    suggest(papers[:1])
    gc.freeze()  # as the papers of the benchmark are no part of its work
    started = time.process_time()
    for part in batches(len(papers)):
        suggest(papers[part])
    return time.process_time() - started


def compared(data: Path, folder: Path, venv: Path, train: list[dict], new: list[dict]) -> list:
    """Both learn from `train`, tag the same distinct `new` papers, and are scored on the test."""
    library, test = Library.embedded(folder / "kbq.db"), arxiv.read(data, "test")
    library.settings["KBQ_PROCESSES"] = "1"
    steps = [
        library.run("categories", "load", data / "arxiv-cs/categories.csv"),
        library.run("kb", "load", "wikipedia", data / arxiv.WIKIPEDIA),
        library.run("ingest", arxiv.write(folder / "train.jsonl", train)),
        library.run("train"),
    ]
    print("CPU s of load, kb load, ingest, train:", *(f"{s.cpu_seconds:.1f}" for s in steps))
    again = library.run("train").cpu_seconds
    library.run("ingest", arxiv.write(folder / "new.jsonl", new), "--collection", "new")
    classify = library.run("classify", "--collection", "new").cpu_seconds
    library.run("ingest", data / "arxiv-cs/test.jsonl.gz", "--collection", "test")
    accuracy = library.ask("evaluate", "--collection", "test")["accuracy"]

    annif = Annif(venv.resolve(), folder)
    with (data / "arxiv-cs/categories.csv").open(encoding="utf-8") as table:
        names = {row["id"]: row["name"] for row in csv.DictReader(table)}
    annif.set_up({"en": names}, {"svc": _SVC})
    # Its svc learns one category a paper.
    primaries = (paper | {"categories": paper["categories"][:1]} for paper in train)
    training = annif.train("svc", primaries).cpu_seconds
    rankings, seconds = annif.suggest("svc", new)
    right = fmean(one[:1] == p["categories"][:1] for one, p in zip(rankings, test, strict=False))

    def row(name: str, own: float, its: float) -> tuple[str, ...]:
        return f"{len(train):,}", name, f"{own:,.1f}", f"{its:,.1f}", f"{its / own:.1f}x"

    return [
        row("From nothing, CPU s", sum(step.cpu_seconds for step in steps), training),
        row("Train again, CPU s", again, training),
        row(f"Suggest for {len(new):,} papers, CPU s", suggesting_seconds(library, new), seconds),
        row("The same by `classify`, which also starts, reads and stores", classify, seconds),
        (f"{len(train):,}", "Accuracy", percent(accuracy), percent(right), ""),
    ]


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--rivals", type=Path, required=True, help="a venv with annif")
    parser.add_argument("--only", choices=("small", "large"))
    options = parser.parse_args()
    train, test = (arxiv.read(options.data, part) for part in ("train", "test"))
    # No text is tagged twice. The test file is too short for a backlog, so training papers fill it.
    filling = list(arxiv.copies(train[::-1], BACKLOG - len(test), "again-"))
    for size, papers, new in (("small", train[:SMALL], test), ("large", train, test + filling)):
        if options.only in (None, size):
            folder = harness.fresh_folder(options.work / f"speed-{size}")
            rows = compared(options.data, folder, options.rivals, papers, new)
            print_table(("Training papers", "", "kbq", "Annif", "kbq is faster by"), rows)


if __name__ == "__main__":
    main()
