"""What a source of candidates is asked, and what it answers."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeAlias

from kbq.learning.methods.hybrid.thesaurus.vocabulary import Terms
from kbq.learning.numeric.arrays import Floats, Ints
from kbq.learning.text.documents import Documents

Signals: TypeAlias = dict[str, Floats]  # (papers, candidates) arrays, or ones that broadcast to it


class Query(NamedTuple):
    documents: Documents
    terms: Terms


class Offer(NamedTuple):
    # (papers, some) categories, best first and then -1, each list with its say in the shortlist
    lists: list[tuple[Ints, float]]
    signals: Callable[[Ints], Signals]  # on the shortlist, whichever source filled it

    def times(self, trust: float) -> "Offer":
        return Offer([(items, trust * say) for items, say in self.lists], self.signals)


class Source(Protocol):
    def __call__(self, query: Query) -> Offer: ...


def with_gaps(**signals: Floats) -> Signals:
    """Each also as its distance from the paper's best candidate."""
    gaps = {f"{name} gap": one - one.max(axis=1, keepdims=True) for name, one in signals.items()}
    return signals | gaps
