"""Finds a collection by its name."""

from kbq.db import papers
from kbq.db.engine import Tx
from kbq.db.papers import Condition
from kbq.errors import KbqError, closest


def members(tx: Tx, name: str | None) -> Condition:
    """The papers of a collection. None stands for all papers."""
    if name is None:
        return papers.in_collection(None)
    known = papers.collection_ids(tx)
    if name not in known:
        raise KbqError(
            f'The collection "{name}" has no papers.{closest(name, known)} '
            f"Add some with `kbq ingest FILE --collection {name}`."
        )
    return papers.in_collection(known[name])


def deleted_from(tx: Tx, name: str | None) -> Condition:
    return papers.in_collection(papers.collection_ids(tx).get(name or ""), deleted=True)


def require_papers(tx: Tx, name: str | None) -> Condition:
    condition = members(tx, name)
    if not papers.total(tx):
        raise KbqError("There are no papers yet. Run `kbq ingest FILE`.")
    return condition


def phrase(name: str | None) -> str:
    return "the library" if name is None else f'the collection "{name}"'
