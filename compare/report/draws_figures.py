"""Figures of draws against a claim. They take plain arrays, so that another process can draw them."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare import plots
from compare.plots.style import EXACT, FAULT, GUIDE, PALETTE, SAMPLED, legend, new_figure, short, wrapped
from compare.report import arviz_axes
from compare.report.components import Component

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

SMALL = 4.3
"""The width, in inches, of a figure that serves a phone as it is."""
_NORMAL_95_IN_SDS = 3.92
_TAIL_IN_IQRS = 4
_BINS = 50
_ROW_HEIGHT, _ROW_LABEL = 0.25, 24
_TRACE_POINTS = 200
_SCATTER_POINTS = 1500


class ErrorRow(NamedTuple):
    """The errors in one quantity, each as (estimate, low, high) in units of its tolerance."""

    label: str
    errors: Mapping[str, Array]
    """By kind: "mean" or "sd"."""
    is_culprit: bool

    @property
    def worst(self) -> float:
        return max(float(np.abs(error).max()) for error in self.errors.values())


def _name(text: "Text", label: str, is_culprit: bool) -> None:
    text.set_text(f"✗ {label}" if is_culprit else label)
    if is_culprit:
        text.set(color=FAULT, fontweight="bold")


def _name_rows(ax: "Axes", rows: Sequence[Component | ErrorRow]) -> None:
    ax.set_yticks(range(len(rows)), ["✗ " * row.is_culprit + short(row.label, _ROW_LABEL) for row in rows], fontsize=9)
    ax.tick_params("y", length=0)
    ax.set_ylim(len(rows) - 0.4, -0.6)
    for i, (row, text) in enumerate(zip(rows, ax.get_yticklabels(), strict=True)):
        if row.is_culprit:
            text.set(color=FAULT, fontweight="bold")
            ax.axhspan(i - 0.5, i + 0.5, color=FAULT, alpha=0.08, linewidth=0, zorder=0)


def _window(component: Component) -> Array:
    """The two ends of the bulk of both the claim and the draws. A heavy tail would squeeze that into a spike."""
    drawn = np.quantile(component.draws[np.isfinite(component.draws)], [0.001, 0.25, 0.5, 0.75, 0.999])
    claimed = component.quantiles.copy()
    if component.curve is not None:
        claimed[[0, -1]] = component.curve[0][[0, -1]]
    ends = []
    for low, first, _, third, high in (claimed, drawn):
        margin = _TAIL_IN_IQRS * (third - first) or np.inf
        ends += [max(low, first - margin), min(high, third + margin)]
    return np.array([min(ends), max(ends)])


def densities(components: Sequence[Component], word: str) -> "Figure":
    """Each claimed density under ArviZ's estimate from the draws. ``word`` is "exact" or "claimed"."""
    figure = new_figure(max(SMALL, 2 * len(components)), 2.5)
    axes = figure.subplots(1, len(components), squeeze=False, gridspec_kw={"wspace": 0.1})[0]
    windows = [_window(component) for component in components]
    arviz_axes.densities(
        axes, [c.draws for c in components], windows, {"color": SAMPLED, "linestyle": "--", "label": "draws"}
    )
    for ax, component, window in zip(axes, components, windows, strict=True):
        assert component.curve is not None
        ax.fill_between(*component.curve, color=EXACT, alpha=0.3, linewidth=0, label=f"{word} density")
        ax.set(xlim=window, ylim=(0, None))
        ax.yaxis.set_visible(False)
        ax.spines["left"].set_visible(False)
        _name(ax.xaxis.label, wrapped(component.label, 18), component.is_culprit)
        plots.few_ticks(ax, window, room=22)
    return legend(figure, axes[0])


def histogram(component: Component, simulated: Array | None, word: str) -> "Figure":
    """One quantity's draws against its claim: the claimed density, or else draws ``simulated`` from the claim."""
    figure = new_figure(6.4, 3.0)
    ax = figure.subplots()
    draws, ends = component.draws[np.isfinite(component.draws)], _window(component)
    edges = np.histogram_bin_edges(ends, _BINS)
    if (draws == draws.round()).all():
        width = max(1, np.ceil(np.ptp(ends) / _BINS))
        edges = np.arange(np.floor(ends.min()) - 0.5, ends.max() + width + 0.5, width)

    def heights(values: Array) -> Array:
        return np.asarray(np.histogram(values, edges)[0] / len(values) / np.diff(edges))

    ax.stairs(heights(draws), edges, fill=True, color=SAMPLED, alpha=0.45, label="draws")
    if component.curve is not None:
        ax.plot(*component.curve, color=EXACT, linewidth=2, label=f"{word} density")
    elif simulated is not None:
        ax.stairs(heights(simulated), edges, color=EXACT, linewidth=2, label="simulated from the claim")
    ax.set(ylabel="density", yticks=[], xlim=(edges[0], edges[-1]))
    _name(ax.xaxis.label, wrapped(component.label), component.is_culprit)
    plots.few_ticks(ax, edges)
    return legend(figure, ax)


def pair(components: Sequence[Component], simulated: Sequence[Array]) -> "Figure":
    """Two quantities together: as ``simulated`` from the claim, and as drawn."""
    figure = new_figure(7.2, 3.3)
    axes = figure.subplots(1, 2, sharex=True, sharey=True)
    drawn = [component.draws.ravel() for component in components]
    panels = ("simulated from the claim", simulated, EXACT), ("draws", drawn, SAMPLED)
    for ax, (title, (first, second), color) in zip(axes, panels, strict=True):
        step = max(1, len(first) // _SCATTER_POINTS)
        plots.data(first[::step], second[::step], ax, color=color, markersize=2.5)
        ax.set_title(title)
        _name(ax.xaxis.label, wrapped(components[0].label), True)
    _name(axes[0].yaxis.label, wrapped(components[1].label, 24), True)
    # A heavy tail would otherwise squeeze the rest into a corner.
    for set_limits, *both in zip((axes[0].set_xlim, axes[0].set_ylim), simulated, drawn, strict=True):
        ends = np.nanquantile(np.concatenate(both), [0.001, 0.999])
        if 0 < np.ptp(ends) < np.inf:
            set_limits(ends + 0.05 * np.ptp(ends) * np.array([-1, 1]))
    plots.few_ticks(axes[0], drawn[0])
    return figure


def intervals(components: Sequence[Component], word: str) -> "Figure":
    """Every component on one axis, measured from its claimed median on a scale where a normal's sd is 1."""
    claimed = np.array([c.quantiles for c in components])
    medians, units = claimed[:, [2]], (claimed[:, [4]] - claimed[:, [0]]) / _NORMAL_95_IN_SDS
    claimed = ((claimed - medians) / units).T
    figure = new_figure(7.2, 1.1 + _ROW_HEIGHT * len(components))
    ax, rows = figure.subplots(), np.arange(len(components))
    bar = {"color": EXACT, "linewidth": 11, "capstyle": "butt"}
    ax.hlines(rows, claimed[0], claimed[4], alpha=0.18, label=f"{word} 95%", **bar)  # type: ignore[arg-type]
    ax.hlines(rows, claimed[1], claimed[3], alpha=0.35, label=f"{word} 50%", **bar)  # type: ignore[arg-type]
    drawn = [(c.draws - median) / unit for c, median, unit in zip(components, medians, units, strict=True)]
    arviz_axes.forest(ax, drawn, SAMPLED)
    ax.plot([], [], color=SAMPLED, marker="o", label="draws: median, 50% and 95%")
    _name_rows(ax, components)
    ax.set_xlabel("scaled distance")
    ax.locator_params("x", nbins=5)
    return legend(figure, ax)


def traces(components: Sequence[Component], chains: Sequence[int], culprit: int | None, word: str) -> "Figure":
    """These ``chains`` of each component, with the ``culprit`` picked out from the rest."""
    figure = new_figure(7.2, 2.8)
    axes = list(figure.subplots(1, len(components), squeeze=False)[0])
    step = max(1, components[0].draws.shape[1] // _TRACE_POINTS)
    thinned = [c.draws[list(chains), ::step] for c in components]
    colors = list(PALETTE[1 : len(chains) + 1]) if culprit is None else [GUIDE] * len(chains)
    arviz_axes.traces(axes, thinned, colors)
    for ax, component in zip(axes, components, strict=True):
        for chain, line in zip(chains, ax.lines, strict=True):
            line.set(xdata=step * np.asarray(line.get_xdata()))
            line.set_label(f"chain {chain}" if culprit is None else "the other chains")
            if chain == culprit:
                line.set(label=f"✗ chain {chain}", color=FAULT, linewidth=2, alpha=1, zorder=3)
        for edge in component.quantiles[[0, -1]]:
            ax.axhline(edge, color=EXACT, linewidth=1.5, label=f"{word} 95%")
        ax.set_xlabel("draw" if step == 1 else f"draw (one in {step:,} shown)")
        ax.set_xlim(0, component.draws.shape[1])
        _name(ax.yaxis.label, wrapped(component.label, 20), component.is_culprit)
        ax.locator_params(nbins=4)
    return legend(figure, axes[0])


def errors(rows: Sequence[ErrorRow], tolerance: Mapping[str, float]) -> "Figure":
    """The errors that the draws leave possible in each named quantity, against the ``tolerance`` of each kind."""
    figure = new_figure(7.2, 1.1 + 1.2 * _ROW_HEIGHT * len(rows))
    ax = figure.subplots()
    ax.axvspan(-1, 1, color=GUIDE, alpha=0.18, linewidth=0)
    kinds = (
        ("mean", f"mean (tolerance {tolerance['mean']:g} sd)", -0.16, EXACT, "o"),
        ("sd", f"sd (tolerance {tolerance['sd']:.0%})", 0.16, SAMPLED, "s"),
    )
    for kind, label, shift, color, marker in kinds:
        present = np.array([i for i, row in enumerate(rows) if kind in row.errors], dtype=int)
        estimate, low, high = np.reshape([rows[i].errors[kind] for i in present], (-1, 3)).T
        ax.hlines(present + shift, low, high, color=color, linewidth=1.3)
        ax.plot(estimate, present + shift, marker, color=color, markersize=3.5, label=label)
    _name_rows(ax, rows)
    ax.set_xlabel("error, in tolerances")
    ax.locator_params("x", nbins=5)
    return legend(figure, ax)


def rank_ecdfs(labels: Sequence[str], ranks: Array, culprit: str | None = None) -> "Figure":
    """The distribution of ``ranks``, which are fractions with a row for each label, against a uniform one."""
    columns = min(3, len(labels))
    rows = -(-len(labels) // columns)
    figure = new_figure(max(SMALL, 2.7 * columns), 0.5 + 2.3 * rows)
    axes = [figure.add_subplot(rows, columns, i + 1) for i in range(len(labels))]
    arviz_axes.rank_ecdfs(axes, ranks, {"color": SAMPLED, "label": "ranks"})
    envelope = special.kolmogi(0.01) / np.sqrt(ranks.shape[1])
    for ax, label in zip(axes, labels, strict=True):
        ax.axhspan(-envelope, envelope, color=EXACT, alpha=0.15, linewidth=0, label="99% envelope if calibrated")
        ax.set_ylim(min(-1.3 * envelope, ax.get_ylim()[0]), max(1.3 * envelope, ax.get_ylim()[1]))
        ax.set(xlabel="rank of the truth", ylabel="ECDF less uniform", xticks=[0, 0.5, 1])
        _name(ax.title, wrapped(label, 22), label == culprit)
    return legend(figure, axes[0])
