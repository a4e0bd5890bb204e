"""Finds and describes papers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from kbq.catalog.papers import collections
from kbq.catalog.schemes.heading_uses import labelled_with, with_subdivided
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.catalog.tagging.verdicts import Judge, withdrawals
from kbq.db import decisions, labels, papers, predictions, search_texts, stamps, tag_states
from kbq.db.engine import Database, Tx, from_lines
from kbq.db.papers import Condition, Paper, Span
from kbq.db.schemes import all_schemes
from kbq.errors import KbqError, NotFoundError
from kbq.formats.marc_vocabularies import CODES
from kbq.records import PLAIN_NAMESPACE, UNCLASSIFIED, Verdict, doi_in
from kbq.results.papers import PaperDetails, PaperSummary
from kbq.subjects import Giver, from_givers, texts, unpacked


@dataclass(frozen=True)
class PaperQuery:
    scheme: str | None = None
    collection: str | None = None
    category: str | None = None  # as a label or as a tag
    status: str | None = None
    search: str | None = None
    after: str | None = None  # the id of the last paper of the page before
    narrower: bool = False  # the categories below `category` count too


def listing(tx: Tx, query: PaperQuery, limit: int | None) -> Iterator[PaperSummary]:
    judge = _judge(tx, query.scheme, needed=bool(query.category))
    conditions = _conditions(tx, query, judge)
    if query.after:
        conditions.append(papers.in_span(Span(find(tx, query.after).id + 1, papers.last_id(tx), 0)))
    pages = papers.pages(tx, *conditions, size=min(limit or papers.PAGE, papers.PAGE))
    return islice((paper for page in pages for paper, _ in _described(tx, page, judge)), limit)


def count(tx: Tx, query: PaperQuery) -> int:
    """Counts the papers of all the query's pages."""
    judge = _judge(tx, query.scheme, needed=bool(query.category))
    return papers.count(tx, *_conditions(tx, query, judge))


def _conditions(tx: Tx, query: PaperQuery, judge: Judge | None) -> list[Condition]:
    conditions = [collections.members(tx, query.collection)]
    if query.search:
        conditions.append(search_texts.matching(query.search))
    if judge and query.category:
        conditions.append(_in_category(tx, judge, query.category, narrower=query.narrower))
    if query.status:
        conditions.append(with_status(judge, query.status))
    return conditions


def show(
    db: Database, scheme_name: str | None, identifier: str, *, with_evidence: bool
) -> PaperDetails:
    """Return a paper with the whole story of its tags, and their evidence."""
    with db.read() as tx:
        paper, judge = find(tx, identifier), _judge(tx, scheme_name, needed=False)
        shown, verdict = details(tx, judge, paper)
    if not (with_evidence and judge and judge.model and verdict.ranking):
        return shown
    from kbq.catalog.models import documents, scoring

    document = documents.documents_of(db, [paper], judge.model.data.read_fields)
    try:
        evidence = scoring.evidence_of(db, judge.scheme, judge.model, document, verdict)
    except KbqError as error:
        return replace(shown, warnings=[str(error)])
    return replace(shown, evidence=evidence)


def subjects_from_people(paper: Paper) -> list[str]:
    people = set(Giver) - {Giver.KBQ, Giver.MACHINE}
    return texts(from_givers(unpacked(paper.subjects), *people))


def codes(paper: Paper) -> list[str]:
    """These are stored as subjects, since a model reads them, but tell a reviewer nothing."""
    return texts(subject for subject in unpacked(paper.subjects) if subject.field in CODES)


def details(tx: Tx, judge: Judge | None, paper: Paper) -> tuple[PaperDetails, Verdict]:
    [(summary, verdict)] = _described(tx, [paper], judge)
    shown = PaperDetails(
        **vars(summary),
        publisher=paper.publisher,
        keywords=from_lines(paper.keywords),
        subjects=subjects_from_people(paper),
        codes=codes(paper),
        versions=papers.versions_of(paper),
        full_text=paper.full_text,
        doi=papers.origin_of(paper).get("doi"),
        deleted=paper.deleted,
        collections=papers.collections_of(tx, paper.id),
        added_by_job=paper.added_by,
        revised_by_job=paper.revised_by,
    )
    if judge is None:
        return shown, verdict
    shown, ranking = _with_history(tx, judge, paper, shown), judge.scheme.named(verdict.ranking)
    return replace(shown, ranking=ranking, reason=verdict.reason), verdict


def find(tx: Tx, identifier: str) -> Paper:
    """Finds a paper by its id or its DOI."""
    for identity in ((PLAIN_NAMESPACE, identifier), ("doi", doi_in(identifier) or "")):
        if paper := papers.by_identities(tx, [identity]).get(identity):
            return paper
    raise NotFoundError(f'There is no paper "{identifier}". Try `kbq papers list --search TEXT`.')


def with_status(judge: Judge | None, status: str) -> Condition:
    """Selects the papers that have this status under the active model."""
    has_verdict = judge.judged if judge else ~papers.in_collection(None)
    scheme_id = judge.scheme.id if judge else 0
    if status == "unclassified":
        return ~has_verdict & ~labels.catalogued(scheme_id)
    if status == "catalogued":
        return labels.catalogued(scheme_id) & ~decisions.decided(scheme_id)
    return tag_states.recorded(scheme_id, tag_states.with_status(status)) & has_verdict


def _judge(tx: Tx, scheme_name: str | None, *, needed: bool) -> Judge | None:
    """Papers may be there before any scheme."""
    if needed or scheme_name or all_schemes(tx):
        return Judge.of(tx, choose_scheme(tx, scheme_name))
    return None


def _in_category(tx: Tx, judge: Judge, name: str, *, narrower: bool) -> Condition:
    scheme = judge.scheme
    category = scheme.find(name)
    if scheme.split(category.id)[1]:
        tags = [category.id]
        labelled = papers.with_ids(tx, labelled_with(tx, scheme, category.id))
    else:
        row = scheme.row_of(category.id)
        wanted = scheme.with_narrower(category.id) if narrower else {row: category}
        tags = with_subdivided(tx, scheme, [member.id for member in wanted.values()])
        labelled = labels.labelled_as(tx, wanted)
    has_tag = tag_states.with_any_tag(tx, scheme.id, tags)
    return labelled | (tag_states.recorded(scheme.id, has_tag) & judge.judged)


def _with_history(tx: Tx, judge: Judge, paper: Paper, shown: PaperDetails) -> PaperDetails:
    rows = decisions.story(tx, judge.scheme.id, paper.id)
    undone = {row.undoes for row in rows}
    story = [row.shown(undone=row.id in undone) for row in rows]
    if (model := judge.model) and (job := predictions.made_by(tx, model.id, paper)):
        target = model.target and model.target.for_fields(judge.fields_of(paper))
        shown = replace(
            shown,
            model=model.id,
            threshold=target.threshold_for(shown.language) if target else None,
            classified_by_job=job,
        )
    for state in tag_states.of_papers(tx, judge.scheme.id, [paper.id]).values():
        taken_back = withdrawals(state).items()
        shown = replace(
            shown,
            changed_at=stamps.from_stamp(state.changed_at),
            withdrawn={tag: stamps.from_stamp(when) for tag, when in taken_back},
        )
    return replace(shown, story=story)


def _described(
    tx: Tx, page: Sequence[Paper], judge: Judge | None
) -> Iterator[tuple[PaperSummary, Verdict]]:
    label_ids = judge.scheme.labels_of(tx, [paper.id for paper in page]) if judge else {}
    verdicts = judge.verdicts(tx, page) if judge else {}
    for paper in page:
        verdict = verdicts.get(paper.id, UNCLASSIFIED)
        summary = PaperSummary(
            id=paper.external_id,
            title=paper.title,
            abstract=paper.abstract,
            date=paper.date,
            language=paper.language,
            authors=from_lines(paper.authors),
            source=paper.source,
            categories=label_ids.get(paper.id, verdict.tags),
            labels=label_ids.get(paper.id, []),
            tags=verdict.tags,
            status=verdict.status,
        )
        yield summary, verdict
