"""`HybridTagger` takes what scikit-learn's users pass, and `Library` answers in plain JSON."""

import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.utils import get_tags

import kbq
from tests.support import corpus

TEXTS = [paper["abstract"] for paper in corpus.papers(27)]
LABELS = [paper["categories"][0] for paper in corpus.papers(27)]
MARKS = np.eye(3, dtype=int)[np.arange(27) % 3]


def test_the_librarys_answers_are_json(embedded):
    with kbq.Library(embedded.fill(30).environment["KBQ_DATABASE_URL"]) as script:
        answers = [script.train(method="tfidf-svm"), script.classify(), script.retrain(force=True)]
        answers += [script.rollback(), script.promote(2), script.set_precision(0.9)]
        answers += [script.models(), script.evaluate(), script.suggest("a judge", explain=True)]
        answers += [script.wait(answers[0]["job"]), list(script.predictions())]
    assert json.loads(json.dumps(answers, allow_nan=False)) == answers


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_array, np.ndarray.tolist])
def test_a_matrix_marks_each_texts_labels(kind):
    tagger = kbq.HybridTagger().fit(TEXTS, kind(MARKS))
    assert tagger.classes_.tolist() == [0, 1, 2]
    assert tagger.predict_tags(["a judge and a court"]) == [[2]]
    assert tagger.score(TEXTS, kind(MARKS)) == 1


def test_a_table_is_not_taken_for_the_texts_of_its_keys():
    class Frame(list):
        columns = ("title", "abstract")

    for table in ({"title": TEXTS, "abstract": TEXTS}, Frame(Frame.columns)):
        with pytest.raises(ValueError, match="list of texts"):
            kbq.HybridTagger().fit(table, ["a", "b"])


def test_lists_of_labels_and_gaps_can_be_scored():
    labels = [[[one], [one, "general"], None, [one]][n % 4] for n, one in enumerate(LABELS)]
    scores = cross_val_score(kbq.HybridTagger(), TEXTS, labels, cv=KFold(2), error_score="raise")
    assert scores.min() > 0.8
    gaps = [None if n % 4 else one for n, one in enumerate(LABELS)]
    scores = cross_val_score(kbq.HybridTagger(), TEXTS, gaps, cv=KFold(2), error_score="raise")
    assert scores.min() > 0.7


@pytest.mark.parametrize("categories", [None, corpus.TOPICS], ids=["labels alone", "described"])
def test_probabilities_can_be_cross_validated(categories):
    tagger = kbq.HybridTagger(categories)
    chances = cross_val_predict(tagger, TEXTS, LABELS, cv=2, method="predict_proba")
    assert chances.argmax(axis=1).tolist() == MARKS.argmax(axis=1).tolist()
    assert chances.sum(axis=1) == pytest.approx(1)


def test_the_estimator_says_that_it_takes_text():
    takes = get_tags(kbq.HybridTagger()).input_tags
    assert (takes.string, takes.two_d_array) == (True, False)
