"""Tiny knowledge bases and encoders for a `HardCorpus`, in the real ones' file formats."""

import json

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from tests.corpus import as_lines
from tests.hard_corpus import DIMENSIONS


def write_sentence_encoder(corpus, folder):
    """It looks each token's vector up, and takes the inputs that MiniLM takes."""
    vectors = {"[UNK]": np.zeros(DIMENSIONS)} | corpus.word_vectors()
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
            "vocab": {token: number for number, token in enumerate(vectors)},
        },
    }
    folder.mkdir()
    (folder / "model.onnx").write_bytes(network.SerializeToString())
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))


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
