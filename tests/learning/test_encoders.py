"""Named encoders, pretrained models' folders, pairs of encoders, and word2vec's start."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest

from kbq.catalog.models.encoders import read_pretrained
from kbq.errors import BadInputError, KbqError
from kbq.learning.encoders import minilm
from kbq.learning.encoders.bert import CONFIG, WEIGHTS, Bert
from kbq.learning.encoders.pretrained import TOKENIZER, Description, HubModel
from kbq.learning.encoders.word2vec import Word2Vec
from kbq.learning.numeric.arrays import unit_rows
from kbq.learning.progress import Progress
from kbq.learning.text.documents import Document, Documents
from tests.support import corpus
from tests.support.bert import text_states
from tests.support.hard_corpus import HardCorpus
from tests.support.library import Library
from tests.support.release_stand_ins import (
    translation,
    write_multilingual_encoder,
    write_pooling,
    write_sentence_encoder,
)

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
    library.ingest(
        [paper | {"language": "en"} for paper in CORPUS.papers(1100)], "--collection", "own"
    )
    library.ingest(
        [paper | {"language": "en"} for paper in CORPUS.papers(300, "t")], "--collection", "t"
    )
    library.ingest(list(map(translated, CORPUS.papers(300, "f"))), "--collection", "other")
    library.run("embed", "--encoder", "multilingual", "--from", network)
    return library


def scored(library, encoder, collection):
    model = library.ask("train", "--collection", "own", "--encoder", encoder)["model"]
    return library.ask("evaluate", "--collection", collection, "--model", model)


def test_what_is_learnt_in_one_language_carries_over_only_with_the_multilingual_encoder(bilingual):
    across, alone = (scored(bilingual, name, "other") for name in ("multilingual", "word2vec"))
    assert across["abstained"] == 0
    assert across["accuracy"] > 0.6
    assert alone["abstained"] == 300


def test_a_pair_of_encoders_takes_its_pretrained_half_from_the_library(bilingual):
    assert scored(bilingual, "word2vec+multilingual", "t")["accuracy"] > 0.7
    dimensions = dict(bilingual.sql("select kind, dimensions from encoders"))
    assert dimensions["word2vec+multilingual"] == 200 + dimensions["multilingual"]


def test_a_folders_card_says_which_languages_its_encoder_crosses(bilingual, network):
    embed = ("embed", "--encoder", "multilingual", "--from", network, "--name", "western")
    bilingual.run(*embed, "--languages", "en,French")
    settings = {row["encoder"]: row["settings"] for row in bilingual.ask("status")["encoders"]}
    assert settings["multilingual"]["languages"] == ["en", "fi", "no"]
    assert settings["western"]["languages"] == ["en", "fr"]


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        (WEIGHTS, None, "not a folder with model.safetensors"),
        (WEIGHTS, "cut off", "does not run as a BERT encoder"),
        (CONFIG, '{"model_type": "xlm-roberta"}', 'model_type is "xlm-roberta"'),
        ("README.md", None, "which languages"),
        ("README.md", "---\n[\n---\n", "cannot be read as a model card"),
        ("1_Pooling/config.json", None, "nothing says how the model pools"),
        ("1_Pooling/config.json", '{"pooling_mode": "cls"}', "pools its tokens by cls"),
        ("modules.json", '[{"type": "sentence_transformers.models.Dense"}]', "a Dense module"),
        ("modules.json", "[1]", "files cannot be read"),
    ],
)
def test_a_folder_that_cannot_be_run_or_told_is_refused(network, tmp_path, file, content, cause):
    folder = shutil.copytree(network, tmp_path / "model")
    (folder / file).unlink(missing_ok=True)
    if content:
        (folder / file).write_text(content)
    with pytest.raises(BadInputError, match=cause):
        read_pretrained("multilingual", folder)


@pytest.mark.parametrize(
    ("mode", "given", "expected"),
    [
        ("mean_tokens", None, [-1, -4]),
        ("max_tokens", None, [3, 0]),
        ("cls_token", None, [0, 0]),  # the stand-in's first token has no vector
        ("cls_token", "max", [3, 0]),
    ],
)
def test_a_sentence_encoder_pools_as_its_folder_or_the_user_says(tmp_path, mode, given, expected):
    axes = np.eye(len(next(iter(CORPUS.word_vectors().values()))))
    words = {"tide": 3 * axes[0], "sand": -4 * axes[0] - 4 * axes[1]}
    write_sentence_encoder(words, folder := tmp_path / "model")
    write_pooling(folder, mode)
    encoder = read_pretrained("minilm", folder, Description(pooling=given))
    (vector,) = encoder.encode(Documents([Document("tide sand", "")]))
    assert vector[:2] == pytest.approx(np.divide(expected, np.hypot(*expected) or 1), abs=1e-3)


def downloaded(published):
    try:
        return published.download()
    except KbqError as error:
        pytest.skip(str(error))


def test_a_copy_of_the_pinned_download_is_known_without_its_other_files(tmp_path):
    for name in minilm.PUBLISHED.files:
        shutil.copy(downloaded(minilm.PUBLISHED) / name, tmp_path)
    settings = read_pretrained("minilm", tmp_path).settings
    assert (settings["model"], settings["pooling"]) == ("Xenova/all-MiniLM-L6-v2", "mean")
    assert settings["revision"] == downloaded(minilm.PUBLISHED).name


def test_bert_gives_the_states_of_the_published_models_onnx_export():
    import onnxruntime

    model = Description(
        "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    )
    bert = Bert.read(downloaded(HubModel(model, (WEIGHTS, CONFIG, TOKENIZER), ())))
    export = downloaded(replace(minilm.PUBLISHED, files=("onnx/model.onnx", TOKENIZER)))
    session = onnxruntime.InferenceSession(export / "onnx/model.onnx")

    def states(*tokens):
        ids = np.array([[101, *tokens, 102]])
        inputs = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        return session.run(None, inputs)[0][0]

    for text in ([2023, 2003, 2019, 2742, 6251], [10401, 1998, 5472]):
        assert text_states(bert, np.array([101, *text, 102])) == pytest.approx(
            states(*text), abs=0.01
        )
    tokens = np.arange(2000, 29_000, 1000)
    quick = np.vstack(list(bert.token_vectors(tokens, 101, 102)))
    exact = np.array([states(token)[1] for token in tokens])
    assert (unit_rows(quick) * unit_rows(exact)).sum(axis=1).min() > 0.95


def word_vectors(library, copies):
    """A file of vectors that have `copies` dimensions for each topic."""
    lines = [
        " ".join([word, *[str(int(topic == other)) for other in corpus.TOPICS] * copies])
        for topic, words in corpus.TOPICS.items()
        for word in words.split()
    ]
    return library.write("vectors.txt", "\n".join([f"{len(lines)} {3 * copies}", *lines, ""]))


def retrained_with(library):
    model = library.ask("models", "show", library.ask("retrain", "--force")["model"])
    return model["encoder"], model["encoder_version"]


def test_a_loaded_encoder_is_chosen_by_its_name_and_replaces_no_other(library):
    library.fill().run("embed")
    library.run("embed", "--from", word_vectors(library, 1), "--name", "topics")
    library.train("--method", "embedding-lr", "--encoder", "topics")
    library.run("embed", "--from", word_vectors(library, 2), "--name", "topics")
    assert retrained_with(library) == ("topics", 2)
    listed = library.ask("status")["encoders"]
    assert [(row["encoder"], row["kind"], row["dimensions"]) for row in listed] == [
        ("word2vec", "word2vec", 200),
        ("topics", "word2vec", 6),
    ]
    for cause, arguments in {
        "is not one of word2vec": ("train", "--encoder", "topic"),
        "load it again": ("embed", "--encoder", "topics", "--refit"),
        "go with": ("embed", "--name", "other"),
        "another kind's": ("embed", "--from", "vectors.txt", "--name", "minilm"),
    }.items():
        assert cause in library.run(*arguments, status=2).stderr


def test_a_retrain_keeps_its_encoder_until_the_library_has_outgrown_it(embedded):
    embedded.fill().train("--method", "embedding-lr")
    embedded.run("embed", "--refit")
    embedded.run("embed", "--from", word_vectors(embedded, 1))
    assert retrained_with(embedded) == ("word2vec", 1)
    embedded.ingest(corpus.papers(100, "more"))
    assert retrained_with(embedded) == retrained_with(embedded) == ("word2vec", 4)
    assert embedded.sql("SELECT dimensions FROM encoders WHERE id = 4") == [(200,)]
    assert embedded.ask("embed")["encoder_version"] == 3


def test_an_outgrown_pair_keeps_its_pretrained_half(embedded):
    def load(folder):
        write_sentence_encoder(CORPUS.word_vectors(), embedded.folder / folder)
        embedded.run("embed", "--encoder", "minilm", "--from", folder, "--name", "own")

    embedded.fill()
    load("first")
    embedded.train("--method", "embedding-lr", "--encoder", "word2vec+own")
    load("second")
    embedded.ingest(corpus.papers(100, "more"))
    assert retrained_with(embedded) == ("word2vec+own", 4)
    settings = {row["encoder"]: row["settings"] for row in embedded.ask("status")["encoders"]}
    assert (settings["word2vec+own"]["model"], settings["own"]["model"]) == ("first", "second")


def test_word_vectors_from_a_few_papers_put_a_categorys_papers_together():
    papers = CORPUS.papers(400)
    documents = Documents([Document(paper["title"], paper["abstract"], "en") for paper in papers])
    vectors = Word2Vec.fit(documents, Progress()).encode(documents).astype(float)
    cosines = vectors @ vectors.T - 2 * np.eye(len(papers))
    firsts = np.array([paper["categories"][0] for paper in papers])
    by_chance = np.mean(firsts[:, None] == firsts)
    assert np.mean(firsts[cosines.argmax(axis=1)] == firsts) > 2 * by_chance


def test_word_vectors_get_more_passes_while_labels_are_few(embedded):
    embedded.load_scheme(CORPUS.scheme())
    for papers in (799, 800):
        embedded.ingest(CORPUS.papers(papers, length=10))
        embedded.run("embed", "--refit")
    stored = embedded.sql("SELECT settings FROM encoders ORDER BY id")
    assert [json.loads(settings)["epochs"] for (settings,) in stored] == [4, 1]
