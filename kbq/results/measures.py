"""How well a model does, and what it can promise."""

from dataclasses import dataclass, field
from typing import Literal

from kbq.details import FURTHER, USUAL
from kbq.languages import name_of

UNKNOWN_LANGUAGE = "und"
# The keys of `by_frequency`, in words.
FREQUENCIES = {
    "frequent": "frequent (10 or more)",
    "rare": "rare (1 to 9)",
    "unseen": "new (none)",
}


@dataclass(frozen=True, kw_only=True)
class RankingScores:
    """Means over papers, with any of a paper's labels counted as right."""

    precision_at_1: float
    f1_at_5: float
    ndcg_at_5: float
    ndcg_at_10: float
    ndcg_at_20: float
    recall_at_20: float


@dataclass(frozen=True, kw_only=True)
class Accuracy:
    """The figures that depend on the ranking's order alone."""

    papers: int
    accuracy: float
    accuracy_interval: list[float]
    top3_accuracy: float
    macro_f1: float
    ranking: RankingScores | None = None  # format 1 did not store it


@dataclass(frozen=True, kw_only=True)
class Difference:
    """Two models on the same papers."""

    papers: int
    scores: list[float]  # the first model's, and the second's
    difference: float  # the second's less the first's
    interval: list[float]


@dataclass(frozen=True, kw_only=True)
class Gain(Difference):
    """A model's gain is over the one that was active. Format 1 stored no interval."""

    against: int
    measure: str

    @property
    def may_be_chance(self) -> bool:
        return not self.interval or self.interval[0] <= 0 <= self.interval[1]


@dataclass(frozen=True, kw_only=True)
class Validation(Accuracy):
    held_out: str  # how the papers were chosen
    tagging: str = "primary"
    gain: Gain | None = None  # a challenger has its `Comparison` instead


@dataclass(frozen=True, kw_only=True)
class Matches:
    papers: int
    predicted: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True, kw_only=True)
class CategoryMatches(Matches):
    """These count a category's matches as the primary category."""

    tags: Matches  # as any of a paper's tags


@dataclass(frozen=True, kw_only=True)
class TagScores:
    micro_f1: float
    macro_f1: float


@dataclass(frozen=True, kw_only=True)
class Confusion:
    label: str
    predicted: str
    papers: int


@dataclass(frozen=True, kw_only=True)
class FrequencyScores:
    """These scores are for the categories that have about as many training papers."""

    labels: int
    precision: float  # of the assigned sets
    recall: float
    recall_at_5: float
    recall_at_20: float


@dataclass(frozen=True, kw_only=True)
class Measures(Accuracy):
    abstained: int
    calibration_error: float
    tags: TagScores
    per_category: dict[str, CategoryMatches]
    confusions: list[Confusion]
    by_frequency: dict[str, FrequencyScores]


@dataclass(frozen=True, kw_only=True)
class AutomaticTags:
    share: float
    precision: float | None  # of the first tags or, where subjects are equal, of all
    further_tags_precision: float | None
    tags: int
    recall: float  # the share of all papers' labels that they find
    broader: int  # papers that got a broader class


@dataclass(frozen=True, kw_only=True)
class LanguageScores(RankingScores):
    papers: int
    automatic: AutomaticTags


@dataclass(frozen=True, kw_only=True)
class LevelAccuracy:
    level: int  # of the hierarchy, from 1 at the top
    papers: int
    accuracy: float


@dataclass(frozen=True, kw_only=True)
class MainHeadings:
    """Here a main heading is right if a cataloguer gave it, with whatever subdivisions."""

    ranking: RankingScores
    automatic_tags: int  # that stand alone, under `broader`
    precision: float | None
    recall: float


@dataclass(frozen=True, kw_only=True)
class Quality:
    """The measures that stay short in a scheme of any size."""

    papers: int
    tagging: str
    accuracy: float
    ranking: RankingScores | None = None
    automatic: AutomaticTags
    by_language: dict[str, LanguageScores]  # the largest first
    by_frequency: dict[str, FrequencyScores]
    by_level: list[LevelAccuracy]  # empty for a flat scheme
    main_headings: MainHeadings | None = None  # where all else measures whole headings


@dataclass(frozen=True, kw_only=True)
class Evaluation(Measures, Quality):
    model: int
    collection: str | None
    names: dict[str, str]
    trained_on: int
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class ModelComparison(Difference):
    """Two models are compared on the labelled papers that neither learnt from."""

    models: list[int]
    collection: str | None
    measure: str
    better: int | None  # None if chance could explain the difference
    left_out: int  # labelled papers that either learnt from
    quality: list[Quality]  # of each model
    by_language: dict[str, Difference]
    warnings: list[str]


@dataclass(frozen=True, kw_only=True)
class Thresholds:
    """The precision that was asked for, and what keeps to it on one kind of paper."""

    precision: float
    held_out: int
    labels_needed: int
    outcome: Literal["met", "too few labels", "unreachable", "outdated"]
    threshold: float | None = None
    automatic_share: float = 0.0
    best_lower_bound: float | None = None  # if it is not met
    measured_precision: float | None = None
    lower_bound: float | None = None
    further_tags_precision: float | None = None
    measured_recall: float | None = None
    tagging: str = "primary"
    recall: float | None = None  # the share of a paper's subjects that its sure tags must cover
    unranked: float = 0.0  # how subjects beyond the ranking are reckoned for that
    further_threshold: float | None = None  # for the tags after the primary one
    languages: dict[str, float | None] | None = None  # in place of `threshold`
    broader: dict[str, float | None] | None = None  # likewise, for broader classes
    more_labels: int | None = None  # roughly, to meet it

    def for_fields(self, fields: str) -> "Thresholds | None":
        """Returns None where the model was not tried on papers with these fields."""
        return self

    def threshold_for(self, language: str | None) -> float | None:
        """Returns the threshold for a language, or None where nothing is automatic."""
        if self.languages is None:
            return self.threshold
        return self.languages.get(language or UNKNOWN_LANGUAGE)


@dataclass(frozen=True, kw_only=True)
class Target(Thresholds):
    """A target has the thresholds of the commonest kind of paper, and the figures of all."""

    by_fields: dict[str, Thresholds] | None = None  # joined by spaces
    usual_fields: list[str] = field(default_factory=list)  # those that new records have

    def for_fields(self, fields: str) -> Thresholds | None:
        """Details that were not tried do no harm, since the ranker has learnt to weigh them."""
        known, named = self.by_fields or {}, fields.removesuffix(f" {FURTHER}")
        return known.get(named) or known.get(named.removesuffix(f" {USUAL}"))

    @property
    def promise(self) -> str:
        wanted = f"{100 * self.precision:g}% precision"
        if self.outcome == "outdated":
            return (
                f"It cannot promise {wanted}, since it was not measured on what new records look "
                "like. Every paper goes to review until you run `kbq retrain`."
            )
        more = (
            f" Roughly {self.more_labels:,} more labelled papers may do."
            if self.more_labels
            else ""
        )
        if self.outcome == "too few labels":
            return (
                f"There are too few labels to promise {wanted}. Every paper goes to review.{more}"
            )
        if self.outcome == "unreachable":
            unless = ", unless a broader class is sure enough" if self.broader else ""
            if any(other.threshold is not None for other in (self.by_fields or {}).values()):
                unless = ", unless it has other fields than most new records"
            return (
                f"The target of {wanted} cannot be met: this model can promise "
                f"{self.best_lower_bound:.1%} at most. Every paper goes to review{unless}.{more}"
            )
        kinds = [self.by_fields[key] for key in self.usual_fields] if self.by_fields else [self]
        bars = [kind.languages.values() if kind.languages else [kind.threshold] for kind in kinds]
        low, *higher = sorted(
            {f"{bar:.3f}" for thresholds in bars for bar in thresholds if bar is not None}
            or {f"{self.threshold:.3f}"}
        )
        scores = f"{low} or more"
        if higher:
            scores = f"at least {low} to {higher[-1]}, by a paper's language and fields"
        sentences = [
            f"At {wanted}, about {self.automatic_share:.0%} of papers will be automatic "
            f"(a score of {scores})."
        ]
        if self.tagging == "equal":
            sentences.append(f"Their tags find about {self.measured_recall:.0%} of all subjects.")
        elif self.further_tags_precision is not None:
            sentences.append(f"Of their further tags, {self.further_tags_precision:.0%} are right.")
        elif self.further_threshold:
            sentences.append("They get their first tag alone.")
        if self.recall:
            sentences.append(
                f"A paper goes to review if its sure tags seem to cover under "
                f"{100 * self.recall:g}% of its subjects."
            )
        unproven = [code for code, threshold in (self.languages or {}).items() if threshold is None]
        if unproven := [name_of(code) for code in unproven if code != UNKNOWN_LANGUAGE]:
            sentences.append(f"Papers in these languages go to review: {', '.join(unproven)}.")
        pairs = zip(self.usual_fields, kinds, strict=False)
        if waiting := [fields_in_words(key) for key, kind in pairs if kind.threshold is None]:
            sentences.append(f"These go to review: {'; '.join(waiting)}.")
        return " ".join(sentences)


def fields_in_words(fields: str) -> str:
    """Turns "title keywords" into "papers with only a title and keywords"."""
    articles = {"title": "a title", "abstract": "an abstract", USUAL: "the usual details"}
    *others, last = [articles.get(name, name) for name in fields.split()] or ["no text"]
    listed = f"{', '.join(others)} and {last}" if others else last
    return f"papers with {listed}" if "title abstract" in fields else f"papers with only {listed}"


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """A challenger against the model that was active."""

    champion: int
    papers: int
    measure: str = "accuracy"  # what the next two are
    champion_accuracy: float | None = None
    challenger_accuracy: float | None = None
    interval: list[float] | None = None  # of their difference
    margin: float | None = None
    passed: bool
    reason: str
    newly_labelled: int | None = None
