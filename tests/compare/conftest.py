import os

import pytest

from tests.browser import Chromium, Firefox


@pytest.fixture(scope="module", params=[Chromium, Firefox], ids=["chromium", "firefox"])
def tab(request, tmp_path_factory):
    """A ``tests.browser.Tab``, in each browser in turn."""
    browser = request.param
    if not browser.installed():
        assert not os.environ.get("CI"), f"CI must have {browser.__name__}"
        pytest.skip(f"needs {' or '.join(browser.programs)} on the PATH")
    with browser.started(tmp_path_factory.mktemp("browser")) as started:
        yield started


@pytest.fixture
def page_faults(tab):
    """From a page's path to a list of whatever is raw, clipped, too small or unnamed on screen or in print."""
    return tab.faults
