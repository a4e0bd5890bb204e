"""GND subjects on TIB-SID by the commands that a library would run, beside Annif's speed."""

import shutil
from pathlib import Path

from benchmarks import harness, tib
from benchmarks.few_labels import annif_on_gnd
from benchmarks.harness import Library, Measured, percent, print_table

ANNIF_LEARNS, ANNIF_TAGS = 1000, 2000  # records; with more to learn from, it only gets slower


def run(data: Path, folder: Path, scheme: Path, encoder: str) -> tuple[Library, dict]:
    library = Library.embedded(folder / "kbq.db")
    library.settings["KBQ_PROCESSES"] = "1"
    commands = {
        "load": ("categories", "load", scheme, "--tagging", "equal", "--language", "de"),
        "ingest": ("ingest", data / "tib-sid/train.jsonl.gz", "--collection", "train"),
        "train": ("train", "--collection", "train", "--precision", 0.8, "--encoder", encoder),
        # The dev records arrive only now, so that no model has seen even their text.
        "ingest dev": ("ingest", data / "tib-sid/dev.jsonl.gz", "--collection", "dev"),
        "classify": ("classify", "--collection", "dev"),
        "evaluate": ("evaluate", "--collection", "dev"),
    }
    steps = {name: library.run(*command, "--json") for name, command in commands.items()}
    print_table(
        ("Command", "CPU s", "Peak MB"),
        ((n, f"{s.cpu_seconds:.0f}", f"{s.peak_megabytes:,.0f}") for n, s in steps.items()),
    )
    report = steps["evaluate"].json
    print_table(tib.NDCG_HEADINGS, [tib.ndcg_of_report(report)])
    for part in ("ranking", "automatic", "by_frequency"):
        print(part, report[part])
    print(f"Classify: {rate(steps['classify']):,.0f} papers per CPU s\n", flush=True)
    return library, steps


def rate(classify: Measured) -> float:
    return classify.json["classified"] / classify.cpu_seconds


def without_language(library: Library, dev: list[dict], before: dict) -> None:
    bare = ({k: v for k, v in one.items() if k != "language"} for one in dev)
    tib.ingest(library, (one | {"id": f"bare-{one['id']}"} for one in bare), "bare")
    after = library.ask("evaluate", "--collection", "bare")
    scores = (percent(one["ranking"]["ndcg_at_5"]) for one in (before, after))
    print("nDCG@5 with the records' languages, and with detected ones:", *scores, flush=True)


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--rivals", type=Path, help="a venv with annif[omikuji]")
    parser.add_argument("--used-only", action="store_true", help="the subjects that TIB-SID uses")
    parser.add_argument("--encoder", default="word2vec")
    options = parser.parse_args()
    data, name = options.data, f"thesaurus-{options.encoder}"
    folder = harness.fresh_folder(options.work / name)
    scheme = data / (tib.SUBJECTS if options.used_only else tib.ALL_SUBJECTS)
    if "multilingual" in options.encoder:
        shutil.copyfile(tib.distilled(options.work), folder / "kbq.db")
    library, steps = run(data, folder, scheme, options.encoder)
    if not options.rivals:
        return

    dev, train = tib.read(data, "dev"), tib.shuffled(tib.read(data, "train"))[:ANNIF_LEARNS]
    annif = annif_on_gnd(data, options.rivals, options.work / "thesaurus-annif")
    for project in ("mllm", "bonsai"):
        annif.train(project, train)
    its_rate = ANNIF_TAGS / annif.suggest("ensemble", tib.shuffled(dev)[:ANNIF_TAGS])[1]
    print(f"Annif: {its_rate:.1f} papers per CPU s, {rate(steps['classify']) / its_rate:.1f}x")
    without_language(library, dev, steps["evaluate"].json)


if __name__ == "__main__":
    main()
