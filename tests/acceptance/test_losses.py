"""Everyday slips that must not cost a library its work, or give it less than it asked for."""

import os
import re
import shutil
import stat
import subprocess

import pytest

import kbq
from tests.support import CHECKOUT, corpus
from tests.support.catalogues import as_xml, record
from tests.support.exports import oai_record, oai_reply
from tests.support.servers import eventually

SVM = ("--method", "tfidf-svm")
TREES = "id,name\noak,Oak\n"


def live(library):
    return [category["id"] for category in library.ask("categories", "list")]


@pytest.mark.parametrize(
    "table",
    [
        TREES,
        "id,name\nlaw,Law\n",
        "id,name,retired\nlaw,Law,\nbio,Biology,yes\nastro,Astronomy,yes\n",
        "id,name,replaced_by\nlaw,Law,\nbio,Biology,astro\nastro,Astronomy,bio\n",
    ],
)
def test_a_file_that_retires_most_of_a_scheme_loads_only_with_yes(library, table):
    library.fill(train=6, test=3)
    before, file = library.papers(), library.write("wrong.csv", table)
    refusal = library.error("categories", "load", file)
    assert "of the 3 categories" in refusal
    assert "--yes" in refusal
    assert "of the 3 categories" in library.run("categories", "load", file, "--dry-run").stderr
    assert (live(library), library.papers()) == (["astro", "bio", "law"], before)
    assert library.ask("categories", "load", file, "--yes")["version"] == 2
    assert len(live(library)) == 1


def test_a_script_retires_most_of_a_scheme_only_with_yes(embedded):
    embedded.load_scheme()
    file = embedded.folder / embedded.write("trees.csv", TREES)
    with kbq.Library(embedded.environment["KBQ_DATABASE_URL"]) as script:
        with pytest.raises(kbq.ConflictError, match="`yes=`"):
            script.load_categories(file)
        assert script.load_categories(file, yes=True)["version"] == 2


def test_another_scheme_that_is_also_numbered_from_one_does_not_rename_the_first(embedded):
    embedded.load_scheme("id,name\n1,Law\n2,Biology\n3,Astronomy\n")
    file = embedded.write("trees.csv", "id,name\n1,Oak\n2,Ash\n3,Elm\n")
    assert "3 of the 3 categories" in embedded.error("categories", "load", file)
    reworded = embedded.load_scheme("id,name\n1,Law and justice\n2,General biology\n3,Stars\n")
    assert reworded["version"] == 2


def test_mergers_and_splits_are_no_loss(embedded):
    embedded.load_scheme()
    heirs = "astro,Astronomy,nature\nbio,Biology,nature\nnature,Nature,science\nlaw,Law,civil|penal"
    table = f"id,name,replaced_by\n{heirs}\nscience,Science,\ncivil,Civil,\npenal,Penal,\n"
    assert embedded.load_scheme(table)["warnings"] == []
    assert live(embedded) == ["science", "civil", "penal"]


def test_deleted_papers_count_for_neither_model_at_the_gate(embedded):
    embedded.fill(train=120, test=3).train(*SVM)
    embedded.run("papers", "delete", *list(embedded.papers("--collection", "train"))[:45], "--yes")
    assert embedded.ask("retrain")["outcome"] == "promoted"
    comparison = embedded.ask("models", "show", 2)["comparison"]
    assert (comparison["papers"], comparison["challenger_accuracy"]) == (75, 1)


def test_retraining_keeps_to_the_collection_and_the_reviewed_papers_until_widened(embedded):
    embedded.fill().train(*SVM)
    skipped = embedded.run("retrain").stdout
    assert "nothing has changed" in skipped
    assert "--all-papers" in skipped
    embedded.decide("test-00000", "astro")
    assert embedded.ask("retrain")["papers"] == 61
    embedded.ingest(corpus.papers(3, "later"), "--collection", "train")
    embedded.run("schedule", "add", "retrain", "@daily")
    embedded.sql("UPDATE schedules SET next_run = '2020-01-01 00:00:00.000000'")
    embedded.run("beat", "--once")
    assert embedded.ask("models", "show", 3)["data"]["papers"] == 64
    assert embedded.ask("retrain", "--all-papers")["papers"] == 75
    embedded.ingest(corpus.papers(3, "catalogued"), "--collection", "march")
    assert embedded.ask("retrain")["papers"] == 78


def test_retraining_does_not_widen_by_itself_when_the_collection_is_gone(embedded):
    embedded.fill().train(*SVM)
    embedded.run("collections", "delete", "train")
    assert embedded.ask("retrain", "--force")["papers"] == 60
    embedded.run("retrain", "--all-papers", "--collection", "test", status=2)
    assert embedded.ask("retrain", "--all-papers")["papers"] == 72


def test_what_a_reviewer_teaches_through_the_annif_api_is_learnt_too(embedded):
    embedded.fill().train(*SVM)
    embedded.ingest(corpus.papers(3, "taught"), "--collection", "learned")
    assert embedded.ask("retrain")["papers"] == 63


@pytest.fixture
def queued(ready, redis):
    """A trained library, with an ingest that waits for a worker."""
    ready.environment |= {"KBQ_BROKER_URL": redis.url}
    ready.job = ready.ingest(corpus.papers(5, "late"))["job"]
    return ready


def test_commands_that_need_queued_jobs_stop_when_no_worker_runs(queued):
    export = ("export", "--format", "csv", "--output", "tags.csv")
    for command in (export, ("evaluate",), ("review", "export", "tags.csv")):
        assert "No worker" in queued.run(*command, status=1).stderr
        assert not (queued.folder / "tags.csv").exists()
    queued.run(*export, "--no-wait")


def test_a_script_without_a_broker_is_told_of_jobs_that_wait_for_a_worker(queued):
    with (
        kbq.Library(queued.environment["KBQ_DATABASE_URL"]) as script,
        pytest.warns(UserWarning, match=f"kbq jobs retry {queued.job}"),
    ):
        list(script.predictions())


def test_an_export_stops_if_a_job_that_it_waits_for_fails_and_later_ones_tell_of_it(queued):
    queued.sql(
        "INSERT INTO workers (name, queues, concurrency, alive_until) "
        """VALUES ('busy', '["default"]', 1, '2999-01-01 00:00:00.000000')"""
    )
    export = queued.spawn("export", "--format", "csv", "--output", "tags.csv")
    eventually(lambda: "Waiting for job" in export.log.read_text())
    queued.sql("UPDATE jobs SET state = 'failed', error = 'Full.' WHERE id = :id", id=queued.job)
    assert export.wait(30) == 1
    assert f"kbq jobs retry {queued.job}" in export.log.read_text()
    assert not (queued.folder / "tags.csv").exists()
    assert f"Job {queued.job} (ingest) failed" in queued.run("export", "--format", "csv").stderr


def test_a_job_tells_that_one_ahead_of_it_has_failed(service):
    service.load_scheme()
    service.ingest(corpus.papers(30))
    failing = service.ask("ingest", service.write("bad.csv", "a,b\n"))["job"]
    training = service.ask("train", *SVM)["job"]
    service.start_worker()
    assert f"Job {failing} (ingest) failed" in service.run("jobs", "wait", training).stderr


def test_a_sheet_that_cannot_be_written_leaves_reservations_as_they_were(ready):
    annas = {row["id"] for row in ready.review_sheet("--for", "anna", "--limit", 3, "--audit", 0)}
    before = sorted(ready.sql("SELECT * FROM leases"))
    ready.error("review", "export", "missing/anna.csv", "--for", "anna", "--limit", 6)
    assert sorted(ready.sql("SELECT * FROM leases")) == before
    assert annas.isdisjoint(row["id"] for row in ready.review_sheet("--for", "bo", name="bo.csv"))


def how_right(library):
    return library.ask("report")["findings"][1]


def test_the_report_gives_no_figure_for_an_audit_of_two_tags(ready):
    rows = [row for row in ready.review_sheet("--audit", 2) if row["why"] == "audit"]
    ready.import_sheet([row | {"decision": "ok"} for row in rows])
    ready.run("models", "precision", 0.999)
    finding = how_right(ready)
    assert finding["figure"] is None
    assert "100%" not in finding["text"]
    assert "2 papers" in finding["text"]


def test_the_report_gives_no_figure_for_a_handful_of_held_out_tags(embedded):
    embedded.fill(train=45, test=3).train(*SVM, "--precision", 0.6)
    assert how_right(embedded)["figure"] == "100%"
    for category in ("law", "bio"):
        embedded.run("categories", "automatic", category, "never")
    finding = how_right(embedded)
    assert finding["figure"] is None
    assert "too few" in finding["text"]


SAND = "Dunes travel with the wind, and we measure how fast they go."
BEES = "Foragers learn the scent of a flower in one visit."
FIRST_YEAR = {"id": "1", "title": "A study of the movement of sand", "abstract": SAND}
SECOND_YEAR = {"id": "1", "title": "A study of the memory of bees", "abstract": BEES}


def works(library):
    return {paper["title"]: paper["labels"] for paper in library.papers().values()}


def test_a_second_table_with_the_same_ids_adds_its_works_beside_the_first(library):
    library.load_scheme()
    library.ingest([FIRST_YEAR | {"categories": ["astro"]}])
    library.decide("1", "law")
    job = library.ingest([SECOND_YEAR])
    assert (job["added"], job["updated"]) == (1, 0)
    assert "another work" in job["warnings"][0]
    assert works(library) == {FIRST_YEAR["title"]: ["law"], SECOND_YEAR["title"]: []}
    ids = list(library.papers())
    for paper in (FIRST_YEAR | {"categories": ["astro"]}, SECOND_YEAR):
        assert library.ingest([paper])["unchanged"] == 1
    assert library.ingest([SECOND_YEAR | {"title": "What bees recall"}])["updated"] == 1
    assert works(library) == {FIRST_YEAR["title"]: ["law"], "What bees recall": []}
    assert list(library.papers()) == ids


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"title": "A study of the dunes"}, {"title": "A study of the bees"}),
        ({"title": "Annual report 2023"}, {"title": "Annual report 2024"}),
        (
            {"title": "Flood insurance study: city of Ash, Elm County"},
            {"title": "Flood insurance study: city of Oak, Fir County"},
        ),
        ({"title": "Sand", "abstract": SAND}, {"title": "Bees"}),
        ({"abstract": SAND}, {"abstract": BEES}),
        (
            {"title": "Sand", "abstract": "No abstract."},
            {"title": "Ice", "abstract": "No abstract."},
        ),
        (
            {"title": "Water policy in rural Iran", "abstract": SAND},
            {"title": "Water policy in rural Iraq", "abstract": BEES},
        ),
        (
            {"title": "Essays in economics", "abstract": SAND, "authors": "Doe, Jane"},
            {"title": "Essays in economics", "abstract": BEES, "authors": "Roe, Richard"},
        ),
    ],
)
def test_another_work_under_a_known_id_is_another_paper(embedded, old, new):
    jobs = [embedded.ingest([{"id": "1"} | paper]) for paper in (old, new, old, new)]
    assert [(job["added"], job["unchanged"]) for job in jobs] == [(1, 0), (1, 0), (0, 1), (0, 1)]


@pytest.mark.parametrize(
    "change",
    [
        {"title": "Wandering dunes", "abstract": SAND},
        {"title": FIRST_YEAR["title"], "abstract": BEES},
        {"title": "A study of the movement of snad", "abstract": BEES},
        {"title": "A study of the movement of sand: three deserts", "abstract": BEES},
        {"title": "The movement of desert sand"},
        {"abstract": BEES},
    ],
)
def test_a_corrected_title_or_a_new_abstract_updates_its_paper(embedded, change):
    embedded.ingest([FIRST_YEAR])
    assert embedded.ingest([{"id": "1"} | change])["updated"] == 1


def test_a_catalogue_that_gives_a_control_number_to_another_work_loses_neither(embedded):
    files = [as_xml(record("1", title, "003 XX")) for title in ("Sand", "Bees", "Sand", "Bees")]
    assert [load(embedded, file)["added"] for file in files] == [1, 1, 0, 0]
    assert list(works(embedded)) == ["Sand", "Bees"]


@pytest.mark.parametrize("columns", [("ref", "title", "abstract"), ("title",), ("ref",)])
def test_an_old_sheet_never_decides_on_another_work_with_the_same_id(ready, columns):
    row = ready.review_sheet("--collection", "backlog", "--limit", 1, "--audit", 0)[0]
    row["decision"] = "law"
    sheet = [{name: row[name] for name in ("id", "decision", *columns)}]
    ready.ingest([SECOND_YEAR | {"id": row["id"]}])
    assert ready.import_sheet(sheet)["recorded"] == 1
    assert works(ready)[SECOND_YEAR["title"]] == []

    ready.run("papers", "delete", *(id for id in ready.papers() if row["id"] in id), "--yes")
    ready.ingest([SECOND_YEAR | {"id": row["id"]}])
    assert ready.import_sheet(sheet, "--overrule")["stale"] == 1
    assert works(ready)[SECOND_YEAR["title"]] == []


def test_a_sheet_made_from_the_second_table_decides_on_the_second_work(embedded):
    embedded.load_scheme()
    embedded.ingest([FIRST_YEAR])
    embedded.ingest([SECOND_YEAR])
    embedded.import_sheet([SECOND_YEAR | {"decision": "bio"}])
    assert works(embedded) == {FIRST_YEAR["title"]: [], SECOND_YEAR["title"]: ["bio"]}


def load(library, content):
    return library.ask("ingest", library.write("records", content))


KOHA = {
    "999": as_xml(record(None, "Sand : $ba study /", "999 __ $c17")),
    "001": as_xml(record("17", "Sand : $ba study /")),
    "001 and 999": as_xml(record("ocm5", "Sand : $ba study /", "003 OCoLC", "999 __ $c17")),
    "harvest": oai_reply(oai_record("KOHA-OAI-TEST:17", "Sand [electronic resource] : a study /")),
    "report": "biblionumber,title\n17,Sand :\n",
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    "roads",
    [
        *(
            (marc, other)
            for marc in ("999", "001", "001 and 999")
            for other in ("harvest", "report")
        ),
        ("harvest", "report"),
    ],
)
def test_a_koha_record_is_one_paper_by_whichever_roads_it_comes(embedded, roads, order):
    assert [load(embedded, KOHA[road])["added"] for road in roads[::order] * 2] == [1, 0, 0, 0]


def test_a_report_does_not_shorten_what_marc_gave_but_marc_itself_does(embedded):
    def stored():
        (paper,) = embedded.papers().values()
        return paper["title"], paper["authors"]

    authors = "100 1_ $aDune, Ann,", "700 1_ $aReef, Bo."
    load(embedded, as_xml(record(None, "Sand : $ba study /", *authors, "999 __ $c17")))
    load(embedded, 'biblionumber,title,author\n17,Sand :,"Dune, Ann,"\n')
    assert stored() == ("Sand : a study", ["Dune, Ann", "Reef, Bo"])
    load(embedded, as_xml(record(None, "Sand.", authors[0], "999 __ $c17")))
    assert stored() == ("Sand", ["Dune, Ann"])


def test_a_harvested_record_needs_both_the_number_and_the_title(embedded):
    load(embedded, KOHA["999"])
    others = oai_record("KOHA-OAI-TEST:18", "Sand : a study"), oai_record("oai:other:17", "Bees")
    assert load(embedded, oai_reply(*others))["added"] == 2


def test_a_record_that_the_harvest_deletes_is_gone_though_it_first_came_as_marc(embedded):
    deletion = oai_reply(oai_record("KOHA-OAI-TEST:17"))
    for content in (KOHA["999"], KOHA["report"], KOHA["harvest"], deletion):
        load(embedded, content)
    assert embedded.papers() == {}


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


def modes(folder, *names):
    return {stat.S_IMODE((folder / name).stat().st_mode) for name in names}


@pytest.mark.parametrize("first", [("db", "upgrade"), ("categories", "load", "cs24")])
def test_a_new_database_is_for_its_owner_only_and_an_old_one_keeps_its_mode(
    embedded, usual_umask, first
):
    embedded.run(*first)
    files = ("kbq.db", "kbq.db-wal", "kbq.db-shm")
    for mode in (0o600, 0o660):
        with kbq.Library(embedded.folder / "kbq.db") as script:
            script.add_papers([FIRST_YEAR])
            assert modes(embedded.folder, *files) == {mode}
        (embedded.folder / "kbq.db").chmod(0o660)


def test_review_sheets_and_rejects_are_for_their_owner_only(ready, usual_umask):
    for sheet in ("sheet.csv", "sheet.xlsx"):
        ready.run("review", "export", sheet)
    ready.ingest([FIRST_YEAR, {"id": "untitled"}], "--rejects", "rejects.jsonl")
    assert modes(ready.folder, "sheet.csv", "sheet.xlsx", "rejects.jsonl") == {0o600}


@pytest.mark.parametrize(
    ("program", "made"), [("sqlite3", "backup.db"), ("pg_dump", "kbq.dump"), ("printf", ".env")]
)
def test_the_manuals_backups_and_passwords_are_for_their_owner_only(
    embedded, usual_umask, request, program, made
):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    if program == "pg_dump":
        embedded.environment["KBQ_DATABASE_URL"] = request.getfixturevalue(
            "postgres"
        ).new_database()
    embedded.run("db", "upgrade")
    manual = (CHECKOUT / "docs/service.md").read_text()
    (command,) = re.findall(rf"[^`\n]*\b{program} [^`\n]*", manual)
    environment = os.environ | embedded.environment
    subprocess.run(["sh", "-c", command], cwd=embedded.folder, env=environment, check=True)
    assert modes(embedded.folder, made) == {0o600}
