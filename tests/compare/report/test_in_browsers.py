"""No page has raw LaTeX, or anything clipped on a desktop, a phone or A4. The lessons have their own test."""

import pytest
from markupsafe import Markup

from compare.plots.style import new_figure
from compare.report.formulas import mathml
from compare.report.images import render_figure
from compare.report.index import write_index
from compare.report.markup import template
from tests.browser import Chromium
from tests.compare.report import examples
from tests.compare.report.test_formulas import FORMULAS

pytestmark = pytest.mark.pages


def plain_page(path, body):
    before, after = template("base.html").render().split("<body>")
    path.write_text(f"{before}<body>{body}{after}", encoding="utf-8")
    return path


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pages")
    reports = {
        "identity": examples.failed_identity(),
        "draws": examples.one_of_twenty_shifted(examples.LONG),
        "table": examples.report_of(examples.table_fit()),
    }
    saved = {name: report.save(folder / name) for name, report in reports.items()}
    formulas = plain_page(folder / "formulas.html", Markup().join(map(mathml, FORMULAS)))
    return saved | {"index": write_index(folder), "formulas": formulas}


@pytest.mark.parametrize("name", ["identity", "draws", "table", "index", "formulas"])
def test_nothing_is_raw_or_clipped(page_faults, pages, name):
    assert page_faults(pages[name]) == []


def test_each_kind_of_fault_would_be_found(page_faults, tmp_path):
    figure = new_figure(8, 2)
    figure.subplots()
    figure.text(0.97, 0.5, "off the edge")
    figure.text(0.5, 0.5, "one label")
    figure.text(0.51, 0.5, "another")
    body = f"""<p>a \\quad b</p> <input type="range"> <img alt="wide" src="{render_figure(figure).wide}">
    <pre style="white-space: pre; overflow: auto">{"long " * 22}</pre>"""
    found = "\n".join(page_faults(plain_page(tmp_path / "faulty.html", body)))
    for fault in (
        "raw LaTeX",
        "has no name",
        'cut off: "off',
        'other text: "another',
        "phone: 6.",
        "print: wider than",
    ):
        assert fault in found
    assert "desktop: wider than" not in found


@pytest.mark.parametrize("tab", [Chromium], indirect=True)
def test_the_dark_scheme_is_for_the_screen_only(tab, pages):
    colours = """() => [document.body, document.images[0]].map(getComputedStyle)
        .map((style, i) => i ? style.filter : style.backgroundColor)"""
    tab.open(pages["identity"])
    tab.page.emulate_media(color_scheme="dark")
    background, image = tab.run(colours)
    tab.page.emulate_media(media="print")
    printed = tab.run(colours)
    tab.page.emulate_media(media="null", color_scheme="null")
    assert (background, "invert" in image) == ("rgb(20, 20, 20)", True)
    assert printed == ["rgb(255, 255, 255)", "none"]
