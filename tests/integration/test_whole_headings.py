"""Headings that are composed of a main heading and subdivisions."""

import shutil
from contextlib import closing

import pymarc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbq.catalog.schemes.scheme import choose_scheme
from kbq.catalog.schemes.subdivision_codes import guessed_code
from kbq.db.engine import Database
from kbq.records import Prediction, Suggestion
from kbq.service import Service
from kbq.settings import Settings
from tests.support.catalogues import record
from tests.support.headings import PUBLISHED, derive, ingest, with_catalogue, written
from tests.support.library import Library


@pytest.fixture(scope="module")
def derived_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("headings")
    library = Library(folder, f"sqlite:///{folder}/kbq.db")
    derive(with_catalogue(library))
    return library


@pytest.fixture
def derived(derived_once, embedded):
    shutil.copytree(derived_once.folder, embedded.folder, dirs_exist_ok=True)
    return embedded


def scheme_of(library):
    with Database(library.environment["KBQ_DATABASE_URL"]).read() as tx:
        return choose_scheme(tx, None)


def service_of(library):
    return closing(Service(Settings.from_environment(library.environment)))


def completions(library, text):
    with service_of(library) as service:
        return [hit.name for hit in service.categories.search(text, limit=4)]


def decided(library, decision):
    summary = library.decide("new", decision, "--overrule")
    assert summary["recorded"] == 1, summary
    return summary


@pytest.mark.parametrize(
    ("decision", "tags"),
    [
        (" courts  --  ALASKA. ", {"Courts--Alaska"}),
        ("Courts\N{EM DASH}Texas; Bees--Maps", {"Courts--Texas", "Bees--Maps"}),
        ("Courts--Alaska, Bees|-Bees", {"Courts--Alaska"}),
        ("$a United States. $b Army $v maps", {"United States. Army--Maps"}),
        ("covid-19 pandemic, 2020---history", {"COVID-19 Pandemic, 2020---History"}),
    ],
)
def test_a_decision_names_whole_headings_as_people_type_them(derived, decision, tags):
    decided(derived, decision)
    paper = derived.papers()["new"]
    assert set(paper["tags"]) == set(paper["labels"]) == tags


def test_confirmed_headings_are_written_in_the_catalogues_own_subfields(derived):
    decided(derived, "Bees--Texas--Statistics|Alaska--Statistics--Maps|United States. Army--Alaska")
    assert written(derived) == {
        "610 10 $aUnited States. $bArmy $zAlaska",
        "650 _0 $aBees $zTexas $vStatistics",
        "651 _0 $aAlaska $xStatistics $vMaps",
    }


def test_a_new_subdivision_gets_the_subfield_that_is_typed_or_else_a_guess(derived):
    summary = decided(derived, "Bees--juneau (alaska)|Courts $z Nunavik|Courts--Histroy")
    assert any('"Histroy"' in note and "Closest: History" in note for note in summary["warnings"])
    assert written(derived) == {
        "650 _0 $aBees $zJuneau (Alaska)",
        "650 _0 $aCourts $zNunavik",
        "650 _0 $aCourts $xHistroy",
    }
    decided(derived, "Bees--NUNAVIK|Courts $x Maps|Bees--Alaska--Seward Glacier")
    derived.run("ingest", "records.mrc")
    assert written(derived) == {
        "650 _0 $aBees $zNunavik",
        "650 _0 $aCourts $xMaps",
        "650 _0 $aBees $zAlaska $zSeward Glacier",
    }


def test_a_subfield_that_is_typed_into_the_search_reaches_the_decision(derived):
    with service_of(derived) as service:
        (hit,) = service.categories.search("Courts--Alaska $y Thaw")
        (candidate,) = service.review.candidates([hit.id])
        assert candidate.name == "Courts--Alaska--Thaw"
        assert service.review.decide("new", [candidate.id]).categories == [candidate.name]
    assert written(derived) == {"650 _0 $aCourts $zAlaska $yThaw"}


def test_a_loaded_scheme_takes_fields_and_subfields_from_the_records(library):
    with_catalogue(library).load_scheme(PUBLISHED, "--tagging", "equal")
    library.run("categories", "set", "--marc-source", "lcsh")
    assert "--subdivisions" in library.decide("new", "Courts--Alaska")["warnings"][0]
    library.run("categories", "set", "--subdivisions")
    assert library.ask("categories", "show", "Bees")["papers"] == 4
    assert list(library.papers("--category", "bees--diseases")) == ["r5"]
    decided(library, "stadiums--texas|Juneau (Alaska)--Maps|Bees--Diseases--Texas")
    assert set(library.papers()["new"]["labels"]) == {"sh5", "sh7--Maps", "sh2--Diseases--Texas"}
    assert "new" in library.papers("--category", "Stadiums")
    assert written(library) == {
        "650 _0 $aStadiums $zTexas. $0https://example.org/sh5",
        "650 _0 $aBees $xDiseases $zTexas",
        "651 _0 $aJuneau (Alaska) $vMaps",
    }
    assert completions(library, "Courts--Al")[:2] == ["Courts--Alaska", "Courts--Alabama"]


def test_the_latest_records_decide_a_subdivisions_subfield(derived):
    for code in "xv":
        fields = f"650 _0 $aCourts ${code}Rules."
        ingest(derived, *(record(f"{code}{n}", f"Rules {code} {n}", fields) for n in range(4)))
        assert scheme_of(derived).subdivision_codes()["Rules"] == code


def test_a_written_heading_stays_kbqs_own_through_a_publishers_file_until_it_is_deleted(derived):
    decided(derived, "Courts--Texas|Bees--Maps")
    before = written(derived)
    assert derived.ask("ingest", "tagged.mrc")["own_tags"] == 2
    derived.load_scheme(PUBLISHED)
    assert written(derived, "tagged.mrc") == before
    derived.run("ingest", "tagged.mrc")
    kept = "650 _0 $aBees $vMaps. $7urn:kbq:lcsh:sh2--Maps"
    ingest(derived, record("new", "Benches and hives", kept))
    assert derived.papers()["new"]["labels"] == ["sh2--Maps"]


def test_a_main_heading_that_a_cataloguer_subdivides_does_not_count_as_removed(derived):
    derived.run("categories", "set", "--no-subdivisions")
    derived.run("models", "precision", "none")
    derived.run("train", "--method", "tfidf-svm")
    derived.run("categories", "set", "--subdivisions")
    derived.run("classify")
    main, *others = derived.export()["new"]["categories"]
    written(derived)
    ingest(derived, record("new", "Benches and hives", f"650 _0 $a{main} $zTexas."))
    fates = dict(derived.sql("SELECT category, fate FROM written_tags"))
    assert fates == {main: "gone"} | dict.fromkeys(others, "missing")


def test_a_scheme_whose_ids_are_its_headings_tells_a_whole_one_from_its_main_heading(embedded):
    embedded.load_scheme("id,name\nBees,Bees\nBees--Diseases,Bees--Diseases\n")
    embedded.run("categories", "set", "--subdivisions")
    embedded.run("categories", "grouping", "Bees--Diseases", "yes")
    assert [listed["grouping"] for listed in embedded.ask("categories", "list")] == [False, True]
    assert '"Bees"' in embedded.error("categories", "automatic", "Bees--Maps", "never")


def test_a_search_completes_subdivisions_the_likeliest_for_that_heading_first(derived):
    assert completions(derived, "courts--al") == [
        "Courts--Alaska",
        "Courts--Alabama",
        "Courts--Alaska--History",
        "Courts--Al",
    ]
    assert completions(derived, "Courts -- ")[0] == "Courts--Alaska"
    assert completions(derived, "E-mail--asp")[0] == "E-mail--Economic aspects"
    assert completions(derived, "Courts--Alaska--h")[0] == "Courts--Alaska--History"


def test_a_models_composed_suggestions_follow_the_scheme(derived):
    tags = ["Bees--diseases", "Courts--Texas", "Courts--Alaska"]
    said = Prediction([Suggestion(tag, 0.4 - n / 10, 0.4) for n, tag in enumerate(tags)], tags[:1])

    def suggested():
        return [tag for tag, *_ in scheme_of(derived).bring_up_to_date(said).ranking]

    assert suggested() == ["Bees--Diseases", "Courts--Texas", "Courts--Alaska"]
    derived.load_scheme(PUBLISHED)
    assert suggested() == ["sh3", "sh1--Texas", "sh1--Alaska"]
    assert scheme_of(derived).split("sh3") == ("sh2", ("Diseases",))
    assert scheme_of(derived).ancestors("sh3") == ["sh2"]
    derived.load_scheme(PUBLISHED.replace("sh3,Bees--Diseases,https://example.org/sh3,\n", ""))
    assert scheme_of(derived).successor_of("sh3") == "sh2--Diseases"
    derived.run("categories", "set", "--no-subdivisions")
    assert suggested() == ["sh1", "sh2"]


def test_any_subdivisions_make_a_tag_that_comes_apart_into_them(derived_once):
    scheme = scheme_of(derived_once)

    @given(
        st.sampled_from([category.id for category in scheme.live]),
        st.lists(st.text("ab19-., ", max_size=6), max_size=4),
    )
    def check(main, subdivisions):
        tag = scheme.composed(main, subdivisions)
        assert scheme.split(tag) == (main, scheme.headings.spelled(subdivisions))
        assert scheme.successor_of(tag) == scheme.category(tag).id == tag

    check()


def test_a_subdivision_without_a_subfield_is_told_by_its_words():
    by_code = {
        "v": ["Periodicals", "Handbooks, manuals, etc", "Early works to 1800"],
        "x": ["Law and legislation", "Effect of climate on", "Water supply"],
        "y": ["20th century", "1945-", "To 1500", "Civil War, 1861-1865"],
        "z": ["United States", "Ontario", "Great Britain", "Lane County", "Washington (State)"],
    }
    for code, subdivisions in by_code.items():
        assert set(map(guessed_code, subdivisions)) == {code}


def test_a_pasted_field_loses_its_numbered_subfields_and_may_have_no_others(derived):
    stray = "$a Courts $z Alaska $e depicted"
    assert "the subfield $e" in derived.error("review", "decide", "new", stray)
    assert completions(derived, stray) == []
    decided(derived, "$a Courts $z Alaska. $0 http://example.org/a--b|Bees$vMaps.$2lcsh$0(DLC)1")
    assert written(derived) == {"650 _0 $aCourts $zAlaska", "650 _0 $aBees $vMaps"}


@pytest.mark.parametrize("first_indicator", [" ", "1"])  # with "1", kbq writes the field anew
def test_ids_that_the_catalogue_adds_to_kbqs_heading_stay(derived, first_indicator):
    decided(derived, "Bees--Maps")
    written(derived)
    linked = pymarc.Record((derived.folder / "tagged.mrc").read_bytes())
    linked["650"].indicator1 = first_indicator
    linked["650"].add_subfield("0", "(X)1", pos=2)
    linked["650"].add_subfield("0", "https://example.org/2")
    derived.run("ingest", derived.write("linked.mrc", linked.as_marc()))
    expected = "650 _0 $aBees $0(X)1 $vMaps. $0https://example.org/2"
    assert written(derived, "linked.mrc") == {expected}
