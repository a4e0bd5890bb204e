"""One paper at a time, with all that a reviewer needs to decide on it."""

from dataclasses import replace

from kbq.catalog.models import scoring
from kbq.catalog.models.documents import documents_of
from kbq.catalog.papers import collections, search
from kbq.catalog.review import lending
from kbq.catalog.review.queue import Backlog
from kbq.catalog.review.refs import Ref
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, leases, papers
from kbq.db.engine import Database, Tx
from kbq.db.leases import Lease
from kbq.errors import ConflictError, KbqError
from kbq.records import UNCLASSIFIED, Evidence
from kbq.results.review import Candidate, LastDecision, LentPaper, Turn

_CANDIDATES = {"primary": 5, "equal": 9}  # each has a digit's key
_LEAST_ALTERNATIVES = 3
_BROADER_TERMS = 3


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
    order = lending.order_for(db, scheme.id, scheme.version, model_id, collection)
    if chosen is None:
        lease = lending.lend_next(db, backlog, order, reviewer, audit=audit, skipped=skipped)
    elif chosen.deleted:
        raise ConflictError(f"{chosen.external_id} was deleted at its source.")
    else:
        with db.write() as tx:
            lease = lending.lend_chosen(tx, scheme.id, chosen, reviewer)
    lent = _lent_paper(db, judge, lease) if lease else None
    with db.read() as tx:
        result = Turn(
            scheme=scheme.name,
            tagging=scheme.tagging,
            language=scheme.language,
            model=model_id,
            lent=lent,
            waiting=len(order.waiting),
            last=_last_decision(tx, scheme, reviewer),
        )
        if lent:
            return result
        due, running = leases.of_papers(backlog.waiting, backlog.auditable), leases.running(tx)
        return replace(
            result,
            skipped=leases.count(tx, scheme.id, ~running, leases.skipped_by(reviewer), due),
            with_others=leases.count(tx, scheme.id, running, due),
            can_audit=bool(order.audit),
            unclassified=papers.any_match(tx, backlog.members, ~search.judged(judge)),
        )


def candidate(scheme: Scheme, tag: str) -> Candidate:
    category = scheme.category(tag)
    return Candidate(
        id=category.id,
        name=category.name,
        notation=category.notation,
        description=category.description,
        broader=[scheme.category(one).name for one in scheme.ancestors(tag)[:_BROADER_TERMS]],
    )


def _lent_paper(db: Database, judge: Judge, lease: Lease) -> LentPaper:
    scheme, model = judge.scheme, judge.model
    with db.read() as tx:
        (paper,) = papers.by_ids(tx, [lease.paper_id])
        details = search.details(tx, judge, paper)
        verdict = judge.verdicts(tx, [paper]).get(paper.id, UNCLASSIFIED)
        story = decisions.story(tx, scheme.id, paper.id)
        if story and (story[-1].kind, story[-1].decided_by) == (decisions.UNDO, lease.holder):
            accepted = scheme.heirs_of(story[-1].categories)  # they usually want to mend a part
        elif lease.audit:
            accepted = list(dict.fromkeys([*verdict.tags, *details.labels]))
        else:
            accepted = details.labels or verdict.tags  # so that haste loses none of the record's
        scores = {one.category: one.score for one in verdict.ranking}
        if scheme.tagging == "equal":
            accepted = sorted(accepted, key=lambda tag: -scores.get(tag, 0))
        tags = list(dict.fromkeys([*accepted, *verdict.tags, *details.labels]))
        others = [tag for tag in scores if tag not in tags]
        tags += others[: max(_CANDIDATES[scheme.tagging] - len(tags), _LEAST_ALTERNATIVES)]
        candidates = [candidate(scheme, tag) for tag in tags]
    evidence, warnings = [Evidence([], [], [])] * len(tags), []
    if model and verdict.ranking:
        document = documents_of([paper], model.data.read_fields).take([0] * len(tags))
        try:
            evidence = scoring.explain(db, scheme, model, document, tags)
        except KbqError as error:
            warnings = [str(error)]
    ref = Ref.of(paper, model.id if model else 0, story[-1].id if story else 0, audit=lease.audit)
    return LentPaper(
        paper=details,
        ref=str(ref),
        audit=lease.audit,
        until=lease.expires_at,
        accepted=accepted,
        candidates=[
            replace(one, score=scores.get(one.id), evidence=found)
            for one, found in zip(candidates, evidence, strict=True)
        ],
        warnings=warnings,
    )


def _last_decision(tx: Tx, scheme: Scheme, reviewer: str) -> LastDecision | None:
    if (last := decisions.last_by(tx, scheme.id, reviewer)) is None:
        return None
    (paper,) = papers.by_ids(tx, [last.paper_id])
    names = [scheme.category(tag).name for tag in last.categories]
    return LastDecision(decision=last.id, paper=paper.external_id, title=paper.title, names=names)
