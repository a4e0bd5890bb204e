"""Fits without the held-out papers, calibrates on them, then refits on everything."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from kbq.learning.candidates import Candidates
from kbq.learning.corrections import Corrections
from kbq.learning.methods.contract import Method
from kbq.learning.numeric.arrays import Ints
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
_MOST_CANDIDATES = 64
_WHOLE = ""  # in place of the fields that are left to a paper


@dataclass(frozen=True)
class Trained:
    tagger: Tagger
    held_out: dict[int, Prediction]  # by row, oldest first, from fits that lacked the row's labels
    validation: str | None  # how they were chosen; None with too few labels
    reduced: dict[int, dict[str, Prediction]]  # the same rows, by the fewer fields left to them


def train(
    method: type[Method], settings: Any, task: Task, contest: Collection[int] = ()
) -> Trained:
    """`contest` names labelled rows to hold out, on which the model is compared with another."""
    validation, splits = _splits(task, contest)
    with task.progress.part(0.05, "reading the words"):
        lexicon = _lexicon(task)
    ids, analyser = [category.id for category in task.categories], task.papers.analyser

    def tagger_of(fitted: Method, rows: Ints) -> Tagger:
        untried = task.policy.calibration().untried(fitted.scale)
        corrections = Corrections.fit(task, rows)
        return Tagger(ids, fitted, untried, lexicon, analyser, _MOST_CANDIDATES, corrections)

    trials: dict[str, _Trial] = defaultdict(_Trial)
    with task.progress.part(0.7 * bool(splits), "learning without the held-out papers"):
        for learnt, held in task.progress.over(splits):
            with task.progress.part(0.9):
                fitted = method.fit(task, learnt, settings)
            with task.progress.part(0.1, "scoring the held-out papers"):
                tagger = tagger_of(fitted, learnt)
                trials[_WHOLE].add(tagger, task, held, task.papers.take(held.tolist()))
                for fields, places, papers in task.reductions(held) if task.reductions else ():
                    trials[fields].add(tagger, task, held[places], papers)
    with task.progress.part(0.25 if splits else 0.95, "learning from all papers"):
        final = (fitted.refit if splits else method.fit)(task, task.labelled, settings)
    tagger = tagger_of(final, task.labelled)
    if not splits:
        return Trained(tagger, {}, None, {})
    whole = trials.pop(_WHOLE)
    calibration = tagger.calibration.fitted(
        Candidates.joined(whole.parts),
        task.leading[whole.rows],
        task.members[whole.rows],
        final.had_skewed_labels,
    )
    tagger = replace(tagger, calibration=calibration)
    by_row, reduced = whole.predictions(tagger), defaultdict[int, dict[str, Prediction]](dict)
    for fields, trial in trials.items():
        for row, prediction in trial.predictions(tagger).items():
            reduced[row][fields] = prediction
    held_out = {row: by_row[row] for row in task.labelled.tolist() if row in by_row}
    return Trained(tagger, held_out, validation, dict(reduced))


@dataclass
class _Trial:
    """The candidates for held-out papers, which wait for the calibration."""

    rows: list[int] = field(default_factory=list)
    parts: list[Candidates] = field(default_factory=list)
    abstentions: dict[int, str] = field(default_factory=dict)

    def add(self, tagger: Tagger, task: Task, rows: Ints, papers: Documents) -> None:
        for documents in papers.analysed_by(tagger.analyser).in_batches():
            done = sum(len(part.columns) for part in self.parts)
            lacking = tagger.lexicon.abstentions(documents)
            self.abstentions |= {done + place: reason for place, reason in lacking.items()}
            self.parts.append(tagger.candidates(documents))
            task.progress()
        self.rows += rows.tolist()

    def predictions(self, tagger: Tagger) -> dict[int, Prediction]:
        decided = tagger.decide(Candidates.joined(self.parts), self.abstentions)
        return dict(zip(self.rows, decided, strict=True))


def _lexicon(task: Task) -> Lexicon:
    """Unlabelled papers in another language teach nothing about any category."""
    coverage, languages = task.coverage, [one.language for one in task.papers.entries]
    languages = [one or coverage.analyser.languages[0] for one in languages]
    papers = {}
    for language in set(coverage.languages).intersection(languages):
        kept = np.array([one == language for one in languages])
        borders = np.cumsum([words.size for words in task.words])
        papers[language] = [
            words.only(some)
            for words, some in zip(task.words, np.split(kept, borders), strict=False)
        ]
    encoded = task.encoder.languages if task.encoder else ()
    return Lexicon.fit(
        dict(sorted(papers.items())), task.passage_words, coverage.languages, encoded
    )


def _splits(task: Task, contest: Collection[int]) -> tuple[str | None, list[tuple[Ints, Ints]]]:
    rows = task.labelled
    # A paper with tags that nobody has judged can be learnt from, but cannot measure.
    held = ~np.isin(rows, list(task.unjudged))
    if held.sum() < MIN_TO_VALIDATE:
        return None, []
    if len(rows) >= MIN_TO_HOLD_OUT:
        fit_to_hold, held = held, held & np.isin(rows, list(contest))
        lacking = min(len(rows) // 5, MAX_HELD_OUT) // (2 if contest else 1) - held.sum()
        held[np.flatnonzero(fit_to_hold & ~held)[::-1][: max(lacking, 0)]] = True
    if held.mean() <= _MAX_HELD_SHARE:
        dated = task.dates[rows[0]] != task.dates[rows[-1]]
        how = "newest papers" if dated else "random papers"
        return "papers of the comparison" if contest else how, [(rows[~held], rows[held])]
    # Dealing the papers out by category gives each fold its share of the rare ones.
    firsts = [task.labels[row][0] for row in rows[held]]
    places = np.flatnonzero(held)[np.argsort(firsts, kind="stable")]
    fold = np.full(len(rows), -1)
    fold[places] = np.arange(len(places)) % _FOLDS
    return "cross-validation", [(rows[fold != k], rows[fold == k]) for k in range(_FOLDS)]
