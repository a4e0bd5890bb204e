"""The multilingual encoder on a tiny stand-in network, pairs of encoders, and word2vec's start."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from kbq.learning.encoders import multilingual
from kbq.learning.encoders.word2vec import Word2Vec
from kbq.learning.progress import Progress
from kbq.learning.text.documents import Document, Documents
from tests.hard_corpus import DIMENSIONS, HardCorpus
from tests.library import Library

CORPUS = HardCorpus(10)
_OTHER_LETTERS = str.maketrans("bdfgklmnprstvzaeiou", "dfgklmnprstvzbeioua")


def translated(paper):
    """Into a language that shares no word with the corpus's own."""
    texts = {key: paper[key].lower().translate(_OTHER_LETTERS) for key in ("title", "abstract")}
    return paper | texts | {"language": "fi"}


@pytest.fixture(scope="module")
def network(tmp_path_factory):
    """A BERT of one layer, in which a word and its translation start from one vector."""
    folder, chance = tmp_path_factory.mktemp("network"), np.random.default_rng(0)
    words = {
        word + ending: vector
        for word, vector in CORPUS.word_vectors().items()
        for ending in ("", "s", "ed", "ing")
    }
    vectors = {"[UNK]": np.zeros(DIMENSIONS)} | words
    vectors |= {word.translate(_OTHER_LETTERS): vector for word, vector in words.items()}
    weights = {
        "embeddings.word_embeddings.weight": np.array(list(vectors.values())),
        "embeddings.position_embeddings.weight": chance.normal(0, 0.01, (8, DIMENSIONS)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, DIMENSIONS)),
    }
    attention = (f"attention.self.{part}" for part in ("query", "key", "value"))
    for name in (*attention, "attention.output.dense", "intermediate.dense", "output.dense"):
        weights[f"encoder.layer.0.{name}.weight"] = chance.normal(0, 0.1, (DIMENSIONS,) * 2)
        weights[f"encoder.layer.0.{name}.bias"] = chance.normal(0, 0.1, DIMENSIONS)
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        weights[f"{name}.LayerNorm.weight"] = np.ones(DIMENSIONS)
        weights[f"{name}.LayerNorm.bias"] = np.zeros(DIMENSIONS)
    save_file({k: v.astype(np.float32) for k, v in weights.items()}, folder / "model.safetensors")
    edge, numbers = ["[UNK]", 0], {token: number for number, token in enumerate(vectors)}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "sep": edge, "cls": edge},
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": numbers,
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "config.json").write_text('{"num_hidden_layers": 1, "num_attention_heads": 2}')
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
