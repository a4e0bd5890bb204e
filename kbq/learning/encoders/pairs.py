"""Two encoders side by side: one that knows the library's own words, and a pretrained one."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from kbq.learning.artefacts import stored
from kbq.learning.encoders.contract import Encoder
from kbq.learning.encoders.minilm import MiniLm
from kbq.learning.encoders.multilingual import Multilingual
from kbq.learning.encoders.word2vec import Word2Vec
from kbq.learning.numeric.arrays import Floats
from kbq.learning.progress import Progress
from kbq.learning.text.documents import Documents
from kbq.records import Json


@dataclass(frozen=True)
class Pair(Encoder):
    """Half of its vector means nothing in a new language, so it crosses none."""

    first: Word2Vec
    second: Encoder

    partner: ClassVar[type[Encoder]]
    sample_size = Word2Vec.sample_size

    @classmethod
    def fit(cls, papers: Documents, progress: Progress) -> Self:
        with progress.part(0.5):
            second = cls.partner.fit(papers, progress)
        with progress.part(0.5):
            return cls(Word2Vec.fit(papers, progress), second)

    @property
    def dimensions(self) -> int:
        return self.first.dimensions + self.second.dimensions

    @property
    def settings(self) -> Json:
        return self.first.settings | self.second.settings

    def _encode(self, documents: Documents) -> Floats:
        return np.hstack([half.encode(documents) for half in (self.first, self.second)], dtype="f4")


@stored("word2vec+minilm")
class WithMiniLm(Pair):
    partner, papers_per_step = MiniLm, MiniLm.papers_per_step


@stored("word2vec+multilingual")
class WithMultilingual(Pair):
    partner, papers_per_step = Multilingual, Multilingual.papers_per_step
