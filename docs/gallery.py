"""Regenerate reports/README.md and its pictures. Usage: make gallery"""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from compare.course.publish import publish
from compare.mistakes import MISTAKES
from compare.plots.style import style
from compare.report.page import pictures, sections_of
from compare.running.run import run_study
from compare.studies import bundled
from compare.studies.files import read_study

ROOT = Path(__file__).parents[1]
GALLERY = ROOT / "reports" / "gallery"
FROM_THE_COURSE = {
    "02-bias-variance-2": "Bias and variance, exact and simulated",
    "03-posterior-1": "Sequential learning, under NUTS draws",
    "04-prediction-1": "Predictive bands as rows arrive",
    "05-equivalent-kernel-2": "The equivalent kernel is a covariance",
    "06-gaussian-processes-2": "A Gaussian process mends false confidence",
    "10-where-conjugacy-ends-2": "Where the closed form is rightly refuted",
}


def photograph(page, target):
    """The README's picture. Without Chromium the present one stays."""
    if browser := shutil.which("chromium"):
        flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
        flags += ["--disable-component-update", "--disable-sync", "--hide-scrollbars", "--window-size=930,1080"]
        flags += ["--no-sandbox"] * (os.geteuid() == 0)
        subprocess.run([browser, *flags, f"--screenshot={target}", page.as_uri()], check=True, capture_output=True)


def main(scratch):
    GALLERY.mkdir(parents=True, exist_ok=True)
    reports = {name: run_study(read_study(bundled.path(name))) for name in bundled.names()}
    reports["mistake-inverted-by-entry"] = MISTAKES["inverted-by-entry"].report()
    lines = [
        "# Gallery",
        "",
        "`make gallery` regenerates this page. `conjugacy report NAME` writes a study's whole report.",
        "",
    ]
    lines += ["| Study | What it is | Verdict |", "|---|---|---|"]
    lines += [f"| `{name}` | {report.title} | {report.verdict} |" for name, report in reports.items()]
    for name, report in reports.items():
        picture = pictures(sections_of(report))[0]
        with style():
            picture.draw().savefig(GALLERY / f"{name}.png", dpi=90)
        text = " ".join(
            [report.description, f"**{report.verdict.title()}.**", *(report.diagnosis or [report.headline])]
        )
        lines += ["", f"## {report.title}", "", text.strip(), "", f"![{picture.title}](gallery/{name}.png)"]
    publish([name[:2] for name in FROM_THE_COURSE], scratch, ["png"])
    lines += ["", "# From the course"]
    for name, title in FROM_THE_COURSE.items():
        shutil.copy(scratch / "figures" / f"{name}.png", GALLERY)
        lines += ["", f"## {title}", "", f'<img src="gallery/{name}.png" width="720" alt="{title}">']
    (GALLERY.parent / "README.md").write_text("\n".join([*lines, ""]), encoding="utf-8")
    photograph(reports["gp-rbf"].save(scratch / "gp-rbf"), ROOT / "docs" / "report.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
