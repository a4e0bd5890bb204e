"""A text as the TF-IDF weighted mean of its words' vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np

from kbq.errors import InputError
from kbq.learning.artefacts import stored
from kbq.learning.encoders.contract import VECTOR_TYPE, Encoder
from kbq.learning.encoders.corpus import after_each_epoch, analysed, scaled_settings, sentences
from kbq.learning.numeric.arrays import Floats, Sparse, unit_rows
from kbq.learning.numeric.rounding import rounded_vectors
from kbq.learning.progress import Progress
from kbq.learning.shapes import Axes
from kbq.learning.text.analyser import ENGLISH, Analyser
from kbq.learning.text.documents import Documents
from kbq.learning.text.features import Features
from kbq.records import Json
from kbq.tokens import content_stems

# A wide window makes words of one topic alike, where a narrow one groups them by grammar.
_CBOW = {"sg": 0, "vector_size": 200, "window": 20, "negative": 5, "alpha": 0.04}
_MOST_BATCHES_READ = 20  # by word2vec itself, unless it is thorough
_THOROUGH_PASSES = 4
_SAMPLE = 20_000
_STEPS_PER_DEVIATION = 6  # finer than a model's own vectors, since all its sources rest on these


@stored("word2vec")
@dataclass(frozen=True)
class Word2Vec(Encoder):
    features: Annotated[Features, Axes("stems", "stems")]
    vectors: Annotated[Floats, Axes("stems", "components")]
    training: Json
    analyser: Analyser

    sample_size = 160_000
    papers_per_step = 4000

    @classmethod
    def fit(cls, papers: Documents, progress: Progress, thorough: bool = False) -> Self:
        import gensim.models

        analyser, corpus = analysed(papers)
        passes = _THOROUGH_PASSES if thorough else 1
        settings = scaled_settings(corpus, epochs=1) | _CBOW | {"min_count": 1, "epochs": passes}
        features = Features.fit(corpus, pairs=False)
        matrix = features.transform_all(corpus)
        with progress.part(0.3):
            start = _latent_vectors(matrix, int(settings["vector_size"]))
        model = gensim.models.Word2Vec(**settings)
        texts = sentences(corpus if thorough else corpus[:: len(corpus) // _MOST_BATCHES_READ + 1])
        uses = np.bincount(matrix.indices, minlength=len(features.stems))
        model.build_vocab_from_freq(dict(zip(features.stems, uses.tolist(), strict=True)))
        places = [model.wv.key_to_index[stem] for stem in features.stems]
        model.wv.vectors[places], model.syn1neg[places] = 6 * start, 2 * start
        with progress.part(0.7):
            told = after_each_epoch(progress)
            model.train(texts, total_examples=len(texts), epochs=passes, callbacks=told)
        vectors = unit_rows(model.wv.vectors[places])
        # What all texts share says nothing about any of them.
        usage = matrix[:_SAMPLE].sum(axis=0)
        vectors -= usage @ vectors / usage.sum()
        return cls(features, rounded_vectors(vectors, _STEPS_PER_DEVIATION), settings, analyser)

    @classmethod
    def of_words(cls, pretrained: Sequence[tuple[str, bytes]], origin: str) -> Self:
        """From words and their vectors, commonest first. A stem takes its commonest word's."""
        by_stem: dict[str, bytes] = {}
        for word, vector in pretrained:
            if len(stems := content_stems(word)) == 1:
                by_stem.setdefault(stems[0], vector)
        if not by_stem:
            raise InputError("the file has no vectors of single words.")
        stored_vectors = np.frombuffer(b"".join(by_stem.values()), VECTOR_TYPE)
        vectors = unit_rows(stored_vectors.reshape(len(by_stem), -1).astype(np.float32))
        # By Zipf's law, a word's rank tells how rare it is.
        idf = np.log(np.arange(len(by_stem), dtype=np.float32) + 2)
        features = Features(list(by_stem), np.empty(0, np.int64), idf)
        return cls(features, vectors.astype(VECTOR_TYPE), {"pretrained": origin}, ENGLISH)

    @property
    def dimensions(self) -> int:
        return int(self.vectors.shape[1])

    @property
    def settings(self) -> Json:
        return self.training

    @cached_property
    def _float32_vectors(self) -> Floats:
        return np.ascontiguousarray(self.vectors, np.float32)

    def _encode(self, documents: Documents) -> Floats:
        words = documents.analysed_by(self.analyser).words
        return np.asarray(self.features.transform(words) @ self._float32_vectors)


def _latent_vectors(matrix: Sparse, dimensions: int) -> Floats:
    """(stems, dimensions) by latent semantic analysis, which spares word2vec all passes but one."""
    from sklearn.utils.extmath import randomized_svd

    damped = matrix.multiply(np.maximum(matrix.sum(axis=0), 1e-6) ** -0.2).tocsr()
    rank = min(dimensions, *matrix.shape)
    _, sizes, axes = randomized_svd(damped, rank, n_iter=2, random_state=0)
    return np.pad(unit_rows(axes.T * sizes**0.7), ((0, 0), (0, dimensions - rank)))
