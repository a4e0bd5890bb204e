import pytest

from kbq.catalog.schemes import versions
from tests.support import corpus


def test_loading_the_same_scheme_again_makes_no_version(library):
    assert library.load_scheme()["version"] == 1
    again = library.load_scheme()
    assert (again["version"], again["changes"]) == (1, [])


def test_a_new_version_reports_its_changes_and_a_dry_run_makes_none(library, monkeypatch):
    monkeypatch.setattr(versions, "CATEGORIES_AT_ONCE", 2)
    library.fill()
    table = "id,name,replaced_by\nastro,Space,\nbio,Biology,life\nlife,Life,\n"
    report = library.load_scheme(table, "--dry-run")
    changes = {one["id"]: (one["change"], one.get("papers")) for one in report["changes"]}
    assert changes == {
        "life": ("added", None),
        "astro": ("renamed", 24),
        "bio": ("merged", 24),
        "law": ("retired", 24),
    }
    assert len(library.ask("categories", "list")) == 3
    library.load_scheme(table)
    papers = {one["id"]: one["papers"] for one in library.ask("categories", "list")}
    assert papers == {"astro": 24, "life": 24}


def test_an_older_model_stays_right_about_the_categories_that_remain(library):
    library.fill(test_labels=False).train()
    library.run("classify")
    library.load_scheme("id,name,replaced_by\nbio,Biology,life\nlife,Life,\nlaw,Law,\n")
    tags = library.export("--collection", "test")
    assert tags["test-00002"]["categories"] == ["law"]
    assert tags["test-00001"]["categories"] == ["life"]
    assert (tags["test-00000"]["categories"], tags["test-00000"]["status"]) == ([], "review")
    assert all(one["category"] != "astro" for line in tags.values() for one in line["ranking"])
    assert "test-00000" in library.papers("--status", "review")


def test_schemes_stand_side_by_side(library):
    library.fill()
    library.load_scheme("id,name\nL,Law\nB,Bio\n", "--scheme", "small")
    assert "--scheme" in library.error("train")
    library.train("--scheme", "small")
    assert library.ask("suggest", "judge court", "--scheme", "small")["categories"] == ["L"]
    assert "no model" in library.error("suggest", "judge", "--scheme", "default")


def test_a_name_that_two_categories_share_labels_neither(embedded):
    embedded.load_scheme("id,name\na,Theory\nb,Theory\n")
    assert embedded.ingest([{"title": "T", "categories": ["theory"]}])["unmatched_labels"] == 1
    assert "Use an id: a, b" in embedded.error("categories", "show", "Theory")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("id,name\na,One\nA,Two\n", 'line 3: the id "A" is also on line 2'),
        ("id,name\na,One\n,Two\n", "line 3: the id is empty"),
        ("id,name,replaced_by\na,One,lwa\nlaw,Law,\n", "Closest: law"),
        ("id,name\n", "no categories"),
        ("id,name,retired\nlaw,Law,yes\n", "only retired ones"),
    ],
)
def test_a_faulty_scheme_changes_nothing(embedded, table, cause):
    embedded.load_scheme(corpus.SCHEME)
    assert cause in embedded.error("categories", "load", embedded.write("new.csv", table))
    assert len(embedded.ask("categories", "list")) == 3


def test_replacements_that_lead_in_a_circle_are_warned_of(embedded):
    table = "id,name,replaced_by\nlaw,Law,\na,A,b\nb,B,a\nself,Self,self\nc,C,a\n"
    done = embedded.run("categories", "load", embedded.write("circle.csv", table))
    assert "2 circles" in done.stderr


def test_a_mistyped_parent_is_warned_of(embedded):
    assert embedded.load_scheme("id,name,parent\na,A,group\nb,B,group\n")["warnings"] == []
    (warning,) = embedded.load_scheme("id,name,parent\na,A,\nb,B,a\nc,C,a.\n")["warnings"]
    assert '1 parent that it does not have: "a."' in warning


def test_the_order_of_columns_makes_no_version(embedded):
    embedded.load_scheme("id,name_de,name_en,hidden,synonyms\na,Recht,Law,Lwa,Justice\n")
    again = embedded.load_scheme("synonyms,hidden,name_en,name_de,id\nJustice,Lwa,Law,Recht,a\n")
    assert (again["version"], again["changes"]) == (1, [])


def test_a_stray_byte_does_not_garble_the_names_of_a_scheme(embedded):
    names = "id,name\n1,Économie générale\n2,Société\n".encode() + b"3,Children\x92s books\n"
    error = embedded.error("categories", "load", embedded.write("mixed.csv", names))
    assert "line 4: a character is not valid utf-8" in error
    embedded.load_scheme("id,name\n1,SociÃ©tÃ© as published\n2,Law\n")
    assert embedded.ask("categories", "show", "1")["name"] == "SociÃ©tÃ© as published"
