"""The pages, in Debian's Chromium."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from kbq.http.pages.marking import marked
from tests.support import corpus
from tests.support.browsing import paper_on, press, tick_only, ticked
from tests.support.serving import serving

MARKUP = '<img src=x onerror="document.title=1">'
PAGES = ("/review", "/papers", "/paper?id=train-00001", "/try", "/report", "/jobs", "/files")
ADMINS_PAGES = ("/admin/schemes", "/admin/model", "/admin/target", "/admin/sync", "/admin/users")


@pytest.fixture
def site(ready):
    with serving(ready) as served:
        yield served


def test_two_reviewers_decide_search_and_undo_by_keyboard(ready, site, visit):
    ready.load_scheme(corpus.SCHEME + "art,Art,Paintings and statues.,Künste\n")
    one, two = visit(site, "desk 1"), visit(site, "desk 2")
    first, second = paper_on(one), paper_on(two)
    assert first != second
    assert one.locator("mark").count() > 0

    tick_only(one, "law")
    one.keyboard.type("/kuns")
    expect(one.get_by_role("listbox").get_by_role("option")).to_contain_text(
        ["Paintings and statues"]
    )
    one.keyboard.press("Enter")
    expect(one.get_by_role("checkbox", name="Art")).to_be_checked()
    one.keyboard.press("Escape")
    one.keyboard.press("p")
    press(one, "Enter")
    expect(one.locator("#last")).to_contain_text("Art; Law")
    assert paper_on(one) not in (first, second)

    tick_only(two)
    tick_only(two, "bio")
    press(two, "Enter")
    assert paper_on(two) not in (first, second, paper_on(one))
    two.keyboard.press("u")
    press(two, "Enter")
    assert (paper_on(two), ticked(two)) == (second, ["bio"])
    assert ready.export()[second]["status"] == "review"
    two.keyboard.press("n")
    press(two, "Enter")
    skipped = paper_on(two)
    two.keyboard.press("s")
    press(two, "Enter")
    assert paper_on(two) != skipped

    lines = ready.export()
    assert {
        key: one["categories"] for key, one in lines.items() if one["status"] == "confirmed"
    } == {
        first: ["art", "law"],
        second: [],
    }
    one.goto(f"/paper?id={second}")
    expect(one.locator(".story")).to_contain_text("desk 2 undid the decision for Biology")


def test_a_decision_made_meanwhile_is_shown_before_it_is_replaced(ready, site, visit):
    page = visit(site, "desk 1", clock_runs=False)
    paper = paper_on(page)
    tick_only(page)
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("Tick at least one")
    tick_only(page, "law")
    page.clock.run_for(1000)
    ready.decide(paper, "bio", "--reviewer", "desk 2")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("has changed since you opened it")
    expect(page.locator(".standing")).to_contain_text("desk 2 decided Biology")
    assert "overrule" not in page.content()
    assert (ticked(page), ready.export()[paper]["categories"]) == (["law"], ["bio"])
    page.clock.run_for(1000)
    press(page, "Enter")
    assert ready.export()[paper]["categories"] == ["law"]


def test_equal_subjects_are_reviewed_without_a_script(ready, site, visit):
    ready.load_scheme(corpus.SCHEME + "art,Art,Paintings.,\n", "--tagging", "equal")
    page = visit(site, "desk", java_script_enabled=False)
    paper, suggested = paper_on(page), ticked(page)
    assert page.get_by_role("radio").count() == 0
    page.get_by_label("Add a subject").fill("art")
    press(page, "Enter")
    page.get_by_role("checkbox", name="Art").check()
    page.get_by_role("button", name="Confirm").focus()
    press(page, "Enter")
    assert ready.export()[paper]["categories"] == sorted([*suggested, "art"])


def test_a_reader_finds_papers_and_tries_a_text_and_all_stays_text(ready, site, visit):
    ready.load_scheme(corpus.SCHEME.replace("Astronomy", "<b id=x>Sky</b>"))
    ready.ingest(
        [
            {
                "id": "a/../b?c#d",
                "title": f"Comet {MARKUP}",
                "abstract": f"{corpus.TOPICS['astro']} {MARKUP}",
            }
        ]
    )
    ready.run("classify")
    page = visit(site, "guest", "reader")
    assert page.get_by_role("link", name="Review", exact=True).count() == 0
    page.get_by_role("link", name="Next papers").click()
    expect(page.locator(".listed li").first).to_contain_text("train-00025")
    page.get_by_role("searchbox").fill("onerror")
    press(page, "Enter")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Comet {MARKUP}")
    expect(page.locator(".subject").first).to_contain_text("<b id=x>Sky</b>")
    page.goto("/papers?category=Biolgy")
    expect(page.get_by_role("alert")).to_contain_text("Closest: Biology")

    page.goto("/try")
    page.get_by_label("Abstract or text").fill(f"{corpus.TOPICS['law']} </textarea>{MARKUP}")
    page.get_by_role("button", name="Suggest").click()
    expect(page.locator(".subject").first).to_contain_text("Law")
    assert page.locator("mark").first.inner_text() in corpus.TOPICS["law"]
    assert page.locator("img, #x").count() == 0


def test_every_page_fits_a_narrow_window_and_names_its_controls(desk, visit):
    page = visit(desk, "chief", "admin", viewport={"width": 320, "height": 600})
    for path in (*PAGES, *ADMINS_PAGES):
        assert page.goto(path).status == 200
        assert page.evaluate("document.documentElement.scrollWidth") <= 320, path
        outline = page.locator("body").aria_snapshot()
        assert outline.count("[level=1]") == 1, path
        controls = "button|link|textbox|searchbox|combobox|checkbox|radio"
        assert not re.findall(rf'- (?:{controls})\b(?! ").*', outline), path


def test_the_report_follows_jobs_and_shows_schedules(ready, site, visit):
    ready.run("schedule", "add", "retrain", "0 2 * * 0")
    page = visit(site, "chief", "admin", at="/report")
    expect(page.locator("#activity")).to_contain_text("0 2 * * 0")
    ready.ingest(corpus.papers(1, "late", labelled=False))
    expect(page.locator(".jobs li").first).to_contain_text("Ingest")
    page.get_by_role("button", name="Classify new papers").click()
    expect(page.locator(".jobs li").first).to_contain_text(re.compile("Classify.*Done", re.DOTALL))
    assert ready.papers()["late-00000"]["status"] != "unclassified"


def test_an_empty_library_says_what_to_do_next(embedded, visit):
    with serving(embedded) as site:
        page = visit(site)
        page.goto("/papers?status=review")
        expect(page.get_by_role("main")).to_contain_text("kbq users add")
        page.get_by_label("Token").fill("wrong")
        press(page, "Enter")
        expect(page.get_by_role("alert")).to_contain_text("not known")
        page.get_by_label("Token").fill(site.token("admin"))
        press(page, "Enter")
        assert page.url == f"{site.url}/papers?status=review"

        def says(path, advice):
            page.goto(path)
            expect(page.get_by_role("main")).to_contain_text(advice)

        says("/papers", "Add some from a file")
        says("/review", "Add your catalogue’s export")
        for path in ("/review", "/try", "/report"):
            says(path, "Load a scheme")
        embedded.load_scheme()
        for path in ("/review", "/try"):
            says(path, "Train a model")
        says("/nowhere", "no page at this address")
        says("/paper?id=nobody", 'There is no paper "nobody"')
        page.get_by_role("button", name="Sign out").click()
        expect(page.get_by_label("Token")).to_be_visible()


def test_signing_in_leads_to_this_site_only(embedded):
    with serving(embedded) as site:
        for wanted in ("//example.org", "/\\example.org", "https://example.org", "/\t/example.org"):
            form = {"token": site.token("reader"), "next": wanted}
            assert site.client().post("/sign-in", data=form).headers["Location"] == "/"


def test_each_scheme_has_its_own_pages(ready, site):
    ready.load_scheme("id,name\nx,Maps\n", "--scheme", "forms")
    client = site.client("reviewer")
    page = client.get("/review", params={"scheme": "forms", "paper": "clear-00001"}).text
    action = re.search(r'id="ballot".*action="(.*?)"', page)[1]
    form = {"paper": "clear-00001", "ref": re.search(r'"ref" value="(.*?)"', page)[1], "tag": "x"}
    assert client.post(action, data=form).headers["Location"] == "/review?scheme=forms"
    assert list(ready.export("--scheme", "forms")) == ["clear-00001"]
    assert "Which subjects apply?" in client.get("/review").text


def test_evidence_is_marked_in_inflections_compounds_and_unspaced_scripts():
    def marks(text, *evidence):
        return {piece: places for piece, places in marked(text, evidence) if places}

    assert marks("Die Straßenbahnen fahren", ["strassenbahn"]) == {"Straßenbahnen": [0]}
    assert marks("Genes in general", ["x"], ["gene"]) == {"Genes": [1]}
    assert marks("Deep-sea, or deep sleep", ["deep sea"]) == {"Deep-sea": [0]}
    assert marks("深層学習の研究", ["学 習"]) == {"学習": [0]}


@given(st.text(), st.lists(st.lists(st.text(max_size=6), max_size=3), max_size=3))
def test_marking_keeps_the_text(text, evidence):
    assert "".join(piece for piece, _ in marked(text, [*evidence, [text[:5]]])) == text
