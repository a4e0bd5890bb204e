"""PostgreSQL, Redis and a web server on loopback, started for the tests and the benchmarks."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import psycopg
import redis


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(condition, seconds=90):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def _postgres_programs():
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    found = debian[-1] if debian else shutil.which("initdb")
    return Path(found).resolve().parent if found else None


def missing_servers():
    found = {"postgresql": _postgres_programs(), "redis-server": shutil.which("redis-server")}
    return [name for name, path in found.items() if not path]


def _in_memory():
    """A disk takes long to copy and delete the thousands of files of the tests' databases."""
    folder = Path("/dev/shm")
    return folder if folder.is_dir() and shutil.disk_usage(folder).free > 6e9 else None


class Postgres:
    def __init__(self, *, durable=False):
        self.port = free_port()
        self.password = secrets.token_hex(8)
        self.folder = Path(
            tempfile.mkdtemp(prefix="kbq-postgres-", dir=None if durable else _in_memory())
        )
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories="
        self._options += "" if durable else " -c fsync=off -c full_page_writes=off"
        (self.folder / "password").write_text(self.password)
        if self._user:
            shutil.chown(self.folder, self._user)
        options = ["-U", "kbq", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "-N"]
        self.run("initdb", "-D", "data", "--locale=C.UTF-8", *options)
        self.start()

    def start(self):
        self.run("pg_ctl", "start", "-w", "-D", "data", "-l", "log", "-o", self._options)

    def stop(self, mode="fast"):
        self.run("pg_ctl", "stop", "-w", "-D", "data", "-m", mode)

    def close(self):
        if (self.folder / "data/postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    @property
    def pid(self):
        return int((self.folder / "data/postmaster.pid").read_text().split()[0])

    def url(self, database):
        return f"postgresql://kbq:{self.password}@127.0.0.1:{self.port}/{database}"

    def new_database(self, template="template1"):
        name = f"kbq_{secrets.token_hex(6)}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        return self.url(name)

    def run(self, program, *arguments):
        command = [_postgres_programs() / program, *arguments]
        subprocess.run(command, cwd=self.folder, user=self._user, check=True, capture_output=True)


class Redis:
    """Keeps nothing on disk, so it comes back empty."""

    def __init__(self, *options):
        self._options = options
        self.port = free_port()
        self.password = secrets.token_hex(8)
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        options = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", "", *self._options]
        self.process = subprocess.Popen(
            ["redis-server", *options, "--requirepass", self.password], stdout=subprocess.DEVNULL
        )
        eventually(self._answers)

    def stop(self):
        self.process.kill()
        self.process.wait()

    close = stop

    def keys(self):
        with redis.Redis.from_url(self.url) as client:
            return client.keys()

    def _answers(self):
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


@contextmanager
def web_server(answer):
    """`answer` turns a request's parameters into a body, or into (status, headers, body).
    With None, the server hangs up.

    Yields the address, and the list of requests so far.
    """
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            parameters = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
            requests.append(parameters | {"agent": self.headers["User-Agent"]})
            reply = answer(parameters)
            if reply is None:
                return
            status, headers, body = reply if isinstance(reply, tuple) else (200, {}, reply)
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/api", requests
        finally:
            server.shutdown()
