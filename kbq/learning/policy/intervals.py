"""95% intervals for figures whose parts belong together."""

import math
from collections.abc import Iterable, Sequence
from statistics import NormalDist, fmean

from kbq.learning.policy.metrics import wilson_interval
from kbq.learning.policy.precision import Curve


def of_tags(papers: Iterable[Sequence[bool]]) -> list[float]:
    """For the share of right tags, of which a paper's tend to be right or wrong together."""
    curve = Curve.of([(1.0, right) for right in tags] for tags in papers)
    size = float(curve.effective_size[-1])
    return wilson_interval(size * float(curve.right[-1] / curve.tags[-1]), size)


def of_difference(before: Sequence[float], after: Sequence[float]) -> list[float]:
    """For the mean change in scores from 0 to 1, taken paper by paper.

    One paper that is wholly won and one that is wholly lost are added, or a few papers that all
    agree would look like proof (Bonett and Price, 2012).
    """
    changes = [-1.0, 1.0, *(new - old for old, new in zip(before, after, strict=True))]
    middle = fmean(changes)
    error = math.dist(changes, [middle] * len(changes)) / len(changes)
    reach = NormalDist().inv_cdf(0.975) * error
    return [max(middle - reach, -1.0), min(middle + reach, 1.0)]
