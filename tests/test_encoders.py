"""The multilingual encoder on a tiny stand-in network, pairs of encoders, and word2vec's start."""

import json

import numpy as np
import pytest

from kbq.learning.encoders import multilingual
from kbq.learning.encoders.word2vec import Word2Vec
from kbq.learning.progress import Progress
from kbq.learning.text.documents import Document, Documents
from tests.hard_corpus import HardCorpus
from tests.library import Library
from tests.release_stand_ins import translation, write_multilingual_encoder

CORPUS = HardCorpus(10)


def translated(paper):
    texts = {key: translation(paper[key]) for key in ("title", "abstract")}
    return paper | texts | {"language": "fi"}


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    folder = tmp_path_factory.mktemp("network")
    write_multilingual_encoder(CORPUS.word_vectors(), folder)
    return folder


@pytest.fixture(scope="module")
def bilingual(tmp_path_factory, network):
    folder = tmp_path_factory.mktemp("bilingual")
    library = Library(folder, f"sqlite:///{folder}/kbq.db")
    library.load_scheme(CORPUS.scheme())
    library.ingest([one | {"language": "en"} for one in CORPUS.papers(1100)], "--collection", "own")
    library.ingest(
        [one | {"language": "en"} for one in CORPUS.papers(300, "t")], "--collection", "t"
    )
    library.ingest(list(map(translated, CORPUS.papers(300, "f"))), "--collection", "other")
    library.run("embed", "--encoder", "multilingual", "--from", network)
    return library


def scored(library, encoder, collection):
    model = library.ask("train", "--collection", "own", "--encoder", encoder)["model"]
    return library.ask("evaluate", "--collection", collection, "--model", model)


def test_what_is_learnt_in_one_language_carries_over_only_with_the_multilingual_encoder(bilingual):
    across, alone = (scored(bilingual, one, "other") for one in ("multilingual", "word2vec"))
    assert across["abstained"] == 0
    assert across["accuracy"] > 0.6
    assert alone["abstained"] == 300


def test_a_pair_of_encoders_takes_its_pretrained_half_from_the_library(bilingual):
    assert scored(bilingual, "word2vec+multilingual", "t")["accuracy"] > 0.7
    dimensions = dict(bilingual.sql("select kind, dimensions from encoders"))
    assert dimensions["word2vec+multilingual"] == 200 + dimensions["multilingual"]


def test_a_folder_without_a_usable_network_is_refused_with_the_cause(bilingual, network, tmp_path):
    embed = ("embed", "--encoder", "multilingual", "--from", tmp_path)
    assert "not a folder with model.safetensors" in bilingual.error(*embed)
    for name in multilingual.FILES:
        (tmp_path / name).write_bytes((network / name).read_bytes()[:-20])
    assert "does not run as a BERT encoder" in bilingual.error(*embed)


def test_a_tokens_vector_is_what_the_whole_network_makes_of_it_alone(network):
    bert = multilingual.read_network([network / name for name in multilingual.FILES])
    ids = np.arange(1, 40)
    quick = np.vstack(list(bert.token_vectors(ids, 0, 0)))
    whole = np.array([bert.text_states(np.array([0, one, 0]))[1] for one in ids])
    assert np.abs(quick - whole).max() < 1e-3
    assert np.abs(quick - bert.table[ids]).max() > 0.1


def test_word_vectors_from_a_few_papers_put_a_categorys_papers_together():
    papers = CORPUS.papers(400)
    documents = Documents([Document(one["title"], one["abstract"], "en") for one in papers])
    vectors = Word2Vec.fit(documents, Progress()).encode(documents).astype(float)
    cosines = vectors @ vectors.T - 2 * np.eye(len(papers))
    firsts = np.array([one["categories"][0] for one in papers])
    by_chance = np.mean(firsts[:, None] == firsts)
    assert np.mean(firsts[cosines.argmax(axis=1)] == firsts) > 2 * by_chance


def test_word_vectors_get_more_passes_while_labels_are_few(embedded):
    embedded.load_scheme(CORPUS.scheme())
    for papers in (799, 800):
        embedded.ingest(CORPUS.papers(papers, length=10))
        embedded.run("embed", "--refit")
    stored = embedded.sql("SELECT settings FROM encoders ORDER BY id")
    assert [json.loads(settings)["epochs"] for (settings,) in stored] == [4, 1]
