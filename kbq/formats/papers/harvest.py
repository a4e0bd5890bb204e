"""Asks an OAI-PMH repository for its records, a page at a time."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import date, timedelta
from functools import partial
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from kbq.errors import InputError, KbqError, UnavailableError
from kbq.formats.papers import oai
from kbq.formats.papers.layouts import Columns
from kbq.formats.papers.source import InputFile
from kbq.records import Item
from kbq.text import Lines
from kbq.web import Client, PassingError, Reply

_TIMEOUT_SECONDS = 180  # a large repository takes minutes over a page
_ARXIV_PAUSE_SECONDS = 3  # as its terms of use ask
# DSpace shows an item only after its next indexing, under the date on which it was changed.
_OVERLAP = timedelta(days=7)
_RESTARTS = 3
_SELECTING = ("metadataPrefix", "set", "from", "until")
_OTHER_ARGUMENTS = ("verb", "identifier", "resumptionToken")


class RecordPage(NamedTuple):
    items: list[Item]
    token: str  # empty on the last page
    date: str  # by the repository's clock


def pages(
    url: str, since: str | None, token: str, columns: Columns, on_pause: Callable[[], None]
) -> Iterator[RecordPage]:
    """The address may carry set, from, until and metadataPrefix. `token` resumes a list."""
    parts = urlsplit(url)
    query = parse_qsl(parts.query, keep_blank_values=True)
    given = {name: value for name, value in query if name in _SELECTING and value}
    first = {"metadataPrefix": "oai_dc", **given, "verb": "ListRecords"}
    if since and "until" not in first:
        with suppress(ValueError, OverflowError):  # the repository's clock gave no real day
            earlier = date.fromisoformat(since) - _OVERLAP
            first["from"] = max(earlier.isoformat(), first.get("from", ""))
    # The rest of the query is part of the address, as in index.php?journal=x&page=oai.
    own = {name: value for name, value in query if name not in (*_SELECTING, *_OTHER_ARGUMENTS)}
    address = parts._replace(query="", fragment="").geturl()
    with closing(Client(address, None, _TIMEOUT_SECONDS, on_pause)) as client:
        restarts, seen = 0, set[int]()
        while True:
            # A resumption token excludes every other argument.
            arguments = {"verb": "ListRecords", "resumptionToken": token} if token else first
            try:
                page = client.ask(own | arguments, partial(_page, columns, bool(token or restarts)))
            except oai.ProtocolError as error:
                if error.code != "badResumptionToken" or not token:
                    raise
                if restarts == _RESTARTS:
                    raise InputError(
                        "the repository keeps forgetting its place in the list "
                        "(badResumptionToken). Harvest it in parts, with set, from or until."
                    ) from error
                # It has expired. Loading the first pages again does no harm.
                token, restarts, seen = "", restarts + 1, set()
                continue
            except UnavailableError as error:  # a job would take it for the database, and repeat
                raise KbqError(f"{error} `kbq jobs retry` goes on from this page.") from error
            if (content := hash((page.token, *(item.text for item in page.items)))) in seen:
                raise InputError("the repository keeps sending the same page.")
            seen.add(content)
            yield page
            if not (token := page.token):
                return
            if f".{parts.hostname}".endswith(".arxiv.org"):
                time.sleep(_ARXIV_PAUSE_SECONDS)


def _page(columns: Columns, is_repository: bool, reply: Reply) -> RecordPage:
    envelope = oai.Envelope()
    try:
        lines = Lines(io.BufferedReader(io.BytesIO(reply.content)), "utf-8")  # by the protocol
        items = list(oai.read(InputFile(lines, columns), envelope)) if oai.recognises(lines) else []
    except InputError as error:
        if isinstance(error, oai.ProtocolError) or not (envelope.is_oai or is_repository):
            raise
        raise PassingError(f"sent a damaged page ({str(error).rstrip('.')})") from error
    if envelope.is_oai:
        return RecordPage(items, envelope.token, envelope.date)
    if is_repository:  # such as a notice of maintenance
        raise PassingError(f"sent something else than the next page (status {reply.status})")
    raise InputError(
        f"this is no OAI-PMH repository (status {reply.status}). Give its base address; "
        "to load a file, download it first."
    )
