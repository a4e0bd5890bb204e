"""Orders papers by how much a person's decision on them would teach a model."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from kbq.records import Suggestion

# Both were chosen on the arxiv-cs training file.
_JITTER = 0.3  # the most doubtful papers alone are a poor picture of their categories
_SIZE_POWER = 0.75  # under 1, small categories get more than their share of the turns


def most_useful_first(rankings: Sequence[Sequence[Suggestion]], seed: int) -> list[int]:
    """Doubtful papers first, dealt out so that every category gets its turns."""
    chance = np.random.default_rng(seed)
    by_category: defaultdict[str, list[tuple[float, int]]] = defaultdict(list)
    for place, ranking in enumerate(rankings):
        margin = ranking[0].score - sum(one.score for one in ranking[1:2]) if ranking else 2
        by_category[ranking[0].category if ranking else ""].append(
            (margin + _JITTER * chance.random(), place)
        )
    turns = [
        ((turn + 0.5) / len(some) ** _SIZE_POWER if category else np.inf, place)
        for category, some in by_category.items()
        for turn, (_, place) in enumerate(sorted(some))
    ]
    return [place for _, place in sorted(turns)]
