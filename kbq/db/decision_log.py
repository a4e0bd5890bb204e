"""A scheme's decisions in the order in which they were made, for a program that follows them."""

from sqlalchemy import select

from kbq.db.decisions import UNDONE
from kbq.db.engine import Tx
from kbq.db.schema import decisions, papers
from kbq.results.papers import LoggedDecision


def after(tx: Tx, scheme_id: int, decision_id: int, limit: int | None) -> list[LoggedDecision]:
    query = (
        select(decisions, papers.c.external_id, UNDONE.label("undone"))
        .join(papers, papers.c.id == decisions.c.paper_id)
        .where(decisions.c.scheme_id == scheme_id, decisions.c.id > decision_id)
    )
    return [
        LoggedDecision(
            decision=row.id,
            kind=row.kind,
            undone=row.undone,
            paper=row.external_id,
            categories=row.categories,
            suggested=row.suggested,
            model=row.model_id,
            audit=row.audit,
            decided_by=row.decided_by,
            decided_at=row.decided_at,
        )
        for row in tx.execute(query.order_by(decisions.c.id).limit(limit))
    ]
