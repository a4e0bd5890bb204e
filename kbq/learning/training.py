"""Trains a model in parts that need nothing from each other, and then joins them.

A *fold* fits the method without some labelled papers, and shortlists those. Its papers teach the
ranker or, if they are the held-out ones, calibrate and measure the model too. The final part fits
the method on everything. Any process can make any part, and the model is the same.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from kbq.learning.candidates import Candidates, Shortlisted
from kbq.learning.corrections import Corrections
from kbq.learning.folds import (
    ALL_FIELDS,
    CROSS_VALIDATION,
    MOST_CANDIDATES,
    THINNED,
    Fold,
    UnseenPapers,
    fit_rankers,
)
from kbq.learning.method import Method, Split
from kbq.learning.numeric.arrays import Ints
from kbq.learning.policy.calibration import Ranked
from kbq.learning.ranker import Examples, Ranker
from kbq.learning.tagger import Tagger
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.learning.text.lexicon import Lexicon
from kbq.records import Prediction

MIN_TO_VALIDATE = 30
MIN_TO_HOLD_OUT = 1000
MAX_HELD_OUT = 8000
_MAX_HELD_SHARE = 0.4
_FOLDS = 5
_YEARS_OUT_OF_DATE = 2
_SCORED_AT_ONCE = 500  # papers, whose signals then stay in the processor's cache


@dataclass(frozen=True)
class Trained:
    tagger: Tagger
    held_out: dict[int, Prediction]  # by row, oldest first, from fits that lacked the row's labels
    validation: str | None  # how they were chosen; None with too few labels
    with_fewer_fields: dict[int, dict[str, Prediction]]  # the same rows, by the fields left to them


Part: TypeAlias = Fold | Tagger


class Plan(NamedTuple):
    """The parts of a training, the longest first."""

    makers: list[Callable[[], Part]]

    def make(self, task: Task, numbers: Sequence[int]) -> dict[int, Part]:
        return {number: self.makers[number]() for number in task.progress.over(numbers)}


def train(
    method: type[Method], settings: Any, task: Task, comparison_rows: Collection[int] = ()
) -> Trained:
    """Makes and joins all the parts in this process."""
    parts = plan(method, settings, task, comparison_rows)
    with task.progress.part(0.9):
        made = parts.make(task, range(len(parts.makers)))
    return join(method, task, made)


def plan(
    method: type[Method], settings: Any, task: Task, comparison_rows: Collection[int] = ()
) -> Plan:
    """`comparison_rows` are labelled rows to hold out, to compare the model with another."""
    validation, held_out = _held_out_splits(task, comparison_rows)
    teaching: list[Split] = []
    if held_out and method.share_of_ranker(task):
        # In a cross-validation, the folds teach each other's rankers.
        rows = task.labelled if validation == CROSS_VALIDATION else held_out[0].learnt
        teaching += [] if validation == CROSS_VALIDATION else method.ranker_splits(task, rows)
        teaching += method.zero_shot_splits(task, rows)
    fold = partial(fit_fold, method, settings, task)
    return Plan(
        [
            *(partial(fold, split, validation) for split in held_out),
            *(partial(fold, split, None) for split in teaching),
            partial(fit_final, method, settings, task),
        ]
    )


def fit_fold(
    method: type[Method], settings: Any, task: Task, split: Split, validation: str | None
) -> Fold:
    phase = "learning without the held-out papers" if validation else "teaching the ranker"
    with task.progress.part(0.7, phase):
        fitted = method.fit(task, split.learnt, settings)
    corrections = Corrections.fit(task, split.learnt) if validation else None
    lexicon = task.cached(_lexicon) if validation else None

    def unseen(rows: Ints, papers: Documents) -> UnseenPapers:
        parts, demotions, abstentions = list[Shortlisted](), [], []
        for documents in papers.analysed_by(task.papers.analyser).in_batches(_SCORED_AT_ONCE):
            task.progress()
            if lexicon:
                done, reasons = len(parts) * _SCORED_AT_ONCE, lexicon.abstentions(documents)
                abstentions += [(done + place, reason) for place, reason in reasons.items()]
            parts.append(fitted.shortlisted(documents).compact(MOST_CANDIDATES))
            if corrections:
                demotions.append(corrections.demotions(documents, parts[-1].columns))
        joined = Shortlisted.joined(parts)
        return UnseenPapers(rows, joined, np.vstack(demotions) if demotions else None, abstentions)

    with task.progress.part(0.3, "scoring the held-out papers" if validation else phase):
        whole = task.papers.take(split.held.tolist())
        papers = {ALL_FIELDS: unseen(split.held, whole)} if validation else {}
        has_details = method.uses_details and any(entry.details for entry in whole.entries)
        if not validation or (validation == CROSS_VALIDATION and has_details):
            papers[THINNED] = unseen(split.held, whole.with_details_dropped(task.seed))
        if validation and task.with_fewer_fields:
            for fields, places, documents in task.with_fewer_fields(split.held):
                papers[fields] = unseen(split.held[places], documents)
    return Fold(papers, validation, split.learnt)


def fit_final(method: type[Method], settings: Any, task: Task) -> Tagger:
    """Returns a model that still lacks its ranker and its calibration."""
    with task.progress.part(1, "learning from all papers"):
        fitted = method.fit(task, task.labelled, settings)
    return Tagger(
        [category.id for category in task.categories],
        fitted,
        task.policy.calibration().unfitted(fitted.scale),
        task.cached(_lexicon),
        task.papers.analyser,
        MOST_CANDIDATES,
        Corrections.fit(task, task.labelled),
    )


def join(method: type[Method], task: Task, parts: Mapping[int, Part]) -> Trained:
    """Fits the ranker, calibrates the scores on the held-out papers, and adds any composer."""
    in_order = [parts[number] for number in sorted(parts)]
    tagger = next(part for part in in_order if isinstance(part, Tagger))
    folds = [part for part in in_order if isinstance(part, Fold)]
    measuring = [fold for fold in folds if fold.validation]
    rankers: list[Ranker | None] = [None] * len(measuring)
    if measuring and method.share_of_ranker(task):
        with task.progress.part(0.07, "teaching the ranker"):
            unseen, unjudged = [f.papers[f.lesson] for f in folds], method.unjudged_categories(task)
            examples = [Examples.of(task, own.rows, own.shortlisted, unjudged) for own in unseen]
            *rankers, final = fit_rankers(unseen[0].shortlisted.names, examples, folds, task.seed)
        tagger = replace(tagger, method=tagger.method.with_ranker(final)) if final else tagger
    scored = {
        (number, fields): papers.candidates(ranker)
        for number, (fold, ranker) in enumerate(zip(measuring, rankers, strict=True))
        for fields, papers in fold.papers.items()
        if fields != THINNED
    }
    if measuring:
        whole = [scored[number, ALL_FIELDS] for number in range(len(measuring))]
        tagger = calibrate(task, tagger, np.concatenate([fold.rows for fold in measuring]), whole)
    composed: dict[tuple[int, str], list[Prediction]] = {}
    if any(heading.subdivisions for headings in task.headings for heading in headings):
        from kbq.learning.composing.teaching import teach  # it brings a compiler

        def main_headings(number: int, papers: UnseenPapers) -> Ranked:
            ranker = rankers[number if folds[number].validation else 0]
            return tagger.calibration.rank(papers.candidates(ranker))

        with task.progress.part(0.1, "learning to compose headings"):
            composer, composed = teach(task, folds, main_headings)
        tagger = replace(tagger, composer=composer)
    by_fields = defaultdict[int, dict[str, Prediction]](dict)
    for (number, fields), candidates in scored.items():
        papers = measuring[number].papers[fields]
        decided = tagger.decide(
            candidates, dict(papers.abstentions), composed.get((number, fields))
        )
        for row, prediction in zip(papers.rows.tolist(), decided, strict=True):
            by_fields[row][fields] = prediction
    held_out = {
        row: by_fields[row].pop(ALL_FIELDS) for row in task.labelled.tolist() if row in by_fields
    }
    return Trained(tagger, held_out, folds[0].validation if folds else None, dict(by_fields))


def calibrate(task: Task, tagger: Tagger, rows: Ints, scored: Sequence[Candidates]) -> Tagger:
    candidates = Candidates.joined(scored)
    is_skewed = tagger.method.had_skewed_labels
    fitted = tagger.calibration.fitted(
        candidates, task.leading_label_matrix[rows], task.label_matrix[rows], is_skewed
    )
    return replace(tagger, calibration=fitted)


def _lexicon(task: Task) -> Lexicon:
    """Unlabelled papers in another language teach nothing about any category."""
    coverage, languages = task.coverage, [entry.language for entry in task.papers.entries]
    languages = [code or coverage.analyser.languages[0] for code in languages]
    papers = {}
    for language in set(coverage.languages).intersection(languages):
        kept = np.array([code == language for code in languages])
        borders = np.cumsum([words.size for words in task.words])
        papers[language] = [
            words.only(is_kept)
            for words, is_kept in zip(task.words, np.split(kept, borders), strict=False)
        ]
    encoded = task.encoder.languages if task.encoder else ()
    return Lexicon.fit(
        dict(sorted(papers.items())), task.passage_words, coverage.languages, encoded
    )


def _held_out_splits(
    task: Task, comparison_rows: Collection[int]
) -> tuple[str | None, list[Split]]:
    rows = task.labelled
    # A paper with tags that nobody has judged can be learnt from, but cannot measure.
    held = ~np.isin(rows, list(task.unjudged))
    if held.sum() < MIN_TO_VALIDATE:
        return None, []
    if len(rows) >= MIN_TO_HOLD_OUT:
        fit_to_hold, held = held, held & np.isin(rows, list(comparison_rows))
        lacking = min(len(rows) // 5, MAX_HELD_OUT) // (2 if comparison_rows else 1) - held.sum()
        held[np.flatnonzero(fit_to_hold & ~held)[::-1][: max(lacking, 0)]] = True
    if held.mean() <= _MAX_HELD_SHARE:
        dated = task.dates[rows[0]] != task.dates[rows[-1]]
        how = "newest papers" if dated else "random papers"
        split = Split(rows[~held], rows[held])
        return (
            ("papers of the comparison", [split])
            if comparison_rows
            else (how, _rolling_splits(task, split))
        )
    # Dealing the papers out by category gives each fold its share of the rare ones.
    firsts = [task.labels[row][0] for row in rows[held]]
    places = np.flatnonzero(held)[np.argsort(firsts, kind="stable")]
    fold = np.full(len(rows), -1)
    fold[places] = np.arange(len(places)) % _FOLDS
    return CROSS_VALIDATION, [Split(rows[fold != k], rows[fold == k]) for k in range(_FOLDS)]


def _rolling_splits(task: Task, split: Split) -> list[Split]:
    """Halves held-out papers that span years, and has the newer half's fit learn the older half.

    Else they would measure a model that is years out of date, as the one in use is not.
    """
    older, newer = np.array_split(split.held, 2)
    first, later = (task.dates[row] for row in (older[0], newer[len(newer) // 2]))
    years = int(later[:4]) - int(first[:4]) if first and later else 0
    if years < _YEARS_OUT_OF_DATE or len(newer) < MIN_TO_HOLD_OUT:
        return [split]
    return [Split(split.learnt, older), Split(np.concatenate([split.learnt, older]), newer)]
