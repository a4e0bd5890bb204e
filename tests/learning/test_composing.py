"""Whole headings are composed from the catalogue's own practice, and measured as they are."""

import random

import pytest

from tests.support import corpus
from tests.support.catalogues import as_binary, record
from tests.support.headings import derive
from tests.support.shared_libraries import copy_of, new_library

MAINS = {"astro": "Stars", "bio": "Bees", "law": "Courts"}
AREAS = {"Alaska": "n-us-ak", "Texas": "n-us-tx", "Ohio": "n-us-oh", "Maine": "n-us-me"}
AREAS |= {f"{a}{b}land": f"e-{a}{b}".lower() for a in ("Bo", "Ku", "Mi", "Ra") for b in "dfglnrs"}


def catalogue(count):
    """Stars take no place but a subdivision by chance, and no record has Courts--Maine."""
    generator = random.Random(0)
    for paper in corpus.papers(count, "old"):
        main, title = MAINS[paper["categories"][0]], paper["title"]
        place = generator.choice([area for area in AREAS if (main, area) != ("Courts", "Maine")])
        heading, more = f"650 _0 $a{main}", []
        if main == "Stars":
            heading += generator.choice((" $xSpectra", " $xMasses", " $xOrbits"))
        elif main == "Bees" and generator.random() < 0.5:
            heading, title = f"{heading} $xDiseases $z{place}", f"Sickness: {title}"
        else:
            heading += f" $z{place}"
        if generator.random() < 0.5:
            title += f" in {place}"
        else:
            more = [f"043 __ $a{AREAS[place]}"]
        yield record(paper["id"], title, f"520 __ $a{paper['abstract']}", heading, *more)


def new_records():
    stars, bees, courts = (f"520 __ $a{p['abstract']}" for p in corpus.papers(3, "new"))
    return [
        record("stars", "Comet orbit and galaxy in Texas", stars),
        record("bees", "Sickness: gene protein and cell", bees, "043 __ $an-us-oh"),
        record("courts", "Court verdict on appeal in Maine", courts),
    ]


def with_model(library, count):
    library.run("ingest", library.write("old.mrc", b"".join(map(as_binary, catalogue(count)))))
    library.run(
        "ingest",
        library.write("new.mrc", b"".join(map(as_binary, new_records()))),
        "--collection",
        "new",
    )
    derive(library)
    library.run("train")
    library.run("classify", "--collection", "new")
    return library


@pytest.fixture(scope="module")
def _trained(tmp_path_factory):
    return with_model(new_library(tmp_path_factory.mktemp("composing")), 360)


@pytest.fixture
def trained(_trained, tmp_path):
    return copy_of(_trained, tmp_path)


def first_headings(library):
    return {
        key: p["ranking"][0]["heading"] for key, p in library.export("--collection", "new").items()
    }


def test_places_come_from_the_text_and_from_043_also_in_headings_that_no_record_has(trained):
    firsts = first_headings(trained)
    assert (firsts["bees"], firsts["courts"]) == ("Bees--Diseases--Ohio", "Courts--Maine")


def test_only_subdivisions_and_orders_of_the_catalogues_practice_are_suggested(trained):
    papers = trained.export("--collection", "new").values()
    for main, *run in (s["heading"].split("--") for paper in papers for s in paper["ranking"]):
        pattern = ["place" if part in AREAS else part for part in run]
        own = {"Stars": [["Spectra"], ["Masses"], ["Orbits"]], "Bees": [["Diseases", "place"]]}
        assert pattern in [[], ["place"], *own.get(main, ())]


def test_a_main_heading_alone_is_automatic_only_under_broader_and_is_counted_apart(trained):
    assert trained.export()["stars"]["status"] == "review"
    before = trained.ask("evaluate")
    assert before["main_headings"]["ranking"]["precision_at_1"] > 0.95 > 0.9 > before["accuracy"]
    trained.run("models", "precision", 0.9)
    whole = trained.ask("evaluate")["automatic"]
    trained.run("categories", "set", "--broader")
    stars, after = trained.export()["stars"], trained.ask("evaluate")
    assert (stars["status"], stars["categories"]) == ("automatic", ["Stars"])
    assert (after["automatic"]["tags"], after["automatic"]["precision"]) == (
        whole["tags"],
        whole["precision"],
    )
    assert after["main_headings"]["automatic_tags"] > 50
    assert after["main_headings"]["precision"] > 0.95


def test_a_composing_model_travels_explains_and_passes_the_gate(trained, tmp_path):
    question = "suggest", "Court verdict on appeal in Maine", "--explain"
    at_home = trained.ask(*question)
    assert at_home["evidence"]["Courts--Maine"]["words"]
    trained.run("models", "export", 1, "model.zip")
    other = new_library(tmp_path / "other")
    other.run("models", "import", trained.folder / "model.zip")
    assert other.ask(*question)["ranking"] == at_home["ranking"]
    trained.decide("courts", "Courts--Maine")
    assert trained.ask("retrain")["outcome"] == "promoted"


def test_a_few_records_are_enough_to_compose(tmp_path):
    assert first_headings(with_model(new_library(tmp_path), 24))["bees"].startswith("Bees--")


def test_a_model_of_whole_headings_proves_nothing_of_main_headings(trained):
    trained.run("categories", "set", "--no-subdivisions")
    assert trained.ask("models", "show", 1)["target"]["outcome"] == "outdated"
    assert {paper["status"] for paper in trained.export("--collection", "new").values()} == {
        "review"
    }
