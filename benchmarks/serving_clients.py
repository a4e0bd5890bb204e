"""Starts a server for `benchmarks.serving`, and asks of it what a cataloguer does."""

import os
import statistics
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import httpx
import lxml.html

from tests.support.servers import eventually, free_port

BALLOT = ("paper", "ref", "tag")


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
        return cpu_seconds(self.pid)

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 2**20


def cpu_seconds(pid: int) -> float:
    """Count those of a process and its children, living or not."""
    ticks = 0
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):  # it has just ended
            figures = file.read_text().rpartition(")")[2].split()
            if str(pid) in (file.parent.name, figures[1]):
                ticks += sum(map(int, figures[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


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
    with_cpu: bool = True  # which is of use only with one client
    wall: defaultdict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    cpu: Counter[str] = field(default_factory=Counter)

    def take(self, name: str, request: Callable[..., object], *arguments: object) -> object:
        cpu, started = self._cpu_ms(), time.perf_counter()
        answer = request(*arguments)
        self.wall[name].append(1000 * (time.perf_counter() - started))
        self.cpu[name] += self._cpu_ms() - cpu
        return answer

    def _cpu_ms(self) -> float:
        return 1000 * self.server.cpu_seconds() if self.with_cpu else 0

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
    return review(client, timings, work, number)


def review(
    client: httpx.Client, timings: Timings, work: Workload, number: int
) -> dict[str, str] | None:
    """Do a round without the suggestion and the search."""
    if ballot := timings.take("Next review page", next_ballot, client):
        timings.take("Decision", decide, client, ballot)
    return ballot
