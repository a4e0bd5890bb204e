"""Adds, finds and describes connections."""

import ipaddress
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from kbq.connectors import CONNECTORS
from kbq.connectors.session import variable
from kbq.db import connections, journal, papers
from kbq.db.connections import ConnectionRow
from kbq.db.engine import Tx, batched
from kbq.db.journal import Line
from kbq.errors import ArgumentError, ConflictError, NotFoundError, closest, naming_errors
from kbq.records import match_key
from kbq.results.connections import ConnectionSummary, RecordChange
from kbq.text import storable

FOLDER = "folder"
KINDS = (FOLDER, *CONNECTORS)
INBOX, OUTBOX = "in", "out"


def add(tx: Tx, name: str, kind: str, url: str, *, write: bool, rate: float) -> ConnectionRow:
    address = _folder(url) if kind == FOLDER else _address(url, name, kind)
    for other in connections.every(tx):
        # Each connection's secrets go to its own address, so no two may share variables.
        if variable(other.name) == variable(name):
            raise ConflictError(f'There is a connection "{other.name}" already. Use another name.')
        if other.url == address:
            raise ConflictError(f'The connection "{other.name}" has that address already.')
    for box in (INBOX, OUTBOX) if kind == FOLDER else ():
        with naming_errors(address):
            Path(address, box).mkdir(parents=True, exist_ok=True)
    return connections.add(tx, name=name, kind=kind, url=address, writes=write, rate=rate)


def choose(tx: Tx, name: str) -> ConnectionRow:
    every = connections.every(tx)
    for connection in every:
        if match_key(connection.name) == match_key(name):
            return connection
    hint = closest(name, (connection.name for connection in every))
    raise NotFoundError(f'There is no connection "{name}".{hint} See `kbq connections list`.')


def described(tx: Tx, connection: ConnectionRow, last_job: int | None) -> ConnectionSummary:
    warnings = []
    if _is_unencrypted(connection.url):
        warnings.append(f"{connection.url} is not https, so its secret travels unencrypted.")
    return ConnectionSummary(
        name=connection.name,
        kind=connection.kind,
        url=connection.url,
        write=connection.writes,
        rate=None if connection.kind == FOLDER else connection.rate,
        variables=_variables(connection.name, connection.kind),
        records=connections.count_copies(tx, connection.id),
        fetched_at=connection.listed_at,
        last_job=last_job,
        warnings=warnings,
    )


def changes(tx: Tx, lines: Iterable[Line]) -> Iterator[RecordChange]:
    for page in batched((line for line in lines if line.outcome != journal.Outcome.FILE), 1000):
        found = papers.by_ids(tx, sorted({line.paper_id for line in page if line.paper_id}))
        by_id = {paper.id: paper for paper in found}
        for line in page:
            paper = by_id.get(line.paper_id or 0)
            yield RecordChange(
                record=line.key,
                paper=paper.external_id if paper else None,
                title=paper.title if paper else "",
                outcome=line.outcome,
                cause=line.cause,
                before=line.change.before,
                added=line.change.added,
                removed=line.change.removed,
            )


def _variables(name: str, kind: str) -> list[str]:
    return [variable(name, secret) for secret in CONNECTORS[kind].SECRETS] if kind != FOLDER else []


def _folder(path: str) -> str:
    if not path.strip() or "://" in path or not path.isprintable() or storable(path) != path:
        raise ArgumentError("a folder's address is its path.", "url")
    return os.path.realpath(Path(path).expanduser())


def _address(url: str, name: str, kind: str) -> str:
    """The address is never quoted here, since it may hold a secret."""
    with suppress(ValueError):
        parts = urlsplit(url.strip())
        if "@" in url or parts.query or parts.fragment:
            where = " and ".join(_variables(name, kind))
            raise ArgumentError(f"give the address alone. Its secrets go into {where}.", "url")
        is_plain = url.strip().isprintable() and " " not in url.strip()
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and is_plain:
            return f"{parts.scheme}://{parts.netloc.lower()}{parts.path.rstrip('/')}"
    raise ArgumentError("write it as https://catalogue.example.org.", "url")


def _is_unencrypted(url: str) -> bool:
    if not url.startswith("http:") or (host := urlsplit(url).hostname) == "localhost":
        return False
    with suppress(ValueError):
        return not ipaddress.ip_address(host or "").is_loopback
    return True
