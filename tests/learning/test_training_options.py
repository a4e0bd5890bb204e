"""What training reads of a paper, and what it says while it runs."""

import logging
import random

import pytest

import kbq
from kbq.jobs import contract
from tests.support import corpus
from tests.support.hard_corpus import HardCorpus
from tests.support.shared_libraries import hard_library

SVM = ("--method", "tfidf-svm")


def test_training_tells_its_phase_progress_and_time_left(embedded, monkeypatch, caplog):
    embedded.fill().run("embed")
    report, shares, shown = contract.Context.report, [], {}

    def watched(context, phase, share):
        report(context, phase, share)
        shares.append(share)
        if phase not in shown:
            (stage,) = embedded.ask("jobs", "show", context.job.id)["stages"]
            shown[phase] = stage, embedded.run("jobs", "show", context.job.id).stdout

    monkeypatch.setattr(contract, "_REPORT_SECONDS", 0)
    monkeypatch.setattr(contract.Context, "report", watched)
    caplog.set_level(logging.INFO, contract.log.name)
    with kbq.Library(embedded.environment["KBQ_DATABASE_URL"]) as script:
        (finished,) = script.train(collection="train")["stages"]
    assert shares == sorted(shares)
    assert shares[0] < 0.05 < 0.9 < shares[-1] < 1
    stage, text = shown["learning from all papers"]
    assert (stage["phase"], stage["seconds_left"] >= 0) == ("learning from all papers", True)
    assert 0.5 < stage["progress"] < 0.9
    assert "learning from all papers" in text
    logged = {one.fields["phase"]: one.fields for one in caplog.records if one.msg == "progress"}
    assert logged.keys() == shown.keys()
    assert logged[stage["phase"]]["progress"] == pytest.approx(stage["progress"], abs=0.01)
    assert logged[stage["phase"]]["seconds_left"] >= 0
    assert (finished["progress"], finished["phase"], finished["seconds_left"]) == (1, None, None)


def test_a_model_reads_only_the_fields_that_it_was_trained_on(embedded):
    embedded.fill()
    mixed = {"id": "mixed", "title": "Judge", "abstract": corpus.TOPICS["astro"]}
    embedded.ingest([mixed | {"language": "en"}])

    def tag():
        return embedded.export()["mixed"]["categories"][0]

    embedded.train(*SVM)
    embedded.run("classify")
    assert tag() == "astro"
    embedded.train(*SVM, "--fields", "title", "--promote")
    embedded.run("classify")
    assert tag() == "law"
    assert embedded.ask("retrain", "--all-papers", "--margin", 1)["outcome"] == "promoted"
    assert tag() == "law"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--fields", "authors"), "title"),
        (("--fields", "title,auhtors"), "authors"),
        (("--fields", "title,source", *SVM), "text alone"),
    ],
)
def test_fields_that_cannot_be_learnt_from_are_refused(embedded, options, cause):
    assert cause in embedded.run("train", *options, status=2).stderr


@pytest.fixture(scope="module")
def credited(tmp_path_factory):
    """The texts are too short to say much. Half of the papers name an author, half a journal."""
    hard, chance = HardCorpus(5), random.Random(0)
    train, test = (hard.papers(n, name, length=5, tail=0) for n, name in ((1000, "a"), (200, "b")))
    for number, paper in enumerate(train + test):
        word = next(one for one in hard.categories if one.id == paper["categories"][0]).synonym
        author = chance.choice([f"{word}, Ada K.", f"Ada {word.title()}"])
        paper |= {"authors": [author]} if number % 2 else {"source": f"Journal of {word}"}
    library = hard_library(tmp_path_factory.mktemp("credited"), hard, train, test)
    library.train("--fields", "title,abstract,authors,source")
    return library, test


def test_authors_and_source_are_learnt_from(credited):
    library, test = credited
    assert library.ask("evaluate", "--collection", "test")["accuracy"] > 0.95
    bare = [one | {"id": f"bare-{one['id']}", "authors": [], "source": ""} for one in test]
    library.ingest([one | {"language": "en"} for one in bare], "--collection", "bare")
    assert library.ask("evaluate", "--collection", "bare")["accuracy"] < 0.75


def test_a_paper_whose_author_is_corrected_is_tagged_again(credited):
    library, test = credited
    paper = test[1] | {"id": "corrected", "language": "en", "categories": []}
    other = next(one for one in test[1::2] if one["categories"][0] != test[1]["categories"][0])
    for credits in (test[1], other):
        library.ingest([paper | {"authors": credits["authors"]}], "--collection", "one")
        library.run("classify", "--collection", "one")
        line = library.export("--collection", "one")["corrected"]
        assert line["categories"][0] == credits["categories"][0]


def test_authors_and_a_source_that_arrive_later_leave_other_models_tags_current(embedded):
    embedded.fill().train(*SVM)
    embedded.run("classify")
    more = {"authors": ["Lovelace, Ada"], "source": "Notes"}
    assert embedded.ingest([one | more for one in corpus.papers(12, "test")])["updated"] == 12
    assert embedded.ask("classify")["classified"] == 0
