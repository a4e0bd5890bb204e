"""Drives kbq as an admin does: through its commands."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
from contextlib import chdir, suppress

from click.testing import CliRunner
from sqlalchemy import text

from kbq.cli.main import cli
from kbq.db.engine import Database
from tests.support import corpus
from tests.support.forking import ForkedProcess
from tests.support.servers import eventually


class Library:
    def __init__(self, folder, database_url, broker_url=""):
        self.folder = folder
        self.environment = {
            "KBQ_DATABASE_URL": database_url,
            "KBQ_BROKER_URL": broker_url,
            "KBQ_PROCESSES": "1",
        }
        self._processes = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._processes:
            kill_group(process)

    def run(self, *arguments, status=0, stdin=None):
        with chdir(self.folder):
            result = CliRunner().invoke(
                cli, list(map(str, arguments)), stdin, self.environment, catch_exceptions=False
            )
        assert result.exit_code == status, result.output
        return result

    def ask(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status).stdout)

    def error(self, *arguments):
        """The one line with which a command fails."""
        lines = self.run(*arguments, status=1).stderr.splitlines()
        errors = [line for line in lines if not line.startswith("Warning: ")]
        assert len(errors) == 1, lines
        return errors[0]

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    def load_scheme(self, table=corpus.SCHEME, *options):
        return self.ask("categories", "load", self.write("scheme.csv", table), *options)

    def ingest(self, papers, *options):
        return self.ask("ingest", self.write("papers.jsonl", corpus.as_lines(papers)), *options)

    def fill(self, train=60, test=12, *, test_labels=True):
        """A scheme, with papers in the collections "train" and "test"."""
        self.load_scheme()
        self.ingest(corpus.papers(train, "train"), "--collection", "train")
        self.ingest(corpus.papers(test, "test", labelled=test_labels), "--collection", "test")
        return self

    def train(self, *options):
        return self.ask("train", "--collection", "train", "--wait", *options)

    def papers(self, *options):
        return {one["id"]: one for one in self.ask("papers", "list", "--limit", 0, *options)}

    def export(self, *options):
        lines = self.run("export", "--format", "jsonl", *options).stdout.splitlines()
        return {line["id"]: line for line in map(json.loads, lines)}

    def review_sheet(self, *options, name="sheet.csv"):
        self.run("review", "export", name, "--seed", 0, *options)
        with (self.folder / name).open(encoding="utf-8-sig", newline="") as sheet:
            return list(csv.DictReader(sheet))

    def import_sheet(self, rows, *options, encoding="utf-8", **dialect):
        text = io.StringIO()
        writer = csv.DictWriter(text, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
        sheet = self.write("decided.csv", text.getvalue().encode(encoding))
        return self.ask("review", "import", sheet, *options)

    def decide(self, paper, decision, *options):
        return self.import_sheet([{"id": paper, "decision": decision}], *options)

    def sql(self, statement, **parameters):
        db = Database(self.environment["KBQ_DATABASE_URL"])
        try:
            with db.write() if not statement.startswith("SELECT") else db.read() as tx:
                result = tx.execute(text(statement), parameters)
                return [tuple(row) for row in result] if result.returns_rows else None
        finally:
            db.close()

    def spawn(self, *arguments, program=("-m", "kbq"), **options):
        """A command in a process group of its own. `process.log` has its output."""
        log = self.folder / f"process-{len(self._processes)}.log"
        with log.open("w") as output:
            process = subprocess.Popen(
                [sys.executable, *program, *map(str, arguments)],
                env=os.environ | self.environment,
                stdout=output,
                stderr=output,
                start_new_session=True,
                **{"cwd": self.folder, **options},
            )
        process.log = log
        self._processes.append(process)
        return process

    def fork(self, *arguments, module="kbq", cwd=None):
        """Like `spawn` and quicker, for a test that is not about how a command starts or exits."""
        log = self.folder / f"process-{len(self._processes)}.log"
        arguments, environment = list(map(str, arguments)), os.environ | self.environment
        process = ForkedProcess(module, arguments, environment, cwd or self.folder, log)
        self._processes.append(process)
        return process

    def start_worker(self, *options, concurrency=1, module="kbq"):
        # In a folder of its own, since a worker must not need the command's files.
        elsewhere = self.folder / "worker"
        elsewhere.mkdir(exist_ok=True)
        worker = self.fork(
            "worker", "--concurrency", concurrency, *options, module=module, cwd=elsewhere
        )
        eventually(lambda: "is ready" in worker.log.read_text() or worker.poll() is not None)
        assert worker.poll() is None, worker.log.read_text()
        return worker

    def wait(self, job, status=0):
        return self.ask("jobs", "wait", job["job"], "--timeout", 120, status=status)


def kill_group(process):
    if process.returncode is None:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
