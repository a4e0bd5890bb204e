"""Measures of a model, in words and tables that stay short in a scheme of any size."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeAlias, TypeVar

from kbq.cli import display
from kbq.cli.display import Percent
from kbq.errors import counted
from kbq.languages import name_of
from kbq.results.measures import (
    FREQUENCIES,
    AutomaticTags,
    Difference,
    Gain,
    Quality,
    RankingScores,
    Validation,
)
from kbq.results.review import Audit

Table: TypeAlias = tuple[Sequence[str], Sequence[Sequence[object]]]
_Scores = TypeVar("_Scores")
_LANGUAGES_SHOWN = 8


def percents(*shares: float | None) -> list[Percent | None]:
    return [None if share is None else Percent(share) for share in shares]


def with_interval(share: float, interval: Sequence[float]) -> str:
    return f"{share:.1%} (95% interval {interval[0]:.1%} to {interval[1]:.1%})"


def points(change: Difference) -> str:
    low, high = (f"{100 * bound:+.1f}" for bound in change.interval or (0, 0))
    return f"{100 * change.difference:+.1f}" + (f" ({low} to {high})" if change.interval else "")


def held_out_accuracy(validation: Validation | None) -> str:
    if validation is None:
        return "unknown (too few labels to measure it)"
    share = with_interval(validation.accuracy, validation.accuracy_interval)
    if validation.ranking and validation.tagging == "equal":
        share = f"first tag right for {share}, nDCG@5 {validation.ranking.ndcg_at_5:.1%},"
    return f"{share} on {counted(validation.papers, 'held-out paper')} ({validation.held_out})"


def gain_in_words(gain: Gain) -> str:
    before, after = gain.scores
    return (
        f"{gain.measure} {after:.1%} against model {gain.against}'s {before:.1%} on the same "
        f"{counted(gain.papers, 'paper')}, a change of {points(gain)} points"
    )


def audit_result(audit: Audit) -> str:
    share, papers = with_interval(audit.precision, audit.interval), counted(audit.papers, "paper")
    tags = f"{counted(audit.tags, 'tag')} of " if audit.all_tags else ""
    languages = ", ".join(
        f"{name} {audited.precision:.1%} of {audited.tags:,}"
        for name, audited in named(audit.by_language)
    )
    return f"{share} on {tags}{papers}" + (f"; {languages}" if len(audit.by_language) > 1 else "")


def ranking_facts(ranking: RankingScores | None) -> dict[str, str]:
    if ranking is None:
        return {}
    return {
        "ranking (nDCG@5)": f"{ranking.ndcg_at_5:.1%}, where 100% puts a paper's subjects at the "
        f"top (nDCG@10 {ranking.ndcg_at_10:.1%}, F1@5 {ranking.f1_at_5:.1%})",
        "found (recall@20)": f"{ranking.recall_at_20:.1%} of a paper's subjects are among its "
        "suggestions",
    }


def automatic_facts(automatic: AutomaticTags, tagging: str) -> dict[str, str]:
    right, further = automatic.precision, automatic.further_tags_precision
    if right is None:
        return {"automatic": "none"}
    tags = "first tags" if tagging == "primary" else "tags"
    return {
        "automatic": f"{automatic.share:.1%} of the papers, with {counted(automatic.tags, 'tag')}"
        + (f"; {automatic.broader:,} with a broader class" if automatic.broader else ""),
        "their precision": f"{right:.1%} of the {tags} are right"
        + ("" if further is None else f", and {further:.1%} of the further ones"),
        "their recall": f"they find {automatic.recall:.1%} of all papers' subjects",
    }


def named(by_language: Mapping[str, _Scores]) -> list[tuple[str, _Scores]]:
    """Return the largest languages. JSON has them all."""
    return [
        (name_of(code), scores) for code, scores in islice(by_language.items(), _LANGUAGES_SHOWN)
    ]


def breakdowns(quality: Quality) -> Iterator[Table]:
    if len(quality.by_language) > 1:
        yield (
            ("language", "papers", "first tag fits", "nDCG@5", "automatic", "of that right"),
            [
                (
                    name,
                    scores.papers,
                    *percents(scores.precision_at_1, scores.ndcg_at_5),
                    *percents(scores.automatic.share, scores.automatic.precision),
                )
                for name, scores in named(quality.by_language)
            ],
        )
    if len(quality.by_frequency) > 1:
        yield (
            ("categories, by training papers", "subjects", "in top 5", "in top 20", "in tags"),
            [
                (
                    name,
                    scores.labels,
                    *percents(scores.recall_at_5, scores.recall_at_20, scores.recall),
                )
                for band, name in FREQUENCIES.items()
                if (scores := quality.by_frequency.get(band))
            ],
        )
    if mains := quality.main_headings:
        yield (
            ("main headings: first fits", "nDCG@5", "automatic alone", "of those right", "found"),
            [
                (
                    *percents(mains.ranking.precision_at_1, mains.ranking.ndcg_at_5),
                    mains.automatic_tags,
                    *percents(mains.precision, mains.recall),
                )
            ],
        )
    yield (
        ("level of the hierarchy", "papers", "first tag in the right branch"),
        [(str(level.level), level.papers, Percent(level.accuracy)) for level in quality.by_level],
    )


def print_tables(*tables: Table) -> None:
    for headings, rows in tables:
        if rows:
            display.say()
            display.table(headings, rows)
