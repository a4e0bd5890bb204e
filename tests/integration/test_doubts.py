"""Doubts about a catalogue's own subjects, from the list to the mended record."""

import io
from contextlib import closing

import pymarc
import pytest

import kbq
from kbq.errors import ConflictError
from kbq.learning.doubts import Doubt
from kbq.service import Service
from kbq.settings import Settings
from tests.support import corpus
from tests.support.catalogues import as_csv, as_dspace_reads, as_xml, item_id, record, shown
from tests.support.serving import serving
from tests.support.shared_libraries import copy_of, new_library

NAMES = {"astro": "Astronomy", "bio": "Biology", "law": "Law"}
PAPERS = corpus.papers(240, "p")
WRONG, ALSO_WRONG, RIGHT = "p-00000", "p-00001", "p-00002"  # on astronomy, biology and law
MISTAKES = {WRONG: "law", ALSO_WRONG: "astro"}


def as_record(paper, *subjects):
    headings = (f"650 _4 $a{NAMES[subject]}" for subject in subjects)
    return record(paper["id"], paper["title"], f"520 __ $a{paper['abstract']}", *headings)


def fill(library):
    library.load_scheme(corpus.SCHEME, "--tagging", "equal")
    records = (as_record(p, MISTAKES.get(p["id"], p["categories"][0])) for p in PAPERS)
    library.run("ingest", library.write("catalogue.xml", as_xml(*records)))
    return library


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    library = fill(new_library(tmp_path_factory.mktemp("doubts")))
    library.run("train", "--method", "tfidf-svm")
    library.run("papers", "doubts")
    return library


@pytest.fixture
def doubting(searched, tmp_path):
    return copy_of(searched, tmp_path)


def doubts(library, *options):
    return {doubt["id"]: doubt for doubt in library.ask("papers", "doubts", *options)}


def searches(library):
    return [job for job in library.ask("jobs", "list") if job["kind"] == "doubts"]


def rejected(library):
    return [(one["id"], one["heading"]) for one in library.ask("papers", "doubts", "--rejected")]


def written(library, content):
    """The one record with its tags, its headings, and the export's warnings."""
    library.write("fresh.xml", content)
    summary = library.ask("export", "--format", "marcxml", "--into", "fresh.xml", "--output", "out")
    tagged = (library.folder / "out").read_bytes()
    (parsed,) = pymarc.parse_xml_to_array(io.BytesIO(tagged))
    return tagged, [field["a"] for field in parsed.get_fields("650")], " ".join(summary["warnings"])


def test_a_small_catalogue_gives_no_chance_near_certainty(searched):
    """160 records judge each of the 240, which allows odds of 160 to 50."""
    for doubt in doubts(searched).values():
        chances = [one["score"] for one in (doubt, *doubt["wrong"], *doubt["missing"])]
        assert 0.5 < max(chances) < 0.77


@pytest.mark.parametrize("works", [20, 1000, 1_000_000])
def test_tempered_chances_keep_their_order_and_never_show_as_certain(works):
    chances = [Doubt({}, {}, [], works).tempered(step / 10_000) for step in range(1000, 10_001)]
    assert chances == sorted(set(chances))
    assert f"{chances[-1]:.0%}" != "100%"


def test_only_the_miscatalogued_records_are_doubted_with_what_is_wrong_and_missing(searched):
    found = doubts(searched)
    assert set(found) == set(MISTAKES)
    assert found[WRONG]["categories"] == ["law"]
    assert [subject["category"] for subject in found[WRONG]["wrong"]] == ["law"]
    assert [subject["name"] for subject in found[WRONG]["missing"]] == ["Astronomy"]
    first, second = found.values()
    assert first["score"] >= second["score"] > first["wrong"][0]["score"] / 2
    assert list(doubts(searched, "--limit", 1)) == [first["id"]]
    assert "Astronomy" in searched.run("papers", "doubts").stdout
    with kbq.Library(searched.folder / "kbq.db") as library:
        assert library.doubts() == [first, second]
    assert len(searches(searched)) == 1


def test_a_search_lasts_until_a_catalogued_record_changes(doubting):
    doubting.run("review", "decide", WRONG, "Astronomy")
    doubting.ingest(corpus.papers(3, "new", labelled=False))
    assert list(doubts(doubting)) == [ALSO_WRONG]
    assert len(searches(doubting)) == 1

    doubting.run("ingest", doubting.write("mended.xml", as_xml(as_record(PAPERS[1], "bio"))))
    assert doubts(doubting, "--no-wait") == doubts(doubting) == {}
    assert len(searches(doubting)) == 2
    # That search has passed over the decided record.
    doubting.run("review", "undo", WRONG)
    assert list(doubts(doubting)) == [WRONG]


@pytest.mark.parametrize("library", ["postgresql"], indirect=True)
def test_doubts_need_no_model_and_go_with_their_papers_and_their_scheme(library):
    assert doubts(fill(library), "--no-wait") == {}
    assert {row["id"] for row in library.review_sheet("--doubts", "--for", "anna")} == set(MISTAKES)
    library.run("review", "decide", ALSO_WRONG, "bio")
    assert (list(doubts(library)), rejected(library)) == ([WRONG], [(ALSO_WRONG, "Astronomy")])
    library.run("papers", "delete", WRONG, "--yes")
    assert library.sql("SELECT count(*) FROM doubts") == [(1,)]
    scheme = library.ask("status")["schemes"][0]["scheme"]
    library.run("categories", "delete", "--scheme", scheme, "--yes")
    assert library.sql("SELECT count(*) FROM doubt_searches") == [(0,)]


def test_too_few_catalogued_records_are_refused_without_a_job(embedded):
    embedded.load_scheme()
    embedded.ingest(corpus.papers(9, labelled=False))
    assert "nothing to doubt" in embedded.error("papers", "doubts")
    embedded.ingest(corpus.papers(9))
    assert "There are only 9" in embedded.error("papers", "doubts")
    assert searches(embedded) == []


def test_a_sheet_keeps_the_records_subjects_unless_the_reviewer_rejects_them(doubting):
    rows = {row["id"]: row for row in doubting.review_sheet("--doubts", "--for", "anna")}
    assert rows[WRONG]["suggested"] == "law|astro"
    assert rows[WRONG]["why"] == '"Law" may be wrong; "Astronomy" may be missing'
    assert rows[WRONG]["alternatives"] == "#3 bio: Biology"
    assert doubting.review_sheet("--doubts", "--for", "ben", name="ben.csv") == []

    answers = [rows[WRONG] | {"decision": "ok|-#1"}, rows[ALSO_WRONG] | {"decision": "ok"}]
    assert doubting.import_sheet(answers)["recorded"] == 2
    papers = doubting.papers("--status", "confirmed")
    assert (papers[WRONG]["labels"], papers[ALSO_WRONG]["labels"]) == (["astro"], ["astro", "bio"])
    assert rejected(doubting) == [(WRONG, "Law")]
    listed = doubting.run("papers", "doubts")
    assert "No doubt is open" in listed.stdout
    assert f'"Law" in {WRONG}' in listed.stderr


def test_a_row_is_stale_once_a_cataloguer_has_mended_its_record(doubting):
    (row,) = (row for row in doubting.review_sheet("--doubts") if row["id"] == WRONG)
    doubting.run("ingest", doubting.write("mended.xml", as_xml(as_record(PAPERS[0], "astro"))))
    assert doubting.import_sheet([row | {"decision": "ok"}])["stale"] == 1
    assert doubting.ask("papers", "show", WRONG)["labels"] == ["astro"]


def test_a_sheet_does_not_reject_a_heading_that_came_after_it_was_given_out(doubting):
    paper = corpus.papers(1, "new")[0]
    doubting.run("ingest", doubting.write("new.xml", as_xml(as_record(paper))))
    doubting.run("categories", "automatic", "astro", "never")
    doubting.run("classify")
    (row,) = (row for row in doubting.review_sheet() if row["id"] == paper["id"])
    doubting.run("ingest", doubting.write("new.xml", as_xml(as_record(paper, "law"))))
    assert doubting.import_sheet([row | {"decision": "astro"}])["recorded"] == 1
    assert rejected(doubting) == []
    assert doubting.ask("papers", "show", paper["id"])["labels"] == ["astro", "law"]


def test_the_queue_deals_out_doubts_only_when_asked_and_likeliest_first(doubting):
    first, second = doubts(doubting).values()
    with closing(Service(Settings.from_environment(doubting.environment))) as service:
        ordinary = service.review.turn("anna")
        assert (ordinary.reserved, ordinary.has_doubts) == (None, True)
        annas, bens = (service.review.turn(name, doubts=True).reserved for name in ("anna", "ben"))
        assert (annas.paper.id, bens.paper.id) == (first["id"], second["id"])
        assert (annas.accepted, annas.paper.reason) == (first["categories"], first["reason"])
        missing = first["missing"][0]["category"]
        assert annas.candidates[1].id == missing
        assert service.review.turn("cleo", doubts=True).with_others == 2

        service.review.decide(first["id"], [missing], reviewer="anna", ref=annas.ref)
        assert service.review.turn("anna", doubts=True).reserved is None
        service.review.undo(first["id"], reviewer="anna")
        assert service.review.turn("cleo", doubts=True).reserved.paper.id == first["id"]
        with pytest.raises(ConflictError, match="cleo has"):
            service.review.turn("anna", paper=first["id"])


def test_the_server_offers_the_doubts_and_lists_the_rejected_headings(doubting):
    first, second = doubts(doubting).values()
    with serving(doubting) as site:
        client = site.client("reviewer")
        assert client.get("/api/doubts").json() == [first, second]
        assert "/review?doubts=True" in client.get("/review").text
        assert first["title"] in client.get("/review?doubts=True").text
        client.post("/api/decisions", json={"paper": WRONG, "categories": ["astro"]})
        assert [left["heading"] for left in client.get("/api/rejected-headings").json()] == ["Law"]


@pytest.mark.parametrize("is_ingested", [False, True])
def test_a_confirmed_subject_reaches_the_record_and_an_undo_withdraws_it(doubting, is_ingested):
    original = as_xml(as_record(PAPERS[0], "law"))
    doubting.run("review", "decide", WRONG, "astro")
    tagged, headings, warnings = written(doubting, original)
    assert headings == ["Law", "Astronomy"]
    assert f'"Law" in {WRONG}' in warnings
    if is_ingested:
        doubting.run("ingest", doubting.write("back.xml", tagged))
        assert rejected(doubting) == [(WRONG, "Law")]

    assert doubting.ask("review", "undo", WRONG)["categories"] == ["law"]
    assert doubting.export()[WRONG]["withdrawn"] == ["astro"]
    restored, headings, warnings = written(doubting, tagged)
    assert (headings, warnings, rejected(doubting)) == (["Law"], "", [])
    assert written(doubting, restored)[0] == restored
    doubting.run("review", "decide", WRONG, "astro", "law")
    assert written(doubting, restored)[1] == ["Law", "Astronomy"]


def test_a_rejected_heading_is_listed_until_it_is_mended_and_is_never_withdrawn(doubting):
    doubting.run("review", "decide", WRONG, "law")
    doubting.run("review", "decide", WRONG, "--none", "--overrule")
    assert doubting.export()[WRONG]["withdrawn"] == []
    original = as_xml(as_record(PAPERS[0], "law"))
    assert written(doubting, original)[0].decode() == original
    assert rejected(doubting) == [(WRONG, "Law")]

    doubting.run("ingest", doubting.write("mended.xml", as_xml(as_record(PAPERS[0], "astro"))))
    assert rejected(doubting) == []
    assert doubting.ask("papers", "show", WRONG)["labels"] == ["astro"]
    assert "either" in doubting.run("review", "decide", RIGHT, status=2).stderr


def test_only_the_main_heading_is_judged_and_the_whole_one_is_kept_or_mended(doubting):
    doubting.run("categories", "set", "--subdivisions")
    paper = PAPERS[0]
    divided = record(WRONG, paper["title"], f"520 __ $a{paper['abstract']}", "650 _4 $aLaw $zPeru")
    doubting.run("ingest", doubting.write("divided.xml", as_xml(divided)))
    (row,) = (row for row in doubting.review_sheet("--doubts") if row["id"] == WRONG)
    assert row["suggested"] == "law--Peru|astro"
    assert row["why"] == '"Law" may be wrong; "Astronomy" may be missing'
    doubting.import_sheet([row | {"decision": "ok"}])
    assert (written(doubting, as_xml(divided))[1], rejected(doubting)) == (["Law", "Astronomy"], [])
    doubting.run("review", "decide", WRONG, "astro", "--overrule")
    assert rejected(doubting) == [(WRONG, "Law -- Peru")]


def test_an_undo_leaves_the_automatic_tag_that_a_cataloguer_has_left(doubting):
    paper = corpus.papers(1, "new")[0]
    doubting.run("models", "precision", "none")
    doubting.run("ingest", doubting.write("new.xml", as_xml(as_record(paper))))
    doubting.run("classify")
    tagged, _, _ = written(doubting, as_xml(as_record(paper)))
    heading = '<datafield tag="650" ind1=" " ind2="4"><subfield code="a">Law</subfield></datafield>'
    catalogued = tagged.replace(b"</record>", f"{heading}</record>".encode())
    doubting.run("ingest", doubting.write("back.xml", catalogued))

    doubting.run("review", "decide", paper["id"], "astro", "law")
    doubting.run("review", "undo", paper["id"])
    after, headings, _ = written(doubting, catalogued)
    assert (after, headings) == (catalogued, ["Astronomy", "Law"])
    assert shown(pymarc.parse_xml_to_array(io.BytesIO(after))[0], "883")


def test_an_undo_withdraws_a_confirmed_subject_from_a_dspace_item(doubting):
    item, field = item_id(1), "dc.subject.classification"

    def export(cell):
        header = "id", "collection", "dc.title", field
        return doubting.write("items.csv", as_csv(header, (item, "1/2", "Comet", cell)))

    def tags_after(cell):
        printed = doubting.run("export", "--format", "dspace", "--into", export(cell)).stdout
        return as_dspace_reads(printed)[item][field]

    doubting.run("ingest", export("Law"))
    assert doubting.ask("papers", "show", item)["status"] == "catalogued"
    doubting.run("review", "decide", item, "law", "astro")
    assert tags_after("Law") == ["Law", "Astronomy"]
    doubting.run("review", "undo", item)
    assert tags_after("Law||Astronomy") == ["Law"]
