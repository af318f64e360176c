"""Writing lessons as pages, notebooks and figures."""

import io
from collections.abc import Sequence
from pathlib import Path

import jupytext
from markupsafe import Markup

from compare.course.cells import FORMATTER, Cell, is_prose, run_cells
from compare.course.syllabus import lessons
from compare.plots.style import style
from compare.report.folder import require_writable, write_files
from compare.report.page import template

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def publish(names: Sequence[str], folder: Path, figure_formats: Sequence[str] = ()) -> Path:
    """Run these lessons, or all, and write them into ``folder``. Returns the path of the contents page."""
    chosen = lessons(names)
    require_writable(
        folder, ["index.html", *(f"{lesson.name}.{kind}" for lesson in chosen for kind in ("html", "ipynb"))]
    )
    present = [lesson for lesson in lessons() if lesson in chosen or (folder / f"{lesson.name}.html").exists()]
    for lesson in chosen:
        print(f"{lesson.name}: {lesson.title}", flush=True)
        notebook = jupytext.reads(lesson.source, "py:percent")
        notebook.metadata = {"kernelspec": _KERNEL}
        cells = list(run_cells(notebook, str(lesson.path)))
        for cell in notebook.cells:
            if is_prose(cell.source):
                cell.metadata["jupyter"] = {"source_hidden": True}
        around = [None, *present, None][present.index(lesson) :]
        highlighting = Markup(FORMATTER.get_style_defs(".highlight").split("\n", 1)[1])
        page = template("lesson.html").render(
            lesson=lesson, cells=cells, previous=around[0], next=around[2], highlighting=highlighting
        )
        files = {f"{lesson.name}.html": page, f"{lesson.name}.ipynb": jupytext.writes(notebook, "ipynb")}
        write_files(folder, {name: text.encode() for name, text in files.items()})
        if figure_formats:
            write_files(folder / "figures", _figures(lesson.name, cells, figure_formats))
    write_files(folder, {"index.html": template("course.html").render(lessons=present).encode()})
    return folder / "index.html"


def _figures(name: str, cells: Sequence[Cell], formats: Sequence[str]) -> dict[str, bytes]:
    """Each figure by its number in the lesson; of a slider, the frame that it starts on."""
    files = {}
    for number, shown in enumerate((cell.shown for cell in cells if cell.shown), 1):
        for kind in formats:
            with style(), io.BytesIO() as content:
                list(shown.frames.values())[shown.start].savefig(content, format=kind, dpi=150)
                files[f"{name}-{number}.{kind}"] = content.getvalue()
    return files
