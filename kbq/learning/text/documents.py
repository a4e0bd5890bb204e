"""A batch of texts, as encoders and methods take it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from kbq.learning.numeric.arrays import Floats
from kbq.learning.text.words import Words


@dataclass
class Documents:
    """The words are found once, and shared by the encoder and the method."""

    titles: Sequence[str]
    bodies: Sequence[str]
    vectors: Floats | None = None  # (texts, dimensions), for methods that use an encoder

    def __len__(self) -> int:
        return len(self.titles)

    @cached_property
    def words(self) -> Words:
        return Words.of(self.titles, self.bodies)

    @cached_property
    def embedded(self) -> Floats:
        if self.vectors is None:
            raise ValueError("this method needs the documents' vectors")
        return self.vectors.astype("float32")

    def take(self, rows: Sequence[int]) -> "Documents":
        return Documents(
            [self.titles[row] for row in rows],
            [self.bodies[row] for row in rows],
            None if self.vectors is None else self.vectors[list(rows)],
        )
