"""The whole pipeline on arxiv-cs, embedded and as a service with two workers."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks import harness
from benchmarks.harness import Library, Measured, percent, print_table


def run_pipeline(library: Library, corpus: Path) -> dict[str, Measured]:
    commands = {
        "categories load": ["categories", "load", corpus / "categories.csv"],
        "ingest train": ["ingest", corpus / "train.jsonl.gz", "--collection", "train", "--wait"],
        "ingest test": ["ingest", corpus / "test.jsonl.gz", "--collection", "test", "--wait"],
        "embed": ["embed", "--encoder", "word2vec", "--wait"],
        "train": ["train", "--collection", "train", "--wait"],
        "classify": ["classify", "--collection", "test", "--wait"],
        "evaluate": ["evaluate", "--collection", "test"],
    }
    results = {name: library.run(*command, "--json") for name, command in commands.items()}
    return results | {"export": library.run("export", "--collection", "test", "--format", "csv")}


def run_as_service(corpus: Path) -> tuple[dict[str, Measured], float]:
    with harness.service() as (library, _, _), library.workers(2) as usages:
        results = run_pipeline(library, corpus)
    return results, max(usage.ru_maxrss for usage in usages) / 1024


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--at-once", action="store_true", help="quicker, but spoils the timings")
    options = parser.parse_args()
    corpus = options.data / "arxiv-cs"
    library = Library.embedded(harness.fresh_folder(options.work / "pipeline") / "kbq.db")
    help_seconds = min(library.run("--help").wall_seconds for _ in range(5))
    with ThreadPoolExecutor(2 if options.at_once else 1) as pool:
        runs = pool.submit(run_pipeline, library, corpus), pool.submit(run_as_service, corpus)
    embedded, (served, worker_peak) = runs[0].result(), runs[1].result()

    print_table(
        ("Command", "Embedded, s", "Peak MB", "Service, s"),
        (
            (
                name,
                f"{one.wall_seconds:.1f}",
                f"{one.peak_megabytes:,.0f}",
                f"{served[name].wall_seconds:.1f}",
            )
            for name, one in embedded.items()
        ),
    )
    ingest = embedded["ingest train"]
    print(f"Ingest on SQLite: {ingest.json['read'] / ingest.wall_seconds:,.0f} papers a second")
    print(f"Largest worker process: {worker_peak:,.0f} MB")
    print(f"kbq --help: {help_seconds:.2f} s")
    print("Accuracy:", *(percent(run["evaluate"].json["accuracy"]) for run in (embedded, served)))
    if embedded["export"].output != served["export"].output:
        raise SystemExit("The two exports differ.")
    print("The two exports are identical.")


if __name__ == "__main__":
    main()
