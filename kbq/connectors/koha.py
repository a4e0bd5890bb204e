"""Koha's REST API, from version 23.05, with records in MARC 21."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import orjson
from lxml import etree

from kbq.connectors.contract import PAGE_SIZE, Connector, Entry, Page, RefusedError, numbered_pages
from kbq.connectors.parts import Part
from kbq.connectors.session import ServerError
from kbq.errors import BadInputError
from kbq.formats import marc_vocabularies
from kbq.formats.papers.layouts import Columns
from kbq.formats.papers.marc_subjects import unpunctuated
from kbq.formats.papers.source import InputFile
from kbq.formats.tags import marc_xml
from kbq.formats.tags.catalogue_records import CatalogueRecord
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.records import Json
from kbq.subjects import MARK
from kbq.text import Lines, clean
from kbq.web import PassingError, Reply

_MARCXML = "application/marcxml+xml"
_ACCEPT = {"Accept": _MARCXML}
_OVERLAP = timedelta(days=1)  # Koha compares with its local time, whose zone it does not tell
_ORDER = {"_order_by": "me.biblio_id"}
_MOST_BROKEN = 3  # records in a row, before it is the server that is taken to be broken
_AUTHORITY_LINK = "9"
# On saving, Koha rewrites the leader, the 005, its numbers and a sort key, and takes out items.
_REWRITTEN, _SORT_KEY = ("", "005", "952", "995", "999"), ("942", "6")
_PARSER = etree.XMLParser(
    resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True
)


class Koha(Connector):
    SECRETS = ("CLIENT_ID", "CLIENT_SECRET")
    API = "/api/v1"

    def sign_in(self, *secrets: str) -> str:
        form = dict(zip(("client_id", "client_secret"), secrets, strict=True))
        reply = self.session.request(
            "POST", "/oauth/token", data={"grant_type": "client_credentials", **form}
        )
        if reply.status in (400, 401, 403):
            raise self.session.wrong_secrets(", and that RESTOAuth2ClientCredentials is on in Koha")
        return str(self.session.json(self.session.expected(reply), "access_token"))

    def size(self) -> int:
        return _total(self.session.get("/biblios", params={"_per_page": 1}))

    def changes(self, since: datetime | None, position: Json) -> Iterator[Page]:
        query: Json = {}
        if since:
            start = {">=": f"{since - _OVERLAP:%Y-%m-%dT%H:%M:%SZ}"}
            yield from self._deletions(start)
            # The biblio's own timestamp stays as it is when only its subjects change.
            query = {"q": orjson.dumps({"metadata.timestamp": start}).decode()}
            if not self._understands("/biblios", query, _ACCEPT):
                query = {}
        start_at = position if position.get("query") == query else {}
        for page in numbered_pages(partial(self._page, query), start_at):
            onward = {**(page.position or {}), "query": query}
            yield page._replace(position=onward, is_unfiltered=not query)

    def read(self, known: Entry) -> Entry | None:
        if (reply := self._unless_gone(f"/biblios/{known.key}", headers=_ACCEPT)) is None:
            return None
        entries = self._entries(reply)
        if [entry.key for entry in entries] != [known.key]:
            raise RefusedError("Koha gave a record with another number in 999 $c")
        return entries[0]

    def write(self, entry: Entry, content: bytes) -> None:
        # Koha lets the last writer win, so no time may pass since the record was read.
        reply = self.session.send(
            "PUT",
            f"/biblios/{entry.key}",
            at_once=True,
            content=b'<?xml version="1.0" encoding="UTF-8"?>\n' + content,
            headers={"Content-Type": _MARCXML},
        )
        if reply.status == 403 and b"required_permissions" in reply.content:
            raise BadInputError(
                f"{self.session.url} lets kbq's account only read. Give it edit_catalogue."
            )
        if reply.status == 403:
            raise RefusedError("it is locked")
        if reply.status >= 400:
            raise RefusedError(f"Koha answered {self.session.said(reply)}")

    def record(self, entry: Entry, schemes: Mapping[str, MarcScheme]) -> CatalogueRecord:
        lines = Lines(io.BufferedReader(io.BytesIO(entry.content)), "utf-8")
        found = marc_xml.records(InputFile(lines, Columns({})), schemes)
        return next(part for part in found if isinstance(part, CatalogueRecord))

    def parts(self, content: bytes) -> list[Part]:
        return list(map(_part, etree.fromstring(content, _PARSER)))

    def assembled(self, content: bytes, parts: Sequence[Part]) -> bytes:
        record = etree.fromstring(content, _PARSER)
        record[:] = [part.value for part in parts]
        return _content(record)

    def _understands(self, path: str, query: Json, headers: Mapping[str, str]) -> bool:
        """Older versions answer a query that they cannot map with a fault of their own."""

        def attempt() -> bool:
            try:
                params = query | {"_per_page": 1}
                return self.session.send("GET", path, params=params, headers=headers).status == 200
            except PassingError as error:
                if error.status == 500:
                    return False
                raise

        return self.session.persist(attempt)

    def _deletions(self, start: Json) -> Iterator[Page]:
        """Older versions have no such list."""
        path, query = "/deleted/biblios", {"q": orjson.dumps({"me.deleted_on": start}).decode()}

        def fetch(number: int) -> Page:
            reply = self.session.get(path, params=query | _paging(number, PAGE_SIZE))
            keys = (str(biblio.get("biblio_id")) for biblio in self.session.json(reply))
            return Page([Entry(key, b"") for key in keys], _total(reply))

        for page in numbered_pages(fetch, {}) if self._understands(path, query, {}) else ():
            yield Page([], 0, deleted=[entry.key for entry in page.entries])

    def _page(self, query: Json, number: int) -> Page:
        try:
            return self._listed(query, number, PAGE_SIZE)
        except ServerError as error:
            if error.status != 500:
                raise
        # One record whose XML is damaged makes Koha fail for its whole page.
        entries, unreadable, total, broken = list[Entry](), dict[str, str](), 0, 0
        for place in range(number * PAGE_SIZE, (number + 1) * PAGE_SIZE):
            try:
                single = self._listed(query, place, 1)
            except ServerError as error:
                if error.status != 500 or (broken := broken + 1) == _MOST_BROKEN:
                    raise
                after = f"the one after {entries[-1].key}" if entries else f"number {place + 1:,}"
                unreadable[f"{after} in Koha's list"] = "Koha fails on it, so it may be damaged"
                continue
            entries, total, broken = [*entries, *single.entries], single.total, 0
            unreadable |= single.unreadable
            if not (single.entries or single.unreadable):
                break
        return Page(entries, total, unreadable=unreadable)

    def _listed(self, query: Json, number: int, size: int) -> Page:
        reply = self.session.get("/biblios", params=query | _paging(number, size), headers=_ACCEPT)
        entries = self._entries(reply)
        unreadable = {
            f"number {place:,} in Koha's list": "it has no 999 $c, as MARC 21 records in Koha do"
            for place, entry in enumerate(entries, number * size + 1)
            if not entry.key
        }
        return Page([entry for entry in entries if entry.key], _total(reply), unreadable=unreadable)

    def _entries(self, reply: Reply) -> list[Entry]:
        with suppress(etree.XMLSyntaxError):
            root = etree.fromstring(reply.content, _PARSER)
            if etree.QName(root).localname in ("collection", "record"):
                records = list(root.iter("{*}record"))
                return [Entry(_number(record), _content(record)) for record in records]
        raise self.session.not_understood()


def _paging(number: int, size: int) -> Json:
    return {"_page": number + 1, "_per_page": size, **_ORDER}


def _total(reply: Reply) -> int:
    """Not every version counts this list."""
    total = reply.headers.get("X-Total-Count", "")
    return int(total) if total.isdecimal() else 0


def _number(record: Any) -> str:
    found = record.iterfind("{*}datafield[@tag='999']/{*}subfield[@code='c']")
    numbers = ((subfield.text or "").strip() for subfield in found)
    return next((number for number in numbers if number.isascii() and number.isdecimal()), "")


def _content(record: Any) -> bytes:
    """Koha lays a record out in one way in a list, and in another by itself."""
    for name in [name for name in record.attrib if name.startswith("{")]:
        del record.attrib[name]
    for element in record.iter():
        element.tail = None
        if len(element):
            element.text = None
    content: bytes = etree.tostring(record, method="c14n", exclusive=True)
    return content


def _part(field: Any) -> Part:
    tag = field.get("tag", "")
    subfields = [(subfield.get("code", ""), clean(subfield.text or "")) for subfield in field]
    subfields = [(code, text) for code, text in subfields if text and code != _AUTHORITY_LINK]
    subfields = [(code, text) for code, text in subfields if (tag, code) != _SORT_KEY]
    links = frozenset(text for code, text in subfields if code == "8")
    is_marked = bool(links) or any(text.startswith(MARK) for _, text in subfields)
    if tag in _REWRITTEN:
        return Part("", field)
    if tag < "010":
        return Part(f"{tag} {clean(field.text or '')}", field)
    indicators = (field.get("ind1", " ") + field.get("ind2", " ")).replace(" ", "_")
    spelt = " ".join(f"${code} {text}" for code, text in subfields)
    whole = f"{tag} {indicators} {spelt}" if spelt else ""  # Koha drops an empty field
    if tag.startswith("9") and not is_marked:
        # A library can have Koha note in a local field who has saved the record last.
        slots = frozenset(f"{tag}${code}" for code, _ in subfields if tag != _SORT_KEY[0])
        return Part(whole, field, slots=slots)
    words = [unpunctuated(text) for code, text in subfields if code.isalpha()]
    heading = "--".join(words) if marc_vocabularies.FOR_TAGS.fullmatch(tag) else ""
    return Part(whole, field, heading, links)
