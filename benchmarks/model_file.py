"""Exports a trained library's model, imports it into an empty one, and compares their answers."""

import argparse
import json
from itertools import islice
from pathlib import Path

from xopen import xopen

import kbq
from benchmarks import harness
from benchmarks.harness import Library, print_table

MOST_MEGABYTES = 200


def run(database: Path, records: Path, folder: Path, count: int = 500) -> None:
    """`records` are JSON lines, whose titles and abstracts both libraries are asked about."""
    file, other = folder / "model.zip", folder / "imported.db"
    home = Library.embedded(database)
    model = next(model for model in home.ask("models", "list") if model["state"] == "active")
    steps = {
        "export": home.run("models", "export", model["model"], file, "--json"),
        "import": Library.embedded(other).run("models", "import", file, "--json"),
    }
    print_table(
        ("Command", "CPU s", "Peak MB"),
        ((n, f"{s.cpu_seconds:.0f}", f"{s.peak_megabytes:,.0f}") for n, s in steps.items()),
    )
    with xopen(records) as lines:
        texts = [
            f"{record.get('title', '')}. {record.get('abstract', '')}"
            for record in map(json.loads, islice(lines, count))
        ]
    answers = []
    for path in (database, other):
        with kbq.Library(path, scheme=model["scheme"]) as library:
            answers.append([library.suggest(text)["ranking"] for text in texts])
    same = sum(there == here for there, here in zip(*answers, strict=True))
    megabytes = steps["export"].json["bytes"] / 1e6
    print(
        f"The file has {megabytes:.0f} MB. The same ranking for {same:,} of {len(texts):,} texts."
    )
    if same < len(texts) or megabytes >= MOST_MEGABYTES:
        raise SystemExit(f"All must be the same, and the file under {MOST_MEGABYTES} MB.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database", type=Path, help="a SQLite library with an active model")
    parser.add_argument("records", type=Path, help="such as tib-sid/dev.jsonl.gz")
    parser.add_argument("--work", type=Path, default=Path("work"), help="for scratch files")
    options = parser.parse_args()
    folder = harness.fresh_folder(options.work / "model-file")
    run(options.database.resolve(), options.records, folder)


if __name__ == "__main__":
    main()
