"""CI runs every lesson. Here one runs, and its slider is moved in a real browser."""

import os
import re
import shutil
import subprocess

import nbformat
import pytest

from compare.course.publish import publish
from compare.course.syllabus import lessons

MOVE_THE_SLIDER = """<script>
const shown = () => [...slider.closest("figure").querySelectorAll("img")].filter(i => i.offsetWidth).map(i => i.title);
const slider = document.querySelector("input[type=range]");
addEventListener("load", () => {
  const before = shown();
  slider.value = slider.max;
  slider.dispatchEvent(new Event("input"));
  document.title = [before, shown(), slider.nextElementSibling.textContent].join(" | ");
});
</script>"""


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return publish(["6"], tmp_path_factory.mktemp("course"), ["png", "pdf"]).parent


def test_a_lesson_becomes_a_page_a_notebook_and_figures(course):
    page = (course / "06-gaussian-processes.html").read_text(encoding="utf-8")
    assert "<math" in page
    assert "$" not in page
    assert 'class="verdict agree"' in page
    nbformat.validate(nbformat.read(course / "06-gaussian-processes.ipynb", 4))
    assert (course / "figures/06-gaussian-processes-1.pdf").read_bytes().startswith(b"%PDF")


def test_the_slider_changes_the_frame(course):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if browser is None:
        assert not os.environ.get("CI"), "CI must have Chromium"
        pytest.skip("needs Chromium")
    page = course / "moved.html"
    page.write_bytes((course / "06-gaussian-processes.html").read_bytes() + MOVE_THE_SLIDER.encode())
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={course / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    dom = subprocess.run([browser, *flags, "--dump-dom", page.as_uri()], capture_output=True, check=True, timeout=90)
    assert re.search("<title>(.*)</title>", dom.stdout.decode())[1] == "ℓ = 0.2 | ℓ = 2 | ℓ = 2"


@pytest.mark.parametrize("lesson", lessons(), ids=lambda lesson: lesson.name)
def test_each_lesson_has_aims_exercises_and_only_public_imports(lesson):
    assert "**You will learn**" in lesson.source
    assert len(re.findall(r"^exercise\(", lesson.source, re.MULTILINE)) in (2, 3)
    ours = re.findall(r"^(?:from|import) ((?:analytic|mcmc|compare)\S*)", lesson.source, re.MULTILINE)
    assert set(ours) <= {"analytic", "compare", "compare.teaching"}
