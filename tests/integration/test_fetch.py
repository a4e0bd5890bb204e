import json
import threading

import pytest

from tests.support.servers import web_server

LAGGED = (200, {"Retry-After": "0"}, {"error": {"code": "maxlag", "info": "Waiting"}})

pytestmark = pytest.mark.usefixtures("no_back_off")


def test_wikipedia_is_asked_politely_in_batches_and_to_the_end(embedded):
    embedded.load_scheme("id,name,wikipedia\na,A,Stars\nb,B,Cell\n")
    star = {"title": "Star", "extract": "A star is a ball of plasma.", "lastrevid": 5}
    first = {"redirects": [{"from": "Stars", "to": "Star"}], "pages": {"1": star}}
    replies = [
        LAGGED,
        (429, {"Retry-After": "0"}, "Slow down"),
        {"continue": {"excontinue": 1, "continue": "||"}, "query": first},
        {"query": {"pages": {"2": {"title": "Cell", "extract": "A cell is the unit of life."}}}},
    ]
    with web_server(lambda _: replies.pop(0)) as (url, requests):
        result = embedded.ask("kb", "fetch", "--url", url, "--contact", "me@example.org")
    assert (result["entities"], result["schemes"][0]["linked"]) == (2, 2)
    assert {(one["titles"], one["maxlag"]) for one in requests} == {("Stars|Cell", "5")}
    assert requests[-1]["excontinue"] == "1"
    assert requests[0]["agent"].startswith("kbq/")
    assert "me@example.org" in requests[0]["agent"]


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (LAGGED, "is busy"),
        ("<html>Welcome</html>", "did not answer as a MediaWiki API"),
        ((403, {}, ""), "--contact"),
        ({"error": {"code": "bad", "info": "No such thing"}}, "No such thing"),
    ],
)
def test_a_refusal_is_named(embedded, reply, cause):
    embedded.load_scheme()
    with web_server(lambda _: reply) as (url, _):
        assert cause in embedded.error("kb", "fetch", "--url", url)


@pytest.mark.parametrize(
    "fault",
    [{"error": {"code": "cirrussearch-too-busy-error"}}, (500, {}, "Oops"), None, '{"query": {"s'],
    ids=["busy search", "500", "hang-up", "cut off"],
)
def test_a_passing_fault_does_not_end_a_fetch(embedded, fault):
    embedded.load_scheme("id,name,wikipedia\na,A,Star\n")
    star = {"query": {"pages": {"1": {"title": "Star", "extract": "A star is a ball of plasma."}}}}
    replies = [(200, {"Retry-After": "0"}, fault) if isinstance(fault, dict) else fault, star]
    with web_server(lambda _: replies.pop(0)) as (url, _):
        assert embedded.ask("kb", "fetch", "--url", url)["entities"] == 1


def test_a_silent_server_is_given_up(embedded):
    embedded.load_scheme()
    released = threading.Event()
    with web_server(lambda _: released.wait(30) and "") as (url, _):
        message = embedded.error("kb", "fetch", "--url", url, "--timeout", 0.2)
        released.set()
    assert "Cannot reach" in message


def test_recorded_wikipedia_replies_give_an_article(embedded, data):
    embedded.load_scheme("id,name\npy,Python programming language\n")
    embedded.run("kb", "pin", "py", "wikipedia", "Python (programming language)")
    with web_server(lambda _: (data / "knowledge/wikipedia/api/extracts.json").read_text()) as (
        url,
        _,
    ):
        embedded.run("kb", "fetch", "--url", url)
    (link,) = embedded.ask("kb", "show")["categories"][0]["links"]
    assert link["summary"].startswith("Python is a high-level")


def test_recorded_wikidata_replies_give_items_though_one_id_is_unknown(embedded, data):
    embedded.load_scheme("id,name,wikidata\nu,Universe,Q1|Q999999999999\n")
    lags = ["error-maxlag-full"]

    def replay(parameters):
        name = "wbgetentities-bogus" if "Q9999" in parameters["ids"] else "wbgetentities-Q1"
        recorded = data / f"knowledge/wikidata/api/{lags.pop() if lags else name}.json"
        return 200, {"Retry-After": "0"}, json.loads(recorded.read_text())

    with web_server(replay) as (url, _):
        embedded.run("kb", "fetch", "wikidata", "--url", url)
    assert [one["name"] for one in embedded.ask("kb", "show")["categories"][0]["links"]] == [
        "universe"
    ]


def test_a_wiki_that_lags_for_long_is_waited_for_at_its_own_address(embedded):
    embedded.load_scheme("id,name,wikipedia\na,A,Star\n")
    star = {"query": {"pages": {"1": {"title": "Star", "extract": "A star is a ball of plasma."}}}}
    replies = [*[LAGGED] * 20, star]
    with web_server(lambda _: replies.pop(0)) as (url, requests):
        assert embedded.ask("kb", "fetch", "--url", f"{url}?wiki=own")["entities"] == 1
    assert requests[-1]["wiki"] == "own"


def test_a_fetch_that_fails_keeps_what_it_has_and_the_next_starts_with_the_rest(library):
    library.load_scheme("id,name,wikipedia\na,A,Star\nb,B,Cell\n")
    star = {"pages": {"1": {"title": "Star", "extract": "A star is a ball of plasma."}}}
    replies = [{"continue": {"excontinue": 1}, "query": star}]
    with web_server(lambda _: replies.pop() if replies else (500, {}, "")) as (url, requests):
        assert "is kept" in library.error("kb", "fetch", "--url", url)
        assert "is kept" not in library.error("kb", "fetch", "--url", url)
    assert [len(found["links"]) for found in library.ask("kb", "show")["categories"]] == [1, 0]
    assert requests[-1]["titles"] == "Cell|Star"


def test_norwegian_is_asked_for_under_the_name_of_its_wiki(embedded):
    embedded.load_scheme("id,name,wikipedia\na,A,Stjerne\n")
    with web_server(lambda _: {"entities": {}}) as (url, requests):
        embedded.run("kb", "fetch", "wikidata", "--url", url, "--language", "nb")
    assert (requests[0]["sites"], requests[0]["sitefilter"]) == ("nowiki", "nowiki|enwiki")
