"""Writing lessons as pages, notebooks and figures."""

import io
from collections.abc import Sequence
from pathlib import Path

import jupytext
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell

from compare.course.cells import Cell, is_prose, run_cells
from compare.course.prose import prose_html
from compare.course.syllabus import Lesson, lessons, preface
from compare.plots.style import style
from compare.report.folder import require_writable, write_files
from compare.report.markup import template

_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
_FIGURE_DPI = 150  # A page's width is then about a thousand pixels, enough for a slide.


def publish(names: Sequence[str], folder: Path, figure_formats: Sequence[str] = ()) -> Path:
    """Run lessons, and write each as a page and as a notebook.

    Parameters
    ----------
    names
        The lessons' names or numbers. With none, all are run.
    folder
        Where to write. Its contents page also lists the lessons that an earlier call left there.
    figure_formats
        Any of "png", "svg" and "pdf". Each figure is also saved in these, as ``figures/LESSON-NUMBER.FORMAT``.

    Returns
    -------
    Path
        The contents page.

    Raises
    ------
    InputError
        Before anything runs, if a name is unknown or a file that is not ours would be overwritten.
    """
    chosen = lessons(names)
    files = [f"{lesson.name}.{kind}" for lesson in chosen for kind in ("html", "ipynb")]
    require_writable(folder, ["index.html", *files])
    present = [lesson for lesson in lessons() if lesson in chosen or (folder / f"{lesson.name}.html").exists()]
    for lesson in chosen:
        print(f"{lesson.name}: {lesson.title}", flush=True)
        cells = run_cells(_read(lesson), str(lesson.path))
        page, notebook = _page(lesson, cells, present), notebook_text(lesson)
        write_files(folder, {f"{lesson.name}.html": page.encode(), f"{lesson.name}.ipynb": notebook.encode()})
        if figure_formats:
            write_files(folder / "figures", _figure_files(lesson, cells, figure_formats))
    contents = template("course.html").render(lessons=present, preface=prose_html(preface()))
    write_files(folder, {"index.html": contents.encode()})
    return folder / "index.html"


def notebook_text(lesson: Lesson) -> str:
    """The content of a lesson's ``.ipynb`` file, not yet run. It opens with the preface, since it may travel alone."""
    notebook = _read(lesson)
    notebook.metadata = {"kernelspec": _KERNEL}
    for cell in notebook.cells:
        if cell.cell_type == "code" and is_prose(cell.source):
            cell.metadata["jupyter"] = {"source_hidden": True}
    opening = f"This is lesson {lesson.number} of the course *Conjugacy against MCMC*.\n\n{preface()}"
    notebook.cells.insert(0, new_markdown_cell(opening))
    return str(jupytext.writes(notebook, "ipynb"))


def _read(lesson: Lesson) -> NotebookNode:
    return jupytext.reads(lesson.source, "py:percent")


def _page(lesson: Lesson, cells: Sequence[Cell], present: Sequence[Lesson]) -> str:
    position = present.index(lesson)
    previous = present[position - 1] if position > 0 else None
    following = present[position + 1] if position + 1 < len(present) else None
    return template("lesson.html").render(lesson=lesson, cells=cells, previous=previous, next=following)


def _figure_files(lesson: Lesson, cells: Sequence[Cell], formats: Sequence[str]) -> dict[str, bytes]:
    figures = [cell.figure.first_frame for cell in cells if cell.figure]
    files = {}
    for number, figure in enumerate(figures, 1):
        for kind in formats:
            with style(), io.BytesIO() as content:
                figure.savefig(content, format=kind, dpi=_FIGURE_DPI)
                files[f"{lesson.name}-{number}.{kind}"] = content.getvalue()
    return files
