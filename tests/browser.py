"""Reading local pages in real browsers: on a desktop, on a phone and on A4."""

import io
import os
import re
import shutil
import unicodedata
from pathlib import Path

from pypdf import PdfReader

WIDTHS = {"desktop": 1280, "phone": 390, "print": 672}  # The last is A4 less its margins.
PROGRAMS = {"chromium": ("chromium", "google-chrome"), "firefox": ("firefox-esr", "firefox")}
_FIND_FAULTS = Path(__file__).with_name("page_faults.js").read_text(encoding="utf-8")


def installed(name):
    return next(filter(None, map(shutil.which, PROGRAMS[name])), None)


def launch(playwright, name):
    """The system's own browser, so that Playwright need download none."""
    if name == "firefox":
        return playwright.firefox.launch(channel="moz-firefox", executable_path=installed(name))
    flags = ["--disable-background-networking", "--disable-gpu"]
    return playwright.chromium.launch(executable_path=installed(name), args=flags, chromium_sandbox=os.geteuid() != 0)


def faults(tab, path):
    """What is raw, clipped, too small or unnamed on the page at ``path``, in each view."""
    found = []
    for view, width in WIDTHS.items():
        tab.set_viewport_size({"width": width, "height": 900})
        tab.goto(path.as_uri())
        found += [f"{view}: {fault}" for fault in tab.evaluate(_FIND_FAULTS, view == "print")]
    return found


def lost_in_print(tab, path):
    """The table cells and lines of code that an A4 PDF of the page lacks. Only Chromium prints."""
    tab.goto(path.as_uri())
    wanted = tab.eval_on_selector_all("td.number, .line", "all => all.map(one => one.textContent)")
    pages = PdfReader(io.BytesIO(tab.pdf(format="A4"))).pages
    printed = _squeezed("".join(page.extract_text() for page in pages))
    return [text for text in wanted if _squeezed(text) not in printed]


def _squeezed(text):
    return re.sub(r"\s", "", unicodedata.normalize("NFKC", text))


def new_tab(program):
    """Emulating no preferences, which stock Firefox cannot do."""
    return program.new_page(color_scheme="null", reduced_motion="null", forced_colors="null", contrast="null")
