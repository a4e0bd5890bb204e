"""A score says how often such a tag is right, also when only doubtful papers have labels."""

from statistics import fmean

import numpy as np
import pytest
from scipy import sparse

from kbq.learning.candidates import Candidates
from kbq.learning.policy.calibration import EqualCalibration, PrimaryCalibration
from tests.support.hard_corpus import HardCorpus
from tests.support.shared_libraries import hard_library


def scored(chance, papers, margins, most_right):
    """A wider margin makes the first of ten categories likelier, but only up to `most_right`."""
    logits = chance.normal(0, 0.1, (papers, 10))
    logits[:, 0] += chance.uniform(*margins, papers)
    claimed = np.exp(logits[:, 0]) / np.exp(logits).sum(axis=1)
    right = chance.random(papers) < np.minimum(claimed, most_right)
    labels = np.eye(10, dtype=np.float32)[np.where(right, 0, chance.integers(1, 10, papers))]
    return Candidates.of_all(logits, logits), sparse.csr_array(labels), right


@pytest.mark.parametrize("kind", [PrimaryCalibration, EqualCalibration])
def test_doubtful_papers_alone_do_not_vouch_for_high_scores(kind):
    chance, means = np.random.default_rng(0), []
    for _ in range(6):
        reviewed, labels, _ = scored(chance, 100, (0.5, 2.5), 0.6)
        ranked = (
            kind.unfitted(1)
            .fitted(reviewed, labels, labels)
            .rank(scored(chance, 50, (4, 6), 0.6)[0])
        )
        assert (np.diff(ranked.scores) <= 0).all()
        means.append(ranked.scores[:, 0].mean())
    assert fmean(means) == pytest.approx(0.6, abs=0.1)


def test_high_scores_that_are_borne_out_stay_high_and_shares_sum_to_one():
    chance = np.random.default_rng(0)
    held_out, labels, _ = scored(chance, 2000, (0.5, 7), 1)
    sure, _, right = scored(chance, 2000, (5, 7), 1)
    scores = PrimaryCalibration.unfitted(1).fitted(held_out, labels, labels).rank(sure).scores
    assert scores[:, 0].mean() == pytest.approx(right.mean(), abs=0.02)
    assert scores.sum(axis=1) == pytest.approx(1)


def test_papers_that_are_no_fair_sample_leave_the_scale_alone():
    held_out, labels, _ = scored(np.random.default_rng(0), 200, (0.5, 5), 0.4)
    fair, skewed = (
        PrimaryCalibration.unfitted(1).fitted(held_out, labels, labels, one)
        for one in (False, True)
    )
    assert max(fair.scale, fair.ceiling) < 0.9
    assert (skewed.scale, skewed.ceiling) == (1, 1)


def overclaims(folder, name):
    """After each of two rounds, how far the 80 highest scores exceed their precision."""
    corpus = HardCorpus(30)
    papers = corpus.papers(300, name, length=20)
    truth = {paper["id"]: paper["categories"] for paper in papers}
    unlabelled = [paper | {"categories": []} for paper in papers]
    library = hard_library(folder / name, corpus, unlabelled, unlabelled[:1])
    library.train()
    library.run("classify")
    for number in range(2):
        rows = library.review_sheet("--limit", 50, "--audit", 0, name=f"{number}.csv")
        library.import_sheet([row | {"decision": "|".join(truth[row["id"]])} for row in rows])
        library.run("retrain")
        lines = [one for one in library.export().values() if one["status"] != "confirmed"]
        firsts = [(one["ranking"][0], truth[one["id"]][0]) for one in lines if one["ranking"]]
        surest = sorted(firsts, key=lambda pair: -pair[0]["score"])[:80]
        yield fmean(first["score"] - (first["category"] == label) for first, label in surest)


def test_scores_stay_honest_after_two_rounds_of_review(tmp_path):
    assert fmean(gap for name in "abc" for gap in overclaims(tmp_path, name)) < 0.05
