"""`kbq sync` harms no record, whatever the catalogue and its people do meanwhile."""

import itertools
import os
import shutil
import time
from copy import deepcopy
from datetime import timedelta

import pytest

import kbq
from kbq.connectors import CONNECTORS
from kbq.connectors.session import Access
from tests.support.catalogue_servers import (
    HANG_UP,
    SECRET,
    DSpaceServer,
    InvenioServer,
    KohaServer,
)
from tests.support.shared_libraries import new_library
from tests.support.simulated_catalogue import SCHEME, WORDS, DSpace, Koha, main_heading

pytestmark = pytest.mark.usefixtures("no_back_off")
TOPICS = list(WORDS)


def on(*kinds):
    return pytest.mark.parametrize("server", kinds, indirect=True, ids=lambda kind: kind.kind)


on_every_system = on(KohaServer, DSpaceServer, InvenioServer)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    library = new_library(tmp_path_factory.mktemp("trained"))
    library.load_scheme(SCHEME, "--tagging", "equal")
    library.run("categories", "set", "--marc-source", "lcsh")
    library.ingest(
        {"id": f"t{topic}{n}", "title": words, "abstract": f"No. {n}", "categories": [topic]}
        for topic, words in WORDS.items()
        for n in range(6)
    )
    library.run("train", "--method", "tfidf-svm")
    library.run("models", "precision", "none")
    library.run("classify")
    return library.folder / "kbq.db"


@pytest.fixture
def tagging(embedded, trained):
    shutil.copy(trained, embedded.folder)
    return embedded


@pytest.fixture
def server(request, tagging):
    """It has three new records, on the first three topics, and kbq may write to it."""
    with request.param() as server:
        server.numbers = acquire(server.catalogue, 3)
        server.connect(tagging, "--write")
        yield server


def acquire(catalogue, count):
    first = len(catalogue.saved_at)
    topics = (TOPICS[serial % len(TOPICS)] for serial in range(first, first + count))
    return [
        catalogue.create(serial, f"Report {serial}", WORDS[topic], 2020)
        for serial, topic in enumerate(topics, first + 1)
    ]


def subjects(server):
    catalogue = server.catalogue
    return [
        list(map(main_heading, catalogue.headings(record))) for record in catalogue.records.values()
    ]


def edit(server, number, *, add=None, delete=None):
    catalogue = server.catalogue
    if delete:
        catalogue.delete(number, delete)
    if add:
        catalogue.add(number, (catalogue.places[0], add))
    catalogue.store(number, catalogue.records[number])


def once(is_meant, act):
    """Make a hook that acts on the first request of a kind."""
    calls = itertools.count()
    return lambda request: act(request) if is_meant(request) and not next(calls) else None


def key_of(server, number):
    return number.removeprefix("b") if server.kind == "koha" else number


def causes(job):
    return {change["record"]: change["cause"] for change in job["skipped"]}


TAGGED = [[topic] for topic in TOPICS[:3]]


@on_every_system
def test_a_connection_only_shows_its_writes_until_it_may_write_and_then_writes_once(
    server, tagging
):
    descriptions = list(map(server.catalogue.description, server.catalogue.records.values()))
    assert tagging.ask("sync", "main", "--dry-run")["due"] == 3
    tagging.run("connections", "set", "main", "--no-write")
    shown = tagging.run("sync", "main").stdout
    assert "Would write 3 records: 3 tags added" in shown
    assert all(topic in shown for topic in TOPICS[:3])
    paths = {
        request.path.rpartition("/")[2] for request in server.requests if request.method != "GET"
    }
    assert paths <= {"token", "login"}

    tagging.run("connections", "set", "main", "--write")
    first = tagging.ask("sync", "main", "--limit", 1)
    assert (first["written"], first["due"], len(server.written)) == (1, 2, 1)
    assert tagging.ask("sync", "main")["written"] == 2
    again = tagging.ask("sync", "main")
    assert (again["written"], again["updated"], again["skipped"]) == (0, 0, [])
    assert (subjects(server), server.written) == (TAGGED, server.numbers)
    assert (
        list(map(server.catalogue.description, server.catalogue.records.values())) == descriptions
    )
    # Its own tags come back as no labels, and their removal as a correction.
    edit(server, server.numbers[0], delete=TOPICS[0])
    tagging.run("sync", "main", "--full")
    papers = tagging.papers()
    assert [(papers[number]["status"], papers[number]["labels"]) for number in server.numbers] == [
        ("review", []),
        *[("automatic", [])] * 2,
    ]
    assert subjects(server) == [[], *TAGGED[1:]]


@on_every_system
def test_a_write_starts_from_the_record_as_it_is_at_that_moment(server, tagging):
    first, second, third = server.numbers

    def meanwhile(_):
        edit(server, first, add="Music")
        edit(server, second)
        del server.catalogue.records[third]

    server.before = once(server.number_in, meanwhile)
    job = tagging.ask("sync", "main")
    assert (subjects(server), job["written"], job["skipped"]) == ([["Music"], TAGGED[1]], 1, [])
    papers = tagging.papers()
    assert (papers[first]["labels"], third in papers) == (["music"], False)


@on_every_system
def test_no_fault_before_or_after_a_write_doubles_a_tag(server, tagging):
    server.token_uses = 4
    unanswered = (503, {}) if server.kind == "dspace" else HANG_UP
    failures = iter([(503, {}, {"Retry-After": "0"}), unanswered, None, (500, {})])
    lost_replies = iter([HANG_UP, (502, {}), (500, {})])
    server.before = lambda request: server.is_write(request) and next(failures, None)
    server.after = lambda request: (
        server.is_write(request)
        and server.number_in(request) in server.written
        and next(lost_replies)
    )
    job = tagging.ask("sync", "main")
    assert (subjects(server), server.written) == (TAGGED, server.numbers)
    assert (job["written"], job["skipped"], getattr(server, "drafts", {})) == (3, [], {})


@on(DSpaceServer, InvenioServer)
def test_a_write_that_may_yet_arrive_is_not_sent_again_until_a_later_run_has_looked(
    server, tagging
):
    server.before = once(server.is_write, lambda _: (504, {}))
    job = tagging.ask("sync", "main", status=1)
    assert f"`kbq jobs retry {job['job']}`" in job["error"]
    assert sum(map(server.is_write, server.requests)) == 1
    if server.kind == "dspace":
        server.answer(next(filter(server.is_write, server.requests)))
    assert tagging.ask("jobs", "retry", job["job"])["written"] == 3
    assert (subjects(server), getattr(server, "drafts", {})) == (TAGGED, {})
    assert not any(tagging.papers()[number]["labels"] for number in server.numbers)


@on(DSpaceServer)
@pytest.mark.parametrize("failure", [HANG_UP, (502, {}), (503, {})])
def test_a_write_that_is_still_under_way_after_a_quick_failure_arrives_once(
    server, tagging, failure
):
    first, held = server.numbers[0], []
    tagging.run("sync", "main")
    server.catalogue.add(first, (server.catalogue.places[1], "Theses"))
    tagging.decide(first, "geology")

    def slowly(request):
        if held or server.is_write(request):
            held.append(request)
        if len(held) == 4:
            server.route(held[0], held[0].path.removeprefix(server.api))
        return len(held) == 1 and failure

    server.before = slowly
    assert tagging.ask("sync", "main")["written"] == 1
    assert (subjects(server)[0], sum(map(server.is_write, held))) == (["Theses", "Geology"], 1)


@on(DSpaceServer)
def test_a_later_job_waits_for_a_write_in_doubt_and_names_what_is_wrong_with_it(server, tagging):
    server.before = once(server.is_write, lambda _: (502, {}))
    stopped = tagging.ask("sync", "main", status=1)["job"]
    (write,), readings = filter(server.is_write, server.requests), itertools.count()
    first = server.number_in(write)

    def arrive_twice(request):
        if server.number_in(request) == first and next(readings) == 2:
            for _ in range(2):
                server.catalogue.add(first, (server.catalogue.places[1], TOPICS[0]))

    server.before = arrive_twice
    fault = f'it has a second "{TOPICS[0]}"'
    assert fault in causes(tagging.ask("sync", "main"))[first]
    assert fault in tagging.ask("connections", "journal", stopped)[0]["cause"]
    assert first not in server.written


@on(DSpaceServer, InvenioServer)
def test_a_reply_without_a_record_deletes_no_paper(server, tagging):
    server.before = lambda request: server.number_in(request) and (200, b"null")
    job = tagging.ask("sync", "main", status=1)
    assert "does not answer as that kind of catalogue does" in job["error"]
    assert set(server.numbers) <= set(tagging.papers())


@on(KohaServer, DSpaceServer)
def test_a_proxys_404_deletes_no_paper_and_no_line_of_the_journal(server, tagging):
    server.before = lambda _: server.written and (404, {"message": "No route matched"})
    job = tagging.ask("sync", "main", status=1)["job"]
    server.before = lambda request: server.number_in(request) and (404, b"<html>Not Found")
    tagging.run("jobs", "retry", job)
    outcomes = [line["outcome"] for line in tagging.ask("connections", "journal", job)]
    assert outcomes == ["sent", "skipped", "skipped"]
    assert set(server.numbers) <= set(tagging.papers())


@on(InvenioServer)
def test_the_journal_keeps_a_write_whose_record_is_deleted_at_once(server, tagging):
    first = server.numbers[0]
    server.after = once(server.is_write, lambda _: server.catalogue.records.pop(first) and None)
    assert "deleted or withdrawn" in causes(tagging.ask("sync", "main"))[first]
    assert first not in tagging.papers()


@on(DSpaceServer)
def test_a_tag_that_is_deleted_before_kbq_could_read_it_back_is_not_written_again(server, tagging):
    server.before = lambda _: server.written and HANG_UP
    tagging.run("sync", "main", status=1)
    edit(server, server.numbers[0], delete=TOPICS[0])
    server.before = lambda _: None
    tagging.run("sync", "main")
    assert subjects(server) == [[], *TAGGED[1:]]
    assert tagging.papers()[server.numbers[0]]["status"] == "review"


@on(KohaServer, DSpaceServer)
def test_locked_records_are_named_and_several_stop_a_job_without_blocking_the_next(server, tagging):
    numbers = server.numbers + acquire(server.catalogue, 5)
    server.locked = set(numbers[:6])
    stopped = tagging.ask("sync", "main", status=1)
    assert "5 of 5 records could not be written" in stopped["error"]
    assert list(causes(stopped)) == [key_of(server, number) for number in numbers[:5]]
    job = tagging.ask("sync", "main")
    assert (server.written, len(job["skipped"])) == (numbers[6:], 6)
    assert key_of(server, numbers[0]) in job["warnings"][0]
    server.locked = set()
    assert tagging.ask("sync", "main")["written"] == 6


@on(InvenioServer)
def test_nobodys_draft_is_published_or_discarded(server, tagging):
    first, second, third = server.numbers

    def start_editing(number):
        draft = server.drafts.setdefault(number, server.record(number) | {"revision_id": 1})
        draft["metadata"]["title"], draft["revision_id"] = "Unfinished", draft["revision_id"] + 1

    def meanwhile(request):
        if (request.method, server.number_in(request)) in (("POST", second), ("PUT", third)):
            start_editing(server.number_in(request))

    start_editing(first)
    server.before = meanwhile
    job = tagging.ask("sync", "main")
    assert ["has a draft" in cause for cause in causes(job).values()] == [True] * 3
    assert [draft["metadata"]["title"] for draft in server.drafts.values()] == ["Unfinished"] * 3
    assert server.written == []


@on(InvenioServer)
def test_a_search_that_lags_behind_a_write_shows_no_correction(server, tagging):
    stale = {"hits": {"hits": list(map(server.record, server.numbers)), "total": 3}}
    tagging.run("sync", "main")
    server.before = lambda request: request.path == "/api/records" and (200, stale)
    assert tagging.ask("sync", "main")["updated"] == 0
    assert {tagging.papers()[number]["status"] for number in server.numbers} == {"automatic"}


@on(KohaServer)
@pytest.mark.parametrize("protected", [["650", "883"], ["650"]])
def test_a_change_that_overlay_rules_drop_stops_the_job_and_is_no_correction(
    server, tagging, protected
):
    acquire(server.catalogue, 1)
    server.protected = protected
    job = tagging.ask("sync", "main", status=1)
    assert ["did not keep" in cause for cause in causes(job).values()] == [True] * 3
    assert not any("883" in record for record in server.catalogue.records.values())
    server.protected = []
    assert tagging.ask("sync", "main")["written"] == 4


@on(KohaServer)
def test_a_record_that_comes_back_without_a_field_is_named(server, tagging):
    record_of = server.catalogue.records.get
    server.after = once(server.is_write, lambda _: record_of("b1").remove_fields("520"))
    assert causes(tagging.ask("sync", "main"))["1"].startswith('read back, it lacks "520 ')


@on(DSpaceServer)
def test_a_value_that_moves_into_a_withdrawn_tags_place_is_put_back(server, tagging):
    tagging.run("sync", "main")
    first, field = server.numbers[0], server.catalogue.places[1]
    server.catalogue.add(first, (field, "Theses"))
    server.catalogue.records[first][field].reverse()
    edit(server, first)
    tagging.run("sync", "main")
    tagging.decide(first, "law")
    server.before = once(
        server.is_write, lambda _: server.catalogue.records[first][field].insert(0, "Maps")
    )
    assert "still has" in causes(tagging.ask("sync", "main"))[first]
    assert {"Theses", "Maps"} <= set(subjects(server)[0])


@on_every_system
def test_a_revert_takes_back_one_jobs_writes_and_leaves_later_edits(server, tagging):
    first, second, third = server.numbers
    job = tagging.ask("sync", "main")["job"]
    tagged = deepcopy(server.catalogue.records)
    tagging.decide(first, "geology")
    tagging.decide(second, "sailing")
    later = tagging.ask("sync", "main")["job"]
    journal = tagging.ask("connections", "journal", later)
    assert [(line["before"], line["added"], line["removed"]) for line in journal] == [
        (TAGGED[0], ["Geology"], TAGGED[0]),
        (TAGGED[1], ["Sailing"], TAGGED[1]),
    ]
    edit(server, second, delete="Sailing", add="Cooking")
    edit(server, third, add="Music")

    tagging.run("connections", "set", "main", "--no-write")
    assert "set main --write` first" in tagging.error("sync", "main", "--revert", later)
    assert tagging.ask("sync", "main", "--revert", later, "--dry-run")["written"] == 0
    tagging.run("connections", "set", "main", "--write")
    tagging.run("sync", "main", "--revert", later)
    assert list(map(sorted, subjects(server))) == [TAGGED[0], ["Cooking"], ["Law", "Music"]]
    if server.kind == "koha":
        restored, former = (records[first].fields for records in (server.catalogue.records, tagged))
        assert list(map(str, restored[2:])) == list(map(str, former[2:]))
    tagging.run("sync", "main", "--revert", job)
    assert subjects(server) == [[], ["Cooking"], ["Music"]]
    assert tagging.ask("sync", "main", "--revert", job)["written"] == 0
    # What kbq takes back is no cataloguer's correction.
    assert tagging.ask("sync", "main", "--dry-run")["changes"][0]["added"] == ["Geology"]


@on(KohaServer)
def test_many_tags_are_withdrawn_only_on_an_admins_word(server, tagging):
    acquire(server.catalogue, 3)
    tagging.run("sync", "main")
    tagging.run("models", "precision", 0.999)
    assert "would withdraw tags from 6 of the 6" in tagging.ask("sync", "main", status=1)["error"]
    assert all(subjects(server))
    assert tagging.ask("sync", "main", "--yes")["tags_removed"] == 6


@on(KohaServer)
def test_a_running_sync_stops_when_the_connection_may_no_longer_write(server, tagging):
    def interfere(_):
        with kbq.Library(tagging.folder / "kbq.db") as library:
            for refused in (library.sync, library.remove_connection):
                with pytest.raises(kbq.KbqError, match="already syncing"):
                    refused("main")
            library.set_connection("main", write=False)

    server.after = once(server.is_write, interfere)
    assert "set to only read" in tagging.ask("sync", "main", status=1)["error"]
    assert len(server.written) == 1


@on_every_system
def test_only_changes_are_fetched_and_deletions_are_noticed(server, tagging):
    server.catalogue.now += timedelta(days=3)
    tagging.run("sync", "main", "--dry-run")
    edit(server, server.numbers[0], add="Music")
    job = tagging.ask("sync", "main", "--dry-run")
    assert (job["read"], job["updated"]) == (1, 1)
    del server.catalogue.records[server.numbers[1]]
    assert tagging.ask("sync", "main", "--dry-run")["deleted"] == 1
    assert server.numbers[1] not in tagging.papers()


@on(KohaServer)
def test_an_old_koha_with_a_damaged_record_and_twins_is_read_whole(server, tagging):
    catalogue, server.is_old, server.damaged = server.catalogue, True, {"b2"}
    job = tagging.ask("sync", "main")
    assert (server.written, list(causes(job))) == (["b1", "b3"], ["the one after 1 in Koha's list"])
    twin = catalogue.create(4, "Report 1", WORDS[TOPICS[0]], 2020)
    catalogue.records[twin]["001"].data = "b1"
    server.damaged = set()
    del catalogue.records["b3"]
    job = tagging.ask("sync", "main")
    assert (job["added"], job["deleted"]) == (2, 1)
    assert subjects(server) == [TAGGED[0], TAGGED[1], TAGGED[0]]


@on(DSpaceServer)
def test_neither_an_expired_token_nor_a_deletion_hides_items_from_a_listing(server, tagging):
    numbers = server.numbers + acquire(server.catalogue, 110)
    server.restricted, server.token_uses = set(numbers[-5:]), 3
    server.before = once(
        lambda request: request.query.get("page") == "1",
        lambda _: server.catalogue.records.pop(numbers[0]) and None,
    )
    assert tagging.ask("sync", "main", "--dry-run")["added"] == len(numbers)


@on(KohaServer)
def test_a_copy_of_a_catalogue_teaches_no_corrections(server, tagging):
    with KohaServer(deepcopy(server.catalogue)) as copy:
        tagging.run("sync", "main")
        copy.connect(tagging, "--write", name="trial")
        assert len(tagging.ask("sync", "trial")["skipped"]) == 3
    assert (copy.written, tagging.papers()["b1"]["status"]) == ([], "automatic")


@on_every_system
def test_secrets_come_from_the_environment_or_a_file_and_are_never_kept_or_shown(server, tagging):
    variable = f"KBQ_MAIN_{list(server.secrets)[-1]}"
    assert tagging.ask("connections", "list")[0]["variables"][-1] == variable
    tagging.environment[variable] = None
    assert f"Set {variable} in the environment" in tagging.error("sync", "main")
    tagging.environment[variable] = "not-the-secret"
    refusal = tagging.error("sync", "main")
    assert (variable in refusal, "not-the-secret" in refusal) == (True, False)

    file = tagging.folder / tagging.write("secret.txt", f"\ufeff{SECRET}\r\n")
    tagging.environment |= {variable: None, f"{variable}_FILE": str(file)}
    server.before = lambda request: (
        server.is_write(request)
        and (
            400,
            {"message": f"Refused {SECRET} with {request.headers['Authorization']}."},
        )
    )
    shown = tagging.run("sync", "main").output
    assert "Refused *** with Bearer ***" in shown
    kept = b"".join(path.read_bytes() for path in tagging.folder.glob("kbq.db*"))
    assert [secret for secret in (SECRET, "not-the-secret") if secret.encode() in kept] == []


@on(KohaServer)
def test_requests_go_only_to_the_connections_own_address(server, tagging):
    with KohaServer() as elsewhere:
        server.before = lambda request: (307, b"", {"Location": elsewhere.url + request.path})
        assert "asks only the connection's own" in tagging.error("sync", "main")
    assert elsewhere.requests == []


@on(KohaServer)
def test_requests_keep_to_the_rate(server, tagging, monkeypatch):
    class Clock:
        seconds = 0

        def monotonic(self):
            return self.seconds

        def sleep(self, seconds):
            self.seconds += seconds

    monkeypatch.setattr("kbq.connectors.session.time", clock := Clock())
    times = []
    server.before = lambda request: times.append((request.method, clock.seconds))
    tagging.run("connections", "set", "main", "--rate", 2)
    tagging.run("sync", "main")
    start = next(at for at, (method, _) in enumerate(times) if method == "PUT") - 1
    offsets = [seconds - times[start][1] for _, seconds in times[start:]]
    assert offsets == [0, 0, 1, 1.5, 1.5, 2.5, 3, 3, 4]  # a write follows its reading at once


@on(DSpaceServer)
def test_a_schedule_syncs_and_goes_with_its_connection(server, tagging):
    tagging.run("schedule", "add", "sync", "0 3 * * *", "--connection", "MAIN")
    tagging.sql("UPDATE schedules SET next_run = '2020-01-01 00:00:00.000000'")
    assert [job["written"] for job in tagging.ask("beat", "--once")] == [3]
    tagging.run("papers", "delete", server.numbers[0], "--yes")
    assert tagging.sql("SELECT count(*) FROM journal") == [(2,)]
    assert tagging.ask("connections", "remove", "main")["schedules"] == [1]
    assert tagging.sql("SELECT count(*) FROM record_copies") == [(0,)]
    assert (tagging.ask("schedule", "list"), subjects(server)) == ([], TAGGED)


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("https://kbq:hunter2@koha.example.org", "KBQ_MAIN_CLIENT_SECRET"),
        ("https://koha.example.org/?token=hunter2", "KBQ_MAIN_CLIENT_SECRET"),
        ("koha.example.org", "https://"),
        ("https://koha.example.org:hunter2", "https://"),
    ],
)
def test_an_address_holds_no_secret(tagging, url, advice):
    said = tagging.run(
        "connections", "add", "main", "--kind", "koha", "--url", url, status=2
    ).output
    assert (advice in said, "hunter2" in said) == (True, False)


@pytest.mark.parametrize("system", [Koha, DSpace])
def test_a_folders_exports_come_back_tagged_once_and_a_bad_file_holds_up_no_other(tagging, system):
    catalogue = system()
    numbers = acquire(catalogue, 3)
    tagging.run("connections", "add", "drop", "--kind", "folder", "--url", "drop")
    name = f"export.{catalogue.suffix}"
    tagging.write("drop/in/broken.xml", "<html>")
    tagging.write(f"drop/in/{name}.part", catalogue.export()[:100])
    tagging.write(f"drop/in/{name}", catalogue.export())
    tagging.write("drop/in/new.ris", f"TY  - JOUR\nTI  - {WORDS['Music']} anew\nER  - \n")
    out = tagging.folder / "drop/out"
    shown = tagging.ask("sync", "drop")
    assert (shown["due"], list(causes(shown)), list(out.iterdir())) == (4, ["broken.xml"], [])

    tagging.run("connections", "set", "drop", "--write")
    assert tagging.ask("sync", "drop", "--limit", 2)["written"] == 2
    assert len(catalogue.staged(out / name)) == 2
    job = tagging.ask("sync", "drop")
    staged = catalogue.staged(out / name)
    assert [list(catalogue.main_headings(staged[number])) for number in numbers] == TAGGED
    assert "music,Music" in (out / "new.ris.csv").read_text()
    assert tagging.ask("sync", "drop")["files"] == []

    (out / "new.ris.csv").write_text("Somebody's notes")
    assert list(causes(tagging.ask("sync", "drop", "--revert", job["job"]))) == ["out/new.ris.csv"]
    assert [path.name for path in out.iterdir()] == ["new.ris.csv"]


def test_a_folders_latest_export_follows_a_review_only_while_it_is_fresh(tagging, monkeypatch):
    catalogue, out = Koha(), tagging.folder / "drop/out/export.mrc"
    numbers = acquire(catalogue, 2)
    catalogue.add(numbers[1], ("650", "Music"))
    tagging.run("connections", "add", "drop", "--kind", "folder", "--url", "drop", "--write")
    tagging.write("drop/in/export.mrc", catalogue.export())
    tagging.run("sync", "drop")
    tagging.decide(numbers[0], "law")
    tagging.run("sync", "drop")
    staged = catalogue.staged(out)
    assert {number: catalogue.main_headings(staged[number]) for number in staged} == {"b1": {"Law"}}

    tagging.decide(numbers[0], "music", "--overrule")
    tagging.write("drop/in/late.mrc", catalogue.export())
    monkeypatch.setattr("kbq.jobs.sync_folder._FRESH_DAYS", 0)
    job = tagging.ask("sync", "drop")
    assert (job["files"], list(causes(job))) == ([], ["late.mrc"])


def test_an_export_that_has_waited_in_a_folder_is_taken_in_but_does_not_come_back(tagging):
    catalogue, inbox = Koha(), tagging.folder / "drop/in"
    acquire(catalogue, 2)
    tagging.run("connections", "add", "drop", "--kind", "folder", "--url", "drop", "--write")
    tagging.write("drop/in/export.mrc", catalogue.export())
    tagging.write("drop/in/new.ris", f"TY  - JOUR\nTI  - {WORDS['Music']} anew\nER  - \n")
    for path in inbox.iterdir():
        os.utime(path, (time.time() - timedelta(days=29).total_seconds(),) * 2)
    job = tagging.ask("sync", "drop")
    assert (job["added"], job["files"]) == (3, ["out/new.ris.csv"])
    assert "over 2 days old" in causes(job)["export.mrc"]
    (inbox / "export.mrc").touch()
    assert tagging.ask("sync", "drop")["files"] == ["out/export.mrc"]


@pytest.mark.parametrize("given", ["", "/server", "/server/api"])
def test_an_address_may_go_some_way_along_the_path_of_the_api(given):
    connector = CONNECTORS["dspace"](Access("main", f"https://server{given}", 1))
    assert connector.session.url == "https://server/server/api"
