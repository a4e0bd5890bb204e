"""What an encoder must do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from kbq.errors import InputError
from kbq.learning.encoders.pretrained import Description
from kbq.learning.numeric.arrays import Floats, unit_rows
from kbq.learning.progress import Progress
from kbq.learning.text.documents import Documents
from kbq.records import Json

VECTOR_TYPE = np.dtype("<f2")


class Encoder(ABC):
    """Maps texts to vectors. A fitted one is a frozen, `@stored` dataclass."""

    sample_size: ClassVar[int]  # the most papers that it learns from
    papers_per_step: ClassVar[int]  # a few seconds' work
    languages: Sequence[str] = ()  # that it maps to one space, if it crosses any

    @classmethod
    @abstractmethod
    def fit(cls, papers: Documents, progress: Progress) -> Self:
        """The same papers must give the same encoder."""

    @classmethod
    def pretrained(cls, folder: Path, given: Description) -> Self:
        raise InputError("this encoder learns from the library, and cannot be read from a file.")

    @property
    @abstractmethod
    def dimensions(self) -> int: ...

    @property
    @abstractmethod
    def settings(self) -> Json: ...

    @abstractmethod
    def _encode(self, documents: Documents) -> Floats: ...

    def encode(self, documents: Documents) -> Floats:
        """Unit vectors, or zeros. Rounded as stored, so that fresh and stored ones are the same."""
        return unit_rows(self._encode(documents)).astype(VECTOR_TYPE)
