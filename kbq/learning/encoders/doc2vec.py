"""Paragraph vectors (Le and Mikolov, 2014), in the distributed bag-of-words form."""

import copy
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.encoders.contract import VECTOR_TYPE, Encoder
from kbq.learning.encoders.corpus import after_each_epoch, analysed, scaled_settings, sentences
from kbq.learning.numeric.arrays import Floats, Ints
from kbq.learning.progress import Progress
from kbq.learning.text.analyser import Analyser
from kbq.learning.text.documents import Documents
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
    analyser: Analyser
    inference_rates: list[float]

    sample_size = 60_000
    papers_per_step = 2000

    @classmethod
    def fit(cls, papers: Documents, progress: Progress) -> Self:
        from gensim.models import doc2vec

        analyser, corpus = analysed(papers)
        settings = _DBOW | scaled_settings(corpus, epochs=5)
        tagged = [doc2vec.TaggedDocument(text, [n]) for n, text in enumerate(sentences(corpus))]
        model = doc2vec.Doc2Vec(tagged, callbacks=after_each_epoch(progress), **settings)
        stems, counts = list(model.wv.index_to_key), model.wv.expandos["count"]
        return cls(
            stems, counts, model.syn1neg.astype(VECTOR_TYPE), settings, analyser, _INFERENCE_RATES
        )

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
        words = documents.analysed_by(self.analyser).words
        model = copy.copy(self._model)  # a server's threads must not share its random numbers
        for row, text in enumerate(words.by_text(words.stems)):
            model.random = np.random.RandomState(zlib.crc32(" ".join(text).encode()))
            for rate in self.inference_rates:
                train_document_dbow(model, text, [row], rate, **frozen, **scratch)
        return vectors
