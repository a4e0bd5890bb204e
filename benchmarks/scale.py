"""Ten times the papers on PostgreSQL, a second worker, and 2,000 categories."""

import os
import random
import sys
import time
from dataclasses import replace
from pathlib import Path

import psycopg

from benchmarks import arxiv, harness
from benchmarks.harness import Library, Measured, print_table
from tests.support.servers import Postgres

SMALL, TIMES = 160_000, 10
QUERIES = (
    ("status",),
    ("papers", "list"),
    ("papers", "list", "--status", "review"),
    ("papers", "list", "--search", "quantum annealing"),
    ("papers", "show"),
)


def job(library: Library, *command: object, workers: int = 2) -> Measured:
    """Gives the CPU seconds of the command and the workers, and the largest one's megabytes."""
    with library.workers(workers) as usages:
        run = library.run(*command, "--wait")
    return replace(
        run,
        cpu_seconds=run.cpu_seconds + sum(usage.ru_utime + usage.ru_stime for usage in usages),
        peak_megabytes=max(run.peak_megabytes, *(usage.ru_maxrss / 1024 for usage in usages)),
    )


def at_size(data: Path, folder: Path, size: int) -> dict[str, str]:
    papers = arxiv.read(data, "train")
    file = arxiv.write(folder / "papers.jsonl", arxiv.copies(papers, size))
    with harness.service() as (library, postgres, _):
        library.run("categories", "load", data / "arxiv-cs/categories.csv")
        figures = {}
        for command in (("ingest", file), ("embed",), ("train", "--precision", 0.9), ("classify",)):
            before, run = server_seconds(postgres), job(library, *command)
            seconds = run.wall_seconds, run.cpu_seconds, server_seconds(postgres) - before
            numbers = (f"{number:,.0f}" for number in (*seconds, run.peak_megabytes))
            figures[command[0]] = "{} s, {} + {} CPU s, {} MB".format(*numbers)
            print(size, command[0], figures[command[0]], file=sys.stderr)
        with psycopg.connect(library.database_url) as connection:
            (stored,) = connection.execute("SELECT pg_database_size(current_database())").fetchone()
        figures["on disk"] = f"{stored / 1e9:.1f} GB"
        for query in QUERIES:
            arguments = (*query, f"0-{papers[0]['id']}") if "show" in query else query
            seconds = min(library.run(*arguments).wall_seconds for _ in range(3))
            figures[" ".join(query)] = f"{seconds:.2f} s"
    file.unlink()
    return figures


def sizes(data: Path, folder: Path) -> None:
    small, large = (at_size(data, folder, size) for size in (SMALL, SMALL * TIMES))
    headings = ("", f"{SMALL:,} papers", f"{SMALL * TIMES:,} papers")
    print("Each job has its clock time, kbq's and PostgreSQL's CPU time, and its largest process.")
    print_table(headings, ((f"`{name}`", small[name], large[name]) for name in small))


def server_seconds(postgres: Postgres) -> float:
    """The CPU time of the server's ended sessions, from Linux's /proc."""
    time.sleep(1)
    pid = (postgres.folder / "data/postmaster.pid").read_text().split()[0]
    ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    return sum(map(int, ticks)) / os.sysconf("SC_CLK_TCK")


def second_worker(data: Path, folder: Path) -> None:
    papers = arxiv.read(data, "train")
    with harness.service() as (library, postgres, _):
        library.run("categories", "load", data / "arxiv-cs/categories.csv")
        job(library, "ingest", arxiv.write(folder / "known.jsonl", papers[:10_000]))
        job(library, "train")
        seconds = []
        for count in (1, 2):
            new = arxiv.write(folder / "new.jsonl", arxiv.copies(papers, SMALL, f"w{count}-"))
            job(library, "ingest", new, "--collection", count)
            before = server_seconds(postgres)
            seconds.append(
                job(library, "classify", "--collection", count, workers=count).wall_seconds
            )
            used = server_seconds(postgres) - before
            print(f"{count} worker(s): {seconds[-1]:.1f} s, and {used:.1f} CPU s in PostgreSQL")
    print(f"Two workers are {seconds[0] / seconds[1]:.2f} times as fast as one.\n")


def many_categories(data: Path, folder: Path) -> None:
    library = Library.embedded(folder / "categories.db")
    library.settings["KBQ_PROCESSES"] = "1"
    library.run("categories", "load", next((data / "knowledge/acm-ccs").iterdir()))
    ids = [category["id"] for category in library.ask("categories", "list")]
    papers, chance, rows = arxiv.read(data, "train")[:20_000], random.Random(0), []
    for labels in (0, 2):
        labelled = (paper | {"categories": chance.sample(ids, labels)} for paper in papers)
        library.run("ingest", arxiv.write(folder / "papers.jsonl", labelled))
        runs = library.run("train", "--promote"), library.run("classify")
        figures = (f"{run.cpu_seconds:,.0f} CPU s, {run.peak_megabytes:,.0f} MB" for run in runs)
        rows.append(("random labels" if labels else "no labels", *figures))
    print_table((f"{len(ids):,} categories, 20,000 papers", "`train`", "`classify`"), rows)


def main() -> None:
    parts = {"sizes": sizes, "workers": second_worker, "categories": many_categories}
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    for name in [options.only] if options.only else parts:
        parts[name](options.data, harness.fresh_folder(options.work / f"scale-{name}"))


if __name__ == "__main__":
    main()
