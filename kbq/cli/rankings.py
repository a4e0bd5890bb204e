"""A ranking of categories, for people."""

from collections.abc import Sequence

from kbq.cli import display
from kbq.cli.display import Percent
from kbq.records import Evidence
from kbq.results.papers import RankedCategory

SHOWN = 5


def _in_words(evidence: Evidence) -> str:
    similar = [f"{display.shorten(one.title, 50)} ({one.id})" for one in evidence.papers]
    kinds = {"words": evidence.words, "entities": evidence.entities, "similar papers": similar}
    return "; ".join(f"{kind}: {display.cell(some)}" for kind, some in kinds.items() if some)


def print_ranking(
    ranking: Sequence[RankedCategory],
    tags: list[str],
    evidence: dict[str, Evidence],
    shown: int | None = SHOWN,
) -> None:
    # Where subjects are equal, or each paper has but one, the two chances are the same.
    chances = 1 + any(one.score != one.confidence for one in ranking)
    display.table(
        ("category", "name", *("is primary", "applies")[-chances:], "assigned"),
        (
            (
                one.category,
                one.name,
                *(Percent(one.score), Percent(one.confidence))[-chances:],
                one.category in tags or None,
            )
            for place, one in enumerate(ranking)
            if shown is None or place < shown or one.category in tags
        ),
    )
    reasons = {category: _in_words(found) for category, found in evidence.items()}
    if any(reasons.values()):
        display.say()
        display.facts(reasons)
