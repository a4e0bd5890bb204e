"""The subjects of papers that match a scheme."""

from collections.abc import Iterable, Mapping, Sequence

from sqlalchemy import ColumnElement, delete, exists, func, literal_column, select

from kbq.db.engine import Tx, among, insert_rows
from kbq.db.schema import catalogued_papers, categories, labels, papers

# A literal, since a partial index is not used for a parameter.
_IS_PRIMARY = labels.c.position == literal_column("0")


def add(tx: Tx, scheme_id: int, by_paper: Mapping[int, Sequence[int]]) -> None:
    rows = [
        (paper_id, category_id, scheme_id, position)
        for paper_id, category_ids in by_paper.items()
        for position, category_id in enumerate(category_ids)
    ]
    insert_rows(tx, labels, rows)


def mark_catalogued(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> None:
    insert_rows(tx, catalogued_papers, [(scheme_id, paper_id) for paper_id in paper_ids])


def clear(tx: Tx, scheme_id: int, paper_ids: Sequence[int] | None = None) -> None:
    for table in (labels, catalogued_papers):
        cleared = delete(table).where(table.c.scheme_id == scheme_id)
        if paper_ids is not None:
            cleared = cleared.where(among(tx, table.c.paper_id, paper_ids))
        tx.execute(cleared)


def catalogued(scheme_id: int) -> ColumnElement[bool]:
    marks = catalogued_papers.c
    return exists().where(marks.scheme_id == scheme_id, marks.paper_id == papers.c.id)


def catalogued_among(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> set[int]:
    marks = catalogued_papers.c
    query = select(marks.paper_id).where(marks.scheme_id == scheme_id)
    return set(tx.scalars(query.where(among(tx, marks.paper_id, paper_ids))))


def of_papers(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> dict[int, list[int]]:
    """Category row ids, the primary first. Papers without labels are left out."""
    query = select(labels.c.paper_id, labels.c.category_id).where(
        labels.c.scheme_id == scheme_id, among(tx, labels.c.paper_id, paper_ids)
    )
    found: dict[int, list[int]] = {}
    for paper_id, category_id in tx.execute(query.order_by(labels.c.position)):
        found.setdefault(paper_id, []).append(category_id)
    return found


def labelled(scheme_id: int) -> ColumnElement[bool]:
    return exists().where(
        labels.c.scheme_id == scheme_id, labels.c.paper_id == papers.c.id, _IS_PRIMARY
    )


def labelled_as(tx: Tx, category_ids: Iterable[int]) -> ColumnElement[bool]:
    # The sum has a paper's few labels looked up, and not each of the categories.
    is_theirs = among(tx, labels.c.category_id + 0, category_ids)
    return exists().where(labels.c.paper_id == papers.c.id, is_theirs)


def count_labelled(tx: Tx, scheme_id: int) -> int:
    return tx.scalars(
        select(func.count()).where(labels.c.scheme_id == scheme_id, _IS_PRIMARY)
    ).one()


def at_least(tx: Tx, number: int) -> bool:
    """Whether so many papers have labels. A paper counts once for each scheme."""
    query = select(labels.c.paper_id).where(_IS_PRIMARY).offset(number - 1).limit(1)
    return tx.scalar(query) is not None


def counts(tx: Tx, scheme_id: int, only: Iterable[int] | None = None) -> dict[int, tuple[int, int]]:
    """Counts each category's papers, and those that have it as their primary."""
    query = select(labels.c.category_id, func.count(), func.count().filter(_IS_PRIMARY))
    wanted = (
        labels.c.scheme_id == scheme_id if only is None else among(tx, labels.c.category_id, only)
    )
    query = query.where(wanted).group_by(labels.c.category_id)
    return {category_id: (total, primary) for category_id, total, primary in tx.execute(query)}


def some_categories(
    tx: Tx, scheme_id: int, among_papers: ColumnElement[bool], limit: int
) -> list[int]:
    """Returns up to `limit` categories that label one of these papers."""
    used = exists().where(
        labels.c.category_id == categories.c.id, labels.c.paper_id == papers.c.id, among_papers
    )
    query = select(categories.c.id).where(categories.c.scheme_id == scheme_id, used)
    return list(tx.scalars(query.limit(limit)))
