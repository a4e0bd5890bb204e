"""Measures a model against the labels of stored papers."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from kbq.catalog.models import registry, scoring
from kbq.catalog.papers import collections
from kbq.catalog.papers.texts import language_of
from kbq.catalog.schemes.scheme import Scheme, scheme_by_id
from kbq.catalog.tagging import broader
from kbq.catalog.tagging.verdicts import Judge
from kbq.db import labels, papers, predictions
from kbq.db.engine import Database, Tx
from kbq.db.models import ModelRow, learnt_from
from kbq.db.papers import Condition, Paper
from kbq.errors import ConflictError, counted
from kbq.learning.policy.metrics import Tally
from kbq.learning.policy.policies import POLICIES, Policy
from kbq.learning.policy.ranking_measures import RankingTally
from kbq.records import Prediction, Verdict
from kbq.results.measures import (
    UNKNOWN_LANGUAGE,
    AutomaticTags,
    Evaluation,
    LanguageScores,
    LevelAccuracy,
)


def evaluate(
    db: Database, scheme_name: str | None, model_id: int | None, collection: str | None
) -> Evaluation:
    with db.read() as tx:
        model = registry.choose(tx, scheme_name, model_id)
        scheme = scheme_by_id(tx, model.scheme_id)
        judge, policy = Judge.of(tx, scheme, model), POLICIES[scheme.tagging]
        wanted = (collections.require_papers(tx, collection), labels.labelled(scheme.id))
        trained_on = papers.count(tx, *wanted, learnt_from(model.id))
        tally, levels, automatic = (
            Tally(policy),
            _Levels(scheme, policy),
            _Automatic(scheme, policy),
        )
        languages = defaultdict[str, tuple[RankingTally, _Automatic]](
            lambda: (RankingTally(), _Automatic(scheme, policy))
        )
        for paper, truth, said in predicted_with_labels(db, tx, scheme, model, *wanted):
            current, verdict = scheme.bring_up_to_date(said), judge.verdict(said, paper=paper)
            tally.add(truth, current)
            levels.add(truth, current)
            automatic.add(truth, current, verdict)
            ranked, own = languages[language_of(paper) or UNKNOWN_LANGUAGE]
            ranked.add(truth, [one.category for one in current.ranking])
            own.add(truth, current, verdict)
    if not tally.papers:
        raise ConflictError(
            f"No paper in {collections.phrase(collection)} has labels to compare with. "
            "Ingest papers that have a `categories` field."
        )
    warning = (
        f"The model learnt from {trained_on:,} of these {counted(tally.papers, 'paper')}, which "
        f"flatters it. Use another `collection=`, or see `kbq models show {model.id}`."
    )
    measures = tally.report(model.data.per_category)
    return Evaluation(
        model=model.id,
        collection=collection,
        tagging=policy.name,
        **vars(measures),
        names={one: scheme.category(one).name for one in measures.per_category},
        automatic=automatic.report(),
        by_language={
            language: LanguageScores(papers=one.papers, **vars(one.means()), automatic=own.report())
            for language, (one, own) in sorted(languages.items(), key=lambda i: -i[1][0].papers)
        },
        by_level=levels.report(),
        trained_on=trained_on,
        warnings=[warning] if trained_on else [],
    )


def predicted_with_labels(
    db: Database, tx: Tx, scheme: Scheme, model: ModelRow, *wanted: Condition
) -> Iterator[tuple[Paper, list[str], Prediction]]:
    """Papers that the model has not classified are scored in memory."""
    for page in papers.pages(tx, *wanted):
        predicted = predictions.current(tx, model.id, page)
        lacking = [paper for paper in page if paper.id not in predicted]
        scored, _ = scoring.score(db, model, lacking)
        predicted.update(zip((paper.id for paper in lacking), scored, strict=True))
        rows = labels.of_papers(tx, scheme.id, predicted)
        for paper in (paper for paper in page if paper.id in rows):
            yield paper, [scheme.by_row[row].id for row in rows[paper.id]], predicted[paper.id]


@dataclass
class _Automatic:
    scheme: Scheme
    policy: Policy
    counts: Counter[str] = field(default_factory=Counter)
    leading: Counter[bool] = field(default_factory=Counter)
    further: Counter[bool] = field(default_factory=Counter)

    def add(self, truth: Sequence[str], said: Prediction, verdict: Verdict) -> None:
        self.counts.update(papers=1, subjects=len(truth))
        if verdict.status != "automatic":
            return
        leading, right = self.policy.leading(verdict.tags), set(self.policy.leading(truth))
        if is_broader := verdict.tags[0] != said.tags[0]:
            right = broader.with_ancestors(self.scheme, right)
        self.leading.update(tag in right for tag in leading)
        self.further.update(tag in truth for tag in verdict.tags[len(leading) :])
        found = sum(tag in truth for tag in verdict.tags)
        self.counts.update(automatic=1, broader=is_broader, found=found)

    def report(self) -> AutomaticTags:
        leading, further = self.leading, self.further
        return AutomaticTags(
            share=self.counts["automatic"] / self.counts["papers"],
            precision=leading[True] / leading.total() if leading else None,
            further_tags_precision=further[True] / further.total() if further else None,
            tags=leading.total() + further.total(),
            recall=self.counts["found"] / self.counts["subjects"],
            broader=self.counts["broader"],
        )


@dataclass
class _Levels:
    """Whether the first tag is in the right branch, at each depth that a paper's labels reach."""

    scheme: Scheme
    policy: Policy
    outcomes: defaultdict[int, Counter[bool]] = field(default_factory=lambda: defaultdict(Counter))
    depths: dict[str, int] = field(default_factory=dict)

    def add(self, truth: Sequence[str], said: Prediction) -> None:
        right = broader.with_ancestors(self.scheme, self.policy.leading(truth))
        shared = right & broader.with_ancestors(self.scheme, said.tags[:1])
        reached = set(map(self._depth, shared))
        for depth in set(map(self._depth, right)):
            self.outcomes[depth][depth in reached] += 1

    def report(self) -> list[LevelAccuracy]:
        levels = [
            LevelAccuracy(level=depth, papers=one.total(), accuracy=one[True] / one.total())
            for depth, one in sorted(self.outcomes.items())
        ]
        return levels if len(levels) > 1 else []

    def _depth(self, category_id: str) -> int:
        """By the shortest way to the top, which is level 1."""
        if category_id not in self.depths:
            line, depth = {category_id}, 1
            for _ in self.scheme.ancestors(category_id):  # bounded, since there may be a circle
                above = [self._parents(one) for one in line]
                if not all(above):
                    break
                line, depth = set().union(*above), depth + 1
            self.depths[category_id] = depth
        return self.depths[category_id]

    def _parents(self, category_id: str) -> set[str]:
        return {*self.scheme.category(category_id).parents} & {*self.scheme.ancestors(category_id)}
