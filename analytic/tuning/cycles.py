"""Cycles that a kernel leaves unexplained: a periodogram by generalised least squares.

An ordinary periodogram takes the rest of y for white noise, so a strong trend buries a cycle in its leakage. Here a
sine wave is fitted at each frequency against the kernel's covariance, and is worth the evidence that it gains.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from analytic.inputs import EPSILON, Array
from analytic.kernels import Kernel
from analytic.scales import occupied_extent, spacing

_STRETCH_ROWS = 600  # The most rows in one stretch, whose cost is cubic.
_LEAST_ROWS = 6
_STRETCHES = 4
_BREAK = 0.25  # A gap this wide, as a share of the occupied extent, ends a stretch.
_OVERSAMPLING = 8  # Frequencies tried across the width of one peak.
_MAX_FREQUENCIES = 4000


class Cycle(NamedTuple):
    """A sine wave in the rows."""

    period: float
    amplitude: float


def unexplained_cycles(kernel: Kernel, x: Array, y: Array, noise: Array, column: int, count: int) -> list[Cycle]:
    """Up to ``count`` cycles along one ``column`` of ``x`` that ``kernel`` and ``noise`` explain least, best first.

    Each unbroken stretch of the rows has its own level and its own phase, so that gaps do not split the peaks.
    """
    t = x[:, column]
    stretches = list(_stretches(t))
    width = max((np.ptp(t[rows]) for rows in stretches), default=0.0)
    if not width:
        return []
    highest = min(_OVERSAMPLING * width / spacing(t[:, None]) / 2, _MAX_FREQUENCIES)
    frequencies = np.arange(_OVERSAMPLING, highest + 1) / (_OVERSAMPLING * width)
    gain, squared_size = np.zeros((2, len(frequencies)))
    for rows in stretches:
        # The variances keep the factor from failing, and leave the level free.
        variance = kernel.diagonal(x[rows]).max()
        covariance = kernel(x[rows]) + y.var() + np.diag(noise[rows] ** 2 + np.sqrt(EPSILON) * (variance + y.var()))
        lower = linalg.cholesky(covariance, lower=True)
        angles = 2 * np.pi * np.outer(t[rows] - t[rows[0]], frequencies)
        white = [linalg.solve_triangular(lower, part, lower=True) for part in (np.cos(angles), np.sin(angles))]
        more, size = _fit_waves(white[0], white[1], linalg.solve_triangular(lower, y[rows] - y.mean(), lower=True))
        gain, squared_size = gain + more, squared_size + more * size
    around = np.pad(gain, 1)
    peaks = np.flatnonzero((gain > around[:-2]) & (gain >= around[2:]))
    best = peaks[np.argsort(-gain[peaks])[:count]]
    return [Cycle(float(1 / frequencies[i]), float(np.sqrt(squared_size[i] / gain[i]))) for i in best]


def _stretches(t: Array) -> Iterator[NDArray[np.intp]]:
    """The longest runs of rows with no wide gap between them."""
    order = np.argsort(t, kind="stable")
    breaks = np.flatnonzero(np.diff(t[order]) > _BREAK * occupied_extent(t[:, None])[0]) + 1
    runs = sorted(np.split(order, breaks), key=len, reverse=True)
    return (run[:_STRETCH_ROWS] for run in runs[:_STRETCHES] if len(run) >= _LEAST_ROWS)


def _fit_waves(cosines: Array, sines: Array, y: Array) -> tuple[Array, Array]:
    """Least squares of ``y`` on each cosine and its sine: the sum of squares explained, and the squared amplitude."""
    cc, ss, cs = (np.einsum("ij,ij->j", a, b) for a, b in ((cosines, cosines), (sines, sines), (cosines, sines)))
    ridge = np.sqrt(EPSILON) * (cc + ss)  # On a regular grid the fastest sine vanishes.
    cc, ss, cy, sy = cc + ridge, ss + ridge, y @ cosines, y @ sines
    of_cosine, of_sine = np.array([ss * cy - cs * sy, cc * sy - cs * cy]) / (cc * ss - cs**2)
    return of_cosine * cy + of_sine * sy, of_cosine**2 + of_sine**2
