"""A ranking of categories, for people."""

from kbq.cli import display
from kbq.cli.display import Percent
from kbq.records import Evidence
from kbq.results.tags import RankedCategory

_SHOWN = 5


def print_ranking(
    ranking: list[RankedCategory], tags: list[str], evidence: dict[str, Evidence]
) -> None:
    display.table(
        ("category", "name", "is primary", "applies", "assigned"),
        (
            (
                one.category,
                one.name,
                Percent(one.score),
                Percent(one.confidence),
                one.category in tags or None,
            )
            for place, one in enumerate(ranking)
            if place < _SHOWN or one.category in tags
        ),
    )
    reasons = {
        category: "; ".join(
            f"{kind}: {display.cell(some)}" for kind, some in found._asdict().items() if some
        )
        for category, found in evidence.items()
    }
    if any(reasons.values()):
        display.say()
        display.facts(reasons)
