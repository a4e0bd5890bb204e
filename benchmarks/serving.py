"""`kbq serve` on the GND model: its latency beside Annif's, and 20 clients through faults.

It works on copies of what `benchmarks.thesaurus` has left under --work, and needs Linux.
"""

import json
import os
import random
import shutil
import sqlite3
import statistics
import subprocess
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import lxml.html

from benchmarks import harness, tib
from benchmarks.harness import Library, print_table
from tests.support.copying import copy_to_postgresql
from tests.support.servers import Postgres, eventually, free_port

CLIENTS = 20
LEARNT = 1000  # records, by the model that is promoted
WARM_UP = 5
BALLOT = ("paper", "ref", "tag")
PAGE_LIMIT_MS = 150
GROWTH_LIMIT = 1.1
RECOVERY_SECONDS = 5  # after the restart, in which a request may still fail


@dataclass(frozen=True)
class Workload:
    scheme: str
    texts: list[str]
    searches: list[str]
    second_model: int


@dataclass(frozen=True)
class Server:
    url: str
    pid: int

    def client(self, token: str | None = None) -> httpx.Client:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=300, trust_env=False)

    def cpu_seconds(self) -> float:
        figures = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(figures[11]) + int(figures[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 2**20


@contextmanager
def listening(
    command: Sequence[object], environment: Mapping[str, str], log: Path
) -> Iterator[Server]:
    port = free_port()
    with log.open("w") as output:
        process = subprocess.Popen(
            [*map(str, command), "--port", str(port)],
            cwd=log.parent,
            env={**os.environ, **environment},
            stdout=output,
            stderr=output,
        )
    server = Server(f"http://127.0.0.1:{port}", process.pid)

    def answers() -> bool:
        if process.poll() is not None:
            raise SystemExit(f"The server stopped. See {log}.")
        with suppress(httpx.TransportError):
            return bool(client.get("/v1/"))
        return False

    try:
        with server.client() as client:
            eventually(answers, 600)
        yield server
    finally:
        process.terminate()
        process.wait()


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


def suggest(client: httpx.Client, project: str, text: str) -> None:
    client.post(f"/v1/projects/{project}/suggest", data={"text": text}).raise_for_status()


def search(client: httpx.Client, typed: str) -> None:
    client.get("/review/concepts", params={"search": typed}).raise_for_status()


def next_ballot(client: httpx.Client) -> dict[str, str] | None:
    """The review page's form, with its first suggestion ticked. None if no paper waits."""
    page = lxml.html.fromstring(
        client.get("/review", params={"collection": "new"}).raise_for_status().text
    )
    for form in page.xpath("//form[.//input[@name='ref']]"):
        values = {name: form.xpath(f".//input[@name='{name}']/@value") for name in BALLOT}
        ballot = {name: str(found[0]) for name, found in values.items() if found}
        return ballot if "tag" in ballot else ballot | {"none": "true"}
    return None


def decide(client: httpx.Client, ballot: Mapping[str, str]) -> None:
    answer = client.post("/review/decide", data=ballot)
    if answer.status_code != httpx.codes.SEE_OTHER:
        raise httpx.HTTPStatusError("Not recorded.", request=answer.request, response=answer)


@dataclass
class Timings:
    server: Server
    wall: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    cpu: Counter[str] = field(default_factory=Counter)  # of use only with one client

    def take(self, name: str, request: Callable[..., object], *arguments: object) -> object:
        cpu, started = self.server.cpu_seconds(), time.perf_counter()
        answer = request(*arguments)
        self.wall[name].append(1000 * (time.perf_counter() - started))
        self.cpu[name] += 1000 * (self.server.cpu_seconds() - cpu)
        return answer

    def clear(self) -> None:
        self.wall.clear()
        self.cpu.clear()

    def median(self, name: str) -> float:
        return statistics.median(self.wall[name])

    def p95(self, name: str) -> float:
        return statistics.quantiles(self.wall[name], n=20, method="inclusive")[-1]

    def row(self, name: str) -> tuple[object, ...]:
        return name, len(self.wall[name]), f"{self.median(name):.1f}", f"{self.p95(name):.1f}"


def one_round(
    client: httpx.Client, timings: Timings, work: Workload, number: int
) -> dict[str, str] | None:
    """What a cataloguer does with one paper. Returns the decision, once it is acknowledged."""
    timings.take("Suggestion", suggest, client, work.scheme, work.texts[number % len(work.texts)])
    timings.take("Concept search", search, client, work.searches[number % len(work.searches)])
    if ballot := timings.take("Next review page", next_ballot, client):
        timings.take("Decision", decide, client, ballot)
    return ballot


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
            timings.take("Annif's suggestion", suggest, client, "ensemble", text)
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


@dataclass
class Crowd:
    """Clients that never pause, except after a failure."""

    work: Workload
    timings: Timings
    stopped: threading.Event = field(default_factory=threading.Event)
    acknowledged: list[dict[str, str]] = field(default_factory=list)
    failures: list[tuple[float, str]] = field(default_factory=list)

    def join(self, token: str, seed: int) -> None:
        chance = random.Random(seed)
        with self.timings.server.client(token) as client:
            while not self.stopped.is_set():
                try:
                    if ballot := one_round(client, self.timings, self.work, chance.getrandbits(20)):
                        self.acknowledged.append(ballot)
                except httpx.HTTPError as error:
                    answer = getattr(error, "response", None)
                    cause = str(answer.status_code) if answer else type(error).__name__
                    self.failures.append((time.monotonic(), cause))
                    time.sleep(0.5)


def soak_faults(
    library: Library, postgres: Postgres, folder: Path, work: Workload, seconds: float
) -> Iterator[str]:
    add = ("users", "add", "--role", "reviewer")
    tokens = [library.ask(*add, f"client {number}")["token"] for number in range(CLIENTS)]
    outage, memory = [], []

    def restart() -> None:
        outage.append(time.monotonic())
        postgres.stop("immediate")
        postgres.start()
        outage.append(time.monotonic() + RECOVERY_SECONDS)

    # By tenth of the run. The rollback lets memory be compared under one model.
    events = {
        3: ("promotion", lambda: library.run("models", "promote", work.second_model)),
        5: ("rollback", lambda: library.run("models", "rollback")),
        7: ("PostgreSQL restart", restart),
    }
    command = (*harness.KBQ, "serve")
    with (
        listening(command, library.environment, folder / "postgresql.log") as server,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        with server.client(tokens[0]) as client:
            suggest(client, work.scheme, work.texts[0])
        crowd, started, rows = Crowd(work, Timings(server)), time.monotonic(), []
        clients = [pool.submit(crowd.join, token, seed) for seed, token in enumerate(tokens)]
        try:
            for tenth in range(1, 11):
                time.sleep(seconds / 10)
                memory.append(server.megabytes())
                event, act = events.get(tenth, ("", lambda: None))
                counts = (len(crowd.acknowledged), len(crowd.failures))
                rows.append((round(time.monotonic() - started), round(memory[-1]), *counts, event))
                act()
        finally:
            crowd.stopped.set()
        for client in clients:
            client.result()
    print_table(("Second", "Server's MB", "Decisions", "Failed requests", "Then"), rows)
    headings = (f"{CLIENTS} clients, PostgreSQL", "Requests", "Median ms", "p95 ms")
    print_table(headings, map(crowd.timings.row, crowd.timings.wall))

    lines = library.run("export", "--format", "jsonl", "--collection", "new").output.splitlines()
    exported = map(json.loads, lines)
    confirmed = {one["id"]: one["categories"] for one in exported if one["status"] == "confirmed"}
    decided = [(one["paper"], [one["tag"]] if "tag" in one else []) for one in crowd.acknowledged]
    lost = sum(confirmed.get(paper) != tags for paper, tags in decided)
    twice = len(decided) - len(dict(decided))
    unexpected = Counter(
        cause for at, cause in crowd.failures if cause != "503" or not outage[0] <= at <= outage[1]
    )
    print(f"Of {len(decided):,} acknowledged decisions, {lost} are missing from the export.")
    print(f"Failed requests, other than a 503 during the restart: {unexpected.total()}.")
    if lost or twice:
        yield f"{lost} decisions were lost, and {twice} papers were decided twice."
    if unexpected:
        yield f"Requests failed: {dict(unexpected)}."
    if rows[-1][2] == rows[-3][2]:
        yield "Nothing was decided at the end. Raise --waiting."
    if memory[-1] > GROWTH_LIMIT * memory[2]:
        yield f"Memory grew from {memory[2]:,.0f} to {memory[-1]:,.0f} MB."


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--rivals", type=Path, help="a venv with annif[omikuji]")
    parser.add_argument("--rounds", type=int, default=300, help="that are timed with one client")
    parser.add_argument("--seconds", type=float, default=300, help="with 20 clients; 0 for none")
    parser.add_argument("--waiting", type=int, default=10_000, help="papers to add for review")
    options = parser.parse_args()
    trained, rival = options.work / "thesaurus-word2vec/kbq.db", options.work / "thesaurus-annif"
    if not trained.exists() or (options.rivals and not rival.exists()):
        parser.error("Run benchmarks.thesaurus first, with the same --work and --rivals.")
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
    if options.seconds:
        with closing(Postgres(durable=True)) as postgres:
            moved = Library(postgres.new_database())
            copy_to_postgresql(folder / "kbq.db", moved.database_url)
            postgres.run("vacuumdb", "--analyze-only", "--dbname", moved.database_url)
            faults += soak_faults(moved, postgres, folder, work, options.seconds)
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
