import os

import pytest
from playwright.sync_api import sync_playwright

from tests import browser


@pytest.fixture(scope="module", params=list(browser.PROGRAMS))
def tab(request):
    """A Playwright page, in each browser in turn."""
    if not browser.installed(request.param):
        assert not os.environ.get("CI"), f"CI must have {request.param}"
        pytest.skip(f"needs {' or '.join(browser.PROGRAMS[request.param])} on the PATH")
    with sync_playwright() as playwright, browser.launch(playwright, request.param) as program:
        yield browser.new_tab(program)


@pytest.fixture
def page_faults(tab):
    """From a page's path to a list of whatever is raw, clipped, too small or unnamed on screen or in print."""

    def find(path):
        prints = tab.context.browser.browser_type.name == "chromium"
        lost = browser.lost_in_print(tab, path) if prints else []
        return [*browser.faults(tab, path), *(f"not in the PDF: {text}" for text in lost)]

    return find
