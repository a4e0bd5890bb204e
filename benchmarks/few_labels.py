"""GND subjects from 0, 1,000 and 10,000 labelled records of TIB-SID, beside Annif."""

import sys
from pathlib import Path

from benchmarks import harness, tib
from benchmarks.harness import print_table
from benchmarks.rivals import BONSAI, Annif

SIZES = (0, 1000, 10_000)
IN_LIBRARY = 10_000  # records, with or without their labels
EVERY = 16  # of the dev records
# As the National Library of Finland set them for this data. YAKE is Annif's method without labels.
_GERMAN = "analyzer=snowball(german)"
PROJECTS = {
    "bonsai": f"{BONSAI}\n{_GERMAN}\nmin_df=5",
    "mllm": f"backend=mllm\n{_GERMAN}",
    "ensemble": "backend=ensemble\nsources=bonsai:0.85,mllm:0.15",
    "even": "backend=ensemble\nsources=bonsai:0.5,mllm:0.5",
    "yake": f"backend=yake\n{_GERMAN}\nremove_parentheses=True",
}


def annif_on_gnd(data: Path, venv: Path, folder: Path) -> Annif:
    annif = Annif(venv.resolve(), harness.fresh_folder(folder))
    annif.set_up({"de": tib.subjects(data)}, PROJECTS)
    return annif


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--rivals", type=Path, help="a venv with annif[omikuji,yake]")
    parser.add_argument("--only", choices=("kbq", "annif"))
    options = parser.parse_args()
    train = tib.shuffled(tib.read(options.data, "train"))[:IN_LIBRARY]
    dev, rows = tib.read(options.data, "dev")[::EVERY], []

    if options.only != "annif":
        scheme = options.data / tib.SUBJECTS
        library = tib.new_library(options.work / "few-labels", scheme, "--language", "de")
        tib.ingest(library, train, "all", "--no-labels")
        library.run("embed")
        models = {}
        for size in SIZES:
            if size:
                tib.ingest(library, train[:size], "labelled")
            models[size] = library.ask("train")["model"]
        tib.ingest(library, dev, "dev")
        for size, model in models.items():
            report = library.ask("evaluate", "--collection", "dev", "--model", model)
            rows.append((f"{size:,}", "kbq", *tib.ndcg_of_report(report)))

    if options.rivals and options.only != "kbq":
        annif = annif_on_gnd(options.data, options.rivals, options.work / "few-labels-annif")
        for size in (*SIZES[1:], 0):
            if size == SIZES[1]:  # it has a few dozen weights to learn, and needs no more
                annif.train("mllm", train[:size])
            if size:
                annif.train("bonsai", train[:size])
            for project in ("ensemble", "even") if size else ("yake",):
                scores = tib.ndcg_of_rankings(dev, annif.suggest(project, dev)[0])
                rows.append((f"{size:,}", f"Annif, {project}", *scores))
                print(*rows[-1], file=sys.stderr)
    print_table(
        ("Labelled records", "System", *tib.NDCG_HEADINGS),
        sorted(rows, key=lambda row: len(row[0])),
    )


if __name__ == "__main__":
    main()
