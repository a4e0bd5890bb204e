"""A vector for each token, distilled from a multilingual network. Needs the `neural` extra.

A text is the weighted mean of its tokens, which is hundreds of times as fast as the network.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from kbq.errors import InputError
from kbq.learning.artefacts import stored
from kbq.learning.encoders.bert import CONFIG, WEIGHTS, Bert
from kbq.learning.encoders.contract import Encoder
from kbq.learning.encoders.pretrained import (
    TOKENIZER,
    Description,
    HubModel,
    as_input_error,
    describe,
    neural_module,
)
from kbq.learning.numeric.arrays import Floats, batches, count_matrix
from kbq.learning.progress import Progress
from kbq.learning.shapes import Axes, Between
from kbq.learning.text.documents import Documents
from kbq.records import Json

# Those that its authors aligned with English.
_LANGUAGES = """ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv
mk mn mr ms my nb nl no pl pt ro ru sk sl sq sr sv th tr uk ur vi zh"""
PUBLISHED = HubModel(
    Description(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        "mean",
        _LANGUAGES.split(),
    ),
    files=(WEIGHTS, CONFIG, TOKENIZER),
    checksums=("eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",),
)
_DIMENSIONS = 384
_COMMON_TOKEN = 1e-4  # the frequency at which a token has half its weight (Arora et al., 2017)
_SAMPLE = 30_000


@stored("multilingual")
@dataclass(frozen=True)
class Multilingual(Encoder):
    """The vectors are stored with the encoder, so that workers need no download."""

    table: Annotated[NDArray[np.int8], Axes("tokens", "components")]
    scales: Annotated[Floats, Axes("tokens")]  # of each row, times the token's weight
    tokenizer: str
    origin: str
    characters: Annotated[int, Between(1, 100_000)] = 3000  # of a title or a body
    title_weight: Annotated[int, Between(1, 8)] = 2
    revision: str | None = None
    languages: Sequence[str] = tuple(_LANGUAGES.split())

    sample_size = 0
    papers_per_step = 4000

    @classmethod
    def fit(cls, papers: Documents, progress: Progress) -> Self:
        return cls._distilled(PUBLISHED.download(), PUBLISHED.description, progress)

    @classmethod
    def pretrained(cls, folder: Path, given: Description) -> Self:
        if not all((folder / name).is_file() for name in PUBLISHED.files):
            raise InputError(f"this is not a folder with {', '.join(PUBLISHED.files)}.")
        model = describe(folder, folder / WEIGHTS, PUBLISHED, given)
        model.require_pooling("mean")  # only then does each token's own state say what it means
        if not model.languages:
            raise InputError(
                "nothing says which languages the model knows. Add its card, README.md, "
                "or name them in `languages=`."
            )
        with as_input_error("the model does not run as a BERT encoder"):
            return cls._distilled(folder, model, Progress())

    @classmethod
    def _distilled(cls, folder: Path, model: Description, progress: Progress) -> Self:
        network, tokenizer = Bert.read(folder), (folder / TOKENIZER).read_text("utf-8")
        compiled = _compiled(tokenizer)
        first, last = compiled.encode("", padding=None).ids
        ids, parts = np.arange(min(compiled.get_vocab_size(), len(network.table))), []
        for vectors in network.token_vectors(ids, first, last):
            parts.append(vectors.astype(np.float16))
            progress(sum(map(len, parts)) / len(ids))
        # What the network makes of a token crosses languages; what it starts from keeps detail.
        table, scales = _compressed([np.vstack(parts), network.table[ids]])
        return cls(
            table,
            scales * _weights(tokenizer, len(ids)),
            tokenizer,
            model.origin,
            revision=model.revision,
            languages=model.languages if len(model.languages) > 1 else (),
        )

    def fault(self) -> str | None:
        fits = self._tokenizer.get_vocab_size() <= len(self.table)
        return None if fits else "the tokenizer has more tokens than there are vectors"

    @property
    def dimensions(self) -> int:
        return int(self.table.shape[1])

    @property
    def settings(self) -> Json:
        return {
            "model": self.origin,
            "revision": self.revision,
            "pooling": "mean",
            "languages": list(self.languages),
        }

    @cached_property
    def _tokenizer(self) -> Any:
        return _compiled(self.tokenizer)

    def _encode(self, documents: Documents) -> Floats:
        tokens = [
            [
                token
                for text in (entry, *entry.translations)
                for token in self.tokens(text.title) * self.title_weight + self.tokens(text.body)
            ]
            for entry in documents.entries
        ]
        rows = np.repeat(np.arange(len(tokens)), list(map(len, tokens)))
        flat = np.array([token for of_paper in tokens for token in of_paper], np.int64)
        used, places = np.unique(flat, return_inverse=True)
        counts = count_matrix(rows, places, (len(tokens), len(used)))
        counts.data = (1 + np.log(counts.data)) * self.scales[used][counts.indices]
        return np.asarray(counts @ self.table[used].astype(np.float32))

    def tokens(self, text: str) -> list[int]:
        options = {"add_special_tokens": False, "padding": None, "truncation": None}
        return list(self._tokenizer.encode(text[: self.characters], **options).ids)


def _compressed(views: list[Floats]) -> tuple[NDArray[np.int8], Floats]:
    """Return the principal components of the joined views in 8 bits, and each row's scale."""
    size = len(views[0])
    samples = [view[:: size // _SAMPLE + 1].astype(np.float32) for view in views]
    mean = np.concatenate([view.mean(axis=0) for view in samples])
    spread = np.concatenate(
        [np.full(view.shape[1], (view - view.mean(axis=0)).std()) for view in samples]
    )
    sample = (np.hstack(samples) - mean) / spread
    axes = np.linalg.eigh(sample.T @ sample)[1][:, -_DIMENSIONS:] / spread[:, None]
    table, scales = np.empty((size, axes.shape[1]), np.int8), np.empty(size, np.float32)
    for part in batches(size, 20_000):
        vectors = (np.hstack([view[part] for view in views]) - mean) @ axes
        scales[part] = np.abs(vectors).max(axis=1) / 127 + 1e-12
        table[part] = np.round(vectors / scales[part, None])
    return table, scales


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
