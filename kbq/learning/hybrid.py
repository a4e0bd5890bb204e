"""The default method: sources propose categories, a shortlist gathers signals, a ranker scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.candidates import Candidates, Shortlisted
from kbq.learning.method import Method, Split
from kbq.learning.numeric.arrays import Bools, Floats, Ints, batches
from kbq.learning.ranker import Ranker
from kbq.learning.shapes import Between
from kbq.learning.shortlist import Shortlist
from kbq.learning.sources import SOURCES
from kbq.learning.sources.contract import (
    LARGE_SCHEME,
    SMALL_SCHEME,
    Query,
    Signals,
    Source,
    at_columns,
)
from kbq.learning.sources.few_label_prior import FewLabelPrior, categories_per_zero_shot_split
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.records import Evidence

if TYPE_CHECKING:
    from kbq.learning.text.vocabulary import Vocabulary

# The labelled papers at which the ranker has half the say, with a few-label prior and without.
_HALF_SHARE_PAPERS_WITH_PRIOR, _HALF_SHARE_PAPERS_WITH_FALLBACK = 800, 200
_LONG_SHORTLIST = 64
_MOST_RANKER_PAPERS, _MOST_RANKER_PAPERS_OF_LARGE_SCHEME = 14_000, 20_000
_CLEAR_SKEW = 0.25
_ZERO_SHOT_SPLITS = 2
# What ranks a large scheme until there are labels enough: log-odds, as a sum of these signals.
# They are a regression's, rounded, on TIB-SID's training file with GND and with STW.
_FALLBACK_WEIGHTS = {
    "whole in text": 0.4,
    "runs in text": 1.0,
    "runs in title": 1.1,
    "pairs in text": 0.8,
    "pairs in title": 0.3,
    "wording": 1.3,
    "run repeats": 0.8,
    "rarity": -0.4,
    "inside another": -0.3,
    "qualified": -1.3,
    "qualifier in text": 1.1,
    "description": 3.8,
    "meaning": 1.5,  # more than was fitted, for the sake of better encoders
    "related": 2.0,
    "narrower": 2.3,
    "like the leaders": -0.5,
    "neighbours votes": 2.0,
    "centroid": 1.5,
}
_FALLBACK_BIAS = -6.1


@stored("pipeline")
@dataclass(frozen=True)
class Hybrid(Method):
    uses_encoder = uses_knowledge = uses_unlabelled = uses_details = True
    needs_labels = False

    sources: dict[str, Source]
    vocabulary: "Vocabulary | None"  # of the sources that search an index
    shortlist: Shortlist
    fallback_weights: dict[str, float]
    fallback_bias: float
    # The rest of a score is the few-label prior's, or else the fallback's.
    ranker_share: Annotated[float, Between(0, 1)]
    ranker: Ranker | None = None

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: Any) -> Self:
        """Fits the sources. Training adds the ranker, which learns from other fits of them."""
        size, vocabulary, sources = len(task.categories), None, dict[str, Source]()
        if size > SMALL_SCHEME:
            from kbq.learning.sources.term_index import TermIndex  # it brings a compiler

            with task.progress.part(0.2, "indexing the names and the papers"):
                vocabulary = task.cached(TermIndex.fit).vocabulary
        with task.progress.part(0.8):
            for name in task.progress.over([key for key in SOURCES if SOURCES[key].serves(size)]):
                kind = SOURCES[name].load()
                if (len(rows) or not kind.needs_labels) and (
                    source := kind.fit(task, rows, sources)
                ):
                    sources[name] = source
        # Good-Turing: about this share of a new paper's labels have papers to be learnt from.
        labels = task.label_matrix[rows].indices
        reach = float(1 - np.sum(np.bincount(labels) == 1) / (len(labels) + 1))
        trust = {name: reach**2 for name, source in sources.items() if source.needs_labels}
        shortlist = Shortlist(size, _LONG_SHORTLIST if vocabulary else task.ranking_length, trust)
        weights = _FALLBACK_WEIGHTS if vocabulary else {}
        return cls(
            sources, vocabulary, shortlist, weights, _FALLBACK_BIAS, cls.share_of_ranker(task)
        )

    @classmethod
    def share_of_ranker(cls, task: Task) -> float:
        has_prior = len(task.categories) <= LARGE_SCHEME
        even = _HALF_SHARE_PAPERS_WITH_PRIOR if has_prior else _HALF_SHARE_PAPERS_WITH_FALLBACK
        return float(np.clip(0.5 + 2 * (len(task.labelled) / even - 1), 0, 1))

    @classmethod
    def ranker_splits(cls, task: Task, rows: Ints) -> list[Split]:
        """Folds cost more, but with few papers one split shows the ranker too few rare categories.

        In a small scheme, the newest papers teach it today's habits.
        """
        is_small = len(task.categories) <= SMALL_SCHEME
        order = rows if is_small else np.random.default_rng(task.seed).permutation(rows)[::-1]
        folds, most = (
            (3, np.clip(100 * len(task.categories), 3000, 10_000)) if is_small else (4, 6000)
        )
        if len(rows) > most:
            limit = _MOST_RANKER_PAPERS if is_small else _MOST_RANKER_PAPERS_OF_LARGE_SCHEME
            cut = len(rows) - min(len(rows) // 4, limit)
            return [Split(order[:cut], order[cut:])]
        fold = np.arange(len(rows)) % folds
        return [Split(order[fold != number], order[fold == number]) for number in range(folds)]

    @classmethod
    def zero_shot_splits(cls, task: Task, rows: Ints) -> Iterator[Split]:
        """To learn how far to trust knowledge alone, some categories' papers are taken away.

        A large scheme needs none, since any split leaves many of its categories without papers.
        """
        papers = task.label_matrix[rows].sum(axis=0)
        if papers.all() or len(task.categories) > SMALL_SCHEME:
            return
        cut = len(rows) - min(len(rows) // 4, _MOST_RANKER_PAPERS)
        ordinary = np.flatnonzero((papers > 0) & (papers <= 2 * papers[papers > 0].mean()))
        shuffled = np.random.default_rng(task.seed).permutation(ordinary)
        parts = list(batches(len(shuffled), categories_per_zero_shot_split(papers)))
        for part in parts[:_ZERO_SHOT_SPLITS]:
            untouched = task.label_matrix[rows[:cut]][:, shuffled[part]].sum(axis=1) == 0
            if untouched.any():
                yield Split(rows[:cut][untouched], rows[cut:])

    @classmethod
    def unjudged_categories(cls, task: Task) -> Bools | None:
        """In a small scheme, one without any paper is new, so nobody could have chosen it."""
        is_small = len(task.categories) <= SMALL_SCHEME
        return np.asarray(task.label_matrix.sum(axis=0) == 0) if is_small else None

    def with_ranker(self, ranker: Ranker) -> Self:
        return replace(self, ranker=ranker)

    def score(self, documents: Documents) -> Candidates:
        return self.shortlisted(documents).scored(self.ranker)

    def shortlisted(self, documents: Documents) -> Shortlisted:
        query, prior = Query(documents, self.sources, self.vocabulary), self._prior
        if prior and not self.ranker_share:
            return Shortlisted.of(prior.score_without_ranker(query))
        columns, signals = self.shortlist(query)
        if self.fallback_weights:
            signals["fallback"] = self._fallback(columns, signals)
        names = self.ranker.signals if self.ranker else sorted(signals)
        found = Shortlisted.unscored(columns, signals, names if self.ranker_share else [])
        for source in self.sources.values():
            found = source.adjust(query, found)
        if self.ranker_share == 1:
            return found
        if prior:
            without_ranker = [
                at_columns(scores, columns) for scores in prior.score_without_ranker(query)[1:]
            ]
        else:
            without_ranker = [signals["fallback"]] * 2
        return found.blended(self.ranker_share, np.stack(without_ranker, axis=2))

    def _fallback(self, columns: Ints, signals: Signals) -> Floats:
        log_odds = np.full(columns.shape, self.fallback_bias, np.float32)
        for name in sorted(self.fallback_weights.keys() & signals.keys()):
            log_odds += self.fallback_weights[name] * signals[name]
        return log_odds

    @property
    def _prior(self) -> FewLabelPrior | None:
        return next((s for s in self.sources.values() if isinstance(s, FewLabelPrior)), None)

    @property
    def had_skewed_labels(self) -> bool:
        return bool(self._prior and self._prior.skew.strength > _CLEAR_SKEW)

    def explain(self, documents: Documents, columns: Sequence[int]) -> list[Evidence]:
        """Each kind of evidence comes from the first source that has any."""
        # A paper comes once for each of its categories, and is read once.
        entries, firsts, rows = documents.entries, list[int](), list[int]()
        for at, entry in enumerate(entries):
            if not at or entry is not entries[at - 1]:
                firsts.append(at)
            rows.append(len(firsts) - 1)
        query = Query(documents.take(firsts), self.sources, self.vocabulary)
        told = (source.explain(query, rows, columns) for source in self.sources.values())
        return [
            Evidence._make(next(filter(None, kind), []) for kind in zip(*of_paper, strict=True))
            for of_paper in zip(*filter(None, told), strict=True)
        ]
