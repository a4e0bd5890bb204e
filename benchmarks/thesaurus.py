"""GND subjects on TIB-SID by the commands that a library would run, beside Annif."""

import shutil
from pathlib import Path

from benchmarks import annif_gnd, harness, tib
from benchmarks.harness import Library, Measured, print_table

ANNIF_TAGS_EVERY = 4  # of the dev records, since it is slow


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


def beside_annif(library: Library, options, own_rate: float) -> None:
    dev = tib.read(options.data, "dev")[::ANNIF_TAGS_EVERY]
    annif = annif_gnd.trained(options.data, options.rivals, options.work)
    rankings, seconds = annif_gnd.suggest(annif, dev)
    rows = (
        ("kbq", tib.rankings(library, "dev", dev), own_rate),
        ("Annif", rankings, len(dev) / seconds),
    )
    print_table(
        (f"{len(dev):,} dev records", *tib.NDCG_HEADINGS, "Papers per CPU s"),
        ((name, *tib.ndcg_of_rankings(dev, own), f"{rate:,.0f}") for name, own, rate in rows),
    )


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
    if options.rivals:
        beside_annif(library, options, rate(steps["classify"]))


if __name__ == "__main__":
    main()
