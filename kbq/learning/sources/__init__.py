"""The sources that propose categories. To add one, write its module and list it here."""

from importlib import import_module
from typing import NamedTuple

from kbq.learning.artefacts import stored_in
from kbq.learning.sources.contract import LARGE_SCHEME, SMALL_SCHEME, Source


class SourceEntry(NamedTuple):
    """A source, with the sizes of the schemes that it serves."""

    module: str
    name: str  # of its class
    fewest_categories: int = 0
    most_categories: int | None = None

    def serves(self, categories: int) -> bool:
        return self.fewest_categories <= categories <= (self.most_categories or categories)

    def load(self) -> type[Source]:
        """Those that search an index bring a compiler, so each is imported only when it is used."""
        source: type[Source] = getattr(import_module(f"{__name__}.{self.module}"), self.name)
        return source


# A source may use those before it. Models store these keys.
SOURCES = {
    "experts": SourceEntry("dense_experts", "DenseExperts", most_categories=LARGE_SCHEME),
    "prior": SourceEntry("few_label_prior", "FewLabelPrior", most_categories=LARGE_SCHEME),
    "names": SourceEntry("names", "Names", SMALL_SCHEME + 1),
    "descriptions": SourceEntry("descriptions", "Descriptions", SMALL_SCHEME + 1),
    "meanings": SourceEntry("meanings", "Meanings", SMALL_SCHEME + 1),
    "neighbours": SourceEntry("neighbours", "Neighbours", SMALL_SCHEME + 1),
    "profiles": SourceEntry("linear_experts", "LinearExperts", SMALL_SCHEME + 1),
    "embedding": SourceEntry("embedding", "JointEmbedding", SMALL_SCHEME + 1),
    "typical meanings": SourceEntry("meanings", "TypicalMeanings", SMALL_SCHEME + 1),
    "usage": SourceEntry("usage", "Usage", SMALL_SCHEME + 1),
    "details": SourceEntry("record_details", "RecordDetails"),
    "authors": SourceEntry("authors", "Authors"),
    "relations": SourceEntry("relations", "Relations", SMALL_SCHEME + 1),
}

for _entry in SOURCES.values():
    stored_in(f"{__name__}.{_entry.module}")
