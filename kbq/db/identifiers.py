"""A paper's identifiers, of which some are other papers' too."""

import re
from collections.abc import Iterable

from sqlalchemy import delete, select

from kbq.db.engine import Tx, among, insert_rows
from kbq.db.schema import paper_identifiers
from kbq.records import Identity

FILE, RETIRED = "file", "retired"

_identifier = paper_identifiers.c
_OWNER = re.compile(r" of \d+$")


def shared(identity: Identity, paper_id: int) -> Identity:
    """Returns the identity as stored for a further paper, since a namespace has a value once."""
    return f"{identity[0]} of {paper_id}", identity[1]


def unshared(identity: Identity) -> Identity:
    return _OWNER.sub("", identity[0]), identity[1]


def of_papers(tx: Tx, paper_ids: Iterable[int]) -> dict[int, set[Identity]]:
    found: dict[int, set[Identity]] = {}
    for row in tx.execute(
        select(paper_identifiers).where(among(tx, _identifier.paper_id, paper_ids))
    ):
        found.setdefault(row.paper_id, set()).add(unshared((row.namespace, row.value)))
    return found


def retire(tx: Tx, identity: Identity, paper_id: int) -> None:
    """It finds the paper no more, but still shows where the paper's name came from."""
    namespace, value = identity
    named = (_identifier.namespace == namespace) & (_identifier.value == value)
    tx.execute(delete(paper_identifiers).where(named))
    retired = (value, shared((RETIRED, value), paper_id)[0], paper_id)
    insert_rows(tx, paper_identifiers, [retired], existing="keep")
