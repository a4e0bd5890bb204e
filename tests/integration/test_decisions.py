"""Deciding in part, undoing, conflicts, and who has which paper."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

import kbq
from kbq.catalog.review import sheet_import
from kbq.service import Service
from kbq.settings import Settings
from tests.support import corpus
from tests.support.shared_libraries import prepared, sheet


def opened(library):
    return closing(Service(Settings.from_environment(library.environment)))


@pytest.fixture
def review(ready):
    with opened(ready) as service:
        yield service.review


def shown(row):
    """The ids of a row's suggestions and alternatives, in the order of their numbers."""
    others = [one.split()[1].rstrip(":") for one in row["alternatives"].split(" | ") if one]
    return row["suggested"].split("|") + others


def test_a_sheet_accepts_some_suggestions_and_rejects_others(ready):
    typed = {"#2|#1": [1, 0], "#3, #1": [2, 0], "ok|#3|-#1": None, "#2 #3 \N{EN DASH}#2": [2]}
    rows = sheet(ready, "--limit", len(typed), "--audit", 0)
    decided = [row | {"decision": cell} for row, cell in zip(rows, typed, strict=True)]
    assert ready.import_sheet(decided)["recorded"] == len(typed)
    lines = ready.export()
    for row, places in zip(rows, typed.values(), strict=True):
        places = places or sorted({*range(1, row["suggested"].count("|") + 1), 2})
        assert lines[row["id"]]["categories"] == [shown(row)[at] for at in places]


def test_a_cell_that_is_unclear_records_nothing(ready):
    (row,) = sheet(ready, "--limit", 1, "--audit", 0)
    causes = {"-#1": "only rejects", "#9": "no suggestion #9", "2": "#2 for that", "|": "is no"}
    result = ready.import_sheet([row | {"decision": cell} for cell in causes])
    assert result["recorded"] == 0
    for problem, cause in zip(result["problems"], causes.values(), strict=True):
        assert cause in problem["cause"]


def test_equal_subjects_have_no_order_and_show_similar_papers(embedded):
    embedded.load_scheme(corpus.SCHEME, "--tagging", "equal")
    embedded.ingest(corpus.papers(45, "train"), "--collection", "train")
    embedded.ingest(corpus.doubtful(3, "unclear"), "--collection", "backlog")
    embedded.train("--precision", 0.99)
    embedded.run("classify")
    row = sheet(embedded)[0]
    assert 'like "' in row["evidence"]
    assert embedded.import_sheet([row | {"decision": "law|astro"}])["recorded"] == 1
    assert embedded.decide(row["id"], "astro|law")["unchanged"] == 1
    assert embedded.export()[row["id"]]["categories"] == ["astro", "law"]


def test_undo_brings_back_what_stood_before_and_keeps_the_story(library):
    library.load_scheme()
    library.ingest(corpus.papers(1))
    library.decide("p-00000", "law", "--reviewer", "desk 1")
    for _ in range(2):
        assert library.decide("p-00000", "bio", "--reviewer", "desk 2")["conflicts"] == 1
    assert "conflict: not applied" in library.run("papers", "show", "p-00000").stdout
    library.decide("p-00000", "none", "--reviewer", "desk 2", "--overrule")
    assert library.ask("review", "undo", "p-00000")["categories"] == ["law"]
    assert library.papers()["p-00000"]["labels"] == ["law"]
    assert "is now catalogued, with astro" in library.run("review", "undo", "p-00000").stdout
    assert "no decision to undo" in library.error("review", "undo", "p-00000")

    paper = library.ask("papers", "show", "p-00000")
    assert paper["labels"] == ["astro"]
    assert [(one["kind"], one["categories"], one["undone"]) for one in paper["story"]] == [
        ("decision", ["law"], True),
        ("conflict", ["bio"], False),
        ("decision", [], True),
        ("undo", [], False),
        ("undo", ["law"], False),
    ]
    with opened(library) as service:
        logged = [(one.kind, one.undone) for one in service.papers.decisions()]
    assert logged == [(one["kind"], one["undone"]) for one in paper["story"]]


def test_an_undo_withdraws_the_tags_of_a_paper_that_has_no_others(library):
    library.load_scheme()
    library.ingest(corpus.papers(1, labelled=False))
    library.decide("p-00000", "law")
    assert "is now unclassified" in library.run("review", "undo", "p-00000").stdout
    assert library.export("--since", "2020-01-01")["p-00000"]["withdrawn"] == ["law"]


def test_importing_a_sheet_again_does_not_bring_back_what_was_undone(ready):
    (row,) = sheet(ready, "--limit", 1, "--audit", 0)
    ready.import_sheet([row | {"decision": "none"}])
    with kbq.Library(ready.folder / "kbq.db") as script:
        assert script.undo(row["id"], reviewer="desk")["status"] == "review"
        assert script.paper(row["id"])["story"][-1]["decided_by"] == "desk"
    assert "desk has undone" in ready.import_sheet([row | {"decision": "none"}])["warnings"][0]
    assert ready.import_sheet([row | {"decision": "law"}])["recorded"] == 1


def test_sheets_for_reviewers_do_not_overlap(ready, review):
    def ids(*options):
        return {row["id"] for row in sheet(ready, "--limit", 4, "--audit", 3, *options)}

    open_on_a_page = review.turn("desk 3", collection="backlog").reserved.paper.id
    first, second, anyones = ids("--for", "desk 1"), ids("--for", "desk 2"), ids()
    assert (len(first), len(second)) == (7, 7)
    assert len({open_on_a_page, *first, *second, *anyones}) == 15 + len(anyones)
    assert ids("--for", "Desk 1", "--audit", 0) <= first
    with pytest.raises(kbq.ConflictError, match=r"desk 2 has .* in a sheet"):
        review.turn("desk 3", paper=min(second))
    with kbq.Library(ready.folder / "kbq.db") as script:
        assert script.release("desk 2")["papers"] == 7
    assert review.turn("desk 3", paper=min(second)).reserved


def test_a_sheet_that_cannot_be_written_keeps_no_papers(ready):
    ready.error("review", "export", "missing/sheet.csv", "--for", "desk")
    assert ready.ask("review", "release", "desk")["papers"] == 0


def test_reviewers_at_once_never_get_the_same_paper(library):
    prepared(library)
    waiting = set(library.papers("--status", "review"))

    def work(name):
        had = []
        with opened(library) as service:
            while reserved := service.review.turn(name).reserved:
                service.review.decide(
                    reserved.paper.id, reserved.accepted, reviewer=name, ref=reserved.ref
                )
                had.append((reserved.paper.id, reserved.audit))
        return had

    with ThreadPoolExecutor(3) as pool:
        had = [one for some in pool.map(work, "abc") for one in some]
    assert len(had) == len(dict(had))
    assert {paper for paper, audit in had if not audit} == waiting


def test_audit_papers_are_mixed_in_and_counted(ready, review):
    audits = []
    while reserved := review.turn("a").reserved:
        audits.append(reserved.audit)
        assert reserved.paper.status == ("automatic" if reserved.audit else "review")
        review.decide(reserved.paper.id, reserved.accepted, reviewer="a", ref=reserved.ref)
    assert audits.index(True) == 5
    assert ready.ask("report")["audit"]["papers"] == sum(audits) < len(audits) / 5


def test_a_paper_stays_until_it_is_skipped_or_abandoned(ready, review):
    def paper_of(name, **options):
        return review.turn(name, **options).reserved.paper.id

    first = paper_of("a")
    assert paper_of("a") == first != paper_of("b")
    review.skip(first, "a")
    second = paper_of("a")
    assert second != first == paper_of("c")
    ready.sql("UPDATE leases SET expires_at = '2020-01-01 00:00:00' WHERE holder = 'a'")
    assert paper_of("d") == second


def test_a_catalogued_paper_starts_from_the_subjects_of_its_record(ready, review):
    ready.ingest([corpus.papers(1, "odd")[0] | {"categories": ["law", "bio"]}])
    ready.run("classify")
    reserved = review.turn("a", paper="odd-00000").reserved
    assert (reserved.paper.status, reserved.accepted) == ("catalogued", ["law", "bio"])
    assert ready.export()["odd-00000"]["ranking"][0]["category"] == "astro"


def test_a_paper_that_changed_since_it_was_lent_is_caught(ready, review):
    reserved = review.turn("a").reserved
    ready.ingest([{"id": reserved.paper.id, "abstract": "Another abstract."}])
    with pytest.raises(kbq.ConflictError, match="has changed"):
        review.decide(reserved.paper.id, ["law"], reviewer="a", ref=reserved.ref)


def test_others_can_write_in_the_middle_of_an_import(ready, review, monkeypatch):
    rows = [{"id": key, "decision": "none"} for key in ready.papers("--collection", "train")]
    read, others = sheet_import._answers, iter(ready.papers("--collection", "backlog"))
    seen = []

    def read_while_another_decides(*arguments):
        review.decide(next(others), ["law"])
        seen.append(ready.sql("SELECT count(*) FROM decisions")[0][0])
        return read(*arguments)

    monkeypatch.setattr(sheet_import, "_answers", read_while_another_decides)
    assert ready.import_sheet(rows)["recorded"] == 210
    assert seen == [1, 102, 203]
