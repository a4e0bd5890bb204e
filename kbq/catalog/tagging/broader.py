"""A broader class, for a paper whose narrow ones are each too doubtful."""

from collections.abc import Iterable

from kbq.catalog.schemes.scheme import Scheme
from kbq.learning.policy.policies import Policy
from kbq.records import Prediction


def proposal(
    scheme: Scheme, policy: Policy, prediction: Prediction, least: float
) -> tuple[str, float] | None:
    """The nearest class above the first tag whose branch has this chance, with the chance."""
    branches = [(one.score, with_ancestors(scheme, [one.category])) for one in prediction.ranking]
    for ancestor in scheme.ancestors(prediction.ranking[0].category):
        chance = policy.chance_of_any(score for score, above in branches if ancestor in above)
        if chance >= least and not scheme.category(ancestor).grouping:
            return ancestor, round(chance, 4)
    return None


def with_ancestors(scheme: Scheme, category_ids: Iterable[str]) -> set[str]:
    return {above for one in category_ids for above in (one, *scheme.ancestors(one))}
