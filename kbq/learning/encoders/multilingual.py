"""A vector for each token, distilled from a multilingual network. Needs the `neural` extra.

A text is the weighted mean of its tokens, which is hundreds of times as fast as the network.
"""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kbq.errors import InputError, KbqError
from kbq.learning.artefacts import stored
from kbq.learning.encoders.bert import Bert
from kbq.learning.encoders.contract import Encoder
from kbq.learning.encoders.neural import download, neural_module
from kbq.learning.numeric.arrays import Floats, batches, count_matrix
from kbq.learning.progress import Progress
from kbq.learning.text.documents import Documents
from kbq.records import Json

HUB_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
FILES = ("model.safetensors", "config.json", "tokenizer.json")
# Those that its authors aligned with English.
_LANGUAGES = """ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv
mk mn mr ms my nb nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"""
_DIMENSIONS = 384
_COMMON_TOKEN = 1e-4  # the frequency at which a token has half its weight (Arora et al., 2017)
_SAMPLE = 30_000


@stored("multilingual")
@dataclass(frozen=True)
class Multilingual(Encoder):
    """The vectors are stored with the encoder, so that workers need no download."""

    table: NDArray[np.int8]  # (tokens, dimensions)
    scales: Floats  # of each row, times the token's weight
    tokenizer: str
    origin: str
    characters: int = 3000  # of a title or a body
    title_weight: int = 2

    sample_size = 0
    papers_per_step = 4000
    languages = tuple(_LANGUAGES.split())

    @classmethod
    def fit(cls, papers: Documents, progress: Progress) -> Self:
        return cls._distilled(download(HUB_MODEL, FILES, "multilingual"), HUB_MODEL, progress)

    @classmethod
    def pretrained(cls, path: Path) -> Self:
        if not all((path / name).is_file() for name in FILES):
            raise InputError(f"this is not a folder with {', '.join(FILES)}.")
        try:
            return cls._distilled([path / name for name in FILES], path.resolve().name, Progress())
        except KbqError:
            raise
        except Exception as error:  # three libraries read the files, each with its own errors
            raise InputError(f"the model does not run as a BERT encoder ({error!r}).") from error

    @classmethod
    def _distilled(cls, files: list[Path], origin: str, progress: Progress) -> Self:
        network, tokenizer = read_network(files), files[2].read_text("utf-8")
        compiled = _compiled(tokenizer)
        first, last = compiled.encode("", padding=None).ids
        ids, parts = np.arange(min(compiled.get_vocab_size(), len(network.table))), []
        for vectors in network.token_vectors(ids, first, last):
            parts.append(vectors.astype(np.float16))
            progress(sum(map(len, parts)) / len(ids))
        return cls.of_views([np.vstack(parts), network.table[ids]], tokenizer, origin)

    @classmethod
    def of_views(cls, views: list[Floats], tokenizer: str, origin: str) -> Self:
        """What the network makes of a token crosses languages; what it starts from keeps detail."""
        size = len(views[0])
        samples = [view[:: size // _SAMPLE + 1].astype(np.float32) for view in views]
        mean = np.concatenate([one.mean(axis=0) for one in samples])
        spread = np.concatenate(
            [np.full(one.shape[1], (one - one.mean(axis=0)).std()) for one in samples]
        )
        sample = (np.hstack(samples) - mean) / spread
        axes = np.linalg.eigh(sample.T @ sample)[1][:, -_DIMENSIONS:] / spread[:, None]
        table, scales = np.empty((size, axes.shape[1]), np.int8), np.empty(size, np.float32)
        for part in batches(size, 20_000):
            vectors = (np.hstack([view[part] for view in views]) - mean) @ axes
            scales[part] = np.abs(vectors).max(axis=1) / 127 + 1e-12
            table[part] = np.round(vectors / scales[part, None])
        return cls(table, scales * _weights(tokenizer, size), tokenizer, origin)

    @property
    def dimensions(self) -> int:
        return int(self.table.shape[1])

    @property
    def settings(self) -> Json:
        return {"model": self.origin}

    @cached_property
    def _tokenizer(self) -> Any:
        return _compiled(self.tokenizer)

    def _encode(self, documents: Documents) -> Floats:
        tokens = [
            [
                token
                for one in (entry, *entry.translations)
                for token in self.tokens(one.title) * self.title_weight + self.tokens(one.body)
            ]
            for entry in documents.entries
        ]
        rows = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
        flat = np.array([token for some in tokens for token in some], np.int64)
        used, places = np.unique(flat, return_inverse=True)
        counts = count_matrix(rows, places, (len(tokens), len(used)))
        counts.data = (1 + np.log(counts.data)) * self.scales[used][counts.indices]
        return np.asarray(counts @ self.table[used].astype(np.float32))

    def tokens(self, text: str) -> list[int]:
        options = {"add_special_tokens": False, "padding": None, "truncation": None}
        return list(self._tokenizer.encode(text[: self.characters], **options).ids)


def read_network(files: list[Path]) -> Bert:
    config = json.loads(files[1].read_bytes())
    weights = neural_module("safetensors.numpy").load_file(files[0])
    layers, heads = config["num_hidden_layers"], config["num_attention_heads"]
    return Bert(weights, layers, heads, config.get("layer_norm_eps", 1e-12))


def _compiled(tokenizer: str) -> Any:
    return neural_module("tokenizers").Tokenizer.from_str(tokenizer).compile()


def _weights(tokenizer: str, size: int) -> Floats:
    """A unigram tokenizer knows how common its tokens are, in all its languages together."""
    model = json.loads(tokenizer)["model"]
    weights = np.ones(size, np.float32)
    if model["type"] == "Unigram":
        frequencies = np.exp([score for _, score in model["vocab"][:size]])
        weights[: len(frequencies)] = _COMMON_TOKEN / (_COMMON_TOKEN + frequencies)
    return weights
