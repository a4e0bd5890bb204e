"""Which tags have left kbq, and what became of those that were written into a catalogue."""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Executable, Select, exists, func, insert, select, text

from kbq.db.engine import Tx, among, from_lines, insert_rows, lock_catalog
from kbq.db.papers import Condition
from kbq.db.schema import exported_tags, papers, tag_states, written_files, written_tags
from kbq.db.schema.library import CORRECTED
from kbq.db.statements import built_once
from kbq.records import RELEASED

NOT_BY_KBQ = -1  # the output of a heading that cataloguers gave, and then deleted
_written = written_tags.c
_CORRECTED = select(_written.paper_id).where(text(CORRECTED))


class Fate(StrEnum):
    """What is known of a written tag. The values are stored."""

    WRITTEN = "written"  # its record has not been seen since
    NOT_IMPORTED = "not imported"  # so it is written again
    MISSING = "missing"  # and nothing tells why
    SEEN = "seen"
    REMOVED = "removed"  # by a cataloguer
    WITHDRAWN = "withdrawn"  # by kbq, in a file that may not have been imported yet
    GONE = "gone"  # at kbq's wish, or in favour of a cataloguer's own heading
    RESTORED = "restored"  # after it had gone, so perhaps by a person


class WrittenTag(NamedTuple):
    """A row of `written_tags`."""

    scheme_id: int
    paper_id: int
    catalogue: str
    category: str
    field: str
    fate: str
    output: int = 0  # the file that it last went out in
    revision: str = ""  # of its record, when it was written or last seen
    arrived: bool = False
    same_revision: bool = False  # when it arrived or was last missed, as when it was written
    after_decision: int = 0  # the last row of the paper's story when it was found to be gone
    was_marked: bool = False  # its record had its 883 already, left from a deleted heading


class Arrivals(NamedTuple):
    """What has been seen of one output file's tags."""

    tags: int
    looked_for: int
    arrived: int
    arrived_with_same_revision: int


def store(tx: Tx, tags: Sequence[WrittenTag]) -> None:
    rows = {tag[:4]: tuple(tag._replace(fate=str(tag.fate))) for tag in tags}
    insert_rows(tx, written_tags, list(rows.values()), existing="replace")


def of_papers(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> dict[int, list[WrittenTag]]:
    found: dict[int, list[WrittenTag]] = {}
    for tag in _fetch(tx, _written.scheme_id == scheme_id, among(tx, _written.paper_id, paper_ids)):
        found.setdefault(tag.paper_id, []).append(tag)
    return found


def corrected(tx: Tx, scheme_id: int, paper_ids: Iterable[int] | None = None) -> set[int]:
    """Return the papers of which a tag was removed or is missing."""
    if paper_ids is None:
        return set(tx.scalars(_CORRECTED.where(_written.scheme_id == scheme_id)))
    return set(_corrected_among(tx, scheme_id, paper_ids).scalars())


@built_once
def _corrected_among(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> Executable:
    return _CORRECTED.where(
        _written.scheme_id == scheme_id, among(tx, _written.paper_id, paper_ids)
    )


def not_arrived(tx: Tx) -> list[WrittenTag]:
    """Returns the tags that were looked for in their record, and have never been seen there."""
    return _fetch(tx, _written.fate.in_((Fate.NOT_IMPORTED, Fate.MISSING)), ~_written.arrived)


def arrivals(tx: Tx, outputs: Iterable[int]) -> dict[int, Arrivals]:
    query = select(
        _written.output,
        func.count(),
        func.count().filter(_written.fate != Fate.WRITTEN),
        func.count().filter(_written.arrived),
        func.count().filter(_written.arrived & _written.same_revision),
    )
    query = query.where(among(tx, _written.output, outputs)).group_by(_written.output)
    return {output: Arrivals(*counts) for output, *counts in tx.execute(query)}


def last_output(tx: Tx) -> int:
    return max(tx.scalar(select(func.max(_written.output))) or 0, 0)


def any_stored(tx: Tx) -> bool:
    return tx.scalar(select(_written.output).limit(1)) is not None


def note_files(tx: Tx, digests: Iterable[str]) -> None:
    insert_rows(tx, written_files, [(digest,) for digest in set(digests)], existing="keep")


def has_file(tx: Tx, digest: str) -> bool:
    return tx.execute(select(written_files).filter_by(digest=digest)).first() is not None


def any_unexported(tx: Tx, scheme_id: int, among_papers: Condition) -> bool:
    return tx.execute(_unexported(scheme_id, among_papers).limit(1)).first() is not None


def note_exported(tx: Tx, scheme_id: int, among_papers: Condition) -> None:
    """The present tags of these papers are about to go out in a list, to who knows where."""
    lock_catalog(tx)
    present = _unexported(scheme_id, among_papers)
    tx.execute(insert(exported_tags).from_select(list(exported_tags.c), present))


def _unexported(scheme_id: int, among_papers: Condition) -> Select[*tuple[Any, ...]]:
    state, noted = tag_states.c, exported_tags.c
    is_noted = exists().where(
        noted.scheme_id == scheme_id,
        noted.paper_id == state.paper_id,
        noted.changed_at == state.changed_at,
    )
    return select(state.scheme_id, state.paper_id, state.changed_at, state.tags).where(
        state.scheme_id == scheme_id,
        state.status.in_(RELEASED),
        state.paper_id.in_(select(papers.c.id).where(among_papers)),
        ~is_noted,
    )


def exported(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> dict[int, set[str]]:
    """Returns for each paper every tag that has gone out in a list."""
    noted = exported_tags.c
    query = select(noted.paper_id, noted.tags).where(
        noted.scheme_id == scheme_id, among(tx, noted.paper_id, paper_ids)
    )
    found: dict[int, set[str]] = {}
    for paper_id, tags in tx.execute(query):
        found.setdefault(paper_id, set()).update(from_lines(tags))
    return found


def _fetch(tx: Tx, *conditions: ColumnElement[bool]) -> list[WrittenTag]:
    query = select(written_tags).where(*conditions).order_by(_written.paper_id, _written.category)
    return list(map(WrittenTag._make, tx.execute(query)))
