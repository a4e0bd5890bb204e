"""The tests of the pages share one Chromium. Those that leave the scheme alone share a server."""

import pytest
from playwright.sync_api import expect

from tests.support import corpus
from tests.support.browsing import CHROMIUM, chromium
from tests.support.needs import need
from tests.support.serving import serving
from tests.support.shared_libraries import copy_of, new_library

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    need(CHROMIUM, "Chromium (Debian: chromium)")
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="package")
def desk(_with_a_backlog, tmp_path_factory):
    """A served library with enough papers for every test's own reviewers."""
    with copy_of(new_library(_with_a_backlog), tmp_path_factory.mktemp("desk")) as library:
        further = (
            "art,Art,Paintings.,Kultur\ntech,Technology,Machines.,Technik\n8,Umwelt,Nature.,\n"
        )
        library.load_scheme(corpus.SCHEME + further)
        library.ingest(corpus.doubtful(150, "more"), "--collection", "more")
        library.run("classify")
        with serving(library) as site:
            site.library = library
            yield site


@pytest.fixture
def visit(browser):
    """Opens a browser of its own for a user. No script may fail, and nothing may be blocked."""
    faults = []

    def opened(site, name=None, role="reviewer", *, at="/", clock_runs=True, **options):
        page = browser.new_context(base_url=site.url, **options).new_page()
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        if not clock_runs:
            page.clock.install(time=0)
            page.clock.pause_at(3600)
        if name:
            page.request.post("/sign-in", form={"token": site.token(role, name)}, max_redirects=0)
            page.goto(at)
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert faults == []
