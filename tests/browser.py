"""A Playwright page on the system's Chromium. Use it with `from tests.browser import page  # noqa: F401`."""

import os
import shutil

import pytest

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")


@pytest.fixture
def page():
    """A fresh page. The test fails if a script on it throws."""
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the playwright package")
    program = os.environ.get("OBJNAV_TEST_BROWSER") or next(filter(None, map(shutil.which, _NAMES)), None)
    if not program:
        pytest.skip("needs Chromium: put it on PATH, or set $OBJNAV_TEST_BROWSER")
    # Started for each test: while it runs, Playwright's event loop keeps any other out of this thread.
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program)
        opened = browser.new_page(viewport={"width": 1280, "height": 900})
        thrown = []
        opened.on("pageerror", lambda error: thrown.append(str(error)))
        yield opened
        browser.close()
    assert not thrown
