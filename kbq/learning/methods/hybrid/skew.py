"""Corrects the ranker where the labelled papers are no fair sample of the library.

Twenty papers for every category, say, teach it that all categories are equally common.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.methods.hybrid.experts import Experts
from kbq.learning.methods.hybrid.knowledge import Knowledge
from kbq.learning.numeric.arrays import BATCH, Floats, Ints
from kbq.learning.task import Task

_LEAST_UNLABELLED = 500
# Kullback-Leibler divergences on arxiv-cs: a random sample stays under the first.
_FAIR, _SKEWED = 0.3, 1.0
_RANKER_GIVEN_UP, _GUIDE_WEIGHT, _SHARE_WEIGHT = 0.3, 0.18, 0.6


@stored("skew")
@dataclass(frozen=True)
class Skew:
    strength: float  # from 0 to 1
    log_ratios: Floats  # per category, of its share of the library to its share of the labels

    @classmethod
    def fit(cls, task: Task, knowledge: Knowledge, experts: Experts) -> Self:
        rows, seen = np.flatnonzero(task.primary < 0)[:BATCH], experts.papers > 0
        ratios = np.zeros(len(seen), np.float32)
        if len(rows) < _LEAST_UNLABELLED or not seen.any():
            return cls(0.0, ratios)
        guide = experts(knowledge, task.matrix[rows], task.papers.embedded[rows]).guide
        library = np.bincount(guide.argmax(axis=1), minlength=len(seen))[seen] + 1
        labelled = experts.primary_papers[seen] + 1
        ratios[seen] = np.log(library / library.sum()) - np.log(labelled / labelled.sum())
        divergence = library @ ratios[seen] / library.sum()
        return cls(float(np.clip((divergence - _FAIR) / (_SKEWED - _FAIR), 0, 1)), ratios)

    def corrected(self, logits: Floats, guide: Floats, columns: Ints) -> Floats:
        """`logits` and `columns` are (papers, candidates), and `guide` is (papers, categories)."""
        change = (
            _GUIDE_WEIGHT * np.take_along_axis(guide, columns, axis=1)
            + _SHARE_WEIGHT * self.log_ratios[columns]
            - _RANKER_GIVEN_UP * logits
        )
        return np.asarray(logits + self.strength * change)
