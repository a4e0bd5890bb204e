"""Measures a model against the labels of stored papers, or two models on the same papers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from statistics import fmean

from kbq.catalog.models import learnt_records, registry, scoring
from kbq.catalog.models.documents import unjudged_tags, without_answers
from kbq.catalog.models.quality import Scorecard
from kbq.catalog.models.training_data import TrainingData
from kbq.catalog.papers import collections
from kbq.catalog.schemes.scheme import Scheme, scheme_by_id
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, labels, models, papers, predictions
from kbq.db.engine import Database, Tx
from kbq.db.models import ModelRow, learnt_from
from kbq.db.papers import Condition, Paper, read_in_batches
from kbq.errors import BadInputError, ConflictError, KbqError, counted
from kbq.learning.policy import intervals
from kbq.learning.training import Trained
from kbq.records import Prediction, ids_in
from kbq.results.measures import UNKNOWN_LANGUAGE, Difference, Evaluation, Gain, ModelComparison

_MOST_SCORED = 2000  # papers that the active model tags just to be compared with a new one

Merits = tuple[float, float]  # of the two models' rankings for one paper


def evaluate(
    db: Database, scheme_name: str | None, model_id: int | None, collection: str | None
) -> Evaluation:
    with db.read() as tx:
        model = registry.choose(tx, scheme_name, model_id)
    learnt_records.recognise(db, model)
    with db.read() as tx:
        scheme = scheme_by_id(tx, model.scheme_id)
        labelled = collections.require_papers(tx, collection) & labels.labelled(scheme.id)
        # Of a paper that the model has learnt, only what it said before that is a fair test.
        fair = ~learnt_from(model.id) | models.was_held_out(model.id)
        trained_on = papers.count(tx, labelled, ~fair)
        earlier = {paper: said for paper, (_, said) in models.held_out(tx, model.id).items()}
        card, _ = _scored(db, tx, scheme, model, labelled & fair, earlier)
    if not card.tally.papers:
        place = collections.phrase(collection)
        raise ConflictError(
            f"Model {model.id} learnt from every labelled paper in {place}, so none is a fair "
            "test. Ingest labelled papers that are new to it."
            if trained_on
            else f"No paper in {place} has labels to compare with. "
            "Ingest papers that have a `categories` field."
        )
    measures, quality = card.report(model.data.per_category)
    warning = f"Left out: {counted(trained_on, 'paper')} that the model learnt from."
    return Evaluation(
        **vars(measures) | vars(quality),
        model=model.id,
        collection=collection,
        names=scheme.names(measures.per_category),
        trained_on=trained_on,
        warnings=[warning] if trained_on else [],
    )


def _predicted_with_labels(
    db: Database,
    tx: Tx,
    scheme: Scheme,
    model: ModelRow,
    among: Condition,
    earlier: Mapping[int, Prediction],
) -> Iterator[tuple[Paper, list[str], Prediction]]:
    """Each is taken as a new record would be. Those not classified so are scored in memory.

    `earlier` has predictions, by paper, that take the place of today's.
    """
    matcher = SubjectMatcher(scheme)
    for stored in papers.pages(tx, among):
        page = [without_answers(paper, scheme) for paper in stored]
        predicted = predictions.current(tx, model.id, page)
        predicted |= {paper.id: earlier[paper.id] for paper in page if paper.id in earlier}
        lacking = [paper for paper in page if paper.id not in predicted]
        scored, _ = scoring.score(db, model, lacking)
        predicted.update(zip((paper.id for paper in lacking), scored, strict=True))
        truths = scheme.labels_of(tx, predicted)
        decided = decisions.latest(tx, scheme.id, predicted)
        for paper in (paper for paper in page if paper.id in truths):
            truth, said = truths[paper.id], predicted[paper.id]
            if unjudged := paper.id not in decided and unjudged_tags(paper, matcher, truth):
                ranking = [
                    suggested for suggested in said.ranking if suggested.category not in unjudged
                ]
                tags = [tag for tag in said.tags if tag not in unjudged]
                said = replace(said, ranking=ranking, tags=tags or ids_in(ranking[:1]))
            yield paper, truth, said


def compare(db: Database, model_ids: tuple[int, int], collection: str | None) -> ModelComparison:
    with db.read() as tx:
        pair = first, second = [registry.choose(tx, None, model_id) for model_id in model_ids]
    for model in pair:
        learnt_records.recognise(db, model)
    with db.read() as tx:
        if first.scheme_id != second.scheme_id:
            raise BadInputError(
                f"Models {first.id} and {second.id} are for different schemes. "
                "Choose two of one scheme from `kbq models list`."
            )
        scheme = scheme_by_id(tx, first.scheme_id)
        labelled = collections.require_papers(tx, collection) & labels.labelled(scheme.id)
        unseen = labelled & ~learnt_from(first.id) & ~learnt_from(second.id)
        total = papers.count(tx, labelled)
        if not papers.any_match(tx, unseen):
            raise ConflictError(_why_none(first, second, total, collection))
        reviewed = papers.count(tx, unseen, decisions.decided(scheme.id))
        cards, merits = zip(
            *(_scored(db, tx, scheme, model, unseen, earlier={}) for model in pair), strict=True
        )
        qualities = [
            card.report(model.data.per_category)[1] for card, model in zip(cards, pair, strict=True)
        ]
    by_language = defaultdict[str, list[Merits]](list)
    for (language, before), (_, after) in zip(*merits, strict=True):
        by_language[language].append((before, after))
    overall = _difference([both for its_merits in by_language.values() for both in its_merits])
    low, high = overall.interval
    biased = (
        f"{reviewed:,} of these {counted(overall.papers, 'paper')} were labelled in review. Review "
        "favours papers that the active model doubted, so that model may look worse than it is."
    )
    return ModelComparison(
        **vars(overall),
        models=[first.id, second.id],
        collection=collection,
        measure=cards[0].policy.measure_name,
        better=second.id if low > 0 else first.id if high < 0 else None,
        left_out=total - overall.papers,
        quality=qualities,
        by_language={code: _difference(by_language[code]) for code in qualities[0].by_language},
        warnings=[biased] if reviewed else [],
    )


def gain_over_active(
    db: Database, scheme: Scheme, data: TrainingData, trained: Trained
) -> Gain | None:
    """Compares a new model with the active one, on held-out papers that neither learnt from."""
    with db.read() as tx:
        if (active := models.active(tx, scheme.id)) is None:
            return None
    learnt_records.recognise(db, active)
    with db.read() as tx:
        said = {
            paper: prediction for paper, (_, prediction) in models.held_out(tx, active.id).items()
        }
        known = models.papers_of(tx, active.id)
    rows = {data.paper_ids[row]: row for row in trained.held_out}
    unseen = [paper for paper in rows if paper not in known][-_MOST_SCORED:]
    with suppress(KbqError):  # training anew is the remedy for a model that no longer loads
        for batch in read_in_batches(db, unseen):
            predicted, _ = scoring.score(
                db, active, [without_answers(paper, scheme) for paper in batch]
            )
            said.update(zip((paper.id for paper in batch), predicted, strict=True))
    policy = scheme.policy

    def merit(row: int, prediction: Prediction) -> float:
        truth = scheme.successors_of(data.label_ids(row))
        return policy.measure(truth, scheme.bring_up_to_date(prediction).ranking) if truth else 0

    merits = [
        (merit(row, said[paper]), merit(row, trained.held_out[row]))
        for paper, row in rows.items()
        if paper in said
    ]
    if not merits:
        return None
    return Gain(**vars(_difference(merits)), against=active.id, measure=policy.measure_name)


def _scored(
    db: Database,
    tx: Tx,
    scheme: Scheme,
    model: ModelRow,
    among: Condition,
    earlier: Mapping[int, Prediction],
) -> tuple[Scorecard, list[tuple[str, float]]]:
    """Returns a model's scorecard, and each paper's language and merit."""
    judge, card, merits = Judge.of(tx, scheme, model), Scorecard(scheme), []
    for paper, truth, said in _predicted_with_labels(db, tx, scheme, model, among, earlier):
        current, language = scheme.bring_up_to_date(said), paper.language
        card.add(truth, current, judge.verdict(said, paper=paper), language)
        merits.append((language or UNKNOWN_LANGUAGE, card.policy.measure(truth, current.ranking)))
    return card, merits


def _difference(merits: Sequence[Merits]) -> Difference:
    before, after = zip(*merits, strict=True)
    return Difference(
        papers=len(merits),
        scores=[fmean(before), fmean(after)],
        difference=fmean(after) - fmean(before),
        interval=intervals.of_difference(before, after),
    )


def _why_none(first: ModelRow, second: ModelRow, labelled: int, collection: str | None) -> str:
    place = collections.phrase(collection)
    if not labelled:
        return (
            f"No paper in {place} has labels to compare the models on. "
            "Ingest papers that have a `categories` field."
        )
    stored = any(
        (gain := registry.gain_of(model)) and gain.against == other.id
        for model, other in ((first, second), (second, first))
    )
    hint = " `kbq models list` shows how they compared when the later one was trained."
    return (
        f"Model {first.id} or model {second.id} learnt from every labelled paper in {place}, so "
        "none is a fair test. Ingest labelled papers that are new to both."
        + (hint if stored else "")
    )
