"""The clock time of training on GND with one process and with two, embedded and on workers."""

import shutil
from pathlib import Path

from benchmarks import harness, tib
from benchmarks.harness import Library, Measured, print_table

TRAIN = ("train", "--wait", "--json")


def prepare(library: Library, data: Path) -> None:
    """The word vectors are made once, and every later training finds them in place."""
    library.run("categories", "load", data / tib.SUBJECTS, "--tagging", "equal", "--language", "de")
    library.run("ingest", data / "tib-sid/train.jsonl.gz", "--wait")
    library.run("embed", "--encoder", "word2vec", "--wait")


def embedded(data: Path, folder: Path) -> list[Measured]:
    prepare(Library.embedded(folder / "prepared.db"), data)
    runs = []
    for processes in (1, 2):
        library = Library.embedded(shutil.copy(folder / "prepared.db", folder / f"{processes}.db"))
        library.settings["KBQ_PROCESSES"] = str(processes)
        runs.append(library.run(*TRAIN))
    return runs


def on_workers(data: Path, folder: Path) -> list[Measured]:
    """The second training is also compared with the first, which counts against two workers."""
    runs = []
    with harness.service() as (library, _, _):
        with library.workers(2):
            prepare(library, data)
        for workers in (1, 2):
            with library.workers(workers):
                runs.append(library.run(*TRAIN))
    return runs


def main() -> None:
    modes = {"embedded": embedded, "workers": on_workers}
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--only", choices=modes)
    options = parser.parse_args()
    for mode in [options.only] if options.only else modes:
        one, two = modes[mode](
            options.data, harness.fresh_folder(options.work / f"training-{mode}")
        )
        ratio = two.wall_seconds / one.wall_seconds
        print_table(
            ("", "One process, s", "Two, s", "Ratio"),
            [(mode, f"{one.wall_seconds:.0f}", f"{two.wall_seconds:.0f}", f"{ratio:.2f}")],
        )
        for run in (one, two):
            print({stage["stage"]: round(stage["seconds"]) for stage in run.json["stages"]})
        if one.json["validation"]["ranking"] != two.json["validation"]["ranking"]:
            raise SystemExit("The two models differ.")


if __name__ == "__main__":
    main()
