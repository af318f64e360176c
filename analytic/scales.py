"""Distances and scales in the inputs."""

import numpy as np
from numpy.typing import ArrayLike

from analytic.inputs import Array, per_column


def squared_distances(a: Array, b: Array, lengthscale: ArrayLike) -> Array:
    """‖(a − b)/ℓ‖² for each pair of rows. Subtracting first keeps the digits of timestamps."""
    weights = per_column(lengthscale, a, "lengthscale") ** -2.0
    if a.shape[1] == 1:
        distances = a - b.T
        distances *= distances
    else:
        from scipy.spatial.distance import cdist

        if weights.size > 1:
            return np.asarray(cdist(a, b, "sqeuclidean", w=weights))
        distances = cdist(a, b, "sqeuclidean")
    distances *= weights
    return distances


def extent(x: Array) -> Array:
    """Each column's range, or one where the column is constant."""
    widths = np.ptp(x, axis=0)
    return np.where(widths > 0, widths, 1.0)


def strongest_period(t: Array, y: Array) -> float:
    """The peak of the periodogram of ``y`` less a cubic trend, among periods that repeat in the data."""
    width = float(extent(t[:, None])[0])
    u = (t - t.min()) / width
    trend = np.vander(u, min(4, max(1, len(u) // 8)))
    detrended = y - trend @ np.linalg.lstsq(trend, y)[0]
    # Rows are binned on a grid much finer than their spacing, so that an FFT serves uneven inputs.
    distinct = len(np.unique(u))
    binned = np.bincount(np.rint(u * 8 * distinct).astype(int), weights=detrended)
    padding = 8
    power = np.abs(np.fft.rfft(binned, padding * 8 * distinct))
    cycles = np.arange(len(power)) / padding
    return width / float(cycles[np.argmax(power * (cycles >= 1.5) * (cycles <= max(2, distinct / 2)))] or 1.0)
