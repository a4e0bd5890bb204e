"""How often people agreed with the first tag of randomly drawn automatic papers."""

from kbq.catalog.schemes.scheme import Scheme
from kbq.db import decisions
from kbq.db.engine import Tx
from kbq.learning.policy.metrics import interval
from kbq.results.review import Audit


def audit_of(tx: Tx, scheme: Scheme) -> Audit | None:
    def first(tags: list[str]) -> list[str]:
        return scheme.heirs_of(tags[:1]) or tags[:1]

    history = decisions.history(tx, scheme.id)
    latest = {one.paper_id: one.categories for one in history}
    audited = {one.paper_id: one for one in history if one.audit and one.suggested}
    if not audited:
        return None
    right = sum(first(one.suggested) == first(latest[p]) for p, one in audited.items())
    return Audit(
        papers=len(audited), precision=right / len(audited), interval=interval(right, len(audited))
    )
