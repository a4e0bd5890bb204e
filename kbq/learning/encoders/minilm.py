"""A pretrained sentence encoder, run by ONNX Runtime. Needs the `neural` extra."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from kbq.errors import InputError, KbqError
from kbq.learning.artefacts import stored
from kbq.learning.encoders.contract import Encoder
from kbq.learning.encoders.neural import download, neural_module
from kbq.learning.numeric.arrays import Floats
from kbq.learning.progress import Progress
from kbq.learning.text.documents import Documents
from kbq.records import Json

HUB_MODEL = "Xenova/all-MiniLM-L6-v2"
_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
# Time grows with the tokens, and an abstract has named its subject by then.
_TOKENS = 128
_CHARACTERS_PER_TOKEN = 20


@stored("minilm")
@dataclass(frozen=True)
class MiniLm(Encoder):
    """The network is stored with the encoder, so that workers need no download."""

    network: NDArray[np.uint8]
    tokenizer: str
    origin: str
    tokens: int

    sample_size = 0
    papers_per_step = 500

    @classmethod
    def fit(cls, papers: Documents, progress: Progress) -> Self:
        network, tokenizer = download(HUB_MODEL, (_NETWORKS[0], _TOKENIZER), "minilm")
        return cls._read(network, tokenizer, HUB_MODEL)

    @classmethod
    def pretrained(cls, path: Path) -> Self:
        network = next((path / name for name in _NETWORKS if (path / name).is_file()), None)
        if network is None or not (path / _TOKENIZER).is_file():
            raise InputError(f"this is not a folder with {_TOKENIZER} and onnx/model.onnx.")
        return cls._read(network, path / _TOKENIZER, path.resolve().name)

    @classmethod
    def _read(cls, network: Path, tokenizer: Path, origin: str) -> Self:
        text = tokenizer.read_text("utf-8", errors="replace")
        encoder = cls(np.fromfile(network, np.uint8), text, origin, _TOKENS)
        try:
            encoder._encode_one("a trial")
        except KbqError:
            raise
        except Exception as error:  # ONNX Runtime's have none either
            cause = str(error).partition("\n")[0]
            raise InputError(f"the model does not run as a sentence encoder ({cause}).") from error
        return encoder

    @cached_property
    def dimensions(self) -> int:
        return len(self._encode_one(""))

    @property
    def settings(self) -> Json:
        return {"model": self.origin, "tokens": self.tokens}

    @cached_property
    def _session(self) -> Any:
        runtime = neural_module("onnxruntime")
        options = runtime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        return runtime.InferenceSession(self.network.tobytes(), options, ["CPUExecutionProvider"])

    @cached_property
    def _tokenize(self) -> Callable[[str], list[int]]:
        tokenizers = neural_module("tokenizers")
        compiled = tokenizers.Tokenizer.from_str(self.tokenizer).compile()
        limit = tokenizers.Truncation(self.tokens)
        return lambda text: compiled.encode(text, padding=None, truncation=limit).ids

    def _encode(self, documents: Documents) -> Floats:
        # One at a time: an 8-bit network scales by its whole batch, so a paper's vector would
        # depend on its neighbours. With no padding to compute, it is no slower.
        vectors = np.zeros((len(documents), self.dimensions), np.float32)
        for row, entry in enumerate(documents.entries):
            vectors[row] = self._encode_one(". ".join(filter(None, (entry.title, entry.body))))
        return vectors

    def _encode_one(self, text: str) -> Floats:
        ids = np.array([self._tokenize(text[: self.tokens * _CHARACTERS_PER_TOKEN])], np.int64)
        known = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        inputs = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        states = self._session.run(None, inputs)[0][0]
        return np.asarray(states.mean(axis=0) if states.ndim == 2 else states)
