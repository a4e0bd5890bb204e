"""Decides which stored paper a record is, if any.

A record's own id names one paper. Its links, such as a DOI or a handle, may lead to several, and
join it only to the same work, and never to a record that its own system keeps apart from it.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from itertools import count

from kbq.catalog.papers import same_work
from kbq.db import identifiers, papers
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.records import (
    BIBLIONUMBER,
    CONTROL_NUMBER,
    HANDLE,
    MAX_ID_LENGTH,
    PLAIN_NAMESPACE,
    Identity,
    Record,
    doi_in,
    handle_in,
    stable_id,
)

_DOI = "doi"
_LINKS = (_DOI, HANDLE, BIBLIONUMBER, CONTROL_NUMBER)
_MADE_UP = re.compile(r"(?:^|:)kbq-[0-9a-f]{16}(?::\d+)?$")
_CATALOGUES = ("marc", "koha")  # whose local ids outlast a file, unlike a BibTeX key


class Register:
    """The identities that a batch of records could have, and those that it adds."""

    def __init__(self, tx: Tx, records: Sequence[Record]) -> None:
        self._tx, self._suffixes = tx, count(2)
        self.papers: dict[int, Paper] = {}
        self.added: dict[Identity, int] = {}
        self._owners: defaultdict[Identity, list[int]] = defaultdict(list)
        self._held: defaultdict[int, set[Identity]] = defaultdict(set)
        self._load([one for record in records for one in _possible(record)])
        linked = {
            paper_id
            for record in records
            for link in (*_links(record), *_ids_in_a_file(record))
            for paper_id in self._owners.get(link, ())
            if paper_id not in self._owners.get((record.namespace, record.id), ())
        }
        # Of a record that has both an 001 and Koha's number, the paper may have another number.
        numbered = (one for one in records if any(kind == BIBLIONUMBER for kind, _ in one.links))
        linked.update(
            paper.id
            for record in numbered
            for paper in self._papers((record.namespace, record.id))
            if not self._held[paper.id].issuperset(record.links)
        )
        self._held.update(identifiers.of_papers(tx, linked) if linked else {})

    def find(self, record: Record, in_file: Container[int] = ()) -> Paper | None:
        """`in_file` has the papers that earlier records of the same file were."""
        return next(self.candidates(record, in_file), None)

    def candidates(self, record: Record, in_file: Container[int] = ()) -> Iterator[Paper]:
        """Best first. There are several only if they were stored apart before they were linked."""
        numbered = [one for one in record.links if one[0] == BIBLIONUMBER]
        by_number = [
            paper
            for link in numbered
            for paper in self._papers(link)
            if same_work.may_be(paper, record)
        ]
        yield from by_number
        for paper in self._papers((record.namespace, record.id)):
            # Koha lets two records have one 001, and numbers a record anew when it is reloaded.
            is_twin = self._has_another(paper, numbered) and (
                paper.id in in_file or not same_work.may_be(paper, record)
            )
            if not is_twin and _is_meant_by_id(paper, record):
                yield paper
        if record.local_id:
            yield from (
                paper
                for paper in self._papers((record.namespace, _with_content(record)))
                if not self._has_another(paper, numbered)
            )
        for link in (*_links(record), *_ids_in_a_file(record)):
            is_same = same_work.is_surely if link[0] == _DOI else same_work.may_be
            for paper in sorted(self._papers(link), key=lambda one: one.deleted):
                if is_same(paper, record) and not self._is_apart(paper, record, in_file):
                    yield paper

    def free_id(self, record: Record) -> str:
        """The record's id, qualified if another record has it already."""
        names = _names(record)
        while self._owners.get((PLAIN_NAMESPACE, names[0])):
            if not (names := names[1:]):  # of records that differ only in Koha's number
                names = [f"{_with_content(record)}:{next(self._suffixes)}"]
                self._load([(PLAIN_NAMESPACE, names[0])], papers_too=False)
        return names[0]

    def enter(self, record: Record, paper: Paper) -> None:
        names = [(record.namespace, record.id)]
        names += [] if paper.id in self.papers else [(PLAIN_NAMESPACE, paper.external_id)]
        names += [(record.namespace, _with_content(record))] * record.local_id
        self.papers[paper.id] = paper
        for identity in names:
            if not self._owners[identity]:
                self._add(identity, identity, paper)
        for link in _links(record):
            # An 001 is a link only for a record whose id is something else.
            is_own_id = link[0].startswith(CONTROL_NUMBER) and link[1] == record.id
            if paper.id not in self._owners[link] and not is_own_id:
                shared = identifiers.shared(link, paper.id) if self._owners[link] else link
                self._add(link, shared, paper)

    def _add(self, identity: Identity, stored_as: Identity, paper: Paper) -> None:
        self._owners[identity].append(paper.id)
        self._held[paper.id].add(identity)
        self.added[stored_as] = paper.id

    def _load(self, wanted: Iterable[Identity], *, papers_too: bool = True) -> None:
        found = papers.by_identities(self._tx, wanted)
        for stored, paper in sorted(found.items(), key=lambda pair: pair[1].id):
            if paper.id not in self._owners[identity := identifiers.unshared(stored)]:
                self._owners[identity].append(paper.id)
            self._held[paper.id].add(identity)
            if papers_too:
                self.papers[paper.id] = paper

    def _papers(self, identity: Identity) -> list[Paper]:
        return [self.papers[one] for one in self._owners.get(identity, ()) if one in self.papers]

    def _has_another(self, paper: Paper, identities: Sequence[Identity]) -> bool:
        """Whether the system of one of these ids knows the paper, and only by another id."""
        held = self._held[paper.id]
        numbers = (one for one in held if one[0] == BIBLIONUMBER)
        systems = set(map(_system, (*_given_ids(held), *numbers))) if identities else set()
        return any(_system(one) in systems and one not in held for one in identities)

    def _is_apart(self, paper: Paper, record: Record, in_file: Container[int]) -> bool:
        if not _has_own_id(record):
            return False
        own = (record.namespace, record.id)
        if paper.id in in_file and own not in self._held[paper.id]:
            return True
        outlasts_file = not record.local_id or record.namespace.startswith(_CATALOGUES)
        lasting = [own] if outlasts_file else []
        numbers = (link for link in record.links if link[0] == BIBLIONUMBER)
        return self._has_another(paper, (*lasting, *numbers))


def survives(deleted: Identity, held: Collection[Identity]) -> bool:
    """Whether a paper with these identities has another record than the one that is deleted."""
    twins: list[str] = []  # the same record, as its system's own export names it
    if deleted[0] == "oai" and handle_in(deleted[1]):
        twins.append("dspace")
    if deleted[0] == "oai" and CONTROL_NUMBER in map(_kind, held):
        twins += _CATALOGUES
    if _kind(deleted) == "marc":
        twins.append("koha")
    return any(one != deleted and _kind(one) not in twins for one in _given_ids(held))


def _given_ids(held: Collection[Identity]) -> list[Identity]:
    """Those that its records had as their own, without the names that kbq made of them."""
    ids = [one for one in held if _kind(one) not in (*_LINKS, identifiers.FILE)]
    endings = tuple(f":{value}" for kind, value in ids if kind != PLAIN_NAMESPACE)
    return [
        (kind, value)
        for kind, value in ids
        if not (kind.startswith(identifiers.RETIRED) or _MADE_UP.search(value))
        and not (kind == PLAIN_NAMESPACE and (f":{value}".endswith(endings) or doi_in(value)))
    ]


def _kind(identity: Identity) -> str:
    return identity[0].partition(" ")[0]


def _system(identity: Identity) -> str:
    """All repositories' ids are in one namespace, and each starts with its repository's name."""
    namespace, value = identity
    return value.rpartition(":")[0] if namespace == "oai" else namespace


def _has_own_id(record: Record) -> bool:
    return record.namespace != PLAIN_NAMESPACE or not record.made_up_id


def _links(record: Record) -> list[Identity]:
    """Identities that hold whichever file the record is in."""
    doi, handle = (
        (record.origin or {}).get("doi"),
        record.namespace == "oai" and handle_in(record.id),
    )
    return [*record.links, *([(HANDLE, handle)] if handle else []), *([(_DOI, doi)] if doi else [])]


def _ids_in_a_file(record: Record) -> list[Identity]:
    """Those that a harvested MARC record has in its catalogue's own export."""
    return [
        (kind.removeprefix(f"{CONTROL_NUMBER} "), value)
        for kind, value in record.links
        if kind.startswith(CONTROL_NUMBER) and record.namespace == "oai"
    ]


def _with_content(record: Record) -> str:
    doi = (record.origin or {}).get("doi", "")
    content = stable_id(doi + (record.title or ""), record.abstract)
    return f"{record.id[: MAX_ID_LENGTH // 2]}:{content}"


def _names(record: Record) -> list[str]:
    if record.namespace == PLAIN_NAMESPACE:
        return [record.id, _with_content(record)] if _is_named_by_doi(record) else [record.id]
    qualified = (f"{record.namespace}:{one}" for one in (record.id, _with_content(record)))
    return [record.id, *(name[:MAX_ID_LENGTH] for name in qualified)]


def _possible(record: Record) -> list[Identity]:
    local = [(record.namespace, _with_content(record))] if record.local_id else []
    return [*((PLAIN_NAMESPACE, name) for name in _names(record)), *local, *_links(record)]


def _is_named_by_doi(record: Record) -> bool:
    return not _has_own_id(record) and "doi" in (record.origin or {})


def _is_meant_by_id(paper: Paper, record: Record) -> bool:
    """Two files may both have a "smith2020", and one file may have its title corrected."""
    if _is_named_by_doi(record):
        return same_work.is_surely(paper, record)
    if not record.local_id:
        return True
    dois = (papers.origin_of(paper).get("doi"), (record.origin or {}).get("doi"))
    if all(dois) and (dois[0] != dois[1] or record.namespace.startswith(_CATALOGUES)):
        return bool(dois[0] == dois[1])
    return same_work.may_be(paper, record)
