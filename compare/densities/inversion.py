"""Solving f(x) = y for many y at once, by damped Newton steps."""

from collections.abc import Callable

import numpy as np

from analytic.inputs import EPSILON, Array
from compare.claims.laws import Mask
from compare.densities.values import Indices

_STEPS, _HALVINGS = 40, 30
_DIFFERENCE = 1e-6  # The relative step of the differences that steer the method. The answer does not depend on it.
_ROUNDING = 1e3 * EPSILON


def invert(function: Callable[[Array, Indices], Array], wanted: Array, start: Array) -> Array:
    """For each row of ``wanted``, an argument that gives it to within rounding, or NaN.

    Parameters
    ----------
    function
        From a batch of arguments, and the row of ``wanted`` that each is for, to a batch of values of the same size.
    wanted
        A row for each problem.
    start
        The first guess for all of them.
    """
    position = np.tile(start, (len(wanted), 1))
    is_found = np.zeros(len(wanted), dtype=bool)
    with np.errstate(all="ignore"):
        # Differences suit a map that is nearly linear, and ratios one that crosses many orders of magnitude.
        for by_ratio in (False, True):

            def miss(at: Array, rows: Indices, by_ratio: bool = by_ratio) -> Array:
                return np.log(function(at, rows) / wanted[rows]) if by_ratio else function(at, rows) - wanted[rows]

            rows = np.flatnonzero(~is_found & np.isfinite(wanted).all(axis=1))
            magnitudes = np.ones_like(wanted) if by_ratio else np.abs(wanted)
            for _ in range(_STEPS):
                if len(rows):
                    rows = _step(miss, position, rows, magnitudes, is_found)
    return np.where(is_found[:, None], position, np.nan)


def _step(
    miss: Callable[[Array, Indices], Array], position: Array, rows: Indices, magnitudes: Array, is_found: Mask
) -> Indices:
    """Move these rows of ``position``, and mark those that have arrived. Returns the rows that still gain."""
    here, size = position[rows], position.shape[1]
    gaps, units = miss(here, rows), np.maximum(np.abs(here), 1.0)
    moved = here[:, None] + _DIFFERENCE * units[:, :, None] * np.eye(size)
    changes = miss(moved.reshape(-1, size), rows.repeat(size)).reshape(-1, size, size) - gaps[:, None]
    slopes = np.nan_to_num(changes / (_DIFFERENCE * units[:, :, None]), posinf=0, neginf=0).mT
    rounding = _ROUNDING * (magnitudes[rows] + np.matvec(np.abs(slopes), np.abs(here)))
    is_solvable = np.isfinite(np.linalg.slogdet(slopes)[1]) & np.isfinite(gaps).all(axis=1)
    is_found[rows] = (np.abs(gaps) <= rounding).all(axis=1) & is_solvable
    rows, inverses = rows[is_solvable], np.linalg.inv(slopes[is_solvable])
    steps = np.matvec(inverses, gaps[is_solvable])
    position[rows[is_found[rows]]] -= steps[is_found[rows]]
    pending, has_gained = np.flatnonzero(~is_found[rows]), np.zeros(len(rows), dtype=bool)
    for halving in range(_HALVINGS):
        if not len(pending):
            break
        trials = position[rows[pending]] - steps[pending] / 2**halving
        # The miss is measured by the step that would remain, so that units do not matter.
        remaining = np.matvec(inverses[pending], miss(trials, rows[pending]))
        is_nearer = np.abs(remaining).max(axis=1) < np.abs(steps[pending]).max(axis=1)
        position[rows[pending[is_nearer]]] = trials[is_nearer]
        has_gained[pending[is_nearer]] = True
        pending = pending[~is_nearer]
    return np.asarray(rows[has_gained])
