"""Counts papers by their tags."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, case, func, literal_column, null, select

from kbq.db.engine import Tx
from kbq.db.papers import Condition
from kbq.db.schema import collection_papers, collections, papers, tag_states
from kbq.records import RELEASED

_KEYS: dict[str, ColumnElement[Any]] = {
    # Literals, since PostgreSQL cannot tell that two parameters are the same.
    "year": func.substr(papers.c.date, literal_column("1"), literal_column("4")),
    "language": papers.c.language,
    "collection": collections.c.name,
    "undetected": case((papers.c.language.is_(None), papers.c.id)),
}


class Group(NamedTuple):
    """Papers with the same automatic or confirmed tags. A key that is not asked for is None."""

    year: str | None
    language: str | None
    collection: str | None
    undetected: int | None  # a paper with no stored language is a group of its own
    status: str
    tags: str
    papers: int


def groups(tx: Tx, scheme_id: int, by: Sequence[str], *conditions: Condition) -> Iterator[Group]:
    source = papers.join(tag_states)
    if "collection" in by:
        members = collection_papers.alias()
        source = source.outerjoin(members, members.c.paper_id == papers.c.id)
        source = source.outerjoin(collections, collections.c.id == members.c.collection_id)
    state = tag_states.c.status, tag_states.c.tags
    chosen = {*by, "undetected"} if "language" in by else set(by)
    keys = [key if name in chosen else null() for name, key in _KEYS.items()]
    query = select(*keys, *state, func.count()).select_from(source)
    query = query.where(tag_states.c.scheme_id == scheme_id, state[0].in_(RELEASED), *conditions)
    query = query.group_by(*(key for name, key in _KEYS.items() if name in chosen), *state)
    return map(Group._make, tx.execute(query.execution_options(yield_per=10_000)))
