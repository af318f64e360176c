"""Finding where each entry has its mass, and spreading points from there over its whole interval."""

from typing import NamedTuple

import numpy as np
from scipy import special

from analytic.inputs import Array
from compare.claims.laws import Generator
from compare.derivation.bounds import Bounds
from compare.derivation.slices import FARTHEST, Slice

_PLATEAU, _SHOULDER = 0.3, 60.0  # In nats below the top: where a peak's flank begins, and by where it is resolved.
_LONGEST_PLATEAU_GAP = 4.0  # On a log scale. A vague gamma is flat there right up to a cliff.
_MAX_ROUNDS = 80
_WIDTHS_OUT = 1e8
_LOG_FACTOR_OUT = float(np.log(_WIDTHS_OUT))


class Axes:
    """Each entry's interval, stretched over the whole line by a log or a logit. Counts stay as they are."""

    def __init__(self, bounds: Bounds, is_discrete: bool, precision: float) -> None:
        self._lower, self._upper = lower, upper = bounds
        self.is_discrete = is_discrete
        self._has_lower, self._has_upper = np.isfinite(bounds) & (not is_discrete)
        self.is_logarithmic = self._has_lower | self._has_upper
        gaps = np.where([self._has_lower, self._has_upper], np.maximum(2 * precision * np.abs(bounds), 1 / FARTHEST), 0)
        farthest = 1 / precision if is_discrete else FARTHEST
        self._least, self._most = np.maximum(lower + gaps[0], -farthest), np.minimum(upper - gaps[1], farthest)
        self.start, self.end = self.position(self._least), self.position(self._most)

    def _logs(self, x: Array) -> tuple[Array, Array]:
        above, below = np.log(x - self._lower), np.log(self._upper - x)
        return np.where(self._has_lower, above, 0.0), np.where(self._has_upper, below, 0.0)

    def position(self, x: Array) -> Array:
        x = np.clip(x, self._least, self._most)
        return np.where(self.is_logarithmic, np.subtract(*self._logs(x)), x)

    def value(self, t: Array) -> Array:
        lower, upper = self._lower, self._upper
        between = np.where(
            t < 0, lower + (upper - lower) * special.expit(t), upper - (upper - lower) * special.expit(-t)
        )
        cases = [self._has_lower & self._has_upper, self._has_lower, self._has_upper]
        x = np.clip(np.select(cases, [between, lower + np.exp(t), upper - np.exp(-t)], t), self._least, self._most)
        return np.asarray(np.round(x) if self.is_discrete else x)

    def log_stretch(self, x: Array) -> Array:
        """log dx/dt, up to a constant."""
        return np.asarray(np.add(*self._logs(x)))


class Peaks(NamedTuple):
    """Positions on the axes, for each entry."""

    axes: Axes
    centre: Array
    left: Array
    right: Array
    step: Array
    """About one sd, and at most a factor of e on a logarithmic axis."""

    def spread(self, inner: int, outer: int, rng: Generator, share: float = 1.0) -> Array:
        """Rows of values: ``inner`` within each peak, and ``outer`` on either side at growing distances.

        The farthest lie 10⁸ widths out, or a factor of 10⁸ nearer a bound, or that to the power ``share``.
        """

        def strata(count: int) -> Array:
            return np.asarray((np.arange(count)[:, None] + rng.uniform(0.2, 0.8, (count, len(self.step)))) / count)

        on_a_line = np.maximum(self.step * _WIDTHS_OUT**share, 10 * np.abs(self.centre))
        growth = np.where(self.axes.is_logarithmic, _LOG_FACTOR_OUT * share, on_a_line) / self.step
        within = self.left + (self.right - self.left) * strata(inner)
        below, above = (self.step * growth ** strata(outer) for _ in range(2))
        return self.axes.value(np.vstack([within, self.left - below, self.right + above]))


def find_peaks(part: Slice, axes: Axes) -> Peaks:
    """Search along all the entries side by side, reaching outwards and then closing in, and move to the peaks."""
    here = part.move_to(axes.value(start := axes.position(part.point)))
    positions, heights = start[None], (here + axes.log_stretch(part.point))[None]
    first_step = np.where(axes.is_logarithmic, 1.0, np.maximum(np.abs(start) / 2, 1.0))
    trials = start + np.outer([-1, 1], first_step)
    for _ in range(_MAX_ROUNDS):
        trials = np.clip(np.round(trials) if axes.is_discrete else trials, axes.start, axes.end)
        trials[(trials[:, None] == positions).any(axis=1)] = np.nan
        values = axes.value(trials)
        positions = np.vstack([positions, trials])
        heights = np.vstack([heights, part.entrywise(values) + axes.log_stretch(values)])
        bracket = _Bracket(positions, heights, axes, part.arithmetic_precision)
        if np.isnan(trials).all() or np.isnan(trials := bracket.next_trials()).all():
            break
    return bracket.peaks()


class _Flank(NamedTuple):
    outer: Array
    """The nearest position that is clearly below the top, or else the end of the axis."""
    inner: Array
    """The position next to that, on the plateau."""
    drop: Array
    """NaN where no position is clearly below the top."""


class _Bracket:
    """What the heights so far say of each entry's peak."""

    def __init__(self, positions: Array, heights: Array, axes: Axes, precision: float) -> None:
        self._positions, self._axes, self._entries = positions, axes, np.arange(positions.shape[1])
        self._heights = np.where(np.isnan(heights), -np.inf, heights)
        best = self._heights.argmax(axis=0)
        self._best, self._top = positions[best, self._entries], self._heights[best, self._entries]
        self._noise = 100 * precision * np.abs(self._top)
        self._is_low = heights < self._top - _PLATEAU - self._noise
        self._left, self._right = self._flank(-1, axes.start), self._flank(1, axes.end)
        rise, fall = (flank.drop / np.abs(flank.outer - self._best) for flank in (self._left, self._right))
        curvature = 2 * (rise + fall) / (self._right.outer - self._left.outer)
        self._vertex, self._sd = (self._left.outer + self._best) / 2 + rise / curvature, curvature**-0.5

    def _flank(self, side: int, end: Array) -> _Flank:
        distances = side * (self._positions - self._best)
        low_distances = np.where(self._is_low & (distances > 0), distances, np.inf)
        nearest = low_distances.argmin(axis=0), self._entries
        farthest = np.where(distances < low_distances[nearest], distances, -np.inf).argmax(axis=0), self._entries
        is_found = low_distances[nearest] < np.inf
        drop = np.where(is_found, self._top - self._heights[nearest], np.nan)
        return _Flank(np.where(is_found, self._positions[nearest], end), self._positions[farthest], drop)

    def next_trials(self) -> Array:
        """Rows of positions to try, with NaN for each entry that needs no more."""
        span = np.nanmax(self._positions, axis=0) - np.nanmin(self._positions, axis=0)
        trials, is_settled = [], np.abs(self._vertex - self._best) < 3 * self._sd
        for side, (outer, inner, drop) in ((-1, self._left), (1, self._right)):
            is_open = np.isnan(drop) & (inner != outer)
            is_coarse = (drop > _SHOULDER + 2 * self._noise) | (
                self._axes.is_logarithmic & (np.abs(outer - inner) > _LONGEST_PLATEAU_GAP)
            )
            is_settled &= ~is_coarse
            outwards = inner + side * span * np.where(self._axes.is_logarithmic, 1, 30)
            # A flank that has no parabola, as beside a cliff, is halved.
            trials.append(np.select([is_open, is_coarse], [outwards, (inner + outer) / 2], np.nan))
        for side in (-1, 1):
            near_vertex = self._vertex + side * 2 * self._sd
            is_useful = ~is_settled & (self._left.outer < near_vertex) & (near_vertex < self._right.outer)
            trials.append(np.where(is_useful, near_vertex, np.nan))
        return np.array(trials)

    def peaks(self) -> Peaks:
        axes, left, right = self._axes, self._left.outer, self._right.outer
        # Of the plateau's points, one far from the bounds has the most digits.
        preference = self._heights + 10 * axes.log_stretch(axes.value(self._positions))
        is_on_top = ~self._is_low & (left <= self._positions) & (self._positions <= right)
        centre = self._positions[np.where(is_on_top, preference, -np.inf).argmax(axis=0), self._entries]
        step = np.where(self._sd > 0, self._sd, (right - left) / 4)
        step = np.where(axes.is_logarithmic, np.minimum(step, 1.0), np.maximum(step, float(axes.is_discrete)))
        nearby = np.where(axes.is_logarithmic, 2 * _LONGEST_PLATEAU_GAP, np.inf)
        return Peaks(axes, centre, np.maximum(left, centre - nearby), np.minimum(right, centre + nearby), step)
