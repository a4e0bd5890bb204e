"""Runs commands as a user would, and measures their time and memory."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from resource import struct_rusage
from typing import IO, Any

from kbq.db.engine import Database
from kbq.db.migrate import make_ready
from tests.support.servers import Postgres, Redis

KBQ = (sys.executable, "-m", "kbq")


@dataclass(frozen=True)
class Measured:
    output: str
    wall_seconds: float
    cpu_seconds: float  # of the command and its children
    peak_megabytes: float  # of the largest of them

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def measure(
    command: Sequence[object],
    environment: Mapping[str, str] | None = None,
    folder: Path | None = None,
    log: IO[str] | None = None,
) -> Measured:
    started = time.monotonic()
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            stdout=output,
            stderr=log,
            cwd=folder,
            env={**os.environ, **(environment or {})},
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"Failed: {' '.join(map(str, command))}")
        output.seek(0)
        cpu = usage.ru_utime + usage.ru_stime
        return Measured(output.read(), time.monotonic() - started, cpu, usage.ru_maxrss / 1024)


@dataclass
class Library:
    database_url: str
    broker_url: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    source: Path | None = None  # the checkout whose kbq runs, if not this one

    @classmethod
    def embedded(cls, path: Path) -> "Library":
        return cls(f"sqlite:///{path}")

    @property
    def environment(self) -> dict[str, str]:
        urls = {"KBQ_DATABASE_URL": self.database_url, "KBQ_BROKER_URL": self.broker_url}
        return urls | self.settings

    def run(self, *arguments: object) -> Measured:
        print("kbq", *arguments, file=sys.stderr)
        return measure([*KBQ, *arguments], self.environment, self.source)

    def ask(self, *arguments: object) -> Any:
        return self.run(*arguments, "--json").json

    def start_worker(self) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [*KBQ, "worker", "--concurrency", "1"],
            env=os.environ | self.environment,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    @contextmanager
    def workers(self, count: int) -> Iterator[list[struct_rusage]]:
        """Afterwards, the list holds what each worker has used."""
        processes = [self.start_worker() for _ in range(count)]
        usages: list[struct_rusage] = []
        try:
            while len(self.ask("status")["workers"]) < count:
                if any(process.poll() is not None for process in processes):
                    raise SystemExit("A worker did not start.")
                time.sleep(1)
            yield usages
        finally:
            for process in (process for process in processes if process.poll() is None):
                process.terminate()
                usages.append(os.wait4(process.pid, 0)[2])


@contextmanager
def service() -> Iterator[tuple[Library, Postgres, Redis]]:
    """A new library on PostgreSQL and Redis, with their default settings."""
    with ExitStack() as stack:
        postgres = Postgres(durable=True)
        stack.callback(postgres.close)
        redis = Redis()
        stack.callback(redis.stop)
        library = Library(postgres.new_database(), redis.url)
        library.run("db", "upgrade")
        yield library, postgres, redis


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder with arxiv-cs, reuters and knowledge")
    parser.add_argument("--work", type=Path, default=Path("work"), help="for scratch files")
    parser.add_argument("--wordnet", type=Path, default=Path("/usr/share/wordnet"))
    return parser


def open_database(url: str) -> Database:
    return make_ready(Database(url))


def fresh_folder(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    path.mkdir(parents=True)
    return path.resolve()


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


def percent(fraction: float, digits: int = 1) -> str:
    return f"{100 * fraction:.{digits}f}"
