"""Rearranging a figure for a phone, where shrinking it would make its text too small to read."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.gridspec import SubplotSpec

from compare.plots.style import add_legend, legend_rows

PHONE_WIDTH = 3.9
"""In inches. A screen of 390 px then shows 10 pt text at nearly 13 px."""
_LEGEND_ROW = 0.19
_TALLEST_STACKED = 0.85  # A panel that gets the whole width needs less height than it had beside others.


@contextmanager
def fitted_to_phone(figure: Figure, columns: int = 1) -> Iterator[None]:
    """A context in which ``figure`` has a phone's width, with its panels restacked in reading order.

    Parameters
    ----------
    figure
        It is as it was again afterwards.
    columns
        The most panels that stay side by side.
    """
    width, height = figure.get_size_inches()
    with ExitStack() as undo:
        undo.callback(figure.set_size_inches, width, height)
        figure.set_figwidth(PHONE_WIDTH)
        rows_before, rows_after = _rewrap_legend(figure, width, undo)
        panels_height = (height - _LEGEND_ROW * rows_before) * _restack(figure, columns, width, undo)
        figure.set_figheight(panels_height + _LEGEND_ROW * rows_after)
        yield


def _rewrap_legend(figure: Figure, width: float, undo: ExitStack) -> tuple[int, int]:
    """Returns the legend's number of rows, before and after."""
    if len(figure.legends) != 1:
        return 0, 0
    wide = figure.legends.pop()
    undo.callback(figure.legends.append, wide)
    pairs = zip(wide.get_texts(), wide.legend_handles, strict=True)
    entries = {text.get_text(): handle for text, handle in pairs if handle is not None}
    undo.callback(add_legend(figure, entries).remove)
    return legend_rows(list(entries), width), legend_rows(list(entries), PHONE_WIDTH)


def _restack(figure: Figure, columns: int, width: float, undo: ExitStack) -> float:
    """Returns the factor by which the panels' total height changes."""
    cells = {ax: cell for ax in figure.axes if (cell := ax.get_subplotspec()) is not None}
    grids = {cell.get_gridspec() for cell in cells.values()}
    if len(grids) != 1 or (grid := grids.pop()).ncols == 1:
        return 1.0
    columns = min(columns, grid.ncols)
    narrowing = min(_TALLEST_STACKED, (PHONE_WIDTH / columns / (width / grid.ncols)) ** 0.5)
    if columns == grid.ncols:
        return float(narrowing)
    order = sorted({cell.num1 for cell in cells.values()})
    stacked = figure.add_gridspec(-(-len(order) // columns), columns)
    for ax, cell in cells.items():
        _move(ax, cell, stacked[order.index(cell.num1)], undo)
    return float(narrowing * stacked.nrows / grid.nrows)


def _move(ax: Axes, old: SubplotSpec, new: SubplotSpec, undo: ExitStack) -> None:
    """A panel that leant on its neighbour's axis labels needs its own."""
    undo.callback(ax.set_subplotspec, old)
    ax.set_subplotspec(new)
    if new.is_first_col() and not old.is_first_col():
        _label(ax.yaxis, [other.yaxis for other in ax.get_shared_y_axes().get_siblings(ax)], "labelleft", undo)
    if not old.is_last_row():
        _label(ax.xaxis, [other.xaxis for other in ax.get_shared_x_axes().get_siblings(ax)], "labelbottom", undo)


def _label(axis: Axis, sharing: list[Axis], side: str, undo: ExitStack) -> None:
    if len(sharing) == 1:
        return

    def show_numbers(is_shown: bool) -> None:
        axis.set_tick_params(which="major", **{side: is_shown})

    undo.callback(show_numbers, axis.get_major_ticks(1)[0].label1.get_visible())
    show_numbers(True)
    titles = {other.get_label_text() for other in sharing} - {""}
    if len(titles) == 1 and not axis.get_label_text():
        undo.callback(axis.set_label_text, "")
        axis.set_label_text(titles.pop())
