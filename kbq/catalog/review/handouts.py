"""Hands papers to a reviewer with all that a decision needs: in a sheet, or one at a time."""

import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from kbq.catalog.models import registry, scoring
from kbq.catalog.models.documents import documents_of, unjudged_tags
from kbq.catalog.papers import collections, search
from kbq.catalog.review import queue
from kbq.catalog.review.deciding import Ref
from kbq.catalog.review.doubts import in_words
from kbq.catalog.review.queue import LEAST_AUDIT, WAITING_PER_AUDIT, Backlog, Doubts
from kbq.catalog.schemes.scheme import Scheme, choose_scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging.verdicts import Judge, Judges
from kbq.db import decisions, leases, papers
from kbq.db import doubts as stored_doubts
from kbq.db.doubts import StoredDoubt
from kbq.db.engine import Database, Tx, lock_catalog
from kbq.db.leases import Lease
from kbq.db.papers import Paper, read_in_batches
from kbq.errors import ConflictError, KbqError
from kbq.records import Evidence, Verdict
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
    doubts: bool,
) -> Iterator[list[dict[str, str]]]:
    """`limit` papers that wait, then `audit` automatic ones: by default a tenth as many.

    They are reserved for the reviewer, if there is one, unless the block fails.
    """
    generator = random.Random(seed)
    with db.read() as tx:
        if doubts:  # they need no model
            judge = Judge.of(tx, choose_scheme(tx, scheme_name))
        else:
            judge = Judge.for_model(tx, registry.choose(tx, scheme_name, None))
        members = collections.require_papers(tx, collection)
        if not (doubts or papers.any_match(tx, members, judge.judged)):
            raise ConflictError(
                f"No paper in {collections.phrase(collection)} is classified. Run `kbq classify`."
            )
        free = members & queue.free_for_sheet(tx, judge.scheme.id, reviewer)
        backlog = Doubts(judge, free) if doubts else Backlog(judge, free)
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
            *_rows(db, judge, waiting[:limit], audit=False),
            *_rows(db, judge, audited, audit=True),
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
        in_order = list(dict.fromkeys([*papers.those_that(tx, in_order, theirs), *in_order]))
        while in_order and (missing := (limit or len(waiting) + len(in_order)) - len(waiting)):
            waiting += papers.those_that(tx, in_order[:missing], backlog.waiting)
            del in_order[:missing]
        audited = papers.those_that(tx, audited, backlog.auditable)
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
    db: Database, judge: Judge, paper_ids: Sequence[int], *, audit: bool
) -> Iterator[dict[str, str]]:
    scheme, model = judge.scheme, judge.model
    for batch in read_in_batches(db, paper_ids):
        with db.read() as tx:
            verdicts = judge.verdicts(tx, batch)
            seen = decisions.last_rows(tx, scheme.id, verdicts)
            doubts = stored_doubts.of_papers(tx, scheme.id, verdicts)
        for paper in (paper for paper in batch if paper.id in doubts):
            verdicts[paper.id] = _in_doubt(scheme, paper, verdicts[paper.id], doubts[paper.id])
        batch = [paper for paper in batch if paper.id in verdicts]
        # The model has learnt a doubted record's own subjects, so it would only vouch for them.
        firsts = [
            "".join(
                [*(doubts[paper.id].missing if paper.id in doubts else verdicts[paper.id].tags)][:1]
            )
            for paper in batch
        ]
        found = [Evidence([], [], [])] * len(batch)
        if model:
            documents = documents_of(db, batch, model.data.read_fields)
            found = scoring.explain(db, scheme, model, documents, firsts)
        for paper, evidence in zip(batch, found, strict=True):
            doubt, model_id = doubts.get(paper.id), model.id if model else 0
            ref = Ref.of(paper, model_id, seen.get(paper.id, 0), audit=audit, doubted=bool(doubt))
            yield _row(judge, paper, verdicts[paper.id], evidence, doubt) | {"ref": str(ref)}


def _in_doubt(scheme: Scheme, paper: Paper, verdict: Verdict, doubt: StoredDoubt) -> Verdict:
    """All that the record has stays suggested, so that a hasty yes rejects none of it."""
    own = sorted(unjudged_tags(paper, SubjectMatcher(scheme), verdict.tags))
    tags = list(dict.fromkeys([*verdict.tags, *own, *doubt.missing]))
    return verdict._replace(tags=tags, ranking=[], reason=in_words(scheme, doubt))


def _row(
    judge: Judge, paper: Paper, verdict: Verdict, evidence: Evidence, doubt: StoredDoubt | None
) -> dict[str, str]:
    scores = {suggested.category: f" ({suggested.score:.0%})" for suggested in verdict.ranking}

    def named(tag: str) -> str:
        return judge.scheme.category(tag).name + scores.get(tag, "")

    def identified(tag: str) -> str:
        return named(tag) if judge.scheme.category(tag).name == tag else f"{tag}: {named(tag)}"

    others = [tag for tag in (doubt.alternatives if doubt else scores) if tag not in verdict.tags]
    numbered = enumerate(others[: judge.scheme.policy.alternatives], len(verdict.tags) + 1)
    similar = ", ".join(f'"{like.title or like.id}"' for like in evidence.papers)
    grounds = (
        ", ".join(evidence.words),
        ", ".join(evidence.entities),
        *evidence.details[:1],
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
        "record_subjects": " | ".join(
            text for text in search.subjects_from_people(paper) if text not in search.codes(paper)
        ),
        "why": verdict.reason or "audit",
    }


def turn(
    db: Database,
    judges: Judges,
    scheme_name: str | None,
    collection: str | None,
    reviewer: str,
    *,
    identifier: str | None,
    audit: bool,
    skipped: bool,
    doubts: bool,
) -> Turn:
    with db.read() as tx:
        judge = judges.of(tx, scheme_name)
        collection_id = None if collection is None else collections.id_of(tx, collection)
        doubt_search = doubts and stored_doubts.last_search(tx, judge.scheme.id)
        chosen = search.find(tx, identifier) if identifier else None
    scheme, model_id = judge.scheme, judge.model.id if judge.model else None
    backlog = (Doubts if doubts else Backlog)(judge, papers.in_collection(collection_id))
    order = queue.order_for(db, backlog, collection_id, doubt_search)
    if chosen is None:
        lease = queue.reserve_next(db, backlog, order, reviewer, audit=audit, skipped=skipped)
    elif chosen.deleted:
        raise ConflictError(f"{chosen.external_id} was deleted at its source.")
    else:
        with db.write() as tx:
            lease = queue.reserve_chosen(tx, scheme.id, chosen, reviewer)
    with db.snapshot() as frozen, frozen.read() as tx:
        reserved = _reserved_paper(frozen, judge, lease) if lease else None
        result = Turn(
            scheme=scheme.name,
            tagging=scheme.tagging,
            language=scheme.language,
            model=model_id,
            reserved=reserved,
            waiting=len(order.waiting),
            last=_last_decision(tx, scheme, reviewer),
            has_doubts=stored_doubts.any_open(tx, scheme.id, order.members),
        )
        if reserved:
            return result
        due, running = order.is_due, leases.running(tx)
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
        details, verdict = search.details(tx, judge, paper)
        if doubt := stored_doubts.of_papers(tx, scheme.id, [paper.id]).get(paper.id):
            verdict = _in_doubt(scheme, paper, verdict, doubt)
            details = replace(details, reason=verdict.reason)
        story = details.story
        if story and (story[-1].kind, story[-1].decided_by) == (decisions.UNDO, lease.holder):
            accepted = scheme.successors_of(
                story[-1].categories
            )  # they usually want to mend a part
        elif doubt:
            accepted = [tag for tag in verdict.tags if tag not in doubt.missing]
        elif lease.audit:
            accepted = list(dict.fromkeys([*verdict.tags, *details.labels]))
        else:
            accepted = details.labels or verdict.tags  # so that haste loses none of the record's
        scores = {suggested.category: suggested.score for suggested in verdict.ranking}
        if not scheme.policy.has_primary:
            accepted = sorted(accepted, key=lambda tag: -scores.get(tag, 0))
        tags = list(dict.fromkeys([*accepted, *verdict.tags, *details.labels]))
        others = [tag for tag in (doubt.alternatives if doubt else scores) if tag not in tags]
        room = 1 + scheme.policy.alternatives  # at most nine, since each has a digit's key
        tags += others[: max(room - len(tags), _LEAST_ALTERNATIVES)]
        candidates = [candidate(scheme, tag) for tag in tags]
    evidence, warnings = [Evidence([], [], [])] * len(tags), []
    if model and (verdict.ranking or doubt):
        document = documents_of(db, [paper], model.data.read_fields).take([0] * len(tags))
        try:
            evidence = scoring.explain(db, scheme, model, document, tags)
        except KbqError as error:
            warnings = [str(error)]
    seen = model.id if model else 0, story[-1].decision if story else 0
    ref = Ref.of(paper, *seen, audit=lease.audit, doubted=bool(doubt))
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
