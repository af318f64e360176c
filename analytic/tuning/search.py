"""The search for the highest maximum: score many starts, climb from the best, then try to move on from there."""

import math
from collections.abc import Iterable, Sequence
from typing import Generic

import numpy as np

from analytic.inputs import Array
from analytic.tuning.climbing import Climber, Scored
from analytic.tuning.coordinates import GP
from analytic.tuning.moves import Moves
from analytic.tuning.starts import Starts

_CLIMBS = 3  # From one batch of starts, at most.
_LADDER_CLIMBS = 8  # More, since one long ridge shows as several peaks on a grid.
_STARTS_PER_TERM = 16
_ROUNDS = 4  # Of moves away from the best maximum, at most.
_MARGIN, _MARGIN_PER_ROW = 6.0, 0.15  # Nats by which a start may trail the best maximum and still be climbed.
_GAIN = 0.05  # Nats by which two maxima must differ to be different.
_NOISY = math.log(0.3)  # Noise above this share of y's sd may be a signal on a finer scale.
_AMPLE_ROWS = 25  # For each hyperparameter. With fewer, the evidence often has many maxima.
_RESTARTS = 8


class Search(Generic[GP]):
    """The strategy of a search. The maxima that it finds are left with its ``climber``."""

    def __init__(self, climber: Climber[GP]) -> None:
        self._climber, self._space = climber, climber.space
        self._starts = Starts(climber.space, climber.likelihood)
        self._moves = Moves(self._starts)

    def run(self) -> None:
        """Climb from starts that are taken from the rows alone."""
        space, starts = self._space, self._starts
        if len(space.terms) > 1:
            self._climb_from_random_starts()
        elif space.is_period.any():
            self._climb_promising([self._ranked(starts.with_period(period))[0] for period in starts.periods], _CLIMBS)
        else:
            self._climb_promising(self._ladder_peaks(), _LADDER_CLIMBS)
            if ((self._climber.best.point - space.typical)[space.is_noise] > _NOISY).any():
                self._climb_promising(self._ranked(starts.below_the_spacing()), _CLIMBS - 1)
        self._climb_promising(self._ranked(starts.with_one_input()), _CLIMBS - 1)
        self.improve()
        if len(space.typical) > 3 and self._climber.row_count < _AMPLE_ROWS * len(space.typical):
            self._restart()

    def improve(self) -> None:
        """Move one term or one input at a time away from the best maximum, for as long as that leads higher."""
        for _ in range(_ROUNDS):
            best = self._climber.best
            moves = [ranked[0] for group in self._moves.groups(best.point) if (ranked := self._ranked(group))]
            self._climb_promising(moves, _CLIMBS + int(self._space.is_period.sum()))
            if self._climber.best.height < best.height + _GAIN:
                return

    def _climb_from_random_starts(self) -> None:
        """A sum has too many combinations of scales for a grid."""
        space = self._space
        ranked = self._ranked(self._starts.at_random() for _ in range(_STARTS_PER_TERM * len(space.terms)))
        if space.is_period.any():
            # One for each choice of periods, or the strongest peak would take every climb.
            by_periods = {tuple(start.point[space.is_period]): start for start in reversed(ranked)}
            ranked = sorted(by_periods.values(), key=lambda start: -start.height)
            beside = [self._ranked(group)[0] for group in self._moves.cycles_beside_a_trend()]
            for start in sorted(beside, key=lambda start: -start.height)[: _CLIMBS - 1]:
                self._climber.climb(start.point)
        for start in ranked[: len(space.terms) + 1]:
            self._climber.climb(start.point)

    def _restart(self) -> None:
        """Climb from random starts, near the best maximum and far from it in turn, until two of them confirm it."""
        climber, heights = self._climber, []
        for attempt in range(_RESTARTS):
            start = self._starts.at_random() if attempt % 2 else self._moves.shaken(climber.best.point)
            heights.append(climber.climb(climber.score(start).point).height)
            if sum(height > climber.best.height - _GAIN for height in heights) >= 2:
                return

    def _ranked(self, points: Iterable[Array]) -> list[Scored]:
        return sorted(map(self._climber.score, points), key=lambda start: -start.height)

    def _climb_promising(self, starts: Sequence[Scored], most: int) -> None:
        climber = self._climber
        margin = _MARGIN + _MARGIN_PER_ROW * climber.row_count
        for start in sorted(starts, key=lambda start: -start.height)[:most]:
            if not climber.maxima or start.height > climber.best.height - margin:
                climber.climb(start.point)

    def _ladder_peaks(self) -> list[Scored]:
        """The starts that beat their neighbours on the grid of lengths and levels of noise."""
        grid = [[self._climber.score(point) for point in rung] for rung in self._starts.ladder()]
        heights = np.array([[start.height for start in rung] for rung in grid])
        around = np.pad(heights, 1, constant_values=-np.inf)
        neighbours = np.max([around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]], axis=0)
        return [grid[i][j] for i, j in np.argwhere(heights >= neighbours)]
