"""Turns predictions, thresholds, the scheme and decisions into tags, and records their changes."""

import threading
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import orjson

from kbq.catalog.models import registry
from kbq.catalog.papers.texts import fields_of
from kbq.catalog.schemes.scheme import Scheme, choose_among, scheme_by_id
from kbq.catalog.tagging import decided_tags
from kbq.db import (
    decisions,
    labels,
    models,
    papers,
    predictions,
    schemes,
    stamps,
    tag_states,
    written_tags,
)
from kbq.db.decisions import Decision
from kbq.db.engine import Tx, from_lines, now, to_lines
from kbq.db.models import ModelRow
from kbq.db.papers import Condition, Paper
from kbq.db.tag_states import TagState
from kbq.db.written_tags import Fate
from kbq.languages import name_of
from kbq.learning.policy.policies import POLICIES, Policy
from kbq.records import RELEASED, Prediction, Suggestion, Verdict, ids_in, match_key
from kbq.results.measures import UNKNOWN_LANGUAGE, Target, Thresholds, fields_in_words

DELETED = Verdict("abstained", [], [], "the record was deleted at its source")


class Correction(NamedTuple):
    """What became of a paper's tags in the catalogue, since any reviewer last saw it."""

    removed: list[str]
    missing: list[str]
    left: list[str]


def corrections_of(
    tx: Tx, scheme: Scheme, paper_ids: Iterable[int] | None, decided: Mapping[int, Decision]
) -> dict[int, Correction]:
    """Returns them by row id, for those papers that have one."""
    corrected, found = written_tags.corrected(tx, scheme.id, paper_ids), {}
    written = written_tags.of_papers(tx, scheme.id, corrected) if corrected else {}
    for paper_id, tags in written.items():
        reviewed = decided[paper_id].id if paper_id in decided else 0
        removed, missing, left = (
            scheme.successors_of(
                tag.category
                for tag in tags
                if tag.fate == fate and (fate == Fate.SEEN or tag.after_decision >= reviewed)
            )
            for fate in (Fate.REMOVED, Fate.MISSING, Fate.SEEN)
        )
        if removed or missing:
            found[paper_id] = Correction(removed, missing, left)
    return found


@dataclass(frozen=True)
class _NeverAutomatic:
    """Unless it is marked, a category is automatic once the model has had papers for it.

    A whole heading counts as its main heading.
    """

    scheme: Scheme
    marks: Mapping[str, bool]
    sizes: Mapping[str, int]  # training papers, by the model's ids

    def __contains__(self, category_id: object) -> bool:
        tags = str(category_id), self.scheme.split(str(category_id))[0]
        for tag in tags:
            if tag in self.marks:
                return not self.marks[tag]
        return not any(map(self.sizes.get, tags)) and self._successors_of_taught.isdisjoint(tags)

    @cached_property
    def _successors_of_taught(self) -> frozenset[str]:
        return frozenset(
            self.scheme.successors_of(
                category_id for category_id, papers in self.sizes.items() if papers
            )
        )


@dataclass(frozen=True)
class Judge:
    scheme: Scheme
    model: ModelRow | None
    marks: dict[str, bool]

    @classmethod
    def of(cls, tx: Tx, scheme: Scheme, model: ModelRow | None = None) -> "Judge":
        """Returns a judge for this model or, without one, for the scheme's active one if any."""
        marks = schemes.marks(tx, scheme.id)
        successors = scheme.successors_of(
            category_id for category_id, automatic in marks.items() if not automatic
        )
        return cls(
            scheme, model or models.active(tx, scheme.id), dict.fromkeys(successors, False) | marks
        )

    @classmethod
    def for_model(cls, tx: Tx, model: ModelRow) -> "Judge":
        return cls.of(tx, scheme_by_id(tx, model.scheme_id), model)

    @property
    def judged(self) -> Condition:
        """Selects the papers that the model has classified, or a reviewer has decided on."""
        decided = decisions.decided(self.scheme.id)
        return predictions.scored(self.model.id) | decided if self.model else decided

    @cached_property
    def never_automatic(self) -> Container[str]:
        sizes = self.model.data.per_category if self.model else {}
        return _NeverAutomatic(self.scheme, self.marks, sizes)

    @property
    def policy(self) -> Policy:
        """The model's own, which its scores follow until it is trained again."""
        return POLICIES[self.model.data.tagging] if self.model else self.scheme.policy

    def verdicts(
        self, tx: Tx, page: Sequence[Paper], predicted: Mapping[int, Prediction] | None = None
    ) -> dict[int, Verdict]:
        """Returns verdicts by row id, for the papers of which a model or a person has spoken.

        `predicted` stands in for the stored predictions.
        """
        scheme, paper_ids = self.scheme, [paper.id for paper in page]
        if predicted is None:
            predicted = predictions.current(tx, self.model.id, page) if self.model else {}
        if scheme.subdivisions:
            scheme.fetch(tag for said in predicted.values() for tag in ids_in(said.ranking))
        decided = decisions.latest(tx, scheme.id, paper_ids)
        corrections = corrections_of(tx, scheme, paper_ids, decided)
        chosen = decided_tags.of_papers(scheme, decided, page)
        catalogued = labels.catalogued_among(tx, scheme.id, paper_ids)
        given = scheme.labels_of(tx, catalogued) if catalogued else {}
        verdicts = {}
        for paper in page:
            prediction, correction = predicted.get(paper.id), corrections.get(paper.id)
            if paper.deleted:
                verdicts[paper.id] = DELETED
            elif paper.id in decided:
                decision, tags = decided[paper.id], chosen[paper.id]
                verdicts[paper.id] = self._decided(decision, tags, prediction, correction)
            elif paper.id in catalogued:
                tags, ranking = given.get(paper.id, []), self._ranking(prediction)
                verdicts[paper.id] = Verdict("catalogued", tags, ranking, settled=True)
            elif correction:
                verdicts[paper.id] = self._corrected(correction, prediction)
            elif prediction:
                verdicts[paper.id] = self.verdict(prediction, paper)
        return verdicts

    def verdict(self, prediction: Prediction, paper: Paper) -> Verdict:
        """The model's own, as for a new record."""
        if not (self.model and self.model.target):
            return self.verdict_for(prediction, None, "")
        return self.verdict_for(prediction, paper.language, self.fields_of(paper))

    def fields_of(self, paper: Paper) -> str:
        data = self.model.data if self.model else None
        return fields_of(paper, data.read_fields, data.usual_details) if data else ""

    def verdict_for(self, prediction: Prediction, language: str | None, fields: str) -> Verdict:
        """Judges a paper in this language, of which the model has read these fields."""
        if prediction.abstention or not prediction.ranking:
            return Verdict("abstained", [], [], prediction.abstention)
        current = self.scheme.bring_up_to_date(prediction)
        target = self.model.target if self.model else None
        offered = self.offered(current) if target else current
        reason = self.objection(prediction, offered)
        if target and not reason:
            if own := target.for_fields(fields):
                if tags := self.sure_tags(offered, own, language):
                    return Verdict("automatic", tags, current.ranking)
                if tags := self._broader(offered, own, language):
                    return Verdict("automatic", tags, current.ranking, broader=True)
            reason = _doubt(current, target, language, fields)
        return Verdict("review" if reason else "automatic", current.tags, current.ranking, reason)

    def _ranking(self, prediction: Prediction | None) -> list[Suggestion]:
        return self.scheme.bring_up_to_date(prediction).ranking if prediction else []

    def _decided(
        self, made: Decision, tags: list[str], said: Prediction | None, since: Correction | None
    ) -> Verdict:
        removed, missing, _ = since or Correction([], [], [])
        tags = [tag for tag in tags if tag not in removed]
        ranking = self._ranking(said)
        if lacking := [tag for tag in tags if tag in missing]:
            return Verdict("review", tags, ranking, self._missing(lacking[0]), settled=True)
        reason = self.scheme.reopens(made.categories)
        return Verdict("review" if reason else "confirmed", tags, ranking, reason)

    def _corrected(self, correction: Correction, prediction: Prediction | None) -> Verdict:
        """The record keeps what it has, and gets nothing more but by review."""
        removed, missing, left = correction
        ranking = self._ranking(prediction)
        if missing:
            return Verdict(
                "review", left + missing, ranking, self._missing(missing[0]), settled=True
            )
        if left:
            return Verdict("automatic", left, ranking, settled=True)
        others = [tag for tag in ids_in(ranking) if tag not in removed]
        reason = f"a cataloguer has removed {self.scheme.in_words(*removed)} from its record"
        return Verdict("review", others[:1], ranking, reason, settled=True)

    def offered(self, current: Prediction, own_labels: Collection[str] = ()) -> Prediction:
        """Under a target, a further tag without training papers stays a suggestion."""
        dropped = [tag for tag in current.tags[1:] if self.is_untaught(tag, own_labels)]
        if not dropped:
            return current
        return Prediction(current.ranking, [tag for tag in current.tags if tag not in dropped])

    def is_untaught(self, tag: str, own_labels: Collection[str] = ()) -> bool:
        """A held-out paper's own labels do not count, since a new paper brings none.

        If they did, such a tag would be held back only where it is wrong, and flatter the promise.
        """
        if self._is_marked(tag) or not self.model:
            return False
        main = self.scheme.split(tag)[0]
        is_own = any(self.scheme.split(label)[0] == main for label in own_labels)
        data = self.model.data  # an imported model never learnt from the paper
        alone = is_own and not data.imported and data.per_category.get(main) == 1
        return alone or tag in self.never_automatic

    def _is_marked(self, tag: str) -> bool:
        return tag in self.marks or self.scheme.split(tag)[0] in self.marks

    def sure_tags(self, current: Prediction, target: Thresholds, language: str | None) -> list[str]:
        """Returns the tags that keep the promise. The other candidates stay suggestions."""
        if (threshold := target.threshold_for(language)) is None:
            return []
        highest_thresholds = self.policy.highest_thresholds(current, target)
        tags = [tag for tag, score in highest_thresholds.items() if score >= threshold]
        return tags and tags + self.policy.further_tags(current, target)

    def broader_tags(
        self, current: Prediction, target: Thresholds, own_labels: Collection[str] = ()
    ) -> list[tuple[str, float]]:
        """Returns the likely main headings, or the nearest likely class, with their chances."""
        # The target is a mean, so the last tags that pass may be wrong about twice as often.
        least = 2 * target.precision - 1
        if mains := self.policy.leading(self.scheme.main_headings(current.ranking)):
            likely = ((main.category, main.score) for main in mains if main.score >= least)
            found = [main for main in likely if not self.is_untaught(main[0], own_labels)]
        elif self.scheme.subdivisions:
            found = []
        else:
            found = list(filter(None, [_broader_class(self.scheme, self.policy, current, least)]))
        return [(tag, chance) for tag, chance in found if self.marks.get(tag, True)]

    def _broader(self, current: Prediction, target: Thresholds, language: str | None) -> list[str]:
        threshold = (target.broader or {}).get(language or UNKNOWN_LANGUAGE)
        if threshold is None or not self.scheme.broader:
            return []
        return [tag for tag, chance in self.broader_tags(current, target) if chance >= threshold]

    def objection(self, stored: Prediction, current: Prediction) -> str | None:
        """What keeps a prediction from being automatic, whatever its score."""
        if current is not stored:
            if split := self.scheme.split_among(stored.tags):
                return split
            if self.scheme.successor_of(stored.tags[0]) is None:
                return f"{self.scheme.in_words(stored.tags[0])} was retired"
            if not self.scheme.may_suggest(stored.tags[0]):
                heading = self.scheme.in_words(*self.scheme.successors_of(stored.tags[:1]))
                return f"{heading} is a grouping heading"
            if current.tags[0] != current.ranking[0].category:
                return "merged categories now outrank its tags"
        for tag in current.tags:
            if tag in self.never_automatic:
                if self._is_marked(tag):
                    return f"{self.scheme.in_words(tag)} is marked never automatic"
                return f"{self.scheme.in_words(tag)} has no training papers"
        return None

    def _missing(self, tag: str) -> str:
        name = self.scheme.in_words(tag)
        return f"{name} is not in its record, and a cataloguer may have removed it"


def _doubt(current: Prediction, overall: Target, language: str | None, fields: str) -> str:
    if overall.outcome == "outdated":
        return "the model has to be retrained before it can promise the precision target"
    if overall.threshold is None:
        return "the model cannot promise the precision target"
    if (target := overall.for_fields(fields)) is None or target.threshold is None:
        return f"the model cannot promise the precision target for {fields_in_words(fields)}"
    if (threshold := target.threshold_for(language)) is None:
        where = name_of(language) if language else "an unknown language"
        return f"the model cannot promise the precision target in {where}"
    if current.ranking[0].score < threshold:
        return "the score is below the threshold"
    return "the sure tags are expected to cover too few of its subjects"


class Judges:
    """Each scheme's judge, until something that it was made of changes.

    A thesaurus's model takes longer to read from its row than to suggest with.
    """

    def __init__(self) -> None:
        self._kept: dict[int, tuple[object, Judge]] = {}
        self._lock = threading.Lock()

    def every(self, tx: Tx) -> list[Judge]:
        return [self._of(tx, *stamped) for stamped in schemes.with_stamps(tx).items()]

    def of(self, tx: Tx, scheme_name: str | None) -> Judge:
        stamped = schemes.with_stamps(tx)
        row = choose_among(stamped, scheme_name)
        return self._of(tx, row, stamped[row])

    def _of(self, tx: Tx, row: schemes.SchemeRow, its_stamp: object) -> Judge:
        stamp = row, its_stamp
        with self._lock:
            if row.id not in self._kept or self._kept[row.id][0] != stamp:
                self._kept[row.id] = stamp, Judge.of(tx, Scheme.read(tx, row))
            return self._kept[row.id][1]

    def choose(
        self, tx: Tx, scheme_name: str | None, model_id: int | None
    ) -> tuple[Judge, ModelRow]:
        if model_id is None:
            judge = self.of(tx, scheme_name)
            if judge.model:
                return judge, judge.model
        model = registry.choose(tx, scheme_name, model_id)
        return Judge.for_model(tx, model), model


def _broader_class(
    scheme: Scheme, policy: Policy, prediction: Prediction, least: float
) -> tuple[str, float] | None:
    """Returns the nearest class above the first tag that is this probable, and its probability."""
    branches = [
        (suggested.score, with_ancestors(scheme, [suggested.category]))
        for suggested in prediction.ranking
    ]
    for ancestor in scheme.ancestors(prediction.ranking[0].category):
        probability = policy.chance_of_any(score for score, above in branches if ancestor in above)
        if probability >= least and not scheme.category(ancestor).grouping:
            return ancestor, round(probability, 4)
    return None


def right_if_broader(scheme: Scheme, labels: Iterable[str]) -> set[str]:
    """Returns the main headings of these labels or, without subdivisions, the classes above."""
    if scheme.subdivisions:
        return {scheme.split(label)[0] for label in labels}
    return with_ancestors(scheme, labels)


def with_ancestors(scheme: Scheme, category_ids: Iterable[str]) -> set[str]:
    return {above for key in category_ids for above in (key, *scheme.ancestors(key))}


def record_changes(tx: Tx, scheme_id: int, verdicts: Mapping[int, Verdict]) -> None:
    before, stamp = tag_states.of_papers(tx, scheme_id, verdicts), 0
    changed = []
    for paper_id, verdict in verdicts.items():
        old, tags = before.get(paper_id), to_lines(verdict.tags)
        if old is None or (old.status, old.tags) != (verdict.status, tags):
            stamp = stamp or stamps.issue(tx, now(tx))
            withdrawn = _withdrawn(old, verdict, stamp) if old else ""
            changed.append(TagState(scheme_id, paper_id, stamp, verdict.status, tags, withdrawn))
    tag_states.store(tx, changed)


def record_all_changes(tx: Tx, scheme: Scheme) -> None:
    """A paper that the active model has yet to classify keeps the state that it had."""
    judge = Judge.of(tx, scheme)
    for page in papers.pages(tx, judge.judged):
        record_changes(tx, scheme.id, judge.verdicts(tx, page))


def withdrawals(state: TagState) -> dict[str, int]:
    """When each tag was taken back."""
    return dict(orjson.loads(state.withdrawn or "{}"))


def _withdrawn(old: TagState, new: Verdict, stamp: int) -> str:
    is_undone = (old.status, new.status) == ("confirmed", "catalogued")
    were = from_lines(old.tags) if is_undone or (old.status in RELEASED and not new.settled) else []
    are = list(map(match_key, new.tags)) if is_undone or new.status in RELEASED else []
    taken = withdrawals(old) | dict.fromkeys(were, stamp)
    still = {tag: when for tag, when in taken.items() if match_key(tag) not in are}
    return orjson.dumps(still).decode() if still else ""
