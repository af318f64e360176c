"""Figures of a model with its data. They take plain arrays, so that another process can draw them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare import plots
from compare.plots.bands import Bands
from compare.plots.style import EXACT, GUIDE, PALETTE, SAMPLED, legend, new_figure, short
from compare.tables.columns import Column, kind

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Effect(NamedTuple):
    """The prediction along one input."""

    name: str
    path: Column
    exact: Bands
    sampled: Bands | None


Points = tuple[Column, Array]


def effects(found: Sequence[Effect], target: str, seen: Points | None, held_out: Points | None = None) -> "Figure":
    columns = min(3, len(found))
    rows = -(-len(found) // columns)
    figure = new_figure(8, 4.2 if len(found) == 1 else 0.7 + 2.4 * rows)
    axes = figure.subplots(rows, columns, squeeze=False, sharey=True).ravel()
    for i, (ax, effect) in enumerate(zip(axes, found, strict=False)):
        if kind(effect.path) == "text":
            _categories(ax, effect)
        else:
            plots.exact_bands(effect.path, effect.exact, ax)
            if effect.sampled:
                plots.sampled_bands(effect.path, effect.sampled, ax)
            if seen:
                plots.data(*seen, ax, zorder=1.5)
            if held_out:
                plots.data(*held_out, ax, label="held out", color=PALETTE[2], marker="D", markersize=3.5)
            if len(found) > 1:
                _few_ticks(ax, effect.path)
        ax.set(xlabel=short(effect.name), ylabel="" if i % columns else short(target))
    for ax in axes[len(found) :]:
        ax.remove()
    return legend(figure, *axes[: len(found)])


def _few_ticks(ax: Any, along: Column) -> None:
    from matplotlib import dates

    if kind(along) == "date":
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        ax.locator_params("x", nbins=4 if np.abs(along).max() < 1e4 else 2)


def _categories(ax: Any, effect: Effect) -> None:
    places = np.arange(len(effect.path))
    for bands, shift, color, name in ((effect.exact, -0.12, EXACT, "exact"), (effect.sampled, 0.12, SAMPLED, "PyMC")):
        if bands:
            ax.vlines(places + shift, *bands.function, color=color)
            ax.plot(places + shift, bands.mean, "o", color=color, markersize=3, label=f"{name} mean and 95%")
    named = places[:: 1 + len(places) // 13]
    ax.set_xticks(named, [short(level, 14) for level in effect.path[named]], rotation=45, ha="right", fontsize=8)
    ax.set_xlim(-0.6, len(places) - 0.4)


def goodness(y: Array, mean: Array, z: Array, along: Column, names: tuple[str, str]) -> "Figure":
    """Leave-one-out predictions. ``names`` are the target's, and that of ``along``."""
    figure = new_figure(8, 3.0)
    predicted, residuals, coverage = figure.subplots(1, 3)
    plots.data(mean, y, predicted, label="a row")
    predicted.axline((y.mean(), y.mean()), slope=1, color=EXACT, linewidth=1, label="ideal")
    predicted.set(xlabel="predicted from the others", ylabel=f"observed {short(names[0], 22)}")
    plots.data(along, z, residuals)
    residuals.axhspan(-1.96, 1.96, color=GUIDE, alpha=0.15, linewidth=0)
    residuals.set(xlabel=short(names[1]), ylabel="residual (predictive sds)")
    nominal = np.linspace(0, 0.999, 50)
    coverage.plot(
        100 * nominal, 100 * (np.abs(z)[:, None] <= special.ndtri((1 + nominal) / 2)).mean(axis=0), color=SAMPLED
    )
    coverage.plot([0, 100], [0, 100], color=EXACT, linewidth=1)
    coverage.set(xlabel="interval (%)", ylabel="rows inside (%)")
    predicted.plot([], [], color=SAMPLED, label="coverage")
    predicted.fill_between([], [], color=GUIDE, alpha=0.15, label="95% of rows belong here")
    for ax, column in ((predicted, y), (residuals, along), (coverage, nominal)):
        _few_ticks(ax, column)
    return legend(figure, predicted)
