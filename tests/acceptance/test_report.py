"""The report, and the figures by which models are set beside each other."""

import re
import shlex
import shutil

import pytest

from kbq.service import Service
from kbq.service.models import REPORT_STYLESHEET
from kbq.settings import Settings
from tests.support import corpus
from tests.support.library import Library

SVM = ("--method", "tfidf-svm")
NAMES = corpus.SCHEME.replace("Astronomy", '"<script>alert(1)</script>"') + "art,Art,Paint.,\n"


def opened(folder):
    return Library(folder, f"sqlite:///{folder}/kbq.db")


@pytest.fixture(scope="module")
def first_model(tmp_path_factory):
    """Trained on clear papers and doubtful ones. The four of "art" read like any other."""
    library = opened(tmp_path_factory.mktemp("report"))
    library.load_scheme(NAMES)
    art = [one | {"categories": ["art"]} for one in corpus.doubtful(4, "art")]
    known = corpus.papers(120, "train") + corpus.doubtful(60, "known", labelled=True) + art
    library.ingest(known, "--collection", "train")
    backlog = corpus.papers(30, "clear", labelled=False) + corpus.doubtful(40, "unclear")
    library.ingest(backlog, "--collection", "backlog")
    library.ingest(corpus.doubtful(10, "old", labelled=True), "--collection", "catalogued")
    library.train(*SVM, "--precision", 0.95)
    library.run("classify")
    return library


@pytest.fixture
def in_use(first_model, tmp_path):
    shutil.copytree(first_model.folder, tmp_path, dirs_exist_ok=True)
    return opened(tmp_path)


def page_of(library):
    library.run("report", "--html", "report.html")
    return (library.folder / "report.html").read_text()


def words(html):
    return " ".join(re.sub("<[^>]*>", " ", html).split())


def steps(library, *options):
    return {one["kind"]: one["command"] for one in library.ask("report", *options)["next_steps"]}


def review_the_doubtful(library):
    """Their labels are a matter of chance, so the next model's held-out papers are harder."""
    truth = corpus.doubtful(40, "unclear", labelled=True)
    library.ingest(corpus.doubtful(40, "unclear"), "--collection", "train")
    library.import_sheet([{"id": one["id"], "decision": one["categories"][0]} for one in truth])


def test_papers_that_came_with_subjects_do_not_wait_for_a_person(first_model):
    doubted = first_model.papers("--status", "review").values()
    waiting = len(doubted)
    assert waiting
    assert not any(paper["labels"] for paper in doubted)
    assert first_model.ask("evaluate", "--collection", "catalogued")["automatic"]["share"] < 0.5
    assert f" {waiting} papers wait for a person" in words(page_of(first_model))
    report = first_model.ask("report")
    assert sum(one["papers"] for one in report["backlog"]) == waiting
    assert report["workload"] == {
        "catalogued": 194,
        "confirmed": 0,
        "automatic": 70 - waiting,
        "waiting": waiting,
        "unclassified": 0,
    }


def test_a_decision_that_is_reopened_waits_again(in_use):
    in_use.decide("clear-00000", "art")
    before = in_use.ask("report")["workload"]
    in_use.load_scheme(NAMES.replace("art,Art,Paint.,\n", ""))
    after = in_use.ask("report")["workload"]
    assert (before["confirmed"], after["confirmed"], sum(after.values())) == (1, 0, 264)
    assert after["waiting"] > before["waiting"]


def test_the_weakest_categories_start_with_those_at_zero_and_leave_out_the_best(first_model):
    listed = words(page_of(first_model).partition("Weakest categories")[2].partition("</table")[0])
    assert re.search(r"F1 Art .*?\b0%", listed), listed
    report = first_model.ask("report")
    best = max(report["per_category"], key=lambda one: one["f1"])
    assert best["category"] not in [one["category"] for one in report["weakest"]]


@pytest.mark.parametrize("command", [("retrain", "--margin", 1), ("train", *SVM, "--promote")])
def test_models_are_set_beside_each_other_only_on_the_same_papers(in_use, command):
    review_the_doubtful(in_use)
    in_use.run(*command, "--collection", "train")
    first, second = in_use.ask("models", "list")
    old, new = (one["validation"]["accuracy"] for one in (first, second))
    assert new < old - 0.03, "harder papers make the later model look worse"
    for shown in (in_use.run("models", "list").stdout, words(page_of(in_use))):
        assert f"{old:.1%}" not in shown
    gain = second["gain"]
    assert (first["gain"], gain["against"], gain["papers"]) == (None, 1, 224)
    assert gain["scores"][1] == pytest.approx(new)
    assert gain["interval"][0] < gain["difference"] < gain["interval"][1]
    report = in_use.ask("report")
    assert [(r["decisions"], r["new_labels"], r["gain"]) for r in report["rounds"]] == [
        (40, 40, gain)
    ]
    assert report["findings"][3]["figure"] == f"{100 * gain['difference']:+.1f} points"
    assert f"accuracy {100 * gain['difference']:+.1f} (" in in_use.run("models", "list").stdout


def test_the_gain_from_a_review_outlasts_later_retraining_and_pruning(in_use):
    in_use.decide("unclear-00000", "law")
    for _ in range(5):
        in_use.run("retrain", "--force", "--margin", 1)
    assert in_use.ask("models", "show", 2)["pruned"]
    report = in_use.ask("report")
    assert [one["model"] for one in report["rounds"]] == [2, 4, 5, 6]
    assert report["findings"][3]["text"].startswith("After 1 decision, model 2")


def test_a_model_that_no_longer_loads_does_not_stop_the_next(in_use):
    in_use.ingest(corpus.papers(9, "later"), "--collection", "train")
    in_use.sql("DELETE FROM blob_pieces")
    assert in_use.train(*SVM)["validation"]["gain"]["papers"] == 184


def test_following_the_next_steps_clears_them(in_use):
    assert list(steps(in_use)) == ["review", "audit"]
    in_use.run("models", "precision", "none")
    in_use.ingest(corpus.papers(2, "later", labelled=False))
    in_use.load_scheme(corpus.SCHEME, "--scheme", "other one")
    advised = steps(in_use, "--scheme", "default")
    assert list(advised) == ["set target", "classify", "audit"]
    assert steps(in_use, "--scheme", "other one") == {
        "train": "kbq train --precision 0.9 --scheme 'other one'"
    }
    for command in advised.values():
        in_use.run(*shlex.split(command)[1:])
    in_use.decide("unclear-00000", "law", "--scheme", "default")
    advised = steps(in_use, "--scheme", "default")
    assert list(advised) == ["retrain", "review", "audit"]
    assert advised["retrain"] == "kbq retrain --scheme default"


def test_an_audit_that_is_clearly_under_the_target_comes_first(in_use):
    rows = [row for row in in_use.review_sheet("--audit", 12) if row["why"] == "audit"]
    in_use.import_sheet([row | {"decision": "art"} for row in rows])
    step = in_use.ask("report")["next_steps"][0]
    assert (step["kind"], "kept 0%" in step["text"]) == ("target missed", True)


def test_decisions_outside_the_training_collection_are_still_to_be_learnt(in_use):
    in_use.decide("unclear-00000", "law")
    in_use.train(*SVM, "--promote")
    assert in_use.ask("report")["unlearnt_decisions"] == 1


def test_a_refused_retraining_is_not_advised_again(in_use):
    in_use.decide("unclear-00000", "law")
    in_use.ingest(corpus.shuffled(corpus.papers(120, "train")))
    assert in_use.ask("retrain")["outcome"] == "refused"
    assert (steps(in_use)["refused"], steps(in_use).get("retrain")) == ("kbq models show 2", None)
    in_use.decide("unclear-00001", "law")
    assert "retrain" in steps(in_use)


def test_without_papers_a_model_or_labels_it_says_what_is_missing(embedded):
    embedded.load_scheme()
    assert "There is no model yet" in page_of(embedded)
    assert list(steps(embedded)) == ["ingest"]
    embedded.ingest(corpus.papers(6, labelled=False))
    assert "no paper has subjects yet" in page_of(embedded)
    embedded.run("train", "--method", "vsm-direct")
    embedded.run("classify")
    text = words(page_of(embedded))
    assert "6 papers wait for a person" in text
    assert "measuring takes 30 papers" in text
    assert list(steps(embedded)) == ["review", "label"]


def test_labels_that_arrive_after_a_model_without_any_call_for_retraining(embedded):
    embedded.load_scheme()
    embedded.ingest(corpus.papers(40, "a"), "--no-labels")
    embedded.run("train")
    assert "retrain" not in steps(embedded)
    embedded.ingest(corpus.papers(40, "a"))
    assert "retrain" in steps(embedded)
    embedded.run("retrain")
    assert "retrain" not in steps(embedded)


def test_the_director_comes_first_and_the_body_fits_into_a_strict_page(first_model):
    page = page_of(first_model)
    parts = ["Automatic", "How right", "Waiting", "Gained by", "What to do next", "Calibration"]
    assert sorted(parts, key=page.index) == parts
    service = Service(Settings.from_environment(first_model.environment))
    body = service.models.report_body()
    service.close()
    assert "&lt;script&gt;alert(1)" in body
    assert re.findall(r"<script|<style|<html|style=|src=|href=|url\(", body) == []
    assert REPORT_STYLESHEET.read_text().strip() in page


def test_tables_show_names_beside_ids(in_use):
    in_use.decide("unclear-00000", "law")
    changed = "id,name,parent,replaced_by\nastro,Space,,\nbio,Biology,astro,\nlaw,Law,,\n"
    file = in_use.write("changed.csv", changed + "art,Art,,new\nnew,Fine art,,\n")
    assert "new (Fine art)" in in_use.run("categories", "load", file, "--dry-run").stdout
    in_use.run("categories", "load", file)
    expected = {
        "categories show astro": "bio (Biology)",
        "categories show bio": "astro (Space)",
        "papers list --status confirmed": "law (Law)  law (Law)",
        "papers show unclear-00000": "law (Law)",
    }
    for command, named in expected.items():
        assert named in in_use.run(*command.split()).stdout, command
    assert re.search(r"\nnew +Fine art", in_use.run("report").stdout)
