"""Measures predictions against labels: in all, by language, by frequency and by level."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from kbq.catalog.models import targets
from kbq.catalog.schemes.scheme import Scheme
from kbq.catalog.tagging import verdicts
from kbq.catalog.tagging.verdicts import Judge
from kbq.db.engine import Tx
from kbq.db.models import ModelRow
from kbq.learning.policy.metrics import Tally
from kbq.learning.policy.policies import Policy
from kbq.learning.policy.promise import HeldOut
from kbq.learning.policy.ranking_measures import RankingTally
from kbq.records import Prediction, Verdict, ids_in
from kbq.results.measures import (
    UNKNOWN_LANGUAGE,
    AutomaticTags,
    LanguageScores,
    LevelAccuracy,
    MainHeadings,
    Measures,
    Quality,
)

_NOT_AUTOMATIC = Verdict("review", [], [])


class Scorecard:
    """A scorecard measures predictions by the scheme's policy, one paper at a time."""

    def __init__(self, scheme: Scheme) -> None:
        self.policy = policy = scheme.policy
        self.tally, self._scheme = Tally(policy), scheme
        self._main_headings = _MainHeadings(scheme)
        self._levels, self._automatic = _Levels(scheme, policy), _Automatic(scheme, policy)
        self._languages = defaultdict[str, tuple[RankingTally, _Automatic]](
            lambda: (RankingTally(), _Automatic(scheme, policy))
        )

    def add(
        self, truth: Sequence[str], current: Prediction, verdict: Verdict, language: str | None
    ) -> None:
        self.tally.add(truth, current)
        if self._scheme.subdivisions:
            self._main_headings.add(truth, current, verdict)
            # A main heading alone is no whole heading, so it is counted apart.
            verdict = verdict._replace(tags=[]) if verdict.broader else verdict
        else:
            self._levels.add(truth, current)
        self._automatic.add(truth, verdict)
        ranked, automatic = self._languages[language or UNKNOWN_LANGUAGE]
        ranked.add(truth, ids_in(current.ranking))
        automatic.add(truth, verdict)

    def report(self, training_papers: Mapping[str, int]) -> tuple[Measures, Quality]:
        if self._scheme.subdivisions:
            mains = {tag: self._scheme.split(tag)[0] for tag in self.tally.categories}
            training_papers = {tag: training_papers.get(main, 0) for tag, main in mains.items()}
        measures = self.tally.report(training_papers)
        languages = sorted(self._languages.items(), key=lambda item: -item[1][0].papers)
        return measures, Quality(
            papers=measures.papers,
            tagging=self.policy.name,
            accuracy=measures.accuracy,
            ranking=measures.ranking,
            automatic=self._automatic.report(),
            by_language={
                code: LanguageScores(
                    papers=ranked.papers, **vars(ranked.means()), automatic=own.report()
                )
                for code, (ranked, own) in languages
            },
            by_frequency=measures.by_frequency,
            by_level=self._levels.report(),
            main_headings=self._main_headings.report(),
        )


def on_held_out_papers(tx: Tx, model: ModelRow) -> Quality | None:
    """Measures a model under its present target. It is None if pruned or short of labels."""
    judge = Judge.for_model(tx, model)
    every, eligible = targets.held_out(tx, judge)
    return measure_held_out(judge, model, every, eligible)[1] if every else None


def measure_held_out(
    judge: Judge, model: ModelRow, every: Sequence[HeldOut], eligible: Mapping[int, HeldOut]
) -> tuple[Measures, Quality]:
    card = Scorecard(judge.scheme)
    held = Counter(label for paper in every for label in paper.labels)
    judge.scheme.fetch([*held, *(tag for paper in every for tag in paper.prediction.tags)])
    for place, paper in enumerate(every):
        verdict = _NOT_AUTOMATIC
        if place in eligible:
            judged = eligible[place] if model.target else paper
            verdict = judge.verdict_for(judged.prediction, paper.language, paper.fields)
        card.add(paper.labels, paper.prediction, verdict, paper.language)
    if model.data.imported:
        return card.report(model.data.per_category)
    # The fit that was measured lacked the held-out papers or, of folds, at least the paper itself.
    folds = model.validation and model.validation.held_out == "cross-validation"
    mains = Counter(judge.scheme.split(label)[0] for label in held.elements())
    learnt = Counter(model.data.per_category) - (Counter(mains.keys()) if folds else mains)
    return card.report(learnt)


@dataclass
class _Automatic:
    scheme: Scheme
    policy: Policy
    counts: Counter[str] = field(default_factory=Counter)
    leading: Counter[bool] = field(default_factory=Counter)
    further: Counter[bool] = field(default_factory=Counter)

    def add(self, truth: Sequence[str], verdict: Verdict) -> None:
        self.counts.update(papers=1, subjects=len(truth))
        if verdict.status != "automatic":
            return
        leading, right = self.policy.leading(verdict.tags), set(self.policy.leading(truth))
        if verdict.broader:
            right = verdicts.with_ancestors(self.scheme, right)
        self.leading.update(tag in right for tag in leading)
        self.further.update(tag in truth for tag in verdict.tags[len(leading) :])
        found = sum(tag in truth for tag in verdict.tags)
        self.counts.update(automatic=1, broader=verdict.broader, found=found)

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
class _MainHeadings:
    """Measures main headings whatever their subdivisions, and those that are automatic alone."""

    scheme: Scheme
    ranking: RankingTally = field(default_factory=RankingTally)
    counts: Counter[str] = field(default_factory=Counter)

    def add(self, truth: Sequence[str], said: Prediction, verdict: Verdict) -> None:
        right = list(dict.fromkeys(self.scheme.split(tag)[0] for tag in truth))
        self.ranking.add(right, ids_in(self.scheme.main_headings(said.ranking) or said.ranking))
        alone = verdict.tags if verdict.broader else []
        self.counts.update(given=len(right), tags=len(alone), right=len({*alone} & {*right}))

    def report(self) -> MainHeadings | None:
        if not self.ranking.papers:
            return None
        given, tags, right = (self.counts[name] for name in ("given", "tags", "right"))
        return MainHeadings(
            ranking=self.ranking.means(),
            automatic_tags=tags,
            precision=right / tags if tags else None,
            recall=right / given,
        )


@dataclass
class _Levels:
    """Whether the first tag is in the right branch, at each depth that a paper's labels reach."""

    scheme: Scheme
    policy: Policy
    outcomes: defaultdict[int, Counter[bool]] = field(default_factory=lambda: defaultdict(Counter))
    depths: dict[str, int] = field(default_factory=dict)

    def add(self, truth: Sequence[str], said: Prediction) -> None:
        right = verdicts.with_ancestors(self.scheme, self.policy.leading(truth))
        shared = right & verdicts.with_ancestors(self.scheme, said.tags[:1])
        reached = set(map(self._depth, shared))
        for depth in set(map(self._depth, right)):
            self.outcomes[depth][depth in reached] += 1

    def report(self) -> list[LevelAccuracy]:
        levels = [
            LevelAccuracy(level=depth, papers=hits.total(), accuracy=hits[True] / hits.total())
            for depth, hits in sorted(self.outcomes.items())
        ]
        return levels if len(levels) > 1 else []

    def _depth(self, category_id: str) -> int:
        """Returns the category's level by the shortest way to the top, which is level 1."""
        if category_id not in self.depths:
            line, depth = {category_id}, 1
            for _ in self.scheme.ancestors(category_id):  # bounded, since there may be a circle
                above = [self._parents(member) for member in line]
                if not all(above):
                    break
                line, depth = set().union(*above), depth + 1
            self.depths[category_id] = depth
        return self.depths[category_id]

    def _parents(self, category_id: str) -> set[str]:
        return {*self.scheme.category(category_id).parents} & {*self.scheme.ancestors(category_id)}
