"""Keeps `labels` true: a person's decision where there is one, else the record's subjects."""

from collections.abc import Iterable, Sequence

from kbq.catalog.schemes.scheme import Scheme
from kbq.db import decisions, labels, papers
from kbq.db.bulk import from_lines
from kbq.db.engine import Tx
from kbq.db.papers import Paper


def label_new(tx: Tx, scheme: Scheme, subjects: Iterable[tuple[int, str]]) -> None:
    """For papers that have no labels, given as row ids with their subjects."""
    listed = {paper_id: from_lines(text) for paper_id, text in subjects}
    scheme.match_each({subject for some in listed.values() for subject in some})
    matched = {paper_id: scheme.match_all(some) for paper_id, some in listed.items()}
    labels.add(tx, scheme.id, matched)


def relabel(tx: Tx, scheme: Scheme, some: Sequence[Paper]) -> None:
    if not some:
        return
    labels.clear(tx, scheme.id, [paper.id for paper in some])
    present = {paper.id: paper.subjects for paper in some if not paper.deleted}
    decided = {
        paper_id: list(map(scheme.row_of, scheme.heirs_of(decision.categories)))
        for paper_id, decision in decisions.latest(tx, scheme.id, present).items()
    }
    labels.add(tx, scheme.id, decided)
    label_new(tx, scheme, (item for item in present.items() if item[0] not in decided))


def relabel_all(tx: Tx, scheme: Scheme) -> None:
    labels.clear(tx, scheme.id)
    for subjects in papers.subject_pages(tx):
        label_new(tx, scheme, subjects)
    for page in papers.pages(tx, decisions.decided(scheme.id)):
        relabel(tx, scheme, page)
