"""Tells from held-out papers whether the order of their labels means anything."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean

from kbq.records import Prediction

_LEAST_PAPERS, _LEAST_SHARE = 30, 0.2  # with several labels
_MANY_LABELS = 2.5  # a paper, as only indexing gives
# Of the way from chance to always. Where authors choose a primary, as on arXiv, it is about half.
_LEAST_PREFERENCE = 0.25


def looks_unordered(held_out: Sequence[tuple[Sequence[str], Prediction]]) -> bool:
    several = [
        (labels, said.tags[0])
        for labels, said in held_out
        if len(labels) > 1 and said.tags and said.tags[0] in labels
    ]
    if len(several) < max(_LEAST_PAPERS, _LEAST_SHARE * len(held_out)):
        return False
    if fmean(len(labels) for labels, _ in held_out) >= _MANY_LABELS:
        return True
    if fmean(list(labels) == sorted(labels) for labels, _ in several) > 0.95:
        return True
    by_chance = fmean(1 / len(labels) for labels, _ in several)
    first = fmean(labels[0] == tag for labels, tag in several)
    error = sqrt(first * (1 - first) / len(several))
    return first + error - by_chance < _LEAST_PREFERENCE * (1 - by_chance)
