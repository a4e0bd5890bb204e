"""What is learnt from labelled papers: SVMs on terms, a network on vectors, and the guide."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, log_softmax

from kbq.learning.artefacts import stored
from kbq.learning.methods.hybrid.classification.guide import Guide, Inputs
from kbq.learning.methods.hybrid.classification.knowledge import Knowledge
from kbq.learning.numeric.arrays import Floats, Ints, Sparse, softmax
from kbq.learning.numeric.linear import SparseLinear
from kbq.learning.numeric.network import Network, Schedule
from kbq.learning.task import Task

_SECONDARY_WEIGHT = 0.2
_MAX_POOL = 30_000
_MAX_POOL_CELLS = 8_000_000
_MAX_CENTROID_PAPERS = 300


class Opinions(NamedTuple):
    """(papers, categories) arrays."""

    guide: Floats
    svm_primary: Floats
    svm_member: Floats
    network_primary: Floats
    network_member: Floats
    cosines: list[Floats]


@stored("experts")
@dataclass(frozen=True)
class Experts:
    """The SVMs and the network have outputs only for the categories that have papers."""

    papers: Ints  # per category
    primary_papers: Ints
    svms: SparseLinear  # for being primary, then, if papers have further labels, for applying
    network: Network
    guide: Guide
    lowest_logit: float = -12.0
    lowest_margin: float = -1.3

    @classmethod
    def fit(cls, task: Task, knowledge: Knowledge, rows: Ints, earlier: Self | None = None) -> Self:
        """`earlier` have learnt from most of these rows, and from no others."""
        from kbq.learning.numeric.svm import fit_svms  # scoring does without the compiler

        members, primary = task.members[rows], task.leading[rows]
        papers, primary_papers = (one.sum(axis=0).astype(np.int64) for one in (members, primary))
        seen = np.flatnonzero(papers)
        shares = primary.maximum(_SECONDARY_WEIGHT * members)
        heads = [shares[:, seen], *[members[:, seen]] * (members.nnz > primary.nnz)]
        targets = sparse.hstack(heads, format="csr")
        svms = fit_svms(task.matrix, rows, targets, task.seed, task.progress)
        centred = knowledge.centred(task.papers.embedded)
        alike = earlier and np.array_equal(earlier.papers > 0, papers > 0)
        start = earlier.network if earlier and alike else None
        network = _fit_network(centred[rows], primary[:, seen], members[:, seen], start, task.seed)

        pool = _pool(task, rows)
        matrix = task.matrix[pool]
        margins = _margins(svms(matrix), papers, cls.lowest_margin)[0]
        library = Inputs(matrix, centred[pool], knowledge.cosines(matrix, centred[pool]), margins)
        typical, unlabelled = newest_of_each(members), min(len(task.unlabelled) / len(pool), 1)
        guide = Guide.fit(
            task.matrix[rows[typical]], centred[rows[typical]], shares[typical], library, unlabelled
        )
        return cls(papers, primary_papers, svms, network, guide)

    def __call__(self, knowledge: Knowledge, matrix: Sparse, vectors: Floats) -> Opinions:
        centred = knowledge.centred(vectors)
        cosines = knowledge.cosines(matrix, centred)
        svm_primary, svm_member = _margins(self.svms(matrix), self.papers, self.lowest_margin)
        primary, member = np.hsplit(self.network(centred * centred.shape[1] ** 0.5), 2)
        return Opinions(
            log_softmax(self.guide(Inputs(matrix, centred, cosines, svm_primary)), axis=1),
            svm_primary,
            svm_member,
            _widened(
                log_softmax(primary, axis=1) if primary.size else primary,
                self.papers,
                self.lowest_logit,
            ),
            _widened(member, self.papers, self.lowest_logit),
            cosines,
        )


def _widened(scores: Floats, papers: Ints, lowest: float) -> Floats:
    """With a column for every category, where one without papers gets the lowest score."""
    wide = np.full((len(scores), len(papers)), lowest, np.float32)
    wide[:, papers > 0] = np.maximum(scores, lowest)
    return wide


def _margins(scores: Floats, papers: Ints, lowest: float) -> tuple[Floats, Floats]:
    seen = np.count_nonzero(papers)
    primary, member = scores[:, :seen], scores[:, scores.shape[1] - seen :]
    return _widened(primary, papers, lowest), _widened(member, papers, lowest)


def _fit_network(
    centred: Floats, leading: Sparse, members: Sparse, start: Network | None, seed: int
) -> Network:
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
    schedule = Schedule(hidden=256, steps=steps, batch=batch, rate=0.004, decay=decay)
    if start:
        return start.trained(
            inputs, gradient, replace(schedule, steps=steps // 4, rate=0.002), seed
        )
    shares = np.concatenate([primary.sum(axis=0) + 0.1, members.sum(axis=0)]) / (size + 1)
    return Network.fit(inputs, np.log(shares), gradient, schedule, seed)


def _pool(task: Task, rows: Ints) -> Ints:
    """The papers that the guide sorts: those without labels first, then the newest of `rows`."""
    size = min(_MAX_POOL, _MAX_POOL_CELLS // len(task.categories))
    unlabelled = np.random.default_rng(task.seed).permutation(task.unlabelled)
    return np.concatenate([unlabelled, rows[::-1]])[:size]


def newest_of_each(members: Sparse) -> Ints:
    by_category = members.tocsc()
    lists = np.split(by_category.indices, by_category.indptr[1:-1])
    return np.unique(np.concatenate([one[-_MAX_CENTROID_PAPERS:] for one in lists]))
