"""Compares predictions with labels, one paper at a time and in flat memory."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist, fmean

from kbq.learning.policy.policies import PRIMARY, Policy
from kbq.learning.policy.ranking_measures import RankingTally
from kbq.records import Prediction
from kbq.results.measures import (
    Accuracy,
    CategoryMatches,
    Confusion,
    FrequencyScores,
    Matches,
    Measures,
    TagScores,
)

_CALIBRATION_BINS = 10
_CONFUSIONS_SHOWN = 10
# By the number of a category's training papers.
_FREQUENCY_BANDS = {"unseen": range(1), "rare": range(1, 10), "frequent": range(10, 1 << 62)}


@dataclass
class _Counts:
    labelled: Counter[str] = field(default_factory=Counter)
    predicted: Counter[str] = field(default_factory=Counter)
    right: Counter[str] = field(default_factory=Counter)

    def add(self, labels: Sequence[str], predicted: Sequence[str]) -> None:
        self.labelled.update(labels)
        self.predicted.update(predicted)
        self.right.update(category for category in predicted if category in labels)

    def f1(self, category: str) -> float:
        return _share(2 * self.right[category], self.labelled[category] + self.predicted[category])

    def macro_f1(self) -> float:
        return fmean(map(self.f1, self.labelled))

    def micro_f1(self) -> float:
        return _share(2 * self.right.total(), self.labelled.total() + self.predicted.total())

    def of(self, category: str) -> Matches:
        return Matches(
            papers=self.labelled[category],
            predicted=self.predicted[category],
            precision=_share(self.right[category], self.predicted[category]),
            recall=_share(self.right[category], self.labelled[category]),
            f1=self.f1(category),
        )


class Tally:
    """An abstention counts as wrong. Macro averages are over the categories that have labels."""

    def __init__(self, policy: Policy = PRIMARY) -> None:
        self.papers = 0
        self._policy = policy
        self._answered = self._first_right = self._in_top_three = 0
        self._leading = _Counts()
        self._tags = _Counts()
        self._ranking = RankingTally()
        self._ranked = {5: Counter[str](), 20: Counter[str]()}  # the labels that got so far
        self._confusions: Counter[tuple[str, str]] = Counter()
        self._overconfidence = [0.0] * _CALIBRATION_BINS

    def add(self, labels: Sequence[str], prediction: Prediction) -> None:
        ranked = [suggestion.category for suggestion in prediction.ranking]
        leading = self._policy.leading(labels)
        self.papers += 1
        self._in_top_three += any(tag in leading for tag in ranked[:3])
        self._leading.add(leading, ranked[: len(self._policy.leading(prediction.tags)) or 1])
        self._tags.add(labels, prediction.tags)
        self._ranking.add(labels, ranked)
        for length, found in self._ranked.items():
            found.update(tag for tag in ranked[:length] if tag in labels)
        if ranked:
            score, right = prediction.ranking[0].score, ranked[0] in leading
            self._answered += 1
            self._first_right += right
            place = min(int(score * _CALIBRATION_BINS), _CALIBRATION_BINS - 1)
            self._overconfidence[place] += score - right
            if not right and len(leading) == 1:
                self._confusions[leading[0], ranked[0]] += 1

    @property
    def categories(self) -> set[str]:
        return {*self._tags.labelled, *self._tags.predicted}

    def headline(self) -> Accuracy:
        right = self._first_right
        return Accuracy(
            papers=self.papers,
            accuracy=right / self.papers,
            accuracy_interval=wilson_interval(right, self.papers),
            top3_accuracy=self._in_top_three / self.papers,
            macro_f1=self._leading.macro_f1(),
            ranking=self._ranking.means(),
        )

    def report(self, training_papers: Mapping[str, int]) -> Measures:
        answered = self._answered
        confusions = sorted(self._confusions.items(), key=lambda item: (-item[1], item[0]))
        return Measures(
            **vars(self.headline()),
            abstained=self.papers - answered,
            calibration_error=_share(sum(map(abs, self._overconfidence)), answered),
            tags=TagScores(micro_f1=self._tags.micro_f1(), macro_f1=self._tags.macro_f1()),
            per_category={
                category: CategoryMatches(
                    **vars(self._leading.of(category)), tags=self._tags.of(category)
                )
                for category in sorted(self._tags.labelled | self._tags.predicted)
            },
            confusions=[
                Confusion(label=label, predicted=predicted, papers=papers)
                for (label, predicted), papers in confusions[:_CONFUSIONS_SHOWN]
            ],
            by_frequency=self._by_frequency(training_papers),
        )

    def _by_frequency(self, training_papers: Mapping[str, int]) -> dict[str, FrequencyScores]:
        def total(counts: Counter[str], band: range) -> int:
            return sum(
                n for category, n in counts.items() if training_papers.get(category, 0) in band
            )

        return {
            name: FrequencyScores(
                labels=labels,
                precision=_share(total(self._tags.right, band), total(self._tags.predicted, band)),
                recall=total(self._tags.right, band) / labels,
                recall_at_5=total(self._ranked[5], band) / labels,
                recall_at_20=total(self._ranked[20], band) / labels,
            )
            for name, band in _FREQUENCY_BANDS.items()
            if (labels := total(self._tags.labelled, band))
        }


def wilson_interval(right: float, papers: float) -> list[float]:
    """Wilson's 95% interval for a share."""
    z = NormalDist().inv_cdf(0.975)
    middle = right + z**2 / 2
    reach = z * math.sqrt(right * (papers - right) / papers + z**2 / 4)
    return [
        max((middle - reach) / (papers + z**2), 0.0),
        min((middle + reach) / (papers + z**2), 1.0),
    ]


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
