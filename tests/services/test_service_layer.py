"""What the service promises to every door, and what `Library` does with it."""

import csv
import io
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import pytest

import kbq
from kbq.errors import ArgumentError
from kbq.jobs import classify
from kbq.jobs.contract import Stage
from kbq.output_files import Stream
from kbq.service import Service
from kbq.settings import Settings
from tests.support import corpus
from tests.support.catalogues import as_items, item_id
from tests.support.library import Library

METHOD = ("--method", "tfidf-svm")


@pytest.fixture
def tagged(embedded):
    embedded.fill(train=36, test=6, test_labels=False).train(*METHOD)
    embedded.run("classify")
    return embedded


@pytest.fixture
def direct(tagged):
    with closing(Service(Settings.from_environment(tagged.environment))) as opened:
        yield opened


@pytest.fixture
def script(tagged):
    with kbq.Library(tagged.folder / "kbq.db") as opened:
        yield opened


def test_status_imports_no_numeric_library(embedded):
    command = embedded.spawn("status", program=("-X", "importtime", "-m", "kbq"))
    assert command.wait(60) == 0
    imported = {line.rpartition("|")[2].strip() for line in command.log.read_text().splitlines()}
    assert "kbq.service.operations" in imported
    assert not imported & {"numpy", "scipy", "sklearn", "gensim", "celery"}


def test_pages_add_up_to_the_whole_list(direct):
    for listing, key in (
        (direct.papers.listing, "id"),
        (direct.categories.listing, "id"),
        (direct.jobs.listing, "job"),
    ):
        seen = []
        while page := list(listing(limit=2, after=getattr(seen[-1], key) if seen else None)):
            assert len(page) <= 2
            seen += page
        assert len(seen) > 2
        assert seen == list(listing())


def test_errors_have_kinds(direct, tagged):
    for kind, request in (
        (kbq.NotFoundError, lambda: direct.papers.show("nothing")),
        (kbq.NotFoundError, lambda: direct.review.decide("test-00000", ["cookery"])),
        (kbq.NotFoundError, lambda: direct.tags.classify(collection="tset")),
        (kbq.ConflictError, lambda: direct.models.roll_back()),
        (kbq.ConflictError, lambda: direct.jobs.retry(1)),
        (kbq.BadInputError, lambda: direct.categories.load(tagged.folder / "missing.csv")),
        (ArgumentError, lambda: direct.models.show(10**30)),
        (ArgumentError, lambda: direct.papers.show(" ")),
        (ArgumentError, lambda: direct.models.set_precision(90)),
    ):
        with pytest.raises(kind):
            request()


def test_threads_share_one_service(direct):
    def work(number):
        direct.review.decide(f"test-{number:05}", ["law"], reviewer=f"desk {number}")
        out = io.BytesIO()
        direct.tags.export(Stream("reply", out), format="jsonl", collection="test")
        [found] = direct.suggestions.for_papers([{"abstract": "a judge"}])
        return found.categories, out.getvalue().count(b"\n")

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(6))) == [(["law"], 6)] * 6
    assert len(list(direct.papers.listing(status="confirmed"))) == 6


def test_a_decision_stands_against_those_who_have_not_seen_it(direct, tagged):
    def ref():
        sheet = tagged.review_sheet("--collection", "test", "--audit", 6)
        return {row["id"]: row["ref"] for row in sheet}

    refs, decide = ref(), direct.review.decide
    with pytest.raises(kbq.BadInputError, match="not a ref of the paper"):
        decide("test-00000", ["law"], ref=refs["test-00001"])
    assert decide("test-00000", ["Law", "bio"], ref=refs["test-00000"]).categories == ["law", "bio"]
    assert not decide("test-00000", ["law", "bio"]).recorded
    with pytest.raises(kbq.ConflictError, match="`overrule=`"):
        decide("test-00000", [], ref=refs["test-00000"])
    assert decide("test-00000", [], overrule=True).recorded
    first, conflict, second = direct.papers.show("test-00000").story
    assert conflict.kind == "conflict"
    assert (first.suggested, first.audit, second.categories) == (["astro"], True, [])

    tagged.ingest([{"id": "test-00001", "abstract": "Another abstract."}])
    with pytest.raises(kbq.ConflictError, match="has changed"):
        decide("test-00001", ["law"], ref=refs["test-00001"])


def test_a_new_stage_does_not_misroute_an_older_job(direct, tagged, monkeypatch):
    tagged.ingest(corpus.papers(3, "late"))
    job = tagged.ask("classify")["job"]
    tagged.sql("UPDATE jobs SET state = 'cancelled', result = NULL WHERE id = :id", id=job)
    tagged.sql("UPDATE job_steps SET state = 'queued' WHERE job_id = :id", id=job)
    tagged.sql("DELETE FROM predictions WHERE job_id = :id", id=job)
    earlier = Stage("new", lambda *_: pytest.fail("planned"), lambda _: pytest.fail("run"))
    stages = [earlier, *classify.KIND.stages]
    monkeypatch.setattr(classify, "KIND", replace(classify.KIND, stages=stages))
    assert direct.jobs.retry(job).result.classified == 3


def test_a_script_reviews_retrains_and_rolls_back(script, tagged):
    sheet = tagged.folder / "sheet.csv"
    assert script.set_precision(0.99)["target"]["threshold"] is None
    assert script.export_review(sheet, limit=3, seed=0)["papers"] == 3
    rows = list(csv.DictReader(io.StringIO(sheet.read_text("utf-8-sig"))))
    sheet.write_text("id,decision\n" + "".join(f"{row['id']},ok\n" for row in rows))
    with pytest.raises(kbq.ConflictError, match="3 decisions that kbq has not recorded"):
        script.export_review(sheet)
    assert script.import_review(sheet, reviewer="desk")["recorded"] == 3
    assert script.decide(rows[0]["id"], [], overrule=True)["recorded"]

    retrained = script.retrain()
    assert json.loads(json.dumps(retrained)) == tagged.ask("jobs", "show", retrained["job"])
    assert (retrained["outcome"], script.rollback()["rolled_back"]) == ("promoted", 2)
    assert script.promote(2)["state"] == "active"
    assert script.models() == tagged.ask("models", "list")


def test_a_script_writes_the_files_that_the_command_does(script, tagged):
    ours, theirs = tagged.folder / "ours", tagged.folder / "theirs"
    rows = ((item_id(n), paper["title"]) for n, paper in enumerate(corpus.papers(3)))
    items = tagged.folder / tagged.write("items.csv", as_items(*rows))
    tagged.run("ingest", items)
    script.classify()
    for name, papers, into in (("csv", 45, None), ("jsonl", 45, None), ("dspace", 3, items)):
        assert script.export(ours, format=name, since="2020-01-01", into=into)["papers"] == papers
        tagged.run(
            "export", "--format", name, "--output", theirs, *(("--into", into) if into else ())
        )
        assert ours.read_bytes() == theirs.read_bytes()
    assert len(script.export(ours, format="dspace", into=items, batch_size=1)["files"]) == 3


def test_the_names_of_collections_are_cleaned(script, tagged):
    tagged.sql("UPDATE collections SET name = 'two spaces' WHERE name = 'train'")
    script.add_papers(corpus.papers(2, "new"), collection="two  spaces", labels=False)
    assert tagged.ask("status")["collections"] == {"test": 6, "two spaces": 38}
    assert script.evaluate(collection=" two spaces")["papers"] == 36


def test_a_script_submits_to_workers(tmp_path, redis, monkeypatch):
    monkeypatch.setenv("KBQ_BROKER_URL", redis.url)
    url = f"sqlite:///{tmp_path}/kbq.db"
    with kbq.Library(url) as alone:
        assert alone.add_papers(corpus.papers(2, "first"))["state"] == "done"
    with Library(tmp_path, url, redis.url) as admin, kbq.Library(url, workers=True) as script:
        with pytest.warns(UserWarning, match="No worker is running"):
            job = script.add_papers(corpus.papers(3), wait=False)
        assert script.wait(job["job"], timeout=0)["state"] == "queued"
        admin.start_worker()
        assert script.wait(job["job"], timeout=60)["added"] == 3
