"""What is likely in a small scheme before there are many labels, and where those mislead.

Knowledge carries a category that has few papers, and its papers take over as they grow. The prior
also knows the library's unlabelled papers, so it can correct the ranker for a skewed sample.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Self, cast

import numpy as np
from scipy.special import log_softmax

from kbq.learning.artefacts import stored
from kbq.learning.candidates import Candidates, Shortlisted
from kbq.learning.numeric.arrays import BATCH, Floats, Ints, Sparse, best_columns
from kbq.learning.numeric.linear import strongest_in_rows
from kbq.learning.shapes import Axes, Between
from kbq.learning.sources.category_profiles import TERM_VIEWS
from kbq.learning.sources.contract import (
    SMALL_SCHEME,
    Proposal,
    Query,
    Signals,
    Source,
    at_columns,
    weighted_labels,
    with_gaps,
)
from kbq.learning.sources.dense_experts import SECONDARY_WEIGHT, DenseExperts
from kbq.learning.sources.self_training import SelfTrained
from kbq.learning.sources.similar_papers import SimilarPapers
from kbq.learning.task import Task
from kbq.records import Evidence

_MOST_UNLABELLED, _MOST_CELLS = 30_000, 8_000_000  # to train itself on: papers, times categories
_MOST_PER_CATEGORY = 300
_TERMS_PER_SIMILAR_PAPER = 40
_LEAST_UNLABELLED = 500  # to tell a skew
# Kullback-Leibler divergences on arxiv-cs: a random sample stays under the first.
_FAIR_DIVERGENCE, _SKEWED_DIVERGENCE = 0.3, 1.0


@stored("skew")
@dataclass(frozen=True)
class LabelSkew:
    """Twenty papers for every category, say, teach the ranker that all are equally common."""

    strength: Annotated[float, Between(0, 1)]
    log_ratios: Annotated[Floats, Axes("categories")]  # of the library's shares to the labels'
    prior_weight: float = 0.18
    share_weight: float = 0.6
    ranker_given_up: float = 0.3

    @classmethod
    def fit(cls, task: Task, experts: DenseExperts, scorer: SelfTrained) -> Self:
        rows, seen = task.unlabelled[:BATCH], experts.papers > 0
        ratios = np.zeros(len(seen), np.float32)
        if len(rows) < _LEAST_UNLABELLED or not seen.any():
            return cls(0.0, ratios)
        firsts = scorer(experts.inputs(task.tfidf[rows], task.papers.embedded[rows])).argmax(axis=1)
        library = np.bincount(firsts, minlength=len(seen))[seen] + 1
        labelled = experts.primary_papers[seen] + 1
        ratios[seen] = np.log(library / library.sum()) - np.log(labelled / labelled.sum())
        divergence = library @ ratios[seen] / library.sum()
        strength = (divergence - _FAIR_DIVERGENCE) / (_SKEWED_DIVERGENCE - _FAIR_DIVERGENCE)
        return cls(float(np.clip(strength, 0, 1)), ratios)


@stored("few-label-prior")
@dataclass(frozen=True)
class FewLabelPrior(Source):
    scorer: SelfTrained
    skew: LabelSkew
    similar_papers: Annotated[SimilarPapers | None, Axes("features")]
    proposed: int
    # Those of the labelled papers, if the encoder has others, in which only vectors mean anything.
    labelled_languages: list[str] | None
    corrects_for_new_categories: bool  # as a ranker needs that has rehearsed with such
    scale: float = 0.6
    lowest_logit: float = -25
    # Alone, the prior makes too little of a small lead, and too much of a large one.
    lead_curve: tuple[float, float, float] | None = (1.55, 0.6, 0.7)  # factor, power, least slope
    # In a language that had no labels:
    unseen_language_svm_weight: float = 2.5
    unseen_language_prior_weight: float = 0.2
    unseen_language_size_penalty: float = 0.7

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        experts, pool = cast(DenseExperts, earlier["experts"]), _pool(task, rows)
        typical = rows[_newest_of_each(task.label_matrix[rows])]
        scorer = SelfTrained.fit(
            task.tfidf[typical],
            experts.profiles.centred(task.papers.embedded[typical]),
            weighted_labels(task, typical, SECONDARY_WEIGHT),
            experts.inputs(task.tfidf[pool], task.papers.embedded[pool]),
            unlabelled=min(len(task.unlabelled) / len(pool), 1),
        )
        terms = strongest_in_rows(task.tfidf[typical], _TERMS_PER_SIMILAR_PAPER)
        return cls(
            scorer,
            LabelSkew.fit(task, experts, scorer),
            SimilarPapers.of(task, typical, terms, task.label_matrix[typical]),
            task.ranking_length,
            task.coverage.labelled if task.encoder and task.encoder.languages else None,
            corrects_for_new_categories=len(task.categories) <= SMALL_SCHEME,
        )

    def anonymous(self) -> Self:
        return replace(self, similar_papers=None)  # they are only evidence

    def log_chances(self, query: Query) -> Floats:
        """Returns (papers, categories)."""
        inputs = _experts(query).inputs_of(query)
        return query.cached("prior", lambda: np.asarray(log_softmax(self.scorer(inputs), axis=1)))

    def score_without_ranker(self, query: Query) -> Candidates:
        """Scores every category, without a ranker."""
        log_chances = self.log_chances(query)
        logits = self.scale * log_chances
        if self.lead_curve:
            factor, power, least_slope = self.lead_curve
            leads = logits.max(axis=1, keepdims=True) - logits
            logits = -np.maximum(factor * leads**power, least_slope * leads)
        return Candidates.of_all(logits, log_chances)

    def propose(self, query: Query) -> Proposal:
        log_chances = self.log_chances(query)

        def signals(columns: Ints) -> Signals:
            values = np.maximum(at_columns(log_chances, columns), self.lowest_logit)
            return with_gaps({"prior": values}) | {"prior chance": np.exp(values)}

        return Proposal([(best_columns(log_chances, self.proposed), 1.0)], signals)

    def adjust(self, query: Query, shortlisted: Shortlisted) -> Shortlisted:
        columns, skew, papers = shortlisted.columns, self.skew, _experts(query).papers
        offsets, weights = shortlisted.offsets.copy(), shortlisted.ranker_weights.copy()
        if self.corrects_for_new_categories:
            # A few categories without papers are new. Hundreds are rare, and share one chance.
            crowd = max(np.count_nonzero(papers == 0) / categories_per_zero_shot_split(papers), 1)
            offsets -= np.log(crowd) * (papers[columns] == 0)[..., None]
        kept = 1 - skew.strength * skew.ranker_given_up
        prior = skew.prior_weight * at_columns(self.log_chances(query), columns)
        weights[..., 0] *= kept
        offsets[..., 0] *= kept
        offsets[..., 0] += skew.strength * (prior + skew.share_weight * skew.log_ratios[columns])
        adjusted = replace(shortlisted, offsets=offsets, ranker_weights=weights)
        return self._across_languages(query, adjusted)

    def _across_languages(self, query: Query, shortlisted: Shortlisted) -> Shortlisted:
        """The ranker trusts the SVMs, which know few words of a language that had no labels.

        Papers in another language also tend to be on other subjects than the labelled ones.
        """
        if self.labelled_languages is None:
            return shortlisted
        known, experts = {None, *self.labelled_languages}, _experts(query)
        rows = [row for row, p in enumerate(query.documents.entries) if p.language not in known]
        sizes, margins = np.log(experts.papers + 1), experts.inputs_of(query).svm_primary[rows]
        change = self.unseen_language_svm_weight * (margins + 1)
        change += self.unseen_language_prior_weight * self.log_chances(query)[rows]
        change -= self.unseen_language_size_penalty * (sizes - sizes.mean())
        by_vectors = Candidates.of_all(*(s[rows] + change for s in experts.network_scores(query)))
        best, columns = by_vectors.best(shortlisted.columns.shape[1]), shortlisted.columns.copy()
        columns[rows] = best.columns
        shortlisted.offsets[rows] = np.stack(best[1:], axis=2)
        shortlisted.ranker_weights[rows] = 0
        return replace(shortlisted, columns=columns)

    def explain(self, query: Query, rows: Sequence[int], columns: Sequence[int]) -> list[Evidence]:
        experts = _experts(query)

        def term_shares(paper: Sparse, column: int) -> Floats:
            terms, values, papers = paper.indices, paper.data, experts.papers
            blend = self.scorer.blend[:, column]
            shares = blend[-3] * self.scorer.term_centroids.contributions(terms, values, column)
            for view in range(TERM_VIEWS):
                output = view * len(papers) + column
                shares += blend[view] * experts.profiles.terms.contributions(terms, values, output)
            if papers[column]:
                output = int(np.count_nonzero(papers[:column]))
                shares += blend[-1] * experts.svms.contributions(terms, values, output)
            return np.asarray(shares)

        words = query.documents.take(rows).words
        named = experts.features.leading_terms(words, columns, term_shares)
        return [
            Evidence(
                leading,
                experts.profiles.entities_behind(paper, column),
                self.similar_papers.nearest(paper, [column])[0] if self.similar_papers else [],
            )
            for (paper, leading), column in zip(named, columns, strict=True)
        ]


def categories_per_zero_shot_split(papers: Ints) -> int:
    """Returns how many categories lose their papers when the ranker rehearses for new ones."""
    return max(int(np.count_nonzero(papers)) // 8, 1)


def _experts(query: Query) -> DenseExperts:
    return cast(DenseExperts, query.sources["experts"])


def _pool(task: Task, rows: Ints) -> Ints:
    """The papers to train itself on: those without labels first, then the newest of `rows`."""
    size = min(_MOST_UNLABELLED, _MOST_CELLS // len(task.categories))
    unlabelled = np.random.default_rng(task.seed).permutation(task.unlabelled)
    return np.concatenate([unlabelled, rows[::-1]])[:size]


def _newest_of_each(members: Sparse) -> Ints:
    by_category = members.tocsc()
    lists = np.split(by_category.indices, by_category.indptr[1:-1])
    return np.unique(np.concatenate([rows[-_MOST_PER_CATEGORY:] for rows in lists]))
