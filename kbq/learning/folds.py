"""What a training keeps of each fold, and the rankers that learn from the folds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.candidates import Candidates, Shortlisted
from kbq.learning.corrections import demoted
from kbq.learning.numeric.arrays import Floats, Ints
from kbq.learning.ranker import Examples, Ranker

CROSS_VALIDATION = "cross-validation"
MOST_CANDIDATES = 64
# In place of the fields that are left to a paper: all, or all but details dropped at random.
ALL_FIELDS, THINNED = "", "thinned"


@stored("unseen-papers")
@dataclass(frozen=True)
class UnseenPapers:
    """What a fit says of labelled papers that it has not learnt from."""

    rows: Ints
    shortlisted: Shortlisted
    demotions: Floats | None  # see `Corrections`
    abstentions: list[tuple[int, str]]  # by place among the rows

    def candidates(self, ranker: Ranker | None) -> Candidates:
        found = self.shortlisted.scored(ranker)
        found = found if self.demotions is None else demoted(found, self.demotions)
        return found.best(MOST_CANDIDATES)


@stored("fold")
@dataclass(frozen=True)
class Fold:
    papers: dict[str, UnseenPapers]  # by the fields that are left to them
    validation: str | None  # how its papers were held out. None if they only teach the ranker
    learnt: Ints

    @property
    def lesson(self) -> str:
        """This is the key of the papers that a ranker learns from."""
        return THINNED if THINNED in self.papers else ALL_FIELDS

    @property
    def rows(self) -> Ints:
        return self.papers[self.lesson].rows


def fit_rankers(
    signals: Sequence[str], examples: Sequence[Examples], folds: Sequence[Fold], seed: int
) -> list[Ranker | None]:
    """Returns one for each fold that measures, which has not seen its papers, and one of all."""
    held_out = [fold.rows for fold in folds if fold.validation]

    def without(rows: Ints) -> Ranker:
        others = (e.only(~np.isin(f.rows, rows)) for e, f in zip(examples, folds, strict=True))
        return Ranker.fit(signals, list(others), seed)

    if folds[0].validation == CROSS_VALIDATION:
        rankers = list(map(without, held_out))
    else:
        rankers = [without(np.concatenate(held_out))] * len(held_out)
    return [*rankers, rankers[0].continued(examples, seed)]
