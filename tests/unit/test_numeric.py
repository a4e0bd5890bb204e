"""The hand-written learners, on their own: in the hybrid, one expert covers for another."""

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.svm import LinearSVC

from kbq.learning.numeric import svm
from kbq.learning.numeric.network import Hyperparameters, Network
from kbq.learning.numeric.sparse_search import pruned
from kbq.learning.ranker import Examples, Ranker
from tests.support.hard_corpus import HardCorpus

LEARNT = np.arange(1000)


@pytest.fixture(scope="module")
def problem():
    """TF-IDF rows and their primary categories. Those after `LEARNT` are for judging."""
    papers = HardCorpus(20).papers(2000)
    matrix = TfidfVectorizer(dtype=np.float32).fit_transform(one["abstract"] for one in papers)
    _, primary = np.unique([one["categories"][0] for one in papers], return_inverse=True)
    return sparse.csr_array(matrix), primary


def fit_svms(matrix, primary, weight=1.0):
    targets = sparse.csr_array(
        weight * np.eye(primary.max() + 1, dtype=np.float32)[primary[LEARNT]]
    )
    return svm.fit_svms(matrix, LEARNT, targets, 0, lambda _: None)


def test_the_svms_are_about_as_accurate_as_liblinear(problem):
    matrix, primary = problem
    unseen, truth = matrix[len(LEARNT) :], primary[len(LEARNT) :]
    reference = LinearSVC(random_state=0).fit(matrix[LEARNT], primary[LEARNT]).score(unseen, truth)
    assert 0.5 < reference < 0.9
    assert np.mean(fit_svms(matrix, primary)(unseen).argmax(axis=1) == truth) > reference - 0.03


def test_an_svm_scores_its_own_papers_above_zero_and_less_so_if_they_weigh_less(problem):
    matrix, primary = problem
    own = np.eye(primary.max() + 1, dtype=bool)[primary[LEARNT]]
    full, light = (fit_svms(matrix, primary, weight)(matrix[LEARNT]) for weight in (1, 0.2))
    assert full[own].mean() > 0
    assert -1.5 < full[~own].mean() < -1
    assert light[own].mean() < full[own].mean() - 0.2


def test_svms_fitted_in_blocks_are_as_good_as_those_fitted_together(problem, monkeypatch):
    matrix, primary = problem
    together = fit_svms(matrix, primary)(matrix)
    monkeypatch.setattr(svm, "_BLOCK_WEIGHTS", 7 * matrix.shape[1])
    in_blocks = fit_svms(matrix, primary)(matrix)
    assert np.corrcoef(together.ravel(), in_blocks.ravel())[0, 1] > 0.95


def fit_network(inputs, gradient, outputs, decay=0.0):
    hyperparameters = Hyperparameters(hidden=16, steps=400, batch=64, rate=0.02, decay=decay)
    return Network.fit(inputs, np.zeros(outputs), gradient, hyperparameters, 0)


def points(*shape):
    return np.random.default_rng(0).uniform(-1, 1, shape).astype(np.float32)


def test_the_network_learns_what_no_line_can_part():
    inputs = points(2000, 2)
    answers = np.eye(2)[(inputs.prod(axis=1) > 0).astype(int)]
    network = fit_network(inputs[LEARNT], lambda rows, out: softmax(out, 1) - answers[rows], 2)
    right = network(inputs).argmax(axis=1) == answers.argmax(axis=1)
    assert right[len(LEARNT) :].mean() > 0.96


def test_the_network_fits_a_curve_closely_unless_decay_holds_it_back():
    inputs = points(2000, 3)
    wanted = np.abs(inputs[:, :1] - inputs[:, 1:2] - 0.5) + 1

    def error(decay):
        network = fit_network(inputs[LEARNT], lambda rows, out: out - wanted[rows], 1, decay)
        return np.abs(network(inputs) - wanted)[len(LEARNT) :].mean()

    assert error(decay=0) < 0.04
    assert error(decay=5) > 0.1


def test_the_network_ranks_candidates_with_weights_that_they_share():
    inputs = points(2000, 5, 2)
    best = np.abs(inputs[..., 0] - inputs[..., 1]).argmin(axis=1)

    def gradient(rows, outputs):
        return softmax(outputs, 1) - np.eye(5)[best[rows], :, None]

    chosen = fit_network(inputs[LEARNT], gradient, 1)(inputs)[..., 0].argmax(axis=1)
    assert (chosen == best)[len(LEARNT) :].mean() > 0.93


def test_the_ranker_learns_which_candidate_is_primary_and_which_apply():
    signals = points(2000, 10, 4)
    best, applies = signals[..., 0].argmax(axis=1), signals[..., 1] > 0.4
    examples = Examples(
        signals[LEARNT], np.eye(10)[best[LEARNT]], applies[LEARNT], np.ones_like(applies[LEARNT])
    )
    logits = Ranker.fit(list("abcd"), [examples], 0)(signals)
    assert (logits[..., 0].argmax(axis=1) == best)[len(LEARNT) :].mean() > 0.9
    assert ((logits[..., 1] > 0) == applies)[len(LEARNT) :].mean() > 0.95


@pytest.mark.parametrize("count", [1, 2, 7, 30])
def test_pruning_keeps_each_rows_strongest_values_and_the_first_of_those_that_tie(count):
    chance = np.random.default_rng(count)
    limits = chance.integers(1, 20, (200, 1))
    values = chance.integers(-limits, limits, (200, 30)).astype(np.float32)
    values[:20].sort()
    ranks = np.argsort(-np.abs(values), kind="stable").argsort()
    kept = pruned(sparse.csr_array(values), count)
    assert (kept.toarray() == np.where(ranks < count, values, 0)).all()
