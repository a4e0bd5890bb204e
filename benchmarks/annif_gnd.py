"""Annif's ensemble on TIB-SID, among all the GND subjects that kbq chooses from.

It stands beside the library that `benchmarks.thesaurus` has left under --work.
"""

import csv
import lzma
from pathlib import Path

from benchmarks import harness, thesaurus, tib
from benchmarks.harness import Library, print_table
from benchmarks.rivals import BONSAI, Annif

EVERY = 4  # of the dev records, since Annif is slow
MLLM_LEARNS = 1000  # records of each language. It has a few dozen weights, and needs no more
LANGUAGES = {"de": "german", "en": "english"}
PROJECTS = {"bonsai": f"{BONSAI}\nanalyzer=snowball(german)\nmin_df=5"}
for code, language in LANGUAGES.items():
    PROJECTS[f"mllm-{code}"] = f"backend=mllm\nlanguage={code}\nanalyzer=snowball({language})"
    PROJECTS[f"ensemble-{code}"] = f"backend=ensemble\nsources=bonsai:0.85,mllm-{code}:0.15"


def trained(data: Path, venv: Path, work: Path) -> Annif:
    """It is kept from one run to the next, with the CPU seconds of its training."""
    annif = Annif(venv.resolve(), work.resolve() / "thesaurus-annif")
    seconds = annif.folder / "seconds"
    if not seconds.exists():
        harness.fresh_folder(annif.folder)
        with lzma.open(data / tib.ALL_SUBJECTS, "rt", encoding="utf-8") as table:
            rows = list(csv.DictReader(table))
        names = {code: {row["id"]: row[f"name_{code}"] for row in rows} for code in LANGUAGES}
        annif.set_up(names, PROJECTS)
        papers = tib.shuffled(tib.read(data, "train"))
        runs = [annif.train("bonsai", papers)]
        for code in LANGUAGES:
            own = [paper for paper in papers if paper["language"] == code]
            runs.append(annif.train(f"mllm-{code}", own[:MLLM_LEARNS]))
        seconds.write_text(f"{sum(run.cpu_seconds for run in runs):.0f}")
    print(f"Annif's training: {seconds.read_text()} CPU s")
    return annif


def suggest(annif: Annif, papers: list[dict]) -> tuple[list[list[str]], float]:
    """Gives each paper to the ensemble of its language. Returns rankings, and CPU seconds."""
    rankings, seconds = {}, 0.0
    for code in LANGUAGES:
        own = [paper for paper in papers if paper["language"] == code]
        found, taken = annif.suggest(f"ensemble-{code}", own)
        rankings |= {paper["id"]: ranking for paper, ranking in zip(own, found, strict=True)}
        seconds += taken
    return [rankings[paper["id"]] for paper in papers], seconds


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--rivals", type=Path, required=True, help="a venv with annif[omikuji]")
    options = parser.parse_args()
    if not (file := options.work / thesaurus.LIBRARY).exists():
        parser.error("Run benchmarks.thesaurus first, with the same --work.")
    dev = thesaurus.as_new(tib.read(options.data, "dev"), 0)[::EVERY]
    its, seconds = suggest(trained(options.data, options.rivals, options.work), dev)
    rankings = {"kbq": tib.rankings(Library.embedded(file), "0", dev), "Annif": its}
    rows = ((name, *tib.ndcg_of_rankings(dev, own)) for name, own in rankings.items())
    print_table((f"{len(dev):,} dev records", *tib.NDCG_HEADINGS), rows)
    print(f"Annif suggests for {len(dev) / seconds:.1f} papers per CPU s.")


if __name__ == "__main__":
    main()
