"""Distributions that PyMC has no formula for, each held against its own distribution function.

NUTS tests that function. These tests tie the other methods to it.
"""

from collections.abc import Callable

import numpy as np

from analytic import Distribution
from analytic.inputs import EPSILON, Array
from compare.checks.identity import BLIND
from compare.checks.numbers import Gap, Label
from compare.running.routes.margins import DRAWS, LEVEL, count_gap

METHOD = (
    "PyMC has no formula for these distributions. Their means, sds, intervals, densities and own draws must follow "
    "from their distribution functions, which are what NUTS is held against."
)
_STEPS = np.linspace(-8, 8, 321)
"""Evenly spaced values whose sinh, in quarters of the interval's width, is where the mass is summed."""
_INNER = np.abs(_STEPS) <= 5
"""A moment counts as found if this part of the range gives the same."""
_OF_MOMENT = 1e-3
"""In sds, beyond the sum's own error. A hyperparameter's distribution function is interpolated in a table."""
_OF_MASS = 1e-4
_DIFFERENCE = 1e-6
"""The step of the difference that gives a density, as a share of the gap between quantiles."""
_OF_DENSITY = 1e-3
_LEVELS = np.array([0.05, 0.3, 0.6, 0.9])


def summary_gaps(cdf: Callable[[Array], Array], mean: Array, sd: Array, ends: Array, label: Label) -> list[Gap]:
    """A mean, an sd and the two ``ends`` of a central interval for each entry, against its distribution function."""
    centre, unit = ends.mean(axis=0), (ends[1] - ends[0]) / 4
    below = cdf(centre + unit * np.sinh(_STEPS)[:, None])
    with np.errstate(all="ignore"):
        whole, inner = _moments(_STEPS, below), _moments(_STEPS[_INNER], below[_INNER])
        allowed = _OF_MOMENT + (_misplacement(below, *whole) + np.abs(whole - inner)) / whole[1]
    found = np.where((np.abs(whole - inner) < BLIND / 20) & (unit > 1e6 * EPSILON * np.abs(centre)), whole, np.nan)
    # A moment that diverges does so beyond any range that could be summed.
    expected_mean = np.where(np.isfinite(mean), centre + unit * found[0], np.nan)
    expected_sd = np.where(np.isfinite(sd), unit * found[1], np.nan)
    # Far from zero, a limit's last digit moves more mass than is allowed.
    is_coarse = 2 * EPSILON * np.abs(centre) > _OF_MASS * unit
    levels = np.array([[(1 - LEVEL) / 2], [(1 + LEVEL) / 2]]) * np.where((unit > 0) & ~is_coarse, 1.0, np.nan)
    return [
        Gap("mass below a 95% limit", lambda index: label(index % len(mean)), cdf(ends), levels, _OF_MASS),
        Gap("mean", label, mean, expected_mean, allowed[0], unit * whole[1]),
        Gap("sd", label, sd, expected_sd, allowed[1], unit * whole[1]),
    ]


def _moments(steps: Array, below: Array) -> Array:
    """Each entry's mean and sd, from the mass ``below`` the sinh of each step."""
    mass, middles = np.diff(below, axis=0), np.sinh((steps[1:] + steps[:-1]) / 2)[:, None]
    mean = (mass * middles).sum(axis=0)
    return np.array([mean, np.sqrt((mass * (middles - mean) ** 2).sum(axis=0))])


def _misplacement(below: Array, mean: Array, sd: Array) -> Array:
    """How far each moment can be off because mass is put at its cell's middle, as a narrow mode's should not be."""
    values = np.sinh(_STEPS)[:, None]
    # A mode within one cell shows twice in the second differences, and is at most half a cell from the middle.
    shifts = np.abs(np.diff(below, 2, axis=0)) / 2 * (values[2:] - values[:-2]) / 4
    return np.array([shifts.sum(axis=0), (shifts * np.abs(values[1:-1] - mean) / sd).sum(axis=0)])


def interval_gaps(claimed: Distribution, label: Label) -> list[Gap]:
    """A claim's mean, sd and central interval."""
    with np.errstate(all="ignore"):
        return summary_gaps(claimed.marginal_cdf, claimed.mean, claimed.sd, np.array(claimed.interval(LEVEL)), label)


def density_gaps(claimed: Distribution, label: Label, rng: np.random.Generator) -> list[Gap]:
    """A claim's quantiles, its marginal densities and its own draws."""
    with np.errstate(all="ignore"):
        cuts = np.array([claimed.quantile(level) for level in _LEVELS])
        step = _DIFFERENCE * np.diff(cuts, axis=0).min(axis=0)
        # A mixture may have a spike, which a wider step then shows.
        slope, wider = (
            np.log((claimed.marginal_cdf(cuts + h) - claimed.marginal_cdf(cuts - h)) / (2 * h))
            for h in (step, 10 * step)
        )
        mass, density = claimed.marginal_cdf(cuts), claimed.marginal_logpdf(cuts)
        of_density = _OF_DENSITY + 3 * np.abs(wider - slope)
    varies = np.where(step > 1e4 * EPSILON * np.abs(cuts), 1.0, np.nan)
    levels, draws = _LEVELS[:, None] * varies, claimed.sample(DRAWS, rng)

    def entry(index: int) -> str:
        return label(index % len(step))

    return [
        Gap("mass below a quantile", entry, mass, levels, _OF_MASS),
        Gap("log density", entry, density, slope * varies, of_density),
        count_gap(entry, np.array([np.mean(draws < cut, axis=0) for cut in cuts]), levels),
    ]
