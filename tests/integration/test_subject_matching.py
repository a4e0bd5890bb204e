"""Which category a subject means, and how a large scheme is asked."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kbq.catalog.schemes import matching
from kbq.catalog.schemes.scheme import choose_scheme
from kbq.db import schemes, terms
from kbq.db.engine import Database
from kbq.records import Category
from kbq.service import Service
from kbq.settings import Settings
from tests.support import corpus

THESAURUS = """id,notation,uri,name_en,name_de,synonyms_fi,parent,description,grouping,replaced_by
sci,5,,Sciences,Wissenschaften,,,,yes,
geo,55,https://d-nb.info/gnd/4020227-6,Geology,Geologie,maatiede,sci,About rocks.,,
oce,551.46,,Ocean geology,Meeresgeologie,,geo,,,
map,912,,Geology--Maps,Ökokarten,,,,,
t1,,,Theory,Theorie,,geo,,,
t2,,,Theory,Theorie,,map,,,
old,,,Geognosy,,,,,,geo
"""
PADDING = "".join(f"p{n},,,Padding {n},Füllung {n},,,,,\n" for n in range(3000))


def labels_of(library, *subjects):
    library.ingest([{"id": one, "title": one, "categories": [one]} for one in subjects])
    return {key: "".join(paper["labels"]) for key, paper in library.papers().items()}


@contextmanager
def service_of(library):
    service = Service(Settings.from_environment(library.environment))
    yield service
    service.close()


@pytest.mark.parametrize("padding", ["", PADDING], ids=["read whole", "by the index"])
def test_subjects_match_any_label_uri_or_path(library, padding):
    library.load_scheme(THESAURUS + padding, "--language", "de")
    expected = {
        "GEOLOGY": "geo",
        "Geologie": "geo",
        "maatiede": "geo",
        "Geognosy": "geo",
        "55": "geo",
        "http://d-nb.info/gnd/4020227-6": "geo",
        "4020227-6": "geo",
        "Geology -- Maps": "map",
        "Okokarten": "",
        "Theory": "",
        "Sciences::Geology": "geo",
        "Subjects::Wissenschaften::Geologie::Theory": "t1",
        "Geology--Maps::Theory": "t2",
        "Elsewhere::Theory": "",
        "UDC::55 Geology": "geo",
        "55 Years": "",
    }
    assert labels_of(library, *expected) == expected


DEWEY = "id,name,parent\n000,A,\n004,B,000\n300,C,\n330,D,300\n500,E,\n510,F,500\n"
SECTIONS = "key,title\n" + "".join(f"{n:03},Section {n}\n" for n in range(1000))
WEBDEWEY = "id,name,parent\n51,Division,\n" + "".join(f"51{n},S{n},51\n" for n in range(8))


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (DEWEY, {"004.6/5": "004", "330.1": "330", "512.5": "510", "ddc:020": "000", "620": ""}),
        (DEWEY, {"3301": "", "33": "", "300 years": ""}),
        ("id,name\n004,A\n330,B\n530,C\n", {"530.12": "530", "531": "530"}),
        (SECTIONS, {"004.6/5": "004", "530.12": "530", "ddc:025": "025"}),
        (WEBDEWEY, {"512.5": "512", "ddc:519.2": "51", "620": ""}),
        ("id,name\n100,A\n101,B\n102,C\n", {"100.5": "", "103": "", "1001": ""}),
        ("id,name\n100,A\n200,B\n300,C\n", {"100.5": "", "120": ""}),
        ("id,name,parent\n1,A,\n2,B,1\n3,C,1\n12,D,1\n", {"13": "", "2.5": ""}),
        ("id,name,parent\n1,A,\n1.1,B,1\n1.2,C,1\n", {"1.1.4": "1.1", "1.12": "1", "12": ""}),
        ("id,name,parent\n68-XX,A,\n68Txx,B,68-XX\n", {"68T05": "68Txx", "68Q10": "68-XX"}),
        ("id,name,parent\nC,A,\nC2,B,C\nC21,D,C2\n", {"C22": "C2", "C9": "C", "CO2": ""}),
        (
            "id,notation,name,parent\na,1,A,\nb,5,B,\nc,55,C,b\n551,56,D,b\n",
            {"551.46(4)": "c", "1984": "", "5G": ""},
        ),
    ],
)
def test_a_longer_number_counts_for_its_nearest_class_in_a_classification(
    embedded, table, expected
):
    embedded.load_scheme(table)
    assert labels_of(embedded, *expected) == expected


@given(st.text(max_size=30))
def test_texts_that_match_are_found_under_one_term(text):
    for variant in (text.upper(), f" {text} ", text.replace("--", " -- ")):
        if terms.subject_key(variant) == terms.subject_key(text):
            assert terms.term_of(variant) == terms.term_of(text)


@given(st.text(st.characters(max_codepoint=127), max_size=20))
def test_plain_text_has_the_same_term_as_with_a_wide_space(text):
    assert terms.term_of(text) == terms.term_of(f"{text}\u3000")


@given(st.integers(1, 900), st.integers(3, 99))
def test_running_numbers_are_never_class_numbers(first, count):
    counted = [Category(f"{n:03}", "Name") for n in range(first, first + count)]
    assert matching.numbering_of(counted) is None


def test_search_completes_labels_words_and_numbers_best_first(library):
    library.load_scheme(THESAURUS + PADDING)
    with service_of(library) as service:

        def found(text, limit=10):
            return [hit.id for hit in service.categories.search(text, None, limit)]

        assert found("geol") == ["geo", "map", "oce"]
        assert found("geol", 1) == found("MAAT") == found("geogn") == ["geo"]
        assert found("oko") == ["map"]
        assert found("55")[:2] == ["geo", "oce"]
        assert found("p")[:2] == ["p0", "p1"]
        assert found("%") == found("") == found("\x00") == []
        (hit,) = service.categories.search("meeres")
        assert (hit.name, hit.matched) == ("Ocean geology", "Meeresgeologie")
        assert [one.name for one in hit.broader] == ["Geology", "Sciences"]
        assert service.categories.search("geology")[0].description == "About rocks."
        with ThreadPoolExecutor(4) as threads:
            texts = [f"fullung {n}" for n in range(40)]
            assert [ids[0] for ids in threads.map(found, texts)] == [f"p{n}" for n in range(40)]


def test_everyday_commands_do_not_read_a_large_scheme(embedded, monkeypatch):
    embedded.fill().train("--method", "tfidf-svm")
    padding = "".join(f"p{n},Padding {n}\n" for n in range(9000))
    embedded.load_scheme("id,name\nastro,Astronomy\nbio,Biology\nlaw,Law\n" + padding)
    embedded.sql("UPDATE schemes SET version = 9")  # so that nothing is remembered of it
    monkeypatch.delattr(schemes, "categories_of")
    assert embedded.ask("classify")["classified"] == 72
    assert embedded.ask("status")["schemes"][0]["categories"] == 9003
    assert len(embedded.papers("--category", "Law", "--narrower")) == 24
    assert embedded.ask("papers", "show", "test-00002")["ranking"][0]["name"] == "Law"
    assert embedded.ask("suggest", "judge court")["categories"] == ["law"]
    assert embedded.ask("categories", "show", "padding 7")["never_automatic"]
    assert len(embedded.run("categories", "list").stdout.splitlines()) == 201
    assert "Closest: Padding" in embedded.error("categories", "show", "Paddink 7")
    assert embedded.ingest(corpus.papers(6, "more"))["matched_labels"] == 6


def test_a_version_that_was_rolled_back_is_not_remembered(embedded):
    from kbq.catalog.schemes import versions

    embedded.load_scheme()
    db = Database(embedded.environment["KBQ_DATABASE_URL"])
    with db.write() as tx:
        versions.load(tx, None, [Category("law", "Never stored")], yes=True)
        assert choose_scheme(tx, None).category("law").name == "Never stored"
        tx.rollback()
    embedded.load_scheme("id,name\nlaw,Justice\n", "--yes")
    with db.read() as tx:
        scheme = choose_scheme(tx, None)
    assert scheme.category("law").name == "Justice"
    db.close()


def test_circles_among_parents_and_replacements_end(embedded):
    circle = "".join(f"r{n},Old {n},,r{(n + 1) % 2000}\n" for n in range(2000))
    table = "id,name,parent,replaced_by\na,A,c,\nb,B,a|outside,\nc,C,b,\n" + circle
    assert "1 circle" in embedded.load_scheme(table)["warnings"][0]
    assert labels_of(embedded, "Old 5", "B") == {"Old 5": "", "B": "b"}
    assert list(embedded.papers("--category", "c", "--narrower")) == ["B"]
    db = Database(embedded.environment["KBQ_DATABASE_URL"])
    with db.read() as tx:
        assert choose_scheme(tx, None).ancestors("c") == ["b", "a"]
    db.close()


def test_a_main_heading_may_end_with_an_open_date(embedded):
    embedded.load_scheme('id,name\ncovid,"COVID-19 Pandemic, 2020-"\nlaw,Law\n')
    headings = [f"COVID-19 Pandemic, 2020-{dashes}Social aspects" for dashes in ("--", " -- ")]
    assert labels_of(embedded, *headings) == dict.fromkeys(headings, "covid")
