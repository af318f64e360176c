"""Regenerate reports/README.md, its pictures and docs/report.png. Usage: make gallery

With a folder as its argument, it also leaves every whole page there, to be read.
"""

import io
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

from compare.course.publish import publish
from compare.mistakes import MISTAKES
from compare.plots.style import style
from compare.report.index import write_index
from compare.report.page import pictures, sections_of
from compare.running.run import run_study
from compare.studies import bundled
from compare.studies.files import read_study

ROOT = Path(__file__).parents[1]
GALLERY = ROOT / "reports" / "gallery"
SHOWN_MISTAKES = "inverted-by-entry", "correlations-dropped", "stuck-chain"
FROM_THE_COURSE = {
    "02-bias-variance-3": "Bias and variance, exact and simulated",
    "03-posterior-1": "Sequential learning, under NUTS draws",
    "04-prediction-1": "Predictive bands as rows arrive",
    "05-equivalent-kernel-2": "The equivalent kernel is a covariance",
    "06-gaussian-processes-2": "A Gaussian process mends false confidence",
    "10-where-conjugacy-ends-2": "Where the closed form is rightly refuted",
}
OPENING = """\
# Gallery

This page shows what reports look like before you run one. It gives the verdict and the first figure of each bundled
study (a model with its data) and of three planted mistakes (derivations and samplers that are wrong on purpose), and
then some figures from the course. `conjugacy report NAME` writes the whole report, and
[Reading a report](../docs/reports.md) explains its parts. `make gallery` regenerates this page.

| Study | What it is | Verdict |
|---|---|---|"""


def save_small(source, target):
    """With a palette, a figure takes a third of the space."""
    Image.open(source).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(target, optimize=True)


def photograph(page, target):
    """The README's picture. Without Chromium the present one stays."""
    if browser := shutil.which("chromium"):
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
        flags += ["--disable-component-update", "--disable-sync", "--hide-scrollbars", "--window-size=980,1440"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        subprocess.run([browser, *flags, f"--screenshot={target}", page.as_uri()], check=True, capture_output=True)


def report_entry(name, report):
    picture = pictures(sections_of(report))[0]
    with style(), io.BytesIO() as content:
        picture.draw().savefig(content, format="png", dpi=100)
        save_small(content, GALLERY / f"{name}.png")
    reasons = report.diagnosis or [report.headline]
    text = " ".join([report.description, f"**{report.verdict.title()}.**", *reasons, *report.warnings]).strip()
    return f"\n## {report.title}\n\n{text}\n\n![{picture.title}](gallery/{name}.png)"


def course_entries(folder):
    publish([name[:2] for name in FROM_THE_COURSE], folder, ["png"])
    yield "\n# From the course"
    for name, title in FROM_THE_COURSE.items():
        save_small(folder / "figures" / f"{name}.png", GALLERY / f"{name}.png")
        yield f'\n## {title}\n\n<img src="gallery/{name}.png" width="720" alt="{title}">'


def main(folder):
    GALLERY.mkdir(parents=True, exist_ok=True)
    reports = {name: run_study(read_study(bundled.path(name))) for name in bundled.names()}
    reports |= {f"mistake-{name}": MISTAKES[name].report() for name in SHOWN_MISTAKES}
    pages = {name: report.save(folder / name) for name, report in reports.items()}
    write_index(folder)
    lines = [OPENING, *(f"| `{name}` | {report.title} | {report.verdict} |" for name, report in reports.items())]
    lines += [report_entry(name, report) for name, report in reports.items()]
    lines += course_entries(folder / "course")
    (GALLERY.parent / "README.md").write_text("\n".join([*lines, ""]), encoding="utf-8")
    photograph(pages["line"], ROOT / "docs" / "report.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).absolute())
