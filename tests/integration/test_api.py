from datetime import date

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score

import kbq
from tests.support import corpus

TEXTS = [paper["abstract"] for paper in corpus.papers(45)]
LABELS = [paper["categories"][0] for paper in corpus.papers(45)]


def test_a_script_and_the_command_share_one_library(library):
    with kbq.Library(library.environment["KBQ_DATABASE_URL"]) as script:
        with pytest.raises(kbq.KbqError, match="no categories"):
            script.train()
        script.load_categories(library.folder / library.write("scheme.csv", corpus.SCHEME))
        assert script.add_papers(corpus.papers(45), collection="train")["added"] == 45
        script.add_papers([{"id": np.int64(7), "title": "A comet", "date": date(2026, 1, 2)}])
        with pytest.raises(kbq.KbqError, match="Unknown method"):
            script.train(method="magic")
        assert script.train(collection="train")["active"]
        assert script.classify()["classified"] == 46
        assert script.evaluate()["accuracy"] == 1
        assert script.suggest("a judge", explain=True) == library.ask(
            "suggest", "a judge", "--explain"
        )
        assert {line["id"]: line for line in script.predictions()} == library.export()
    assert library.export()["7"]["categories"] == ["astro"]


def test_the_estimator_works_with_scikit_learn():
    tagger = clone(kbq.HybridTagger(random_state=3))
    with pytest.raises(NotFittedError):
        tagger.predict(TEXTS)
    assert cross_val_score(tagger, TEXTS, LABELS, cv=2).min() == 1
    tagger.fit(TEXTS, [list(corpus.TOPICS).index(label) for label in LABELS])
    assert tagger.predict_proba(TEXTS).sum(axis=1) == pytest.approx(1)
    assert tagger.predict_tags(["a gene", "zork"]) == [[1], []]
    with pytest.raises(ValueError, match="not one text"):
        tagger.predict("a gene")


def test_the_estimator_needs_no_labels():
    described = {"astro": "stars and planets", "bio": "cells and genes", "law": "courts and judges"}
    assert kbq.HybridTagger(described).fit(TEXTS).score(TEXTS, LABELS) > 0.9
