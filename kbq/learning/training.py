"""Fits without the held-out papers, calibrates on them, then refits on everything."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from kbq.learning.methods.contract import Method, Scores
from kbq.learning.numeric.arrays import Ints, batches
from kbq.learning.policy.calibration import Calibration
from kbq.learning.tagger import Tagger
from kbq.learning.task import Task
from kbq.learning.text.lexicon import Lexicon
from kbq.records import Prediction

MIN_TO_VALIDATE = 30
MIN_TO_HOLD_OUT = 1000
MAX_HELD_OUT = 8000
_MAX_HELD_SHARE = 0.4
_FOLDS = 5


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
    parts: list[Scores] = []
    for learnt, held in splits:
        fitted = method.fit(task, learnt, settings)
        parts += [fitted.score(task.papers.take(held[p].tolist())) for p in batches(len(held))]
    final = (fitted.refit if splits else method.fit)(task, task.labelled, settings)

    ids, lexicon = [category.id for category in task.categories], Lexicon.fit(task.words)
    if not splits:
        return Trained(Tagger(ids, final, Calibration(method.scale), lexicon), {}, None)
    rows = np.concatenate([held for _, held in splits])
    scores = Scores(*map(np.vstack, zip(*parts, strict=True)))
    calibration = Calibration.fit(scores, task.primary[rows], task.members[rows], method.scale)
    tagger = Tagger(ids, final, calibration, lexicon)
    abstentions = lexicon.abstentions(task.papers.take(rows.tolist()).words)
    by_row = dict(zip(rows.tolist(), tagger.decide(scores, abstentions), strict=True))
    held_out = {row: by_row[row] for row in task.labelled.tolist() if row in by_row}
    return Trained(tagger, held_out, validation)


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
    places = np.flatnonzero(held)[np.argsort(task.primary[rows[held]], kind="stable")]
    fold = np.full(len(rows), -1)
    fold[places] = np.arange(len(places)) % _FOLDS
    return "cross-validation", [(rows[fold != k], rows[fold == k]) for k in range(_FOLDS)]
