"""Where to look for the modes of a period, whose likelihood has a ripple for each cycle that fits in the data."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from analytic.inputs import Array
from analytic.solvers.modes import MAX_CLIMBS, NEGLIGIBLE

MAX_CYCLES = 1 << 17
"""Periods that repeat more often than this within the data are not searched."""

_BINS_A_CYCLE = 8  # Rounding inputs to such bins costs the fastest wave 5% of its power.
_OVERSAMPLING = 4  # Frequencies for each cycle that the data's span can tell apart.
_TIED_POWER = 0.7  # Of the highest. Aliases are equal in truth, and differ by less than this on the grid.
_STRONGEST = 10
_HARMONICS = 6  # The strongest wave may be up to this multiple of the pattern's own frequency.
_SCAN_FLOPS = 3e10  # Sets how many frequencies get a factorisation of their own, within the next two limits.
_FEWEST_SCANNED, _MOST_SCANNED = 300, 4000

LogPrior = Callable[[Array], Array]
"""The log density of the log period."""


def frequencies_to_try(x: Array, residuals: Array, log_prior: LogPrior, step: float, highest: float) -> Array:
    """An even grid where the prior has most of its mass, and the peaks of a periodogram wherever they are.

    Parameters
    ----------
    x
        The inputs. Some column must vary.
    residuals
        What the rest of the model leaves of each target.
    log_prior
        The log density of the log period.
    step
        The spacing that resolves the likelihood's ripples.
    highest
        The highest frequency to consider.
    """

    def log_mass(frequencies: Array) -> Array:
        """The prior's, in a band of fixed width."""
        return np.asarray(log_prior(-np.log(frequencies)) - np.log(frequencies))

    grid = np.arange(step, highest, step)
    masses = log_mass(grid)
    affordable = int(np.clip(_SCAN_FLOPS / len(x) ** 3, _FEWEST_SCANNED, _MOST_SCANNED))
    found = [grid[_heaviest(masses, affordable)]]
    for column in x.T[np.ptp(x, axis=0) > 0]:
        peaks, power = _periodogram_peaks(column, residuals, highest)
        if not len(peaks):
            continue
        tied = peaks[power >= _TIED_POWER * power.max()]
        # More aliases than the search will climb, so that it notices if they never end.
        aliases = tied[_heaviest(log_mass(tied), MAX_CLIMBS + 1)]
        strongest = np.union1d(peaks[np.argsort(-power)[:_STRONGEST]], aliases[:_STRONGEST])
        fundamentals = np.outer(strongest, 1 / np.arange(1, _HARMONICS + 1)).ravel()
        # Those that the grid lacks get a neighbour on each side, which shows how steep they are.
        found.append(np.add.outer(np.union1d(aliases, fundamentals), step * np.arange(-1, 2)).ravel())
    on_grid = np.unique(np.rint(np.concatenate(found) / step))
    return np.asarray(step * on_grid[on_grid > 0])


def _heaviest(log_masses: Array, most: int) -> NDArray[np.intp]:
    """The indices of the heaviest entries, in order, less the negligible ones."""
    order = np.argsort(-log_masses)[:most]
    return np.asarray(order[log_masses[order] > log_masses.max(initial=-np.inf) - NEGLIGIBLE])


def _periodogram_peaks(t: Array, residuals: Array, highest: float) -> tuple[Array, Array]:
    """The frequency and power of each local maximum. Inputs are put in fine bins, so that an FFT serves."""
    from scipy import fft

    bin_width = 1 / (_BINS_A_CYCLE * highest)
    binned = np.bincount(np.rint((t - t.min()) / bin_width).astype(np.intp), weights=residuals)
    length = fft.next_fast_len(_OVERSAMPLING * len(binned), real=True)
    power = np.abs(fft.rfft(binned, length)[: length // _BINS_A_CYCLE + 1]) ** 2
    peaks = 1 + np.flatnonzero((power[1:-1] > power[:-2]) & (power[1:-1] >= power[2:]))
    return peaks / (length * bin_width), power[peaks]
