"""Which papers wait for a person, and in what order."""

import random
from dataclasses import dataclass

from kbq.catalog.papers.search import with_status
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, labels, papers, predictions
from kbq.db.engine import Tx
from kbq.db.models import learnt_from
from kbq.db.papers import Condition
from kbq.learning.policy.review_order import most_useful_first

WAITING_PER_AUDIT = 10
LEAST_AUDIT = 5
CANDIDATES = 20_000  # a larger backlog is sampled


@dataclass(frozen=True)
class Backlog:
    """Those of some papers that a person should see, under the active model."""

    judge: Judge
    members: Condition

    @property
    def waiting(self) -> Condition:
        return self.members & (with_status(self.judge, "review") | self._without_a_clue)

    @property
    def auditable(self) -> Condition:
        """The model has seen the answers of the papers that it learnt from."""
        return self.members & with_status(self.judge, "automatic") & ~learnt_from(self._model_id)

    def in_order(self, tx: Tx, limit: int | None, chance: random.Random) -> list[int]:
        """At least `limit` papers, if as many wait.

        Reopened decisions come first, and papers that have a label from their file last.
        """
        scheme = self.judge.scheme
        in_review, decided = with_status(self.judge, "review"), decisions.decided(scheme.id)
        labelled = labels.labelled(scheme.id)
        groups = (
            in_review & decided,
            in_review & ~decided & ~labelled,
            self._without_a_clue,
            in_review & ~decided & labelled,
        )
        chosen: list[int] = []
        for group in groups:
            if limit is None or len(chosen) < limit:
                some = _sample(tx, self.members & group, limit and max(limit, CANDIDATES), chance)
                predicted = predictions.of_papers(tx, self._model_id, some)
                rankings = [
                    scheme.bring_up_to_date(predicted[one]).ranking if one in predicted else []
                    for one in some
                ]
                order = most_useful_first(rankings, self.judge.policy, chance.getrandbits(32))
                chosen += [some[at] for at in order]
        return chosen

    def drawn_for_audit(self, tx: Tx, size: int, chance: random.Random) -> list[int]:
        return _sample(tx, self.auditable, size, chance) if size else []

    @property
    def _without_a_clue(self) -> Condition:
        return with_status(self.judge, "abstained") & ~labels.labelled(self.judge.scheme.id)

    @property
    def _model_id(self) -> int:
        return self.judge.model.id if self.judge.model else 0


def _sample(tx: Tx, among: Condition, size: int | None, chance: random.Random) -> list[int]:
    paper_ids = papers.ids(tx, among)
    return chance.sample(paper_ids, len(paper_ids) if size is None else min(size, len(paper_ids)))
