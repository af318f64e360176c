"""Where to climb from: every scale between the rows' spacing and their extent, and every likely period."""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product
from typing import Generic

import numpy as np

from analytic.inputs import Array
from analytic.scales import likely_periods, spacing
from analytic.tuning.climbing import Climber, Scored
from analytic.tuning.coordinates import GP, Mask

_RUNG = math.log(2.5)  # Between lengths on the ladder. The evidence's peaks are wider than this.
_MAX_RUNGS = 24
_LEVELS = np.log([(3.0, 0.02), (1.0, 0.15), (0.7, 0.7), (0.2, 1.0)])
"""Amplitude and noise as shares of y's size, from nearly exact data to a faint signal."""
_SHAPES = np.log([0.4, 1.0, 2.5])
_PERIODS = 6
_PEAKS = 3  # Climbs from the ladder's local maxima, at most.
_SWITCHED_OFF = math.log(30.0)  # An input whose lengthscale is this far past its extent has no effect.
_STARTS_PER_TERM = 16
_ROUNDS = 4  # Of moves away from the best maximum, at most.
_MARGIN, _MARGIN_PER_ROW = 6.0, 0.15  # Nats by which a start may trail the best maximum and still be climbed.
_GAIN = 0.05  # Nats by which two maxima must differ to be different.
_RICH_DATA = 25  # Rows for each hyperparameter, below which the evidence often has many maxima.
_RESTARTS = 6
_NOISY = math.log(0.3)  # Noise above this share of y's sd may be a signal on a finer scale.


class Search(Generic[GP]):
    """The strategy of a search. The maxima that it finds are left with its ``climber``."""

    def __init__(self, climber: Climber[GP]) -> None:
        self._climber, self._space = climber, climber.space
        self._rng = np.random.default_rng(0)

    def run(self) -> None:
        """Climb from starts that are taken from the rows alone."""
        space = self._space
        if len(space.terms) > 1:
            starts = self._ranked(self._random_start() for _ in range(_STARTS_PER_TERM * len(space.terms)))
            for start in starts[: len(space.terms) + 1]:
                self._climber.climb(start.point)
        elif space.is_period.any():
            self._climb_promising([self._ranked(self._with_period(period))[0] for period in self._periods], _PEAKS)
        else:
            self._climb_promising(self._ladder_peaks(), _PEAKS)
            self._climb_promising(self._ranked(self._close_pairs()), 2)
        if space.per_input:
            self._climb_promising(self._ranked(self._single_inputs()), 2)
        self.improve()
        if len(space.typical) > 3 and self._climber.row_count < _RICH_DATA * len(space.typical):
            self._restart()

    def improve(self) -> None:
        """Move one term or one input at a time away from the best maximum, for as long as that leads higher."""
        for _ in range(_ROUNDS):
            best = self._climber.best
            moves = [ranked[0] for group in self._moves(best.point) if (ranked := self._ranked(group))]
            self._climb_promising(moves, _PEAKS)
            if self._climber.best.height < best.height + _GAIN:
                return

    def _restart(self) -> None:
        """Climb from random starts until the best maximum has been reached three times."""
        climber = self._climber
        for _ in range(_RESTARTS):
            if sum(found.height > climber.best.height - _GAIN for found in climber.maxima) >= 3:
                return
            climber.climb(self._ranked(self._random_start() for _ in range(4))[0].point)

    def _ranked(self, points: Iterable[Array]) -> list[Scored]:
        return sorted(map(self._climber.score, points), key=lambda start: -start.height)

    def _climb_promising(self, starts: Sequence[Scored], most: int) -> None:
        climber = self._climber
        margin = _MARGIN + _MARGIN_PER_ROW * climber.row_count
        for start in sorted(starts, key=lambda start: -start.height)[:most]:
            if not climber.maxima or start.height > climber.best.height - margin:
                climber.climb(start.point)

    @cached_property
    def _rungs(self) -> Array:
        """Log lengths, relative to the occupied extent."""
        if not self._space.is_length.any():
            return np.zeros(1)
        top, bottom = self._space.longest + _RUNG / 2, min(self._space.shortest, 0.0) - _RUNG / 2
        return np.linspace(top, bottom, min(_MAX_RUNGS, 1 + math.ceil((top - bottom) / _RUNG)))

    @cached_property
    def _periods(self) -> Array:
        """Log periods: the periodogram's peaks, and the cycles of which the strongest could be an overtone."""
        x, y = self._climber.likelihood.x, self._climber.likelihood.y
        peaks = [period for column in x.T for period in likely_periods(column, y, max(2, _PERIODS // x.shape[1]))]
        return np.log([*peaks, 2 * peaks[0], 3 * peaks[0], 2 * peaks[min(1, len(peaks) - 1)]])

    def _start(self, length: float | Array, level: Array) -> Array:
        space = self._space
        return np.asarray(
            space.typical + length * space.is_length + level[0] * space.is_amplitude + level[1] * space.is_noise
        )

    def _ladder_peaks(self) -> list[Scored]:
        """The starts that beat their neighbours on a grid of lengths and levels of noise."""
        grid = [[self._climber.score(self._start(rung, level)) for level in _LEVELS] for rung in self._rungs]
        heights = np.array([[start.height for start in row] for row in grid])
        around = np.pad(heights, 1, constant_values=-np.inf)
        neighbours = np.max([around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]], axis=0)
        return [grid[i][j] for i, j in np.argwhere(heights >= neighbours)]

    def _close_pairs(self) -> Iterator[Array]:
        """Starts below the usual spacing, where what looks like noise may be shared by the closest rows."""
        space, best = self._space, self._climber.best.point
        is_noisy = ((best - space.typical)[space.is_noise] > _NOISY).any()
        if space.input_count == 1 and space.is_length.any() and is_noisy:
            x = self._climber.likelihood.x
            usual = spacing(x)
            closest = np.diff(np.unique(x)).min(initial=usual)
            for below in np.arange(_RUNG, math.log(usual / closest) + _RUNG / 2, _RUNG)[: _MAX_RUNGS // 2]:
                yield self._start(space.shortest - below, _LEVELS[1])

    def _with_period(self, period: float) -> Iterator[Array]:
        space = self._space
        for shape, level, length in product(_SHAPES, _LEVELS[1:], self._rungs[::2]):
            yield np.where(space.is_period, period, self._start(length, level) + shape * space.is_shape)

    def _single_inputs(self) -> Iterator[Array]:
        """Starts at which one input matters alone, on scales too short to show among all the inputs."""
        for indices in self._space.per_input:
            for index, length in product(indices, self._rungs_of_one_input):
                lengths = np.full(len(self._space.typical), _RUNG)
                lengths[index] = length
                yield self._start(lengths, _LEVELS[2])

    @cached_property
    def _rungs_of_one_input(self) -> Array:
        """Every other rung down to a few rows' spacing along one input."""
        bottom = math.log(2 / self._climber.row_count)
        across = math.log(self._climber.likelihood.x.shape[1]) / 2
        return np.arange(-1.5 * _RUNG, min(bottom, -2 * _RUNG), -1.75 * _RUNG) - across

    def _random_start(self) -> Array:
        space, rng = self._space, self._rng
        point = space.typical + space.is_noise * math.log(0.005) * rng.random() ** 2
        for term in space.terms:
            length = rng.uniform(min(space.shortest, 0.0), _RUNG)
            # Each term is faint or strong; short terms are more often the faint ones.
            point += term * space.is_amplitude * min(length, 0.0) * rng.random()
            lengths = np.flatnonzero(term & space.is_length)
            point[lengths] += length + (len(lengths) > 1) * rng.normal(1.0, 1.5, len(lengths))
        point[space.is_shape] += rng.normal(0, 0.5, space.is_shape.sum())
        if space.is_period.any():
            point[space.is_period] = rng.choice(self._periods, space.is_period.sum())
        return point

    def _moves(self, point: Array) -> Iterator[Iterable[Array]]:
        """Groups of points that differ from ``point`` in one term or one input. Each group's best is a start."""
        space = self._space
        if len(space.terms) > 1:
            yield from (self._other_terms(point, term) for term in space.terms)
        for index in (index for indices in space.per_input for index in indices):
            own = point[index] - space.typical[index]
            lengths = [length for length in (0.0, *self._rungs_of_one_input[:2]) if length < own - 2 * _RUNG]
            if own < _RUNG:
                lengths.append(_SWITCHED_OFF)
            yield [np.where(np.arange(len(point)) == index, space.typical + length, point) for length in lengths]

    def _other_terms(self, point: Array, term: Mask) -> Iterator[Array]:
        """``point`` with one term set afresh: at each other scale or period, as large as the noise or as y."""
        space = self._space
        has_period = (term & space.is_period).any()
        moved = term & (space.is_period if has_period else space.is_length)
        noise = (point - space.typical)[space.is_noise].sum()
        for value, amplitude in product(self._periods if has_period else self._rungs, (noise - _RUNG, noise / 3)):
            fresh = space.typical + amplitude * space.is_amplitude
            fresh[moved] = value if has_period else fresh[moved] + value
            near = _GAIN if has_period else _RUNG
            is_idle = (point - space.typical)[term & space.is_amplitude].sum() < noise - 3 * _RUNG
            if is_idle or (np.abs(fresh - point)[moved] > near).any():
                yield np.where(term, fresh, point)
