"""Objects to an export or a sync that would withdraw a scheme's tags from many records."""

from dataclasses import dataclass, field

from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.tagging.write_back import Revision
from kbq.db import decisions, tag_states
from kbq.db.engine import Tx
from kbq.records import (
    RELEASED,
)

# So many records, if they are also this share of those that bear the scheme's tags. A retraining
# changes a few per cent, however large the catalogue is.
_BULK = ((5, 0.25), (1000, 0.05))


def is_bulk(losing: int, bearing: int) -> bool:
    return any(losing >= records and losing >= share * bearing for records, share in _BULK)


@dataclass
class Withdrawals:
    """Counts the records that bear one scheme's tags, and those that lose one on kbq's word."""

    scheme: Scheme
    bearing: int = 0
    losing: int = 0
    uncovered: list[int] = field(default_factory=list)  # papers that the export passes over

    def count(self, tx: Tx, revision: Revision) -> None:
        if (change := revision.changes.get(self.scheme.name)) is None:
            self.uncovered += filter(None, [revision.paper_id])
            return
        self.bearing += bool(change.before)
        # A tag is not lost if it has a successor, or a cataloguer's heading has taken its place.
        given = revision.tagged[self.scheme.name].released
        lost = set(map(self.scheme.successor_of, change.removed)) - {
            category.id for category in given
        }
        self.losing += bool(lost) and not self._follows_decision(tx, revision)

    def _follows_decision(self, tx: Tx, revision: Revision) -> bool:
        """A decision whose categories were retired since is no longer what the reviewer chose."""
        verdict = revision.tagged[self.scheme.name].verdict
        if verdict.status != "confirmed":
            return verdict.settled  # such a record loses a tag only by an undo
        made = decisions.latest(tx, self.scheme.id, filter(None, [revision.paper_id])).values()
        return all(
            self.scheme.successor_of(tag) for decision in made for tag in decision.categories
        )

    def objection(self, tx: Tx) -> str | None:
        # An export of recent changes alone must not make them look like a large share.
        states = tag_states.of_papers(tx, self.scheme.id, self.uncovered if self.losing else ())
        bearing = self.bearing + sum(
            state.status in RELEASED and bool(state.tags) for state in states.values()
        )
        if not is_bulk(self.losing, bearing):
            return None
        return (
            f"This would withdraw tags from {self.losing:,} of the {bearing:,} records that "
            f'have them in the scheme "{self.scheme.name}", and no reviewer decided that. Check '
            "its categories, its model and its precision target."
        )
