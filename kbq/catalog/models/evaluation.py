"""Measures a model against the labels of stored papers."""

from collections.abc import Iterator
from dataclasses import replace

from kbq.catalog.models import registry, scoring
from kbq.catalog.models.documents import unjudged_tags, without_answers
from kbq.catalog.models.quality import Scorecard
from kbq.catalog.papers import collections
from kbq.catalog.papers.texts import language_of
from kbq.catalog.schemes.scheme import Scheme, scheme_by_id
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, labels, papers, predictions
from kbq.db.engine import Database, Tx
from kbq.db.models import ModelRow, learnt_from
from kbq.db.papers import Condition, Paper
from kbq.errors import ConflictError, counted
from kbq.records import Prediction
from kbq.results.measures import Evaluation


def evaluate(
    db: Database, scheme_name: str | None, model_id: int | None, collection: str | None
) -> Evaluation:
    with db.read() as tx:
        model = registry.choose(tx, scheme_name, model_id)
        scheme = scheme_by_id(tx, model.scheme_id)
        judge, card = Judge.of(tx, scheme, model), Scorecard(scheme)
        wanted = (collections.require_papers(tx, collection), labels.labelled(scheme.id))
        trained_on = papers.count(tx, *wanted, learnt_from(model.id))
        for paper, truth, said in predicted_with_labels(db, tx, scheme, model, *wanted):
            current, verdict = scheme.bring_up_to_date(said), judge.verdict(said, paper=paper)
            card.add(truth, current, verdict, language_of(paper))
    if not card.tally.papers:
        raise ConflictError(
            f"No paper in {collections.phrase(collection)} has labels to compare with. "
            "Ingest papers that have a `categories` field."
        )
    measures, quality = card.report(model.data.per_category)
    warning = (
        f"The model learnt from {trained_on:,} of these {counted(measures.papers, 'paper')}, which "
        f"flatters it. Use another `collection=`, or see `kbq models show {model.id}`."
    )
    return Evaluation(
        **vars(measures) | vars(quality),
        model=model.id,
        collection=collection,
        names=scheme.names(measures.per_category),
        trained_on=trained_on,
        warnings=[warning] if trained_on else [],
    )


def predicted_with_labels(
    db: Database, tx: Tx, scheme: Scheme, model: ModelRow, *wanted: Condition
) -> Iterator[tuple[Paper, list[str], Prediction]]:
    """Each is taken as a new record would be. Those not classified so are scored in memory."""
    matcher = SubjectMatcher(scheme)
    for stored in papers.pages(tx, *wanted):
        page = [without_answers(paper, scheme) for paper in stored]
        predicted = predictions.current(tx, model.id, page)
        lacking = [paper for paper in page if paper.id not in predicted]
        scored, _ = scoring.score(db, model, lacking)
        predicted.update(zip((paper.id for paper in lacking), scored, strict=True))
        rows = labels.of_papers(tx, scheme.id, predicted)
        decided = decisions.latest(tx, scheme.id, predicted)
        scheme.by_row.fetch_rows(row for some in rows.values() for row in some)
        for paper in (paper for paper in page if paper.id in rows):
            truth, said = [scheme.by_row[row].id for row in rows[paper.id]], predicted[paper.id]
            if unjudged := paper.id not in decided and unjudged_tags(paper, matcher, truth):
                ranking = [one for one in said.ranking if one.category not in unjudged]
                tags = [tag for tag in said.tags if tag not in unjudged]
                said = replace(
                    said, ranking=ranking, tags=tags or [s.category for s in ranking[:1]]
                )
            yield paper, truth, said
