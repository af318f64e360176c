"""CI runs every lesson. Here one runs, and its page is read in a real browser."""

import warnings

import nbformat
import pytest

from analytic import InputError
from compare.course.publish import notebook_text, publish
from compare.course.syllabus import lessons
from tests.browser import Chromium

NAME = "02-bias-variance"
MOVE_THE_SLIDER = """(position) => {
  const slider = document.querySelector("input[type=range]");
  slider.value = position;
  slider.dispatchEvent(new Event("input"));
  const visible = [...slider.closest("figure").querySelectorAll("img")].filter(image => image.checkVisibility());
  return [slider.ariaLabel, slider.ariaValueText, slider.nextElementSibling.textContent, ...visible.map(i => i.alt)];
}"""

pytestmark = pytest.mark.pages
in_chromium = pytest.mark.parametrize("tab", [Chromium], indirect=True)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    with warnings.catch_warnings(record=True) as caught:
        index = publish(["2"], tmp_path_factory.mktemp("course"), ["pdf"])
    # Python shows users no library's DeprecationWarning.
    assert [warning.message for warning in caught if not issubclass(warning.category, DeprecationWarning)] == []
    return index.parent


def test_a_lesson_becomes_a_page_a_notebook_and_figures(course):
    page = (course / f"{NAME}.html").read_text(encoding="utf-8")
    assert "<math" in page
    assert 'data-heading="R-hat"' in page
    assert 'class="output"' not in page, "this lesson prints nothing, so any output is a library's"
    nbformat.validate(nbformat.read(course / f"{NAME}.ipynb", 4))
    assert (course / f"figures/{NAME}-3.pdf").read_bytes().startswith(b"%PDF")


def test_the_index_and_the_notebooks_say_what_to_install_and_to_know(course):
    openings = [nbformat.reads(notebook_text(lesson), 4).cells[0].source for lesson in lessons()]
    for text in [(course / "index.html").read_text(encoding="utf-8"), *openings]:
        assert "/path/to/conjugacy" in text
        assert "not on PyPI" in text
        assert "The course assumes" in text


@in_chromium
@pytest.mark.parametrize("name", [NAME, "index"])
def test_nothing_is_raw_or_clipped_on_screen_or_in_print(course, page_faults, name):
    assert page_faults(course / f"{name}.html") == []


@in_chromium
@pytest.mark.parametrize(("position", "value"), [(0, "log λ = -4"), (7, "log λ = 3")])
def test_the_slider_changes_the_frame_and_speaks_its_value(course, tab, position, value):
    tab.open(course / f"{NAME}.html")
    name, spoken, written, image = tab.run(MOVE_THE_SLIDER, position)
    assert (name, spoken, written) == ("Log of the penalty λ", value, value)
    assert image.startswith(f"{value}. ")


def test_an_edited_notebook_is_not_overwritten(tmp_path):
    notebook = tmp_path / f"{NAME}.ipynb"
    notebook.write_text("my answers")
    with pytest.raises(InputError, match="would be lost"):
        publish(["2"], tmp_path)
    assert notebook.read_text() == "my answers"
