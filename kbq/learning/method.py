"""What a method must do, and how its settings are given."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, NamedTuple

from kbq.errors import KbqError
from kbq.learning.candidates import Candidates, Shortlisted
from kbq.learning.numeric.arrays import Bools, Ints
from kbq.learning.ranker import Ranker
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.records import Evidence


@dataclass(frozen=True)
class NoSettings:
    pass


class Split(NamedTuple):
    learnt: Ints  # labelled rows
    held: Ints


class Method(ABC):
    """A fitted scorer: a frozen, `@stored` dataclass of all that its scores depend on."""

    Settings: ClassVar[type[Any]] = NoSettings  # a frozen dataclass with defaults
    uses_encoder: ClassVar[bool] = False
    uses_knowledge: ClassVar[bool] = False
    uses_unlabelled: ClassVar[bool] = False
    uses_details: ClassVar[bool] = False
    needs_sources: ClassVar[tuple[str, ...]] = ()  # in place of all that are loaded
    needs_labels: ClassVar[bool] = True
    # What turns the scores into log-odds when there are too few labels to fit that.
    scale: ClassVar[float] = 1.0

    @classmethod
    @abstractmethod
    def fit(cls, task: Task, rows: Ints, settings: Any) -> "Method":
        """Learn from the labels of `rows` only, which come oldest first."""

    @abstractmethod
    def score(self, documents: Documents) -> Candidates: ...

    @property
    def had_skewed_labels(self) -> bool:
        """If so, its own scale suits the library better than one fitted on the labelled papers."""
        return False

    def shortlisted(self, documents: Documents) -> Shortlisted:
        return Shortlisted.of(self.score(documents))

    # The next five are for a method that has a ranker.

    @classmethod
    def share_of_ranker(cls, task: Task) -> float:
        """Returns how much of a score is the ranker's, from 0 to 1."""
        return 0.0

    @classmethod
    def ranker_splits(cls, task: Task, rows: Ints) -> Iterable[Split]:
        """Divides these rows so that the ranker sees the method at work on unseen papers."""
        return ()

    @classmethod
    def zero_shot_splits(cls, task: Task, rows: Ints) -> Iterable[Split]:
        """Returns further splits, which show the ranker what the others cannot."""
        return ()

    @classmethod
    def unjudged_categories(cls, task: Task) -> Bools | None:
        """Marks those that the ranker must not take for wrong answers."""
        return None

    def with_ranker(self, ranker: Ranker) -> "Method":
        return self

    def explain(self, documents: Documents, columns: Sequence[int]) -> list[Evidence]:
        """Why each document has the category in its column, where the method can tell."""
        return [Evidence([], [], []) for _ in columns]


def parse_settings(settings_class: type[Any], given: Mapping[str, str]) -> Any:
    """Every setting is a positive number of its default's type."""
    defaults = asdict(settings_class())
    values = {}
    for name, text in given.items():
        if name not in defaults:
            known = f"Its settings: {', '.join(defaults)}." if defaults else "It has none."
            raise KbqError(f'This method has no setting "{name}". {known}')
        kind = type(defaults[name])
        try:
            values[name] = kind(text)
        except ValueError:
            values[name] = math.nan
        if not 0 < values[name] < math.inf:
            noun = "whole number" if kind is int else "number"
            raise KbqError(f'The setting {name} must be a positive {noun}, not "{text}".')
    return settings_class(**values)
