"""Turns a precision that is asked for into the thresholds that keep it."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from kbq.learning.policy.policies import Policy
from kbq.learning.policy.precision import RISK, Curve, Outcomes, growth_needed, labels_needed, prove
from kbq.records import Prediction
from kbq.results.measures import UNKNOWN_LANGUAGE, Thresholds

NEVER = 1.01  # a threshold that no score reaches
# Where most tags are right, a mean would also let pass those that the model itself disbelieves.
_LEAST_SCORE = 0.1
_LEAST_TO_CHECK = 10  # automatic tags in a language
_RISK_OF_A_LANGUAGE = 0.25
_Target = TypeVar("_Target", bound=Thresholds)


class HeldOut(NamedTuple):
    labels: Sequence[str]
    prediction: Prediction  # from before the paper was learnt from
    language: str | None
    fields: str = ""  # that the model has read of it


def blank_target(
    policy: Policy, precision: float, recall: float | None, held_out: int
) -> Thresholds:
    return Thresholds(
        precision=precision,
        recall=recall,
        tagging=policy.name,
        held_out=held_out,
        labels_needed=labels_needed(precision),
        outcome="unreachable",
    )


def prove_every_tag(policy: Policy, eligible: Sequence[HeldOut], target: Thresholds) -> Thresholds:
    """`eligible` are the held-out papers that may be automatic."""
    plain = prove_leading_tags(policy, eligible, replace(target, recall=None))
    automatic = [
        paper
        for paper in eligible
        if paper.prediction.ranking[0].score >= _threshold_or_never(plain)
    ]
    further = Curve.of(_further_outcomes(policy, paper) for paper in automatic)
    place = prove(further, target.precision).place
    least = NEVER if place is None else float(further.thresholds[place])
    target = replace(target, further_threshold=least, unranked=_unranked_factor(eligible))
    target = prove_leading_tags(policy, eligible, target)
    if target.threshold is None:
        return target
    outcomes = [leading_outcomes(policy, paper, target) for paper in eligible]
    languages = thresholds_by_language(eligible, outcomes, target.threshold, target.precision)
    return measured(policy, eligible, replace(target, languages=languages))


def prove_leading_tags(
    policy: Policy, eligible: Sequence[HeldOut], target: Thresholds
) -> Thresholds:
    curve = Curve.of(leading_outcomes(policy, paper, target) for paper in eligible)
    place, bound = prove(curve, target.precision)
    if place is None:
        too_few = len(eligible) < target.labels_needed
        outcome = replace(target, outcome="too few labels") if too_few else target
        return replace(outcome, best_lower_bound=bound)
    met = replace(target, outcome="met", threshold=float(curve.thresholds[place]))
    return measured(policy, eligible, replace(met, lower_bound=bound))


def more_labels_needed(
    policy: Policy, eligible: Sequence[HeldOut], target: Thresholds, labelled: int
) -> int:
    """Estimates how many more labelled papers would prove a target that is not met."""
    curve = Curve.of(leading_outcomes(policy, paper, target) for paper in eligible)
    too_few = 2 * target.labels_needed / max(len(eligible), 1)
    growth = max(growth_needed(curve, target.precision), too_few if len(eligible) else 0)
    return rounded_up(labelled * (growth - 1))


def rounded_up(number: float) -> int:
    """Rounds up to one significant digit, and to ten at least."""
    unit = 10 ** max(len(str(int(number))) - 1, 1)
    return int(max(math.ceil(number / unit), 1) * unit)


def leading_outcomes(policy: Policy, paper: HeldOut, target: Thresholds) -> Outcomes:
    right = policy.leading(paper.labels)
    scores = policy.highest_thresholds(paper.prediction, target)
    return [(score, tag in right) for tag, score in scores.items() if score >= _LEAST_SCORE]


def thresholds_by_language(
    papers: Sequence[HeldOut], outcomes: Sequence[Outcomes], threshold: float, precision: float
) -> dict[str, float | None]:
    """Each language is cut where it reaches the precision, and what is left is proven together.

    `threshold` is already proven for all tags. Without a weak language's worst, a lower one may be.
    """
    counts = Counter(paper.language for paper in papers if paper.language)
    usual = min(counts, key=lambda code: (-counts[code], code), default=UNKNOWN_LANGUAGE)
    groups: dict[str, list[Outcomes]] = {}
    for paper, of_paper in zip(papers, outcomes, strict=True):
        groups.setdefault(paper.language or usual, []).append(of_paper)
    floors = {
        code: _language_threshold(group, threshold, precision)
        for code, group in sorted(groups.items())
    }
    left = Curve.of(
        [(score, hit) for score, hit in of_paper if score >= floor]
        for language, floor in floors.items()
        if floor is not None
        for of_paper in groups[language]
    )
    # The cuts have seen the answers, so each language that could be cut costs a share of the risk.
    large = sum(len(group) >= labels_needed(precision) for group in groups.values())
    if large > 1 and (place := prove(left, precision, RISK / large).place) is not None:
        threshold = min(threshold, float(left.thresholds[place]))
    thresholds = {
        code: None if own is None else max(own, threshold) for code, own in floors.items()
    }
    return thresholds | {UNKNOWN_LANGUAGE: thresholds[usual]}


def _language_threshold(
    group: Sequence[Outcomes], threshold: float, precision: float
) -> float | None:
    """The lowest threshold at which a language passes its check, which is milder than a proof."""
    hits = [hit for of_paper in group for score, hit in of_paper if score >= threshold]
    keeps = len(hits) >= _LEAST_TO_CHECK and sum(hits) >= precision * len(hits)
    place = prove(curve := Curve.of(group), precision, _RISK_OF_A_LANGUAGE).place
    own = [] if place is None else [float(curve.thresholds[place])]
    if keeps:
        own.append(threshold)
    return min(own, default=None)


def _threshold_or_never(target: Thresholds, language: str | None = None) -> float:
    threshold = target.threshold_for(language)
    return NEVER if threshold is None else threshold


def _further_outcomes(policy: Policy, paper: HeldOut) -> Outcomes:
    tags = paper.prediction.tags
    further = tags[len(policy.leading(tags)) :]
    ranking = paper.prediction.ranking
    return [(s.confidence, s.category in paper.labels) for s in ranking if s.category in further]


def _unranked_factor(papers: Sequence[HeldOut]) -> float:
    """See `expected_subjects`."""
    chances = [suggestion.confidence for paper in papers for suggestion in paper.prediction.ranking]
    missing = sum(len(paper.labels) for paper in papers) - sum(chances)
    return max(missing, 0) / (sum(chance * (1 - chance) for chance in chances) + 1)


def measured(policy: Policy, eligible: Sequence[HeldOut], target: _Target) -> _Target:
    papers, leading, further, found = 0, list[bool](), list[bool](), 0
    for paper in eligible:
        if (own := target.for_fields(paper.fields)) is None:
            continue
        bar = _threshold_or_never(own, paper.language)
        highest_thresholds = policy.highest_thresholds(paper.prediction, own)
        if tags := [tag for tag, score in highest_thresholds.items() if score >= bar]:
            others = policy.further_tags(paper.prediction, own)
            papers += 1
            leading += [tag in policy.leading(paper.labels) for tag in tags]
            further += [tag in paper.labels for tag in others]
            found += sum(tag in paper.labels for tag in (*tags, *others))
    subjects = sum(len(paper.labels) for paper in eligible) * target.held_out / len(eligible)
    return replace(
        target,
        automatic_share=papers / target.held_out,
        measured_precision=sum(leading) / len(leading) if leading else None,
        measured_recall=found / subjects,
        further_tags_precision=sum(further) / len(further) if further else None,
    )
