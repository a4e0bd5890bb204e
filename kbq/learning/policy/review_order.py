"""Orders papers by how much a person's decision on them would teach a model."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from kbq.learning.policy.policies import Policy
from kbq.records import Suggestion

# Both were chosen on the arxiv-cs training file.
_JITTER = 0.3  # the most doubtful papers alone are a poor picture of their categories
_SIZE_POWER = 0.75  # under 1, small categories get more than their share of the turns


def most_useful_first(
    rankings: Sequence[Sequence[Suggestion]], policy: Policy, seed: int
) -> list[int]:
    """Doubtful papers first, dealt out so that every category gets its turns."""
    generator = np.random.default_rng(seed)
    by_category: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
    for place, ranking in enumerate(rankings):
        certainty = policy.certainty(ranking) if ranking else 2
        by_category[ranking[0].category if ranking else ""].append(
            (certainty + _JITTER * generator.random(), place)
        )
    # In a thesaurus most categories have a single turn, and then doubt alone orders them.
    turns = [
        ((turn + 0.5) / len(keyed) ** _SIZE_POWER if category else np.inf, key, place)
        for category, keyed in by_category.items()
        for turn, (key, place) in enumerate(sorted(keyed))
    ]
    return [place for *_, place in sorted(turns)]
