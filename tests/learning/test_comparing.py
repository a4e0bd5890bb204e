"""Two models on the same papers, the audit and the gate, under each tagging policy."""

import random
import re
import shutil

import pytest

import kbq
from kbq.learning.policy import intervals
from kbq.learning.policy.metrics import wilson_interval
from tests.support import corpus
from tests.support.library import Library

SVM = ("--method", "tfidf-svm")


def opened(folder):
    return Library(folder, f"sqlite:///{folder}/kbq.db")


def with_two_subjects(count, prefix):
    """In two languages, as far as their records say. The larger topic is named first."""
    made, topics = corpus.papers(count, prefix), list(corpus.TOPICS)
    for number, paper in enumerate(made):
        other = topics[(number + 1) % len(topics)]
        paper["abstract"] += " " + " ".join(corpus.TOPICS[other].split()[:2])
        paper["categories"].append(other)
        paper["language"] = "de" if number % 4 == 0 else "en"
    return made


@pytest.fixture(scope="module", params=["primary", "equal"])
def two_models(request, tmp_path_factory):
    """Model 2 learnt from wrong labels. "new" has no labels, and neither learnt from "test"."""
    library = opened(tmp_path_factory.mktemp(request.param))
    library.tagging = request.param
    library.load_scheme(corpus.SCHEME, "--tagging", request.param)
    library.ingest(with_two_subjects(180, "train"), "--collection", "train")
    library.ingest(corpus.shuffled(corpus.papers(36, "noise")), "--collection", "noise")
    library.ingest(with_two_subjects(48, "test"), "--collection", "test")
    library.ingest(with_two_subjects(24, "new"), "--collection", "new", "--no-labels")
    library.train(*SVM, "--precision", 0.8)
    library.run("train", *SVM, "--collection", "noise")
    library.run("classify")
    return library


@pytest.fixture
def copy(two_models, tmp_path):
    shutil.copytree(two_models.folder, tmp_path, dirs_exist_ok=True)
    return opened(tmp_path)


def test_two_models_are_compared_where_neither_learnt_by_the_schemes_measure(two_models):
    compared = two_models.ask("models", "compare", 1, 2)
    assert (compared["papers"], compared["left_out"], compared["better"]) == (48, 216, 1)
    alone = [two_models.ask("evaluate", "--collection", "test", "--model", m) for m in (1, 2)]
    equal = two_models.tagging == "equal"
    scores = [one["ranking"]["ndcg_at_5"] if equal else one["accuracy"] for one in alone]
    assert compared["measure"] == ("nDCG@5" if equal else "accuracy")
    assert compared["scores"] == pytest.approx(scores)
    assert compared["interval"][0] < compared["difference"] < compared["interval"][1] < 0
    assert {code: one["papers"] for code, one in compared["by_language"].items()} == {
        "en": 36,
        "de": 12,
    }
    with kbq.Library(two_models.folder / "kbq.db") as script:
        assert script.compare_models(1, 2) == compared
        assert script.report()["quality"] == two_models.ask("models", "show", 1)["quality"]
    assert two_models.ask("models", "compare", 2, 1)["difference"] == -compared["difference"]
    assert two_models.ask("models", "compare", 1, 1)["better"] is None
    assert "Model 1 is better on the 48" in two_models.run("models", "compare", 1, 2).stdout


def test_with_no_fair_papers_or_two_schemes_a_comparison_says_so(copy):
    compare = ("models", "compare", 1, 2, "--collection")
    assert "learnt from every labelled paper" in copy.error(*compare, "train")
    assert "has labels to compare" in copy.error(*compare, "new")
    assert "There is no model 9" in copy.error("models", "compare", 1, 9)
    copy.decide("new-00000", "law")
    assert "1 of these 1 paper" in copy.ask(*compare, "new")["warnings"][0]
    copy.load_scheme(corpus.SCHEME, "--scheme", "second")
    copy.sql("UPDATE models SET scheme_id = 2 WHERE id = 2")
    assert "different schemes" in copy.error("models", "compare", 1, 2)


def test_the_audit_counts_every_tag_that_the_promise_covers(two_models, copy):
    rows = copy.review_sheet("--collection", "new", "--limit", 1, "--audit", 24)
    shown = {row["id"]: row["suggested"].split("|") for row in rows if row["why"] == "audit"}
    tags = sum(map(len, shown.values()))
    assert tags > len(shown) > 15
    # German papers lose all but their first tag, and the others have theirs turned round.
    german = {key for key, one in copy.papers().items() if one["language"] == "de"} & set(shown)
    chosen = {key: some[:1] if key in german else some[::-1] for key, some in shown.items()}
    decided = [
        row | {"decision": "|".join(chosen[row["id"]])} for row in rows if row["id"] in shown
    ]
    audit = copy.import_sheet(decided)["audit"]
    kept = sum(map(len, chosen.values()))
    assert kept < tags
    assert (audit["papers"], audit["tags"], audit["precision"]) == (len(shown), tags, kept / tags)
    assert audit["by_language"]["en"]["precision"] == 1
    assert audit["by_language"]["de"]["papers"] == len(german)
    if two_models.tagging == "equal":
        assert audit["primary"] is None
    else:
        stayed = sum(chosen[key][0] == some[0] for key, some in shown.items())
        assert audit["primary"]["precision"] == stayed / len(shown)
        copy.run("models", "precision", "none")  # then nothing is promised of further tags
        assert copy.ask("report")["audit"]["precision"] == stayed / len(shown)


def test_the_gate_heeds_the_order_of_subjects_only_where_it_counts(two_models, copy):
    turned = [p | {"categories": p["categories"][::-1]} for p in with_two_subjects(180, "train")]
    copy.ingest(turned)
    job = copy.ask("retrain", "--collection", "train", "--force")
    verdict = copy.ask("models", "show", job["model"])["comparison"]
    if two_models.tagging == "equal":
        validation = copy.ask("models", "show", 1)["validation"]
        assert (job["outcome"], verdict["measure"]) == ("promoted", "nDCG@5")
        assert verdict["champion_accuracy"] == pytest.approx(validation["ranking"]["ndcg_at_5"])
    else:
        assert (job["outcome"], verdict["measure"]) == ("refused", "accuracy")


def test_the_indexers_measures_are_printed_by_language(two_models):
    for command in ("evaluate --collection test", "models show 1", "jobs wait 5", "report"):
        printed = two_models.run(*command.split()).stdout
        assert re.search(r"\nGerman +(12|45) ", printed), command
        assert "all papers' subjects" in printed or command == "report", command
    two_models.run("report", "--html", "report.html")
    page = (two_models.folder / "report.html").read_text()
    assert ("German" in page, "nDCG@5" in page) == (True, True)
    assert ("Confusion matrix" in page) == (two_models.tagging == "primary")


def test_the_interval_of_a_difference_covers_the_truth_and_gains_from_pairing():
    chance, covered = random.Random(0), 0
    for _ in range(600):
        luck = [chance.random() for _ in range(80)]
        before, after = [one < 0.6 for one in luck], [0.03 < one < 0.68 for one in luck]
        low, high = intervals.of_difference(before, after)
        covered += low <= 0.05 <= high
        assert high - low < 0.27  # two separate samples of 80 would give about 0.3
    assert 0.93 < covered / 600 < 0.995
    assert intervals.of_difference([0, 0], [1, 1])[0] < 0


def test_the_interval_of_tags_allows_for_papers_whose_tags_fail_together():
    chance, covered, naively = random.Random(0), 0, 0
    for _ in range(300):
        papers = [[chance.random() < 0.8] * 4 for _ in range(40)]
        low, high = intervals.of_tags(papers)
        covered += low <= 0.8 <= high
        low, high = wilson_interval(sum(map(sum, papers)), 160)
        naively += low <= 0.8 <= high
    assert naively / 300 < 0.8 < 0.92 < covered / 300
    assert intervals.of_tags([[True]] * 9 + [[False]]) == pytest.approx(wilson_interval(9, 10))


def test_comparing_and_reporting_work_on_each_database(library):
    library.fill().train(*SVM)
    library.decide("test-00000", "law")
    library.train(*SVM, "--promote")
    assert library.ask("models", "compare", 1, 2)["papers"] == 12
    report = library.ask("report")
    assert (report["unlearnt_decisions"], report["workload"]["catalogued"]) == (1, 71)
