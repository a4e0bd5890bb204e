"""Records what a person has decided about a paper, whichever way the decision came."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field

from kbq.catalog.papers import labelling
from kbq.catalog.review.refs import Ref, digests
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.catalog.tagging import tag_history
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import decisions, models, predictions
from kbq.db.engine import Tx, lock_catalog
from kbq.db.papers import Paper
from kbq.errors import BadInputError, ConflictError
from kbq.results.review import Decided


class StaleError(ConflictError):
    """The paper or the scheme has changed since the reviewer saw it."""


@dataclass
class Review:
    """The decisions of one transaction. `reviewing` makes one."""

    tx: Tx
    judge: Judge
    decided: dict[int, Paper] = field(default_factory=dict)

    def decide(
        self,
        paper: Paper,
        tags: Sequence[str],
        *,
        reviewer: str,
        overrule: bool = False,
        ref: Ref | None = None,
        suggested: Sequence[str] | None = None,
    ) -> Decided:
        """`tags` are category ids, the primary first, and may be none.

        `ref` tells what the reviewer saw. An earlier decision stands unless they saw it, a change
        of the scheme has reopened it, or `overrule` is set.
        """
        scheme = self.judge.scheme
        for tag in tags:
            if scheme.heir_of(tag) is None:
                raise StaleError(f"{tag} has been retired or split. Name another category.")
        chosen = scheme.heirs_of(tags)
        last = decisions.latest(self.tx, scheme.id, [paper.id]).get(paper.id)
        is_open = last is None or bool(scheme.reopens(last.categories))
        if last and scheme.heirs_of(last.categories) == chosen and not is_open:
            return Decided(paper=paper.external_id, categories=chosen, recorded=False)
        if paper.deleted or (ref and ref.text != digests(paper)[1]):
            raise StaleError(
                f"{paper.external_id} has changed since the sheet was made. Review it again."
            )
        if last and not (overrule or (ref.decision_id == last.id if ref else is_open)):
            raise ConflictError(
                f"conflict on {paper.external_id}: {last.decided_by} has decided "
                f"{'|'.join(last.categories) or 'none'}. That stands, unless you use `overrule=`."
            )
        model = models.get(self.tx, ref.model_id) if ref else self.judge.model
        shown = self.suggested_for(paper, ref) if suggested is None else suggested
        decision = {
            "paper_id": paper.id,
            "categories": chosen,
            "suggested": scheme.heirs_of(shown),
            "model_id": model and model.id,
            "audit": bool(ref and ref.audit),
            "decided_by": reviewer,
        }
        decisions.add(self.tx, scheme.id, [decision])
        self.decided[paper.id] = paper
        return Decided(paper=paper.external_id, categories=chosen, recorded=True)

    def is_about(self, ref: Ref, paper: Paper) -> bool:
        """False for a ref of another paper or library. One of another scheme is refused."""
        if (ref.paper_id, ref.identity) != (paper.id, digests(paper)[0]):
            return False
        model = models.get(self.tx, ref.model_id)
        if model and model.scheme_id != self.judge.scheme.id:
            raise BadInputError("the row is from a sheet of another scheme. Check `scheme=`.")
        return True

    def suggested_for(self, paper: Paper, ref: Ref | None) -> list[str]:
        """What was suggested when the ref was made. Without one, by the active model."""
        for decision in decisions.history(self.tx, self.judge.scheme.id, [paper.id]):
            if ref and decision.id == ref.decision_id:
                return self.judge.scheme.heirs_of(decision.categories)
        model_id = ref.model_id if ref else self.judge.model.id if self.judge.model else 0
        stored = predictions.current(self.tx, model_id, [paper]).get(paper.id)
        return stored.tags if stored else []


@contextmanager
def reviewing(tx: Tx, scheme_name: str | None) -> Iterator[Review]:
    """At the end, the labels and tags of all decided papers follow in one go."""
    lock_catalog(tx)
    review = Review(tx, Judge.of(tx, choose_scheme(tx, scheme_name)))
    yield review
    scheme, decided = review.judge.scheme, list(review.decided.values())
    labelling.relabel(tx, scheme, decided)
    tag_history.record_changes(tx, scheme.id, review.judge.verdicts(tx, decided))
