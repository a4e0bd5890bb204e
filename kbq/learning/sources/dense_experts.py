"""Experts that score every category of a small scheme: SVMs on terms, and a network on vectors."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, log_softmax

from kbq.learning.artefacts import stored
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, best_columns, softmax
from kbq.learning.numeric.linear import SparseLinear
from kbq.learning.numeric.network import Hyperparameters, Network
from kbq.learning.shapes import Axes, Between
from kbq.learning.sources.category_profiles import VIEWS, CategoryProfiles
from kbq.learning.sources.contract import (
    Proposal,
    Query,
    Signals,
    Source,
    at_columns,
    weighted_labels,
    with_gaps,
)
from kbq.learning.task import Task
from kbq.learning.text.features import Features

SECONDARY_WEIGHT = 0.2
_PROPOSED = 0.7  # of a ranking's length. The prior proposes the rest.


class Inputs(NamedTuple):
    """Papers as the experts and the prior read them."""

    matrix: Sparse  # (papers, features)
    centred: Floats  # (papers, dimensions)
    cosines: list[Floats]  # (papers, categories), for each of the profiles' views
    svm_primary: Floats
    svm_member: Floats


@stored("dense-experts")
@dataclass(frozen=True)
class DenseExperts(Source):
    """The SVMs and the network have outputs only for the categories that have papers."""

    features: Annotated[Features, Axes("stems", "features")]
    profiles: CategoryProfiles
    papers: Annotated[Ints, Axes("categories"), Between(0, 2**31)]
    primary_papers: Annotated[Ints, Axes("categories"), Between(0, 2**31)]
    # For being primary, then, if papers have further labels, for applying.
    svms: Annotated[SparseLinear, Axes("features", "margins")]
    network: Annotated[Network, Axes("dimensions", "logits")]
    proposed: int
    svm_weight: float = 3
    lowest_logit: float = -12.0
    lowest_margin: float = -1.3

    @classmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, Source]) -> Self:
        from kbq.learning.numeric.svm import fit_svms  # scoring does without the compiler

        profiles, members, primary = (
            task.cached(CategoryProfiles.fit),
            task.label_matrix[rows],
            task.leading_label_matrix[rows],
        )
        papers = members.sum(axis=0).astype(np.int64)
        seen = np.flatnonzero(papers)
        targets = [weighted_labels(task, rows, SECONDARY_WEIGHT)[:, seen]]
        if members.nnz > primary.nnz:
            targets.append(members[:, seen])
        svms = fit_svms(task.tfidf, rows, sparse.hstack(targets, "csr"), task.seed, task.progress)
        centred = profiles.centred(task.papers.embedded[rows])
        return cls(
            task.features,
            profiles,
            papers,
            primary.sum(axis=0).astype(np.int64),
            svms,
            _fit_network(centred, primary[:, seen], members[:, seen], task.seed),
            round(_PROPOSED * task.ranking_length),
        )

    def fault(self) -> str | None:
        seen = np.count_nonzero(self.papers)
        fits = len(self.svms.bias) in (seen, 2 * seen) and len(self.network.outer_bias) == 2 * seen
        return None if fits else "the experts are not those of the categories with papers"

    def inputs(self, matrix: Sparse, vectors: Floats) -> Inputs:
        centred, margins = self.profiles.centred(vectors), self.svms(matrix)
        seen = np.count_nonzero(self.papers)
        return Inputs(
            matrix,
            centred,
            self.profiles.cosines(matrix, centred),
            self._for_all_categories(margins[:, :seen], self.lowest_margin),
            self._for_all_categories(margins[:, margins.shape[1] - seen :], self.lowest_margin),
        )

    def inputs_of(self, query: Query) -> Inputs:
        documents = query.documents
        return query.cached(
            "dense inputs",
            lambda: self.inputs(self.features.transform(documents.words), documents.embedded),
        )

    def network_scores(self, query: Query) -> tuple[Floats, Floats]:
        """Returns (papers, categories) logits for being primary, and for applying."""

        def compute() -> tuple[Floats, Floats]:
            centred = self.inputs_of(query).centred
            primary, member = np.hsplit(self.network(centred * centred.shape[1] ** 0.5), 2)
            primary = log_softmax(primary, axis=1) if primary.size else primary
            return (
                self._for_all_categories(primary, self.lowest_logit),
                self._for_all_categories(member, self.lowest_logit),
            )

        return query.cached("network scores", compute)

    def propose(self, query: Query) -> Proposal:
        inputs, (primary, member) = self.inputs_of(query), self.network_scores(query)
        scores = {
            "svm primary": inputs.svm_primary,
            "svm member": inputs.svm_member,
            "network primary": primary,
            "network member": member,
            **dict(zip(VIEWS, inputs.cosines, strict=True)),
        }

        def signals(columns: Ints) -> Signals:
            values = with_gaps(
                {name: at_columns(values, columns) for name, values in scores.items()}
            )
            papers = self.papers[columns]
            return values | {
                "network chance": np.exp(values["network primary"]),
                "papers": np.log1p(papers),
                "primary share": (self.primary_papers[columns] + 1) / (papers + 2),
                "no papers": (papers == 0).astype(np.float32),
            }

        overall = self.svm_weight * (inputs.svm_primary + inputs.svm_member) + primary
        # Weighted so that even the last of these goes before the first of the prior's.
        return Proposal([(best_columns(overall, self.proposed), self.proposed / 4 + 1)], signals)

    def _for_all_categories(self, scores: Floats, lowest: float) -> Floats:
        """With a column for every category, where one without papers gets the lowest score."""
        wide = np.full((len(scores), len(self.papers)), lowest, np.float32)
        wide[:, self.papers > 0] = np.maximum(scores, lowest)
        return wide


def _fit_network(centred: Floats, leading: Sparse, members: Sparse, seed: int) -> Network:
    primary = sparse.csr_array(leading / np.maximum(leading.sum(axis=1), 1)[:, None])
    answers = sparse.hstack([primary, members], format="csr", dtype=np.float32).toarray()

    def gradient(rows: Ints, outputs: Floats) -> Floats:
        (first, applying), (leads, applies) = np.hsplit(outputs, 2), np.hsplit(answers[rows], 2)
        return np.hstack([softmax(first) - leads, (expit(applying) - applies) / 2])

    size, inputs = len(centred), centred * centred.shape[1] ** 0.5
    batch = int(np.clip(size // 30, 32, 512))
    steps = min(15 * size // batch, 2000)
    # On wide vectors, such as a sentence encoder's, the network overfits unless it is held back.
    decay = (0.5 if centred.shape[1] > 256 else 0.05) * 2500 / (steps + 1)
    hyperparameters = Hyperparameters(hidden=256, steps=steps, batch=batch, rate=0.004, decay=decay)
    shares = np.concatenate([primary.sum(axis=0) + 0.1, members.sum(axis=0)]) / (size + 1)
    return Network.fit(inputs, np.log(shares), gradient, hyperparameters, seed)
