"""Paragraph vectors (Le and Mikolov, 2014), in the distributed bag-of-words form."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.encoders.contract import VECTOR_TYPE, Encoder
from kbq.learning.encoders.corpus import after_each_epoch, scaled_settings, sentences
from kbq.learning.numeric.arrays import Floats, Ints
from kbq.learning.text.documents import Documents
from kbq.learning.text.words import Words
from kbq.records import Json

_DBOW = {"dm": 0, "vector_size": 100, "negative": 5, "alpha": 0.05}
_INFERENCE_RATES = np.linspace(0.1, 0.01, 8).tolist()


@stored("doc2vec")
@dataclass(frozen=True)
class Doc2Vec(Encoder):
    """Inference needs the output weights and the word counts, and nothing else of the model."""

    stems: list[str]
    counts: Ints
    output_weights: Floats  # (stems, dimensions)
    training: Json

    sample_size = 60_000
    papers_per_step = 2000

    @classmethod
    def fit(cls, corpus: Sequence[Words], on_progress: Callable[[], None]) -> Self:
        from gensim.models import doc2vec

        settings = _DBOW | scaled_settings(corpus, epochs=5)
        tagged = [doc2vec.TaggedDocument(text, [n]) for n, text in enumerate(sentences(corpus))]
        model = doc2vec.Doc2Vec(tagged, callbacks=after_each_epoch(on_progress), **settings)
        stems, counts = list(model.wv.index_to_key), model.wv.expandos["count"]
        return cls(stems, counts, model.syn1neg.astype(VECTOR_TYPE), settings)

    @property
    def dimensions(self) -> int:
        return int(self.output_weights.shape[1])

    @property
    def settings(self) -> Json:
        return self.training

    @cached_property
    def _model(self) -> Any:
        from gensim.models import doc2vec

        model = doc2vec.Doc2Vec(**self.training, sorted_vocab=0)
        model.build_vocab_from_freq(dict(zip(self.stems, self.counts.tolist(), strict=True)))
        model.syn1neg = self.output_weights.astype(np.float32)
        return model

    def _encode(self, documents: Documents) -> Floats:
        # Not `infer_vector`, which seeds itself with Python's per-process string hash.
        from gensim.models.doc2vec_inner import train_document_dbow

        vectors = np.zeros((len(documents), self.dimensions), np.float32)
        frozen = {"learn_words": False, "learn_hidden": False, "doctag_vectors": vectors}
        scratch = {"work": np.zeros_like(vectors[0]), "doctags_lockf": np.ones(1, np.float32)}
        for row, text in enumerate(documents.words.by_text(documents.words.stems)):
            self._model.random.seed(zlib.crc32(" ".join(text).encode()))
            for rate in _INFERENCE_RATES:
                train_document_dbow(self._model, text, [row], rate, **frozen, **scratch)
        return vectors
