"""Distances and scales in the inputs."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from analytic.inputs import Array, per_column

_WIDE_GAP_SHARE = 0.05  # The widest gaps between inputs, which may be breaks in the record or lead to outliers.
_NEIGHBOUR_PROBES = 32  # Rows whose nearest neighbours are looked for: enough for a median.
_PROBE_VALUES = 1 << 20  # Distances held at a time.
_OFF_GRID = 0.15  # How far a gap may be from a whole number of steps. Months differ by a tenth.
_LEAST_CYCLES = 1.5  # With fewer repeats, a cycle cannot be told from a trend.
_BINS_PER_SPACING = 4  # Moving a row to its bin then shifts the fastest wave by at most a sixteenth of a cycle.
_OVERSAMPLING = 6  # Frequencies tried across the width of one peak.
_MAX_SPACINGS = 1 << 15  # The longest stretch that one FFT covers.
_BACKGROUND_PEAKS = 16  # A peak's background is the median power over this many peak widths.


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


def occupied_extent(x: Array) -> Array:
    """Each column's range with its few widest gaps closed up, so that breaks and outliers do not count."""
    widths = extent(x)
    for j, column in enumerate(x.T):
        gaps = np.diff(np.unique(column))
        wide = max(3, round(_WIDE_GAP_SHARE * len(gaps)))
        if len(gaps) > 2 * wide:
            widest_kept = np.partition(gaps, -wide - 1)[-wide - 1]
            widths[j] = np.minimum(gaps, widest_kept).sum()
    return widths


def spacing(x: Array) -> float:
    """The usual distance from a row to the next distinct one, or one if all rows are the same."""
    if x.shape[1] == 1:
        gaps = np.diff(np.unique(x))
    else:
        probes = x[:: max(1, len(x) // _NEIGHBOUR_PROBES)]
        nearest = np.full(len(probes), np.inf)
        for others in np.array_split(x, 1 + len(x) * len(probes) // _PROBE_VALUES):
            squared = squared_distances(probes, others, 1.0)
            nearest = np.minimum(nearest, squared.min(axis=1, where=squared > 0, initial=np.inf))
        gaps = np.sqrt(nearest[np.isfinite(nearest)])
    return float(np.median(gaps)) if len(gaps) else 1.0


def is_on_a_grid(x: Array) -> bool:
    """Whether ``x`` is one column whose gaps are all whole numbers of its usual spacing."""
    if x.shape[1] > 1:
        return False
    steps = np.diff(np.unique(x)) / spacing(x)
    return bool(len(steps) and (np.abs(steps - np.maximum(steps.round(), 1)) < _OFF_GRID).all())


def strongest_period(t: Array, y: Array) -> float:
    """The peak of the periodogram of ``y`` less a cubic trend, among periods that repeat in the data."""
    return likely_periods(t, y, 1)[0]


def likely_periods(t: Array, y: Array, count: int) -> list[float]:
    """Up to ``count`` periods at which ``y`` may repeat along ``t``, the strongest first.

    Each is a peak of the periodogram of what a cubic trend and the earlier periods' sine waves leave. The highest
    peak takes turns with the one that stands out most from its background, which finds a faint cycle beside slow
    variation.
    """
    step = spacing(t[:, None])
    t, y = _busiest_stretch(t, y, _MAX_SPACINGS * step)
    width = float(extent(t[:, None])[0])
    position = (t - t.min()) / width
    bins = max(8, round(_BINS_PER_SPACING * width / step))
    size = fft.next_fast_len(_OVERSAMPLING * bins, real=True)
    cycles = np.arange(size // 2 + 1) * bins / size
    cycles = cycles[cycles <= max(2.0, width / step / 2)]
    is_open = cycles >= _LEAST_CYCLES
    bin_of_row = np.rint(position * bins).astype(int)
    explained = np.vander(position, min(4, max(1, len(t) // 8)))
    periods: list[float] = []
    while len(periods) < count and is_open.any():
        residual = y - explained @ np.linalg.lstsq(explained, y)[0]
        power = np.abs(fft.rfft(np.bincount(bin_of_row, weights=residual), size)[: len(cycles)]) ** 2
        if len(periods) % 2:
            power /= _background(power)
        peak = cycles[is_open][np.argmax(power[is_open])]
        periods.append(width / float(peak))
        is_open &= np.abs(cycles - peak) > 0.5
        angle = 2 * np.pi * peak * position
        explained = np.column_stack([explained, np.sin(angle), np.cos(angle)])
    return periods


def _busiest_stretch(t: Array, y: Array, length: float) -> tuple[Array, Array]:
    """The rows in the stretch of this ``length`` that holds the most."""
    order = np.argsort(t)
    ends = np.searchsorted(t[order], t[order] + length, side="right")
    first = np.argmax(ends - np.arange(len(t)))
    kept = order[first : ends[first]]
    return t[kept], y[kept]


def _background(power: Array) -> Array:
    """The median power around each frequency."""
    bands = np.array_split(np.arange(len(power)), max(1, len(power) // (_BACKGROUND_PEAKS * _OVERSAMPLING)))
    levels = np.interp(np.arange(len(power)), [band.mean() for band in bands], [np.median(power[b]) for b in bands])
    return np.where(levels > 0, levels, 1.0)
