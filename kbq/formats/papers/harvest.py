"""Asks an OAI-PMH repository for its records, a page at a time."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from kbq.errors import InputError
from kbq.formats.papers import oai
from kbq.formats.papers.layouts import Columns
from kbq.formats.papers.source import Source
from kbq.records import Item
from kbq.text import Lines
from kbq.web import Client

_TIMEOUT_SECONDS = 180  # a large repository takes minutes over a page
_ARXIV_PAUSE_SECONDS = 3  # as its terms of use ask


class Page(NamedTuple):
    items: list[Item]
    token: str  # empty on the last page
    date: str  # by the repository's clock


def pages(
    url: str, since: str | None, token: str, columns: Columns, on_pause: Callable[[], None]
) -> Iterator[Page]:
    """The address may carry set, from, until and metadataPrefix. `token` resumes a list."""
    parts = urlsplit(url)
    first = {"metadataPrefix": "oai_dc", **dict(parse_qsl(parts.query)), "verb": "ListRecords"}
    if since and "until" not in first:
        first["from"] = since
    address = parts._replace(query="", fragment="").geturl()
    with closing(Client(address, None, _TIMEOUT_SECONDS, on_pause)) as client:
        may_restart, last = True, Page([], "", "")
        while True:
            # A resumption token excludes every other argument.
            arguments = {"verb": "ListRecords", "resumptionToken": token} if token else first
            try:
                page = _page(client, arguments, columns)
            except oai.ProtocolError as error:
                if error.code != "badResumptionToken" or not may_restart:
                    raise
                token, may_restart = "", False  # it has expired; loading again does no harm
                continue
            if page.token and page[:2] == last[:2]:
                raise InputError("the repository keeps sending the same page.")
            last = page
            yield page
            if not (token := page.token):
                return
            if f".{parts.hostname}".endswith(".arxiv.org"):
                time.sleep(_ARXIV_PAUSE_SECONDS)


def _page(client: Client, arguments: dict[str, str], columns: Columns) -> Page:
    answer, reply = client.ask(arguments), oai.Reply()
    lines = Lines(io.BufferedReader(io.BytesIO(answer.content)), "utf-8")  # as the protocol says
    items = list(oai.read(Source(lines, columns), reply)) if oai.recognises(lines) else []
    if not reply.is_oai:
        raise InputError(
            f"this is no OAI-PMH repository (status {answer.status}). Give its base address; "
            "to load a file, download it first."
        )
    return Page(items, reply.token, reply.date)
