"""A pretrained sentence encoder, run by ONNX Runtime. Needs the `neural` extra."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray

from kbq.errors import InputError
from kbq.learning.artefacts import stored
from kbq.learning.encoders.contract import Encoder
from kbq.learning.encoders.pretrained import (
    POOLINGS,
    TOKENIZER,
    Description,
    HubModel,
    as_input_error,
    describe,
    neural_module,
)
from kbq.learning.numeric.arrays import Floats
from kbq.learning.progress import Progress
from kbq.learning.shapes import Axes, Between
from kbq.learning.text.documents import Documents
from kbq.records import Json

_NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
PUBLISHED = HubModel(
    Description("Xenova/all-MiniLM-L6-v2", "751bff37182d3f1213fa05d7196b954e230abad9", "mean"),
    files=(_NETWORKS[0], TOKENIZER),
    checksums=(
        "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",  # in 8 bits
        "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e",
    ),
)
# Time grows with the tokens, and an abstract has named its subject by then.
_TOKENS = 128
_CHARACTERS_PER_TOKEN = 20
_UNBOUNDED_OPERATORS = ("Loop", "Scan", "SequenceMap", "EPContext")


@stored("minilm")
@dataclass(frozen=True)
class MiniLm(Encoder):
    """The network is stored with the encoder, so that workers need no download."""

    network: Annotated[NDArray[np.uint8], Axes("bytes")]
    tokenizer: str
    origin: str
    tokens: Annotated[int, Between(1, 8192)]
    revision: str | None = None
    pooling: str | None = "mean"  # None if the network gives one vector for a text
    languages: Sequence[str] = ()

    sample_size = 0
    papers_per_step = 500

    @classmethod
    def fit(cls, papers: Documents, progress: Progress) -> Self:
        return cls.pretrained(PUBLISHED.download(), Description())

    @classmethod
    def pretrained(cls, folder: Path, given: Description) -> Self:
        network = next((folder / name for name in _NETWORKS if (folder / name).is_file()), None)
        if network is None or not (folder / TOKENIZER).is_file():
            raise InputError(f"this is not a folder with {TOKENIZER} and onnx/model.onnx.")
        model = describe(folder, network, PUBLISHED, given)
        with as_input_error("the model does not run as a sentence encoder"):
            tokenizer = (folder / TOKENIZER).read_text("utf-8")
            encoder = cls(np.fromfile(network, np.uint8), tokenizer, model.origin, _TOKENS)
            is_pooled = encoder._states("a trial").ndim == 1
        return replace(
            encoder,
            revision=model.revision,
            pooling=None if is_pooled else model.require_pooling(*POOLINGS),
            languages=model.languages if len(model.languages) > 1 else (),
        )

    def fault(self) -> str | None:
        """A network is a program, and ONNX lets one name files to read, or loop without end."""
        parts = [neural_module("onnx").load_model_from_string(self.network.tobytes())]
        while parts:
            part = parts.pop()
            if getattr(part, "data_location", 0) or getattr(part, "external_data", None):
                return "the network refers to files outside it"
            if getattr(part, "op_type", None) in _UNBOUNDED_OPERATORS:
                return f"the network has a {part.op_type} step, which no sentence encoder needs"
            for field, value in part.ListFields():
                if field.message_type:
                    parts += [value] if hasattr(value, "ListFields") else value
        return None

    @cached_property
    def dimensions(self) -> int:
        return len(self._vector(""))

    @property
    def settings(self) -> Json:
        return {
            "model": self.origin,
            "revision": self.revision,
            "pooling": self.pooling,
            "languages": list(self.languages),
            "tokens": self.tokens,
        }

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
            vectors[row] = self._vector(". ".join(filter(None, (entry.title, entry.body))))
        return vectors

    def _vector(self, text: str) -> Floats:
        states = self._states(text)
        if states.ndim == 1:
            return states
        if self.pooling in ("cls", "lasttoken"):
            return np.asarray(states[0 if self.pooling == "cls" else -1])
        return np.asarray(states.max(axis=0) if self.pooling == "max" else states.mean(axis=0))

    def _states(self, text: str) -> Floats:
        ids = np.array([self._tokenize(text[: self.tokens * _CHARACTERS_PER_TOKEN])], np.int64)
        known = {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}
        inputs = {wanted.name: known[wanted.name] for wanted in self._session.get_inputs()}
        return np.asarray(self._session.run(None, inputs)[0][0])
