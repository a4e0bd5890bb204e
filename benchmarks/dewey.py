"""Dewey to three digits, derived from TIB-SID's records: from the text, and from all else."""

import json
import re
from pathlib import Path
from statistics import fmean

from benchmarks import harness, tib
from benchmarks.catalogue import share
from benchmarks.catalogue_files import TIB_DETAILS, TIB_TEXT, tib_record
from benchmarks.harness import Library, percent, print_table
from benchmarks.rivals import BONSAI, Annif

_HEADINGS = ("Records", "First class is its first", "Is one of its")
_REJECTED = {"categories": [], "status": ""}  # it counts as a miss
_SETS = {"text": TIB_TEXT, "whole": (*TIB_TEXT, *(name for name in TIB_DETAILS if name != "ddc"))}


def classes(paper: dict) -> list[str]:
    return [number[:3] for number in paper.get("ddc", ()) if re.match(r"\d{3}", number)]


def as_marc(path: Path, papers: list[dict]) -> Path:
    path.write_bytes(b"".join(tib_record(paper, {}).as_marc() for paper in papers))
    return path


def by_annif(annif: Annif, train: list[dict], dev: list[dict]) -> None:
    """It learns each record's first class, by which both are scored, from title and abstract."""
    labelled = [paper | {"categories": classes(paper)[:1]} for paper in train]
    names = {number: number for paper in labelled for number in paper["categories"]}
    annif.set_up({"de": names}, {"bonsai": f"{BONSAI}\nanalyzer=snowball(german)\nmin_df=5"})
    seconds = annif.train("bonsai", labelled).cpu_seconds
    pairs = list(zip(annif.suggest("bonsai", dev)[0], map(classes, dev), strict=True))
    first = fmean(said[:1] == own[:1] for said, own in pairs)
    among = fmean(bool({*said[:1]} & {*own}) for said, own in pairs)
    row = "Annif, text", percent(first), percent(among), f"{seconds:.0f}"
    print_table((*_HEADINGS, "train, CPU s"), [row])


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument(
        "--rivals", type=Path, help="a venv with annif[omikuji], to run in its place"
    )
    options = parser.parse_args()
    folder = harness.fresh_folder(options.work / ("dewey-annif" if options.rivals else "dewey"))
    details = tib.details(options.data)
    train, dev = (
        list(
            filter(
                classes,
                (p | details[p["id"]] | {"categories": []} for p in tib.read(options.data, part)),
            )
        )
        for part in ("train", "dev")
    )
    if options.rivals:
        return by_annif(Annif(options.rivals.resolve(), folder), train, dev)
    library = Library.embedded(folder / "kbq.db")
    library.settings["KBQ_PROCESSES"] = "1"
    library.run("ingest", as_marc(folder / "train.mrc", train))
    library.run("categories", "derive", "--scheme", "dewey", "--marc-source", "ddc", "--digits", 3)
    print(f"{len(train):,} records; train: {library.run('train').cpu_seconds:.0f} CPU s")
    rows = []
    for name, fields in _SETS.items():
        new = [{f: p.get(f) for f in ("title", *fields)} | {"id": f"{name}-{p['id']}"} for p in dev]
        library.run("ingest", as_marc(folder / f"{name}.mrc", new), "--collection", name)
        library.run("classify", "--collection", name)
        lines = library.run("export", "--format", "jsonl", "--collection", name).output.splitlines()
        tagged = {paper["id"]: paper for paper in map(json.loads, lines)}
        pairs = [(tagged.get(f"{name}-{paper['id']}", _REJECTED), classes(paper)) for paper in dev]
        first = fmean(said["categories"][:1] == own[:1] for said, own in pairs)
        among = fmean(bool({*said["categories"][:1]} & {*own}) for said, own in pairs)
        sure = [
            said["categories"][0] == own[0] for said, own in pairs if said["status"] == "automatic"
        ]
        rows.append(
            [
                name,
                percent(first),
                percent(among),
                share(len(sure), len(dev)),
                share(sum(sure), len(sure)),
            ]
        )
    print(f"{len(dev):,} dev records\n")
    return print_table((*_HEADINGS, "Automatic", "Right"), rows)


if __name__ == "__main__":
    main()
