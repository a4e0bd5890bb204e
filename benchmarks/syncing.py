"""Syncs synthetic new records with a stand-in catalogue, and sets its time against the rate's."""

import argparse
from pathlib import Path

from benchmarks.harness import Library, fresh_folder, print_table
from tests.support.catalogue_servers import DSpaceServer, InvenioServer, KohaServer
from tests.support.simulated_catalogue import SCHEME, Simulation

SERVERS = {server.kind: server for server in (KohaServer, DSpaceServer, InvenioServer)}
_CATALOGUED = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kind", choices=SERVERS, default="koha")
    parser.add_argument("--records", type=int, default=10_000)
    parser.add_argument("--rate", type=float, default=15, help="requests a second")
    parser.add_argument("--work", type=Path, default=Path("work"), help="for scratch files")
    given = parser.parse_args()
    work = fresh_folder(given.work / "syncing")
    library, rows = Library.embedded(work / "kbq.db"), []
    (work / "scheme.csv").write_text(SCHEME)
    library.run("categories", "load", work / "scheme.csv", "--tagging", "equal")
    library.run("categories", "set", "--marc-source", "lcsh")
    with SERVERS[given.kind]() as server:
        library.settings = {f"KBQ_MAIN_{name}": value for name, value in server.secrets.items()}
        address = ("--kind", given.kind, "--url", server.url, "--rate", given.rate)
        library.run("connections", "add", "main", *address, "--write")
        simulation = Simulation(server.catalogue, seed=0)
        simulation.acquire(_CATALOGUED, catalogued=True)
        library.run("sync", "main")
        library.run("train", "--method", "tfidf-svm")
        simulation.acquire(given.records, catalogued=False)
        for name in ("First", "Second"):
            server.requests, server.written = [], []
            run = library.run("sync", "main", "--json")
            requests = len(server.requests)
            figures = (len(server.written), requests, requests / given.rate)
            figures += (run.wall_seconds, run.cpu_seconds, run.peak_megabytes)
            rows.append((name, *(f"{figure:,.0f}" for figure in figures)))
            print(name, {stage["stage"]: stage["seconds"] for stage in run.json["stages"]})
    headings = ("Records written", "Requests", "At the rate, s", "Took, s", "kbq's CPU, s", "MB")
    print_table(("Sync", *headings), rows)


if __name__ == "__main__":
    main()
