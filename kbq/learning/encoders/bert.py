"""Runs a BERT network from its safetensors weights, with NumPy alone."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeAlias

import numpy as np

from kbq.errors import InputError
from kbq.learning.encoders.pretrained import neural_module
from kbq.learning.numeric.arrays import Floats, Ints, batches

WEIGHTS, CONFIG = "model.safetensors", "config.json"
# Other networks, such as XLM-RoBERTa, name their weights alike and would give wrong vectors.
_ARCHITECTURE = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
# From a layer's number and its queries, keys and values, each (tokens, heads, width), to their mix.
_Attention: TypeAlias = Callable[[int, Floats, Floats, Floats], Floats]
_TOKENS_AT_ONCE = 400
_SAMPLE = 100


@dataclass(frozen=True)
class Bert:
    weights: Mapping[str, Floats]
    layers: int
    heads: int
    epsilon: float

    @classmethod
    def read(cls, folder: Path) -> Self:
        config = json.loads((folder / CONFIG).read_bytes())
        for key, needed in _ARCHITECTURE.items():
            if config.get(key, needed) != needed:
                raise InputError(
                    f'its {key} is "{config[key]}", and only "{needed}" can be distilled. '
                    "Load its ONNX export as the kind minilm."
                )
        weights = neural_module("safetensors.numpy").load_file(folder / WEIGHTS)
        layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
        return cls(weights, layers, heads, config.get("layer_norm_eps", 1e-12))

    @property
    def table(self) -> Floats:
        """(tokens, dimensions): what the network starts from."""
        return self.weights["embeddings.word_embeddings.weight"]

    def token_vectors(self, ids: Ints, first: int, last: int) -> Iterator[Floats]:
        """In batches: the last state of each token, as a text of its own between two marks.

        The marks' states hardly depend on the token, so they are computed once for all.
        """
        marks: list[list[Floats]] = []

        def noting_marks(layer: int, query: Floats, key: Floats, value: Floats) -> Floats:
            by_text = (part.reshape(-1, 3, *part.shape[1:]) for part in (key, value))
            marks.append([part[:, ::2].mean(axis=0) for part in by_text])
            return self_attention(3, layer, query, key, value)

        def with_marks(layer: int, query: Floats, key: Floats, value: Floats) -> Floats:
            keys, values = marks[layer]
            own = np.einsum("thw,thw->th", query, key)[..., None]
            shares = _softmax(np.concatenate([np.einsum("thw,mhw->thm", query, keys), own], axis=2))
            return np.asarray(
                np.einsum("thm,mhw->thw", shares[..., :2], values) + shares[..., 2:] * value
            )

        texts = np.array([(first, token, last) for token in ids[:: len(ids) // _SAMPLE + 1]])
        self.last_states(texts.ravel(), np.arange(texts.size) % 3, noting_marks)
        for part in batches(len(ids), _TOKENS_AT_ONCE):
            yield self.last_states(ids[part], np.ones_like(ids[part]), with_marks)

    def last_states(self, ids: Ints, positions: Ints, attention: _Attention) -> Floats:
        inputs = self.table[ids] + self.weights["embeddings.position_embeddings.weight"][positions]
        inputs = inputs + self.weights["embeddings.token_type_embeddings.weight"][0]
        states = self._layer_norm(inputs.astype(np.float32), "embeddings")
        for number in range(self.layers):
            layer = f"encoder.layer.{number}"
            query, key, value = (
                self._dense(states, f"{layer}.attention.self.{part}").reshape(
                    len(ids), self.heads, -1
                )
                for part in ("query", "key", "value")
            )
            mixed = attention(number, query / query.shape[2] ** 0.5, key, value)
            states = self._add_and_norm(
                states, mixed.reshape(states.shape), f"{layer}.attention.output"
            )
            inner = _gelu(self._dense(states, f"{layer}.intermediate.dense"))
            states = self._add_and_norm(states, inner, f"{layer}.output")
        return states

    def _add_and_norm(self, states: Floats, inner: Floats, name: str) -> Floats:
        return self._layer_norm(states + self._dense(inner, f"{name}.dense"), name)

    def _dense(self, states: Floats, name: str) -> Floats:
        return np.asarray(states @ self.weights[f"{name}.weight"].T + self.weights[f"{name}.bias"])

    def _layer_norm(self, states: Floats, name: str) -> Floats:
        states = states - states.mean(axis=1, keepdims=True)
        states /= np.sqrt(np.mean(states**2, axis=1, keepdims=True) + self.epsilon)
        scale, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return np.asarray(states * scale + bias)


def self_attention(length: int, _layer: int, query: Floats, key: Floats, value: Floats) -> Floats:
    """Attention, for texts of one length that stand end to end."""
    queries, keys, values = (
        part.reshape(-1, length, *part.shape[1:]).swapaxes(1, 2) for part in (query, key, value)
    )
    mixed = _softmax(queries @ keys.swapaxes(2, 3)) @ values
    return np.asarray(mixed.swapaxes(1, 2).reshape(query.shape))


def _softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=-1, keepdims=True))


def _gelu(values: Floats) -> Floats:
    # The usual approximation, which is several times as fast as the error function.
    return np.asarray(0.5 * values * (1 + np.tanh(values * (0.7978846 + 0.0356774 * values**2))))
