"""Each paper's tags as last recorded, with when they changed and which were taken back."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

from sqlalchemy import ColumnElement, exists, func, literal, or_, select, update

from kbq.db import stamps
from kbq.db.bulk import among, from_lines, insert_rows
from kbq.db.engine import Tx, now
from kbq.db.schema import papers, tag_states

_state = tag_states.c
_FEW_TAGS = 2  # are sought in the text of each paper's tags


class TagState(NamedTuple):
    """A row of `tag_states`."""

    scheme_id: int
    paper_id: int
    changed_at: int
    status: str
    tags: str
    withdrawn: str


def of_papers(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> dict[int, TagState]:
    query = select(tag_states).where(
        _state.scheme_id == scheme_id, among(tx, _state.paper_id, paper_ids)
    )
    return {row.paper_id: TagState._make(row) for row in tx.execute(query)}


def store(tx: Tx, states: Sequence[TagState]) -> None:
    insert_rows(tx, tag_states, states, existing="replace")


def touch(tx: Tx, scheme_id: int, category_ids: Collection[str]) -> None:
    """Count the papers that have one of these tags as changed."""
    has_tag = with_any_tag(tx, scheme_id, category_ids)
    tagged = update(tag_states).where(_state.scheme_id == scheme_id, has_tag)
    tx.execute(tagged.values(changed_at=stamps.issue(tx, now(tx))))


def papers_with_any(
    tx: Tx, scheme_id: int, category_ids: Collection[str]
) -> Sequence[tuple[int, str]]:
    """The papers that have one of these tags, each with all its tags."""
    has_tag = with_any_tag(tx, scheme_id, category_ids)
    query = select(_state.paper_id, _state.tags).where(_state.scheme_id == scheme_id, has_tag)
    return tx.execute(query).all()


def recorded(scheme_id: int, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
    """Papers whose state meets the conditions."""
    return exists().where(
        _state.scheme_id == scheme_id, _state.paper_id == papers.c.id, *conditions
    )


def with_status(status: str) -> ColumnElement[bool]:
    return _state.status == status


def with_any_tag(tx: Tx, scheme_id: int, category_ids: Collection[str]) -> ColumnElement[bool]:
    if len(category_ids) <= _FEW_TAGS:
        lines = literal("\n") + _state.tags + "\n"
        return or_(*(lines.contains(f"\n{one}\n", autoescape=True) for one in category_ids))
    wanted = set(category_ids)
    used = tx.scalars(select(_state.tags).where(_state.scheme_id == scheme_id).distinct())
    return among(
        tx, _state.tags, [tags for tags in used if not wanted.isdisjoint(from_lines(tags))]
    )


def changed_since(stamp: int) -> ColumnElement[bool]:
    return _state.changed_at >= stamp


def counts(tx: Tx, scheme_id: int, *on_papers: ColumnElement[bool]) -> list[tuple[str, str, int]]:
    """Status, tags and the number of papers that have them."""
    query = select(_state.status, _state.tags, func.count()).where(
        _state.scheme_id == scheme_id, _state.paper_id.in_(select(papers.c.id).where(*on_papers))
    )
    return list(tx.execute(query.group_by(_state.status, _state.tags)))
