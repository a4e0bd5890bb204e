"""Fits without the held-out papers, calibrates on them, then refits on everything."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from kbq.learning.candidates import Candidates
from kbq.learning.methods.contract import Method
from kbq.learning.numeric.arrays import Ints
from kbq.learning.tagger import Tagger
from kbq.learning.task import Task
from kbq.learning.text.lexicon import Lexicon
from kbq.records import Prediction

MIN_TO_VALIDATE = 30
MIN_TO_HOLD_OUT = 1000
MAX_HELD_OUT = 8000
_MAX_HELD_SHARE = 0.4
_FOLDS = 5
_MOST_CANDIDATES = 64


@dataclass(frozen=True)
class Trained:
    tagger: Tagger
    held_out: dict[int, Prediction]  # by row, oldest first, from fits that lacked the row's labels
    validation: str | None  # how they were chosen; None with too few labels


def train(
    method: type[Method], settings: Any, task: Task, contest: Collection[int] = ()
) -> Trained:
    """`contest` names labelled rows to hold out, on which the model is compared with another."""
    validation, splits = _splits(task, contest)
    with task.progress.part(0.05, "reading the words"):
        lexicon = _lexicon(task)
    parts: list[Candidates] = []
    abstentions: dict[int, str] = {}
    with task.progress.part(0.7 * bool(splits), "learning without the held-out papers"):
        for learnt, held in task.progress.over(splits):
            with task.progress.part(0.93):
                fitted = method.fit(task, learnt, settings)
            with task.progress.part(0.07, "scoring the held-out papers"):
                for documents in task.papers.take(held.tolist()).in_batches():
                    done = sum(len(part.columns) for part in parts)
                    lacking = lexicon.abstentions(documents)
                    abstentions |= {done + row: reason for row, reason in lacking.items()}
                    parts.append(fitted.score(documents).best(_MOST_CANDIDATES))
                    task.progress()
    with task.progress.part(0.25 if splits else 0.95, "learning from all papers"):
        final = (fitted.refit if splits else method.fit)(task, task.labelled, settings)
    calibration = task.policy.calibration().untried(final.scale)
    if splits:
        rows, candidates = np.concatenate([held for _, held in splits]), Candidates.joined(parts)
        leading, members = task.leading[rows], task.members[rows]
        calibration = calibration.fitted(candidates, leading, members, final.had_skewed_labels)
    ids = [category.id for category in task.categories]
    tagger = Tagger(ids, final, calibration, lexicon, task.papers.analyser, _MOST_CANDIDATES)
    if not splits:
        return Trained(tagger, {}, None)
    by_row = dict(zip(rows.tolist(), tagger.decide(candidates, abstentions), strict=True))
    held_out = {row: by_row[row] for row in task.labelled.tolist() if row in by_row}
    return Trained(tagger, held_out, validation)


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
    if len(rows) < MIN_TO_VALIDATE:
        return None, []
    held = np.ones(len(rows), np.bool_)
    if len(rows) >= MIN_TO_HOLD_OUT:
        held = np.isin(rows, list(contest))
        lacking = min(len(rows) // 5, MAX_HELD_OUT) // (2 if contest else 1) - held.sum()
        held[np.flatnonzero(~held)[::-1][: max(lacking, 0)]] = True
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
