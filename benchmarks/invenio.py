"""Runs `kbq sync` against a real InvenioRDM on loopback, and checks what it leaves there.

It needs PostgreSQL, Redis, OpenSearch 2 with its Java in OPENSEARCH_JAVA_HOME, and a venv with
`pip install "invenio-app-rdm[opensearch2]" "setuptools<81"`. The records are synthetic.
"""

import argparse
import os
from contextlib import suppress
from pathlib import Path
from typing import Any
from unittest import mock

import httpx

import kbq
from benchmarks import invenio_server
from benchmarks.harness import fresh_folder
from kbq.connectors.session import Session
from tests.support.servers import eventually
from tests.support.simulated_catalogue import SCHEME, WORDS

TOPICS = list(WORDS)
_CATALOGUED, _PAGE_SIZE = 32, 10  # so that a search has several pages
_KEPT = ("metadata", "custom_fields", "access", "pids", "files")


class Site:
    """What a person does there."""

    def __init__(self, address: str, token: str) -> None:
        headers = {"Authorization": f"Bearer {token}", "Accept": "application/json"}
        self._client = httpx.Client(base_url=f"{address}/api", headers=headers, timeout=300)
        self._serial = 0

    def ask(self, method: str, path: str, **options: Any) -> Any:
        reply = self._client.request(method, f"/records{path}", **options)
        if reply.is_error and reply.status_code != 404:
            raise SystemExit(f"{method} {path}: {reply.text}")
        return reply.json() if reply.is_success and reply.content else None

    def deposit(self, *, catalogued: bool = False, restricted: bool = False) -> str:
        topic, self._serial = TOPICS[self._serial % len(TOPICS)], self._serial + 1
        metadata = {
            "resource_type": {"id": "publication-article"},
            "title": f"Report {self._serial}",
            "description": f"<p>{WORDS[topic]} &amp; <em>more</em></p>",
            "publication_date": "2020",
            "publisher": "Example Press",
            "creators": [{"person_or_org": {"type": "organizational", "name": "Müller & Co"}}],
            "languages": [{"id": "eng"}],
            "rights": [{"id": "cc-by-4.0"}],
            "subjects": [{"id": f"lcsh:{topic}"} if catalogued else {"subject": "field notes"}],
        }
        rights = dict.fromkeys(("record", "files"), "restricted" if restricted else "public")
        body = {"metadata": metadata, "access": rights, "files": {"enabled": restricted}}
        number: str = self.ask("POST", "", json=body)["id"]
        if restricted:
            files = f"/{number}/draft/files"
            self.ask("POST", files, json=[{"key": "a.txt"}])
            binary = {"Content-Type": "application/octet-stream"}
            self.ask("PUT", f"{files}/a.txt/content", content=b"Text", headers=binary)
            self.ask("POST", f"{files}/a.txt/commit")
        return self.publish(number)

    def draft(self, number: str, **metadata: object) -> str:
        draft = self.ask("POST", f"/{number}/draft")
        draft["metadata"] |= metadata
        self.ask("PUT", f"/{number}/draft", json=draft)
        return number

    def publish(self, number: str) -> str:
        updated = self.ask("POST", f"/{number}/draft/actions/publish")["updated"]
        query = {"q": f'id:"{number}" AND updated:["{updated[:19]}" TO *]'}
        eventually(
            lambda: self._serial < _CATALOGUED or self.ask("GET", "", params=query)["hits"]["total"]
        )
        return number

    def subjects(self, number: str) -> list[str]:
        given = self.ask("GET", f"/{number}")["metadata"].get("subjects", ())
        return [subject["subject"] for subject in given]

    def description(self, number: str) -> list[Any]:
        record = self.ask("GET", f"/{number}")
        record["metadata"].pop("subjects", None)
        for file in record["files"].get("entries", {}).values():
            del file["links"]
        return [record[name] for name in _KEPT]

    def parent(self, number: str) -> str:
        return str(self.ask("GET", f"/{number}")["parent"]["id"])


def check(claim: str, found: object, expected: object) -> None:
    if found != expected:
        raise SystemExit(f"Failed: {claim}\n{found!r}\nis not\n{expected!r}")
    print(f"ok: {claim}", flush=True)


def stop_before_publishing(library: kbq.Library) -> None:
    send = Session.send

    def interrupted(session: Session, method: str, path: str, **options: Any) -> Any:
        if path.endswith("/publish"):
            raise KeyboardInterrupt
        return send(session, method, path, **options)

    with mock.patch.object(Session, "send", interrupted), suppress(kbq.KbqError):
        library.sync("site")


@mock.patch("kbq.connectors.invenio.PAGE_SIZE", _PAGE_SIZE)
def try_out(address: str, token: str, work: Path) -> None:
    site, library = Site(address, token), kbq.Library(work / "kbq.db")
    for _ in range(_CATALOGUED):
        site.deposit(catalogued=True)
    new = [site.deposit(restricted=serial == 0) for serial in range(6)]
    restricted, corrected, renewed, extended, drafted, versioned = new
    site.draft(drafted, title="Unfinished")
    site.ask("POST", f"/{versioned}/versions")
    descriptions, untagged = list(map(site.description, new)), list(map(site.subjects, new))

    (work / "scheme.csv").write_text(SCHEME)
    library.load_categories(work / "scheme.csv", tagging="equal")
    library.set_scheme(marc_source="lcsh")
    library.add_connection("site", kind="invenio", url=address)
    os.environ["KBQ_SITE_TOKEN"] = "wrong"
    try:
        refusal = str(library.sync("site"))
    except kbq.KbqError as error:
        refusal = str(error)
    check("a wrong token is refused", "Check KBQ_SITE_TOKEN" in refusal, True)
    os.environ["KBQ_SITE_TOKEN"] = token
    check("all records are read", library.sync("site")["added"], _CATALOGUED + len(new))
    check("their terms are labels", library.train(method="tfidf-svm")["papers"], _CATALOGUED)
    library.set_precision(None)  # so few records prove none
    check("it shows what is due", library.sync("site")["due"], len(new))
    check("and only reads", list(map(site.subjects, new)), untagged)

    library.set_connection("site", write=True)
    stop_before_publishing(library)
    check(
        "an interrupted write leaves a draft", bool(site.ask("GET", f"/{restricted}/draft")), True
    )
    job = library.sync("site")
    tagged = [[*subjects, topic] for subjects, topic in zip(untagged, TOPICS, strict=False)]
    check("the next sync writes each tag once", list(map(site.subjects, new[:4])), tagged[:4])
    check("all else stays, with files and access", list(map(site.description, new)), descriptions)
    skipped = [change["record"] for change in job["skipped"]]
    check("records with drafts are named", skipped, list(map(site.parent, (drafted, versioned))))
    check(
        "their drafts stay", site.ask("GET", f"/{drafted}/draft")["metadata"]["title"], "Unfinished"
    )
    again = library.sync("site")
    check("a further sync changes nothing", (again["written"], again["updated"]), (0, 0))

    site.publish(site.draft(corrected, subjects=[]))
    version = site.publish(
        site.draft(site.ask("POST", f"/{renewed}/versions")["id"], publication_date="2021")
    )
    kept = [{"subject": text} for text in site.subjects(extended)]
    site.publish(site.draft(extended, subjects=[*kept, {"id": "lcsh:Sailing"}]))
    again = library.sync("site")
    check("a deleted tag stays deleted", (again["written"], site.subjects(corrected)), (0, []))
    paper = library.paper(site.parent(renewed))
    check("a new version is the same paper", (again["added"], paper["labels"]), (0, []))
    check("a new term is a label", library.paper(site.parent(extended))["labels"], ["sailing"])

    library.sync("site", revert=job["job"])
    left = list(map(site.subjects, (restricted, corrected, version, extended)))
    check(
        "a revert leaves people's edits",
        left,
        [untagged[0], [], untagged[2], [*untagged[3], "Sailing"]],
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path, help="that of InvenioRDM's venv")
    parser.add_argument(
        "opensearch", type=Path, help="with bin, config and plugins, which may be empty"
    )
    parser.add_argument("--work", type=Path, default=Path("work"), help="for scratch files")
    given = parser.parse_args()
    work = fresh_folder(given.work / "invenio")
    programs = given.python.absolute(), given.opensearch.absolute()
    with invenio_server.running(*programs, work, TOPICS) as (address, token):
        try_out(address, token, work)


if __name__ == "__main__":
    main()
