"""One linear SVM per category, over TF-IDF."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy import sparse

from kbq.learning.artefacts import stored
from kbq.learning.candidates import IMPOSSIBLE, Candidates
from kbq.learning.method import Method
from kbq.learning.numeric.arrays import Floats, Ints, Sparse
from kbq.learning.numeric.linear import MAX_WEIGHTS, SparseLinear, strongest
from kbq.learning.shapes import Axes
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.learning.text.features import Features
from kbq.records import Evidence


@dataclass(frozen=True)
class SvmSettings:
    cost: float = 2.0  # the SVM's C
    secondary_weight: float = 0.15  # of a paper that has the category, but not as its primary


@stored("tfidf-svm")
@dataclass(frozen=True)
class TfidfSvm(Method):
    features: Annotated[Features, Axes("stems", "features")]
    linear: Annotated[SparseLinear, Axes("features", "categories")]

    Settings = SvmSettings
    scale = 3.0

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: SvmSettings) -> Self:
        from sklearn import config_context
        from sklearn.linear_model import SGDClassifier

        matrix, members = task.tfidf[rows], task.label_matrix[rows].tocsc()
        count, leading = len(task.categories), task.leading_label_matrix[rows].tocsc()
        weights = [sparse.csr_array((1, matrix.shape[1]), dtype=np.float32)] * count
        bias = np.full(count, IMPOSSIBLE, np.float32)
        svm = SGDClassifier(
            alpha=1 / (settings.cost * len(rows)),
            max_iter=int(np.clip(400_000 / len(rows), 4, 30)),
            tol=None,
            # The first steps are far too long to belong in the average.
            average=max(len(rows), 2),
            random_state=task.seed,
        )
        for category in np.flatnonzero(members.sum(axis=0)):
            task.progress()
            inside = members[:, [category]].toarray().ravel() > 0
            if inside.all():
                bias[category] = 1
                continue
            secondary = inside & (leading[:, [category]].toarray().ravel() == 0)
            with config_context(assume_finite=True):
                svm.fit(
                    matrix, inside, sample_weight=np.where(secondary, settings.secondary_weight, 1)
                )
            weights[category] = strongest(svm.coef_.T, MAX_WEIGHTS // count).T.tocsr()
            bias[category] = svm.intercept_[0]
        return cls(task.features, SparseLinear(sparse.vstack(weights).T.tocsr(), bias))

    def score(self, documents: Documents) -> Candidates:
        margins = self.linear(self.features.transform(documents.words))
        return Candidates.of_all(margins, margins)

    def explain(self, documents: Documents, columns: Sequence[int]) -> list[Evidence]:
        def shares(paper: Sparse, column: int) -> Floats:
            return self.linear.contributions(paper.indices, paper.data, column)

        named = self.features.leading_terms(documents.words, columns, shares)
        return [Evidence(words, [], []) for _, words in named]
