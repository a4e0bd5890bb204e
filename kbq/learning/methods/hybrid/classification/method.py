"""Knowledge carries a category that has few papers, and its papers take over as they grow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.candidates import Candidates
from kbq.learning.methods.contract import Method
from kbq.learning.methods.hybrid.classification.experts import Experts, Opinions, newest_of_each
from kbq.learning.methods.hybrid.classification.knowledge import TERM_VIEWS, Knowledge
from kbq.learning.methods.hybrid.classification.shortlist import Shortlist
from kbq.learning.methods.hybrid.classification.skew import Skew
from kbq.learning.methods.hybrid.credits import Credits
from kbq.learning.methods.hybrid.precedents import Precedents
from kbq.learning.methods.hybrid.ranker import Lesson, Ranker
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, batches
from kbq.learning.numeric.linear import strongest_in_rows
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.learning.text.features import Features
from kbq.records import Evidence

MIN_FOR_RANKER = 800  # labelled papers; with fewer, the guide ranks alone
_FOLDS, _ALWAYS_FOLDED, _NEVER_FOLDED, _PLENTY_PER_CATEGORY = 3, 3000, 10_000, 100
_MAX_LESSON = 14_000
_REHEARSALS = 2
_GUIDE_SCALE = 0.6
_CLEAR_SKEW = 0.25
_TERMS_PER_PRECEDENT = 40


@stored("hybrid")
@dataclass(frozen=True)
class Classification(Method):
    features: Features
    knowledge: Knowledge
    experts: Experts
    ranker: Ranker | None
    skew: Skew
    shortlist: Shortlist
    guide_scale: float
    precedents: Precedents | None
    credits: Credits | None
    # Those of the labelled papers, if the encoder has others, in which only vectors mean anything.
    languages: list[str] | None
    # Alone, the guide makes too little of a small lead, and too much of a large one.
    lead_curve: tuple[float, float, float] | None = (1.55, 0.6, 0.7)  # factor, power, least slope
    svm_weight_abroad: float = 2.5
    guide_weight_abroad: float = 0.2
    prior_given_up_abroad: float = 0.7

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: Any) -> Self:
        if len(task.labelled) < MIN_FOR_RANKER:  # not `rows`, so that held-out fits are alike
            return cls._with_ranker(task, rows, None, None)
        splits, lessons, earlier = list(_splits(task, rows)), [], None
        with task.progress.part(len(splits) / (len(splits) + 1)):
            for learnt, held in task.progress.over(splits):
                experts = Experts.fit(task, task.once(Knowledge.fit), learnt)
                lessons.append(_lesson(task, rows, experts, learnt, held))
                earlier = earlier or experts
        earlier = None if _needs_folds(task, rows) else earlier
        return cls._with_ranker(task, rows, Ranker.fit(lessons, task.seed), earlier)

    def refit(self, task: Task, rows: Ints, settings: Any) -> Self:
        if self.ranker and not _needs_folds(task, rows):
            return self._with_ranker(task, rows, self.ranker, self.experts)
        return self.fit(task, rows, settings)

    @classmethod
    def _with_ranker(
        cls, task: Task, rows: Ints, ranker: Ranker | None, earlier: Experts | None
    ) -> Self:
        knowledge = task.once(Knowledge.fit)
        experts = Experts.fit(task, knowledge, rows, earlier)
        kept = rows[newest_of_each(task.members[rows])]
        terms = strongest_in_rows(task.matrix[kept], _TERMS_PER_PRECEDENT)
        crosses_languages = task.encoder and task.encoder.languages
        return cls(
            task.features,
            knowledge,
            experts,
            ranker,
            Skew.fit(task, knowledge, experts),
            _shortlist(task),
            _GUIDE_SCALE,
            Precedents.of(task, kept, terms, task.members[kept]),
            Credits.fit(task, rows) if ranker else None,
            task.coverage.labelled if crosses_languages and ranker else None,
        )

    def score(self, documents: Documents) -> Candidates:
        matrix = self.features.transform(documents.words)
        opinions = self.experts(self.knowledge, matrix, documents.embedded)
        if self.ranker is None:
            return Candidates.of_all(
                self._evened(self.guide_scale * opinions.guide), opinions.guide
            )
        record = self.credits(documents) if self.credits else None
        columns, signals = self.shortlist(self.experts, opinions, record)
        logits = self.ranker(signals) + self._newcomer_odds[columns, None]
        primary = self.skew.corrected(logits[..., 0], opinions.guide, columns)
        candidates = Candidates(columns, primary, logits[..., 1])
        return self._across_languages(documents, opinions, candidates)

    def _evened(self, logits: Floats) -> Floats:
        if self.lead_curve is None:
            return logits
        factor, power, least_slope = self.lead_curve
        leads = logits.max(axis=1, keepdims=True) - logits
        return np.asarray(-np.maximum(factor * leads**power, least_slope * leads))

    @property
    def had_skewed_labels(self) -> bool:
        return self.skew.strength > _CLEAR_SKEW

    def _across_languages(
        self, documents: Documents, opinions: Opinions, candidates: Candidates
    ) -> Candidates:
        """The ranker trusts the SVMs, which know few words of a language that had no labels.

        Papers in another language also tend to be on other subjects than the labelled ones.
        """
        if self.languages is not None:
            known = {None, *self.languages}
            rows = [row for row, one in enumerate(documents.entries) if one.language not in known]
            sizes, margins = np.log(self.experts.papers + 1), opinions.svm_primary[rows]
            change = self.svm_weight_abroad * (margins + 1)
            change += self.guide_weight_abroad * opinions.guide[rows]
            change -= self.prior_given_up_abroad * (sizes - sizes.mean())
            by_vectors = Candidates.of_all(
                opinions.network_primary[rows] + change, opinions.network_member[rows] + change
            ).best(self.shortlist.length)
            for mixed, part in zip(candidates, by_vectors, strict=True):
                mixed[rows] = part
        return candidates

    @property
    def _newcomer_odds(self) -> Floats:
        """A few categories without papers are new. Hundreds are rare, and must share one chance."""
        unseen = self.experts.papers == 0
        crowd = max(unseen.sum() / _rehearsed(self.experts.papers), 1)
        return np.asarray(-np.log(crowd) * unseen, np.float32)

    def explain(self, documents: Documents, columns: Sequence[int]) -> list[Evidence]:
        named = self.features.leading_terms(documents.words, columns, self._term_shares)
        return [
            Evidence(
                words,
                self.knowledge.entities_behind(paper, column),
                self.precedents.like(paper, column) if self.precedents else [],
            )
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


def _shortlist(task: Task) -> Shortlist:
    length = task.policy.calibration().untried(1).length
    return Shortlist(length, chosen_by_experts=length * 7 // 10)


def _rehearsed(papers: Ints) -> int:
    return max(int(np.count_nonzero(papers)) // 8, 1)


def _needs_folds(task: Task, rows: Ints) -> bool:
    """They cost more, but the newest papers alone would show the ranker too few rare categories."""
    plenty = _PLENTY_PER_CATEGORY * len(task.categories)
    return len(rows) <= min(max(plenty, _ALWAYS_FOLDED), _NEVER_FOLDED)


def _splits(task: Task, rows: Ints) -> Iterator[tuple[Ints, Ints]]:
    """Rows for the experts to learn from, and rows on which the ranker then sees them at work."""
    cut = len(rows) - min(len(rows) // 4, _MAX_LESSON)
    if _needs_folds(task, rows):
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


def _lesson(task: Task, rows: Ints, experts: Experts, learnt: Ints, held: Ints) -> Lesson:
    knowledge, credits = task.once(Knowledge.fit), Credits.fit(task, learnt)
    # Nobody could choose a category that has no papers, so it was not a wrong answer.
    barred = task.members[rows].sum(axis=0) == 0
    parts = []
    for part in batches(len(held)):
        opinions = experts(knowledge, task.matrix[held[part]], task.papers.embedded[held[part]])
        record = credits(task.papers.take(held[part].tolist())) if credits else None
        parts.append(_shortlist(task)(experts, opinions, record, barred))
    return Lesson.of(task, held, *(np.concatenate(one) for one in zip(*parts, strict=True)))
