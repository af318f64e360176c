"""Figures of draws against a claim. They take plain arrays, so that another process can draw them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare.plots.style import EXACT, GUIDE, PALETTE, SAMPLED, legend, new_figure, short

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PROBABILITIES = np.array([0.025, 0.25, 0.5, 0.75, 0.975])


class Component(NamedTuple):
    """One scalar quantity's draws, and its claimed distribution."""

    label: str
    draws: Array
    """Axes (chain, draw)."""
    quantiles: Array
    """At ``PROBABILITIES``."""
    curve: tuple[Array, Array] | None = None
    """The claimed density."""


def _tree(draws: Sequence[Array], group: str = "posterior") -> Any:
    import xarray as xr

    values = np.stack(draws, axis=-1)
    coords = dict(zip(("chain", "draw", "item"), map(np.arange, values.shape), strict=True))
    return xr.DataTree.from_dict({group: xr.Dataset({"v": (tuple(coords), values)}, coords)})


def _panels(figure: "Figure", axes: Any, tree: Any, dimension: str = "item", **aes: Any) -> Any:
    """An ArviZ plot collection over our own axes, which keeps pyplot out of it."""
    import xarray as xr
    from arviz_plots import PlotCollection

    data = next(iter(tree.children.values())).dataset
    plots = xr.DataArray(np.array(axes, dtype=object), {dimension: data[dimension]}, dimension)
    visuals = xr.DataTree(xr.Dataset({"figure": np.array(figure, dtype=object), "plot": plots}))
    return PlotCollection(data, visuals, backend="matplotlib", **aes)


def densities(components: Sequence[Component], word: str) -> "Figure":
    from arviz_plots import plot_dist

    figure, tree = new_figure(max(5, 2 * len(components)), 2.5), _tree([c.draws for c in components])
    axes = figure.subplots(1, len(components), squeeze=False)[0]
    off = dict.fromkeys(["credible_interval", "point_estimate", "point_estimate_text", "title", "remove_axis"], False)
    look = {"color": SAMPLED, "linestyle": "--", "label": "draws"}
    plot_dist(tree, plot_collection=_panels(figure, axes, tree), kind="kde", visuals=off | {"dist": look})
    for ax, component in zip(axes, components, strict=True):
        assert component.curve is not None
        ax.fill_between(*component.curve, color=EXACT, alpha=0.3, linewidth=0, label=word)
        ends = [*component.curve[0][[0, -1]], *np.quantile(component.draws, [0.005, 0.995])]
        ax.set(xlabel=short(component.label), yticks=[], xlim=(min(ends), max(ends)), ylim=(0, None))
        ax.locator_params("x", nbins=3)
    axes[0].set_ylabel("density")
    return legend(figure, axes[0])


def forest(components: Sequence[Component], word: str) -> "Figure":
    """Every component on one axis, measured from its exact median in units of its exact spread."""
    import xarray as xr
    from arviz_plots import plot_forest

    count, medians = len(components), np.array([c.quantiles[2] for c in components])
    units = np.array([(c.quantiles[3] - c.quantiles[1]) / 1.349 for c in components])
    exact = (np.array([c.quantiles for c in components]) - medians[:, None]) / units[:, None]
    tree = _tree([(c.draws - median) / unit for c, median, unit in zip(components, medians, units, strict=True)])
    figure = new_figure(8, 1.3 + 0.24 * count)
    ax = figure.subplots()
    columns = xr.DataTree.from_dict({"posterior": tree["posterior"].dataset.expand_dims(column=["labels", "forest"])})
    panels = _panels(figure, [ax, ax], columns, "column", aes={"y": ["item"], "overlay": ["item"]})
    looks: dict[str, Any] = {part: {"color": SAMPLED} for part in ("trunk", "twig", "point_estimate")}
    options = {"ci_kind": "eti", "ci_probs": (0.5, 0.95), "point_estimate": "median", "labels": [], "combined": True}
    plot_forest(tree, plot_collection=panels, visuals=looks | {"remove_axis": False, "ticklabels": False}, **options)
    rows = np.arange(count)
    for (low, high), alpha, label in (((0, 4), 0.15, f"{word} 95%"), ((1, 3), 0.3, f"{word} 50%")):
        width = exact[:, high] - exact[:, low]
        ax.barh(rows, width, 0.7, exact[:, low], color=EXACT, alpha=alpha, zorder=0, label=label)
    ax.plot([], [], color=SAMPLED, marker="o", label="draws: median, 50% and 95%")
    ax.set_yticks(rows, [short(c.label) for c in components])
    ax.set(ylim=(count - 0.4, -0.6), xlabel=f"distance from the {word} median, in {word} sds")
    ax.use_sticky_edges = False
    return legend(figure, ax)


def traces(components: Sequence[Component], step: int, word: str) -> "Figure":
    from arviz_plots import plot_trace

    figure, tree = new_figure(8, 2.6), _tree([c.draws for c in components])
    axes, chains = figure.subplots(1, len(components), squeeze=False)[0], len(components[0].draws)
    panels = _panels(figure, axes, tree, aes={"color": ["chain"]}, color=list(PALETTE[1 : chains + 1]))
    off = dict.fromkeys(["title", "divergence", "xlabel", "ticklabels"], False)
    plot_trace(tree, plot_collection=panels, visuals=off | {"trace": {"linewidth": 0.6, "alpha": 0.8}})
    for ax, component in zip(axes, components, strict=True):
        for chain, line in enumerate(ax.lines):
            line.set_label(f"chain {chain}")
        for i, edge in enumerate(component.quantiles[[0, 4]]):
            ax.axhline(edge, color=EXACT, linewidth=1.5, label=None if i else f"{word} 95%")
        ax.set(ylabel=short(component.label), xlabel="draw" if step == 1 else f"draw (one in {step} shown)")
    return legend(figure, axes[0])


def errors(groups: dict[str, dict[str, Array]], tolerance: dict[str, float]) -> "Figure":
    """``groups`` holds, for each check and each of "mean" and "sd", rows of (estimate, low, high)."""
    figure = new_figure(8, 2.9)
    axes = figure.subplots(1, 2)
    for ax, kind, scale, label in zip(axes, tolerance, (1, 100), ("mean (sds)", "sd (%)"), strict=True):
        ax.axhspan(-scale * tolerance[kind], scale * tolerance[kind], color=GUIDE, alpha=0.15, lw=0, label="tolerance")
        start = 0
        for (name, bounds), color, marker in zip(groups.items(), PALETTE, "os^Dv<", strict=False):
            value, low, high = scale * bounds[kind].T
            places, start = start + np.arange(len(value)), start + len(value)
            ax.vlines(places, low, high, color=color, linewidth=0.9)
            ax.plot(places, value, marker, color=color, markersize=3, label=name)
        ax.set(xlabel="quantity", xticks=[], ylabel=f"error in the {label}")
    return legend(figure, axes[0])


def rank_ecdfs(labels: Sequence[str], ranks: Array) -> "Figure":
    """``ranks`` are fractions, with a row for each label."""
    from arviz_plots import plot_ecdf_pit

    columns = min(3, len(labels))
    rows = -(-len(labels) // columns)
    figure, tree = new_figure(max(5, 2.7 * columns), 0.5 + 2.3 * rows), _tree(list(ranks[:, None]), "prior_sbc")
    axes = figure.subplots(rows, columns, squeeze=False).ravel()
    off = dict.fromkeys(["title", "xlabel", "ylabel", "remove_axis", "credible_interval"], False)
    looks = {"ecdf_lines": {"color": SAMPLED, "label": "ranks"}}
    plot_ecdf_pit(tree, plot_collection=_panels(figure, axes[: len(labels)], tree), visuals=off | looks)
    reach = special.kolmogi(0.01) / np.sqrt(ranks.shape[1])
    for ax, label in zip(axes, labels, strict=False):
        ax.axhspan(-reach, reach, color=EXACT, alpha=0.15, linewidth=0, label="99% envelope if calibrated")
        ax.set_ylim(min(-1.3 * reach, ax.get_ylim()[0]), max(1.3 * reach, ax.get_ylim()[1]))
        ax.set(title=short(label), xlabel="rank of the truth", ylabel="ECDF less uniform")
    for ax in axes[len(labels) :]:
        ax.remove()
    return legend(figure, axes[0])
