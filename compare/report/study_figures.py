"""Figures of a model with its data. They take plain arrays, so that another process can draw them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare import plots
from compare.plots.bands import Bands
from compare.plots.style import EXACT, FAULT, GUIDE, PALETTE, SAMPLED, legend, new_figure, short, wrapped
from compare.tables.columns import Column, as_numbers, kind

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_HELD_OUT = PALETTE[2]
_Z_95 = float(special.ndtri(0.975))
_UPRIGHT_CHARACTERS = 24  # Categories whose names together are longer than this lean, to keep apart.
_LABEL_GAP = 0.15  # As a share of each axis: how far apart two labelled rows must be.


class Points(NamedTuple):
    """Rows of a table, along one input."""

    x: Column
    y: Array


class Effect(NamedTuple):
    """The prediction along one input."""

    name: str
    path: Column
    exact: Bands
    sampled: Bands | None = None
    seen: Points | None = None
    held_out: Points | None = None


def effects(found: Sequence[Effect], target: str) -> "Figure":
    """A panel for each effect, on a shared scale of the ``target``."""
    columns = 2 if len(found) in (2, 4) else min(3, len(found))
    rows = -(-len(found) // columns)
    has_categories = any(kind(effect.path) == "text" for effect in found)
    figure = new_figure(
        8, 3.9 + 0.4 * has_categories if len(found) == 1 else 0.5 + (2.9 if has_categories else 2.4) * rows
    )
    axes = figure.subplots(rows, columns, squeeze=False, sharey=True).ravel()
    for i, (ax, effect) in enumerate(zip(axes, found, strict=False)):
        label = "data" if len(found) == 1 else "data, less the other inputs' effects"
        if kind(effect.path) == "text":
            _categories(ax, effect, label, longest=24 if len(found) == 1 else 15)
        else:
            _curves(ax, effect, label, room=_UPRIGHT_CHARACTERS if columns == 3 else 32)
        ax.set(xlabel=wrapped(effect.name, 28), ylabel="" if i % columns else wrapped(target, 20))
    axes[0].locator_params("y", nbins=5)
    for ax in axes[len(found) :]:
        ax.remove()
    return legend(figure, *axes[: len(found)])


def _curves(ax: "Axes", effect: Effect, label: str, room: int) -> None:
    plots.exact_bands(effect.path, effect.exact, ax)
    if effect.sampled:
        plots.sampled_bands(effect.path, effect.sampled, ax)
    if effect.seen:
        plots.data(*effect.seen, ax, label=label, zorder=1.5)
    if effect.held_out:
        plots.data(*effect.held_out, ax, label="held out", color=_HELD_OUT, marker="D", markersize=3.5)
    plots.few_ticks(ax, effect.path, room)


def _categories(ax: "Axes", effect: Effect, label: str, longest: int) -> None:
    positions = np.arange(len(effect.path))
    sides = (effect.exact, 0.05, EXACT, "exact"), (effect.sampled, 0.25, SAMPLED, "PyMC")
    for bands, shift, color, name in sides:
        if bands:
            ax.vlines(positions + shift, *bands.function, color=color, linewidth=2)
            ax.plot(positions + shift, bands.mean, "o", color=color, markersize=4, label=f"{name} mean")
    if effect.seen:
        position = {level: i for i, level in enumerate(effect.path)}
        jitter = np.random.default_rng(0).uniform(-0.32, -0.12, len(effect.seen.y))
        plots.data([position[level] for level in effect.seen.x] + jitter, effect.seen.y, ax, label=label)
    names = [short(level, longest) for level in effect.path]
    if len(names) * (max(map(len, names)) + 1) <= _UPRIGHT_CHARACTERS:
        ax.set_xticks(positions, names, fontsize=9)
    else:
        ax.set_xticks(positions, names, fontsize=9, rotation=50, ha="right", rotation_mode="anchor")
    ax.set_xlim(-0.6, len(positions) - 0.4)


def held_out(y: Array, mean: Array, interval: tuple[Array, Array], target: str) -> "Figure":
    """Held-out rows against their predictions, where there is no single input to draw them along."""
    figure = new_figure(6.4, 3.9)
    ax = figure.subplots()
    ax.vlines(mean, *interval, color=EXACT, alpha=0.3, label="95% interval")
    ax.axline((mean.mean(), mean.mean()), slope=1, color=EXACT, linewidth=1, label="ideal")
    plots.data(mean, y, ax, label="held out", color=_HELD_OUT, marker="D", markersize=3.5)
    ax.set(xlabel=wrapped(f"predicted {target}"), ylabel=wrapped(f"observed {target}"))
    plots.few_ticks(ax, mean)
    return legend(figure, ax)


def goodness(y: Array, mean: Array, residuals: Points, outlying: Mapping[int, int], names: tuple[str, str]) -> "Figure":
    """Each row as predicted from the others.

    Parameters
    ----------
    y, mean
        The rows' targets, and their predictions.
    residuals
        The errors as normal scores, with what to draw them along.
    outlying
        The file's number of each row that is far out, by its position in the arrays.
    names
        Of the target, and of what the residuals are drawn along.
    """
    figure = new_figure(8, 2.9)
    predicted, scattered, coverage = figure.subplots(1, 3)
    plots.data(mean, y, predicted, label="a row")
    predicted.axline((y.mean(), y.mean()), slope=1, color=EXACT, linewidth=1, label="ideal")
    predicted.set(xlabel="predicted from the others", ylabel=wrapped(f"observed {names[0]}", 20))
    plots.data(*residuals, scattered, label="a row")
    scattered.axhspan(-_Z_95, _Z_95, color=GUIDE, alpha=0.15, linewidth=0, label="where 95% belong")
    scattered.set(xlabel=wrapped(names[1], 26), ylabel="residual, in sds")
    if outlying:
        _ring(scattered, residuals, outlying)
    nominal = np.linspace(0, 0.999, 50)
    inside = (np.abs(residuals.y)[:, None] <= special.ndtri((1 + nominal) / 2)).mean(axis=0)
    coverage.plot(100 * nominal, 100 * inside, color=SAMPLED, label="coverage")
    coverage.plot([0, 100], [0, 100], color=EXACT, linewidth=1)
    coverage.set(xlabel="interval (%)", ylabel="rows inside (%)", xticks=[0, 50, 100], yticks=[0, 50, 100])
    for ax, x in ((predicted, y), (scattered, residuals.x)):
        plots.few_ticks(ax, x, room=24)
        ax.locator_params("y", nbins=5)
    return legend(figure, predicted, scattered, coverage)


def _ring(ax: "Axes", points: Points, outlying: Mapping[int, int]) -> None:
    """Ring the outlying rows, and number those whose labels have room, the furthest first."""
    far = sorted(outlying, key=lambda i: -abs(points.y[i]))
    ax.plot(points.x[far], points.y[far], "o", color=FAULT, markerfacecolor="none", markersize=8, label="outlying")
    shares = np.column_stack([(v - v.min()) / (np.ptp(v) or 1.0) for v in (as_numbers(points.x), points.y)])
    labelled: list[int] = []
    for i in far:
        gaps = np.abs(shares[labelled] - shares[i])
        if ((gaps[:, 1] > _LABEL_GAP) | (gaps[:, 0] > 1 - _LABEL_GAP)).all():
            labelled.append(i)
            offset, side = (-7, "right") if shares[i, 0] > 0.5 else (7, "left")
            where = points.x[i], points.y[i]
            looks = {"textcoords": "offset points", "ha": side, "va": "center", "color": FAULT, "fontsize": 9}
            ax.annotate(f"row {outlying[i]}", where, (offset, 0), **looks)  # type: ignore[arg-type]
