"""ArviZ's plots, drawn on our own axes. That keeps pyplot out of it, and lets the claim be drawn in."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from analytic.inputs import Array

if TYPE_CHECKING:
    from arviz_plots import PlotCollection
    from matplotlib.axes import Axes
    from xarray import Dataset, DataTree

_BEYOND_THE_WINDOW = 0.5  # In widths of it. Draws this far out are kept, so that no estimate bends at the edge.


def densities(
    axes: Sequence["Axes"], draws: Sequence[Array], windows: Sequence[Array], look: Mapping[str, str]
) -> None:
    """A kernel density estimate on each of the ``axes``, good between the two ends of its window."""
    from arviz_plots import plot_dist

    # On a unit scale, a large offset costs the bandwidth no digits, and a heavy tail costs the grid no resolution.
    scaled = [(values - window[0]) / np.ptp(window) for values, window in zip(draws, windows, strict=True)]
    near = [np.where(np.abs(values - 0.5) < 0.5 + _BEYOND_THE_WINDOW, values, np.nan) for values in scaled]
    data = _dataset(near)
    hidden = _off("credible_interval", "point_estimate", "point_estimate_text", "title", "remove_axis")
    plot_dist(_tree(data), plot_collection=_panels(axes, data), kind="kde", visuals=hidden | {"dist": dict(look)})
    for ax, values, window in zip(axes, near, windows, strict=True):
        x, density = np.asarray(ax.lines[0].get_data())
        ax.lines[0].set_data(window[0] + np.ptp(window) * x, density * np.isfinite(values).mean() / np.ptp(window))
        ax.relim()


def forest(ax: "Axes", draws: Sequence[Array], color: str) -> None:
    """The median and the central 50% and 95% of each quantity, at heights 0, 1, 2 and so on."""
    from arviz_plots import plot_forest

    data = _dataset(draws)
    columns = data.expand_dims(column=["labels", "forest"])
    panels = _panels([ax, ax], columns, "column", aes={"y": ["item"], "overlay": ["item"]})
    looks = {part: {"color": color} for part in ("trunk", "twig", "point_estimate")}
    options = {"ci_kind": "eti", "ci_probs": (0.5, 0.95), "point_estimate": "median", "labels": [], "combined": True}
    plot_forest(_tree(data), plot_collection=panels, visuals={**looks, **_off("remove_axis", "ticklabels")}, **options)


def traces(axes: Sequence["Axes"], draws: Sequence[Array], colors: Sequence[str]) -> None:
    """A line for each chain, in these ``colors``."""
    from arviz_plots import plot_trace

    data = _dataset(draws)
    panels = _panels(axes, data, aes={"color": ["chain"]}, color=list(colors))
    visuals = _off("title", "divergence", "xlabel", "ticklabels") | {"trace": {"linewidth": 0.6, "alpha": 0.8}}
    plot_trace(_tree(data), plot_collection=panels, visuals=visuals)


def rank_ecdfs(axes: Sequence["Axes"], ranks: Array, look: Mapping[str, str]) -> None:
    """The empirical distribution function of each row of ``ranks``, less a uniform one."""
    from arviz_plots import plot_ecdf_pit

    data = _dataset(list(ranks[:, None]))
    # Newer releases add a test of their own, which would be a second verdict.
    hidden = _off("title", "xlabel", "ylabel", "remove_axis", "credible_interval", "p_value_text", "suspicious_points")
    visuals = hidden | {"ecdf_lines": dict(look)}
    plot_ecdf_pit(_tree(data, "prior_sbc"), plot_collection=_panels(axes, data), visuals=visuals)


def _off(*visuals: str) -> dict[str, object]:
    return dict.fromkeys(visuals, False)


def _dataset(draws: Sequence[Array]) -> "Dataset":
    import xarray as xr

    values = np.stack(draws, axis=-1)
    coords = dict(zip(("chain", "draw", "item"), map(np.arange, values.shape), strict=True))
    return xr.Dataset({"v": (tuple(coords), values)}, coords)


def _tree(data: "Dataset", group: str = "posterior") -> "DataTree":
    import xarray as xr

    return xr.DataTree.from_dict({group: data})


def _panels(axes: Sequence["Axes"], data: "Dataset", dimension: str = "item", **aesthetics: object) -> "PlotCollection":
    import xarray as xr
    from arviz_plots import PlotCollection

    plots = xr.DataArray(np.array(axes, dtype=object), {dimension: data[dimension]}, dimension)
    visuals = xr.DataTree(xr.Dataset({"figure": np.array(axes[0].figure, dtype=object), "plot": plots}))
    return PlotCollection(data, visuals, backend="matplotlib", **aesthetics)
