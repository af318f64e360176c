"""Self-contained HTML. Jinja escapes all text, and figures are images, in which nothing can run."""

import base64
import io
import json
import re
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
from latex2mathml.converter import convert
from markupsafe import Markup

from compare.document.blocks import Picture, Section, Table
from compare.document.text import cell_text, is_number
from compare.plots.style import style
from compare.report.folder import locked, write_files
from compare.report.record import versions

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from compare.report.report import Report


def mathml(latex: str, display: str = "block") -> Markup:
    # latex2mathml writes an ASCII tilde for \sim, a prime that floats too high, and no space after \log.
    return Markup(
        convert(re.sub(r"\\log(?= [A-Za-z\d\\|])", r"\\log\\,", latex.replace("'", "′")), display=display)
        .replace("<mi>&#x0007E;</mi>", "<mo>∼</mo>")
        .replace("&#x0007E;</mo>", "∼</mo>")
    )


@cache
def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("compare.report"), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"cell": cell_text, "mathml": mathml}
    environment.tests["numeric"] = is_number
    return environment.get_template(name)


def image_uri(figure: "Figure", kind: str = "svg", dpi: int = 130) -> str:
    content = io.BytesIO()
    figure.savefig(content, format=kind, dpi=dpi, metadata={"Date": None, "Creator": None} if kind == "svg" else None)
    return f"data:image/{'svg+xml' if kind == 'svg' else kind};base64,{base64.b64encode(content.getvalue()).decode()}"


def render(draw: Callable[[], "Figure"]) -> str:
    with style():
        return image_uri(draw())


def sections_of(report: "Report") -> list[Section]:
    sections = [section for part in report.findings for section in part.sections()]
    sampling = report.record.get("sampling", {})
    runs = sampling.get("runs", [])
    made = [
        ["seed", str(sampling.get("seed", 0))],
        *([["sampler", sampling["sampler"]]] if runs else []),
        *versions().items(),
    ]
    blocks = [
        Table(["setting", "value"], made),
        Table(["stage", "seconds"], [[stage, round(seconds, 2)] for stage, seconds in report.timings.items()]),
        Table(list(runs[0]) if runs else [], [[str(v) for v in run.values()] for run in runs], "Runs of NUTS"),
    ]
    return [*sections, Section("Seeds, versions and timings", [table for table in blocks if table.rows])]


def pictures(sections: Sequence[Section]) -> list[Picture]:
    return [block for section in sections for block in section.blocks if isinstance(block, Picture)]


def report_html(report: "Report") -> str:
    sections = sections_of(report)
    return filled(report, sections, [render(picture.draw) for picture in pictures(sections)])


def filled(report: "Report", sections: Sequence[Section], images: Sequence[str]) -> str:
    """The page, given the rendering of each of its pictures."""
    sources = dict(zip(map(id, pictures(sections)), images, strict=True))
    return template("report.html").render(report=report, sections=sections, source=lambda block: sources[id(block)])


def notebook_html(report: "Report") -> str:
    """The verdict, with the whole page folded away in a frame that keeps its styles to itself."""
    return template("notebook.html").render(report=report, page=report_html(report))


def write_index(folder: Path) -> Path:
    """A page that lists every report in the folders under ``folder``."""
    with locked(folder):
        records: dict[str, Any] = {}
        for path in sorted(folder.glob("*/report.json")):
            if (path.parent / ".conjugacy.json").exists() and (path.parent / "report.html").exists():
                try:
                    records[path.parent.name] = json.loads(path.read_bytes())
                except ValueError:
                    continue
        write_files(folder, {"index.html": template("index.html").render(records=records).encode()})
    return folder / "index.html"
