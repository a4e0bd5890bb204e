"""Keeps `labels` true: the record's subjects, as any reviewer's decision has amended them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from kbq.catalog.papers import paper_details
from kbq.catalog.schemes import practice
from kbq.catalog.schemes.scheme import Scheme, every_scheme
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging.decided_tags import cataloguers_tags, stated_codes, tags_today
from kbq.catalog.tagging.verdicts import Correction, Judge, corrections_of, record_changes
from kbq.db import decisions, labels, papers, written_tags
from kbq.db.decisions import Decision
from kbq.db.engine import Tx
from kbq.db.labels import Labels, Run
from kbq.db.papers import Paper
from kbq.subjects import Subject, unpacked


def matchers_of(schemes: Sequence[Scheme]) -> list[SubjectMatcher]:
    """Returns one for each scheme. They know of each other."""
    matchers = list(map(SubjectMatcher, schemes))
    for matcher in matchers:
        matcher.others = [other for other in matchers if other is not matcher]
    return matchers


def matcher_of(tx: Tx, scheme: Scheme) -> SubjectMatcher:
    return matchers_of([scheme, *(other for other in every_scheme(tx) if other.id != scheme.id)])[0]


def label_new(
    tx: Tx,
    matcher: SubjectMatcher,
    stored: Iterable[tuple[int, str]],
    decided: Iterable[int] = (),
    corrections: Mapping[int, Correction] | None = None,
) -> None:
    """Labels papers that have no labels, given as row ids with their stored subjects."""
    subjects, scheme_id = {paper_id: unpacked(text) for paper_id, text in stored}, matcher.scheme.id
    matcher.prepare(chain.from_iterable(subjects.values()))
    if matcher.scheme.subdivisions:
        matched = filter(None, map(matcher.row_of, chain.from_iterable(subjects.values())))
        matcher.scheme.fetch(matcher.scheme.by_row[row].id for row in set(matched))
    catalogued = [paper_id for paper_id, given in subjects.items() if matcher.catalogues(given)]
    labels.mark_catalogued(tx, scheme_id, catalogued)
    rows = {key: matcher.runs(subjects[key]) for key in sorted(subjects.keys() - decided)}
    # A cataloguer who removes a subject overrules an author's keyword for it.
    for paper_id, correction in (corrections or {}).items():
        if paper_id in rows and paper_id not in catalogued:
            removed = set(map(matcher.scheme.row_of, correction.removed))
            rows[paper_id] = {row: own for row, own in rows[paper_id].items() if row not in removed}
    labels.add(tx, scheme_id, rows)


def relabel(tx: Tx, matcher: SubjectMatcher, page: Sequence[Paper]) -> None:
    if page:
        with paper_details.outdating(tx, matcher.scheme, [paper.id for paper in page]):
            _relabel(tx, matcher, page)


def _relabel(tx: Tx, matcher: SubjectMatcher, page: Sequence[Paper]) -> None:
    scheme = matcher.scheme
    labels.clear(tx, scheme.id, [paper.id for paper in page])
    present = {paper.id: paper.subjects for paper in page if not paper.deleted}
    decided = decisions.latest(tx, scheme.id, present)
    corrections = corrections_of(tx, scheme, present, decided)
    subjects = {paper_id: unpacked(present[paper_id]) for paper_id in decided}
    matcher.prepare(chain.from_iterable(subjects.values()))
    chosen = {
        paper_id: _chosen(matcher, decision, subjects[paper_id], corrections.get(paper_id))
        for paper_id, decision in decided.items()
    }
    labels.add(tx, scheme.id, chosen)
    label_new(tx, matcher, present.items(), decided, corrections)


def _chosen(
    matcher: SubjectMatcher,
    decision: Decision,
    subjects: Sequence[Subject],
    correction: Correction | None,
) -> Labels:
    chosen: Labels = {}
    scheme, given = matcher.scheme, cataloguers_tags(matcher, subjects)
    codes = {tag: subject.subdivisions for subject, tag in given.items()}
    codes |= stated_codes(scheme, decision)
    for tag in tags_today(scheme, decision, given):
        if correction and tag in correction.removed:
            continue
        main, subdivisions = scheme.split(tag) if scheme.subdivisions else (tag, ())
        run = Run(subdivisions, codes.get(tag, "")[-len(subdivisions) :] if subdivisions else "")
        if run not in (runs := chosen.setdefault(scheme.row_of(main), [])):
            runs.append(run)
    return chosen


def refresh(tx: Tx, matcher: SubjectMatcher, page: Sequence[Paper]) -> None:
    """Brings these papers' labels up to date, and then their tags."""
    if page:
        relabel(tx, matcher, page)
        verdicts = Judge.of(tx, matcher.scheme).verdicts(tx, page)
        record_changes(tx, matcher.scheme.id, verdicts)


def relabel_all(tx: Tx, scheme: Scheme) -> Scheme:
    """Returns the scheme with the practice that its new labels show."""
    matcher = matcher_of(tx, scheme)
    with paper_details.outdating(tx, scheme):
        labels.clear(tx, scheme.id)
        for stored in papers.subject_pages(tx):
            label_new(tx, matcher, stored)
        corrected = papers.with_ids(tx, written_tags.corrected(tx, scheme.id))
        for page in papers.pages(tx, decisions.decided(scheme.id) | corrected):
            _relabel(tx, matcher, page)
    # Categories that matched nothing in another scheme may turn out to be this one's.
    for other in matcher.others:
        unmatched = labels.catalogued(other.scheme.id) & ~labels.labelled(other.scheme.id)
        for page in papers.pages(tx, unmatched):
            refresh(tx, other, page)
    return practice.recount(tx, scheme)
