"""What a source of candidates is asked, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeAlias, TypeVar

import numpy as np

from kbq.learning.candidates import Shortlisted
from kbq.learning.numeric.arrays import Floats, Ints, Sparse
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.records import Evidence

if TYPE_CHECKING:
    from kbq.learning.text.vocabulary import Terms, Vocabulary

# Scoring every category learns most from few labels, but costs papers times categories. Searching
# an index does not. A scheme between these two sizes gets both kinds of source.
SMALL_SCHEME, LARGE_SCHEME = 200, 1000
_SECONDARY_WEIGHT = 0.4
_MANY_LABELLED = 10_000

Signals: TypeAlias = dict[str, Floats]  # (papers, candidates) arrays, or ones that broadcast to it
_Result = TypeVar("_Result")


class Leaders(NamedTuple):
    """The best few candidates of the first round."""

    columns: Ints  # (papers, leaders)
    weights: Floats
    matrix: Sparse  # (papers, categories), with the same weights


@dataclass
class Query:
    """A batch of papers, with what the sources of one model work out for each other."""

    documents: Documents
    sources: Mapping[str, "Source"]
    vocabulary: "Vocabulary | None"
    leaders: Leaders = field(init=False)  # set when the first round of sources has ended
    _results: dict[object, Any] = field(default_factory=dict)

    @cached_property
    def terms(self) -> "Terms":
        if self.vocabulary is None:
            raise ValueError("this source needs the vocabulary of a large scheme")
        return self.vocabulary.transform(self.documents.words)

    def cached(self, key: str, compute: Callable[[], _Result]) -> _Result:
        if key not in self._results:
            self._results[key] = compute()
        result: _Result = self._results[key]
        return result


class Proposal(NamedTuple):
    # Each has (papers, some) categories, best first and then -1, and its weight in the fusion.
    rankings: list[tuple[Ints, float]]
    signals: Callable[[Ints], Signals]  # of the shortlist, whichever sources have filled it


class Source(ABC):
    """A frozen, `@stored` dataclass. A ranker reads its signals by name, so those names stay."""

    needs_labels: ClassVar[bool] = False  # it proposes only the categories of labelled papers
    in_second_round: ClassVar[bool] = False  # it is asked in a second round

    @classmethod
    @abstractmethod
    def fit(cls, task: Task, rows: Ints, earlier: Mapping[str, "Source"]) -> Self | None:
        """Learns from the labels of `rows` only. Returns None if it would have nothing to say."""

    @abstractmethod
    def propose(self, query: Query) -> Proposal: ...

    def adjust(self, query: Query, shortlisted: Shortlisted) -> Shortlisted:
        """Corrects for what the ranker cannot learn from the labelled papers."""
        return shortlisted

    def explain(
        self, query: Query, rows: Sequence[int], columns: Sequence[int]
    ) -> list[Evidence] | None:
        """Tells why each row's paper has the category in the column beside it, if it can."""
        return None


def has_many_labels(task: Task) -> bool:
    """With so many, searches may be shorter, since what one source overlooks another proposes."""
    return len(task.labelled) >= _MANY_LABELLED


def weighted_labels(task: Task, rows: Ints, secondary: float = _SECONDARY_WEIGHT) -> Sparse:
    """Returns (rows, categories), where a label that is not the primary counts for less."""
    return task.leading_label_matrix[rows].maximum(secondary * task.label_matrix[rows])


def with_gaps(signals: Signals) -> Signals:
    """Adds each signal's distance from that of the paper's best candidate."""
    best = {name: values.max(axis=1, keepdims=True) for name, values in signals.items()}
    return signals | {f"{name} gap": values - best[name] for name, values in signals.items()}


def at_columns(scores: Floats, columns: Ints) -> Floats:
    """Picks the candidates' values out of (papers, categories) scores."""
    return np.take_along_axis(scores, columns, axis=1)
