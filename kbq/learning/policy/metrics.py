"""Compares predictions with labels, one paper at a time and in flat memory."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean

from kbq.records import Prediction
from kbq.results.measures import Accuracy, CategoryMatches, Confusion, Matches, Measures, TagScores

_CALIBRATION_BINS = 10
_CONFUSIONS_SHOWN = 10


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

    def __init__(self) -> None:
        self.papers = 0
        self._in_top_three = 0
        self._primary = _Counts()
        self._tags = _Counts()
        self._confusions: Counter[tuple[str, str]] = Counter()
        self._overconfidence = [0.0] * _CALIBRATION_BINS

    def add(self, labels: Sequence[str], prediction: Prediction) -> None:
        best = [suggestion.category for suggestion in prediction.ranking[:3]]
        self.papers += 1
        self._in_top_three += labels[0] in best
        self._primary.add(labels[:1], best[:1])
        self._tags.add(labels, prediction.tags)
        if best:
            score, right = prediction.ranking[0].score, best[0] == labels[0]
            place = min(int(score * _CALIBRATION_BINS), _CALIBRATION_BINS - 1)
            self._overconfidence[place] += score - right
            if not right:
                self._confusions[labels[0], best[0]] += 1

    def headline(self) -> Accuracy:
        right = self._primary.right.total()
        return Accuracy(
            papers=self.papers,
            accuracy=right / self.papers,
            accuracy_interval=interval(right, self.papers),
            top3_accuracy=self._in_top_three / self.papers,
            macro_f1=self._primary.macro_f1(),
        )

    def report(self) -> Measures:
        answered = self._primary.predicted.total()
        confusions = sorted(self._confusions.items(), key=lambda item: (-item[1], item[0]))
        return Measures(
            **vars(self.headline()),
            abstained=self.papers - answered,
            calibration_error=_share(sum(map(abs, self._overconfidence)), answered),
            tags=TagScores(micro_f1=self._tags.micro_f1(), macro_f1=self._tags.macro_f1()),
            per_category={
                one: CategoryMatches(**vars(self._primary.of(one)), tags=self._tags.of(one))
                for one in sorted(self._tags.labelled | self._tags.predicted)
            },
            confusions=[
                Confusion(label=label, predicted=predicted, papers=papers)
                for (label, predicted), papers in confusions[:_CONFUSIONS_SHOWN]
            ],
        )


def interval(right: int, papers: int) -> list[float]:
    """Wilson's 95% interval for a share."""
    from scipy.stats import binomtest

    return list(map(float, binomtest(right, papers).proportion_ci(method="wilson")))


def _share(part: float, whole: float) -> float:
    return part / whole if whole else 0.0
