"""DSpace's REST API, from version 7."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import orjson

from kbq.connectors import parts
from kbq.connectors.contract import (
    PAGE_SIZE,
    Connector,
    Entry,
    Page,
    RefusedError,
    numbered_pages,
    packed,
)
from kbq.connectors.parts import Part
from kbq.connectors.plain_values import ValuesDraft
from kbq.connectors.session import Access
from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.dspace import SYSTEM, TAG_FIELD
from kbq.formats.papers.layouts import Columns
from kbq.formats.tags.catalogue_records import CatalogueRecord
from kbq.formats.tags.dspace_items import UUID
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.records import Json, Rejection
from kbq.text import clean
from kbq.web import PassingError, Reply

_OVERLAP = timedelta(hours=1)  # an item is found only once it has been indexed
_CSRF_HEADER = "DSPACE-XSRF-TOKEN"
_PROVENANCE = "dc.description.provenance"  # names people, and grows as an item is changed
_VALUE_KEYS = ("value", "language", "authority", "confidence")


class DSpace(Connector):
    SECRETS = ("USER", "PASSWORD")
    API = "/server/api"
    WRITES_ADD_UP = True

    def __init__(self, access: Access, on_pause: Callable[[], None] = lambda: None) -> None:
        super().__init__(access, on_pause)
        self.session.on_reply = self._keep_csrf_token
        self._columns = Columns({})

    def sign_in(self, *secrets: str) -> str:
        self.session.request("GET", "/security/csrf")  # before 7.6.2, a refusal brings the token
        form = dict(zip(("user", "password"), secrets, strict=True))
        reply = self.session.request("POST", "/authn/login", data=form)
        _check_csrf(reply)
        if reply.status in (401, 403):
            raise self.session.wrong_secrets()
        if not (token := self.session.expected(reply).headers.get("Authorization")):
            raise self.session.not_understood()
        return token.removeprefix("Bearer ")

    def size(self) -> int:
        return self._page({}, 0, 1).total

    def changes(self, since: datetime | None, position: Json) -> Iterator[Page]:
        changed = since and f"lastModified:[{since - _OVERLAP:%Y-%m-%dT%H:%M:%SZ} TO *]"
        return numbered_pages(partial(self._page, {"query": changed} if changed else {}), position)

    def read(self, known: Entry) -> Entry | None:
        item = self._json_unless_gone(f"/core/items/{known.key}")
        return None if item is None or item.get("withdrawn") else self._entry(item)

    def write(self, entry: Entry, content: bytes) -> None:
        old, new = _tags(self.parts(entry.content)), _tags(self.parts(content))
        going = parts.without(old, new)
        # The highest first, since each removal renumbers the values after it.
        places = [at for at, part in enumerate(old) if any(part is gone for gone in going)][::-1]
        reply = self._patch(entry, places, parts.without(new, old))
        if places and reply.content:
            now = _tags(self.parts(self._entry(self.session.json(reply)).content))
            missed, lost = parts.without(now, new), parts.without(new, now)
            # An edit in the last moment has renumbered them, and others went in their place.
            if 0 < len(lost) == len(going) - len(parts.without(going, missed)):
                self._patch(entry, [], lost)

    def record(self, entry: Entry, schemes: Mapping[str, MarcScheme]) -> CatalogueRecord:
        item = orjson.loads(entry.content)
        columns = {"id": [entry.key]}
        for field, values in item["metadata"].items():
            for value in values:
                name = f"{field}[{value['language']}]" if value["language"] else field
                columns.setdefault(name, []).append(value["value"])
        layout = self._columns.layout(list(columns), dialects("table")[SYSTEM])
        record = layout.record(0, list(columns.values()), "", {SYSTEM: entry.key})
        if isinstance(record, Rejection):
            return CatalogueRecord(entry.key, entry.content, fault=record.cause)
        record = replace(record, catalogue=SYSTEM, subjects=record.subjects or ())
        values = item["metadata"].get(TAG_FIELD, ())
        tags = [value["value"] for value in values if not _qualifiers(value)]
        theirs = [value["value"] for value in values if _qualifiers(value)]
        draft = partial(ValuesDraft, TAG_FIELD, tags, theirs, partial(self._revised, entry.content))
        return CatalogueRecord(entry.key, entry.content, record, lambda _: draft())

    def parts(self, content: bytes) -> list[Part]:
        fields = orjson.loads(content)["metadata"]
        return [_part(field, value) for field, values in fields.items() for value in values]

    def assembled(self, content: bytes, parts: Sequence[Part]) -> bytes:
        fields: dict[str, list[Json]] = {}
        for field, value in (part.value for part in parts):
            fields.setdefault(field, []).append(value)
        return packed(orjson.loads(content) | {"metadata": fields})

    def _revised(self, content: bytes, going: set[str], coming: list[str]) -> bytes:
        def stays(part: Part) -> bool:
            field, value = part.value
            return field != TAG_FIELD or value["value"] not in going or bool(_qualifiers(value))

        new = (_part(TAG_FIELD, _value({"value": text})) for text in coming)
        return self.assembled(content, [*filter(stays, self.parts(content)), *new])

    def _patch(self, entry: Entry, places: Sequence[int], added: Sequence[Part]) -> Reply:
        path = f"/metadata/{TAG_FIELD}"
        operations: list[Json] = [{"op": "remove", "path": f"{path}/{at}"} for at in places]
        operations += [{"op": "add", "path": f"{path}/-", "value": part.value[1]} for part in added]
        # Values go by their place, so no time may pass since the item was read.
        reply = self.session.send(
            "PATCH", f"/core/items/{entry.key}", at_once=True, json=operations
        )
        _check_csrf(reply)
        if reply.status == 403:
            raise RefusedError("kbq's account may not edit it")
        if reply.status >= 400:
            hint = f". Is {TAG_FIELD} in its registry?" if reply.status == 422 and added else ""
            raise RefusedError(f"DSpace answered {self.session.said(reply)}{hint}")
        return reply

    def _page(self, query: Json, number: int, size: int = PAGE_SIZE) -> Page:
        paging = {"page": number, "size": size, "sort": "dc.date.accessioned,ASC"}
        params = {"dsoType": "ITEM", **query, **paging}

        def attempt() -> Reply:
            reply = self.session.send("GET", "/discover/search/objects", params=params)
            # With a token that has expired, a search just leaves out the restricted items.
            status = self.session.send("GET", "/authn/status")
            if status.status == 200 and not self.session.json(status, "authenticated"):
                raise self.session.expired()
            return self.session.expected(reply)

        found = self.session.json(self.session.persist(attempt), "_embedded", "searchResult")
        try:
            objects = found.get("_embedded", {}).get("objects", ())
            items = [hit["_embedded"]["indexableObject"] for hit in objects]
            return Page(list(map(self._entry, items)), int(found["page"]["totalElements"]))
        except (LookupError, TypeError, AttributeError):
            raise self.session.not_understood() from None

    def _entry(self, item: Any) -> Entry:
        try:
            fields = {
                field: list(map(_value, values))
                for field, values in item["metadata"].items()
                if values and field != _PROVENANCE
            }
            if UUID.fullmatch(item["uuid"]):
                content = {"metadata": fields, "lastModified": item.get("lastModified")}
                return Entry(item["uuid"], packed(content))
        except (LookupError, TypeError, AttributeError):
            pass
        raise self.session.not_understood()

    def _keep_csrf_token(self, reply: Reply) -> None:
        if token := reply.headers.get(_CSRF_HEADER):
            self.session.headers["X-XSRF-TOKEN"] = token


def _check_csrf(reply: Reply) -> None:
    if reply.status == 403 and (_CSRF_HEADER in reply.headers or b"CSRF" in reply.content):
        raise PassingError("does not accept its own CSRF token", 0)


def _value(given: Json) -> Json:
    value = {key: given.get(key) for key in _VALUE_KEYS}
    return value | {"value": value["value"] or "", "confidence": given.get("confidence", -1)}


def _qualifiers(value: Json) -> str:
    """kbq gives a value neither a language nor an authority, so one that has them is a person's."""
    return "".join(f" [{key} {value[key]}]" for key in ("language", "authority") if value[key])


def _part(field: str, value: Json) -> Part:
    heading = clean(value["value"]) if ".subject" in field else ""
    return Part(f"{field} {clean(value['value'])}{_qualifiers(value)}", (field, value), heading)


def _tags(every: Sequence[Part]) -> list[Part]:
    return [part for part in every if part.value[0] == TAG_FIELD]
