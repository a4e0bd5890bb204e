"""Logistic regression on a paper's vector."""

import warnings
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.candidates import IMPOSSIBLE, Candidates
from kbq.learning.method import Method
from kbq.learning.numeric.arrays import Floats, Ints
from kbq.learning.shapes import Axes
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents


@dataclass(frozen=True)
class LogisticSettings:
    cost: float = 10.0  # the inverse of the L2 penalty


@stored("embedding-lr")
@dataclass(frozen=True)
class EmbeddingLr(Method):
    weights: Annotated[Floats, Axes("dimensions", "categories")]
    bias: Annotated[Floats, Axes("categories")]

    Settings = LogisticSettings
    uses_encoder = True

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: LogisticSettings) -> Self:
        from sklearn.linear_model import LogisticRegression

        places, categories = task.positive_examples(rows).nonzero()
        vectors = task.papers.embedded[rows[places]]
        known = np.unique(categories)
        weights = np.zeros((vectors.shape[1], len(task.categories)), np.float32)
        bias = np.full(len(task.categories), IMPOSSIBLE, np.float32)
        bias[known] = 0
        if len(known) > 1:
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                model = LogisticRegression(C=settings.cost, max_iter=200, tol=1e-5)
                model.fit(vectors, categories)
            # For two classes, scikit-learn gives the second one's weights only.
            fitted = known[-len(model.coef_) :]
            weights[:, fitted], bias[fitted] = model.coef_.T, model.intercept_
        return cls(weights, bias)

    def score(self, documents: Documents) -> Candidates:
        logits = documents.embedded @ self.weights + self.bias
        return Candidates.of_all(logits, logits - logits.max(axis=1, keepdims=True))
