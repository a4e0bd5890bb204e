from datetime import date

import pytest

from tests.support.exports import OAI, oai_record, oai_reply
from tests.support.servers import web_server

FIRST = oai_reply(oai_record("a", "Stars", "<subject>astro</subject>"), token="t&amp;1")
LAST = oai_reply(oai_record("b", "Cells"), date="2026-03-02T00:00:01Z")

pytestmark = pytest.mark.usefixtures("no_back_off")


def error(code):
    return OAI.format("2026-04-01T00:00:00Z", f'<error code="{code}">Sorry</error>')


def arguments(requests):
    return [{key: value for key, value in one.items() if key != "agent"} for one in requests]


def test_a_harvest_follows_tokens_waits_and_then_asks_only_for_what_is_new(library):
    library.load_scheme()
    replies = [FIRST, (503, {"Retry-After": "1"}, ""), LAST, oai_reply(oai_record("a"))]
    replies += [error("noRecordsMatch"), FIRST, LAST]
    with web_server(lambda _: replies.pop(0)) as (url, requests):
        assert library.ask("ingest", f"{url}?set=cs")["added"] == 2
        assert library.ask("ingest", f"{url}?set=cs")["deleted"] == 1
        state = library.ask("status")
        assert (list(library.papers()), state["papers"], state["schemes"][0]["labelled"]) == (
            ["b"],
            1,
            0,
        )
        assert library.ask("ingest", f"{url}?set=cs")["read"] == 0
        assert library.ask("ingest", f"{url}?set=cs", "--full")["updated"] == 1
    assert library.papers()["a"]["labels"] == ["astro"]
    whole = {"verb": "ListRecords", "metadataPrefix": "oai_dc", "set": "cs"}
    resumed, new = {"verb": "ListRecords", "resumptionToken": "t&1"}, whole | {"from": "2026-02-22"}
    assert arguments(requests) == [whole, resumed, resumed, new, new, whole, resumed]


def test_a_failed_harvest_resumes_and_starts_over_if_its_token_has_expired(embedded):
    replies = [FIRST, *[(500, {}, "Oops")] * 6, error("badResumptionToken"), FIRST, LAST]
    with web_server(lambda _: replies.pop(0)) as (url, requests):
        assert "status 500" in embedded.error("ingest", url)
        assert embedded.ask("jobs", "retry", 1)["added"] == 2
    assert ["resumptionToken" in one for one in requests] == [False, *[True] * 7, False, True]


def test_a_repository_that_refuses_or_never_ends_is_named(embedded):
    with web_server(lambda _: error("cannotDisseminateFormat")) as (url, _):
        assert "cannotDisseminateFormat (Sorry)" in embedded.error("ingest", url)
    with web_server(lambda _: FIRST) as (url, _):
        assert "the same page" in embedded.error("ingest", url)


def test_a_harvest_can_be_scheduled(embedded):
    with web_server(lambda _: LAST) as (url, _):
        embedded.run("schedule", "add", "harvest", "@daily", "--url", url, "--collection", "new")
        embedded.sql("UPDATE schedules SET next_run = '2020-01-01 00:00:00.000000'")
        embedded.run("beat", "--once")
    assert list(embedded.papers("--collection", "new")) == ["b"]


def test_an_item_that_is_indexed_after_its_date_still_arrives(embedded):
    shown = {"a": date(2026, 2, 1)}

    def repository(asked):
        start = date.fromisoformat(asked.get("from", "2000-01-01"))
        return oai_reply(*(oai_record(one, one) for one, day in shown.items() if day >= start))

    with web_server(repository) as (url, _):
        embedded.run("ingest", url)
        shown["late"] = date(2026, 2, 27)
        assert embedded.ask("ingest", url)["read"] == 1
    assert list(embedded.papers()) == ["a", "late"]


def test_the_overlap_stays_within_the_dates_of_the_address(embedded):
    with web_server(lambda _: LAST) as (url, requests):
        for _ in range(2):
            embedded.run("ingest", f"{url}?from=2026-02-28")
    assert [one["from"] for one in requests] == ["2026-02-28"] * 2


@pytest.mark.parametrize(
    "fault",
    [(500, {}, "Oops"), None, "<html>Back soon</html>", LAST[:-40], (404, {}, "")],
    ids=["500", "hang-up", "maintenance", "cut off", "404"],
)
def test_a_passing_fault_on_a_later_page_costs_nothing(embedded, fault):
    replies = [FIRST, fault, fault, LAST]
    with web_server(lambda _: replies.pop(0)) as (url, _):
        job = embedded.ask("ingest", url)
    assert (job["read"], job["added"]) == (2, 2)


def test_a_token_that_expires_on_the_second_page_starts_the_list_again(embedded):
    replies = [FIRST, error("badResumptionToken"), FIRST, LAST]
    with web_server(lambda _: replies.pop(0)) as (url, _):
        assert embedded.ask("ingest", url)["added"] == 2
    forgetful = {False: FIRST, True: error("badResumptionToken")}
    with web_server(lambda asked: forgetful["resumptionToken" in asked]) as (url, _):
        assert "keeps forgetting its place" in embedded.error("ingest", url)


def test_a_harvest_that_can_read_no_record_fails_and_is_not_counted_as_done(embedded):
    unusable = oai_reply(oai_record("a", ""), oai_record("gone"), oai_record("b", ""))
    replies = [unusable, unusable, LAST]
    with web_server(lambda _: replies.pop(0)) as (url, requests):
        assert "no record is usable" in embedded.error("ingest", url, "--dry-run")
        assert "no record is usable" in embedded.error("ingest", url)
        assert "(ingest) failed" in embedded.error("status", "--check")
        embedded.run("ingest", url)
    assert "from" not in requests[-1]
    embedded.run("status", "--check")


def test_a_pause_of_hours_is_not_sat_out(embedded):
    with web_server(lambda _: (503, {"Retry-After": "7200"}, "")) as (url, requests):
        assert "Try again in 7,200 s" in embedded.error("ingest", url)
    assert len(requests) == 1


def test_an_address_keeps_its_own_query_on_every_page(embedded):
    replies = [FIRST, LAST]
    with web_server(lambda _: replies.pop(0)) as (url, requests):
        embedded.run("ingest", f"{url}?journal=x&page=oai&set=a&verb=Identify")
    resumed = {"journal": "x", "page": "oai", "verb": "ListRecords", "resumptionToken": "t&1"}
    assert (requests[0]["page"], arguments(requests)[1]) == ("oai", resumed)


def test_an_ill_formed_record_is_named_and_stops_no_harvest(embedded):
    broken = oai_record("oai:x:7", "Salt & sand")
    replies = [oai_reply(broken, oai_record("a", "Stars"), token="t"), LAST, oai_reply(broken)]
    with web_server(lambda _: replies.pop(0)) as (url, _):
        first, later = (embedded.ask("ingest", url) for _ in range(2))
    assert (first["added"], first["rejected"], later["rejected"]) == (2, 1, 1)
    assert "oai:x:7 is not well-formed" in first["warnings"][0]
