"""Chooses the papers for a review sheet."""

import random
from collections.abc import Iterator, Sequence

from kbq.catalog.models import encoders, registry, scoring
from kbq.catalog.models.documents import documents_of
from kbq.catalog.papers import collections
from kbq.catalog.papers.search import judged, with_status
from kbq.catalog.review.refs import Ref
from kbq.catalog.schemes.scheme import scheme_by_id
from kbq.catalog.tagging.verdicts import DELETED, Judge
from kbq.db import decisions, labels, papers
from kbq.db.engine import Database, Tx
from kbq.db.models import ModelRow, learnt_from
from kbq.db.papers import Condition, Paper
from kbq.errors import ConflictError
from kbq.learning.numeric.arrays import batches
from kbq.learning.policy.review_order import most_useful_first
from kbq.records import Evidence, Verdict

_CANDIDATES = 20_000  # a larger backlog is sampled
_ALTERNATIVES = 4
_LEAST_AUDIT = 5


def sheet(
    db: Database,
    scheme_name: str | None,
    collection: str | None,
    *,
    limit: int | None,
    audit: int | None,
    seed: int | None,
) -> list[dict[str, str]]:
    """`limit` papers that wait, then `audit` automatic ones: by default a tenth as many."""
    chance = random.Random(seed)
    with db.read() as tx:
        model = registry.choose(tx, scheme_name, None)
        judge = Judge.of(tx, scheme_by_id(tx, model.scheme_id))
        members = collections.require_papers(tx, collection)
        if not papers.any_match(tx, members, judged(judge)):
            raise ConflictError(
                f"No paper in {collections.phrase(collection)} is classified. Run `kbq classify`."
            )
        waiting = _waiting(tx, judge, members, limit, chance)
        size = max((limit or len(waiting)) // 10, _LEAST_AUDIT) if audit is None else audit
        # The model has seen the answers of the papers that it learnt from.
        automatic = members & with_status(judge, "automatic")
        unseen = automatic & ~learnt_from(model.id)
        audited = _sample(tx, unseen, size, chance)
    return [
        *_rows(db, judge, model, waiting, audit=False),
        *_rows(db, judge, model, audited, audit=True),
    ]


def _waiting(
    tx: Tx, judge: Judge, members: Condition, limit: int | None, chance: random.Random
) -> list[int]:
    """Reopened decisions come first, and papers that have a label from their file last."""
    in_review, decided = with_status(judge, "review"), decisions.decided(judge.scheme.id)
    labelled = labels.labelled(judge.scheme.id)
    groups = (
        in_review & decided,
        in_review & ~decided & ~labelled,
        with_status(judge, "abstained") & ~labelled,
        in_review & ~decided & labelled,
    )
    chosen: list[int] = []
    for group in groups:
        if limit is None or len(chosen) < limit:
            candidates = _sample(tx, members & group, limit and max(limit, _CANDIDATES), chance)
            rankings = []
            for part in batches(len(candidates)):
                verdicts = judge.verdicts(tx, papers.by_ids(tx, candidates[part]))
                rankings += [verdicts.get(one, DELETED).ranking for one in candidates[part]]
            chosen += [
                candidates[at]
                for at in most_useful_first(rankings, judge.policy, chance.getrandbits(32))
            ]
    return chosen[:limit]


def _sample(tx: Tx, among: Condition, size: int | None, chance: random.Random) -> list[int]:
    paper_ids = sorted(key[0] for key in papers.keys(tx, among))
    return chance.sample(paper_ids, len(paper_ids) if size is None else min(size, len(paper_ids)))


def _rows(
    db: Database, judge: Judge, model: ModelRow, paper_ids: Sequence[int], *, audit: bool
) -> Iterator[dict[str, str]]:
    for batch in encoders.read_in_batches(db, paper_ids):
        with db.read() as tx:
            verdicts = judge.verdicts(tx, batch)
            decided = decisions.latest(tx, judge.scheme.id, verdicts)
        batch = [paper for paper in batch if paper.id in verdicts]
        firsts = ["".join(verdicts[paper.id].tags[:1]) for paper in batch]
        found = scoring.explain(
            db, judge.scheme, model, documents_of(batch, model.data.fields), firsts
        )
        for paper, evidence in zip(batch, found, strict=True):
            last = decided[paper.id].id if paper.id in decided else 0
            ref = Ref.of(paper, model.id, last, audit=audit)
            yield _row(judge, paper, verdicts[paper.id], evidence) | {"ref": str(ref)}


def _row(judge: Judge, paper: Paper, verdict: Verdict, evidence: Evidence) -> dict[str, str]:
    scores = {one.category: f" ({one.score:.0%})" for one in verdict.ranking}

    def named(tag: str) -> str:
        return judge.scheme.category(tag).name + scores.get(tag, "")

    others = [one.category for one in verdict.ranking if one.category not in verdict.tags]
    return {
        "id": paper.external_id,
        "title": paper.title,
        "abstract": paper.abstract,
        "suggested": "|".join(verdict.tags),
        "names": " | ".join(map(named, verdict.tags)),
        "alternatives": " | ".join(f"{tag}: {named(tag)}" for tag in others[:_ALTERNATIVES]),
        "evidence": "; ".join(
            ", ".join(part) for part in (evidence.words, evidence.entities) if part
        ),
        "why": verdict.reason or "audit",
    }
