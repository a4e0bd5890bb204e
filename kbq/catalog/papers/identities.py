"""Decides which stored paper a record is, if any."""

from collections.abc import Iterable

from kbq.db import papers
from kbq.db.engine import Tx
from kbq.db.papers import Paper
from kbq.records import MAX_ID_LENGTH, PLAIN_NAMESPACE, Identity, Record, stable_id
from kbq.tokens import split_words


class Register:
    """The identities that a batch of records could have, and those that it adds."""

    def __init__(self, tx: Tx, records: Iterable[Record]) -> None:
        found = papers.by_identities(tx, [one for r in records for one in _possible(r)])
        self.papers = {paper.id: paper for paper in found.values()}
        self._owners = {identity: paper.id for identity, paper in found.items()}
        self.added: dict[Identity, int] = {}

    def find(self, record: Record) -> Paper | None:
        own = self._paper((record.namespace, record.id))
        if own and (not record.local_id or _is_same_work(own, record)):
            return own
        return next(filter(None, map(self._paper, _shared(record))), None)

    def free_id(self, record: Record) -> str:
        """The record's id, qualified if another system's record has it already."""
        return next(one for one in _names(record) if (PLAIN_NAMESPACE, one) not in self._owners)

    def enter(self, record: Record, paper: Paper) -> None:
        name = [] if paper.id in self.papers else [(PLAIN_NAMESPACE, paper.external_id)]
        self.papers[paper.id] = paper
        for identity in ((record.namespace, record.id), *name, *_shared(record)):
            if identity not in self._owners:
                self._owners[identity] = self.added[identity] = paper.id

    def _paper(self, identity: Identity) -> Paper | None:
        return self.papers.get(self._owners.get(identity, 0))


def _shared(record: Record) -> list[Identity]:
    """Identities that hold whichever file the record is in."""
    doi = (record.origin or {}).get("doi")
    shared = [("doi", doi)] if doi else []
    if record.local_id:
        shared.append((record.namespace, _with_content(record)))
    return shared


def _with_content(record: Record) -> str:
    doi = (record.origin or {}).get("doi", "")
    content = stable_id(doi + (record.title or ""), record.abstract)
    return f"{record.id[: MAX_ID_LENGTH // 2]}:{content}"


def _names(record: Record) -> list[str]:
    if record.namespace == PLAIN_NAMESPACE:
        return [record.id]
    qualified = (f"{record.namespace}:{one}" for one in (record.id, _with_content(record)))
    return [record.id, *(name[:MAX_ID_LENGTH] for name in qualified)]


def _possible(record: Record) -> list[Identity]:
    return [*((PLAIN_NAMESPACE, name) for name in _names(record)), *_shared(record)]


def _is_same_work(paper: Paper, record: Record) -> bool:
    """Two files may both have a "smith2020", and one file may have its title corrected."""
    dois = (papers.origin_of(paper).get("doi"), (record.origin or {}).get("doi"))
    if all(dois):
        return bool(dois[0] == dois[1])
    old, new = set(split_words(paper.title)), set(split_words(record.title or ""))
    same_abstract = bool(record.abstract) and record.abstract == paper.abstract
    return same_abstract or 2 * len(old & new) >= max(len(old | new), 1)
