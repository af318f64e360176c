"""Prose, tables, figures, exercises and sliders that show themselves, alike in Jupyter and on a lesson's page."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from textwrap import dedent
from typing import TYPE_CHECKING, Any, TypeVar

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from analytic.inputs import Array, InputError, floats
from compare.document.blocks import Table
from compare.document.numbers import Numeral, rounded_alike
from compare.plots.style import SETTINGS, legend, new_figure
from compare.report.images import render_figure
from compare.report.markup import table_html, template

if TYPE_CHECKING:
    from pandas import DataFrame

__all__ = ["beside", "exercise", "hide_speed_warnings", "panels", "say", "show", "slider", "use_style"]

Value = TypeVar("Value")

_PAGE_WIDTH = 7.2  # In inches: the text of an A4 page, so that a figure prints at its own size.
_TICK_PAD = 6  # In points. With less, the two axes' labels touch where both have a tick at the corner.
_SUMMARY_COLUMNS = ["mean", "sd", "mcse_mean", "ess_bulk", "r_hat"]


@dataclass(frozen=True)
class Prose:
    """Markdown, with formulas between dollar signs."""

    markdown: str

    def _repr_markdown_(self) -> str:
        return self.markdown


@dataclass(frozen=True)
class ShownTable:
    """A table that fits a page of any width."""

    table: Table

    def _repr_html_(self) -> str:
        return table_html(self.table)


@dataclass(frozen=True, kw_only=True)
class ShownFigure:
    """One figure, or the frames of a slider by the text that goes with each."""

    frames: Mapping[str, Figure]
    caption: str
    start: int = 0
    slider_name: str = ""
    phone_columns: int = 1

    @property
    def first_frame(self) -> Figure:
        """The frame that is shown until the slider moves."""
        return list(self.frames.values())[self.start]

    def _repr_html_(self) -> str:
        images = {label: render_figure(figure, self.phone_columns) for label, figure in self.frames.items()}
        return template("figure.html").render(shown=self, images=images)


def use_style() -> None:
    """Give all later Matplotlib figures the reports' look."""
    matplotlib.rcParams.update(SETTINGS)


def hide_speed_warnings() -> None:
    """Hide from now on the advice on speed that PyMC 5's compilers give. Warnings about a result still show."""
    warnings.filterwarnings("ignore", ".*is faster on contiguous arrays")
    warnings.filterwarnings("ignore", "PyTensor could not link to a BLAS")


def say(markdown: str) -> Prose:
    """Text with computed numbers in it.

    Parameters
    ----------
    markdown
        The text. The indent that its lines share is removed.

    Returns
    -------
    Prose
        It shows itself as a cell's last expression.

    Examples
    --------
    >>> say(f"The mean is {7 / 20}.").markdown
    'The mean is 0.35.'
    """
    return Prose(dedent(markdown).strip())


def exercise(question: str, solution: str) -> Prose:
    """A question, with its solution folded away.

    Parameters
    ----------
    question, solution
        Markdown, as for `say`.

    Returns
    -------
    Prose
        It shows itself as a cell's last expression.

    Examples
    --------
    >>> exercise("What is the mean of Beta(7, 13)?", "7/20").markdown.splitlines()[0]
    '**Exercise.** What is the mean of Beta(7, 13)?'
    """
    question, solution = dedent(question).strip(), dedent(solution).strip()
    return Prose(f"**Exercise.** {question}\n\n<details><summary>Solution</summary>\n\n{solution}\n\n</details>")


def beside(summary: "DataFrame", mean: ArrayLike | None = None, sd: ArrayLike | None = None) -> ShownTable:
    """The main columns of ArviZ's summary of some draws, with the exact values beside them. It judges nothing.

    Parameters
    ----------
    summary
        From ``arviz_stats.summary(..., round_to="none")``.
    mean, sd
        The exact values, if known: one for each row of ``summary`` in its order, or one for all.

    Returns
    -------
    ShownTable
        It shows itself as a cell's last expression. Each row is rounded so that its MCSE keeps two digits.

    Raises
    ------
    InputError
        If ``summary`` lacks a column, or the exact values do not match its rows.

    Examples
    --------
    >>> import pandas as pd
    >>> row = {"mean": 0.34793, "sd": 0.10487, "mcse_mean": 0.00263, "ess_bulk": 1611.8, "r_hat": 1.0036}
    >>> beside(pd.DataFrame(row, index=["p"]), mean=0.35).table.rows
    [['p', '0.3500', '0.3479', '0.0026', '0.1049', '1,612', '1.004']]
    """
    if missing := [name for name in _SUMMARY_COLUMNS if name not in summary.columns]:
        raise InputError(f'summary has no column "{missing[0]}". Pass arviz_stats.summary(trace, round_to="none").')
    sampled = {name: floats(summary[name], name) for name in _SUMMARY_COLUMNS}
    in_own_units = {
        "exact mean": _for_each_row(mean, "mean", len(summary)),
        "sampled mean": sampled["mean"],
        "MCSE": sampled["mcse_mean"],
        "exact sd": _for_each_row(sd, "sd", len(summary)),
        "sampled sd": sampled["sd"],
    }
    columns = {heading: values for heading, values in in_own_units.items() if values is not None}
    rows = []
    for i, name in enumerate(summary.index):
        estimates = rounded_alike([values[i] for values in columns.values()], sampled["mcse_mean"][i], digits=2)
        health = Numeral(f"{sampled['ess_bulk'][i]:,.0f}"), Numeral(f"{sampled['r_hat'][i]:.3f}")
        rows.append([str(name), *estimates, *health])
    return ShownTable(Table(["quantity", *columns, "ESS", "R-hat"], rows))


def _for_each_row(values: ArrayLike | None, name: str, rows: int) -> Array | None:
    if values is None:
        return None
    array = floats(values, name)
    if array.shape not in ((), (rows,)):
        raise InputError(f"{name} has shape {array.shape}, but the summary has {rows} rows. Give one value for each.")
    return np.broadcast_to(array, rows)


def panels(rows: int = 1, columns: int = 1, *, height: float = 3.2, **sharing: Any) -> tuple[Figure, Any]:
    """A figure of a page's width, and its axes.

    Parameters
    ----------
    rows, columns
        The grid of panels.
    height
        In inches.
    **sharing
        For Matplotlib's ``subplots``, such as ``sharex=True``.

    Returns
    -------
    figure : Figure
    axes : Axes, or an array of them

    Examples
    --------
    >>> figure, axes = panels(2, 3, sharey=True)
    >>> axes.shape
    (2, 3)
    """
    figure = new_figure(_PAGE_WIDTH, height)
    axes = figure.subplots(rows, columns, **sharing)
    for ax in figure.axes:
        ax.tick_params(axis="x", pad=_TICK_PAD)
    return figure, axes


def show(figure: Figure, caption: str, *, phone_columns: int = 1) -> ShownFigure:
    """A figure, with one legend above it and a caption below.

    Parameters
    ----------
    figure
        From `panels`, or any other Matplotlib figure.
    caption
        Plain text. It also describes the image to a screen reader.
    phone_columns
        The most panels that stay side by side on a phone.

    Returns
    -------
    ShownFigure
        It shows itself as a cell's last expression.

    Examples
    --------
    >>> figure, ax = panels()
    >>> _ = ax.plot([0, 1], label="a line")
    >>> len(show(figure, "It rises.").first_frame.legends)
    1
    """
    return ShownFigure(frames={"": _finished(figure)}, caption=caption, phone_columns=phone_columns)


def slider(
    label: str,
    values: Iterable[Value],
    draw: Callable[[Value], Figure],
    caption: str,
    *,
    start: int = 0,
    name: str = "",
) -> ShownFigure:
    """A figure with a slider. Every frame is drawn now, so the page needs no Python behind it.

    Parameters
    ----------
    label
        A format string that turns a value into the text beside the slider, which a screen reader also speaks.
    values
        One for each frame.
    draw
        Makes a value's figure.
    caption
        Plain text, below the figure.
    start
        The position of the frame that is shown first, and that is printed.
    name
        What the slider sets, for a screen reader. By default it is the caption.

    Returns
    -------
    ShownFigure
        It shows itself as a cell's last expression.

    Raises
    ------
    InputError
        If two values get the same text, or there is no frame at ``start``.

    Examples
    --------
    >>> list(slider("N = {}", [1, 10], lambda count: panels()[0], "More rows.", name="Number of rows").frames)
    ['N = 1', 'N = 10']
    """
    values = list(values)
    labels = [label.format(value) for value in values]
    if len(set(labels)) < len(labels):
        raise InputError(f'The label "{label}" gives two of the values the same text. Show more of their digits.')
    if not -len(values) <= start < len(values):
        raise InputError(f"start is {start}, but there are {len(values)} frames. Give a position, counted from 0.")
    frames = {text: _finished(draw(value)) for text, value in zip(labels, values, strict=True)}
    return ShownFigure(frames=frames, caption=caption, start=start % len(values), slider_name=name or caption)


def _finished(figure: Figure) -> Figure:
    if figure.canvas.manager is not None:
        from matplotlib import pyplot

        pyplot.close(figure)  # Or Jupyter would show it a second time.
    return legend(figure, *figure.axes)
