"""Deleting says what goes, takes all of that and nothing else, and leaves a working library."""

import click
import pytest

import kbq
from kbq.db.schema import metadata
from kbq.jobs import local
from tests.support import corpus
from tests.support.exports import oai_record, oai_reply
from tests.support.servers import web_server

METHOD = ("--method", "tfidf-svm")


@pytest.fixture
def tagged(library):
    library.fill().train(*METHOD)
    library.run("classify")
    library.decide("test-00011", "bio")
    return library


def everything(library):
    return {name: library.sql(f"SELECT * FROM {name}") for name in metadata.tables}


def test_deleted_papers_leave_nothing_behind_and_can_come_again(tagged):
    tags, before = tagged.export(), everything(tagged)
    last, command = corpus.papers(12, "test")[-1], ("papers", "delete", "test-00011", "train-00000")
    refused = tagged.run(*command, status=2).stderr
    assert "2 papers for good" in refused
    assert "1 decision" in refused
    assert tagged.ask(*command, "--dry-run")["collections"] == {"train": 1, "test": 1}
    assert 'no paper "typo"' in tagged.error(*command, "typo", "--yes")
    assert everything(tagged) == before

    gone = tagged.ask(*command, "test-00011", "--yes")
    assert (gone["papers"], gone["decisions"], gone["tagged"]) == (2, 1, 1)  # one is catalogued
    assert before["exported_tags"]
    assert everything(tagged)["exported_tags"] == []
    stored = str(everything(tagged))
    assert last["id"] not in stored
    assert last["abstract"] not in stored
    assert tagged.export() == {name: one for name, one in tags.items() if name not in command}
    state = tagged.ask("status")
    assert (state["papers"], state["collections"]) == (70, {"train": 59, "test": 11})
    assert [state["schemes"][0][key] for key in ("labelled", "backlog")] == [70, 0]

    assert tagged.ingest([last])["added"] == 1
    assert tagged.ask("papers", "show", last["id"])["story"] == []
    assert tagged.ask("retrain")["classified"]
    tagged.run("report")


def test_a_model_outlives_the_collection_that_it_learnt_from(tagged):
    tagged.ingest(corpus.papers(60, "train")[:2], "--collection", "test")
    said = tagged.run("papers", "delete", "--collection", "train", "--yes").stderr
    assert 'The collection "train" goes. The collection "test" loses 2.' in said
    assert tagged.ask("collections", "list") == [{"collection": "test", "papers": 12}]
    tagged.run("models", "precision", 0.8)
    assert tagged.ask("evaluate")["papers"] == 12
    assert tagged.ask("papers", "show", "test-00000")["tags"] == ["astro"]
    tagged.ingest(corpus.papers(60, "other"))
    tagged.run("retrain")
    tagged.run("report")


def test_a_deleted_collection_leaves_its_papers_and_is_harvested_anew(library):
    with web_server(lambda _: oai_reply(oai_record("a", "Stars"))) as (url, requests):
        library.run("ingest", url, "--collection", "new")
        library.run("schedule", "add", "harvest", "@daily", "--url", url, "--collection", "new")
        assert "Closest: new" in library.error("collections", "delete", "neww")
        said = library.run("collections", "delete", "new").stderr
        assert "leaves its 1 paper" in said
        assert "schedule remove 1" in said
        assert (library.ask("collections", "list"), list(library.papers())) == ([], ["a"])
        library.run("ingest", url, "--collection", "new")
    assert "from" not in requests[-1]


def test_a_deleted_scheme_takes_what_is_its_own_and_spares_the_other(tagged):
    tagged.run("schedule", "add", "retrain", "@daily")
    tagged.run("kb", "pin", "astro", "wikipedia", "Star")
    assert "--scheme" in tagged.run("categories", "delete", "--yes", status=2).stderr
    tagged.train(*METHOD, "--promote")
    tagged.load_scheme(corpus.SCHEME, "--scheme", "other")
    tagged.train(*METHOD, "--scheme", "other")
    tagged.run("classify", "--scheme", "other")
    others = tagged.export("--scheme", "other")
    command = ("categories", "delete", "--scheme", tagged.ask("status")["schemes"][0]["scheme"])
    assert "3 categories, 2 models, 1 decision" in tagged.run(*command, status=2).stderr

    assert tagged.ask(*command, "--yes")["schedules"] == [1]
    assert tagged.export() == others
    assert [one["model"] for one in tagged.ask("models", "list")] == [3]
    assert tagged.sql("SELECT count(*) FROM blobs") == [(1,)]
    assert tagged.ask("schedule", "list") == []
    for job in tagged.ask("jobs", "list"):
        tagged.run("jobs", "show", job["job"])

    tagged.run("categories", "delete", "--scheme", "other", "--yes")
    tagged.load_scheme("id,name\nlaw,Law\n")
    assert [(one["id"], one["papers"]) for one in tagged.ask("categories", "list")] == [("law", 24)]


def test_nothing_is_deleted_from_under_a_job(embedded, monkeypatch):
    embedded.fill(3, 3)
    monkeypatch.setattr(local, "run_job", lambda *_: None)
    job = embedded.ask("embed")["job"]
    assert f"jobs cancel {job}" in embedded.run("collections", "delete", "test", status=1).stderr
    embedded.run("jobs", "cancel", job)
    embedded.run("collections", "delete", "test")


@pytest.mark.parametrize(("answer", "left"), [("y\n", 5), ("\n", 6)])
def test_a_terminal_is_asked(embedded, monkeypatch, answer, left):
    embedded.fill(3, 3)
    monkeypatch.setattr(click.testing._NamedTextIOWrapper, "isatty", lambda _: True, raising=False)
    embedded.run("papers", "delete", "test-00000", stdin=answer, status=left - 5)
    assert embedded.ask("status")["papers"] == left


def test_python_deletes_too(embedded):
    embedded.fill(3, 3)
    with kbq.Library(embedded.folder / "kbq.db") as script:
        with pytest.raises(kbq.BadInputError, match="either"):
            script.delete_papers([])
        assert script.delete_papers(collection="test", dry_run=True)["papers"] == 3
        assert script.delete_papers("test-00000")["papers"] == 1
        assert script.delete_collection("train")["papers"] == 3
        assert script.collections() == [{"collection": "test", "papers": 2}]
        assert script.delete_scheme("default")["categories"] == 3
    assert embedded.ask("status")["schemes"] == []
