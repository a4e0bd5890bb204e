import pytest

from tests.support import corpus

SVM = ("--method", "tfidf-svm")


def states(library):
    return [model["state"] for model in library.ask("models", "list")]


@pytest.mark.parametrize(
    ("library", "size"), [("sqlite", 90), ("postgresql", 1200)], indirect=["library"]
)
def test_shuffled_labels_are_refused_and_good_new_ones_promoted(library, size):
    library.fill(train=size, test=3).train(*SVM, "--seed", 4)
    library.ingest(corpus.shuffled(corpus.papers(size, "train")))
    refused = library.ask("retrain")
    assert (refused["outcome"], refused["active_model"]) == ("refused", 1)
    comparison = library.ask("models", "show", 2)["comparison"]
    assert comparison["champion_accuracy"] > comparison["challenger_accuracy"] + 0.2
    assert "refused: its accuracy is" in library.run("models", "show", 2).stdout
    assert library.ask("retrain")["outcome"] == "skipped"

    library.ingest(corpus.papers(size, "train") + corpus.papers(30, "new"))
    promoted = library.ask("retrain", "--all-papers")
    assert (promoted["outcome"], promoted["classified"]) == ("promoted", size + 33)
    model = library.ask("models", "show", 3)
    assert (model["method"], model["seed"], model["data"]["papers"]) == ("tfidf-svm", 4, size + 33)
    assert states(library) == ["replaced", "refused", "active"]


def test_bad_labels_on_new_papers_are_caught_too(embedded):
    embedded.fill(train=1000, test=3).train(*SVM)
    wrong = [paper | {"categories": ["bio"]} for paper in corpus.papers(2000, "new", ["law"])]
    embedded.ingest(wrong + corpus.shuffled(corpus.papers(300, "noise")))
    assert embedded.ask("retrain", "--all-papers")["outcome"] == "refused"


def test_with_nothing_to_learn_it_only_classifies(embedded):
    embedded.fill().train()
    job = embedded.ask("retrain", "--collection", "train")
    assert (job["outcome"], job["model"], job["classified"]) == ("skipped", None, 72)
    assert embedded.ask("retrain", "--collection", "train", "--force")["outcome"] == "promoted"


def test_a_scheme_is_never_retrained_twice_at_once(service):
    service.environment["KBQ_BROKER_URL"], broker = "", service.environment["KBQ_BROKER_URL"]
    service.fill().train(*SVM)
    service.environment["KBQ_BROKER_URL"] = broker
    first = service.ask("retrain")
    assert service.ask("retrain", "--scheme", "DEFAULT")["job"] == first["job"]
    service.run("jobs", "cancel", first["job"])
    service.run("retrain")
    assert "already retraining" in service.error("jobs", "retry", first["job"])


def test_a_rollback_restores_tags_keeps_decisions_and_is_not_undone_overnight(library):
    library.fill().train(*SVM)
    assert "none to go back to" in library.error("models", "rollback")
    library.run("classify")
    library.decide("test-00000", "law")
    before = library.export()
    assert library.ask("retrain")["outcome"] == "promoted"
    assert library.ask("models", "rollback")["backlog"] == 0
    assert library.export() == before
    assert library.ask("retrain")["outcome"] == "skipped"
    assert states(library) == ["active", "rolled back"]


def test_nightly_runs_do_not_pile_up_and_two_rollbacks_stay_possible(library):
    library.fill().train("--method", "embedding-lr")
    for _ in range(5):
        library.run("embed", "--refit")
        library.run("retrain", "--force")
    sizes = {"predictions": 3 * 72, "embeddings": 2 * 72, "encoders": 2, "blobs": 5}
    assert {name: library.sql(f"SELECT count(*) FROM {name}")[0][0] for name in sizes} == sizes
    for model in (5, 4):
        assert library.ask("models", "rollback")["model"] == model
        assert library.ask("suggest", "gene")["categories"] == ["bio"]
        assert len(library.export()) == 72
    assert "Model 3 was pruned" in library.error("models", "rollback")


def test_the_staged_file_of_a_failed_job_is_kept_for_a_week(embedded):
    embedded.error("ingest", embedded.write("bad.csv", "a,b\n"))
    assert embedded.ask("prune")["staged_files"] == 0
    embedded.sql("UPDATE jobs SET finished_at = '2020-01-01 00:00:00.000000'")
    assert embedded.ask("prune")["staged_files"] == 1
    assert "was pruned" in embedded.error("jobs", "retry", 1)


def test_a_new_category_that_swallows_the_library_is_refused(embedded):
    embedded.fill().train(*SVM)
    embedded.load_scheme(corpus.SCHEME + "misc,Other,,\n")
    embedded.ingest([paper | {"categories": ["misc"]} for paper in corpus.papers(60, "train")[6:]])
    assert embedded.ask("retrain")["outcome"] == "refused"


def test_spoilt_labels_on_the_held_out_papers_alone_are_refused(embedded):
    embedded.fill(train=1200, test=3).train(*SVM)
    embedded.ingest(corpus.shuffled(corpus.papers(1200, "train")[-240:]))
    job = embedded.ask("retrain")
    assert (job["outcome"], "fit their text much worse" in job["reason"]) == ("refused", True)


def test_peoples_corrections_pass_the_gate_unless_they_are_random(embedded):
    papers = corpus.papers(90)
    embedded.load_scheme()
    wrong = [paper | {"categories": ["bio"]} for paper in papers[2::3]]
    embedded.ingest(papers[::3] + papers[1::3] + wrong, "--collection", "train")
    embedded.train(*SVM)

    def retrain_after(decided):
        rows = [{"id": paper["id"], "decision": paper["categories"][0]} for paper in decided]
        embedded.import_sheet(rows, "--overrule")
        return embedded.ask("retrain")["outcome"]

    assert retrain_after(papers[2::3]) == "promoted"
    assert retrain_after(corpus.shuffled(papers)) == "refused"


def test_a_rollback_keeps_the_precision_target(embedded):
    embedded.fill().train(*SVM)
    embedded.train(*SVM, "--precision", 0.9, "--promote")
    assert embedded.ask("models", "rollback")["model"] == 1
    target = embedded.ask("models", "show", 1)["target"]
    assert (target["precision"], target["outcome"]) == (0.9, "met")


def test_one_schemes_success_does_not_hide_anothers_failure(embedded):
    embedded.fill().train(*SVM)
    embedded.run("retrain", "--scheme", "default")
    embedded.run("retrain")
    embedded.sql("UPDATE jobs SET state = 'failed' WHERE id = 4")
    assert embedded.ask("status")["failed_jobs"] == []
    embedded.sql("UPDATE jobs SET params = :params WHERE id = 4", params='{"scheme": "other"}')
    assert [job["job"] for job in embedded.ask("status")["failed_jobs"]] == [4]
