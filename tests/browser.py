"""Reading local pages in the system's own browsers: on a desktop, on a phone and on A4."""

import gc
import io
import os
import re
import shutil
import unicodedata
from contextlib import contextmanager
from pathlib import Path

WIDTHS = {"desktop": 1280, "phone": 390, "print": 672}  # The last is A4 less its margins.
_HEIGHT = 900
_FIND_FAULTS = Path(__file__).with_name("page_faults.js").read_text(encoding="utf-8")


class Tab:
    """``open(path, width)`` shows a page, and ``run(function, argument)`` calls a JavaScript function in it."""

    programs = ()

    @classmethod
    def installed(cls):
        return next(filter(None, map(shutil.which, cls.programs)), None)

    def faults(self, path):
        """What is raw, clipped, too small or unnamed on the page at ``path``, in each view."""
        found = []
        for view, width in WIDTHS.items():
            self.open(path, width)
            found += [f"{view}: {fault}" for fault in self.run(f"(\n{_FIND_FAULTS})", view == "print")]
        return found


class Chromium(Tab):
    programs = "chromium", "google-chrome"

    def __init__(self, page):
        self.page = page

    @classmethod
    @contextmanager
    def started(cls, scratch):
        from playwright.sync_api import sync_playwright

        options = {"args": ["--disable-background-networking", "--disable-gpu"], "chromium_sandbox": os.geteuid() != 0}
        with (
            sync_playwright() as playwright,
            playwright.chromium.launch(executable_path=cls.installed(), **options) as program,
        ):
            yield cls(program.new_page())

    def open(self, path, width=WIDTHS["desktop"]):
        self.page.set_viewport_size({"width": width, "height": _HEIGHT})
        self.page.goto(path.as_uri())

    def run(self, function, argument=None):
        return self.page.evaluate(function, argument)

    def faults(self, path):
        """Also the numbers and lines of code that a real PDF of the page lacks."""
        from pypdf import PdfReader

        self.open(path)
        wanted = self.run("() => [...document.querySelectorAll('td.number, .line')].map(one => one.textContent)")
        pages = PdfReader(io.BytesIO(self.page.pdf(format="A4"))).pages
        printed = _squeezed("".join(page.extract_text() for page in pages))
        return [
            *super().faults(path),
            *(f"not in the PDF: {text}" for text in wanted if _squeezed(text) not in printed),
        ]


class Firefox(Tab):
    """Driven by Mozilla's own client, since Playwright needs a patched build."""

    programs = "firefox-esr", "firefox"

    def __init__(self, client, scratch):
        self.client, self._holder = client, scratch / "holder.html"

    @classmethod
    @contextmanager
    def started(cls, scratch):
        from marionette_driver.marionette import Marionette

        log = str(scratch / "firefox.log")
        tab = cls(
            Marionette(bin=cls.installed(), port=0, headless=True, gecko_log=log, workspace=str(scratch)), scratch
        )
        try:
            tab.client.start_session()
            yield tab
        finally:
            tab.client.cleanup()
            del tab.client
            gc.collect()  # Its profile complains if it is left until Python exits.

    def open(self, path, width=WIDTHS["desktop"]):
        # Firefox's window cannot be as narrow as a phone, but a frame in it can.
        self._holder.write_text(f'<iframe src="{path.as_uri()}" width="{width}" height="{_HEIGHT}"></iframe>')
        self.client.navigate(self._holder.as_uri())
        self.client.switch_to_frame(0)

    def run(self, function, argument=None):
        return self.client.execute_script(f"return ({function})(arguments[0])", [argument], sandbox=None)


def _squeezed(text):
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))
