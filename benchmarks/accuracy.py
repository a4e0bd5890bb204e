"""The default method's accuracy on arxiv-cs, from no labels to all, and on Reuters."""

from pathlib import Path
from statistics import fmean

from benchmarks import arxiv, harness, reuters
from benchmarks.harness import Library, percent, print_table

# Five mid-sized categories.
UNSEEN = ("cs.DB", "cs.DC", "cs.GT", "cs.NI", "cs.SD")
HEADINGS = ("Task", "Accuracy", "Macro-F1", "Tags, micro-F1", "Tags, macro-F1", "Calibration error")


def row(task: str, report: dict) -> list[str]:
    figures = (report["accuracy"], report["macro_f1"], *report["tags"].values())
    return [task, *map(percent, figures), f"{report['calibration_error']:.3f}"]


def on_arxiv(data: Path, work: Path, encoders: list[str]) -> None:
    folder = harness.fresh_folder(work / "accuracy")
    library, papers = (
        arxiv.unlabelled_library(data, work, folder, encoders),
        arxiv.read(data, "train"),
    )
    models = {}

    def train(task: str, *options: object) -> None:
        variants = {encoder: ("--encoder", encoder) for encoder in encoders}
        variants |= {"`--kb none`": ("--kb", "none")}
        for name, variant in variants.items():
            models[f"{task}, {name}"] = library.ask("train", *variant, *options)["model"]

    train("No labels")
    five = arxiv.write(folder / "five.jsonl", arxiv.first_of_each(papers, 5))
    library.run("ingest", five)
    train("5 per category")
    library.run("ingest", data / "arxiv-cs/train.jsonl.gz")
    train("All labels", "--precision", 0.9)
    library.run("ingest", arxiv.write(folder / "credited.jsonl", arxiv.credited(data, papers)))
    models["All labels, with the authors"] = library.ask("train")["model"]
    others = (paper for paper in papers if not set(UNSEEN) & set(paper["categories"]))
    library.run("ingest", arxiv.write(folder / "others.jsonl", others), "--collection", "others")
    unseen = library.ask("train", "--collection", "others", "--fields", "title,abstract")["model"]

    # The test papers arrive only now, so that no model has seen even their text.
    test = arxiv.write(folder / "test.jsonl", arxiv.credited(data, arxiv.read(data, "test")))
    library.run("ingest", test, "--collection", "test")
    for encoder in encoders:
        library.run("embed", "--encoder", encoder)
    reports = {
        task: library.ask("evaluate", "--collection", "test", "--model", model)
        for task, model in (models | {"Five categories unseen": unseen}).items()
    }
    print_table(HEADINGS, (row(task, report) for task, report in reports.items()))
    scores = {c: reports["Five categories unseen"]["per_category"][c]["f1"] for c in UNSEEN}
    print("F1 of the unseen:", {c: percent(f1) for c, f1 in scores.items()}, end=", ")
    print("mean", percent(fmean(scores.values())))
    for task in (f"All labels, {encoder}" for encoder in encoders):
        print(f"{task}, 90% target:", reports[task]["automatic"])


def on_reuters(data: Path, work: Path, wordnet: Path) -> None:
    folder = harness.fresh_folder(work / "reuters")
    library = Library.embedded(folder / "kbq.db")
    train, test = reuters.mod_apte(data)
    library.run("categories", "load", data / "reuters/topics-90.csv")
    library.run("kb", "load", "wordnet", wordnet)
    library.run("ingest", arxiv.write(folder / "train.jsonl", train))
    models = {kb: library.ask("train", "--kb", kb)["model"] for kb in ("wordnet", "none")}
    library.run("ingest", arxiv.write(folder / "test.jsonl", test), "--collection", "test")
    reports = {
        kb: library.ask("evaluate", "--collection", "test", "--model", model)
        for kb, model in models.items()
    }
    print_table(HEADINGS, (row(f"Reuters, `--kb {kb}`", report) for kb, report in reports.items()))


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--only", choices=("arxiv", "reuters"))
    parser.add_argument("--encoder", action="append", default=["word2vec"], help="a further one")
    options = parser.parse_args()
    if options.only != "reuters":
        on_arxiv(options.data, options.work, options.encoder)
    if options.only != "arxiv":
        on_reuters(options.data, options.work, options.wordnet)


if __name__ == "__main__":
    main()
