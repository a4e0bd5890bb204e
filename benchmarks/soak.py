"""100,000 papers through the service, with and without 20 random kills and restarts."""

import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

from benchmarks import arxiv, harness
from tests.support.library import kill_group

PAPERS, LABELLED, FAULTS = 100_000, 5000, 20


def children_of(pid: int) -> list[int]:
    listings = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for listing in listings for child in listing.read_text().split()]


def run(data: Path, files: list[Path], faults: int) -> str:
    chance, struck, retries = random.Random(0), Counter(), 0
    with harness.service() as (library, postgres, redis):
        library.settings["KBQ_LEASE_SECONDS"] = "4"
        library.run("categories", "load", data / "arxiv-cs/categories.csv")
        workers = [library.start_worker(), library.start_worker()]

        def strike() -> None:
            victim, at = (
                chance.choice(("child", "worker", "redis", "postgresql")),
                chance.randrange(2),
            )
            if victim == "child" and (children := children_of(workers[at].pid)):
                os.kill(children[0], signal.SIGKILL)
            elif victim == "redis":
                redis.stop()
                redis.start()
            elif victim == "postgresql":
                postgres.stop("immediate")
                postgres.start()
            else:
                victim = "worker"
                kill_group(workers[at])
                workers[at] = library.start_worker()
            struck[victim] += 1

        commands = (
            ("ingest", files[0]),
            ("train",),
            ("ingest", files[1]),
            ("embed",),
            ("classify",),
        )
        try:
            for number, command in enumerate(commands):
                job = library.ask(*command)
                # Each job but the first gets its share of the faults, and those left over.
                while job["state"] != "done":
                    time.sleep(chance.uniform(0, 1.5))
                    job = library.ask("jobs", "show", job["job"])
                    if job["state"] == "running" and struck.total() < faults * number // 4:
                        strike()
                    elif job["state"] == "failed":
                        retries += 1
                        library.run("jobs", "retry", job["job"])
                    # One that starts while a server is away gives up, as under a supervisor.
                    workers[:] = [
                        w if w.poll() is None else library.start_worker() for w in workers
                    ]
        finally:
            for worker in workers:
                kill_group(worker)
        if struck.total() < faults or job["classified"] != PAPERS:
            raise SystemExit(f"Classified {job['classified']:,}, with {struck.total()} faults.")
        print(f"Classified {job['classified']:,}. Faults: {dict(struck)}. Jobs retried: {retries}.")
        return library.run("export", "--format", "jsonl").output


def seconds_to_recover(file: Path) -> float:
    """From a worker's death until its step runs again, with default settings."""
    with harness.service() as (library, _, _):
        worker = library.start_worker()

        def wait_for_attempt(number: int) -> None:
            while library.ask("jobs", "show", job)["stages"][0]["attempts"] < number:
                time.sleep(1)

        try:
            job = library.ask("ingest", file)["job"]
            wait_for_attempt(1)
            kill_group(worker)
            killed, worker = time.monotonic(), library.start_worker()
            wait_for_attempt(2)
            return time.monotonic() - killed
        finally:
            kill_group(worker)


def main() -> None:
    options = harness.argument_parser(__doc__).parse_args()
    folder, papers = harness.fresh_folder(options.work / "soak"), arxiv.read(options.data, "train")
    files = [
        arxiv.write(folder / "known.jsonl", papers[:LABELLED]),
        arxiv.write(
            folder / "new.jsonl", (p | {"categories": []} for p in papers[LABELLED:PAPERS])
        ),
    ]
    if run(options.data, files, FAULTS) != run(options.data, files, 0):
        raise SystemExit("The two exports differ.")
    print("The two exports are identical.")
    print(f"A killed worker's step ran again after {seconds_to_recover(files[1]):.0f} s.")


if __name__ == "__main__":
    main()
