"""Teaches a composer on the folds of a training, once their main headings have been ranked."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from scipy import sparse

from kbq.learning.candidates import NONE, Candidates
from kbq.learning.composing.combiner import Combiner
from kbq.learning.composing.composer import Composer, Offer
from kbq.learning.composing.parts import FORM, MAIN, PATTERN, PLACE, Parts
from kbq.learning.folds import (
    ALL_FIELDS,
    CROSS_VALIDATION,
    THINNED,
    Fold,
    UnseenPapers,
    fit_rankers,
)
from kbq.learning.numeric.arrays import Floats, Ints, Sparse
from kbq.learning.policy.calibration import Ranked
from kbq.learning.ranker import Examples, Ranker
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.records import Prediction

_LEAST_FOR_A_RANKER = 300  # papers that it can learn from

MainHeadings = Callable[[int, UnseenPapers], Ranked]  # of some papers of the fold with this number


def teach(
    task: Task, folds: Sequence[Fold], mains: MainHeadings
) -> tuple[Composer, dict[tuple[int, str], list[Prediction]]]:
    """Also returns what it says of the held-out papers, by their fold's number and their fields."""
    composer = Composer(Combiner.fit(task, task.labelled), task.policy.calibration().unfitted(1))
    if not (measuring := [number for number, fold in enumerate(folds) if fold.validation]):
        return composer, {}
    combiners = [Combiner.fit(task, fold.learnt) for fold in task.progress.over(folds)]

    def offer(number: int, fields: str, documents: Documents) -> Offer:
        task.progress()
        documents = documents.analysed_by(task.papers.analyser)
        return Offer.of(combiners[number], documents, mains(number, folds[number].papers[fields]))

    lessons = [
        offer(number, fold.lesson, _documents(task, fold, fold.lesson))
        for number, fold in enumerate(folds)
    ]
    rankers: list[Ranker | None] = [None] * len(measuring)
    teachers = folds if folds[0].validation == CROSS_VALIDATION else folds[len(measuring) :]
    if sum(len(fold.rows) for fold in teachers) >= _LEAST_FOR_A_RANKER:
        examples = [_examples(task, f.rows, o) for f, o in zip(folds, lessons, strict=True)]
        *rankers, final = fit_rankers(lessons[0].shortlisted.names, examples, folds, task.seed)
        composer = replace(composer, ranker=final)
    scored = defaultdict[str, dict[int, tuple[Offer, Candidates]]](dict)
    for number, ranker in zip(measuring, rankers, strict=True):
        for fields, documents in _variants(task, folds[number]):
            is_made = fields == folds[number].lesson
            found = lessons[number] if is_made else offer(number, fields, documents)
            candidates, bare = found.scored(ranker), replace(found.shortlisted, signals=np.empty(0))
            scored[fields][number] = found._replace(shortlisted=bare), candidates
    answers = [_answers(task, folds[n].rows, found) for n, (found, _) in scored[ALL_FIELDS].items()]
    candidates = Candidates.joined([candidates for _, candidates in scored[ALL_FIELDS].values()])
    leading, members = (_as_matrix(np.vstack(part)) for part in zip(*answers, strict=True))
    composer = replace(
        composer, calibration=composer.calibration.fitted(candidates, leading, members)
    )
    ids = [category.id for category in task.categories]
    return composer, {
        (number, fields): composer.decide(*both, ids)
        for fields, of_folds in scored.items()
        for number, both in of_folds.items()
    }


def _documents(task: Task, fold: Fold, fields: str) -> Documents:
    whole = task.papers.take(fold.rows.tolist())
    return whole.with_details_dropped(task.seed) if fields == THINNED else whole


def _variants(task: Task, fold: Fold) -> Iterator[tuple[str, Documents]]:
    yield ALL_FIELDS, _documents(task, fold, ALL_FIELDS)
    for fields, _, documents in task.with_fewer_fields(fold.rows) if task.with_fewer_fields else ():
        yield fields, documents


def _answers(task: Task, rows: Ints, offer: Offer) -> tuple[Floats, Floats]:
    """Marks the leading headings among the candidates, and all the right ones.

    A further column counts those that are not among them.
    """
    parts, heading_rows, headings = task.cached(Parts.of)
    whole = MAIN, PATTERN, PLACE, FORM
    keys, offered = parts.keys(headings, whole), parts.keys(offer.headings, whole)
    starts, ends = (np.searchsorted(heading_rows, rows, side) for side in ("left", "right"))
    marks = np.zeros((2, len(rows), offered.shape[1] + 1), np.float32)
    for place, (start, end) in enumerate(zip(starts, ends, strict=True)):
        own = keys[start:end].tolist()
        for kind, wanted in enumerate((task.policy.leading(own), own)):
            found = (offered[place][:, None] == wanted).any(axis=1)
            marks[kind, place] = [*found, len(wanted) - found.sum()]
    return marks[0], marks[1]


def _examples(task: Task, rows: Ints, offer: Offer) -> Examples:
    leading, members = _answers(task, rows, offer)
    is_judged = offer.shortlisted.columns != NONE
    for place, row in enumerate(rows.tolist() if task.unjudged else ()):
        is_judged[place] &= ~np.isin(offer.headings[place, :, MAIN], task.unjudged.get(row, ()))
    shares = leading[:, :-1] / leading.sum(axis=1, keepdims=True)
    return Examples(offer.shortlisted.signals, shares, members[:, :-1], is_judged.astype("f4"))


def _as_matrix(marks: Floats) -> Sparse:
    """Gives each heading that is not among the candidates a column, since the count matters."""
    missed = np.arange(marks[:, -1].max()) < marks[:, -1:]
    return sparse.csr_array(np.hstack([marks[:, :-1], missed]))
