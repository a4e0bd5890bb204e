"""Pointwise learning to rank over (paper, entity) pairs.

After "Enhancing Categorization of Computer Science Research Papers using Knowledge Bases" (KG4IR
2017). Its scorer adds a term for the paper to one for the entity, so every paper gets the same
order. Here the two interact: score = a * cosine(paper, entity) + paper' W entity + b.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from scipy.special import expit

from kbq.learning.artefacts import stored
from kbq.learning.candidates import Candidates
from kbq.learning.encoders.contract import VECTOR_TYPE
from kbq.learning.method import Method
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, batches, unit_rows
from kbq.learning.shapes import Axes
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.learning.text.passages import passage_weights, vector_profiles

_MAX_RANK = 400
_USUAL_COSINE_WEIGHT = 8.0


@dataclass(frozen=True)
class RankSettings:
    cost: float = 3.0  # the inverse of the L2 penalty on W
    iterations: int = 200


@stored("kb-rank")
@dataclass(frozen=True)
class KbRank(Method):
    """Stored with the entities multiplied in, which leaves one weight vector per category."""

    weights: Annotated[Floats, Axes("dimensions", "categories")]
    bias: Annotated[Floats, Axes("categories")]

    Settings = RankSettings
    uses_encoder = uses_knowledge = True

    @classmethod
    def fit(cls, task: Task, rows: Ints, settings: RankSettings) -> Self:
        from scipy.optimize import minimize

        papers = np.hstack([task.papers.embedded[rows], np.ones((len(rows), 1), np.float32)])
        like = vector_profiles(task.passages, task.passage_vectors)
        like = unit_rows(like - like.mean(axis=0))
        like = np.hstack([like, -like @ papers[:, :-1].mean(axis=0)[:, None]])
        entities = _entity_vectors(task)
        # A category without papers is no wrong answer: nobody could choose it.
        seen = np.flatnonzero(task.label_matrix[rows].sum(axis=0))
        right = task.positive_examples(rows)[:, seen]

        def unpack(values: Floats) -> tuple[Floats, Floats]:
            mapping = values[2:].reshape(papers.shape[1], -1)
            weights = (_USUAL_COSINE_WEIGHT + values[0]) * like.T + mapping @ entities.T
            weights[-1] += values[1] - np.log(len(seen))
            return weights.astype(np.float32), mapping

        def loss(values: Floats) -> tuple[float, Floats]:
            task.progress()
            weights, mapping = unpack(values)
            total, gradient = _pair_loss(papers, weights[:, seen], right)
            total += ((mapping**2).sum() / settings.cost + values[0] ** 2) / 2
            by_map = gradient @ entities[seen] + mapping / settings.cost
            shared = [(gradient * like[seen].T).sum() + values[0], gradient[-1].sum()]
            return total / len(rows), np.concatenate([shared, by_map.ravel()]) / len(rows)

        start = np.zeros(2 + papers.shape[1] * entities.shape[1])
        options = {"maxiter": settings.iterations, "gtol": 1e-7}
        weights, _ = unpack(minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x)
        return cls(weights[:-1], weights[-1])

    def score(self, documents: Documents) -> Candidates:
        logits = documents.embedded @ self.weights + self.bias
        return Candidates.of_all(logits, logits)


def _pair_loss(papers: Floats, weights: Floats, right: Sparse) -> tuple[float, Floats]:
    """The logistic loss over every pair, and its gradient. All wrong pairs serve as negatives."""
    total, gradient = 0.0, np.zeros(weights.shape)
    for part in batches(len(papers)):
        logits, truth = papers[part] @ weights, right[part].toarray()
        surprise = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits))) - truth * logits
        total += float(surprise.sum(dtype=np.float64))
        gradient += papers[part].T @ (expit(logits) - truth)
    return total, gradient


def _entity_vectors(task: Task) -> Floats:
    """(categories, rank): each source's view of the categories, side by side and compressed."""
    sources = sorted({passage.source for passage in task.passages})
    views = [passage_weights(task.passages, source) @ task.passage_vectors for source in sources]
    centred = []
    for view in map(unit_rows, [*views, *_pretrained_views(task)]):
        present = view.any(axis=1, keepdims=True)
        centred.append(unit_rows(view - present * view.sum(axis=0) / (present.sum() + 1)))
    basis, sizes, _ = np.linalg.svd(unit_rows(np.hstack(centred)), full_matrices=False)
    return np.asarray((basis * sizes)[:, :_MAX_RANK])


def _pretrained_views(task: Task) -> list[Floats]:
    """One for each width, since W maps from any width to the papers'."""
    views: dict[int, Floats] = {}
    for place, links in enumerate(task.links):
        for link in links:
            if link.entity.vector:
                vector = np.frombuffer(link.entity.vector, VECTOR_TYPE).astype(np.float32)
                if len(vector) not in views:
                    views[len(vector)] = np.zeros((len(task.categories), len(vector)), np.float32)
                views[len(vector)][place] += link.score * unit_rows(vector[None])[0]
    return [views[width] for width in sorted(views)]
