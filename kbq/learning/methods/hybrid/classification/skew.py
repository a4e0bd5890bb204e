"""Corrects the ranker where the labelled papers are no fair sample of the library.

Twenty papers for every category, say, teach it that all categories are equally common.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.methods.hybrid.classification.experts import Experts
from kbq.learning.methods.hybrid.classification.knowledge import Knowledge
from kbq.learning.numeric.arrays import BATCH, Floats, Ints
from kbq.learning.task import Task

_LEAST_UNLABELLED = 500
# Kullback-Leibler divergences on arxiv-cs: a random sample stays under the first.
_FAIR, _SKEWED = 0.3, 1.0


@stored("skew")
@dataclass(frozen=True)
class Skew:
    strength: float  # from 0 to 1
    log_ratios: Floats  # per category, of its share of the library to its share of the labels
    guide_weight: float = 0.18
    share_weight: float = 0.6
    ranker_given_up: float = 0.3

    @classmethod
    def none(cls, task: Task) -> Self:
        return cls(0.0, np.zeros(len(task.categories), np.float32))

    @classmethod
    def fit(cls, task: Task, knowledge: Knowledge, experts: Experts) -> Self:
        rows, seen = task.unlabelled[:BATCH], experts.papers > 0
        ratios = np.zeros(len(seen), np.float32)
        if len(rows) < _LEAST_UNLABELLED or not seen.any():
            return cls.none(task)
        guide = experts(knowledge, task.matrix[rows], task.papers.embedded[rows]).guide
        library = np.bincount(guide.argmax(axis=1), minlength=len(seen))[seen] + 1
        labelled = experts.primary_papers[seen] + 1
        ratios[seen] = np.log(library / library.sum()) - np.log(labelled / labelled.sum())
        divergence = library @ ratios[seen] / library.sum()
        return cls(float(np.clip((divergence - _FAIR) / (_SKEWED - _FAIR), 0, 1)), ratios)

    def corrected(self, logits: Floats, guide: Floats, columns: Ints) -> Floats:
        """`logits` and `columns` are (papers, candidates), and `guide` is (papers, categories)."""
        change = (
            self.guide_weight * np.take_along_axis(guide, columns, axis=1)
            + self.share_weight * self.log_ratios[columns]
            - self.ranker_given_up * logits
        )
        return np.asarray(logits + self.strength * change)
