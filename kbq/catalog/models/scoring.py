"""Applies a stored model to papers, and explains its tags."""

from collections.abc import Sequence

from kbq.catalog.models import encoders
from kbq.catalog.models.encoders import Fresh
from kbq.catalog.models.stored import load_tagger
from kbq.catalog.schemes.scheme import (
    Scheme,
)
from kbq.db.engine import Database
from kbq.db.models import ModelRow
from kbq.db.papers import Paper, by_identities
from kbq.learning.numeric.arrays import batches
from kbq.learning.text.documents import Documents
from kbq.records import PLAIN_NAMESPACE, Evidence, Prediction, SimilarPaper, Verdict

_SIMILAR_PAPERS = 3


def score(db: Database, model: ModelRow, papers: Sequence[Paper]) -> tuple[list[Prediction], Fresh]:
    """Predictions, and the vectors that had to be made for them. Nothing is stored."""
    predictions: list[Prediction] = []
    all_fresh: Fresh = []
    for part in batches(len(papers)):
        documents, fresh = encoders.embedded(
            db, model.encoder_id, papers[part], model.data.read_fields
        )
        predictions += load_tagger(db, model).predict(documents)
        all_fresh += fresh
    return predictions, all_fresh


def explain(
    db: Database, scheme: Scheme, model: ModelRow, documents: Documents, tags: Sequence[str]
) -> list[Evidence]:
    """For each document, what speaks for the tag beside it."""
    tagger = load_tagger(db, model)
    known = {tag: tag for tag in tags if tag in tagger.columns}
    if set(tags) - {"", *known}:  # the model may know a tag by a former id, or not at all
        known = {scheme.heir_of(one) or "": one for one in tagger.categories} | known
    rows = [row for row, tag in enumerate(tags) if tag and tag in known]
    found = tagger.explain(documents.take(rows), [known[tags[row]] for row in rows])
    identities = {(PLAIN_NAMESPACE, one.id) for evidence in found for one in evidence.papers}
    with db.read() as tx:
        stored = by_identities(tx, identities)

    def titled(row: int, evidence: Evidence) -> Evidence:
        """Without the paper itself, and those that have gone since."""
        own = documents.entries[row]
        similar = [
            SimilarPaper(paper.external_id, paper.title)
            for paper in filter(
                None, (stored.get((PLAIN_NAMESPACE, p.id)) for p in evidence.papers)
            )
            if not (paper.title == own.title and own.body.startswith(paper.abstract))
        ]
        return evidence._replace(papers=similar[:_SIMILAR_PAPERS])

    by_row = dict(zip(rows, map(titled, rows, found), strict=True))
    return [by_row.get(row, Evidence([], [], [])) for row in range(len(tags))]


def evidence_of(
    db: Database, scheme: Scheme, model: ModelRow, document: Documents, verdict: Verdict
) -> dict[str, Evidence]:
    """By category, for one document's tags and its leading suggestions."""
    tags = list(dict.fromkeys([*verdict.tags, *(one.category for one in verdict.ranking[:3])]))
    found = explain(db, scheme, model, document.take([0] * len(tags)), tags)
    return dict(zip(tags, found, strict=True))
