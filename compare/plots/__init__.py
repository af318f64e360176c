"""Plots of exact answers and of draws. Each takes an ``ax``, or uses pyplot's current one, and returns it.

Examples
--------
>>> import numpy as np
>>> from analytic import LinearModel, bases
>>> from compare import plots
>>> from matplotlib.figure import Figure
>>> x, y, grid = [0.0, 1.0, 2.0], [0.1, 0.9, 2.2], np.linspace(0, 2, 50)
>>> posterior = LinearModel(basis=bases.Polynomial(degree=1), prior_sd=2.0, noise_sd=0.2).condition(x, y)
>>> ax = plots.band(grid, posterior.function(grid), ax=Figure().subplots())
>>> plots.data(x, y, ax).get_legend_handles_labels()[1]
['exact mean', 'exact 95%: function', 'data']
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from analytic import Distribution
from analytic.inputs import Array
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
_WRITTEN_OUT = range(-4, 6)  # The powers of ten whose ticks need no exponent.
_SPAN_OF_YEARS = np.timedelta64(3 * 365, "D")
_MAX_VECTOR_POINTS = 250  # More points make a smaller file as an image.


class HasDensity(Protocol):
    """A distribution of one number, such as a frozen one of SciPy's."""

    def pdf(self, value: Array, /) -> ArrayLike: ...


def _axes(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.gca()


def data(x: ArrayLike, y: ArrayLike, ax: "Axes | None" = None, *, label: str = "data", **looks: Any) -> "Axes":
    """Observations as points, which are smaller the more there are.

    Parameters
    ----------
    x, y
        Their coordinates.
    ax, label
        Where to draw, and the legend's entry.
    **looks
        Passed to Matplotlib's ``plot``.

    Returns
    -------
    Axes
        Those drawn on.
    """
    ax, count = _axes(ax), np.shape(y)[0]
    many = count > _MAX_VECTOR_POINTS
    looks = {"color": DATA, "marker": "o", "markersize": float(np.clip(30 / np.sqrt(count + 1), 1.5, 4.5)), **looks}
    ax.plot(x, y, linestyle="", markeredgewidth=0, alpha=0.6 if many else 0.9, rasterized=many, label=label, **looks)
    return ax


def band(x: ArrayLike, function: Distribution, new: Distribution | None = None, ax: "Axes | None" = None) -> "Axes":
    """An exact mean with its 95% band.

    Parameters
    ----------
    x
        The inputs, in order.
    function, new
        The distribution there of the function, and of a new observation for an outer band.
    ax
        Where to draw.

    Returns
    -------
    Axes
        Those drawn on.
    """
    return exact_bands(x, Bands.of(function, new), ax)


def sampled_band(x: ArrayLike, function: ArrayLike, new: ArrayLike | None = None, ax: "Axes | None" = None) -> "Axes":
    """The mean and 95% bands of draws, as broken lines to lay over ``band``.

    Parameters
    ----------
    x
        The inputs, in order.
    function, new
        Draws of the function, and of new observations, whose last axis runs over ``x``.
    ax
        Where to draw.

    Returns
    -------
    Axes
        Those drawn on.
    """
    return sampled_bands(x, Bands.of_draws(np.asarray(function), None if new is None else np.asarray(new)), ax)


def exact_bands(x: ArrayLike, bands: Bands, ax: "Axes | None" = None) -> "Axes":
    """As ``band``, from bands that are already computed."""
    ax = _axes(ax)
    ax.plot(x, bands.mean, color=EXACT, linewidth=2, label="exact mean")
    ax.fill_between(x, *bands.function, color=EXACT, alpha=0.3, linewidth=0, label="exact 95%: function")
    if bands.new is not None:
        ax.fill_between(x, *bands.new, color=EXACT, alpha=0.12, linewidth=0, label="exact 95%: new observation")
    return ax


def sampled_bands(x: ArrayLike, bands: Bands, ax: "Axes | None" = None) -> "Axes":
    """As ``sampled_band``, from bands that are already computed."""
    ax = _axes(ax)
    ax.plot(x, bands.mean, color=SAMPLED, linewidth=1.3, dashes=(4, 3), label="PyMC mean")
    for i, edge in enumerate([*bands.function, *(bands.new or ())]):
        ax.plot(x, edge, color=SAMPLED, linewidth=1, dashes=(1.5, 1.5), label=None if i else "PyMC 95%")
    return ax


def curves(
    x: ArrayLike, draws: ArrayLike, ax: "Axes | None" = None, *, label: str | None = None, **looks: Any
) -> "Axes":
    """Draws of a function, as thin lines.

    Parameters
    ----------
    x, draws
        The inputs, and a row of values there for each draw.
    ax, label
        Where to draw, and the legend's one entry for them all.
    **looks
        Passed to Matplotlib's ``plot``.

    Returns
    -------
    Axes
        Those drawn on.
    """
    ax = _axes(ax)
    looks = {"color": EXACT, "linewidth": 0.9, "alpha": 0.6, **looks}
    ax.plot(x, np.transpose(draws), **looks)[0].set_label(label)
    return ax


def density(claim: HasDensity, draws: ArrayLike, ax: "Axes | None" = None, *, label: str = "exact") -> "Axes":
    """A histogram of draws under a density.

    Parameters
    ----------
    claim
        Anything with a ``pdf`` method.
    draws
        Of one number, in any shape.
    ax, label
        Where to draw, and the legend's entry for the density.

    Returns
    -------
    Axes
        Those drawn on.
    """
    ax, values = _axes(ax), np.ravel(draws)
    low, high = np.quantile(values, [0.0005, 0.9995])
    ax.hist(values, 40, range=(low, high), density=True, color=SAMPLED, alpha=0.45, label="draws")
    grid = np.linspace(low, high, 200)
    ax.plot(grid, claim.pdf(grid), color=EXACT, linewidth=2, label=label)
    ax.set_ylabel("density")
    return ax


def surface(first: Array, second: Array, log_density: Callable[[Array], Array], ax: "Axes | None" = None) -> "Axes":
    """A density over two variables, as shading.

    Parameters
    ----------
    first, second
        An even grid for each variable.
    log_density
        Takes points whose last axis holds the two.
    ax
        Where to draw.

    Returns
    -------
    Axes
        Those drawn on.
    """
    ax, heights = _axes(ax), log_density(np.stack(np.meshgrid(first, second), axis=-1))
    box = first[0], first[-1], second[0], second[-1]
    ax.imshow(np.exp(heights - heights.max()), origin="lower", extent=box, aspect="auto", cmap="Blues", vmin=0)
    return ax


def few_ticks(ax: "Axes", x: ArrayLike, room: int = 28) -> None:
    """Thin the ticks along ``x``, numbers or dates, so that their labels stay apart in ``room`` characters."""
    from matplotlib import dates

    values = np.asarray(x)
    if values.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=room // 4))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
        if np.ptp(values) < _SPAN_OF_YEARS:
            ax.xaxis.labelpad = 14  # The year or the day then stands under the ticks.
        return
    values = values[np.isfinite(values)]
    if not len(values) or np.ptp(values) == 0:
        return
    # A label runs from the largest value's first digit to the place in which the ticks differ.
    first, last = (int(np.floor(np.log10(size))) for size in (np.abs(values).max(), np.ptp(values) / 5))
    length = max(first, 0) + 1 + (1 - last if last < 0 else 0)
    if first not in _WRITTEN_OUT:
        # Matplotlib would write the power of ten apart, where it runs into the axis's name.
        ax.xaxis.set_major_formatter(f"{{x:.{first - last + 2}g}}")
        length = first - last + len("0.e+00")
    length += bool(values.min() < 0)
    ax.locator_params("x", nbins=int(np.clip(room // (length + 1.5), 2, 6)))
    if length > room / 3:
        ax.tick_params("x", labelrotation=30)
        for label in ax.get_xticklabels():
            label.set(horizontalalignment="right", rotation_mode="anchor")
