"""Prose, figures, exercises and sliders that show themselves, alike in Jupyter and on a lesson's page."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from textwrap import dedent
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from compare.plots.style import SETTINGS, legend, new_figure, style
from compare.report.page import image_uri, template

__all__ = ["exercise", "panels", "say", "show", "slider", "use_style"]


@dataclass(frozen=True)
class Prose:
    markdown: str

    def _repr_markdown_(self) -> str:
        return self.markdown


@dataclass(frozen=True)
class Shown:
    """One figure, or the frames of a slider by the text that goes with each."""

    frames: dict[str, Figure]
    caption: str
    start: int = 0

    def _repr_html_(self) -> str:
        with style():
            sources = {label: image_uri(figure) for label, figure in self.frames.items()}
        return template("figure.html").render(sources=sources, caption=self.caption, start=self.start)


def use_style() -> None:
    """Give all later Matplotlib figures the reports' look."""
    matplotlib.rcParams.update(SETTINGS)


def say(markdown: str) -> Prose:
    """Text with computed numbers in it."""
    return Prose(dedent(markdown).strip())


def exercise(question: str, solution: str) -> Prose:
    """A question, with its solution folded away."""
    question, solution = dedent(question).strip(), dedent(solution).strip()
    return Prose(f"**Exercise.** {question}\n\n<details><summary>Solution</summary>\n\n{solution}\n\n</details>")


def panels(rows: int = 1, columns: int = 1, *, height: float = 3.2, **sharing: Any) -> tuple[Figure, Any]:
    """A figure of a page's width, and its axes."""
    figure = new_figure(7.2, height)
    return figure, figure.subplots(rows, columns, **sharing)


def show(figure: Figure, caption: str) -> Shown:
    """The figure, with one legend above it and a caption below."""
    return Shown({"": _with_legend(figure)}, caption)


def slider(label: str, values: Iterable[Any], draw: Callable[[Any], Figure], caption: str, *, start: int = 0) -> Shown:
    """A frame for each value, all drawn now, so the page needs no maths of its own. ``label`` is a format string."""
    return Shown({label.format(value): _with_legend(draw(value)) for value in values}, caption, start)


def _with_legend(figure: Figure) -> Figure:
    return legend(figure, *figure.axes)
