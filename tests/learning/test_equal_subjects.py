"""Schemes in which no subject of a paper counts for more than another."""

import math
import random
from statistics import fmean

import pytest

from tests.support.hard_corpus import HardCorpus
from tests.support.shared_libraries import add_as_new, copy_of, hard_library

CORPUS = HardCorpus(25)
TRAIN, TEST = (CORPUS.papers(250, name, length=90, tail=0.5) for name in ("train", "test"))
TRUTH = {f"new-{paper['id']}": paper["categories"] for paper in TEST}
QUICK, EQUAL = ("--method", "embedding-lr"), ("--tagging", "equal")
ON_TEST, ON_NEW = ("--collection", "test"), ("--collection", "new")
CHANCE = 0.025  # the standard error of a precision on so few papers


def reordered(papers, order):
    return [paper | {"categories": list(order(paper["categories"]))} for paper in papers]


def classified(library, *options):
    library.train("--precision", 0.8, *options)
    add_as_new(library, TEST)
    return library


@pytest.fixture(scope="module")
def equal(tmp_path_factory):
    return classified(hard_library(tmp_path_factory.mktemp("equal"), CORPUS, TRAIN, TEST, *EQUAL))


@pytest.fixture(scope="module")
def untrained(tmp_path_factory):
    return hard_library(tmp_path_factory.mktemp("untrained"), CORPUS, TRAIN, TEST)


def automatic(library):
    lines = library.export(*ON_NEW).values()
    return {line["id"]: line for line in lines if line["status"] == "automatic"}


def precision_of(lines):
    return fmean(tag in TRUTH[key] for key, line in lines.items() for tag in line["categories"])


def test_the_order_of_a_records_subjects_changes_nothing(equal, tmp_path):
    papers = (reordered(some, reversed) for some in (TRAIN, TEST))
    other = classified(hard_library(tmp_path / "other", CORPUS, *papers, *EQUAL))
    assert other.export() == equal.export()
    assert other.ask("evaluate", *ON_TEST) == equal.ask("evaluate", *ON_TEST)
    sheets = [one.review_sheet("--limit", 15) for one in (other, copy_of(equal, tmp_path / "copy"))]
    orders = [[(row["id"], row["suggested"]) for row in sheet] for sheet in sheets]
    assert orders[0] == orders[1] != []
    other.ingest([paper | {"language": "en"} for paper in TRAIN])
    assert other.ask("retrain", "--collection", "train")["outcome"] == "skipped"


def test_an_export_ranks_twenty_and_tags_only_those_that_keep_the_promise(equal):
    threshold, lines = equal.ask("models", "show", 1)["target"]["threshold"], automatic(equal)
    assert len(lines) > 150
    assert precision_of(lines) >= 0.8 - CHANCE
    assert any(len(line["categories"]) > 1 for line in lines.values())
    for line in lines.values():
        scores = {one["category"]: one["score"] for one in line["ranking"]}
        assert len(scores) == 20
        assert list(scores.values()) == sorted(scores.values(), reverse=True)
        assert line["categories"] == list(scores)[: len(line["categories"])]
        assert scores[line["categories"][-1]] >= threshold


def test_a_score_is_the_chance_that_the_subject_applies(equal):
    lines = equal.export(*ON_NEW).values()
    said = [
        (s["score"], s["category"] in TRUTH[one["id"]]) for one in lines for s in one["ranking"]
    ]
    for low, high in ((0, 0.2), (0.2, 0.6), (0.6, 1)):
        scores, right = zip(*(one for one in said if low < one[0] <= high), strict=True)
        assert fmean(scores) == pytest.approx(fmean(right), abs=0.08)


def test_evaluation_agrees_with_the_export(equal):
    def ndcg(line):
        truth, ranked = TRUTH[line["id"]], [one["category"] for one in line["ranking"][:5]]
        gain = sum(1 / math.log2(at + 2) for at, one in enumerate(ranked) if one in truth)
        return gain / sum(1 / math.log2(at + 2) for at in range(len(truth)))

    report, lines = equal.ask("evaluate", *ON_TEST), automatic(equal)
    every = equal.export(*ON_NEW).values()
    assert report["ranking"]["ndcg_at_5"] == pytest.approx(fmean(map(ndcg, every)))
    assert report["ranking"]["ndcg_at_5"] > 0.78
    assert report["automatic"]["precision"] == pytest.approx(precision_of(lines))
    assert report["automatic"]["share"] == pytest.approx(len(lines) / len(TEST))


def test_a_higher_target_gives_fewer_tags_at_once(equal, tmp_path):
    library, before = copy_of(equal, tmp_path), automatic(equal)
    assert library.ask("models", "precision", 0.88)["target"]["outcome"] == "met"
    after = automatic(library)
    assert 0 < len(after) < len(before)
    assert all({*line["categories"]} <= {*before[key]["categories"]} for key, line in after.items())
    assert precision_of(after) >= 0.88
    library.run("models", "precision", "none")
    assert len(automatic(library)) == len(TEST)


def test_a_paper_whose_sure_tags_cover_too_little_goes_to_review(equal, tmp_path):
    def covered(lines):
        found = sum(len({*line["categories"]} & {*TRUTH[key]}) for key, line in lines.items())
        return found / sum(len(TRUTH[key]) for key in lines)

    library, before = copy_of(equal, tmp_path), automatic(equal)
    library.run("models", "precision", 0.8, "--recall", 0.6)
    after = automatic(library)
    assert 10 < len(after) < len(before)
    assert covered(after) > max(covered(before), 0.55)
    assert precision_of(after) >= 0.8 - CHANCE
    assert any("cover too few" in (line["reason"] or "") for line in library.export().values())
    assert library.ask("models", "precision", 0.75)["target"]["recall"] == 0.6
    assert library.train(*QUICK)["target"]["recall"] == 0.6
    assert library.ask("models", "precision", 0.8, "--recall", 0)["target"]["recall"] is None
    assert {key: line["categories"] for key, line in automatic(library).items()} == {
        key: line["categories"] for key, line in before.items()
    }


def test_recall_needs_a_precision_target(untrained, tmp_path):
    library = copy_of(untrained, tmp_path)
    library.run("models", "precision", "none")
    assert "precision" in library.error("train", *QUICK, "--recall", 0.5)


def test_the_gate_compares_rankings_and_refuses_spoilt_labels(untrained, tmp_path):
    library = copy_of(untrained, tmp_path)
    library.run("categories", "set", *EQUAL)
    library.train(*QUICK)
    spoilt = copy_of(library, tmp_path / "spoilt")
    comparison = library.ask("models", "show", library.ask("retrain", "--all-papers")["model"])[
        "comparison"
    ]
    assert (comparison["measure"], comparison["passed"]) == ("nDCG@5", True)
    others = random.Random(0).sample(TEST, len(TEST))
    pairs = zip(TRAIN, others, strict=True)
    spoilt.ingest([one | {"categories": other["categories"]} for one, other in pairs])
    assert spoilt.ask("retrain", "--collection", "train")["outcome"] == "refused"


@pytest.mark.parametrize("ordered", [True, False])
def test_training_suggests_equal_subjects_where_the_first_label_means_nothing(tmp_path, ordered):
    chance = random.Random(0)
    papers = TRAIN if ordered else reordered(TRAIN, lambda some: chance.sample(some, len(some)))
    warnings = hard_library(tmp_path, CORPUS, papers, TEST[:1]).train(*QUICK)["warnings"]
    assert any("--tagging equal" in warning for warning in warnings) != ordered


@pytest.mark.parametrize(("was", "now"), [("primary", "equal"), ("equal", "primary")])
def test_another_tagging_takes_effect_with_the_next_model(untrained, tmp_path, was, now):
    library = copy_of(untrained, tmp_path)
    library.run("categories", "set", "--tagging", was)
    before = classified(library, *QUICK).export(*ON_NEW)
    (warning,) = library.ask("categories", "set", "--tagging", now)["warnings"]
    assert "kbq retrain" in warning
    assert library.export(*ON_NEW) == before

    retrained = library.ask("retrain", "--collection", "train")
    assert retrained["outcome"] == "promoted", retrained["reason"]
    assert (retrained["target"]["tagging"], retrained["target"]["precision"]) == (now, 0.8)
    # Against the first labels in alphabetical order, half of the right tags would count as wrong.
    assert library.ask("models", "show", 2)["comparison"]["challenger_accuracy"] > 0.7
    lengths = {len(line["ranking"]) for line in library.export(*ON_NEW).values()}
    assert lengths == {20 if now == "equal" else 10}
    library.run("models", "rollback")
    after = library.export(*ON_NEW)
    assert [one["categories"] for one in after.values()] == [
        one["categories"] for one in before.values()
    ]
