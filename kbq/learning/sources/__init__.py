"""The sources that propose categories. To add one, write its module and list it here."""

from importlib import import_module
from typing import NamedTuple

from kbq.learning.artefacts import stored_in
from kbq.learning.sources.contract import LARGE_SCHEME, SMALL_SCHEME, Source


class Listed(NamedTuple):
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
    "experts": Listed("dense_experts", "DenseExperts", most_categories=LARGE_SCHEME),
    "prior": Listed("few_label_prior", "FewLabelPrior", most_categories=LARGE_SCHEME),
    "names": Listed("names", "Names", SMALL_SCHEME + 1),
    "descriptions": Listed("descriptions", "Descriptions", SMALL_SCHEME + 1),
    "meanings": Listed("meanings", "Meanings", SMALL_SCHEME + 1),
    "neighbours": Listed("neighbours", "Neighbours", SMALL_SCHEME + 1),
    "profiles": Listed("linear_experts", "LinearExperts", SMALL_SCHEME + 1),
    "embedding": Listed("embedding", "Embedding", SMALL_SCHEME + 1),
    "typical meanings": Listed("meanings", "TypicalMeanings", SMALL_SCHEME + 1),
    "usage": Listed("usage", "Usage", SMALL_SCHEME + 1),
    "authors": Listed("authors", "Authors"),
    "relations": Listed("relations", "Relations", SMALL_SCHEME + 1),
}

for _listed in SOURCES.values():
    stored_in(f"{__name__}.{_listed.module}")
