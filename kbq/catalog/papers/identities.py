"""Decides which stored paper a record is, if any.

A record's own id names one paper, unless two files have given it to different works. Its links,
such as a DOI or a handle, may lead to several, and join it only to the same work, and never to a
record that its own system keeps apart from it.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import count

from kbq.catalog.papers import same_work
from kbq.catalog.papers.id_kinds import (
    CATALOGUES,
    DOI,
    HARVESTED,
    NUMBER_AT_END,
    ROADS,
    given_ids,
    kind_of,
    system_of,
)
from kbq.db import identifiers, papers
from kbq.db.engine import Tx, to_lines
from kbq.db.papers import Paper
from kbq.formats.tags.dspace_items import UUID
from kbq.records import (
    BIBLIONUMBER,
    CONTROL_NUMBER,
    HANDLE,
    MAX_ID_LENGTH,
    PLAIN_NAMESPACE,
    Identity,
    Record,
    handle_in,
    record_numbers,
    stable_id,
)

ID_TAKEN = "another work has the same id, so both are kept, and the new one has a longer id"


class Register:
    """The identities that a batch of records could have, and those that it adds."""

    def __init__(self, tx: Tx, records: Sequence[Record]) -> None:
        self._tx, self._suffixes = tx, count(2)
        self.papers: dict[int, Paper] = {}
        self.added: dict[Identity, int] = {}
        self._owners: defaultdict[Identity, list[int]] = defaultdict(list)
        self._held: defaultdict[int, set[Identity]] = defaultdict(set)
        self._by_number: defaultdict[str, set[Identity]] = defaultdict(set)
        self._load([identity for record in records for identity in _possible(record)])
        self._claimed = {
            paper.id for record in records for paper in self._papers((record.namespace, record.id))
        }
        linked = {
            paper_id
            for record in records
            for link in (
                *_possible(record),
                *_ids_in_a_file(record),
                *self._by_other_roads(record),
                *self._under_another_003(record),
            )
            for paper_id in self._owners.get(link, ())
            if paper_id not in self._owners.get((record.namespace, record.id), ())
        }
        # Of a record with both an 001 and its system's number, the paper may have another number.
        numbered = filter(_record_numbers, records)
        linked.update(
            paper.id
            for record in numbered
            for paper in self._papers((record.namespace, record.id))
            if not self._held[paper.id].issuperset(record.links)
        )
        self._held.update(identifiers.of_papers(tx, linked) if linked else {})

    def find(self, record: Record, in_file: Container[int] = ()) -> Paper | None:
        """`in_file` has the papers that earlier records of the same file were."""
        if paper := next(self.candidates(record, in_file), None):
            return paper
        # One file that gives a lasting id to two works is at fault, and has to be told.
        is_lasting = _has_own_id(record) and not record.local_id
        namesakes = self._papers((record.namespace, record.id)) if is_lasting else []
        repeated = (paper for paper in namesakes if paper.id in in_file)
        return next(
            (paper for paper in repeated if not self._has_another(paper, _record_numbers(record))),
            None,
        )

    def candidates(self, record: Record, in_file: Container[int] = ()) -> Iterator[Paper]:
        """Yields the record's papers, best first. Several were stored apart before being linked."""
        numbered = _record_numbers(record)
        by_number = [
            paper
            for link in numbered
            for paper in self._papers(link)
            if self._is_meant_by_number(paper, record, in_file)
        ]
        yield from by_number
        for paper in _closest_first(self._papers((record.namespace, record.id)), record):
            # Koha lets two records have one 001, and numbers a record anew when it is reloaded.
            is_twin = self._has_another(paper, numbered) and (
                paper.id in in_file
                or numbered[0][0] != BIBLIONUMBER
                or not same_work.may_be(paper, record)
                or same_work.differ_in_authors(paper, record)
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
            is_same = same_work.is_surely if link[0] == DOI else same_work.may_be
            for paper in sorted(self._papers(link), key=lambda owner: owner.deleted):
                if is_same(paper, record) and not self._is_apart(paper, record, in_file):
                    yield paper
        for number in self._by_other_roads(record):
            for paper in self._papers(number):
                titles_agree = same_work.has_title_of(paper, record)
                if titles_agree and not self._is_apart(paper, record, in_file):
                    yield paper

        yield from self._by_earlier_ids(record, in_file)

    def is_taken(self, record: Record) -> bool:
        """Tell whether a paper has the id that this record gives itself in kbq's own column."""
        is_plain = record.namespace == PLAIN_NAMESPACE and _has_own_id(record)
        return is_plain and bool(self._owners.get((PLAIN_NAMESPACE, record.id)))

    def free_id(self, record: Record) -> str:
        """Return the record's id, qualified if another record has it already."""
        for name in _names(record):
            if not self._owners.get((PLAIN_NAMESPACE, name)):
                return name
        name = _with_content(record)
        while True:  # records may differ only in Koha's number
            self._load([(PLAIN_NAMESPACE, name)], papers_too=False)
            if not self._owners.get((PLAIN_NAMESPACE, name)):
                return name
            name = f"{_with_content(record)}:{next(self._suffixes)}"

    def enter(self, record: Record, paper: Paper) -> None:
        names = [] if paper.id in self.papers else [(PLAIN_NAMESPACE, paper.external_id)]
        names += [(record.namespace, _with_content(record))] if record.local_id else []
        self.papers[paper.id] = paper
        # An 001 is a link only for a record whose id is something else.
        links = (
            link
            for link in _links(record)
            if not (link[0].startswith(CONTROL_NUMBER) and link[1] == record.id)
        )
        for identity in ((record.namespace, record.id), *links, *_harvested_number(record)):
            if paper.id not in (owners := self._owners[identity]):
                stored_as = identifiers.shared(identity, paper.id) if owners else identity
                self._add(identity, stored_as, paper)
        for identity in names:
            if not self._owners[identity]:
                self._add(identity, identity, paper)

    def _is_meant_by_number(self, paper: Paper, record: Record, in_file: Container[int]) -> bool:
        if _record_numbers(record)[0][0] == BIBLIONUMBER:
            return same_work.may_be(paper, record)
        # A copy of another library's record may still have that library's number.
        if paper.id in in_file and self._is_apart(paper, record, in_file):
            return False
        return same_work.may_be(paper, record) or not same_work.is_another(paper, record)

    def _by_earlier_ids(self, record: Record, in_file: Container[int]) -> Iterator[Paper]:
        """Yields the papers that a catalogue's record was, before it had its present id."""

        def free(identities: Iterable[Identity]) -> Iterator[Paper]:
            for paper in (paper for identity in identities for paper in self._papers(identity)):
                is_taken = paper.id in in_file or paper.id in self._claimed
                if not (is_taken or self._has_another(paper, _record_numbers(record))):
                    yield paper

        for paper in free([(PLAIN_NAMESPACE, record.former_hash or "")]):
            if same_work.was_hashed_as(paper, record):
                yield paper
        for identity in (*self._under_another_003(record), *_ids_in_a_table(record)):
            for paper in free([identity]):
                is_same = UUID.fullmatch(identity[1]) or same_work.is_by_another_id(paper, record)
                if is_same and not self._is_apart(paper, record, in_file):
                    yield paper
        yield from (p for p in free(record.other_ids) if same_work.is_by_another_id(p, record))

    def _under_another_003(self, record: Record) -> list[Identity]:
        """An editor fills in a record's 003, and an import changes or removes it."""
        own = (record.namespace, record.id)
        known = self._by_number.get(record.id, ()) if kind_of(own) == "marc" else ()
        return sorted(other for other in known if kind_of(other) == "marc" and other != own)

    def _add(self, identity: Identity, stored_as: Identity, paper: Paper) -> None:
        self._note(identity, paper.id)
        self.added[stored_as] = paper.id

    def _load(self, wanted: Iterable[Identity], *, papers_too: bool = True) -> None:
        found = papers.by_identities(self._tx, wanted)
        for stored, paper in sorted(found.items(), key=lambda pair: pair[1].id):
            self._note(identifiers.unshared(stored), paper.id)
            if papers_too:
                self.papers[paper.id] = paper

    def _note(self, identity: Identity, paper_id: int) -> None:
        if paper_id not in self._owners[identity]:
            self._owners[identity].append(paper_id)
        self._held[paper_id].add(identity)
        if kind_of(identity) in ROADS:
            self._by_number[identity[1]].add(identity)

    def _by_other_roads(self, record: Record) -> list[Identity]:
        """Return the identities under which other kinds of export brought the record's numbers."""
        return [
            other
            for own in _numbers(record)
            for other in sorted(self._by_number.get(own[1], ()), key=_surest_first)
            if ROADS[kind_of(other)] != ROADS[kind_of(own)]
        ]

    def _papers(self, identity: Identity) -> list[Paper]:
        return [self.papers[row] for row in self._owners.get(identity, ()) if row in self.papers]

    def _has_another(self, paper: Paper, identities: Sequence[Identity]) -> bool:
        """Tell whether the system of one of these ids knows the paper, and only by another id."""
        held = self._held[paper.id]
        numbers = record_numbers(held)
        systems = set(map(system_of, (*given_ids(held), *numbers))) if identities else set()
        return any(
            system_of(identity) in systems and identity not in held for identity in identities
        )

    def _is_apart(self, paper: Paper, record: Record, in_file: Container[int]) -> bool:
        if not _has_own_id(record):
            return False
        own = (record.namespace, record.id)
        if paper.id in in_file and own not in self._held[paper.id]:
            return True
        outlasts_file = not record.local_id or record.namespace.startswith(CATALOGUES)
        lasting = [own] if outlasts_file else []
        return self._has_another(paper, (*lasting, *_record_numbers(record)))


def _has_own_id(record: Record) -> bool:
    return record.namespace != PLAIN_NAMESPACE or not record.made_up_id


def _links(record: Record) -> list[Identity]:
    """Return identities that hold whichever file the record is in."""
    doi, handle = (
        (record.origin or {}).get("doi"),
        record.namespace == "oai" and handle_in(record.id),
    )
    return [*record.links, *([(HANDLE, handle)] if handle else []), *([(DOI, doi)] if doi else [])]


def _record_numbers(record: Record) -> list[Identity]:
    return record_numbers(record.links)


def _harvested_number(record: Record) -> list[Identity]:
    """Koha's KOHA-OAI-TEST:17 is its record 17, and other catalogues do likewise."""
    number = NUMBER_AT_END.search(record.id) if record.namespace == "oai" else None
    return [(HARVESTED, number[1])] if number else []


def _numbers(record: Record) -> list[Identity]:
    """Return what may be the record's number in a catalogue, the surest first."""
    given = ((record.namespace, record.id), *record.links, *_harvested_number(record))
    return sorted((identity for identity in given if kind_of(identity) in ROADS), key=_surest_first)


def _surest_first(number: Identity) -> tuple[int, Identity]:
    return list(ROADS).index(kind_of(number)), number


def _ids_in_a_file(record: Record) -> list[Identity]:
    """Returns the ids that a harvested MARC record has in its catalogue's own export."""
    return [
        (kind.removeprefix(f"{CONTROL_NUMBER} "), value)
        for kind, value in record.links
        if kind.startswith(CONTROL_NUMBER) and record.namespace == "oai"
    ]


def _ids_in_a_table(record: Record) -> list[Identity]:
    """Returns the ids that a catalogue's record may have had in a table of the library's making."""
    if not (record.catalogue or record.namespace == "dspace"):
        return []
    values = (record.id, *(value for _, value in record.links))
    return [(PLAIN_NAMESPACE, value) for value in dict.fromkeys(values)]


def _with_content(record: Record) -> str:
    doi = (record.origin or {}).get("doi", "")
    content = stable_id(doi + (record.title or ""), record.abstract)
    return f"{record.id[: MAX_ID_LENGTH // 2]}:{content}"


def _names(record: Record) -> list[str]:
    if record.namespace == PLAIN_NAMESPACE:
        return [record.id, _with_content(record)] if _is_named_by_doi(record) else [record.id]
    qualified = (f"{record.namespace}:{value}" for value in (record.id, _with_content(record)))
    return [record.id, *(name[:MAX_ID_LENGTH] for name in qualified)]


def _possible(record: Record) -> list[Identity]:
    local = [(record.namespace, _with_content(record))] if record.local_id else []
    names = ((PLAIN_NAMESPACE, name) for name in _names(record))
    former = [(PLAIN_NAMESPACE, record.former_hash)] if record.former_hash else []
    earlier = (*former, *_ids_in_a_table(record), *record.other_ids)
    return [*names, *local, *_links(record), *_harvested_number(record), *earlier]


def _is_named_by_doi(record: Record) -> bool:
    return not _has_own_id(record) and "doi" in (record.origin or {})


def _closest_first(namesakes: list[Paper], record: Record) -> list[Paper]:
    """A record that is loaded again finds its own paper, however like another it is."""
    return sorted(
        namesakes,
        key=lambda paper: (
            paper.title != record.title,
            paper.abstract != record.with_contents(record.abstract or ""),
            paper.authors != to_lines(record.authors or ()),
        ),
    )


def _is_meant_by_id(paper: Paper, record: Record) -> bool:
    """Two files may both have a "1" or a "smith2020", and one may have its title corrected."""
    if _is_named_by_doi(record):
        return same_work.is_surely(paper, record)
    if not record.local_id:
        # A repository or an index never gives the id of one work to another.
        may_be_reused = kind_of((record.namespace, record.id)) in (PLAIN_NAMESPACE, *CATALOGUES)
        return not (may_be_reused and same_work.is_another(paper, record))
    dois = (papers.origin_of(paper).get("doi"), (record.origin or {}).get("doi"))
    if all(dois) and (dois[0] != dois[1] or record.namespace.startswith(CATALOGUES)):
        return bool(dois[0] == dois[1])
    return same_work.may_be(paper, record) and not same_work.is_another(paper, record)
