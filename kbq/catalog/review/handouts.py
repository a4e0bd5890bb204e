"""Hands papers to a reviewer with all that a decision needs: in a sheet, or one at a time."""

import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from kbq.catalog.models import registry, scoring
from kbq.catalog.models.documents import documents_of
from kbq.catalog.papers import collections, search
from kbq.catalog.review import queue
from kbq.catalog.review.deciding import Ref
from kbq.catalog.review.queue import LEAST_AUDIT, WAITING_PER_AUDIT, Backlog
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, leases, papers
from kbq.db.engine import Database, Tx, lock_catalog
from kbq.db.leases import Lease
from kbq.db.models import ModelRow
from kbq.db.papers import Paper, read_in_batches
from kbq.errors import ConflictError, KbqError
from kbq.records import UNCLASSIFIED, Evidence, Verdict
from kbq.results.review import Candidate, LastDecision, ReservedPaper, Turn

_LEAST_ALTERNATIVES = 3
_BROADER_TERMS = 3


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

    They are reserved for the reviewer, if there is one, unless the block fails.
    """
    generator = random.Random(seed)
    with db.read() as tx:
        model = registry.choose(tx, scheme_name, None)
        judge = Judge.for_model(tx, model)
        members = collections.require_papers(tx, collection)
        if not papers.any_match(tx, members, judge.judged):
            raise ConflictError(
                f"No paper in {collections.phrase(collection)} is classified. Run `kbq classify`."
            )
        backlog = Backlog(judge, members & queue.free_for_sheet(tx, model.scheme_id, reviewer))
        waiting = backlog.in_order(tx, limit, generator)
        if audit is None:
            audit = max((limit or len(waiting)) // WAITING_PER_AUDIT, LEAST_AUDIT)
        audited = backlog.drawn_for_audit(tx, audit, generator)
    with ExitStack() as reservation:
        if reviewer:
            waiting, audited = reservation.enter_context(
                _reserved(db, backlog, reviewer, waiting, limit, audited)
            )
        rows = [
            *_rows(db, judge, model, waiting[:limit], audit=False),
            *_rows(db, judge, model, audited, audit=True),
        ]
        yield [row | {"reviewer": reviewer or ""} for row in rows]


@contextmanager
def _reserved(
    db: Database,
    backlog: Backlog,
    reviewer: str,
    in_order: list[int],
    limit: int | None,
    audited: list[int],
) -> Iterator[tuple[list[int], list[int]]]:
    """Reserves those that nobody has taken or decided while they were being ordered.

    If the block fails, each paper is reserved as it was before.
    """
    scheme_id, waiting = backlog.judge.scheme.id, list[int]()
    with db.write() as tx:
        lock_catalog(tx)
        held = leases.held_by(reviewer, on_sheet=True)
        theirs = leases.leased(scheme_id, leases.running(tx), held)
        in_order = list(dict.fromkeys([*queue.those_that(tx, in_order, theirs), *in_order]))
        while in_order and (missing := (limit or len(waiting) + len(in_order)) - len(waiting)):
            waiting += queue.those_that(tx, in_order[:missing], backlog.waiting)
            del in_order[:missing]
        audited = queue.those_that(tx, audited, backlog.auditable)
        audit_by_paper = dict.fromkeys(waiting, False) | dict.fromkeys(audited, True)
        earlier = leases.of_each(tx, scheme_id, audit_by_paper)
        reserved = queue.reserve_sheet(tx, scheme_id, audit_by_paper, reviewer)
    try:
        yield waiting, audited
    except BaseException:
        with db.write() as tx:
            queue.restore(tx, scheme_id, reserved, earlier)
        raise


def _rows(
    db: Database, judge: Judge, model: ModelRow, paper_ids: Sequence[int], *, audit: bool
) -> Iterator[dict[str, str]]:
    for batch in read_in_batches(db, paper_ids):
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
    scores = {suggested.category: f" ({suggested.score:.0%})" for suggested in verdict.ranking}

    def named(tag: str) -> str:
        return judge.scheme.category(tag).name + scores.get(tag, "")

    def identified(tag: str) -> str:
        return named(tag) if judge.scheme.category(tag).name == tag else f"{tag}: {named(tag)}"

    others = [tag for tag in scores if tag not in verdict.tags]
    numbered = enumerate(others[: judge.scheme.policy.alternatives], len(verdict.tags) + 1)
    similar = ", ".join(f'"{like.title or like.id}"' for like in evidence.papers)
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
        "names": " | ".join(
            f"#{number} {named(tag)}" for number, tag in enumerate(verdict.tags, 1)
        ),
        "alternatives": " | ".join(f"#{number} {identified(tag)}" for number, tag in numbered),
        "evidence": "; ".join(filter(None, grounds)),
        "record_subjects": " | ".join(search.subjects_from_people(paper)),
        "why": verdict.reason or "audit",
    }


def turn(
    db: Database,
    judge: Judge,
    collection: str | None,
    reviewer: str,
    *,
    identifier: str | None,
    audit: bool,
    skipped: bool,
) -> Turn:
    with db.read() as tx:
        backlog = Backlog(judge, collections.members(tx, collection))
        chosen = search.find(tx, identifier) if identifier else None
    scheme, model_id = judge.scheme, judge.model.id if judge.model else None
    order = queue.order_for(db, scheme.id, scheme.version, model_id, collection)
    if chosen is None:
        lease = queue.reserve_next(db, backlog, order, reviewer, audit=audit, skipped=skipped)
    elif chosen.deleted:
        raise ConflictError(f"{chosen.external_id} was deleted at its source.")
    else:
        with db.write() as tx:
            lease = queue.reserve_chosen(tx, scheme.id, chosen, reviewer)
    reserved = _reserved_paper(db, judge, lease) if lease else None
    with db.read() as tx:
        result = Turn(
            scheme=scheme.name,
            tagging=scheme.tagging,
            language=scheme.language,
            model=model_id,
            reserved=reserved,
            waiting=len(order.waiting),
            last=_last_decision(tx, scheme, reviewer),
        )
        if reserved:
            return result
        due, running = leases.of_papers(backlog.waiting, backlog.auditable), leases.running(tx)
        return replace(
            result,
            skipped=leases.count(tx, scheme.id, ~running, leases.skipped_by(reviewer), due),
            with_others=leases.count(tx, scheme.id, running, due),
            can_audit=bool(order.audit),
            unclassified=papers.any_match(tx, backlog.members, ~judge.judged),
        )


def candidate(scheme: Scheme, tag: str) -> Candidate:
    category = scheme.category(tag)
    return Candidate(
        id=category.id,
        name=category.name,
        notation=category.notation,
        description=category.description,
        broader=[scheme.category(above).name for above in scheme.ancestors(tag)[:_BROADER_TERMS]],
    )


def _reserved_paper(db: Database, judge: Judge, lease: Lease) -> ReservedPaper:
    scheme, model = judge.scheme, judge.model
    with db.read() as tx:
        (paper,) = papers.by_ids(tx, [lease.paper_id])
        details = search.details(tx, judge, paper)
        verdict = judge.verdicts(tx, [paper]).get(paper.id, UNCLASSIFIED)
        story = decisions.story(tx, scheme.id, paper.id)
        if story and (story[-1].kind, story[-1].decided_by) == (decisions.UNDO, lease.holder):
            accepted = scheme.successors_of(
                story[-1].categories
            )  # they usually want to mend a part
        elif lease.audit:
            accepted = list(dict.fromkeys([*verdict.tags, *details.labels]))
        else:
            accepted = details.labels or verdict.tags  # so that haste loses none of the record's
        scores = {suggested.category: suggested.score for suggested in verdict.ranking}
        if not scheme.policy.has_primary:
            accepted = sorted(accepted, key=lambda tag: -scores.get(tag, 0))
        tags = list(dict.fromkeys([*accepted, *verdict.tags, *details.labels]))
        others = [tag for tag in scores if tag not in tags]
        room = 1 + scheme.policy.alternatives  # at most nine, since each has a digit's key
        tags += others[: max(room - len(tags), _LEAST_ALTERNATIVES)]
        candidates = [candidate(scheme, tag) for tag in tags]
    evidence, warnings = [Evidence([], [], [])] * len(tags), []
    if model and verdict.ranking:
        document = documents_of([paper], model.data.read_fields).take([0] * len(tags))
        try:
            evidence = scoring.explain(db, scheme, model, document, tags)
        except KbqError as error:
            warnings = [str(error)]
    ref = Ref.of(paper, model.id if model else 0, story[-1].id if story else 0, audit=lease.audit)
    return ReservedPaper(
        paper=details,
        ref=str(ref),
        audit=lease.audit,
        until=lease.expires_at,
        accepted=accepted,
        candidates=[
            replace(offered, score=scores.get(offered.id), evidence=found)
            for offered, found in zip(candidates, evidence, strict=True)
        ],
        warnings=warnings,
    )


def _last_decision(tx: Tx, scheme: Scheme, reviewer: str) -> LastDecision | None:
    """Returns the reviewer's last decision, if they can undo it."""
    if (last := decisions.last_by(tx, scheme.id, reviewer)) is None:
        return None
    is_replaced = decisions.standing(decisions.story(tx, scheme.id, last.paper_id)) != last
    if is_replaced or queue.with_a_colleague(tx, scheme.id, last.paper_id, reviewer):
        return None
    (paper,) = papers.by_ids(tx, [last.paper_id])
    names = [scheme.category(tag).name for tag in last.categories]
    return LastDecision(decision=last.id, paper=paper.external_id, title=paper.title, names=names)
