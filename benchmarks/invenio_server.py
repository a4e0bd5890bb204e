"""A real InvenioRDM on loopback, with its own PostgreSQL, Redis and OpenSearch."""

import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from tests.support.library import kill_group
from tests.support.servers import Postgres, Redis, eventually, free_port

_PATIENCE_SECONDS = 900
# In place of its own, which write a log into its installation.
_JAVA_OPTIONS = "-Xmx1g\n-XX:TieredStopAtLevel=1\n18-:-Djava.security.manager=allow\n"
_REDIS_SETTINGS = (
    *("ACCOUNTS_SESSION_REDIS_URL", "BROKER_URL", "CACHE_REDIS_URL", "CELERY_BROKER_URL"),
    *("CELERY_RESULT_BACKEND", "COMMUNITIES_IDENTITIES_CACHE_REDIS_URL", "IIIF_CACHE_REDIS_URL"),
    *("QUEUES_BROKER_URL", "RATELIMIT_STORAGE_URI"),
)


@contextmanager
def running(
    python: Path, opensearch: Path, work: Path, subjects: Sequence[str]
) -> Iterator[tuple[str, str]]:
    """Yield the site's address and a user's token. `subjects` go into its LCSH vocabulary."""
    with ExitStack() as stack:
        stack.callback((postgres := Postgres()).close)
        stack.callback((redis := Redis()).stop)
        search_port, port = _start_opensearch(stack, opensearch, work), free_port()
        address = f"http://127.0.0.1:{port}"
        settings = dict.fromkeys(_REDIS_SETTINGS, redis.url) | {
            "SQLALCHEMY_DATABASE_URI": postgres.new_database().replace(":", "+psycopg2:", 1),
            "SEARCH_HOSTS": [{"host": "127.0.0.1", "port": search_port}],
            "SECRET_KEY": secrets.token_hex(),
            "SITE_UI_URL": address,
            "SITE_API_URL": f"{address}/api",
            "APP_DEFAULT_SECURE_HEADERS": {"force_https": False},
            "MAIL_SUPPRESS_SEND": True,
            "DATACITE_ENABLED": False,
        }
        lines = (f"{name} = {value!r}\n" for name, value in settings.items())
        (work / "invenio.cfg").write_text("".join(lines))
        site, token = Path(__file__).with_name("invenio_site.py"), work / "token"
        command = [python, "-I", site, port, token, *subjects]
        process = _start(stack, command, work / "invenio.log", INVENIO_INSTANCE_PATH=work)
        _wait(process, token.exists, work / "invenio.log")
        yield address, token.read_text()


def _start_opensearch(stack: ExitStack, home: Path, work: Path) -> int:
    port, config = free_port(), work / "opensearch"
    shutil.copytree(home / "config", config)
    (config / "jvm.options").write_text(_JAVA_OPTIONS)
    settings = {
        "discovery.type": "single-node",
        "network.host": "127.0.0.1",
        "http.port": port,
        "transport.port": free_port(),
        "path.data": work / "index",
        "path.logs": work,
        "cluster.routing.allocation.disk.threshold_enabled": "false",
    }
    process = _start(
        stack,
        [home / "bin/opensearch", *(f"-E{name}={value}" for name, value in settings.items())],
        work / "search.log",
        # OpenSearch refuses to run as root.
        user="nobody" if os.geteuid() == 0 else None,
        OPENSEARCH_PATH_CONF=config,
    )

    def answers() -> bool:
        try:
            return httpx.get(f"http://127.0.0.1:{port}/_cluster/health").is_success
        except httpx.TransportError:
            return False

    _wait(process, answers, work / "search.log")
    return port


def _start(
    stack: ExitStack, command: Sequence[object], log: Path, user: str | None = None, **variables
) -> subprocess.Popen[bytes]:
    if user:
        for path in (log.parent, *log.parent.rglob("*")):
            shutil.chown(path, user)
    with log.open("w") as output:
        process = subprocess.Popen(
            list(map(str, command)),
            env=os.environ | {name: str(value) for name, value in variables.items()},
            stdout=output,
            stderr=output,
            cwd=log.parent,
            user=user,
            start_new_session=True,
        )
    stack.callback(kill_group, process)
    return process


def _wait(process: subprocess.Popen[bytes], is_ready, log: Path) -> None:
    eventually(lambda: process.poll() is not None or is_ready(), _PATIENCE_SECONDS)
    if process.poll() is not None:
        raise SystemExit(f"A server did not start. See {log}.")
