"""Who has a paper after an undo, a decision that changes nothing, and a user's removal."""

import csv
from contextlib import closing

import pytest

from kbq.errors import ConflictError
from kbq.service import Service
from kbq.settings import Settings
from tests.support.catalogues import as_xml, record


@pytest.fixture
def review(ready):
    with closing(Service(Settings.from_environment(ready.environment))) as service:
        yield service.review


def test_an_undo_leaves_a_paper_with_the_colleague_who_has_it_open(review):
    review.decide("unclear-00000", ["law"], reviewer="a")
    assert review.turn("a").last.paper == "unclear-00000"
    review.turn("b", paper="unclear-00000")
    assert review.turn("a").last is None
    with pytest.raises(ConflictError, match="Nothing was undone: b has unclear-00000 open"):
        review.undo("unclear-00000", reviewer="a", keep=True)
    review.undo("unclear-00000", reviewer="a")  # as the command does
    with pytest.raises(ConflictError, match="b has unclear-00000 open"):
        review.turn("a", paper="unclear-00000")


def test_no_undo_is_offered_for_a_decision_that_a_colleague_has_replaced(review):
    for paper in ("unclear-00000", "unclear-00001"):
        review.decide(paper, ["law"], reviewer="a")
    review.decide("unclear-00001", ["bio"], reviewer="b", overrule=True)
    assert (review.turn("a").last, review.turn("b").last.names) == (None, ["Biology"])


def test_a_paper_is_free_once_it_is_confirmed_unchanged_or_its_reviewer_is_removed(ready, review):
    review.decide("unclear-00000", ["law"], reviewer="a")
    ref = review.turn("a", paper="unclear-00000").reserved.ref
    assert not review.decide("unclear-00000", ["law"], reviewer="a", ref=ref).recorded
    ready.run("users", "add", "Leaver", "--role", "reviewer")
    on_page = review.turn("Leaver").reserved.paper.id
    in_sheet = ready.review_sheet("--for", "Leaver", "--limit", 1)[0]["id"]
    ready.run("users", "remove", "leaver")
    for paper in ("unclear-00000", on_page, in_sheet):
        assert review.turn("b", paper=paper).reserved.paper.id == paper


def test_exports_name_the_reviewer_and_a_sheet_has_the_records_own_subjects(ready):
    ready.decide("unclear-00000", "law", "--reviewer", "=desk")
    named = {key: line["reviewer"] for key, line in ready.export().items() if line["reviewer"]}
    assert named == {"unclear-00000": "=desk"}
    table = csv.DictReader(ready.run("export", "--format", "csv").stdout.splitlines())
    assert {row["id"]: row["reviewer"] for row in table if row["reviewer"]} == {
        "unclear-00000": "'=desk"
    }
    codes = "043 __ $an-us---", "086 0_ $aY 1.4/6:118"
    marc = as_xml(record(7, "A star in court", *codes, "650 _7 $aWeather $2other"))
    ready.run("categories", "set", "--marc-source", "local")
    ready.run("ingest", ready.write("new.xml", marc), "--collection", "new")
    ready.run("classify")
    rows = ready.review_sheet("--collection", "new")
    assert [row["record_subjects"] for row in rows] == ["Weather"]
