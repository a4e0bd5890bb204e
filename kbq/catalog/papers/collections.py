"""Finds a collection by its name."""

from kbq.db import papers
from kbq.db.engine import Tx
from kbq.db.papers import Condition
from kbq.errors import ConflictError, NotFoundError, closest
from kbq.text import clean

LEARNED = "learned"  # what reviewers have taught through Annif's API


def members(tx: Tx, name: str | None) -> Condition:
    """The papers of a collection. None stands for all papers."""
    return papers.in_collection(None if name is None else find(tx, name)[1])


def find(tx: Tx, name: str) -> tuple[str, int]:
    """Its name as it is stored, and its row id."""
    known = papers.collection_ids(tx)
    if (name := stored_name(tx, name)) not in known:
        raise NotFoundError(
            f'The collection "{name}" has no papers.{closest(name, known)} '
            f"Add some with `kbq ingest FILE --collection {name}`."
        )
    return name, known[name]


def exists(tx: Tx, name: str) -> bool:
    return stored_name(tx, name) in papers.collection_ids(tx)


def joined_since(tx: Tx, name: str | None, stamp: int) -> Condition:
    return papers.joined_since(None if name is None else find(tx, name)[1], stamp)


def stored_name(tx: Tx, name: str) -> str:
    """A name is cleaned on its way in, but version 0.1's `Library` stored it as it was given."""
    known = papers.collection_ids(tx)
    return name if name in known else next((one for one in known if clean(one) == name), name)


def deleted_from(tx: Tx, name: str | None) -> Condition:
    return papers.in_collection(
        papers.collection_ids(tx).get(stored_name(tx, name or "")), deleted=True
    )


def require_papers(tx: Tx, name: str | None) -> Condition:
    condition = members(tx, name)
    if not papers.total(tx):
        raise ConflictError("There are no papers yet. Run `kbq ingest FILE`.")
    return condition


def phrase(name: str | None) -> str:
    return "the library" if name is None else f'the collection "{name}"'
