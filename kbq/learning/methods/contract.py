"""What a method must do."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from kbq.learning.candidates import Candidates
from kbq.learning.numeric.arrays import Ints
from kbq.learning.task import Task
from kbq.learning.text.documents import Documents
from kbq.records import Evidence


@dataclass(frozen=True)
class NoSettings:
    pass


class Method(ABC):
    """A fitted scorer: a frozen, `@stored` dataclass of all that its scores depend on."""

    Settings: ClassVar[type[Any]] = NoSettings  # a frozen dataclass with defaults
    uses_encoder: ClassVar[bool] = False
    uses_knowledge: ClassVar[bool] = False
    uses_unlabelled: ClassVar[bool] = False
    uses_credits: ClassVar[bool] = False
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

    def refit(self, task: Task, rows: Ints, settings: Any) -> "Method":
        """Like `fit`, on more rows than before. A method may keep what these would not change."""
        return self.fit(task, rows, settings)

    def explain(self, documents: Documents, columns: Sequence[int]) -> list[Evidence]:
        """Why each document has the category in its column, where the method can tell."""
        return [Evidence([], [], []) for _ in columns]
