"""A batch of texts, as encoders and methods take it."""

import random
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from kbq.details import Detail
from kbq.learning.numeric.arrays import BATCH, Floats, batches
from kbq.learning.text.analyser import ENGLISH, Analyser
from kbq.learning.text.words import TextParts, Words

# A language with fewer papers than these is likelier to be a slip of the detector.
_LEAST_PAPERS, _LEAST_SHARE = 3, 0.002
_KEPT_SHARES = (0, 0.5, 1, 1)


class Document(NamedTuple):
    title: str
    body: str
    language: str | None = None
    translations: Sequence["Document"] = ()
    details: Sequence[Detail] = ()  # of the kinds that the model reads


@dataclass
class Documents:
    """The words are found once, and shared by the encoder and the method."""

    entries: Sequence[Document]
    vectors: Floats | None = None  # (texts, dimensions), for methods that use an encoder
    analyser: Analyser = ENGLISH
    _analysed: list[tuple[TextParts, Words]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.entries)

    def analysed_by(self, analyser: Analyser) -> "Documents":
        return replace(self, analyser=analyser)

    @cached_property
    def words(self) -> Words:
        for _, words in self._analysed:
            # Equal dicts may differ in order, and the first language stands in for unknown ones.
            same_order = words.analyser.languages == self.analyser.languages
            if same_order and words.analyser == self.analyser:
                return words
        parts = self._analysed[0][0] if self._analysed else self._parts()
        self._analysed.append((parts, Words.of(parts, self.analyser)))
        return self._analysed[-1][1]

    @cached_property
    def embedded(self) -> Floats:
        if self.vectors is None:
            raise ValueError("this method needs the documents' vectors")
        return self.vectors.astype("float32")

    def take(self, rows: Iterable[int]) -> "Documents":
        rows = list(rows)
        vectors = None if self.vectors is None else self.vectors[rows]
        return Documents([self.entries[row] for row in rows], vectors, self.analyser)

    def with_details_dropped(self, seed: int) -> "Documents":
        """At random, some lose all their details and some lose whole kinds, as new records do."""
        generator, entries = random.Random(seed), []
        for entry in self.entries:
            kept_share = generator.choice(_KEPT_SHARES)
            kinds = sorted({detail.kind for detail in entry.details})
            kept = {kind for kind in kinds if generator.random() < kept_share}
            entries.append(entry._replace(details=[d for d in entry.details if d.kind in kept]))
        return replace(self, entries=entries)

    def in_batches(self, size: int = BATCH) -> Iterator["Documents"]:
        return (self.take(range(part.start, part.stop)) for part in batches(len(self), size))

    def usual_languages(self) -> list[str]:
        """Commonest first."""
        counts = Counter(
            version.language for entry in self.entries for version in (entry, *entry.translations)
        )
        least = max(_LEAST_PAPERS, _LEAST_SHARE * len(self))
        ranked = sorted(filter(None, counts), key=lambda language: (-counts[language], language))
        return [
            language for language in ranked if counts[language] >= least or language == ranked[0]
        ]

    def _parts(self) -> TextParts:
        versions = [version for entry in self.entries for version in (entry, *entry.translations)]
        sizes = [1 + len(entry.translations) for entry in self.entries]
        return TextParts(
            [text for version in versions for text in (version.title, version.body)],
            [version.language for version in versions],
            np.repeat(np.arange(len(self), dtype=np.int32), sizes),
        )
