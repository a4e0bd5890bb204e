"""Knowledge carries a category that has few papers, and its papers take over as they grow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.methods.contract import IMPOSSIBLE, Method, Scores
from kbq.learning.methods.hybrid.experts import Experts
from kbq.learning.methods.hybrid.knowledge import TERM_VIEWS, Knowledge
from kbq.learning.methods.hybrid.ranker import Lesson, Ranker, Shortlist
from kbq.learning.methods.hybrid.skew import Skew
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, batches
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.learning.text.features import Features
from kbq.records import Evidence

MIN_FOR_RANKER = 800  # labelled papers; with fewer, the guide ranks alone
_MAX_CELLS_FOR_FOLDS = 1_000_000  # papers times categories
_FOLDS = 4
_MAX_LESSON = 14_000
_REHEARSALS = 2
_GUIDE_SCALE = 0.6


@stored("hybrid")
@dataclass(frozen=True)
class Hybrid(Method):
    features: Features
    knowledge: Knowledge
    experts: Experts
    ranker: Ranker | None
    skew: Skew

    uses_encoder = uses_knowledge = uses_unlabelled = True
    needs_labels = False

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: Any) -> Self:
        return cls._fit(task, Knowledge.fit(task), rows)

    def refit(self, task: Task, rows: Ints, settings: Any) -> Self:
        if self.ranker and not _affords_folds(task, rows):
            experts = Experts.fit(task, self.knowledge, rows)
            return replace(self, experts=experts, skew=Skew.fit(task, self.knowledge, experts))
        return self._fit(task, self.knowledge, rows)

    @classmethod
    def _fit(cls, task: Task, knowledge: Knowledge, rows: Ints) -> Self:
        ranker = None
        if len(rows) >= MIN_FOR_RANKER:
            lessons = [_lesson(task, knowledge, rows, *split) for split in _splits(task, rows)]
            ranker = Ranker.fit(lessons, task.seed)
        experts = Experts.fit(task, knowledge, rows)
        return cls(task.features, knowledge, experts, ranker, Skew.fit(task, knowledge, experts))

    def score(self, documents: Documents) -> Scores:
        matrix = self.features.transform(documents.words)
        opinions = self.experts(self.knowledge, matrix, documents.embedded)
        if self.ranker is None:
            return Scores(_GUIDE_SCALE * opinions.guide, opinions.guide)
        shortlist = Shortlist.of(self.experts, opinions)
        logits = self.ranker(shortlist.signals) + self._newcomer_odds[shortlist.columns, None]
        logits[..., 0] = self.skew.corrected(logits[..., 0], opinions.guide, shortlist.columns)
        scores = np.full((2, *opinions.guide.shape), IMPOSSIBLE, np.float32)
        for wide, narrow in zip(scores, np.moveaxis(logits, 2, 0), strict=True):
            np.put_along_axis(wide, shortlist.columns, narrow, axis=1)
        return Scores(*scores)

    @property
    def _newcomer_odds(self) -> Floats:
        """A few categories without papers are new. Hundreds are rare, and must share one chance."""
        unseen = self.experts.papers == 0
        crowd = max(unseen.sum() / _rehearsed(self.experts.papers), 1)
        return np.asarray(-np.log(crowd) * unseen, np.float32)

    def explain(self, documents: Documents, columns: Sequence[int]) -> list[Evidence]:
        named = self.features.leading_terms(documents.words, columns, self._term_shares)
        return [
            Evidence(words, self.knowledge.entities_behind(paper, column))
            for (paper, words), column in zip(named, columns, strict=True)
        ]

    def _term_shares(self, paper: Sparse, column: int) -> Floats:
        """Each term's part in the category's score, on the guide's scale."""
        terms, values, guide = paper.indices, paper.data, self.experts.guide
        blend, papers = guide.blend[:, column], self.experts.papers
        shares = blend[-3] * guide.term_centroids.shares(terms, values, column)
        for view in range(TERM_VIEWS):
            output = view * len(papers) + column
            shares += blend[view] * self.knowledge.terms.shares(terms, values, output)
        if papers[column]:
            output = int(np.count_nonzero(papers[:column]))
            shares += blend[-1] * self.experts.svms.shares(terms, values, output)
        return np.asarray(shares)


def _affords_folds(task: Task, rows: Ints) -> bool:
    return len(rows) * len(task.categories) <= _MAX_CELLS_FOR_FOLDS and len(rows) <= 2 * _MAX_LESSON


def _rehearsed(papers: Ints) -> int:
    return max(int(np.count_nonzero(papers)) // 8, 1)


def _splits(task: Task, rows: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Rows for the experts to learn from, and rows on which the ranker then sees them at work."""
    cut = len(rows) - min(len(rows) // 4, _MAX_LESSON)
    if _affords_folds(task, rows):
        fold = np.arange(len(rows)) % _FOLDS
        yield from ((rows[fold != k], rows[fold == k]) for k in range(_FOLDS))
    else:
        yield rows[:cut], rows[cut:]
    papers = task.members[rows].sum(axis=0)
    if papers.all():
        return
    # To learn how far to trust knowledge alone, rehearse with some categories' papers taken away.
    ordinary = np.flatnonzero((papers > 0) & (papers <= 2 * papers[papers > 0].mean()))
    shuffled = np.random.default_rng(task.seed).permutation(ordinary)
    for part in list(batches(len(shuffled), _rehearsed(papers)))[:_REHEARSALS]:
        untouched = task.members[rows[:cut]][:, shuffled[part]].sum(axis=1) == 0
        if untouched.any():
            yield rows[:cut][untouched], rows[cut:]


def _lesson(task: Task, knowledge: Knowledge, rows: Ints, learnt: Ints, held: Ints) -> Lesson:
    experts = Experts.fit(task, knowledge, learnt)
    # Nobody could choose a category that has no papers, so it was not a wrong answer.
    barred = task.members[rows].sum(axis=0) == 0
    parts = []
    for part in batches(len(held)):
        matrix, vectors = task.matrix[held[part]], task.papers.embedded[held[part]]
        parts.append(Shortlist.of(experts, experts(knowledge, matrix, vectors), barred))
    columns, signals = (np.concatenate(one) for one in zip(*parts, strict=True))
    applies = task.members[held[:, None], columns].toarray() > 0
    return Lesson(signals, columns == task.primary[held, None], applies)
