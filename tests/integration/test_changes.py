"""An export shows one moment of the library, and the next one with `since` misses nothing."""

from datetime import UTC, datetime

import pytest

from kbq.catalog.tagging.verdicts import Judge
from kbq.db import tag_states
from tests.support import corpus

METHOD = ("--method", "tfidf-svm")


@pytest.fixture
def tagged(library):
    library.fill(test_labels=False).train(*METHOD)
    library.run("classify")
    return library


def now():
    return datetime.now(UTC).isoformat()


def meanwhile(monkeypatch, change):
    """Once the command has begun to read, and before it has read any paper's tags."""
    verdicts = Judge.verdicts

    def interrupted(*arguments):
        monkeypatch.setattr(Judge, "verdicts", verdicts)
        change()
        return verdicts(*arguments)

    monkeypatch.setattr(Judge, "verdicts", interrupted)


def test_an_export_is_whole_though_its_model_is_pruned_meanwhile(tagged, monkeypatch):
    tagged.train(*METHOD, "--promote")
    tagged.run("classify")
    whole = tagged.export()

    def prune():
        tagged.run("models", "rollback")
        tagged.train(*METHOD, "--promote")
        tagged.run("models", "rollback")
        assert tagged.ask("prune")["predictions"] == 72

    meanwhile(monkeypatch, prune)
    assert tagged.export() == whole


@pytest.mark.parametrize("output", ["export", "review_sheet"])
def test_an_output_ignores_what_is_loaded_and_decided_meanwhile(tagged, monkeypatch, output):
    options = ("--audit", 12) if output == "review_sheet" else ()
    before = getattr(tagged, output)(*options)
    (tagged.folder / "sheet.csv").unlink(missing_ok=True)

    def change():
        tagged.load_scheme(corpus.SCHEME + "art,Art,,\n")
        tagged.import_sheet([{"id": f"test-{n:05}", "decision": "art"} for n in range(12)])

    meanwhile(monkeypatch, change)
    assert getattr(tagged, output)(*options) == before


def test_since_has_the_papers_that_joined_the_collection(tagged):
    start = now()
    tagged.ingest(
        [*corpus.papers(60, "train")[:2], *corpus.papers(12, "test", labelled=False)],
        "--collection",
        "test",
    )
    assert list(tagged.export("--collection", "test", "--since", start)) == [
        "train-00000",
        "train-00001",
    ]
    assert tagged.export("--since", start) == {}
    assert tagged.export("--collection", "test", "--since", now()) == {}


def test_since_has_what_was_committed_after_the_last_export_began(tagged, monkeypatch):
    store, exports = tag_states.store, []
    tagged.export()  # only the first export of a tag has to wait for the lock

    def export_before_the_commit(*arguments):
        store(*arguments)
        exports.append(now())
        assert tagged.export()["test-00000"]["categories"] == ["astro"]

    monkeypatch.setattr(tag_states, "store", export_before_the_commit)
    tagged.decide("test-00000", "law")
    (line,) = tagged.export("--since", exports[0]).values()
    assert (line["categories"], line["withdrawn"]) == (["law"], ["astro"])
    assert tagged.export("--since", now()) == {}


def test_a_rollback_tags_the_papers_that_would_lose_their_tags(tagged):
    tagged.train(*METHOD, "--promote")
    tagged.ingest(corpus.papers(6, "new", labelled=False))
    tagged.run("classify")
    restored = tagged.ask("models", "rollback")
    assert (restored["model"], restored["backlog"]) == (1, 0)
    assert [line["model"] for line in tagged.export().values()] == [1] * 78
