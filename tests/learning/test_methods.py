from collections import Counter

import pytest

from tests.support import corpus


def accuracy(library):
    return library.ask("evaluate", "--collection", "test")["accuracy"]


@pytest.mark.parametrize(
    "options",
    [
        ("--method", "kb-rank"),
        ("--method", "kb-rank", "--encoder", "doc2vec"),
        ("--method", "vsm-training"),
        ("--method", "hybrid", "--kb", "none"),
    ],
)
def test_a_method_learns_from_labels(embedded, options):
    embedded.fill().train(*options)
    assert accuracy(embedded) == 1


@pytest.mark.parametrize("method", ["vsm-direct", "vsm-wordnet", "vsm-integrated"])
def test_wordnet_adds_synonyms_to_a_vector_space(embedded, wordnet, method):
    embedded.load_scheme("id,name\ncar,automobile\nmaize,maize\n")
    texts = {"car": "automobile motorcar", "maize": "maize and Indian corn"}
    labels = method == "vsm-integrated"
    embedded.ingest([{"title": text, "categories": [key] * labels} for key, text in texts.items()])
    if method != "vsm-direct":
        assert "kb load wordnet" in embedded.error("train", "--method", method)
        embedded.run("kb", "load", "wordnet", wordnet)
    embedded.run("train", "--method", method)
    assert embedded.ask("suggest", "maize")["categories"] == ["maize"]
    assert embedded.ask("suggest", "motorcar")["categories"] == ["car"] * (method != "vsm-direct")


def test_descriptions_alone_make_a_model_whose_tags_go_to_review(library):
    library.load_scheme()
    library.ingest(corpus.papers(90, labelled=False))
    assert "rests on what is known" in library.ask("train")["warnings"][0]
    library.ingest(corpus.papers(12, "test"), "--collection", "test")
    library.run("classify")
    assert accuracy(library) == 1
    statuses = Counter(line["status"] for line in library.export().values())
    assert statuses == {"review": 90, "catalogued": 12}


@pytest.mark.parametrize(("method", "size"), [("hybrid", 60), ("hybrid", 1000), ("kb-rank", 60)])
def test_a_category_without_papers_is_scored_from_its_description(embedded, method, size):
    embedded.load_scheme()
    embedded.ingest(corpus.papers(size, "train", ["astro", "bio"]), "--collection", "train")
    embedded.ingest(corpus.papers(150, "test"), "--collection", "test")
    embedded.train("--method", method)
    assert embedded.ask("evaluate", "--collection", "test")["per_category"]["law"]["f1"] > 0.8


def test_words_and_entities_are_named_behind_a_tag(embedded):
    article = {"title": "Astronomy", "text": "Astronomy studies each comet, nebula and galaxy."}
    embedded.fill().run(
        "kb", "load", "wikipedia", embedded.write("a.jsonl", corpus.as_lines([article]))
    )
    embedded.train()
    evidence = embedded.ask("suggest", "A report on comets", "--explain")["evidence"]["astro"]
    assert (evidence["words"][0], evidence["entities"]) == ("comets", ["Astronomy"])
    embedded.run("classify")
    assert "entities: Astronomy" in embedded.run("papers", "show", "test-00000").stdout


def test_keywords_that_are_the_labels_are_not_learnt_from(embedded):
    embedded.load_scheme()
    papers = corpus.shuffled(corpus.papers(150))
    embedded.ingest([paper | {"keywords": paper["categories"]} for paper in papers])
    assert embedded.ask("train", "--method", "tfidf-svm")["validation"]["accuracy"] < 0.5


def test_pretrained_word_vectors_take_the_place_of_trained_ones(embedded):
    lines = [
        f"{word} {' '.join(str(int(topic == other)) for other in corpus.TOPICS)}"
        for topic, words in corpus.TOPICS.items()
        for word in words.split()
    ]
    file = embedded.write("v.txt", "\n".join([f"{len(lines)} 3", *lines, ""]))
    assert embedded.fill().ask("embed", "--from", file)["embedded"] == 72
    embedded.train("--method", "kb-rank")
    (encoder,) = embedded.ask("status")["encoders"]
    assert (encoder["encoder"], encoder["version"], encoder["dimensions"]) == ("word2vec", 1, 3)
    assert accuracy(embedded) == 1
    assert "word2vec file" in embedded.error("embed", "--from", "scheme.csv")


def test_minilm_vectors_are_stored_once(embedded):
    pytest.importorskip("onnxruntime", reason="needs the neural extra")
    assert "not a folder with" in embedded.fill(30, 6).error(
        "embed", "--encoder", "minilm", "--from", "."
    )
    embedded.train("--encoder", "minilm")
    assert embedded.ask("embed", "--encoder", "minilm")["embedded"] == 0
    assert accuracy(embedded) == 1
