"""Paragraph vectors (Le and Mikolov, 2014), in the distributed bag-of-words form."""

import copy
import zlib
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.encoders.contract import VECTOR_TYPE, Encoder
from kbq.learning.encoders.corpus import after_each_epoch, analysed, scaled_settings, sentences
from kbq.learning.numeric.arrays import Floats, Ints
from kbq.learning.progress import Progress
from kbq.learning.shapes import Axes, Between
from kbq.learning.text.analyser import Analyser
from kbq.learning.text.documents import Documents
from kbq.learning.text.words import hashed
from kbq.records import Json

_DBOW = {"dm": 0, "vector_size": 100, "negative": 5, "alpha": 0.05}
_INFERENCE_RATES = np.linspace(0.1, 0.01, 8).tolist()
_LEAST_AND_MOST = {"dm": (0, 0), "negative": (1, 50), "alpha": (0, 1), "epochs": (1, 1000)}
_LEAST_AND_MOST |= {"sample": (0, 1), "workers": (1, 1), "seed": (0, 0)}


@stored("doc2vec")
@dataclass(frozen=True)
class Doc2Vec(Encoder):
    """Inference needs the output weights and the word counts, and nothing else of the model."""

    stems: Annotated[list[str], Axes("stems")]
    counts: Annotated[Ints, Axes("stems"), Between(1, 2**40)]
    output_weights: Annotated[Floats, Axes("stems", "components")]
    training: Json
    analyser: Analyser
    inference_rates: Annotated[list[float], Between(0, 1)]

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

    def anonymous(self) -> Self:
        return replace(self, stems=hashed(self.stems))

    def fault(self) -> str | None:
        """The settings go to gensim, whose compiled code trusts them."""
        if not self.stems or len(set(self.stems)) < len(self.stems):
            return "the words are missing or repeated"
        allowed = _LEAST_AND_MOST | {
            "vector_size": (self.dimensions, self.dimensions),
            "min_count": (1, int(self.counts.min())),
        }
        is_usual = self.training.keys() == allowed.keys() and all(
            least <= self.training[name] <= most for name, (least, most) in allowed.items()
        )
        has_few_rounds = len(self.inference_rates) <= 10 * len(_INFERENCE_RATES)
        return None if is_usual and has_few_rounds else "the settings are none that kbq uses"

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
        texts = map(words.by_text, (words.stems, words.stems_as_in(self.stems)))
        for row, (text, as_known) in enumerate(zip(*texts, strict=True)):
            model.random = np.random.RandomState(zlib.crc32(" ".join(text).encode()))
            for rate in self.inference_rates:
                train_document_dbow(model, as_known, [row], rate, **frozen, **scratch)
        return vectors
