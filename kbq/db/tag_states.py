"""Each paper's tags as last recorded, with when they changed and which were taken back."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import (
    ColumnElement,
    Executable,
    Join,
    exists,
    func,
    literal,
    literal_column,
    null,
    or_,
    select,
    update,
)

from kbq.db import stamps
from kbq.db.engine import Tx, among, from_lines, insert_rows, now
from kbq.db.papers import Condition
from kbq.db.schema import categories, collection_papers, collections, labels, papers, tag_states
from kbq.db.statements import built_once
from kbq.records import RELEASED

_state = tag_states.c
_FEW_TAGS = 2  # are sought in the text of each paper's tags
_GROUP_KEYS: dict[str, ColumnElement[Any]] = {
    # Literals, since PostgreSQL cannot tell that two parameters are the same.
    "year": func.substr(papers.c.date, literal_column("1"), literal_column("4")),
    "language": papers.c.language,
    "collection": collections.c.name,
}


class TagState(NamedTuple):
    """A row of `tag_states`."""

    scheme_id: int
    paper_id: int
    changed_at: int
    status: str
    tags: str
    withdrawn: str


def of_papers(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> dict[int, TagState]:
    return {row.paper_id: TagState._make(row) for row in _of_papers(tx, scheme_id, paper_ids)}


@built_once
def _of_papers(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> Executable:
    theirs = among(tx, _state.paper_id, paper_ids)
    return select(tag_states).where(_state.scheme_id == scheme_id, theirs)


def store(tx: Tx, states: Sequence[TagState]) -> None:
    insert_rows(tx, tag_states, states, existing="replace")


def touch(tx: Tx, scheme_id: int, category_ids: Collection[str]) -> None:
    """Counts papers with these tags as changed, as a catalogue holds their names and fields."""
    if not category_ids:
        return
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


def with_withdrawals() -> ColumnElement[bool]:
    return _state.withdrawn != ""


def with_any_tag(tx: Tx, scheme_id: int, category_ids: Collection[str]) -> ColumnElement[bool]:
    if len(category_ids) <= _FEW_TAGS:
        lines = literal("\n") + _state.tags + "\n"
        return or_(*(lines.contains(f"\n{tag}\n", autoescape=True) for tag in category_ids))
    wanted = set(category_ids)
    used = tx.scalars(select(_state.tags).where(_state.scheme_id == scheme_id).distinct())
    return among(
        tx, _state.tags, [tags for tags in used if not wanted.isdisjoint(from_lines(tags))]
    )


def in_use(tx: Tx, scheme_id: int) -> set[str]:
    """Returns every tag that a paper has."""
    used = tx.scalars(select(_state.tags).where(_state.scheme_id == scheme_id).distinct())
    return {tag for tags in used for tag in from_lines(tags)}


def changed_since(stamp: int) -> ColumnElement[bool]:
    return _state.changed_at >= stamp


def counts(tx: Tx, scheme_id: int, *on_papers: ColumnElement[bool]) -> list[tuple[str, str, int]]:
    """Status, tags and the number of papers that have them."""
    query = select(_state.status, _state.tags, func.count()).where(
        _state.scheme_id == scheme_id, _state.paper_id.in_(select(papers.c.id).where(*on_papers))
    )
    return list(tx.execute(query.group_by(_state.status, _state.tags)))


class TagGroup(NamedTuple):
    """Papers with the same automatic or confirmed tags. A key that is not asked for is None."""

    year: str | None
    language: str | None
    collection: str | None
    status: str
    tags: str
    papers: int


def groups(tx: Tx, scheme_id: int, by: Sequence[str], *conditions: Condition) -> Iterator[TagGroup]:
    wanted = _state.scheme_id == scheme_id, _state.status.in_(RELEASED), *conditions
    return _grouped(tx, papers.join(tag_states), by, _state.status, _state.tags, wanted)


def label_groups(
    tx: Tx, scheme_id: int, by: Sequence[str], *conditions: Condition
) -> Iterator[TagGroup]:
    """Groups catalogued papers likewise, by each of their labels."""
    source = papers.join(labels).join(categories, categories.c.id == labels.c.category_id)
    wanted = labels.c.scheme_id == scheme_id, *conditions
    return _grouped(tx, source, by, None, categories.c.external_id, wanted)


def _grouped(
    tx: Tx,
    source: Join,
    by: Sequence[str],
    status: ColumnElement[str] | None,
    tags: ColumnElement[str],
    conditions: Sequence[Condition],
) -> Iterator[TagGroup]:
    if "collection" in by:
        members = collection_papers.alias()
        source = source.outerjoin(members, members.c.paper_id == papers.c.id)
        source = source.outerjoin(collections, collections.c.id == members.c.collection_id)
    keys = [key if name in by else null() for name, key in _GROUP_KEYS.items()]
    shown = literal("catalogued") if status is None else status
    query = select(*keys, shown, tags, func.count()).select_from(source).where(*conditions)
    grouping = [key for name, key in _GROUP_KEYS.items() if name in by]
    query = query.group_by(*grouping, *([] if status is None else [status]), tags)
    return map(TagGroup._make, tx.execute(query.execution_options(yield_per=10_000)))
