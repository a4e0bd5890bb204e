"""What a release stored opens whole in every later one, on both databases."""

import json
import lzma
import re
import sqlite3
from contextlib import closing
from functools import partial
from importlib.util import find_spec

import pytest

from tests.support import corpus
from tests.support import release_catalogue as catalogue
from tests.support.catalogues import written_back
from tests.support.copying import copy_to_postgresql
from tests.support.library import Library
from tests.support.needs import need
from tests.support.release_answers import (
    RELEASED,
    answer,
    differences,
    recorded_for,
    require_same_answers,
)
from tests.support.release_changes import STALE, expected_today
from tests.support.release_library import HARD, MAIN, SECOND, THESAURUS, catalogue_files
from tests.support.shared_libraries import in_english

BRIEF_FORMATS = {"marcxml", "dspace"}  # which releases wrote without a catalogue's own records


@pytest.fixture(params=["sqlite", "postgresql"])
def upgraded(request, tmp_path):
    """Opens a released library, as its admin does after installing this version."""
    file = tmp_path / "kbq.db"
    on_server = request.param == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if on_server else f"sqlite:///{file}"

    def open_library(name, script=""):
        file.write_bytes(lzma.decompress((RELEASED / f"{name}.db.xz").read_bytes()))
        with closing(sqlite3.connect(file)) as copy:
            copy.executescript(script)
        if on_server:
            copy_to_postgresql(file, url)
        library = Library(tmp_path, url)
        library.warnings = library.ask("db", "upgrade")["warnings"]
        return library

    return open_library


def _sent_to_review(library):
    """The models that the upgrade has told the admin to retrain."""
    advice = (warning for warning in library.warnings if "`kbq retrain`" in warning)
    return [int(re.match(r"Model (\d+) ", warning)[1]) for warning in advice]


def _statuses(library, *options):
    return {paper["status"] for paper in library.papers(*options).values()}


def test_the_first_small_library_suggests_the_same_and_is_automatic_after_a_retrain(upgraded):
    library = upgraded("format-1")
    expected, exported = json.loads((RELEASED / "format-1.json").read_text()), library.export()
    assert exported.keys() == expected["export"].keys()
    today = expected_today("format-1", ["export"], expected["export"], exported)
    assert not list(differences(today, exported))
    assert _sent_to_review(library) == [7]
    assert _statuses(library) == {"catalogued", "confirmed", "review"}
    for then in expected["suggestions"]:
        now = library.ask("suggest", then["text"], "--model", then["model"])
        assert now["categories"] == then["categories"]
        # Doc2Vec's inference adds up the rounding of many steps.
        assert _scores(now) == pytest.approx(_scores(then), abs=0.01)
    assert library.ask("papers", "show", "test-00000")["story"][0]["decided_by"] == "desk 1"
    assert library.ask("schedule", "list")[0]["task"] == "retrain"
    if not _is_on_server(library):
        retrained = library.ask("retrain")
        assert (retrained["outcome"], retrained["target"]["precision"]) == ("promoted", 0.9)
        assert retrained["classified"] > 800
        assert "automatic" in _statuses(library)


def test_a_sound_model_stays_automatic_and_one_that_read_a_heading_waits_for_a_retrain(upgraded):
    library, waiting = upgraded("format-2"), (*THESAURUS, "--collection", "waiting")
    assert (_sent_to_review(library), len(library.warnings)) == ([17], 1)
    target = library.ask("models", "show", 7)["target"]
    assert (target["precision"], target["recall"], target["outcome"]) == (0.65, 0.4, "met")
    asked, questions = (
        ["export", *waiting, "--format", "jsonl"],
        recorded_for("format-2")["questions"],
    )
    (then,) = (question["answer"] for question in questions if question["command"] == asked)
    assert "automatic" in {line["status"] for line in then}
    names = {
        listed["id"]: listed["name"] for listed in library.ask("categories", "list", *THESAURUS)
    }
    for line in then:  # a reason now names its category in words
        first, space, rest = (line["reason"] or "").partition(" ")
        line["reason"] = f'"{names[first]}"{space}{rest}' if first in names else line["reason"]
    assert not list(differences(then, answer(library, asked)))

    new = (*SECOND, "--collection", "later")
    library.ingest(in_english(corpus.papers(3, "later", labelled=False)), "--collection", "later")
    library.run("classify", *new)
    assert _statuses(library, *new) == {"review"}
    assert library.ask("retrain", *SECOND)["outcome"] == "promoted"
    assert _statuses(library, *new) == {"automatic"}


def test_a_retrain_is_not_refused_for_the_figures_of_a_model_that_read_the_answers(upgraded):
    """The papers become MARC records of which only the heading tells the subject."""
    library = upgraded(
        "format-2",
        """UPDATE papers SET title = 'A report', abstract = 'On a star, a cell and a court',
        keywords = subjects, subjects = subjects || char(9) || '650', origin = '{"marc": {}}'
        WHERE external_id LIKE 'faculty-%'""",
    )
    assert library.ask("models", "show", 17)["validation"]["accuracy"] > 0.9
    retrained = library.ask("retrain", *SECOND)
    assert (retrained["outcome"], retrained["target"]["threshold"]) == ("promoted", None)
    assert retrained["validation"]["accuracy"] < 0.7


@pytest.mark.parametrize("name", ["format-1-rich", "format-2"])
def test_a_released_library_keeps_papers_and_labels_when_their_files_come_again(upgraded, name):
    def labels():
        return {key: paper["labels"] for key, paper in library.papers(*SECOND).items()}

    library = upgraded(name)
    marc = library.ask("papers", "show", STALE, *SECOND)
    assert (marc["keywords"], marc["subjects"], marc["labels"]) == ([], ["Astronomy"], ["astro"])
    before, labelled = library.papers(*MAIN), labels()
    files = [library.write(*file) for file in catalogue_files().items()]
    assert library.ask("ingest", *files)["added"] == 0
    assert labelled.items() <= labels().items()
    after = library.papers(*MAIN)
    assert after.keys() == {*before, "oai:2"}  # which its repository had deleted
    confirmed = {key: one["tags"] for key, one in before.items() if one["status"] == "confirmed"}
    assert confirmed
    assert {key: after[key]["tags"] for key in confirmed} == confirmed


def test_an_upgraded_library_trains_reviews_and_exports(upgraded):
    library, new = upgraded("format-1-rich"), (*MAIN, "--collection", "new")
    assert _sent_to_review(library) == [10, 12]
    before = library.export(*new)
    model = library.train(*MAIN, "--precision", 0.5, "--promote")
    assert model["target"]["outcome"] == "met"
    assert library.ask("classify", *new)["classified"] > 50

    chosen = HARD.categories[8]
    rows = library.review_sheet(*new, "--for", "desk 4", "--limit", 2, "--audit", 0)
    library.import_sheet([row | {"decision": chosen.name} for row in rows], *MAIN)
    kept, undone = (row["id"] for row in rows)
    library.run("review", "undo", undone, *MAIN)

    after = library.export(*new)
    assert (after[kept]["status"], after[kept]["categories"]) == ("confirmed", [chosen.id])
    assert after[undone]["status"] == "review"
    assert {one["model"] for one in after.values() if one["status"] == "automatic"} == {
        model["model"]
    }
    confirmed = {key for key, one in before.items() if one["status"] == "confirmed"}
    assert confirmed
    assert all(after[key]["categories"] == before[key]["categories"] for key in confirmed)
    assert chosen.name in str(written_back(library, *new)[kept])


def test_an_item_that_the_release_harvested_is_found_by_its_handle(upgraded):
    rows = "('oai:one.example:123/7', 'oai', 1), ('oai:two.example:123/7', 'oai', 2)"
    library = upgraded("format-1", f"INSERT INTO paper_identifiers VALUES {rows}")
    ((title,),) = library.sql("SELECT title FROM papers WHERE id = 2")
    table = f"id,dc.title,dc.identifier.uri\nu9,{title},http://hdl.handle.net/123/7\n"
    assert library.ask("ingest", library.write("items.csv", table))["added"] == 0
    assert library.sql("SELECT paper_id FROM paper_identifiers WHERE value = 'u9'") == [(2,)]


def test_an_upgrade_stores_languages_and_cleans_the_names_of_collections(upgraded):
    text = "This paper is about the ways in which sand moves along the coast during a storm."
    library = upgraded(
        "format-1",
        f"""UPDATE papers SET abstract = '{text}', title = 'Sand' WHERE id = 1;
        UPDATE collections SET name = ' two  spaces' WHERE name = 'train';
        UPDATE models SET data = json_set(data, '$.collection', ' two  spaces');
        UPDATE schedules SET params = json_set(params, '$.collection', ' two  spaces');""",
    )
    assert library.sql("SELECT language FROM papers WHERE id = 1") == [("en",)]
    assert library.papers("--collection", "two spaces")
    assert "two spaces" in library.ask("status")["collections"]
    trained = [model["data"] for model in library.ask("models", "list")]
    assert {(data["collection"], data["tagging"]) for data in trained} == {
        ("two spaces", "primary")
    }
    assert "two spaces" in json.dumps(library.ask("schedule", "list"))


def _is_on_server(library):
    return library.environment["KBQ_DATABASE_URL"].startswith("postgresql")


def _scores(suggestion):
    return {one["category"]: one["score"] for one in suggestion["ranking"]}


@pytest.mark.parametrize("name", ["format-1-rich", "format-2", "format-3"])
def test_a_released_library_answers_as_it_did_and_finishes_its_jobs(upgraded, name):
    need(find_spec("onnxruntime"), "the neural extra")
    library = upgraded(name)
    recorded = recorded_for(name)
    questions = [
        question
        for question in recorded["questions"]
        if question["command"][0] != "export" or BRIEF_FORMATS.isdisjoint(question["command"])
    ]
    if _is_on_server(library):  # a model is the same bytes there, so a few texts each will do
        questions = [
            q for n, q in enumerate(questions) if q["command"][0] != "suggest" or n % 7 == 0
        ]
    require_same_answers(
        library, recorded | {"questions": questions}, partial(expected_today, name)
    )


def test_a_released_catalogue_answers_as_it_did_and_goes_on_syncing(upgraded):
    library, recorded = upgraded("format-3-catalogue"), recorded_for("format-3-catalogue")
    with catalogue.reconnected(library, recorded["outside"]) as koha:
        require_same_answers(library, recorded)

        # Of the stopped sync's two records, the first has been written already.
        arrived, due = recorded["outside"]["last_records"]
        before = catalogue.subjects(koha)
        assert library.ask("jobs", "retry", recorded["jobs"]["stopped"])["written"] == 2
        assert koha.written == [due]
        assert catalogue.subjects(koha)[arrived] == before[arrived] != []
        again = library.ask("sync", "main")
        assert (again["written"], again["added"], again["updated"]) == (0, 0, 0)
        again = library.ask("sync", "main", "--full")
        assert (again["written"], again["added"], again["read"]) == (0, 0, len(before))
        assert koha.written == [due]

        former = recorded["outside"]["before_last_sync"]
        assert not former.items() <= catalogue.subjects(koha).items()
        library.run("sync", "main", "--revert", recorded["jobs"]["last"])
        assert former.items() <= catalogue.subjects(koha).items()


def test_a_released_folder_is_not_read_again_and_its_sync_can_be_taken_back(upgraded):
    library, recorded = upgraded("format-3-catalogue"), recorded_for("format-3-catalogue")
    outbox = library.folder / "drop/out"
    with catalogue.reconnected(library, recorded["outside"]):
        again = library.ask("sync", "drop")
        assert (again["read"], again["files"], again["skipped"]) == (0, [], [])
        assert any(outbox.iterdir())
        library.run("sync", "drop", "--revert", recorded["jobs"]["folder"])
        assert not any(outbox.iterdir())


def test_a_released_model_file_is_imported_and_suggests_the_same(library):
    library.write("model.zip", (RELEASED / "format-3-model.zip").read_bytes())
    require_same_answers(library, recorded_for("format-3-model"))
