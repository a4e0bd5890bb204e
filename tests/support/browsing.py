"""A real browser. `python -m tests.support.browsing docs/review.png` takes the README's picture."""

import re
import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.support.library import Library
from tests.support.servers import eventually

CHROMIUM = shutil.which("chromium")


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


def sign_in(page, url, token):
    page.goto(url)
    page.get_by_label("Token").fill(token)
    press(page, "Enter")


def press(page, key):
    """A key that leads to another page."""
    with page.expect_navigation():
        page.keyboard.press(key)


def paper_on(page):
    return page.locator("#ballot [name=paper]").input_value()


def ticked(page):
    return [box.get_attribute("value") for box in page.locator("[name=tag]:checked").all()]


def tick_only(page, *tags):
    """With the digits' keys."""
    for digit, box in enumerate(page.locator("[name=tag]").all(), 1):
        if box.is_checked() != (box.get_attribute("value") in tags):
            page.keyboard.press(str(digit))


def picture_of_the_demo(output):
    with tempfile.TemporaryDirectory() as folder, Library(Path(folder), "") as library:
        demo = library.spawn("demo", "--serve", "--port", 0)
        eventually(lambda: "is ready at" in demo.log.read_text(), 600)
        log = demo.log.read_text()
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1160, "height": 700})
            url = re.search(r"is ready at (http://[\d.:]+)", log)[1]
            sign_in(page, url, re.search(r"^kbq_\w+$", log, re.MULTILINE)[0])
            for paper in ("N02", "N01"):
                page.goto(f"{url}/review?paper={paper}")
                if paper == "N02":  # so that there is something to undo
                    page.wait_for_timeout(1000)
                    press(page, "Enter")
            page.screenshot(path=output)
        demo.terminate()
        demo.wait()


if __name__ == "__main__":
    picture_of_the_demo(sys.argv[1])
