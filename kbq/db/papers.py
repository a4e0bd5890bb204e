"""Papers, their identifiers and their collections."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import orjson
from sqlalchemy import (
    ColumnElement,
    Executable,
    exists,
    false,
    func,
    insert,
    literal_column,
    select,
)

from kbq.db import search_texts, stamps
from kbq.db.engine import Database, Tx, among, batched, insert_rows, now
from kbq.db.schema import collection_papers, collections, paper_identifiers, papers
from kbq.db.statements import built_once
from kbq.records import Identity, Json, Version

Condition: TypeAlias = ColumnElement[bool]

PAGE = 2000
NONE: Condition = false()
_FILES = "file of "
_COLLECTIONS = select(collections.c.name, collections.c.id)


class Paper(NamedTuple):
    """A row of `papers`."""

    id: int
    content_hash: int
    characters: int
    added_by: int
    revised_by: int | None
    deleted: bool
    external_id: str
    date: str | None
    origin: str
    subjects: str
    keywords: str
    title: str
    abstract: str
    language: str | None = None
    authors: str = ""
    source: str = ""
    versions: str = ""
    full_text: str = ""
    publisher: str = ""


BLANK = Paper(0, 0, 0, 0, None, False, "", None, "", "", "", "", "")


class Span(NamedTuple):
    """A range of row ids, with the number of papers in it that need work."""

    first: int
    last: int
    size: int


def last_id(tx: Tx) -> int:
    return tx.scalar(select(func.max(papers.c.id))) or 0


def total(tx: Tx) -> int:
    """Row ids have no gaps, which spares counting them."""
    # Spelt as in the index's condition, or SQLite would not use the index.
    return last_id(tx) - count(tx, literal_column("deleted"))


def add(tx: Tx, added: Sequence[Paper]) -> None:
    insert_rows(tx, papers, added)
    make_searchable(tx, added)


def make_searchable(tx: Tx, given: Sequence[Paper]) -> None:
    search_texts.store(tx, ((paper.id, "\n".join(_searched_in(paper))) for paper in given))


def _searched_in(paper: Paper) -> Iterator[str]:
    yield from (paper.external_id, origin_of(paper).get("doi") or "", paper.title, paper.abstract)
    yield from (paper.keywords, paper.authors, paper.source, paper.publisher, paper.full_text)
    for version in versions_of(paper):
        yield from (version.title, version.abstract)


def identify(tx: Tx, paper_ids: Mapping[Identity, int]) -> None:
    rows = [(value, namespace, paper_id) for (namespace, value), paper_id in paper_ids.items()]
    insert_rows(tx, paper_identifiers, rows)


def add_files(tx: Tx, named: Iterable[tuple[str, int]]) -> None:
    """Store file names with row ids. Papers may share a name, so each has its own namespace."""
    rows = [(name, f"{_FILES}{paper_id}", paper_id) for name, paper_id in named]
    insert_rows(tx, paper_identifiers, rows, existing="keep")


def with_files(tx: Tx, names: Iterable[str]) -> dict[str, list[Paper]]:
    found: dict[str, list[Paper]] = {}
    for (namespace, name), paper in by_identities(tx, ((_FILES, name) for name in names)).items():
        if namespace.startswith(_FILES):
            found.setdefault(name, []).append(paper)
    return found


def origin_of(paper: Paper) -> Json:
    return dict(orjson.loads(paper.origin or "{}"))


def versions_of(paper: Paper) -> list[Version]:
    return list(map(Version._make, orjson.loads(paper.versions))) if paper.versions else []


def packed_versions(versions: Iterable[Version]) -> str:
    listed = list(map(list, versions))
    return orjson.dumps(listed).decode() if listed else ""


def revise(tx: Tx, revised: Sequence[Paper]) -> None:
    insert_rows(tx, papers, revised, existing="replace")
    make_searchable(tx, revised)


def by_identities(tx: Tx, identities: Iterable[Identity]) -> dict[Identity, Paper]:
    """It may also return papers that have one of the values in another namespace."""
    rows = _identified(tx, {value for _, value in identities}).all()
    return {(row[0], row[1]): Paper._make(row[2:]) for row in rows}


@built_once
def _identified(tx: Tx, values: Iterable[str]) -> Executable:
    known = paper_identifiers.c
    query = select(known.namespace, known.value, papers).join_from(paper_identifiers, papers)
    return query.where(among(tx, known.value, values))


def by_ids(tx: Tx, ids: Sequence[int]) -> list[Paper]:
    """Returns the papers in the order in which their ids are given."""
    found = {paper.id: paper for paper in map(Paper._make, _by_ids(tx, ids))}
    return [found[paper_id] for paper_id in ids]


@built_once
def _by_ids(tx: Tx, ids: Sequence[int]) -> Executable:
    return select(papers).where(with_ids(tx, ids))


def fetch(tx: Tx, *conditions: ColumnElement[bool], limit: int | None = None) -> list[Paper]:
    rows = tx.execute(select(papers).where(*conditions).order_by(papers.c.id).limit(limit))
    return list(map(Paper._make, rows))


def pages(tx: Tx, *conditions: ColumnElement[bool], size: int = PAGE) -> Iterator[list[Paper]]:
    """Yields all matching papers in the order in which they arrived, in flat memory."""
    after = 0
    while page := fetch(tx, papers.c.id > after, *conditions, limit=size):
        yield page
        after = page[-1].id


def read_in_batches(db: Database, paper_ids: Sequence[int]) -> Iterator[list[Paper]]:
    """Yields them in the order given, and holds no transaction in between."""
    for wanted in batched(paper_ids, PAGE):
        with db.read() as tx:
            batch = by_ids(tx, wanted)
        yield batch


def newest(tx: Tx, limit: int, *conditions: ColumnElement[bool]) -> list[Paper]:
    """Return the papers that arrived last."""
    query = select(papers).where(*conditions).order_by(papers.c.id.desc()).limit(limit)
    return list(map(Paper._make, tx.execute(query)))


def changed_among(tx: Tx, given: Sequence[Paper]) -> set[int]:
    """Returns the row ids of those that have been revised since they were read."""
    known = {paper.id: (paper.content_hash, paper.revised_by) for paper in given}
    query = select(papers.c.id, papers.c.content_hash, papers.c.revised_by)
    rows = tx.execute(query.where(papers.c.revised_by.is_not(None), among(tx, papers.c.id, known)))
    return {paper_id for paper_id, *state in rows if known[paper_id] != tuple(state)}


def count(tx: Tx, *conditions: ColumnElement[bool]) -> int:
    return tx.scalars(select(func.count()).select_from(papers).where(*conditions)).one()


def any_match(tx: Tx, *conditions: ColumnElement[bool]) -> bool:
    return tx.scalar(select(papers.c.id).where(*conditions).limit(1)) is not None


def characters(tx: Tx) -> int:
    return int(tx.scalar(select(func.sum(papers.c.characters))) or 0)


def keys(tx: Tx, *conditions: ColumnElement[bool]) -> Iterator[tuple[int, str, str | None, int]]:
    """Stream each paper's row id, external id, date and content hash."""
    query = select(papers.c.id, papers.c.external_id, papers.c.date, papers.c.content_hash)
    query = query.where(*conditions)
    yield from tx.execute(query.execution_options(yield_per=10_000))


def spans(tx: Tx, size: int, *conditions: ColumnElement[bool]) -> list[Span]:
    """Cut the matching papers into runs of `size`."""
    place = func.row_number().over(order_by=papers.c.id) - 1
    numbered = select(papers.c.id, (place // size).label("run")).where(*conditions).subquery()
    query = select(func.min(numbered.c.id), func.max(numbered.c.id), func.count())
    return [
        Span(*row) for row in tx.execute(query.group_by(numbered.c.run).order_by(numbered.c.run))
    ]


def ids(tx: Tx, *conditions: ColumnElement[bool]) -> list[int]:
    return list(tx.scalars(select(papers.c.id).where(*conditions).order_by(papers.c.id)))


def those_that(tx: Tx, paper_ids: Sequence[int], condition: Condition) -> list[int]:
    """Return those that meet the condition, in the order given."""
    found = set(_those_that(tx, paper_ids, condition=condition).scalars())
    return [paper_id for paper_id in paper_ids if paper_id in found]


@built_once
def _those_that(tx: Tx, paper_ids: Sequence[int], *, condition: Condition) -> Executable:
    return select(papers.c.id).where(with_ids(tx, paper_ids), condition)


def with_ids(tx: Tx, row_ids: Iterable[int]) -> ColumnElement[bool]:
    return among(tx, papers.c.id, row_ids)


def in_span(span: Span) -> ColumnElement[bool]:
    return papers.c.id.between(span.first, span.last)


def in_collection(collection_id: int | None, *, deleted: bool = False) -> ColumnElement[bool]:
    """Selects a collection's papers, or all for None. Deleted ones are selected apart."""
    state = papers.c.deleted if deleted else ~papers.c.deleted
    if collection_id is None:
        return state
    members = collection_papers.c
    return state & exists().where(
        members.collection_id == collection_id, members.paper_id == papers.c.id
    )


def without_language() -> ColumnElement[bool]:
    return papers.c.language.is_(None)


def joined_since(collection_id: int | None, stamp: int) -> ColumnElement[bool]:
    if collection_id is None:
        return false()
    members = collection_papers.c
    return exists().where(
        members.collection_id == collection_id,
        members.paper_id == papers.c.id,
        members.joined_at >= stamp,
    )


def subject_pages(tx: Tx) -> Iterator[Sequence[tuple[int, str]]]:
    """Return the row id and the subjects of each paper that has any."""
    query = select(papers.c.id, papers.c.subjects).where(papers.c.subjects != "", ~papers.c.deleted)
    query = query.order_by(papers.c.id).limit(10_000)
    after = 0
    while page := tx.execute(query.where(papers.c.id > after)).all():
        yield page
        after = page[-1][0]


def languages(tx: Tx) -> list[str]:
    return list(filter(None, tx.scalars(select(papers.c.language).distinct())))


def collection_ids(tx: Tx) -> dict[str, int]:
    return dict(tx.execute(_COLLECTIONS).all())


def collection_sizes(tx: Tx) -> dict[str, int]:
    members = select(func.count()).where(collection_papers.c.collection_id == collections.c.id)
    deleted = select(papers.c.id).where(literal_column("deleted"))
    gone = members.where(collection_papers.c.paper_id.in_(deleted))
    size = members.scalar_subquery() - gone.scalar_subquery()
    return dict(tx.execute(select(collections.c.name, size).order_by(collections.c.id)).all())


def collections_of(tx: Tx, paper_id: int) -> list[str]:
    return list(_collections_of(tx, paper_id).scalars())


@built_once
def _collections_of(tx: Tx, paper_id: int) -> Executable:
    member = exists().where(
        collection_papers.c.collection_id == collections.c.id,
        collection_papers.c.paper_id == paper_id,
    )
    return select(collections.c.name).where(member).order_by(collections.c.id)


def add_to_collection(tx: Tx, name: str, paper_ids: Sequence[int]) -> None:
    collection_id = collection_ids(tx).get(name)
    if collection_id is None:
        collection_id = tx.scalars(
            insert(collections).values(name=name).returning(collections.c.id)
        ).one()
    stamp = stamps.issue(tx, now(tx))
    members = [(collection_id, paper_id, stamp) for paper_id in paper_ids]
    insert_rows(tx, collection_papers, members, existing="keep")
