"""Starting points: every scale between the rows' spacing and their extent, and every likely period."""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Generic

import numpy as np

from analytic.inputs import Array
from analytic.scales import likely_periods, spacing
from analytic.tuning.coordinates import GP, Coordinates
from analytic.tuning.likelihoods import Likelihood

RUNG = math.log(2.5)
"""Between lengths on the ladder. The evidence's peaks are wider than this."""

_MAX_RUNGS = 24
_LEVELS = _EXACT, _CLEAR, _EVEN, _FAINT = np.log([(3.0, 0.02), (1.0, 0.15), (0.7, 0.7), (0.2, 1.0)])
"""Amplitude and noise, as shares of y's size."""
_LEAST_RANDOM_NOISE = math.log(0.005)
_SHAPES = np.log([0.4, 1.0, 2.5])
_PERIODS = 6  # Peaks of the periodogram that are tried.


class Starts(Generic[GP]):
    """Points in ``space`` that are taken from the ``rows`` alone. Lengths are logs, relative to the typical one."""

    def __init__(self, space: Coordinates[GP], rows: Likelihood) -> None:
        self.space, self.rows = space, rows
        self.rng = np.random.default_rng(0)

    @cached_property
    def rungs(self) -> Array:
        """Lengths from beyond the whole extent to below the rows' spacing."""
        if not self.space.is_length.any():
            return np.zeros(1)
        top, bottom = self.space.longest + RUNG / 2, min(self.space.shortest, 0.0) - RUNG / 2
        return np.linspace(top, bottom, min(_MAX_RUNGS, 1 + math.ceil((top - bottom) / RUNG)))

    @cached_property
    def rungs_of_one_input(self) -> Array:
        """Fewer lengths, down to the rows' spacing along a single input."""
        bottom = min(math.log(2 / len(self.rows.y)), -2 * RUNG)
        return np.arange(-1.5 * RUNG, bottom, -1.75 * RUNG) - math.log(self.space.input_count) / 2

    @cached_property
    def periods(self) -> Array:
        """Log periods: the periodogram's peaks, and the cycles of which the strongest could be overtones."""
        count = max(2, _PERIODS // self.space.input_count)
        peaks = [period for column in self.rows.x.T for period in likely_periods(column, self.rows.y, count)]
        return np.log([*peaks, 2 * peaks[0], 3 * peaks[0], 2 * peaks[min(1, len(peaks) - 1)]])

    def _at(self, length: float | Array, level: Array) -> Array:
        space, (amplitude, noise) = self.space, level
        shift = length * space.is_length + amplitude * space.is_amplitude + noise * space.is_noise
        return np.asarray(space.typical + shift)

    def ladder(self) -> list[list[Array]]:
        """For each rung, a point at each level from nearly exact data to a faint signal."""
        return [[self._at(rung, level) for level in _LEVELS] for rung in self.rungs]

    def below_the_spacing(self) -> Iterator[Array]:
        """Lengths at which only the closest rows on a line are alike, and all else passes for noise."""
        if self.space.input_count == 1 and self.space.is_length.any():
            usual = spacing(self.rows.x)
            closest = np.diff(np.unique(self.rows.x)).min(initial=usual)
            for below in np.arange(RUNG, math.log(usual / closest) + RUNG / 2, RUNG)[: _MAX_RUNGS // 2]:
                yield self._at(self.space.shortest - below, _CLEAR)

    def with_period(self, period: float) -> Iterator[Array]:
        """Points with this log period."""
        space = self.space
        for shape, level, length in product(_SHAPES, (_CLEAR, _EVEN, _FAINT), self.rungs[::2]):
            yield np.where(space.is_period, period, self._at(length, level) + shape * space.is_shape)

    def with_one_input(self) -> Iterator[Array]:
        """Points at which one input matters alone, on scales too short to show among all the inputs."""
        for index, length in product(np.flatnonzero(self.space.is_per_input), self.rungs_of_one_input):
            lengths = np.full(len(self.space.typical), RUNG)
            lengths[index] = length
            yield self._at(lengths, _EVEN)

    def at_random(self) -> Array:
        """A point at which each term has a scale of its own."""
        space, rng = self.space, self.rng
        point = space.typical + space.is_noise * _LEAST_RANDOM_NOISE * rng.random() ** 2
        for term in space.terms:
            length = rng.uniform(min(space.shortest, 0.0), RUNG)
            # The short terms are more often the faint ones.
            point += term * (space.is_amplitude * min(length, 0.0) * rng.random() + space.is_length * length)
        # Most inputs matter less than the few that set the scale.
        point[space.is_per_input] += rng.normal(RUNG, 1.5 * RUNG, space.is_per_input.sum())
        point[space.is_shape] += rng.normal(0, RUNG / 2, space.is_shape.sum())
        if space.is_period.any():
            point[space.is_period] = rng.choice(self.periods, space.is_period.sum())
        return np.asarray(point)
