"""How well a model does, and what it can promise."""

from dataclasses import dataclass
from typing import Literal

from kbq.json_values import optional


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """The figures that depend on the ranking's order alone."""

    papers: int
    accuracy: float
    accuracy_interval: list[float]
    top3_accuracy: float
    macro_f1: float


@dataclass(frozen=True, kw_only=True)
class Validation(Accuracy):
    held_out: str  # how the papers were chosen


@dataclass(frozen=True, kw_only=True)
class Matches:
    papers: int
    predicted: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, kw_only=True)
class CategoryMatches(Matches):
    """As the primary category."""

    tags: Matches  # as any of a paper's tags


@dataclass(frozen=True, kw_only=True)
class TagScores:
    micro_f1: float
    macro_f1: float


@dataclass(frozen=True, kw_only=True)
class Confusion:
    label: str
    predicted: str
    papers: int


@dataclass(frozen=True, kw_only=True)
class Measures(Accuracy):
    abstained: int
    calibration_error: float
    tags: TagScores
    per_category: dict[str, CategoryMatches]
    confusions: list[Confusion]


@dataclass(frozen=True, kw_only=True)
class AutomaticTags:
    share: float
    precision: float | None
    further_tags_precision: float | None


@dataclass(frozen=True, kw_only=True)
class Evaluation(Measures):
    model: int
    collection: str | None
    automatic: AutomaticTags
    trained_on: int
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Target:
    """The precision that was asked for, and the threshold that keeps to it."""

    precision: float
    held_out: int
    labels_needed: int
    outcome: Literal["met", "too few labels", "unreachable"]
    threshold: float | None = None
    automatic_share: float = 0.0
    best_lower_bound: float | None = optional()  # if it is not met
    measured_precision: float | None = optional()
    lower_bound: float | None = optional()
    further_tags_precision: float | None = optional(alongside="threshold")

    @property
    def promise(self) -> str:
        wanted = f"{100 * self.precision:g}% precision"
        if self.outcome == "too few labels":
            return (
                f"There are too few labels to promise {wanted}: that takes at least "
                f"{self.labels_needed:,} held-out papers. Every paper goes to review."
            )
        if self.outcome == "unreachable":
            return (
                f"The target of {wanted} cannot be met: this model can promise "
                f"{self.best_lower_bound:.1%} at most. Every paper goes to review."
            )
        further = self.further_tags_precision
        return (
            f"At {wanted}, about {self.automatic_share:.0%} of papers will be automatic "
            f"(a score of {self.threshold:.3f} or more)."
        ) + ("" if further is None else f" Of their further tags, {further:.0%} are right.")


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A challenger against the model that was active."""

    champion: int
    papers: int
    champion_accuracy: float | None = optional()
    challenger_accuracy: float | None = optional()
    margin: float | None = optional()
    passed: bool
    reason: str
    newly_labelled: int | None = optional()
