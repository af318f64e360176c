"""Finding the top of a log density along a line, at any distance and of any width."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from analytic.inputs import Array

_DROP = 1.0  # In nats: a Gaussian falls so far at 1.4 sds.
_FIRST_STEPS = np.array([-2.2, -1.6, -0.8, 0.8, 1.6, 2.2])
_WHOLE_STEPS = np.array([-3.0, -2.0, -1.0, 1.0, 2.0, 3.0])
_OUTWARDS = 8.0 ** np.arange(1, 7)
_INWARDS = np.array([-1e-2, -1e-4, 1e-4, 1e-2])
_FARTHEST = 1e60
_MAX_ROUNDS = 40


class Top(NamedTuple):
    """The stretch of a line on which the log density is near its greatest."""

    steps: Array
    """Positions on it."""
    heights: Array
    half_width: float
    """About one sd. It is infinite if the density never falls, and 0 if its width is below rounding."""


def find_top(height: Callable[[Array], Array], here: float, is_whole: bool, rng: np.random.Generator) -> Top:
    """Search a line, in batches of points, by reaching outwards and then closing in.

    Parameters
    ----------
    height
        The log density at some steps along the line; −inf where there is none.
    here
        The log density at step 0.
    is_whole
        Whether steps must be whole numbers.
    rng
        It shifts the steps, so that none falls exactly on a bound.
    """
    steps, heights = np.zeros(1), np.array([here])
    new = _WHOLE_STEPS if is_whole else _FIRST_STEPS + rng.uniform(-0.3, 0.3, len(_FIRST_STEPS))
    for _ in range(_MAX_ROUNDS):
        steps, heights = np.r_[steps, new], np.r_[heights, height(new)]
        order = np.argsort(steps)
        steps, heights = steps[order], heights[order]
        # At great depths, rounding alone makes steps of many nats.
        near = np.flatnonzero(heights >= heights.max() - max(_DROP, 1e-13 * abs(heights.max())))
        best = int(heights.argmax())
        run = next(part for part in np.split(near, np.flatnonzero(np.diff(near) > 1) + 1) if best in part)
        open_ends = [end for end in (0, len(steps) - 1) if end in run]
        if open_ends:
            if np.abs(steps[open_ends]).max() > _FARTHEST:
                return Top(np.zeros(1), np.array([here]), np.inf)
            new = np.outer(steps[open_ends], _OUTWARDS).ravel()
            continue
        low, high, covered = steps[run[0] - 1], steps[run[-1] + 1], np.ptp(steps[run])
        if covered >= (high - low) / 4:
            return Top(steps[run], heights[run], (covered + high - low) / 6)
        grid = low + (high - low) * (np.arange(6) + rng.uniform(0.2, 0.8)) / 6
        new = np.r_[grid, steps[best] + (high - low) * _INWARDS, _around_vertex(steps, heights, best)]
        new = np.setdiff1d(new.round() if is_whole else new, steps)
        if not len(new):
            break
    return Top(steps[[heights.argmax()]], heights[[heights.argmax()]], float(is_whole))


def _around_vertex(steps: Array, heights: Array, best: int) -> Array:
    """The top of the parabola through the best point and its neighbours, and points one and two sds from it."""
    (a, b, c), (at_a, at_b, at_c) = steps[best - 1 : best + 2], heights[best - 1 : best + 2]
    with np.errstate(all="ignore"):
        rise, fall = (at_b - at_a) / (b - a), (at_c - at_b) / (c - b)
        curvature = 2 * (rise - fall) / (c - a)
        found = (a + b) / 2 + rise / curvature + np.array([-2.0, -1.0, 0.0, 1.0, 2.0]) / np.sqrt(curvature)
    return np.asarray(found[(a < found) & (found < c)])
