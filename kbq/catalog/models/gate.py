"""Decides whether a challenger may replace the active model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kbq.catalog.models import encoders, scoring
from kbq.catalog.models.documents import without_answers
from kbq.catalog.models.training_data import TrainingData
from kbq.catalog.schemes.scheme import Scheme
from kbq.db import decisions, models, papers
from kbq.db.engine import Database
from kbq.db.models import ModelRow
from kbq.db.papers import read_in_batches
from kbq.errors import counted
from kbq.learning.policy import intervals
from kbq.learning.policy.policies import EQUAL, Policy
from kbq.learning.training import MAX_HELD_OUT, MIN_TO_HOLD_OUT, Trained
from kbq.records import Prediction
from kbq.results.measures import Comparison

_MOST_EXCUSED = 0.25  # the share of held-out papers that may move to new categories unjudged
# How much worse than their earlier labels the held-out papers' present ones may fit.
_MOST_LABEL_LOSS = 0.1


@dataclass(frozen=True)
class Contest:
    """Papers on which both models are judged by fits that never saw their labels."""

    champion: ModelRow
    scheme: Scheme
    answers: dict[int, list[str]]  # the leading labels, by paper
    champion_said: dict[int, Prediction]  # of its held-out papers, and in `judge` of all
    new: frozenset[int]  # those that were labelled, or corrected by a person, since the champion
    known: frozenset[str]  # the live categories that the champion has

    @classmethod
    def of(cls, db: Database, champion: ModelRow, scheme: Scheme, data: TrainingData) -> "Contest":
        with db.read() as tx:
            held_out = models.held_out(tx, champion.id)
            # An imported model has been tried on papers that it never learnt from.
            known = models.papers_of(tx, champion.id) | held_out.keys()
            # The challenger could not be asked about a paper that has been deleted.
            present = papers.ids(tx, papers.with_ids(tx, held_out), papers.in_collection(None))
            held_out = {paper_id: held_out[paper_id] for paper_id in present}
            decided = decisions.latest(tx, scheme.id, held_out)
            categories = frozenset(scheme.successors_of(models.categories_of(tx, champion.id)))
        policy = data.task.policy

        def leading(labels: Sequence[str]) -> list[str]:
            return sorted(scheme.successors_of(policy.leading(labels)))

        if champion.data.subdivisions != scheme.subdivisions:  # its labels were of another kind
            today = {
                data.paper_ids[row]: data.label_ids(row) for row in data.task.labelled.tolist()
            }
            held_out = {key: (today.get(key, []), said) for key, (_, said) in held_out.items()}
        elif champion.data.tagging == EQUAL.name:  # it kept no order, which may count by now
            rows = data.task.labelled.tolist()
            firsts = {data.paper_ids[row]: data.label_ids(row)[0] for row in rows}
            for paper_id, (was, _) in held_out.items():
                if (first := firsts.get(paper_id)) in was:
                    was.insert(0, was.pop(was.index(first)))
        # The labels as they were, so that spoilt ones cannot vouch for themselves.
        answers = {
            paper: successors
            for paper, (was, _) in held_out.items()
            if (successors := leading(was))
        }
        said = {paper_id: held_out[paper_id][1] for paper_id in answers}
        rows = [row for row in data.task.labelled.tolist() if data.paper_ids[row] not in known]
        if len(data.task.labelled) >= MIN_TO_HOLD_OUT:
            # Half of the new labels judge. The rest are learnt, so that their effect is judged.
            rows = rows[::2][-MAX_HELD_OUT:]
        new = {data.paper_ids[row]: leading(data.label_ids(row)) for row in rows}
        for paper_id in decided.keys() & answers.keys():
            chosen = leading(scheme.successors_of(decided[paper_id].categories))
            if chosen and chosen != answers[paper_id]:
                new[paper_id] = chosen
        return cls(champion, scheme, answers | new, said, frozenset(new), categories)

    def rows_in(self, data: TrainingData) -> list[int]:
        return [row for row in data.task.labelled.tolist() if data.paper_ids[row] in self.answers]

    def judge(
        self,
        db: Database,
        data: TrainingData,
        trained: Trained,
        encoder_id: int | None,
        margin: float,
    ) -> Comparison:
        unasked = [paper_id for paper_id in self.answers if paper_id not in self.champion_said]
        for batch in read_in_batches(db, unasked):
            as_new = [without_answers(paper, self.scheme) for paper in batch]
            predicted, _ = scoring.score(db, self.champion, as_new)
            self.champion_said.update(zip((paper.id for paper in batch), predicted, strict=True))
        said = {data.paper_ids[row]: prediction for row, prediction in trained.held_out.items()}
        learnt = {data.paper_ids[row] for row in self.rows_in(data)}
        for batch in read_in_batches(db, [paper for paper in self.answers if paper not in learnt]):
            predicted = trained.tagger.predict(
                encoders.embedded(db, encoder_id, batch, data.summary.read_fields)[0]
            )
            said.update(zip((paper.id for paper in batch), predicted, strict=True))
        verdict = self._verdict(said, margin)
        if self.champion.data.imported and not verdict.papers:
            return self._by_size(data)
        if verdict.passed and (reason := self._labels_got_worse(data, trained)):
            return replace(verdict, passed=False, reason=reason)
        return verdict

    def _by_size(self, data: TrainingData) -> Comparison:
        """To be the more recent says nothing against a model of another library's many labels."""
        own, theirs = data.summary.papers, self.champion.data.papers
        reason = (
            f"there are too few labels to compare it with the imported model {self.champion.id}, "
            f"and it has learnt from {counted(own, 'paper')} against that one's {theirs:,}"
        )
        return Comparison(champion=self.champion.id, papers=0, passed=own >= theirs, reason=reason)

    def _labels_got_worse(self, data: TrainingData, trained: Trained) -> str | None:
        """The judged fit lacks the held-out papers' labels, but the final one learns them."""
        rows = [row for row in self.rows_in(data) if row in trained.held_out]
        changed, lost = 0, 0.0
        for row in rows:
            was, now = (
                self.answers[data.paper_ids[row]],
                sorted(self.scheme.successors_of(self._policy.leading(data.label_ids(row)))),
            )
            if was != now and self.known.issuperset(map(self._main, now)):
                before, after = (
                    self._merit(labels, trained.held_out[row]) for labels in (was, now)
                )
                changed, lost = changed + 1, lost + before - after
        if lost <= max(_MOST_LABEL_LOSS * len(rows), 2 * math.sqrt(changed)):
            return None
        return (
            f"the labels of {changed:,} of the {len(rows):,} held-out papers have changed, and "
            "fit their text much worse than the earlier ones"
        )

    @property
    def _policy(self) -> Policy:
        return self.scheme.policy

    def _verdict(self, said: Mapping[int, Prediction], margin: float) -> Comparison:
        answered = self.answers.keys() & said.keys()
        old = answered - self.new
        # An old label cannot tell whether a category that has been added since fits better.
        firsts = {paper_id: self._first(said[paper_id]) for paper_id in old}
        moved = sorted(
            key for key, tag in firsts.items() if tag and self._main(tag) not in self.known
        )
        old -= set(moved[: int(_MOST_EXCUSED * len(old))])
        judged = old | (answered & self.new)
        if not judged:
            reason = "there are too few labels to compare the two, and it is the more recent"
            return Comparison(champion=self.champion.id, papers=0, passed=True, reason=reason)
        overall = self._compared(judged, said, margin, "held-out papers")
        # Wrong labels that are consistent would vouch for themselves, so the old ones have a veto.
        veto = self._compared(old, said, margin, "papers with earlier labels") if old else overall
        decisive = veto if overall.passed and not veto.passed else overall
        return replace(decisive, newly_labelled=len(judged - old))

    def _compared(
        self, judged: set[int], said: Mapping[int, Prediction], margin: float, noun: str
    ) -> Comparison:
        old, new = (
            [
                self._merit(self.answers[paper_id], predictions[paper_id])
                for paper_id in sorted(judged)
            ]
            for predictions in (self.champion_said, said)
        )
        before, after = sum(old) / len(judged), sum(new) / len(judged)
        # On few papers, chance alone moves the difference by about this standard error.
        margin = max(margin, math.dist(old, new) / len(judged))
        passed = (sum(old) - sum(new)) / len(judged) <= margin
        return Comparison(
            champion=self.champion.id,
            papers=len(judged),
            measure=self._policy.measure_name,
            champion_accuracy=before,
            challenger_accuracy=after,
            interval=intervals.of_difference(old, new),
            margin=margin,
            passed=passed,
            reason=f"its {self._policy.measure_name} is {after:.1%} against model "
            f"{self.champion.id}'s {before:.1%} on {len(judged):,} {noun}, "
            f"{'not ' if passed else ''}worse by more than the margin of {100 * margin:.1f} points",
        )

    def _main(self, tag: str) -> str:
        return self.scheme.split(tag)[0]

    def _merit(self, labels: Sequence[str], prediction: Prediction) -> float:
        return self._policy.measure(labels, self.scheme.bring_up_to_date(prediction).ranking)

    def _first(self, prediction: Prediction) -> str | None:
        return next(
            (
                suggestion.category
                for suggestion in self.scheme.bring_up_to_date(prediction).ranking
            ),
            None,
        )
