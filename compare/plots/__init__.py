"""Plots of exact answers and of draws. Each takes an ``ax``, or makes one, and returns it."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from analytic import Distribution
from compare.plots.bands import Bands
from compare.plots.style import DATA, EXACT, GUIDE, PALETTE, SAMPLED

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = [
    "DATA",
    "EXACT",
    "GUIDE",
    "PALETTE",
    "SAMPLED",
    "band",
    "curves",
    "data",
    "density",
    "sampled_band",
    "surface",
]
_MAX_VECTOR_POINTS = 600


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.gca()


def data(x: Any, y: Any, ax: "Axes | None" = None, *, label: str = "data", **looks: Any) -> "Axes":
    """Observations as points."""
    ax, many = _axes(ax), len(y) > _MAX_VECTOR_POINTS
    looks = {"color": DATA, "marker": "o", "markersize": float(np.clip(30 / np.sqrt(len(y) + 1), 1.5, 4.5)), **looks}
    ax.plot(x, y, linestyle="", markeredgewidth=0, alpha=0.5 if many else 0.9, rasterized=many, label=label, **looks)
    return ax


def band(x: Any, function: Distribution, new: Distribution | None = None, ax: "Axes | None" = None) -> "Axes":
    """An exact mean with its 95% band, and a paler band for ``new`` observations."""
    return exact_bands(x, Bands.of(function, new), ax)


def sampled_band(x: Any, function: ArrayLike, new: ArrayLike | None = None, ax: "Axes | None" = None) -> "Axes":
    """The same from draws whose last axis runs over ``x``, as lines to lay over ``band``."""
    return sampled_bands(x, Bands.of_draws(np.asarray(function), None if new is None else np.asarray(new)), ax)


def exact_bands(x: Any, bands: Bands, ax: "Axes | None" = None) -> "Axes":
    ax = _axes(ax)
    ax.plot(x, bands.mean, color=EXACT, linewidth=2, label="exact mean")
    ax.fill_between(x, *bands.function, color=EXACT, alpha=0.3, linewidth=0, label="exact 95%: function")
    if bands.new is not None:
        ax.fill_between(x, *bands.new, color=EXACT, alpha=0.12, linewidth=0, label="exact 95%: new observation")
    return ax


def sampled_bands(x: Any, bands: Bands, ax: "Axes | None" = None) -> "Axes":
    ax = _axes(ax)
    ax.plot(x, bands.mean, color=SAMPLED, linewidth=1.3, dashes=(4, 3), label="PyMC mean")
    for i, edge in enumerate([*bands.function, *(bands.new or ())]):
        ax.plot(x, edge, color=SAMPLED, linewidth=1, dashes=(1.5, 1.5), label=None if i else "PyMC 95%")
    return ax


def curves(x: Any, draws: ArrayLike, ax: "Axes | None" = None, *, label: str | None = None, **looks: Any) -> "Axes":
    """Draws of a function, one a row, as thin lines under one label."""
    ax = _axes(ax)
    looks = {"color": EXACT, "linewidth": 0.9, "alpha": 0.6, **looks}
    ax.plot(x, np.transpose(draws), **looks)[0].set_label(label)
    return ax


def density(claim: Any, draws: ArrayLike, ax: "Axes | None" = None, *, label: str = "exact") -> "Axes":
    """A histogram of scalar draws under the density of ``claim``, which has a ``pdf`` method."""
    ax, values = _axes(ax), np.ravel(draws)
    low, high = np.quantile(values, [0.0005, 0.9995])
    ax.hist(values, 40, range=(low, high), density=True, color=SAMPLED, alpha=0.45, label="draws")
    grid = np.linspace(low, high, 200)
    ax.plot(grid, claim.pdf(grid), color=EXACT, linewidth=2, label=label)
    ax.set_ylabel("density")
    return ax


def surface(first: Any, second: Any, log_density: Any, ax: "Axes | None" = None) -> "Axes":
    """A density over two variables as shading. ``log_density`` takes points whose last axis holds the two."""
    ax, heights = _axes(ax), log_density(np.stack(np.meshgrid(first, second), axis=-1))
    box = first[0], first[-1], second[0], second[-1]
    ax.imshow(np.exp(heights - heights.max()), origin="lower", extent=box, aspect="auto", cmap="Blues", vmin=0)
    return ax
