"""Chooses the papers for a review sheet, and makes its rows."""

import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager

from kbq.catalog.models import encoders, registry, scoring
from kbq.catalog.models.documents import documents_of
from kbq.catalog.papers import collections
from kbq.catalog.papers.search import judged
from kbq.catalog.review import lending
from kbq.catalog.review.queue import LEAST_AUDIT, WAITING_PER_AUDIT, Backlog
from kbq.catalog.review.refs import Ref
from kbq.catalog.schemes.scheme import scheme_by_id
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, leases, papers
from kbq.db.engine import Database, lock_catalog
from kbq.db.models import ModelRow
from kbq.db.papers import Paper
from kbq.errors import ConflictError
from kbq.records import Evidence, Verdict

_ALTERNATIVES = {"primary": 4, "equal": 8}


@contextmanager
def sheet(
    db: Database,
    scheme_name: str | None,
    collection: str | None,
    *,
    reviewer: str | None,
    limit: int | None,
    audit: int | None,
    seed: int | None,
) -> Iterator[list[dict[str, str]]]:
    """`limit` papers that wait, then `audit` automatic ones: by default a tenth as many.

    They are lent to the reviewer, if there is one, unless the block fails.
    """
    chance = random.Random(seed)
    with db.read() as tx:
        model = registry.choose(tx, scheme_name, None)
        judge = Judge.of(tx, scheme_by_id(tx, model.scheme_id))
        members = collections.require_papers(tx, collection)
        if not papers.any_match(tx, members, judged(judge)):
            raise ConflictError(
                f"No paper in {collections.phrase(collection)} is classified. Run `kbq classify`."
            )
        backlog = Backlog(judge, members & lending.free_for_sheet(tx, model.scheme_id, reviewer))
        waiting = backlog.in_order(tx, limit, chance)
        if audit is None:
            audit = max((limit or len(waiting)) // WAITING_PER_AUDIT, LEAST_AUDIT)
        audited = backlog.drawn_for_audit(tx, audit, chance)
    with ExitStack() as loan:
        if reviewer:
            waiting, audited = loan.enter_context(
                _lent(db, backlog, reviewer, waiting, limit, audited)
            )
        rows = [
            *_rows(db, judge, model, waiting[:limit], audit=False),
            *_rows(db, judge, model, audited, audit=True),
        ]
        yield [row | {"reviewer": reviewer or ""} for row in rows]


@contextmanager
def _lent(
    db: Database,
    backlog: Backlog,
    reviewer: str,
    in_order: list[int],
    limit: int | None,
    audited: list[int],
) -> Iterator[tuple[list[int], list[int]]]:
    """Lends those that nobody has taken or decided while they were being ordered.

    If the block fails, each paper is reserved as it was before.
    """
    scheme_id, waiting = backlog.judge.scheme.id, list[int]()
    with db.write() as tx:
        lock_catalog(tx)
        held = leases.held_by(reviewer, on_sheet=True)
        theirs = leases.leased(scheme_id, leases.running(tx), held)
        in_order = list(dict.fromkeys([*lending.those_that(tx, in_order, theirs), *in_order]))
        while in_order and (missing := (limit or len(waiting) + len(in_order)) - len(waiting)):
            waiting += lending.those_that(tx, in_order[:missing], backlog.waiting)
            del in_order[:missing]
        audited = lending.those_that(tx, audited, backlog.auditable)
        audit_by_paper = dict.fromkeys(waiting, False) | dict.fromkeys(audited, True)
        earlier = leases.of_each(tx, scheme_id, audit_by_paper)
        lent = lending.lend_sheet(tx, scheme_id, audit_by_paper, reviewer)
    try:
        yield waiting, audited
    except BaseException:
        with db.write() as tx:
            lending.restore(tx, scheme_id, lent, earlier)
        raise


def _rows(
    db: Database, judge: Judge, model: ModelRow, paper_ids: Sequence[int], *, audit: bool
) -> Iterator[dict[str, str]]:
    for batch in encoders.read_in_batches(db, paper_ids):
        with db.read() as tx:
            verdicts = judge.verdicts(tx, batch)
            seen = decisions.last_rows(tx, judge.scheme.id, verdicts)
        batch = [paper for paper in batch if paper.id in verdicts]
        firsts = ["".join(verdicts[paper.id].tags[:1]) for paper in batch]
        found = scoring.explain(
            db, judge.scheme, model, documents_of(batch, model.data.read_fields), firsts
        )
        for paper, evidence in zip(batch, found, strict=True):
            ref = Ref.of(paper, model.id, seen.get(paper.id, 0), audit=audit)
            yield _row(judge, paper, verdicts[paper.id], evidence) | {"ref": str(ref)}


def _row(judge: Judge, paper: Paper, verdict: Verdict, evidence: Evidence) -> dict[str, str]:
    scores = {one.category: f" ({one.score:.0%})" for one in verdict.ranking}

    def named(tag: str) -> str:
        return judge.scheme.category(tag).name + scores.get(tag, "")

    others = [one.category for one in verdict.ranking if one.category not in verdict.tags]
    numbered = enumerate(others[: _ALTERNATIVES[judge.scheme.tagging]], len(verdict.tags) + 1)
    similar = ", ".join(f'"{one.title or one.id}"' for one in evidence.papers)
    grounds = (
        ", ".join(evidence.words),
        ", ".join(evidence.entities),
        similar and f"like {similar}",
    )
    return {
        "id": paper.external_id,
        "title": paper.title,
        "abstract": paper.abstract,
        "suggested": "|".join(verdict.tags),
        "names": " | ".join(f"#{n} {named(tag)}" for n, tag in enumerate(verdict.tags, 1)),
        "alternatives": " | ".join(f"#{n} {tag}: {named(tag)}" for n, tag in numbered),
        "evidence": "; ".join(filter(None, grounds)),
        "why": verdict.reason or "audit",
    }
