"""InvenioRDM's REST API. All versions of a record are one paper, known by their parent's id."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import orjson

from kbq.connectors import parts
from kbq.connectors.contract import PAGE_SIZE, Connector, Entry, Page, RefusedError, packed
from kbq.connectors.parts import Part
from kbq.connectors.plain_values import ValuesDraft
from kbq.formats import marc_vocabularies
from kbq.formats.papers.dialects import dialects
from kbq.formats.papers.paths import among, keyed
from kbq.formats.tags.catalogue_records import CatalogueRecord
from kbq.formats.tags.marc_fields import MarcScheme
from kbq.records import Json, Rejection
from kbq.subjects import Giver, Subject
from kbq.text import clean
from kbq.web import Reply

_SYSTEM = "invenio"
_KEYWORDS, _TERMS = "subjects", "subjects with an id"  # kbq's tags are among the first
_OVERLAP = timedelta(hours=1)  # a record is found only once it has been indexed
_ID = re.compile(r"\w[\w.-]{0,200}")
_BEING_EDITED = "somebody has a draft of it, which kbq would publish"


class Invenio(Connector):
    SECRETS = ("TOKEN",)
    API = "/api"
    LISTS_MAY_LAG = True

    def sign_in(self, *secrets: str) -> str:
        """With a wrong token, a search would just leave out the restricted records."""
        (token,) = map(str.strip, secrets)
        bearer = {"Authorization": f"Bearer {token}"}
        if not token.isascii() or self.session.request(
            "GET", "/user/records", params={"size": 1}, headers=bearer
        ).status in (401, 403):
            raise self.session.wrong_secrets()
        return token

    def size(self) -> int:
        return self._search("", size=1)[1]

    def changes(self, since: datetime | None, position: Json) -> Iterator[Page]:
        """A search ends at 10,000 hits, so each page is a search from the last one's date on."""
        start, number = position.get("start"), position.get("page", 1)
        while True:
            ranges = {"updated": since and (since - _OVERLAP).isoformat(), "created": start}
            query = " AND ".join(f'{name}:["{at}" TO *]' for name, at in ranges.items() if at)
            hits, total = self._search(query, PAGE_SIZE, number)
            entries, last = list(map(self._entry, hits)), hits[-1]["created"] if hits else start
            start, number = last, number + 1 if last == start else 1
            yield Page(entries, total, {"start": start, "page": number})
            if len(hits) >= total or not hits:
                return

    def read(self, known: Entry) -> Entry | None:
        record = self._record(orjson.loads(known.content)["id"])
        if record is None or not record.get("versions", {}).get("is_latest", True):
            hits, _ = self._search(f'parent.id:"{known.key}"', size=1)
            latest = self._record(hits[0]["id"]) if hits else None
            if record and not (latest and latest["id"] != record["id"]):
                raise RefusedError("it has a new version that cannot be found yet")
            record = latest
        return None if record is None else self._entry(record)

    def write(self, entry: Entry, content: bytes) -> None:
        path, record = _draft_path(entry), orjson.loads(content)
        # A draft of a new version has copied the subjects, and would bring the old ones back.
        if not record["is_latest_draft"] or self._draft(entry):
            raise RefusedError(_BEING_EDITED)
        draft = self.session.json(self._accepted(self.session.send("POST", path)))
        if not self._is_like(draft, entry.content):  # it was made or published a moment ago
            raise RefusedError(_BEING_EDITED)
        try:
            draft["metadata"]["subjects"] = record["metadata"].get("subjects", [])
            reply = self.session.send("PUT", path, json=draft, headers=_if_unchanged(draft))
            draft = self.session.json(self._accepted(reply))
            # A draft is saved without the values that the site no longer allows.
            if lost := parts.without(self.parts(content), self._parts_of(draft)):
                raise RefusedError(f"saving it would change its {lost[0].text.partition(' ')[0]}")
            # Publishing takes no revision, so no time may pass since the draft was seen.
            self._accepted(self.session.send("POST", f"{path}/actions/publish", at_once=True))
        except RefusedError:
            self._discard(entry, draft)
            raise

    def tidy(self, entry: Entry, content: bytes) -> None:
        draft = self._draft(entry)
        if draft and (self._is_like(draft, entry.content) or self._is_like(draft, content)):
            self._discard(entry, draft)

    def record(self, entry: Entry, schemes: Mapping[str, MarcScheme]) -> CatalogueRecord:
        item = orjson.loads(entry.content)
        record = dialects("json")["zenodo"].record(0, among(keyed(item)), "")
        if isinstance(record, Rejection):
            return CatalogueRecord(entry.key, entry.content, fault=record.cause)
        given = item["metadata"].get("subjects", ())
        keywords = [subject.get("subject", "") for subject in given if not subject.get("id")]
        terms = [subject.get("subject", "") for subject in given if subject.get("id")]
        record = replace(
            record,
            id=entry.key,
            namespace=_SYSTEM,
            made_up_id=False,
            former_id=record.id,
            catalogue=_SYSTEM,
            keywords=tuple(filter(None, map(clean, keywords))),
            subjects=tuple(subject for subject in map(_subject, given) if subject.text),
        )
        rebuild = partial(self._revised, entry.content)
        draft = partial(ValuesDraft, _KEYWORDS, keywords, terms, rebuild)
        return CatalogueRecord(entry.key, entry.content, record, lambda _: draft())

    def parts(self, content: bytes) -> list[Part]:
        record = orjson.loads(content)
        subjects = record["metadata"].pop("subjects", ())
        others = record["metadata"] | record["custom_fields"]
        others |= {name: record[name] for name in ("access", "files")}
        described = (f"{name} {packed(value).decode()}" for name, value in others.items() if value)
        return [*map(_part, subjects), *(Part(text, None) for text in described)]

    def assembled(self, content: bytes, parts: Sequence[Part]) -> bytes:
        record = orjson.loads(content)
        record["metadata"]["subjects"] = [part.value for part in parts if part.value]
        return packed(record | {"metadata": _filled(record["metadata"])})

    def _revised(self, content: bytes, going: set[str], coming: list[str]) -> bytes:
        def stays(part: Part) -> bool:
            return not part.value or part.value.get("id") or part.value.get("subject") not in going

        new = (_part({"subject": text}) for text in coming)
        return self.assembled(content, [*filter(stays, self.parts(content)), *new])

    def _search(self, query: str, size: int, page: int = 1) -> tuple[Any, int]:
        params = {**({"q": query} if query else {}), "sort": "oldest", "page": page, "size": size}
        reply = self.session.get("/records", params=params)
        return self.session.json(reply, "hits", "hits"), self.session.json(reply, "hits", "total")

    def _record(self, record_id: str) -> Any:
        return self._json_unless_gone(f"/records/{record_id}")

    def _draft(self, entry: Entry) -> Any:
        reply = self.session.get(_draft_path(entry), (403, 404))
        return None if reply.status == 404 else self.session.json(self._accepted(reply))

    def _discard(self, entry: Entry, draft: Json) -> None:
        """A draft that somebody has edited since stays."""
        unchanged = _if_unchanged(draft)
        self.session.persist(
            lambda: self.session.send("DELETE", _draft_path(entry), headers=unchanged)
        )

    def _accepted(self, reply: Reply) -> Reply:
        if reply.status == 403:
            raise RefusedError("kbq's account may not edit it")
        if reply.status == 412:
            raise RefusedError(_BEING_EDITED)
        if reply.status >= 400:
            raise RefusedError(f"InvenioRDM answered {self.session.said(reply)}")
        return reply

    def _parts_of(self, draft: Json) -> list[Part]:
        return self.parts(self._entry(draft).content)

    def _is_like(self, draft: Json, content: bytes) -> bool:
        first, second = self._parts_of(draft), self.parts(content)
        return not (parts.without(first, second) or parts.without(second, first))

    def _entry(self, record: Any) -> Entry:
        try:
            key = record.get("parent", record)["id"]
            files = record.get("files", {}).get("entries") or {}
            access = record.get("access", {})
            content = {
                # Not `updated`, which changes as soon as anybody opens a draft.
                **{name: record.get(name) for name in ("id", "pids")},
                "metadata": _filled(record["metadata"]),
                "custom_fields": record.get("custom_fields") or {},
                "access": {name: access.get(name) for name in ("record", "files", "embargo")},
                "files": sorted(files) if isinstance(files, dict) else [],
                "is_latest_draft": record.get("versions", {}).get("is_latest_draft", True),
            }
            if _ID.fullmatch(key) and _ID.fullmatch(record["id"]):
                return Entry(key, packed(content))
        except (LookupError, TypeError, AttributeError):
            pass
        raise self.session.not_understood()


def _draft_path(entry: Entry) -> str:
    return f"/records/{orjson.loads(entry.content)['id']}/draft"


def _if_unchanged(draft: Json) -> dict[str, str]:
    return {"If-Match": str(draft.get("revision_id"))}


def _subject(given: Json) -> Subject:
    text = clean(given.get("subject", ""))
    if not given.get("id"):
        return Subject(text, Giver.AUTHOR, field=_KEYWORDS)
    scheme = given.get("scheme", "").lower()
    vocabulary = scheme if marc_vocabularies.is_known(scheme) else ""
    return Subject(text, field=_TERMS, vocabulary=vocabulary, ids=(given["id"],))


def _part(subject: Json) -> Part:
    words = clean(subject.get("subject", ""))
    return Part(f"subjects {subject.get('id') or words}", subject, words)


def _filled(metadata: Json) -> Json:
    return {name: value for name, value in metadata.items() if value}
