"""No key saves or undoes what the reviewer did not mean, and nothing ticked is lost."""

import html
import re

import pytest
from playwright.sync_api import expect

from tests.support.browsing import paper_on, press, tick_only, ticked
from tests.support.headings import with_catalogue
from tests.support.serving import serving


@pytest.fixture
def reviewer(desk, visit, request):
    """Opens the page for the test's own reviewer, with a clock that moves only when told to."""

    def opened(name="", **options):
        page = visit(desk, f"{request.node.name[5:35]} {name}".strip(), clock_runs=False, **options)
        page.user = page.locator(".account span").inner_text()
        return page

    return opened


def story(desk, page):
    """The reviewer's decisions and undoings."""
    logged = desk.service.papers.decisions()
    return [(row.kind, row.paper, row.categories) for row in logged if row.decided_by == page.user]


def expect_ticked(page, *tags):
    expect(page.locator("[name=tag]:checked")).to_have_count(len(tags))
    assert sorted(ticked(page)) == sorted(tags)


def confirm(page, *tags):
    paper = paper_on(page)
    tick_only(page, *tags)
    page.clock.run_for(1000)
    press(page, "Enter")
    return paper


def test_a_typed_word_is_searched_for_and_never_runs_as_keys(desk, reviewer):
    page = reviewer()
    saved = [("decision", confirm(page, "bio"), ["bio"])]
    paper = paper_on(page)
    tick_only(page, "law")
    page.keyboard.type("/Astro\nTechnik\nKultur\n")
    expect_ticked(page, "law", "astro", "tech", "art")
    for word in ("Umwelt", "Sozial", "Natur", "Physik", "Energie", "Kultur"):
        page.keyboard.press("Escape")
        page.keyboard.type(word)
        expect(page.get_by_label("Add a subject")).to_have_value(word)
    page.get_by_label("Add a subject").fill("")
    page.keyboard.type("Nothing like it\n\n\n")
    expect(page.locator("#news")).to_contain_text("No subject starts with")
    assert (paper_on(page), story(desk, page)) == (paper, saved)

    page.keyboard.press("Escape")
    press(page, "Enter")
    (_, decided, tags) = story(desk, page)[1]
    assert (decided, tags[0], sorted(tags)) == (paper, "law", ["art", "astro", "law", "tech"])


def test_an_undo_is_asked_for_announced_and_stays_on_its_paper(desk, reviewer):
    page = reviewer()
    first = confirm(page, "bio")
    second = paper_on(page)
    tick_only(page, "astro", "bio", "law")
    page.keyboard.type("uu")
    expect(page.locator("#news")).to_contain_text("Press Enter to undo your decision")
    assert len(story(desk, page)) == 1
    press(page, "Enter")
    expect(page.locator("#undone")).to_be_focused()
    expect(page.locator("#undone")).to_contain_text("You undid the decision for Biology")
    for _ in range(2):
        page.goto("/review")
        assert (paper_on(page), ticked(page)) == (first, ["bio"])
    confirm(page, "law")
    assert paper_on(page) == second
    expect_ticked(page, "astro", "bio", "law")


def test_ticks_outlast_a_link_a_server_that_is_away_and_the_end_of_a_session(desk, reviewer):
    page = reviewer()
    paper = paper_on(page)
    tick_only(page, "law")
    page.keyboard.type("Kultur\n")
    expect_ticked(page, "law", "art")
    page.get_by_role("radio", name="Art").check()
    page.get_by_role("link", name="This paper’s story").click()
    page.go_back()
    expect_ticked(page, "law", "art")
    page.reload()
    expect(page.get_by_role("radio", name="Art")).to_be_checked()

    page.clock.run_for(1000)
    page.context.set_offline(True)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("kbq does not answer")
    page.context.set_offline(False)
    to_a_proxys_sign_in = {"status": 302, "headers": {"Location": "/single-sign-on"}}
    page.route("**/review/decide*", lambda route: route.fulfill(**to_a_proxys_sign_in), times=1)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    page.reload()
    expect_ticked(page, "law", "art")
    page.clock.run_for(1000)
    page.context.clear_cookies()
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("Your session has ended")
    page.get_by_label("Token").fill(desk.token("reviewer", page.user))
    press(page, "Enter")
    assert (paper_on(page), story(desk, page)) == (paper, [])
    page.clock.run_for(1000)
    press(page, "Enter")
    assert story(desk, page) == [("decision", paper, ["art", "law"])]


def test_ticks_outlast_the_end_of_a_session_without_a_script(desk):
    browser, token = desk.client(), desk.token("reviewer", "plain")
    reserved = desk.service.review.turn("plain").reserved
    form = {"paper": reserved.paper.id, "ref": reserved.ref, "tag": ["tech", "art"]}
    asked = browser.post("/review/decide", data=form).text
    back = html.unescape(re.search('name="next" value="(.*?)"', asked)[1])
    page = browser.post("/sign-in", data={"token": token, "next": back}, follow_redirects=True)
    assert re.findall(r'name="tag" value="(\w+)" checked', page.text) == ["tech", "art"]


def test_a_second_enter_or_click_does_not_confirm_the_next_paper(desk, reviewer):
    page = reviewer()
    first = confirm(page, "bio")
    second = paper_on(page)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.locator("#news")).to_contain_text("only just opened")
    assert (paper_on(page), story(desk, page)) == (second, [("decision", first, ["bio"])])

    tick_only(page, "law")
    page.keyboard.type("/a")
    expect(page.get_by_role("listbox")).to_be_visible()
    with page.expect_navigation():
        page.get_by_role("button", name="Confirm").click()
    assert story(desk, page)[1:] == [("decision", second, ["law"])]


def test_back_leads_to_a_refused_decision_and_to_a_tried_text(desk, reviewer):
    page = reviewer()
    confirm(page)
    page.get_by_role("link", name="This paper’s story").click()
    page.go_back()
    expect(page.get_by_role("alert")).to_contain_text("Tick at least one")
    page.goto("/try")
    page.get_by_label("Abstract or text").fill("The judge of the court gave a verdict on appeal")
    page.get_by_role("button", name="Suggest").click()
    page.locator(".subject").get_by_role("link", name="Law", exact=True).click()
    expect(page.locator("#count")).to_be_visible()
    page.go_back()
    expect(page.locator(".subject").first).to_contain_text("Law")


def test_on_a_phone_a_class_number_is_set_off_from_the_score(reviewer):
    page = reviewer(viewport={"width": 320, "height": 600})
    row = page.locator("#subjects .subject").first
    expect(row.locator("meter")).to_be_visible()
    expect(row.locator(".code")).to_have_css("border-right-style", "solid")


def test_headings_are_derived_then_dropped_changed_and_built_by_keyboard(embedded, visit):
    with serving(with_catalogue(embedded)) as site:
        page = visit(site, "chief", "admin", at="/admin/schemes", clock_runs=False)
        page.get_by_label("The records’ vocabulary").fill("lcsh")
        page.get_by_label("Name of the scheme").fill("headings")
        press(page, "Enter")
        expect(page.get_by_label("Headings have subdivisions")).to_be_checked()
        expect(page.get_by_role("main")).to_contain_text("Next, train a model.")
        embedded.decide("new", "Courts--Alaska--History|Bees--Diseases--Alaska|Courts--Texas")
        page.goto("/review?paper=new")

        def go_to(heading):
            page.keyboard.press("Escape")
            listed = [box.get_attribute("value") for box in page.locator("[name=tag]").all()]
            for _ in range(listed.index(heading) + 1):
                page.keyboard.press("ArrowDown")

        go_to("Courts--Alaska--History")
        page.keyboard.press("Backspace")
        page.get_by_role("button", name="Drop Diseases").press("Enter")
        go_to("Courts--Texas")
        page.keyboard.press("-")
        for _ in "Texas--":
            page.keyboard.press("Backspace")
        page.keyboard.type("Alab\nE-ma")
        expect(page.get_by_role("option").first).to_contain_text("E-mail")
        page.keyboard.press("ArrowRight")
        page.keyboard.type("Etiquette")
        expect(page.get_by_role("option")).to_contain_text(["No record has “Etiquette”"])
        page.keyboard.type("\nBees $z Nunavik\n")
        expect(page.locator("[name=tag]:checked")).to_have_count(5)
        page.reload()
        page.clock.run_for(1000)
        press(page, "Enter")
    assert set(embedded.export()["new"]["categories"]) == {
        *("Courts--Alaska", "Bees--Alaska", "Courts--Alabama"),
        *("E-mail--Etiquette", "Bees--Nunavik"),
    }
    assert embedded.sql("SELECT codes FROM decisions")[-1] == ('{"Bees--Nunavik":"z"}',)
