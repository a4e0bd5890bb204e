"""`kbq serve` on the GND model: its latency beside Annif's, and 20 clients at once.

It works on copies of what `benchmarks.thesaurus` has left under --work, and needs Linux.
"""

import random
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks import harness, thesaurus, tib
from benchmarks.harness import Library, print_table
from benchmarks.serving_clients import Timings, Workload, listening, one_round, suggest
from benchmarks.serving_crowd import crowd_faults
from tests.support.servers import Postgres

LEARNT = 1000  # records, by the model that is promoted
WARM_UP = 5
PAGE_LIMIT_MS = 150


def prepare(library: Library, data: Path, waiting: int) -> Workload:
    """Adds dev records again without their labels, for review, and a second model to promote."""
    [scheme] = library.ask("status")["schemes"]
    dev, chance = tib.shuffled(tib.read(data, "dev")), random.Random(0)
    new = [one | {"id": f"new-{one['id']}"} for one in dev[:waiting]]
    tib.ingest(library, dev[-LEARNT:], "some")
    second = library.ask("train", "--collection", "some")["model"]
    tib.ingest(library, new, "new", "--no-labels")
    for model in (second, scheme["model"]):
        library.run("classify", "--collection", "new", "--model", model)
    typed = chance.choices(list(tib.subjects(data).values()), k=1000)
    return Workload(
        scheme=scheme["scheme"],
        texts=[f"{one['title']}. {one['abstract']}" for one in new],
        searches=[name[: chance.randint(2, 12)] for name in typed],
        second_model=second,
    )


def time_kbq(library: Library, folder: Path, work: Workload, rounds: int) -> Timings:
    token = library.ask("users", "add", "timed", "--role", "reviewer")["token"]
    command = (*harness.KBQ, "serve")
    with (
        listening(command, library.environment, folder / "sqlite.log") as server,
        server.client(token) as client,
    ):
        timings = Timings(server)
        for number in range(-WARM_UP, rounds):
            if number == 0:
                timings.clear()
            if not one_round(client, timings, work, number):
                raise SystemExit(f"No paper was left to review after {number} rounds.")
    return timings


def time_annif(venv: Path, folder: Path, work: Workload, rounds: int) -> Timings:
    command = (venv.resolve() / "bin/annif", "run")
    with (
        listening(command, {"NLTK_DATA": str(folder / "nltk")}, folder / "annif.log") as server,
        server.client() as client,
    ):
        timings = Timings(server)
        for number in range(-WARM_UP, rounds):
            if number == 0:
                timings.clear()
            text = work.texts[number % len(work.texts)]
            timings.take("Annif's suggestion", suggest, client, "ensemble-de", text)
    return timings


def latency_faults(ours: Timings, annifs: Timings | None) -> Iterator[str]:
    print_table(
        ("One client, SQLite", "Requests", "Median ms", "p95 ms", "Server's CPU ms"),
        (
            (*one.row(name), f"{one.cpu[name] / len(taken):.1f}")
            for one in filter(None, (annifs, ours))
            for name, taken in one.wall.items()
        ),
    )
    if annifs and ours.median("Suggestion") >= annifs.median("Annif's suggestion"):
        yield "Annif suggests faster."
    for name in ("Next review page", "Concept search"):
        if ours.p95(name) >= PAGE_LIMIT_MS:
            yield f"{name}: over {PAGE_LIMIT_MS} ms."


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--rivals", type=Path, help="a venv with annif[omikuji]")
    parser.add_argument("--rounds", type=int, default=300, help="that are timed with one client")
    parser.add_argument("--stretch", type=float, default=20, help="seconds for each rate")
    parser.add_argument("--seconds", type=float, default=150, help="through faults; 0 for none")
    parser.add_argument("--waiting", type=int, default=14_000, help="papers, of which half wait")
    options = parser.parse_args()
    trained, rival = options.work / thesaurus.LIBRARY, options.work / "thesaurus-annif"
    if not trained.exists() or (options.rivals and not rival.exists()):
        parser.error("Run benchmarks.thesaurus, and for --rivals annif_gnd, with the same --work.")
    folder = harness.fresh_folder(options.work / "serving")
    with closing(sqlite3.connect(trained)) as original:
        original.execute("VACUUM INTO ?", [str(folder / "kbq.db")])
    library = Library.embedded(folder / "kbq.db")
    work = prepare(library, options.data, options.waiting)

    ours, annifs = time_kbq(library, folder, work, options.rounds), None
    if options.rivals:
        copied = shutil.copytree(rival, folder / "annif")
        annifs = time_annif(options.rivals, copied, work, options.rounds)
    faults = list(latency_faults(ours, annifs))
    if options.stretch or options.seconds:
        with closing(Postgres(durable=True)) as postgres:
            moved = Library(postgres.new_database())
            library.settings["PGPASSWORD"] = postgres.password
            library.run("db", "copy", moved.database_url.replace(f":{postgres.password}", ""))
            # Or PostgreSQL would tidy up after the copy while it is measured.
            postgres.run("psql", "-c", "VACUUM", "-c", "CHECKPOINT", moved.database_url)
            seconds = {"stretch": options.stretch, "soak": options.seconds}
            faults += crowd_faults(moved, postgres, folder, work, **seconds)
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
