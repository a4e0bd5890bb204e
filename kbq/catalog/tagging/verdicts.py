"""Where a prediction, a threshold, the scheme and a decision become a paper's tags."""

from collections.abc import Collection, Container, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from kbq.catalog.papers.texts import Text, language_of
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.tagging import broader
from kbq.db import decisions, models, predictions, schemes
from kbq.db.decisions import Decision
from kbq.db.engine import Tx
from kbq.db.models import ModelRow
from kbq.db.papers import Paper
from kbq.learning.policy.policies import POLICIES, PRIMARY, Policy
from kbq.records import Prediction, Verdict
from kbq.results.measures import UNKNOWN_LANGUAGE, Target

DELETED = Verdict("abstained", [], [], "the record was deleted at its source")


@dataclass(frozen=True)
class _NeverAutomatic:
    """Unless it is marked, a category is automatic once the model has had papers for it."""

    scheme: Scheme
    marks: Mapping[str, bool]
    sizes: Mapping[str, int]  # training papers, by the model's ids

    def __contains__(self, category_id: object) -> bool:
        if category_id in self.marks:
            return not self.marks[str(category_id)]
        return not self.sizes.get(str(category_id)) and category_id not in self._heirs_of_taught

    @cached_property
    def _heirs_of_taught(self) -> frozenset[str]:
        return frozenset(self.scheme.heirs_of(one for one, papers in self.sizes.items() if papers))


@dataclass(frozen=True)
class Judge:
    scheme: Scheme
    model: ModelRow | None
    marks: dict[str, bool]

    @classmethod
    def of(cls, tx: Tx, scheme: Scheme, model: ModelRow | None = None) -> "Judge":
        """Without a model, for the scheme's active one if it has any."""
        marks = schemes.marks(tx, scheme.id)
        heirs = scheme.heirs_of(one for one, automatic in marks.items() if not automatic)
        return cls(
            scheme, model or models.active(tx, scheme.id), dict.fromkeys(heirs, False) | marks
        )

    @cached_property
    def never_automatic(self) -> Container[str]:
        sizes = self.model.data.per_category if self.model else {}
        return _NeverAutomatic(self.scheme, self.marks, sizes)

    @property
    def policy(self) -> Policy:
        """The model's own, which its scores follow until it is trained again."""
        return POLICIES[
            (self.model.data.tagging or PRIMARY.name) if self.model else self.scheme.tagging
        ]

    def verdicts(self, tx: Tx, page: Sequence[Paper]) -> dict[int, Verdict]:
        """By row id. Papers that are neither classified nor decided are left out."""
        predicted = predictions.current(tx, self.model.id, page) if self.model else {}
        decided = decisions.latest(tx, self.scheme.id, [paper.id for paper in page])
        return {
            paper.id: DELETED
            if paper.deleted
            else self.verdict(predicted.get(paper.id), decided.get(paper.id), paper)
            for paper in page
            if paper.id in predicted or paper.id in decided or paper.deleted
        }

    def verdict(
        self,
        prediction: Prediction | None,
        decision: Decision | None = None,
        paper: Paper | Text | None = None,
    ) -> Verdict:
        prediction = prediction or Prediction([], [])
        current = self.scheme.bring_up_to_date(prediction)
        if decision:
            reason = self.scheme.reopens(decision.categories)
            tags = self.scheme.heirs_of(decision.categories)
            return Verdict("review" if reason else "confirmed", tags, current.ranking, reason)
        if prediction.abstention:
            return Verdict("abstained", [], [], prediction.abstention)
        target = self.model.target if self.model else None
        offered = self.offered(current) if target else current
        reason = self.objection(prediction, offered)
        if target and not reason:
            language = (
                language_of(paper) if paper and (target.languages or target.broader) else None
            )
            tags = self.sure_tags(offered, target, language) or self._broader(
                offered, target, language
            )
            if tags:
                return Verdict("automatic", tags, current.ranking)
            reason = _doubt(current, target, language)
        return Verdict("review" if reason else "automatic", current.tags, current.ranking, reason)

    def offered(self, current: Prediction, own_labels: Collection[str] = ()) -> Prediction:
        """Under a target, a further tag without training papers stays a suggestion."""
        dropped = [tag for tag in current.tags[1:] if self.is_untaught(tag, own_labels)]
        if not dropped:
            return current
        return Prediction(current.ranking, [tag for tag in current.tags if tag not in dropped])

    def is_untaught(self, tag: str, own_labels: Collection[str] = ()) -> bool:
        """A held-out paper's own labels do not count, since a new paper brings none.

        If they did, such a tag would be held back only where it is wrong, and flatter the promise.
        Models of format 1 do without this rule.
        """
        if tag in self.marks or not (self.model and self.model.data.tagging):
            return False
        alone = tag in own_labels and self.model.data.per_category.get(tag) == 1
        return alone or tag in self.never_automatic

    def sure_tags(self, current: Prediction, target: Target, language: str | None) -> list[str]:
        """Those that keep the promise. The other candidates stay suggestions."""
        if (threshold := target.threshold_for(language)) is None:
            return []
        standings = self.policy.standings(current, target)
        tags = [tag for tag, score in standings.items() if score >= threshold]
        return tags and tags + self.policy.further(current, target)

    def broader_class(self, current: Prediction, target: Target) -> tuple[str, float] | None:
        # The target is a mean, so the last tags that pass may be wrong about twice as often.
        found = broader.proposal(self.scheme, self.policy, current, 2 * target.precision - 1)
        return found if found and self.marks.get(found[0], True) else None

    def _broader(self, current: Prediction, target: Target, language: str | None) -> list[str]:
        threshold = (target.broader or {}).get(language or UNKNOWN_LANGUAGE)
        if threshold is None or not self.scheme.broader:
            return []
        found = self.broader_class(current, target)
        return [found[0]] if found and found[1] >= threshold else []

    def objection(self, stored: Prediction, current: Prediction) -> str | None:
        """What keeps a prediction from being automatic, whatever its score."""
        if current is not stored:
            if split := self.scheme.split_among(stored.tags):
                return split
            if self.scheme.heir_of(stored.tags[0]) is None:
                return f"{stored.tags[0]} was retired"
            if not self.scheme.may_suggest(stored.tags[0]):
                return f"{self.scheme.heir_of(stored.tags[0])} is a grouping heading"
            if current.tags[0] != current.ranking[0].category:
                return "merged categories now outrank its tags"
        for tag in current.tags:
            if tag in self.never_automatic:
                why = "is marked never automatic" if tag in self.marks else "has no training papers"
                return f"{tag} {why}"
        return None


def _doubt(current: Prediction, target: Target, language: str | None) -> str:
    if target.threshold is None:
        return "the model cannot promise the precision target"
    if (threshold := target.threshold_for(language)) is None:
        where = f"the language {language}" if language else "an unknown language"
        return f"the model cannot promise the precision target in {where}"
    if current.ranking[0].score < threshold:
        return "the score is below the threshold"
    return "the sure tags are expected to cover too few of its subjects"
