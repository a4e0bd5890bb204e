"""What people decided. Rows are only ever added: a paper's last decision not undone counts."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import orjson
from sqlalchemy import ColumnElement, Executable, exists, func, insert, select

from kbq.db.engine import Tx, among, now
from kbq.db.schema import decisions, papers
from kbq.db.statements import built_once
from kbq.records import Json
from kbq.results.papers import LoggedDecision, PastDecision

# A conflict is a decision that was refused, since someone had decided otherwise.
DECISION, UNDO, CONFLICT = "decision", "undo", "conflict"

_undos = decisions.alias("undos")
UNDONE = exists().where(
    _undos.c.paper_id == decisions.c.paper_id, _undos.c.undoes == decisions.c.id
)
_IN_FORCE = (decisions.c.kind == DECISION) & ~UNDONE
_INSERT = insert(decisions)


class Decision(NamedTuple):
    id: int
    paper_id: int
    scheme_id: int
    categories: list[str]
    suggested: list[str]
    model_id: int | None
    audit: bool
    decided_by: str
    decided_at: datetime
    kind: str = DECISION
    undoes: int | None = None
    codes: str = ""  # JSON or empty
    subjects: str = ""  # likewise

    @property
    def judged_subjects(self) -> dict[str, str]:
        """By the key of each subject that cataloguers had given, this is the tag that it had."""
        return dict(orjson.loads(self.subjects or "{}"))

    @property
    def stated_codes(self) -> dict[str, str]:
        """By tag, these are the subfields that the reviewer gave its subdivisions."""
        return dict(orjson.loads(self.codes or "{}"))

    def shown(self, *, undone: bool) -> PastDecision:
        return PastDecision(
            decision=self.id,
            kind=self.kind,
            undone=undone,
            categories=self.categories,
            suggested=self.suggested,
            model=self.model_id,
            audit=self.audit,
            decided_by=self.decided_by,
            decided_at=self.decided_at,
        )


def add(tx: Tx, scheme_id: int, made: Sequence[Json]) -> None:
    if made:
        shared = {"scheme_id": scheme_id, "decided_at": now(tx)}
        tx.execute(_INSERT, [shared | row for row in made])


def story(tx: Tx, scheme_id: int, paper_id: int) -> list[Decision]:
    """Return the paper's rows of every kind, oldest first."""
    return list(map(Decision._make, _stories(tx, scheme_id, [paper_id])))


def history(tx: Tx, scheme_id: int, paper_ids: Iterable[int] | None = None) -> list[Decision]:
    """Return the decisions that were not undone, oldest first."""
    if paper_ids is None:
        return _fetch(tx, scheme_id, _IN_FORCE)
    return _in_force(list(map(Decision._make, _stories(tx, scheme_id, paper_ids))))


@built_once
def _stories(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> Executable:
    return _rows(scheme_id, among(tx, decisions.c.paper_id, paper_ids))


def latest(tx: Tx, scheme_id: int, paper_ids: Iterable[int] | None = None) -> dict[int, Decision]:
    return {decision.paper_id: decision for decision in history(tx, scheme_id, paper_ids)}


def last_rows(tx: Tx, scheme_id: int, paper_ids: Iterable[int]) -> dict[int, int]:
    """Returns the id of each paper's last row of any kind."""
    return {row.paper_id: row.id for row in _stories(tx, scheme_id, paper_ids)}


def last_id(tx: Tx) -> int:
    return tx.scalar(select(func.max(decisions.c.id))) or 0


def undone_since(tx: Tx, scheme_id: int, decision_id: int) -> list[int]:
    """Returns the papers that have lost a decision which stood when this one was the last."""
    undos = (decisions.c.id > decision_id) & (decisions.c.undoes <= decision_id)
    return [undo.paper_id for undo in _fetch(tx, scheme_id, undos)]


def last_by(tx: Tx, scheme_id: int, reviewer: str) -> Decision | None:
    row = _last_by(tx, scheme_id, reviewer).first()
    return Decision._make(row) if row else None


@built_once
def _last_by(tx: Tx, scheme_id: int, reviewer: str) -> Executable:
    theirs = select(decisions).where(
        decisions.c.scheme_id == scheme_id, decisions.c.decided_by == reviewer, _IN_FORCE
    )
    return theirs.order_by(decisions.c.id.desc()).limit(1)


def standing(rows: Sequence[Decision]) -> Decision | None:
    """Return the decision that counts after these rows of a paper's story."""
    return next(reversed(_in_force(rows)), None)


def _in_force(rows: Sequence[Decision]) -> list[Decision]:
    undone = {row.undoes for row in rows}
    return [row for row in rows if row.kind == DECISION and row.id not in undone]


def decided(scheme_id: int) -> ColumnElement[bool]:
    return exists().where(
        decisions.c.scheme_id == scheme_id, decisions.c.paper_id == papers.c.id, _IN_FORCE
    )


def _fetch(tx: Tx, scheme_id: int, *conditions: ColumnElement[bool]) -> list[Decision]:
    return list(map(Decision._make, tx.execute(_rows(scheme_id, *conditions))))


def _rows(scheme_id: int, *conditions: ColumnElement[bool]) -> Executable:
    query = select(decisions).where(decisions.c.scheme_id == scheme_id, *conditions)
    return query.order_by(decisions.c.id)


def log_after(tx: Tx, scheme_id: int, decision_id: int, limit: int | None) -> list[LoggedDecision]:
    """Returns a scheme's decisions in the order in which they were made."""
    query = (
        select(decisions, papers.c.external_id, UNDONE.label("undone"))
        .join(papers, papers.c.id == decisions.c.paper_id)
        .where(decisions.c.scheme_id == scheme_id, decisions.c.id > decision_id)
    )
    return [
        LoggedDecision(**vars(Decision._make(row).shown(undone=undone)), paper=paper)
        for *row, paper, undone in tx.execute(query.order_by(decisions.c.id).limit(limit))
    ]
