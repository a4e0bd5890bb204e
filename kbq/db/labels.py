"""The subjects of papers that match a scheme."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeAlias

import msgspec
from sqlalchemy import (
    ColumnElement,
    Executable,
    Table,
    delete,
    exists,
    func,
    literal_column,
    select,
)

from kbq.db.engine import Tx, among, insert_rows
from kbq.db.schema import catalogued_papers, categories, labels, papers
from kbq.db.statements import built_once
from kbq.subjects import Form

# A literal, since a partial index is not used for a parameter.
_IS_PRIMARY = labels.c.position == literal_column("0")


class Run(msgspec.Struct, frozen=True, array_like=True):
    """What one heading of a record adds to its main heading, as the record has it."""

    subdivisions: tuple[str, ...] = ()
    codes: str = ""  # the subfields of the last of them, with a space for one that is unknown
    form: Form | None = None  # of the main heading, if its category has none


BARE = Run()
Labels: TypeAlias = dict[int, list[Run]]  # a paper's, by category row, the primary first
_DECODER = msgspec.json.Decoder(list[Run])


def add(tx: Tx, scheme_id: int, by_paper: Mapping[int, Labels]) -> None:
    rows = [
        (paper_id, category_id, scheme_id, position, _packed(runs))
        for paper_id, its_labels in by_paper.items()
        for position, (category_id, runs) in enumerate(its_labels.items())
    ]
    insert_rows(tx, labels, rows)


def _packed(runs: list[Run]) -> str:
    return "" if runs == [BARE] else msgspec.json.encode(runs).decode()


def _unpacked(stored: str) -> list[Run]:
    return _DECODER.decode(stored) if stored else [BARE]


def mark_catalogued(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> None:
    insert_rows(tx, catalogued_papers, [(scheme_id, paper_id) for paper_id in paper_ids])


def clear(tx: Tx, scheme_id: int, paper_ids: Sequence[int] | None = None) -> None:
    for table in (labels, catalogued_papers):
        if paper_ids is None:
            tx.execute(delete(table).where(table.c.scheme_id == scheme_id))
        else:
            _clear(tx, scheme_id, paper_ids, table=table)


@built_once
def _clear(tx: Tx, scheme_id: int, paper_ids: Sequence[int], *, table: Table) -> Executable:
    theirs = among(tx, table.c.paper_id, paper_ids)
    return delete(table).where(table.c.scheme_id == scheme_id, theirs)


def catalogued(scheme_id: int) -> ColumnElement[bool]:
    marks = catalogued_papers.c
    return exists().where(marks.scheme_id == scheme_id, marks.paper_id == papers.c.id)


def catalogued_among(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> set[int]:
    return set(_catalogued_among(tx, scheme_id, paper_ids).scalars())


@built_once
def _catalogued_among(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> Executable:
    marks = catalogued_papers.c
    theirs = among(tx, marks.paper_id, paper_ids)
    return select(marks.paper_id).where(marks.scheme_id == scheme_id, theirs)


def of_papers(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> dict[int, list[int]]:
    """Return category row ids, the primary first. Papers without labels are left out."""
    found: dict[int, list[int]] = {}
    for paper_id, category_id, _ in _of_papers(tx, scheme_id, paper_ids):
        found.setdefault(paper_id, []).append(category_id)
    return found


@built_once
def _of_papers(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> Executable:
    query = select(labels.c.paper_id, labels.c.category_id, labels.c.runs).where(
        labels.c.scheme_id == scheme_id, among(tx, labels.c.paper_id, paper_ids)
    )
    return query.order_by(labels.c.position)


def runs_of_papers(
    tx: Tx, scheme_id: int, paper_ids: Iterable[int]
) -> dict[int, list[tuple[int, Run]]]:
    """Gives each heading as its main heading's row and its run, the primary first."""
    found: dict[int, list[tuple[int, Run]]] = {}
    for paper_id, category_id, runs in _of_papers(tx, scheme_id, paper_ids):
        found.setdefault(paper_id, []).extend((category_id, run) for run in _unpacked(runs))
    return found


def every_run(tx: Tx, scheme_id: int) -> Iterator[tuple[int, Run]]:
    """Yields those that add anything, each after its row, the latest paper's first."""
    query = select(labels.c.category_id, labels.c.runs).where(
        labels.c.scheme_id == scheme_id, labels.c.runs != ""
    )
    ordered = query.order_by(labels.c.paper_id.desc(), labels.c.category_id.desc())
    for category_id, runs in tx.execute(ordered):
        yield from ((category_id, run) for run in _unpacked(runs))


def runs_of_category(tx: Tx, category_id: int, papers_at_most: int) -> list[Run]:
    """Gives the runs that this main heading has in the latest of its papers."""
    query = select(labels.c.runs).where(labels.c.category_id == category_id)
    latest = query.order_by(labels.c.paper_id.desc()).limit(papers_at_most)
    return [run for runs in tx.scalars(latest) for run in _unpacked(runs)]


def papers_with(tx: Tx, category_id: int) -> list[int]:
    return list(tx.scalars(select(labels.c.paper_id).where(labels.c.category_id == category_id)))


def named(tx: Tx, scheme_id: int, paper_ids: Iterable[int] | None) -> list[tuple[int, str]]:
    """Returns pairs of a paper's row id and a category's own id, for these papers or for all."""
    query = select(labels.c.paper_id, categories.c.external_id).join_from(labels, categories)
    query = query.where(labels.c.scheme_id == scheme_id)
    if paper_ids is not None:
        query = query.where(among(tx, labels.c.paper_id, paper_ids))
    return [(paper_id, category_id) for paper_id, category_id in tx.execute(query)]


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
    """Tell whether so many papers have labels. A paper counts once for each scheme."""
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
