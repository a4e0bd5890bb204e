"""Tiny knowledge bases and encoders for a `HardCorpus`, in the real ones' file formats."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import save_file

from tests.support.corpus import as_lines
from tests.support.hard_corpus import DIMENSIONS

_OTHER_LETTERS = str.maketrans("bdfgklmnprstvzaeiou", "dfgklmnprstvzbeioua")


def write_sentence_encoder(word_vectors, folder):
    """It looks each token's vector up, and takes the inputs that MiniLM takes."""
    vectors = {"[UNK]": np.zeros(DIMENSIONS)} | word_vectors
    vectors |= {f"##{ending}": np.full(DIMENSIONS, 0.1) for ending in ("s", "ed", "ing")}
    inputs = ("input_ids", "attention_mask", "token_type_ids")
    graph = helper.make_graph(
        [helper.make_node("Gather", ["table", "input_ids"], ["states"])],
        "stand-in",
        [helper.make_tensor_value_info(name, TensorProto.INT64, [1, "n"]) for name in inputs],
        [helper.make_tensor_value_info("states", TensorProto.FLOAT, [1, "n", DIMENSIONS])],
        [numpy_helper.from_array(np.float32(list(vectors.values())).round(1), "table")],
    )
    network = helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 17)])
    folder.mkdir()
    (folder / "model.onnx").write_bytes(network.SerializeToString())
    (folder / "tokenizer.json").write_text(_tokenizer(vectors))
    write_pooling(folder, "mean_tokens")


def write_pooling(folder, mode):
    modes = ("cls_token", "mean_tokens", "max_tokens", "mean_sqrt_len_tokens")
    (folder / "1_Pooling").mkdir(exist_ok=True)
    settings = {f"pooling_mode_{name}": name == mode for name in modes}
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(settings))


def translation(text):
    """Into a language that shares no word with the corpus's own."""
    return text.lower().translate(_OTHER_LETTERS)


def write_multilingual_encoder(word_vectors, folder):
    """A BERT of one layer, in which a word and its translation start from one vector."""
    generator = np.random.default_rng(0)
    words = {
        word + ending: vector
        for word, vector in word_vectors.items()
        for ending in ("", "s", "ed", "ing")
    }
    vectors = {"[UNK]": np.zeros(DIMENSIONS)} | words
    vectors |= {translation(word): vector for word, vector in words.items()}
    weights = {
        "embeddings.word_embeddings.weight": np.array(list(vectors.values())),
        "embeddings.position_embeddings.weight": generator.normal(0, 0.01, (8, DIMENSIONS)),
        "embeddings.token_type_embeddings.weight": np.zeros((2, DIMENSIONS)),
    }
    attention = (f"attention.self.{part}" for part in ("query", "key", "value"))
    for name in (*attention, "attention.output.dense", "intermediate.dense", "output.dense"):
        weights[f"encoder.layer.0.{name}.weight"] = generator.normal(0, 0.1, (DIMENSIONS,) * 2)
        weights[f"encoder.layer.0.{name}.bias"] = generator.normal(0, 0.1, DIMENSIONS)
    for name in ("embeddings", "encoder.layer.0.attention.output", "encoder.layer.0.output"):
        weights[f"{name}.LayerNorm.weight"] = np.ones(DIMENSIONS)
        weights[f"{name}.LayerNorm.bias"] = np.zeros(DIMENSIONS)
    folder.mkdir(exist_ok=True)
    save_file({k: v.astype(np.float32) for k, v in weights.items()}, folder / "model.safetensors")
    (folder / "tokenizer.json").write_text(_tokenizer(vectors))
    (folder / "config.json").write_text('{"num_hidden_layers": 1, "num_attention_heads": 2}')
    (folder / "README.md").write_text("---\nlanguage: [multilingual, en, fi, no]\n---\n")
    write_pooling(folder, "mean_tokens")


def _tokenizer(tokens):
    edge = ["[UNK]", 0]  # so that an empty text has tokens too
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
            "vocab": {token: number for number, token in enumerate(tokens)},
        },
    }
    return json.dumps(tokenizer)


def write_wordnet(corpus, folder):
    """A synset for each category, with a synonym that the scheme lacks."""
    index, data = [], []
    for number, one in enumerate(corpus.categories, 1):
        words = [one.name.lower().replace(" ", "_"), one.words[0]]
        index += [f"{word} n 1 0 1 0 {number:08}\n" for word in words]
        data.append(f"{number:08} 03 n 02 {' 0 '.join(words)} 0 000 | {one.description}\n")
    folder.mkdir()
    (folder / "index.noun").write_text("".join(sorted(index)), "utf-8")
    (folder / "data.noun").write_text("".join(data), "utf-8")


def wikipedia_file(corpus):
    def article(one):
        related = " ".join(corpus.family_words[one.family][:3])
        return f"{one.name} is the study of {', '.join(one.words)}. It draws on {related}."

    return as_lines({"title": one.name, "text": article(one)} for one in corpus.categories)
