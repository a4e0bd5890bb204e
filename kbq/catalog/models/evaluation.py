"""Measures a model against the labels of stored papers."""

from collections import Counter

from kbq.catalog.models import registry, scoring
from kbq.catalog.papers import collections
from kbq.catalog.schemes.scheme import scheme_by_id
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import labels, papers, predictions
from kbq.db.engine import Database
from kbq.db.models import learnt_from
from kbq.errors import ConflictError, counted
from kbq.learning.policy.metrics import Tally
from kbq.records import Prediction
from kbq.results.measures import AutomaticTags, Evaluation


def evaluate(
    db: Database, scheme_name: str | None, model_id: int | None, collection: str | None
) -> Evaluation:
    """Papers that the model has not classified are scored in memory."""
    tally, firsts, further = Tally(), Counter[bool](), Counter[bool]()
    with db.read() as tx:
        model = registry.choose(tx, scheme_name, model_id)
        scheme = scheme_by_id(tx, model.scheme_id)
        judge = Judge.of(tx, scheme, model)
        wanted = (collections.require_papers(tx, collection), labels.labelled(scheme.id))
        trained_on = papers.count(tx, *wanted, learnt_from(model.id))
        for page in papers.pages(tx, *wanted):
            predicted = predictions.current(tx, model.id, page)
            lacking = [paper for paper in page if paper.id not in predicted]
            scored, _ = scoring.score(db, model, lacking)
            predicted.update(zip((paper.id for paper in lacking), scored, strict=True))
            for paper_id, rows in labels.of_papers(tx, scheme.id, predicted).items():
                truth = [scheme.by_row[row].id for row in rows]
                verdict = judge.verdict(predicted[paper_id])
                tally.add(truth, Prediction(verdict.ranking, verdict.tags))
                if verdict.status == "automatic":
                    firsts[verdict.tags[0] == truth[0]] += 1
                    further.update(tag in truth for tag in verdict.tags[1:])
    if not tally.papers:
        raise ConflictError(
            f"No paper in {collections.phrase(collection)} has labels to compare with. "
            "Ingest papers that have a `categories` field."
        )
    warning = (
        f"The model learnt from {trained_on:,} of these {counted(tally.papers, 'paper')}, which "
        f"flatters it. Use another `collection=`, or see `kbq models show {model.id}`."
    )
    return Evaluation(
        model=model.id,
        collection=collection,
        **vars(tally.report()),
        automatic=AutomaticTags(
            share=firsts.total() / tally.papers,
            precision=firsts[True] / firsts.total() if firsts else None,
            further_tags_precision=further[True] / further.total() if further else None,
        ),
        trained_on=trained_on,
        warnings=[warning] if trained_on else [],
    )
