"""Self-training, for scores that need few labels or none.

A first guess blends knowledge with the labelled papers, by how many each category has. The
library's other papers are then sorted by it again and again, so that each category settles on a
cluster of real papers, and on its real share of them.
"""

from dataclasses import dataclass, replace
from math import ceil
from typing import Annotated, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, softmax, unit_rows, unit_sparse_rows
from kbq.learning.numeric.linear import SparseLinear, strongest_in_rows
from kbq.learning.shapes import Axes
from kbq.learning.sources.dense_experts import Inputs

# These weights were chosen on the newest month of the arxiv-cs training file.
_KNOWLEDGE_WEIGHTS = (1.5, 2.6, 0.6, 1.0)  # in the order of `CategoryProfiles.cosines`
_LABEL_WEIGHTS = (1.1, 0.3, 0.5)  # centroid of terms, centroid of vectors, SVM
_PAPERS_WORTH_KNOWLEDGE = 3
_MEAN_CORRECTION = 0.85
_TERMS_PER_CENTROID = 1500

_FEWEST_ROUNDS, _MOST_ROUNDS = 2, 6
_INVERSE_TEMPERATURE = 6.8
_FIRST_INVERSE_TEMPERATURE = 27.0
_GUESS_WEIGHT, _GUESS_WEIGHT_WITH_LABELS, _LABELS_FOR_MIDDLE_GUESS_WEIGHT = 0.44, 0.82, 300
_CLUSTER_WEIGHT, _REGRESSION_WEIGHT, _SHARE_WEIGHT = 0.26, 4.0, 0.7
_LABELLED_WEIGHT = 12.0  # of a labelled paper in its cluster, against a guessed one
_SHRINKAGE = 0.45
_PAPERS_FOR_HALF_TRUST = 500


@stored("guide")
@dataclass(frozen=True)
class SelfTrained:
    term_centroids: Annotated[SparseLinear, Axes("features", "categories")]
    vector_centroids: Annotated[Floats, Axes("dimensions", "categories")]
    blend: Annotated[Floats, Axes("7", "categories")]  # for each view
    cluster_weights: Annotated[Floats, Axes("dimensions", "categories")]
    cluster_bias: Annotated[Floats, Axes("categories")]

    @classmethod
    def fit(
        cls, matrix: Sparse, centred: Floats, shares: Sparse, pool: Inputs, unlabelled: float
    ) -> Self:
        """`shares` is (labelled papers, categories), and `pool` a sample of the library.

        `unlabelled` is the part of the pool that has no labels.
        """
        by_category = shares.T.tocsr()
        terms = unit_sparse_rows(strongest_in_rows(by_category @ matrix, _TERMS_PER_CENTROID))
        vectors = unit_rows(by_category @ centred).T
        nothing = np.zeros(terms.shape[0], np.float32)
        scorer = cls(SparseLinear(terms.T.tocsr(), nothing), vectors, nothing, 0 * vectors, nothing)
        blend, level, guess = _blend(scorer._views(pool), np.diff(by_category.indptr))
        taught = len(centred) / (len(centred) + _LABELS_FOR_MIDDLE_GUESS_WEIGHT)
        guess_weight = _GUESS_WEIGHT + (_GUESS_WEIGHT_WITH_LABELS - _GUESS_WEIGHT) * taught
        known = _LABELLED_WEIGHT * by_category
        # Among labelled papers, a new category finds none of its own, and drifts to other subjects.
        rounds = _FEWEST_ROUNDS + ceil(unlabelled * (_MOST_ROUNDS - _FEWEST_ROUNDS))
        weights, bias = _self_train(
            guess, guess_weight, rounds, pool.centred, (known @ centred).T, known.sum(axis=1)
        )
        return replace(
            scorer,
            blend=guess_weight * blend,
            cluster_weights=weights,
            cluster_bias=bias - guess_weight * level,
        )

    def __call__(self, papers: Inputs) -> Floats:
        """(papers, categories) logits."""
        scores: Floats = papers.centred @ self.cluster_weights + self.cluster_bias
        for view, weights in zip(self._views(papers), self.blend, strict=True):
            scores += weights * _centred_rows(view)
        return scores

    def _views(self, papers: Inputs) -> list[Floats]:
        centroids = self.term_centroids(papers.matrix), papers.centred @ self.vector_centroids
        return [*papers.cosines, *centroids, papers.svm_primary]


def _blend(views: list[Floats], papers: Ints) -> tuple[Floats, Floats, Floats]:
    """Puts the views on one scale, and gives labels more weight in a category with more `papers`.

    Returns their weights, what to take off each category, and the first guess that results.
    """
    views = list(map(_centred_rows, views))
    weights = np.array([*_KNOWLEDGE_WEIGHTS, *_LABEL_WEIGHTS]) / list(map(_spread, views))
    is_knowledge = np.arange(len(views)) < len(_KNOWLEDGE_WEIGHTS)
    taught = papers / (papers + _PAPERS_WORTH_KNOWLEDGE)
    blend = np.zeros((len(views), len(papers)), np.float32)
    parts = []
    for group, share in ((is_knowledge, np.ones(len(papers))), (~is_knowledge, taught)):
        total = np.asarray(sum(views[at] * np.float32(weights[at]) for at in np.flatnonzero(group)))
        blend[group] = np.outer(weights[group] / _spread(total), share)
        parts.append(total * (share / _spread(total)).astype(np.float32))
    # A few papers that happen to be about everything would otherwise draw the whole library.
    level = _MEAN_CORRECTION * _trust(len(parts[1])) * parts[1].mean(axis=0)
    guess = parts[0] + parts[1] - level
    spread = _spread(guess)
    return blend / spread, level / spread, guess / spread


def _centred_rows(scores: Floats) -> Floats:
    return np.asarray(scores - scores.mean(axis=1, keepdims=True))


def _trust(pool_size: int) -> float:
    return pool_size / (pool_size + _PAPERS_FOR_HALF_TRUST)


def _spread(scores: Floats) -> float:
    """Infinite for scores that tell no category from another, so that they get no weight."""
    spread = float(np.sqrt(scores.var(axis=1).mean()))
    return spread if spread > 1e-6 else np.inf


def _self_train(
    guess: Floats,
    guess_weight: float,
    rounds: int,
    vectors: Floats,
    known_sums: Floats,
    known_papers: Floats,
) -> tuple[Floats, Floats]:
    """Self-training, held to the first guess. Returns the linear scorer that it adds to it.

    Gaussian clusters keep small categories alive, while a regression lets large ones claim the
    papers that merely mention a neighbouring subject.
    """
    size, dimensions = vectors.shape
    covariance = vectors.T @ vectors / size
    ridge = np.eye(dimensions, dtype=np.float32) * (
        _SHRINKAGE * covariance.trace() / dimensions + 1e-6
    )
    trust, scores = _trust(size), guess * (_FIRST_INVERSE_TEMPERATURE / _INVERSE_TEMPERATURE)
    for _ in range(rounds):
        members = softmax(_INVERSE_TEMPERATURE * scores)
        papers = members.sum(axis=0) + 1
        sums, shares = vectors.T @ members, papers / papers.sum()
        within = covariance - (sums / papers * shares) @ (sums / papers).T
        means = (sums + known_sums) / (papers + known_papers)
        clusters = np.linalg.solve(within + ridge, means)
        regression = np.linalg.solve(covariance + ridge, means * shares)
        weights = trust * (_CLUSTER_WEIGHT * clusters + _REGRESSION_WEIGHT * regression)
        bias = trust * (
            _SHARE_WEIGHT * np.log(shares) - _CLUSTER_WEIGHT * (means * clusters).sum(axis=0) / 2
        )
        scores = vectors @ weights + bias + guess_weight * guess
    return weights, bias
