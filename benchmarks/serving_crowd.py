"""Twenty clients that never pause, for `benchmarks.serving`: undisturbed, and through faults."""

import json
import operator
import random
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx

from benchmarks import harness
from benchmarks.harness import Library, print_table
from benchmarks.serving_clients import (
    Server,
    Timings,
    Workload,
    cpu_seconds,
    listening,
    one_round,
    review,
)
from kbq.service import Service
from kbq.settings import Settings
from tests.support.servers import Postgres

CLIENTS = 20
LEAST_RATE = 25  # decisions a second
GROWTH_LIMIT = 1.1
RECOVERY_SECONDS = 5  # after the restart, in which a request may still fail
SETTLING_SECONDS = 3  # before a stretch is measured

Round = Callable[[httpx.Client, Timings, Workload, int], dict[str, str] | None]


@dataclass
class Crowd:
    """Clients that never pause, except after a failure."""

    work: Workload
    server: Server
    tokens: Sequence[str]
    acknowledged: list[dict[str, str]] = field(default_factory=list)
    failures: list[tuple[float, str]] = field(default_factory=list)
    idle_rounds: int = 0  # in which no paper waited
    chance: random.Random = field(default_factory=lambda: random.Random(0))

    @contextmanager
    def doing(self, act: Round) -> Iterator[Timings]:
        timings, stopped = Timings(self.server, with_cpu=False), threading.Event()

        def repeat(client: httpx.Client) -> None:
            with client:
                while not stopped.is_set():
                    self._try(act, client, timings)

        clients = list(map(self.server.client, self.tokens))
        with ThreadPoolExecutor(len(clients)) as pool:
            running = pool.map(repeat, clients)
            try:
                yield timings
            finally:
                stopped.set()
            list(running)

    def _try(self, act: Round, client: httpx.Client, timings: Timings) -> None:
        try:
            if ballot := act(client, timings, self.work, self.chance.getrandbits(20)):
                self.acknowledged.append(ballot)
            else:
                self.idle_rounds += 1
        except httpx.HTTPError as error:
            answer = getattr(error, "response", None)
            cause = str(answer.status_code) if answer else type(error).__name__
            self.failures.append((time.monotonic(), cause))
            time.sleep(0.5)


def crowd_faults(
    library: Library,
    postgres: Postgres,
    folder: Path,
    work: Workload,
    *,
    stretch: float,
    soak: float,
) -> Iterator[str]:
    """`stretch` and `soak` are seconds."""
    with closing(Service(Settings(library.database_url))) as service:
        names = (f"client {number}" for number in range(CLIENTS))
        tokens = [service.users.add(name, role="reviewer").token for name in names]
    with listening(
        (*harness.KBQ, "serve"), library.environment, folder / "postgresql.log"
    ) as server:
        with server.client(tokens[0]) as client:
            one = Timings(server)
            first = one_round(client, one, work, 0)  # which waits for the model
        crowd = Crowd(work, server, tokens, [first] if first else [])
        if stretch:
            yield from rate_faults(crowd, postgres.pid, stretch)
        outage: list[float] = []
        if soak:
            yield from soak_faults(crowd, library, postgres, soak, outage)
    yield from record_faults(crowd, library, outage)


def rate_faults(crowd: Crowd, postgres_pid: int, seconds: float) -> Iterator[str]:
    def gauges() -> list[float]:
        spent = crowd.server.cpu_seconds(), cpu_seconds(postgres_pid), time.process_time()
        return [len(crowd.acknowledged), time.monotonic(), *spent]

    rates, rows = {}, []
    for name, act in (("Whole round", one_round), ("Next page and decision", review)):
        with crowd.doing(act):
            time.sleep(SETTLING_SECONDS)
            before = gauges()
            time.sleep(seconds)
            decisions, taken, *spent = map(operator.sub, gauges(), before)
        rates[name] = decisions / taken
        costs = (f"{1000 * cpu / max(decisions, 1):.1f}" for cpu in spent)
        rows.append((name, decisions, f"{rates[name]:.1f}", *costs))
    spenders = (f"{whose} CPU ms each" for whose in ("Server's", "PostgreSQL's", "Clients'"))
    print_table((f"{CLIENTS} clients, undisturbed", "Decisions", "A second", *spenders), rows)
    for name in (name for name, rate in rates.items() if rate < LEAST_RATE):
        yield f"{name}: under {LEAST_RATE} decisions a second."


def soak_faults(
    crowd: Crowd, library: Library, postgres: Postgres, seconds: float, outage: list[float]
) -> Iterator[str]:
    """Puts into `outage` the times between which requests may fail."""

    def restart() -> None:
        outage.append(time.monotonic())
        postgres.stop("immediate")
        postgres.start()
        outage.append(time.monotonic() + RECOVERY_SECONDS)

    # By tenth of the run. The rollback lets memory be compared under one model.
    events = {
        3: ("promotion", lambda: library.run("models", "promote", crowd.work.second_model)),
        5: ("rollback", lambda: library.run("models", "rollback")),
        7: ("PostgreSQL restart", restart),
    }
    started, earlier, memory, rows = time.monotonic(), len(crowd.acknowledged), [], []
    with crowd.doing(one_round) as timings:
        for tenth in range(1, 11):
            time.sleep(seconds / 10)
            memory.append(crowd.server.megabytes())
            event, act = events.get(tenth, ("", lambda: None))
            counts = (len(crowd.acknowledged) - earlier, len(crowd.failures))
            rows.append((round(time.monotonic() - started), round(memory[-1]), *counts, event))
            act()
    print_table(("Second", "Server's MB", "Decisions", "Failed requests", "Then"), rows)
    headings = (f"{CLIENTS} clients, PostgreSQL", "Requests", "Median ms", "p95 ms")
    print_table(headings, map(timings.row, timings.wall))
    if rows[-1][2] == rows[-3][2]:
        yield "Nothing was decided at the end."
    if memory[-1] > GROWTH_LIMIT * memory[2]:
        yield f"Memory grew from {memory[2]:,.0f} to {memory[-1]:,.0f} MB."


def record_faults(crowd: Crowd, library: Library, outage: Sequence[float]) -> Iterator[str]:
    lines = library.run("export", "--format", "jsonl", "--collection", "new").output.splitlines()
    exported = map(json.loads, lines)
    confirmed = {one["id"]: one["categories"] for one in exported if one["status"] == "confirmed"}
    decided = [(one["paper"], [one["tag"]] if "tag" in one else []) for one in crowd.acknowledged]
    lost = sum(confirmed.get(paper) != tags for paper, tags in decided)
    twice = len(decided) - len(dict(decided))
    unexpected = Counter(
        cause
        for at, cause in crowd.failures
        if not (cause == "503" and outage and outage[0] <= at <= outage[1])
    )
    print(f"Of {len(decided):,} acknowledged decisions, {lost} are missing from the export.")
    print(f"Failed requests, other than a 503 during the restart: {unexpected.total()}.")
    if lost or twice:
        yield f"{lost} decisions were lost, and {twice} papers were decided twice."
    if unexpected:
        yield f"Requests failed: {dict(unexpected)}."
    if crowd.idle_rounds:
        yield "The papers ran out. Raise --waiting."
