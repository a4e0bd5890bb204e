"""Each method learns a hard corpus about as well as it did. The floors allow for the seed."""

from collections import Counter

import pytest

from tests.support.hard_corpus import HardCorpus
from tests.support.library import Library

CORPUS = HardCorpus(30)
FLOORS = {
    "hybrid": {"accuracy": 0.785, "top3_accuracy": 0.96, "macro_f1": 0.66, "micro_f1": 0.68},
    "tfidf-svm": {"accuracy": 0.745, "top3_accuracy": 0.93, "macro_f1": 0.58, "micro_f1": 0.64},
    "embedding-lr": {"accuracy": 0.67, "top3_accuracy": 0.92, "macro_f1": 0.47, "micro_f1": 0.59},
    "kb-rank": {"accuracy": 0.67, "top3_accuracy": 0.895, "macro_f1": 0.48, "micro_f1": 0.59},
}


@pytest.fixture(scope="module")
def hard(tmp_path_factory):
    """With enough labels for the hybrid's ranker, also while some are held out."""
    folder = tmp_path_factory.mktemp("hard")
    library = Library(folder, f"sqlite:///{folder}/kbq.db")
    library.load_scheme(CORPUS.scheme())
    library.ingest(CORPUS.papers(1100, "train"), "--collection", "train")
    library.ingest(CORPUS.papers(1000, "test"), "--collection", "test")
    library.run("embed", "--from", library.write("vectors.txt", CORPUS.word2vec_file()))
    return library


@pytest.mark.parametrize("method", FLOORS)
def test_a_method_reaches_its_floors_on_papers_that_it_has_not_seen(hard, method):
    model = hard.train("--method", method)["model"]
    report = hard.ask("evaluate", "--collection", "test", "--model", model)
    reached = report | {"micro_f1": report["tags"]["micro_f1"]}
    assert not {name: reached[name] for name, low in FLOORS[method].items() if reached[name] < low}
    assert report["calibration_error"] < 0.11
    assert report["accuracy"] < 0.9, "the corpus gives its labels away"


def test_the_corpus_makes_a_long_tailed_thesaurus_whose_names_are_sometimes_in_the_text():
    thesaurus = HardCorpus(2000, words=4)
    names = {one.id: one.name.lower() for one in thesaurus.categories}
    papers = thesaurus.papers(1000)
    assert len(set(names.values())) == 2000
    assert papers == HardCorpus(2000, words=4).papers(1000)
    sizes = Counter(label for paper in papers for label in paper["categories"])
    assert max(sizes.values()) > 100
    assert list(sizes.values()).count(1) > len(sizes) / 2
    named = [
        names[label] in f"{paper['title']} {paper['abstract']}".lower()
        for paper in papers
        for label in paper["categories"]
    ]
    assert len(named) > 1.4 * len(papers)
    assert 0.1 < sum(named) / len(named) < 0.4
