"""Class numbers, other headings and names are evidence, and none of them gives the answer away."""

import random

import pytest

from tests.support import corpus
from tests.support.catalogues import as_binary, record
from tests.support.shared_libraries import copy_of, new_library

NAMES = {"astro": "Astronomy", "bio": "Biology", "law": "Law"}
DEWEY = {"astro": "523", "bio": "571", "law": "347"}
SHELVES = "id,name\nnorth,North wing\nsouth,South wing\n"
VAGUE = corpus.doubtful(1, "vague")[0]["abstract"]


def catalogued(count):
    """A third of the texts say nothing, but the Dewey number always does."""
    generator = random.Random(0)
    for number, paper in enumerate(corpus.papers(count, "old")):
        (category,) = paper["categories"][:1]
        is_vague = generator.random() < 0.35
        yield record(
            paper["id"],
            f"Study and report {number}" if is_vague else paper["title"],
            f"520 __ $a{VAGUE if is_vague else paper['abstract']}",
            f"082 04 $a{DEWEY[category]}.{number % 7}",
            f"100 1_ $aWriter{number % 40}, Ada",
            f"650 _0 $a{NAMES[category]} $xHistory.",
            f"650 _7 $a{NAMES[category]} $2fast",
            f"650 _7 $a{NAMES[category]} $2copies",
            f"650 _4 $a{NAMES[category]}",
            *[f"690 __ $a{'North' if category == 'law' else 'South'} wing"] * (number % 2),
        )


def ingest(library, *records):
    library.run("ingest", library.write("records.mrc", b"".join(map(as_binary, records))))


def vague(number, *more):
    return record(number, "Study and report", f"520 __ $a{VAGUE}", *more)


@pytest.fixture(scope="module")
def _trained(tmp_path_factory):
    library = new_library(tmp_path_factory.mktemp("whole"))
    library.load_scheme(corpus.SCHEME, "--scheme", "subjects")
    library.run("categories", "set", "--marc-source", "lcsh")
    library.load_scheme(SHELVES, "--scheme", "shelves")
    library.run("categories", "set", "--scheme", "shelves", "--marc-field", "690")
    ingest(library, *catalogued(1050))
    library.run("train", "--scheme", "subjects", "--precision", 0.93)
    return library


@pytest.fixture
def trained(_trained, tmp_path):
    return copy_of(_trained, tmp_path)


def tagged(library):
    library.run("classify", "--scheme", "subjects", "--collection", "new")
    return library.export("--scheme", "subjects", "--collection", "new")


def add(library, *records):
    name = library.write("new.mrc", b"".join(map(as_binary, records)))
    library.run("ingest", name, "--collection", "new")


def test_the_schemes_own_headings_and_their_copies_stay_unread(trained):
    data = trained.ask("models", "show", 1)["data"]
    assert data["details"] == ["authors", "classes:ddc", "headings:690", "schemes:shelves"]


def test_a_class_number_decides_where_the_text_cannot_and_without_it_a_person_does(trained):
    author = "100 1_ $aNewcomer, Ben"
    add(trained, vague("bare"), *(vague(c, author, f"082 04 $a{n}.99") for c, n in DEWEY.items()))
    papers = tagged(trained)
    assert papers.pop("bare")["status"] == "review"
    assert {key: (p["status"], p["categories"]) for key, p in papers.items()} == {
        category: ("automatic", [category]) for category in DEWEY
    }
    thresholds = trained.ask("models", "show", 1)["target"]["by_fields"]
    assert (
        thresholds["title abstract"]["threshold"]
        > thresholds["title abstract details"]["threshold"]
    )


def test_suggest_takes_details_and_names_them_as_evidence(trained):
    for category, number in DEWEY.items():
        options = "--scheme", "subjects", "--explain", "-D", f"ddc={number}.99"
        found = trained.ask("suggest", VAGUE, *options)
        assert found["categories"] == [category]
        (reason,) = found["evidence"][category]["details"]
        assert reason == f"Dewey {number}: 350 of 350 such records have this subject"


def test_a_changed_detail_makes_the_tags_stale(trained):
    def classified():
        return trained.ask("classify", "--scheme", "subjects", "--collection", "new")["classified"]

    add(trained, vague("a", "082 04 $a523"), vague("b", "082 04 $a523"), vague("c"))
    assert classified() == 3
    add(trained, vague("a", "082 04 $a347"), vague("b", "082 04 $a523", "260 __ $bUnread Press"))
    assert classified() == 1
    assert tagged(trained)["a"]["ranking"][0]["category"] == "law"
    trained.decide("c", "north", "--scheme", "shelves")
    assert classified() == 1
    assert tagged(trained)["c"]["ranking"][0]["category"] == "law"


def test_fields_narrow_the_evidence(trained):
    options = "--scheme", "subjects", "--method", "tfidf-svm"
    assert (
        trained.ask("models", "show", trained.ask("train", *options)["model"])["data"]["details"]
        == []
    )
    assert (
        "text alone" in trained.run("train", *options, "--fields", "title,classes", status=2).stderr
    )


def test_an_exported_model_reads_details_elsewhere_and_names_no_author(trained, tmp_path):
    trained.run("models", "export", 1, "model.zip")
    other = new_library(tmp_path / "other")
    other.run("models", "import", trained.folder / "model.zip")
    question = (
        "suggest",
        VAGUE,
        "--scheme",
        "subjects",
        "-D",
        "ddc=571.3",
        "-D",
        "author=Ada Writer3",
    )
    assert other.ask(*question)["ranking"] == trained.ask(*question)["ranking"]
    assert other.ask(*question)["ranking"][0]["score"] > 0.8


def test_copies_of_a_class_number_and_a_scheme_with_the_same_source_stay_unread(tmp_path):
    library = new_library(tmp_path)
    papers = [(paper, DEWEY[paper["categories"][0]]) for paper in corpus.papers(24, "old")]

    def records(*more):
        for paper, number in papers:
            numbers = (
                f"082 04 $a{number}.1",
                f"090 __ $a{number} SMI",
                f"084 __ $aZ{number[1:]} $2rvk",
            )
            yield record(paper["id"], paper["title"], *numbers, *more)

    ingest(library, *records())
    for name, digits in (("fine", 3), ("coarse", 2)):
        library.run(
            "categories", "derive", "--scheme", name, "--marc-source", "ddc", "--digits", digits
        )
    library.run("train", "--scheme", "fine")
    assert library.ask("models", "show", 1)["data"]["details"] == ["classes:rvk"]
    ingest(library, *records("100 1_ $aWriter, Ada"))
    assert library.ask("retrain", "--scheme", "fine")["outcome"] == "promoted"
    assert library.ask("models", "show", 2)["data"]["details"] == ["authors", "classes:rvk"]
