"""A scheme's tagging policy: whether a paper's first subject counts for more than the others.

Commands that only look tags up use it too, so it imports no numeric library until it must.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, ClassVar, TypeVar

from kbq.learning.policy.ranking_measures import ndcg
from kbq.records import Prediction, Suggestion
from kbq.results.measures import Thresholds

if TYPE_CHECKING:
    from kbq.learning.policy.calibration import Calibration

_Label = TypeVar("_Label", int, str, Suggestion)


class Policy(ABC):
    name: ClassVar[str]
    measure_name: ClassVar[str]  # the name of the mean `measure`
    has_primary: ClassVar[bool]
    usual_precision: ClassVar[float]  # the target to advise
    alternatives: ClassVar[int]  # how many a reviewer is shown beside the tags

    @abstractmethod
    def in_order(self, labels: Sequence[_Label]) -> Sequence[_Label]:
        """With only as much of their order as means something."""

    @abstractmethod
    def leading(self, labels: Sequence[_Label]) -> Sequence[_Label]:
        """The labels that it is right to rank first, or the tags that the promise is about."""

    @abstractmethod
    def calibration(self) -> type["Calibration"]: ...

    @abstractmethod
    def measure(self, labels: Sequence[str], ranking: Sequence[Suggestion]) -> float:
        """How good a ranking is, from 0 to 1. Models are compared by it."""

    @abstractmethod
    def certainty(self, ranking: Sequence[Suggestion]) -> float:
        """From 0 to 1: how little a person's decision would teach."""

    @abstractmethod
    def chance_of_any(self, scores: Iterable[float]) -> float:
        """That one of some categories is right to rank first."""

    @abstractmethod
    def highest_thresholds(self, prediction: Prediction, target: Thresholds) -> dict[str, float]:
        """For each leading tag, the highest threshold at which it would be automatic."""

    def further_tags(self, prediction: Prediction, target: Thresholds) -> list[str]:
        """The other tags that go with automatic leading ones."""
        least = target.further_threshold or 0
        sure = {
            suggestion.category
            for suggestion in prediction.ranking
            if suggestion.confidence >= least
        }
        return [tag for tag in prediction.tags[len(self.leading(prediction.tags)) :] if tag in sure]


class Primary(Policy):
    name, measure_name = "primary", "accuracy"
    has_primary, usual_precision, alternatives = True, 0.9, 4

    def in_order(self, labels: Sequence[_Label]) -> Sequence[_Label]:
        return labels

    def leading(self, labels: Sequence[_Label]) -> Sequence[_Label]:
        return labels[:1]

    def calibration(self) -> type["Calibration"]:
        from kbq.learning.policy.calibration import PrimaryCalibration

        return PrimaryCalibration

    def measure(self, labels: Sequence[str], ranking: Sequence[Suggestion]) -> float:
        return float(bool(ranking) and ranking[0].category == labels[0])

    def certainty(self, ranking: Sequence[Suggestion]) -> float:
        return ranking[0].score - sum(suggestion.score for suggestion in ranking[1:2])

    def chance_of_any(self, scores: Iterable[float]) -> float:
        return min(sum(scores), 1)

    def highest_thresholds(self, prediction: Prediction, target: Thresholds) -> dict[str, float]:
        first = prediction.ranking[0]
        if target.recall:
            tags = {first.category, *self.further_tags(prediction, target)}
            found = sum(
                suggestion.confidence
                for suggestion in prediction.ranking
                if suggestion.category in tags
            )
            if found < target.recall * expected_subjects(prediction.ranking, target.unranked):
                return {}
        return {first.category: first.score}


class Equal(Policy):
    name, measure_name = "equal", "nDCG@5"
    has_primary, usual_precision, alternatives = False, 0.8, 8

    def in_order(self, labels: Sequence[_Label]) -> Sequence[_Label]:
        return sorted(labels)

    def leading(self, labels: Sequence[_Label]) -> Sequence[_Label]:
        return labels

    def calibration(self) -> type["Calibration"]:
        from kbq.learning.policy.calibration import EqualCalibration

        return EqualCalibration

    def measure(self, labels: Sequence[str], ranking: Sequence[Suggestion]) -> float:
        return ndcg([suggestion.category in labels for suggestion in ranking[:5]], len(labels), 5)

    def certainty(self, ranking: Sequence[Suggestion]) -> float:
        """The F1 that the model expects, were its scores taken for tags."""
        return sum(suggestion.score**2 for suggestion in ranking) / (
            sum(suggestion.score for suggestion in ranking) + 1e-6
        )

    def chance_of_any(self, scores: Iterable[float]) -> float:
        return 1 - math.prod(1 - score for score in scores)

    def highest_thresholds(self, prediction: Prediction, target: Thresholds) -> dict[str, float]:
        scores = {s.category: s.score for s in prediction.ranking if s.category in prediction.tags}
        if not target.recall:
            return scores
        # No tag is automatic until the threshold lets enough of them through.
        needed = target.recall * expected_subjects(prediction.ranking, target.unranked)
        sums = zip(scores.values(), accumulate(scores.values()), strict=True)
        enough = next((score for score, found in sums if found >= needed), None)
        return {} if enough is None else {tag: min(score, enough) for tag, score in scores.items()}


def expected_subjects(ranking: Sequence[Suggestion], unranked: float) -> float:
    """A paper with many unlikely candidates also has more subjects that are not ranked at all."""
    chances = [suggestion.confidence for suggestion in ranking]
    return sum(chances) + unranked * sum(chance * (1 - chance) for chance in chances)


PRIMARY, EQUAL = Primary(), Equal()
POLICIES = {policy.name: policy for policy in (PRIMARY, EQUAL)}
