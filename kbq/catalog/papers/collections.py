"""Finds a collection by its name."""

from kbq.db import papers
from kbq.db.engine import Tx
from kbq.db.papers import Condition
from kbq.errors import ConflictError, NotFoundError, closest

LEARNED = "learned"  # what reviewers have taught through Annif's API


def members(tx: Tx, name: str | None) -> Condition:
    """Select the papers of a collection. None stands for all papers."""
    return papers.in_collection(None if name is None else id_of(tx, name))


def id_of(tx: Tx, name: str) -> int:
    known = papers.collection_ids(tx)
    if name not in known:
        raise NotFoundError(
            f'The collection "{name}" has no papers.{closest(name, known)} '
            f"Add some with `kbq ingest FILE --collection {name}`."
        )
    return known[name]


def exists(tx: Tx, name: str) -> bool:
    return name in papers.collection_ids(tx)


def joined_since(tx: Tx, name: str | None, stamp: int) -> Condition:
    return papers.joined_since(None if name is None else id_of(tx, name), stamp)


def deleted_from(tx: Tx, name: str | None) -> Condition:
    return papers.in_collection(papers.collection_ids(tx).get(name or ""), deleted=True)


def require_papers(tx: Tx, name: str | None) -> Condition:
    condition = members(tx, name)
    if not papers.total(tx):
        raise ConflictError("There are no papers yet. Run `kbq ingest FILE`.")
    return condition


def phrase(name: str | None) -> str:
    return "the library" if name is None else f'the collection "{name}"'
