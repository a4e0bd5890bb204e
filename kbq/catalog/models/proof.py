"""Tries an imported model on the library's own labels, which then stand as its held-out papers."""

from collections.abc import Sequence

from kbq.catalog.models import learnt_records, new_records, registry, scoring, targets
from kbq.catalog.models.documents import unjudged_tags, without_answers
from kbq.catalog.models.stored import load_tagger
from kbq.catalog.papers import paper_details
from kbq.catalog.papers.texts import fields_of
from kbq.catalog.schemes.scheme import Scheme, scheme_by_id
from kbq.catalog.schemes.subject_matching import SubjectMatcher
from kbq.db import decisions, labels, learnt_texts, models, papers
from kbq.db.engine import Database, Tx, batched, lock_catalog
from kbq.db.models import HeldOutPaper, ModelRow
from kbq.db.papers import Paper
from kbq.learning.policy.metrics import Tally
from kbq.learning.policy.policies import POLICIES
from kbq.learning.progress import Progress
from kbq.learning.training import MAX_HELD_OUT
from kbq.records import Prediction
from kbq.results.measures import Validation


def try_on_labels(db: Database, model: ModelRow, progress: Progress) -> list[HeldOutPaper] | None:
    """Returns None if nothing has changed since the last time. It scores only papers new to it."""
    learnt_records.recognise(db, model)
    with db.read() as tx:
        scheme = scheme_by_id(tx, model.scheme_id)
        earlier = {paper.paper_id: paper for paper in models.held_out_by_fields(tx, model.id)}
        fair = _fair_papers(tx, scheme, model)
        decided = decisions.latest(tx, scheme.id, earlier)
        # Only a reviewer changes a label that has served, so that a bad file cannot sway the gate.
        answers = {
            paper.id: earlier[paper.id].labels
            if paper.id in earlier and paper.id not in decided
            else its_labels
            for paper, its_labels in fair
        }
        is_complete = len(earlier) == (model.validation.papers if model.validation else 0)
        if is_complete and answers == {key: paper.labels for key, paper in earlier.items()}:
            return None
        shares = new_records.field_shares(tx, scheme.id)
        details = paper_details.of_papers(tx, [paper for paper, _ in fair], model.data.details)
    as_new = [without_answers(paper, scheme) for paper, _ in fair]
    whole = [
        new_records.whole_fields(*both, model.data) for both in zip(as_new, details, strict=True)
    ]
    unscored = [
        (paper, fields)
        for paper, fields in zip(as_new, whole, strict=True)
        if paper.id not in earlier or earlier[paper.id].fields != fields
    ]
    said = {key: paper.predictions for key, paper in earlier.items()}
    said |= _predictions(db, scheme, model, unscored, progress)
    thinned = new_records.thinned(whole, shares, model.data, model.seed)
    return [
        HeldOutPaper(key, answers[key], fields, fewer if fewer in said[key] else fields, said[key])
        for key, fields, fewer in zip(answers, whole, thinned, strict=True)
        if fields
    ]


def store(tx: Tx, model_id: int, held_out: Sequence[HeldOutPaper]) -> None:
    """Proves the scheme's target on these papers, and lets the tags follow."""
    lock_catalog(tx)
    model = registry.choose(tx, None, model_id)
    scheme, tally = scheme_by_id(tx, model.scheme_id), Tally(POLICIES[model.data.tagging])
    models.remove_held_out(tx, model.id)
    models.add_held_out(tx, model.id, held_out)
    for paper in held_out:
        if current := scheme.successors_of(paper.labels):
            tally.add(current, scheme.bring_up_to_date(paper.predictions[paper.measured_on]))
    validation = None
    if tally.papers:
        how, tagging = "this library's labels", model.data.tagging
        validation = Validation(held_out=how, tagging=tagging, **vars(tally.headline()))
    model = models.change(tx, model.id, validation=validation)
    if model.state == "active":
        targets.refresh(tx, scheme)
    else:
        targets.set_threshold(tx, scheme, model)


def _fair_papers(tx: Tx, scheme: Scheme, model: ModelRow) -> list[tuple[Paper, list[str]]]:
    """Returns the newest labelled papers that can measure it, with their labels, oldest first."""
    keys = papers.keys(
        tx,
        papers.in_collection(None),
        labels.labelled(scheme.id),
        ~models.learnt_from(model.id),
        ~learnt_texts.unexamined(model.id),
    )
    newest = sorted(
        ((date or "", name, paper_id) for paper_id, name, date, _ in keys), reverse=True
    )
    matcher, fair = SubjectMatcher(scheme), list[tuple[Paper, list[str]]]()
    for paper_ids in batched((paper_id for *_, paper_id in newest), papers.PAGE):
        given, decided = scheme.labels_of(tx, paper_ids), decisions.latest(tx, scheme.id, paper_ids)
        fair += [
            (paper, given[paper.id])
            for paper in papers.by_ids(tx, paper_ids)
            if paper.id in given
            and fields_of(paper, model.data.read_fields)
            and (paper.id in decided or not unjudged_tags(paper, matcher, given[paper.id]))
        ]
        if len(fair) >= MAX_HELD_OUT:
            break
    return fair[:MAX_HELD_OUT][::-1]


def _predictions(
    db: Database,
    scheme: Scheme,
    model: ModelRow,
    unscored: Sequence[tuple[Paper, str]],
    progress: Progress,
) -> dict[int, dict[str, Prediction]]:
    """Returns what it says of each paper, from all the fields beside it and from fewer."""
    if not unscored:
        return {}
    whole, _ = scoring.score(db, model, [paper for paper, _ in unscored])
    keys = [(paper.id, fields) for paper, fields in unscored]
    said = {key: {fields: found} for (key, fields), found in zip(keys, whole, strict=True)}
    tagger = load_tagger(db, model)
    fewer = new_records.reductions(db, scheme, model.encoder_id, keys, model.data.usual_details)
    for fields, places, documents in fewer:
        progress()
        predicted = (found for part in documents.in_batches() for found in tagger.predict(part))
        for place, found in zip(places, predicted, strict=True):
            said[keys[place][0]][fields] = found
    return said
