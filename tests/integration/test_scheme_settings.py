import os
import pty
import subprocess
import sys

import pytest

import kbq
from tests.support import corpus

BILINGUAL = """id,name_en,name_de,parent
sci,Sciences,Wissenschaften,
astro,Astronomy,Astronomie,sci
bio,Biology,Biologie,sci
law,Law,Recht,
"""


def names(library):
    return [one["name"] for one in library.ask("categories", "list")]


def test_a_later_load_keeps_the_settings_unless_they_are_given(library):
    library.load_scheme(BILINGUAL, "--tagging", "equal", "--language", "ger")
    library.run("categories", "set", "--marc-field", "650", "--marc-source", "gnd", "--broader")
    library.load_scheme(BILINGUAL + "art,Art,Kunst,\n")
    expected = {"tagging": "equal", "language": "de", "marc_source": "gnd", "broader": True}
    assert library.ask("categories", "set").items() >= expected.items()
    assert names(library)[-1] == "Kunst"
    assert library.load_scheme(BILINGUAL + "art,Art,Kunst,\n", "--language", "en")["version"] == 2
    assert names(library)[-1] == "Art"
    assert library.ask("categories", "set", "--marc-source", "")["marc_source"] is None


def test_another_language_changes_the_names_and_nothing_else(embedded):
    embedded.fill().load_scheme(BILINGUAL)
    embedded.train("--method", "tfidf-svm")
    embedded.run("classify")
    before, stamps = embedded.papers(), embedded.sql("SELECT max(changed_at) FROM tag_states")
    assert embedded.ask("categories", "set", "--language", "de")["version"] == 2
    assert embedded.papers() == before
    assert embedded.sql("SELECT min(changed_at) FROM tag_states") > stamps
    assert embedded.ask("suggest", "judge court")["ranking"][0]["name"] == "Recht"
    law = embedded.ask("categories", "show", "Law")
    assert (law["labels"], law["former_names"]) == ({"en": "Law", "de": "Recht"}, [])
    assert "de, en" in embedded.ask("categories", "set", "--language", "fi")["warnings"][0]


def test_names_of_no_stated_language_are_in_the_schemes(embedded):
    embedded.load_scheme("id,name,notation\na,Recht,34\n", "--language", "de")
    (listed,) = embedded.ask("categories", "list")
    assert (listed["labels"], listed["notation"]) == ({"de": "Recht"}, "34")


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--language", "x1"),
        ("--marc-field", "245"),
        ("--marc-field", "65"),
        ("--marc-source", "a$b"),
    ],
)
def test_a_wrong_setting_is_refused(embedded, option, value):
    embedded.load_scheme()
    assert option in embedded.run("categories", "set", option, value, status=2).stderr


def test_a_grouping_heading_is_never_suggested(embedded):
    embedded.fill(test_labels=False).train("--method", "tfidf-svm")
    embedded.run("classify")
    assert embedded.ask("categories", "grouping", "Law", "yes")["grouping"]
    embedded.load_scheme(corpus.SCHEME + "art,Art\n")
    paper = embedded.export()["test-00002"]
    assert (paper["status"], paper["reason"]) == ("review", '"Law" is a grouping heading')
    assert "law" not in [one["category"] for one in paper["ranking"]] + paper["categories"]
    embedded.run("categories", "grouping", "law", "default")
    assert embedded.export()["test-00002"]["categories"] == ["law"]


def test_an_id_in_another_letter_case_is_the_same_category(embedded):
    embedded.fill().train("--method", "tfidf-svm")
    embedded.load_scheme("id,name\nastro,Astronomy\nbio,Biology\nLAW,Law\n")
    suggested = embedded.ask("suggest", "judge court")
    assert (suggested["categories"], suggested["status"]) == (["LAW"], "automatic")


def test_papers_are_listed_with_those_of_narrower_categories(library):
    library.fill(test=6).load_scheme(BILINGUAL)
    library.train("--method", "tfidf-svm")
    library.ingest(corpus.papers(6, "new"), "--no-labels")
    library.run("classify")
    assert library.papers("--category", "sci") == {}
    assert len(library.papers("--category", "sci", "--narrower")) == 48
    assert "--category" in library.run("papers", "list", "--narrower", status=2).stderr


def test_the_list_has_pages_and_a_search(library):
    library.load_scheme(BILINGUAL)

    def listed(*options):
        return [one["id"] for one in library.ask("categories", "list", *options)]

    assert listed("--limit", 2, "--after", "sci") == ["astro", "bio"]
    assert listed("--search", "rech") == ["law"]


@pytest.mark.parametrize(("answer", "status", "first"), [("n", 1, "Astronomy"), ("y", 0, "Oak")])
def test_another_scheme_over_the_first_is_asked_about_on_a_terminal(
    embedded, answer, status, first
):
    embedded.load_scheme()
    file = embedded.write("trees.csv", "id,name\noak,Oak\n")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    done = subprocess.run(
        [sys.executable, "-m", "kbq", "categories", "load", embedded.folder / file],
        env=os.environ | embedded.environment,
        stdin=terminal,
        stderr=terminal,
        timeout=60,
    )
    os.close(keyboard), os.close(terminal)
    assert (done.returncode, names(embedded)[0]) == (status, first)


def test_python_has_the_settings_too(tmp_path):
    (tmp_path / "scheme.csv").write_text(BILINGUAL)
    with kbq.Library(tmp_path / "kbq.db") as library:
        library.load_categories(tmp_path / "scheme.csv", tagging="equal", language="de")
        assert library.set_scheme(marc_field="650")["tagging"] == "equal"
        assert [one["name"] for one in library.categories(search="law")] == ["Recht"]
