import csv
import io
import random

import pytest

from tests.support import corpus
from tests.support.library import Library


@pytest.mark.parametrize("method", ["tfidf-svm", "embedding-lr"])
def test_a_model_learns_tags_and_is_measured(library, method):
    trained = library.fill().train("--method", method, "--seed", 7)
    library.ingest(corpus.papers(12, "new", labelled=False), "--collection", "new")
    assert library.ask("classify", "--collection", "new")["classified"] == 12

    report = library.ask("evaluate", "--collection", "test")
    assert (report["papers"], report["accuracy"], report["warnings"]) == (12, 1, [])
    assert report["tags"] == {"micro_f1": 1, "macro_f1": 1}
    assert report["per_category"]["law"]["papers"] == 4
    line = library.export("--collection", "new")["new-00001"]
    assert (line["categories"], line["status"], line["model"]) == (["bio"], "automatic", 1)
    assert len(line["ranking"]) == 3
    model = library.ask("models", "show", trained["model"])
    assert (model["state"], model["seed"], model["data"]["papers"]) == ("active", 7, 60)
    assert model["validation"]["accuracy"] > 0.9


def test_only_a_changed_text_is_embedded_and_classified_again(library):
    library.fill(test_labels=False).train("--method", "embedding-lr")
    assert library.ask("embed")["embedded"] == 0
    assert library.ask("classify")["classified"] == 72
    assert library.ask("classify")["classified"] == 0

    papers = corpus.papers(12, "test", labelled=False)
    papers[0] |= {"abstract": " ".join([corpus.TOPICS["law"]] * 3)}
    papers[1] |= {"date": "1999"}
    assert library.ingest(papers)["updated"] == 2
    assert list(library.papers("--status", "unclassified")) == ["test-00000"]
    assert library.ask("status")["schemes"][0]["backlog"] == 1
    assert library.ask("embed")["embedded"] == 1
    assert library.ask("classify")["classified"] == 1
    assert library.export()["test-00000"]["categories"] == ["law"]


def test_an_encoder_is_replaced_on_request_and_when_the_text_has_doubled(embedded):
    embedded.ingest(corpus.papers(30, "a"))
    assert embedded.ask("embed")["encoder_version"] == 1
    embedded.ingest(corpus.papers(10, "b"))
    assert embedded.ask("embed")["embedded"] == 10
    embedded.ingest(corpus.papers(30, "c"))
    assert embedded.ask("embed")["embedded"] == 70
    assert embedded.ask("embed", "--refit")["encoder_version"] == 3


def test_a_model_keeps_its_own_encoder_after_a_refit(embedded):
    embedded.fill().train("--method", "embedding-lr")
    before = embedded.ask("suggest", "a telescope sees a comet")
    embedded.ingest(corpus.papers(20, "more"))
    embedded.run("embed", "--refit")
    assert embedded.ask("suggest", "a telescope sees a comet") == before


def test_text_without_evidence_gets_a_reason_and_counts_as_wrong(library):
    library.fill().train()
    texts = {"empty": "the 123 !", "unknown": "zork blorp quux", "script": "Исследование звёзд"}
    odd = [{"id": key, "title": text} for key, text in texts.items()]
    library.ingest(odd, "--collection", "odd")
    assert library.ask("classify", "--collection", "odd")["abstained"] == 3
    lines = library.export("--collection", "odd")
    assert [(one["status"], one["ranking"]) for one in lines.values()] == [("abstained", [])] * 3
    assert "no words" in lines["empty"]["reason"]
    assert "known" in lines["unknown"]["reason"]
    assert "script" in lines["script"]["reason"]
    assert set(library.papers("--status", "abstained")) == set(texts)
    library.ingest([paper | {"categories": ["astro"]} for paper in odd])
    assert library.ask("evaluate", "--collection", "odd")["accuracy"] == 0


def test_a_model_is_not_measured_by_what_it_has_learnt(embedded):
    embedded.load_scheme()
    # Labels that have nothing to do with the text can be learnt by heart, but not foreseen.
    papers, chance = corpus.papers(90, "train"), random.Random(0)
    for paper in papers:
        paper["categories"] = [chance.choice(sorted(corpus.TOPICS))]
    embedded.ingest(papers, "--collection", "train")
    trained = embedded.train("--method", "tfidf-svm")
    report = embedded.ask("evaluate")
    assert (report["papers"], report["trained_on"]) == (90, 0)
    assert report["accuracy"] == pytest.approx(trained["validation"]["accuracy"])
    assert report["accuracy"] < 0.55


def test_learnt_papers_that_were_never_held_out_are_left_out(embedded):
    embedded.fill(24).train()
    report = embedded.ask("evaluate")
    assert (report["papers"], report["trained_on"]) == (12, 24)
    assert "Left out: 24 papers that the model learnt from" in embedded.run("evaluate").stderr
    assert "none is a fair test" in embedded.error("evaluate", "--collection", "train")


def test_the_newest_papers_are_held_out(embedded):
    trained = embedded.fill(train=1000).train("--method", "tfidf-svm")
    assert (trained["validation"]["held_out"], trained["validation"]["papers"]) == (
        "newest papers",
        200,
    )
    dates = "SELECT min(date) FROM papers JOIN held_out_papers ON paper_id = id"
    assert embedded.sql(dates) == [("2016-01-15",)]


def test_too_few_labels_give_no_accuracy(embedded):
    assert embedded.fill(train=6).train()["validation"] is None


def test_a_later_model_waits_for_promotion(library):
    library.fill().train()
    second = library.train("--seed", 1)
    assert not second["active"]
    assert library.ask("suggest", "gene")["model"] == 1
    library.run("models", "promote", second["model"])
    assert library.ask("suggest", "gene")["model"] == 2
    assert library.train("--promote")["active"]
    assert [one["state"] for one in library.ask("models", "list")] == [
        "replaced",
        "replaced",
        "active",
    ]


def test_papers_with_two_categories_get_both(embedded):
    embedded.load_scheme()
    first, second = corpus.papers(90, "a", ["bio"]), corpus.papers(90, "b", ["law"])
    both = [
        one | {"abstract": one["abstract"] + other["abstract"], "categories": ["bio", "law"]}
        for one, other in zip(first, second, strict=True)
    ]
    embedded.ingest(corpus.papers(180) + both[:80], "--collection", "train")
    embedded.train()
    assert set(embedded.ask("suggest", both[85]["abstract"])["categories"]) == {"bio", "law"}
    assert embedded.ask("suggest", first[85]["abstract"])["categories"] == ["bio"]


def test_the_order_of_arrival_does_not_reach_the_model(library, tmp_path):
    other = Library(tmp_path, f"sqlite:///{tmp_path}/other.db")
    papers = corpus.papers(60)
    for one, ordered in ((library, papers), (other, papers[::-1])):
        one.load_scheme()
        one.ingest(ordered, "--collection", "train")
        one.train()
        one.run("classify")
    assert library.export() == other.export()


def test_several_processes_give_the_same_tags_as_one(embedded):
    embedded.fill(test=24_001).train("--method", "tfidf-svm")
    embedded.environment["KBQ_PROCESSES"] = "2"
    assert embedded.ask("classify")["classified"] == 24_061
    workers = embedded.sql("SELECT DISTINCT worker FROM job_steps WHERE name = 'classify'")
    assert len(workers) == 2
    assert embedded.ask("evaluate", "--collection", "test")["accuracy"] == 1


def test_a_spreadsheet_gets_text_not_formulas(embedded):
    embedded.fill().train()
    embedded.ingest([{"id": "@1", "title": "=SUM(gene, cell) é"}], "--collection", "new")
    embedded.run("classify", "--collection", "new")
    summary = embedded.ask("export", "--format", "csv", "--output", "tags.csv")
    assert (summary["papers"], summary["unclassified"]) == (1, 72)
    saved = (embedded.folder / "tags.csv").read_bytes()
    assert saved.startswith(b"\xef\xbb\xbf")
    (row,) = csv.DictReader(io.StringIO(saved.decode("utf-8-sig")))
    assert (row["id"], row["title"], row["names"]) == ("'@1", "'=SUM(gene, cell) é", "Biology")


def test_papers_are_found_by_text_category_and_collection(library):
    library.fill().train()
    library.ingest([{"id": "new", "title": "100% ÉTOILE galaxy_star comet"}])
    library.run("classify")
    assert list(library.papers("--search", "0% étoile")) == ["new"]
    assert library.papers("--search", "galaxy%comet") == {}
    assert "new" in library.papers("--category", "astronomy")
    assert len(library.papers("--category", "law", "--collection", "test")) == 4
    assert len(library.ask("papers", "list")) == 20
    assert library.ask("papers", "show", "new")["ranking"][0]["name"] == "Astronomy"
