"""What the pages say: names in place of codes, buttons in place of commands, and what jobs did."""

import re

import pytest

from kbq.http.pages.wording import prose
from tests.support import corpus
from tests.support.catalogues import as_xml, record
from tests.support.serving import serving


def text_of(client, address):
    return " ".join(re.sub("<.*?>", "", client.get(address).text.partition("<main")[2]).split())


@pytest.mark.parametrize(
    ("message", "worded"),
    [
        (
            "There is no model. Run `kbq train --scheme 'a. b'`.",
            "There is no model. Train a model.",
        ),
        ("Wait until you run `kbq retrain`.", "Wait until you retrain the model."),
        ("No job 3. See `kbq jobs list`. It is gone.", "No job 3. It is gone."),
        ("Read as cp1252. If that is wrong, use `encoding=`.", "Read as cp1252."),
        ("Invalid value for `marc_field=`: <b>", "Invalid value for marc field: &lt;b&gt;"),
        ("It is old. Run `kbq db upgrade`.", "It is old. Run <code>kbq db upgrade</code>."),
    ],
)
def test_a_message_loses_the_commands_that_a_page_does_not_have(message, worded):
    assert prose(message) == worded


def test_jobs_say_what_they_did_and_a_story_is_in_the_order_of_time(ready):
    ready.run("retrain")
    ready.decide("clear-00000", "law", "--reviewer", "desk")
    ready.ingest([corpus.papers(1, "clear", labelled=False)[0] | {"title": "Mended"}, {"id": "x"}])
    ready.run("categories", "automatic", "bio", "never")
    ready.run("classify")
    with serving(ready) as site:
        client = site.client("admin")
        jobs = text_of(client, "/jobs")
        assert re.search("Retrain default job .* Skipped training: nothing has changed", jobs)
        assert "1 updated, 0 unchanged, 1 rejected" in jobs
        assert "Classify default job" in jobs
        story = text_of(client, "/paper?id=clear-00000")
        events = ["added it", "desk decided Law", "revised it", "classified it"]
        assert sorted(events, key=story.index) == events
        assert "Biology&#34; is marked never automatic" in text_of(client, "/paper?id=clear-00001")
        for address in ("/report", "/jobs", "/admin/model", "/paper?id=nobody"):
            assert not re.search("<code>kbq|`", client.get(address).text), address
        assert "An admin can do this" in text_of(site.client("reader"), "/report")


def test_area_codes_and_document_numbers_are_not_shown_as_subjects(ready):
    fields = "043 __ $an-us---", "086 0_ $aY 1.4/6:118", "650 _7 $aWeather $2other"
    ready.run("categories", "set", "--marc-source", "local")
    ready.run("ingest", ready.write("new.xml", as_xml(record("gpo", "A star in court", *fields))))
    ready.run("classify")
    with serving(ready) as site:
        shown = text_of(site.client("reviewer"), "/review?paper=gpo")
    assert "Subjects in its record: Weather" in shown
    assert not re.search("n-us---|Y 1.4", shown)


def test_a_list_of_papers_says_how_many_match(desk):
    client = desk.client("reader")
    assert "150 papers match" in text_of(client, "/papers?collection=more&after=more-00140")
    assert "1 paper matches" in text_of(client, "/papers?search=00007+more")


def test_signing_in_to_one_library_does_not_sign_out_of_another_on_the_same_host(desk, embedded):
    with serving(embedded) as other:
        browser = desk.client()  # its cookies, like a browser's, are shared among ports
        for site in (desk, other):
            browser.post(f"{site.url}/sign-in", data={"token": site.token("reader")})
        assert [browser.get(f"{site.url}/jobs").status_code for site in (desk, other)] == [200, 200]
        browser.post(f"{other.url}/sign-out")
        assert [browser.get(f"{site.url}/jobs").status_code for site in (desk, other)] == [200, 303]
