"""Finding where a log density has its mass, from its values alone, whatever its units and origin.

A walker sweeps along a set of directions, and lands at random near the top of each line, as a Gibbs sampler would.
After each sweep the directions are turned to the axes of the local curvature, and a Newton step is tried.
"""

from typing import NamedTuple

import numpy as np

from analytic.inputs import Array
from compare.claims.claim import Values
from compare.claims.laws import Space
from compare.densities.coordinates import Coordinates
from compare.densities.line_search import Top, find_top
from compare.densities.log_density import LogDensity
from compare.densities.values import count_points, joined, repeated, selected

_MAX_SWEEPS, _RETREATS = 30, 8
_MAX_CURVED = 200  # The curvature costs half the square of this many evaluations.
_ORDINARY_GAIN = 8.0  # In nats. From a point in the posterior, a line seldom climbs further.
_ORDINARY_WIDTH = 100.0  # In lengths of a direction. Nor is a line then much wider than it was.
_FLATTEST = 1e-6  # The least curvature that a step of one sd is trusted to measure.
_COARSEST = 1e-13  # The least width, relative to the position, that is more than rounding.
_SCALES = 10.0 ** np.arange(-12, 13, 2)


class Exploration(NamedTuple):
    """Points near the mass of a density."""

    points: Values
    heights: Array
    """The log joint at each."""
    is_settled: bool
    """Whether no direction led further up, and the density fell off in every one."""


@np.errstate(all="ignore")
def explore(
    density: LogDensity, count: int, rng: np.random.Generator, start: Values | None = None, sweeps: int = _MAX_SWEEPS
) -> Exploration:
    """Climb to the posterior, and spread points over it.

    Parameters
    ----------
    density
        The model.
    count
        How many points are wanted.
    rng
        The source of randomness.
    start
        Candidates for the first point, in place of the model's own.
    sweeps
        The most sweeps to make.

    Returns
    -------
    Exploration
        It has no points if none was found with a finite density.
    """
    first = find_support(density, start)
    if not count_points(first):
        return Exploration(first, np.empty(0), False)
    walker = _Walker(density, first, rng)
    if not np.isfinite(walker.here):  # It is on a bound.
        return Exploration(repeated(first, count), np.repeat(density.log_joint(first), count), False)
    is_settled = any(walker.sweep() for _ in range(sweeps)) and walker.is_above_rounding()
    points = walker.neighbourhood(count)
    return Exploration(points, density.log_joint(points), is_settled)


def find_support(density: LogDensity, candidates: Values | None = None) -> Values:
    """A point with a finite density: the highest candidate, or else the model's start at some scale. Or no point."""
    start = density.start()
    first = _highest(density, candidates or start)
    if count_points(first):
        return first
    trials = [start, density.prior_draws()]
    boxes = [name for name, variable in density.variables.items() if variable.space is Space.BOX]
    for names in [boxes, *([name] for name in boxes)]:
        for scale in np.r_[_SCALES, -_SCALES]:
            trials.append(start | {name: np.full_like(start[name], scale) for name in names})
    return _highest(density, joined(*trials))


def _highest(density: LogDensity, points: Values) -> Values:
    heights = density.log_joint(points) if count_points(points) else np.empty(0)
    finite = np.flatnonzero(np.isfinite(heights))
    return selected(points, finite[np.argsort(-heights[finite])[:1]])


class _Walker:
    def __init__(self, density: LogDensity, point: Values, rng: np.random.Generator) -> None:
        self._density, self._rng = density, rng
        self._coordinates = coordinates = Coordinates.unbounded(density, point)
        self._position = coordinates.of(point)[0]
        self.here = float(self._height(self._position[None])[0])
        self._directions = np.eye(coordinates.size)
        """A row for each, about one sd long once it has been searched."""
        self._smooth = np.flatnonzero(~coordinates.is_discrete)
        self._has_swept = False

    def _height(self, positions: Array) -> Array:
        with np.errstate(all="ignore"):
            values = self._coordinates.values(positions)
            heights = self._density.log_joint(values) + self._coordinates.log_jacobian(positions)
        return np.where(np.isfinite(heights), heights, -np.inf)

    def _move_along(self, direction: Array, is_whole: bool = False) -> tuple[float, Top]:
        """Land near the top of a line. Returns how far above the starting point that top is."""
        top = find_top(
            lambda steps: self._height(self._position + np.outer(steps, direction)), self.here, is_whole, self._rng
        )
        # Staying close would keep a start at which a hierarchy's members are all equal, where its density has a pole.
        is_away = np.abs(top.steps) >= (0 if is_whole else np.abs(top.steps).max() / 3)
        gain, landing = top.heights.max() - self.here, self._rng.choice(np.flatnonzero(is_away))
        self._position, self.here = self._position + top.steps[landing] * direction, float(top.heights[landing])
        return gain, top

    def sweep(self) -> bool:
        """Search every direction once. Returns whether the walker was in the posterior all along."""
        before, is_settled = self._position, self._has_swept
        for direction, is_whole in zip(self._directions, self._coordinates.is_discrete, strict=True):
            gain, top = self._move_along(direction, is_whole)
            has_width = 0 < top.half_width < np.inf
            direction *= top.half_width if has_width and not is_whole else 1.0
            is_settled &= gain < _ORDINARY_GAIN and 0 < top.half_width < _ORDINARY_WIDTH
        self._has_swept = True
        if len(self._smooth) < 2:
            return is_settled
        offset = self._rng.choice([-1.0, 1.0], len(self._smooth)) @ self._directions[self._smooth]
        onwards = np.where(self._coordinates.is_discrete, 0.0, self._position - before)
        if len(self._smooth) <= _MAX_CURVED:
            onwards = self._turn_to_curvature(onwards)
        return not (onwards.any() and self._leap(onwards, offset)) and is_settled

    def is_above_rounding(self) -> bool:
        """Whether the density is smooth here. Far along an endless ridge, rounding alone makes it fall."""
        nudges = _COARSEST * self._rng.normal(size=(4, len(self._position))) * ~self._coordinates.is_discrete
        return bool(np.median(np.abs(self._height(self._position * (1 + nudges)) - self.here)) < _ORDINARY_GAIN)

    def _leap(self, direction: Array, offset: Array) -> bool:
        """Follow a ridge, if it leads to much more mass. Returns whether it did.

        The neck of a funnel is far higher than the posterior around it, but holds nothing. So the gain must remain
        at an ``offset`` of the present width, and exceed the half nat a dimension by which any mode is higher.
        """
        position, here = self._position, self.here
        gain = self._move_along(direction)[0]
        before, after = (self._height(np.array([at - offset, at + offset])).mean() for at in (position, self._position))
        if np.isfinite(before):
            gain = min(gain, after - before)
        if gain > _ORDINARY_GAIN + len(self._smooth):
            return True
        self._position, self.here = position, here
        return False

    def _turn_to_curvature(self, otherwise: Array) -> Array:
        """Turn the directions, and return Newton's; or leave them and return ``otherwise``."""
        directions = self._directions[self._smooth]
        size, (first, second) = len(directions), np.triu_indices(len(directions), 1)
        for step in (0.5, 0.02):  # The shorter step is for a walker that is close to a bound.
            stencil = step * np.vstack([directions, -directions, directions[first] + directions[second]])
            heights = self._height(self._position + stencil) - self.here
            if np.isfinite(heights).all():
                break
        else:
            return otherwise
        ahead, behind, both = np.split(heights, [size, 2 * size])
        curvature = np.diag(-(ahead + behind))
        curvature[first, second] = curvature[second, first] = ahead[first] + ahead[second] - both
        strengths, axes = np.linalg.eigh(curvature / step**2)
        is_smooth = np.abs(strengths).max() > _FLATTEST  # A Laplace or an exponential has no curvature.
        if not is_smooth:
            return otherwise
        strengths = np.maximum(np.abs(strengths), _FLATTEST)
        self._directions[self._smooth] = turned = (axes / np.sqrt(strengths)).T @ directions
        slopes = (ahead - behind) / (2 * step) @ axes / np.sqrt(strengths)
        return slopes @ turned / max(1.0, float(np.linalg.norm(slopes)))

    def neighbourhood(self, count: int) -> Values:
        """Points about one sd from the walker in every direction, or nearer where that leaves the posterior."""
        for index in self._smooth:  # Turning left their lengths unmeasured.
            half_width = self._move_along(self._directions[index])[1].half_width
            self._directions[index] *= half_width if 0 < half_width < np.inf else 1.0
        whole = np.flatnonzero(self._coordinates.is_discrete)
        positions, floors = np.empty((count, self._coordinates.size)), np.empty(count)
        for row in range(count):
            if len(whole):
                self._move_along(self._directions[self._rng.choice(whole)], is_whole=True)
            positions[row], floors[row] = self._position, self.here - 2 * len(self._smooth) - _ORDINARY_GAIN
        weights, pending = self._rng.normal(size=(count, len(self._smooth))), np.arange(count)
        for _ in range(_RETREATS):
            trials = positions[pending] + weights[pending] @ self._directions[self._smooth]
            is_near = self._height(trials) > floors[pending]
            positions[pending[is_near]] = trials[is_near]
            pending = pending[~is_near]
            if not len(pending):
                break
            # Fewer directions, the other way and less far: some bound was in the way.
            is_kept = self._rng.random(weights.shape) < max(0.5, 1 / max(1, len(self._smooth)))
            weights *= -self._rng.uniform(0.2, 0.8, weights.shape) * is_kept
        return self._coordinates.values(positions)
