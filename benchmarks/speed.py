"""CPU time beside Annif's svc backend and bare fastText, on arxiv-cs."""

import time
from pathlib import Path

from benchmarks import arxiv, harness
from benchmarks.harness import Library, percent, print_table
from benchmarks.rivals import Rivals
from kbq.catalog.models import registry
from kbq.catalog.models.stored import load_encoder, load_tagger
from kbq.db import embeddings
from kbq.db.migrate import open_database
from kbq.learning.numeric.arrays import batches

NEW_PAPERS = 110_000


def rate_in_memory(library: Library, papers: list[dict]) -> float:
    """From text to calibrated scores, embedding included."""
    db = open_database(library.database_url)
    with db.read() as tx:
        model = registry.choose(tx, None, None)
        encoder = load_encoder(db, embeddings.encoder(tx, model.encoder_id))
    tagger = load_tagger(db, model)

    def score(some: list[dict]) -> None:
        documents = arxiv.documents(some)
        documents.vectors = encoder.encode(documents)
        tagger.calibration.rank(tagger.method.score(documents))

    score(papers[:10])  # builds the model's lookup tables
    started = time.process_time()
    for part in batches(len(papers)):
        score(papers[part])
    return len(papers) / (time.process_time() - started)


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--rivals", type=Path, required=True, help="a venv with annif[fasttext]")
    options = parser.parse_args()
    data, folder = options.data, harness.fresh_folder(options.work / "speed")
    train, test = arxiv.read(data, "train"), arxiv.read(data, "test")

    library = Library.embedded(folder / "kbq.db")
    library.settings["KBQ_PROCESSES"] = "1"
    steps = [
        library.run("categories", "load", data / "arxiv-cs/categories.csv"),
        library.run("kb", "load", "wikipedia", data / arxiv.WIKIPEDIA),
        library.run("ingest", data / "arxiv-cs/train.jsonl.gz"),
        library.run("embed"),
        library.run("train"),
    ]
    new = arxiv.write(folder / "new.jsonl", arxiv.copies(test, NEW_PAPERS))
    library.run("ingest", new, "--collection", "new")
    classify = library.run("classify", "--collection", "new", "--json")
    rate, in_memory = (
        classify.json["classified"] / classify.cpu_seconds,
        rate_in_memory(library, test),
    )

    rivals = Rivals(options.rivals.resolve(), folder)
    annif_training, annif_scoring, annif_accuracy = rivals.annif(train, test)
    fasttext = rivals.fasttext(train, test)
    rates = (
        (
            "Classify, whole command, papers per CPU s",
            rate,
            "Annif",
            len(test) / annif_scoring.cpu_seconds,
        ),
        ("Text to scores in memory, papers per CPU s", in_memory, "fastText", fasttext["rate"]),
    )
    times = (
        ("Train with vectors in place, CPU s", steps[-1].cpu_seconds),
        ("From nothing (load, ingest, embed, train), CPU s", sum(one.cpu_seconds for one in steps)),
    )
    annif = annif_training.cpu_seconds
    print_table(
        ("", "kbq", "Rival", "kbq is faster by"),
        [(name, f"{a:,.0f}", f"{who} {b:,.0f}", f"{a / b:.2f}x") for name, a, who, b in rates]
        + [
            (name, f"{own:,.0f}", f"Annif {annif:,.0f}", f"{annif / own:.2f}x")
            for name, own in times
        ],
    )
    print(f"Accuracy: Annif {percent(annif_accuracy)}, fastText {percent(fasttext['accuracy'])}")


if __name__ == "__main__":
    main()
