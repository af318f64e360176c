"""Regressing a log density on sufficient statistics, to within its measured rounding."""

from typing import NamedTuple

import numpy as np

from analytic.inputs import EPSILON, Array
from compare.claims.laws import Mask
from compare.derivation.slices import Height, NotDerived, Reason

MARGIN = 20.0
"""How many times its measured rounding a residual may be."""
_FLOOR = 1e-8  # In nats. No smaller residual counts against a family.
_BLIND = 1e-2  # In nats. Where rounding could leave this much at the peak, a fit shows nothing.
_NOISE_STEPS = 1e-4 * np.sqrt([0, 1, 3, 7, 13, 19, 29, 41, 53])  # Irregular, so that roundings do not repeat.


def measured_noise(height: Height, point: Array, direction: Array) -> float:
    """The rounding error of a function: what a cubic leaves of it over a short stretch of a line."""
    heights = height(point + np.outer(_NOISE_STEPS, direction))
    if not np.isfinite(heights).all():
        return 0.0
    changes, steps = heights - heights[0], _NOISE_STEPS / _NOISE_STEPS[-1]
    return float(np.abs(changes - np.polyval(np.polyfit(steps, changes, 3), steps)).max())


def require_resolved(noise: float) -> None:
    """Raise ``NotDerived`` if this much rounding at the peak could hide a wrong family."""
    if not MARGIN * noise < _BLIND:
        raise NotDerived(Reason.ROUNDING)


class Rounding(NamedTuple):
    """How far rounding can move a log density, at any depth below a point near its peak."""

    at_peak: float
    per_nat: float

    @classmethod
    def measure(cls, height: Height, near: Array, step: Array, far: Array, precision: float) -> "Rounding":
        """From a point ``near`` the peak, a ``step`` of about one sd, and a point ``far`` down."""
        top, bottom = height(np.array([near, far]))
        at_peak = max(measured_noise(height, near, step), precision * abs(top))
        depth = abs(top - bottom)
        per_nat = measured_noise(height, far, (near - far) / 10) / depth if 1e3 < depth < np.inf else 0.0
        return cls(at_peak, max(per_nat, 10 * precision))

    def allowed(self, depth: Array | float) -> Array:
        """An error in a residual r changes r²/2 in proportion to the root of the depth."""
        depth = np.abs(depth)
        return np.asarray(_FLOOR + MARGIN * (self.at_peak * np.sqrt(1 + depth) + self.per_nat * depth))


class Regression(NamedTuple):
    """Results with a first axis over separate problems."""

    natural: Array
    """The coefficient of each statistic."""
    uncertainty: Array
    """How far the allowed errors could move each."""
    fits: Mask
    """Whether every residual is within what is allowed."""


def regress(statistics: Array, heights: Array, allowed: Array) -> Regression:
    """Weighted least squares of ``heights`` on a constant and ``statistics``.

    The axes are (problem, point) and, for the statistics, a third. A point with a NaN height is left out.
    """
    design = np.concatenate([np.ones((*heights.shape, 1)), statistics], axis=2)
    is_used = ~np.isnan(heights)
    is_posed = (np.isfinite(design).all(axis=2) & np.isfinite(heights) | ~is_used).all(axis=1)
    is_posed &= is_used.sum(axis=1) > design.shape[2] + 1
    is_used &= is_posed[:, None]
    design = np.where(is_used[:, :, None], design / allowed[:, :, None], 0.0)
    target = np.where(is_used, heights / allowed, 0.0)[:, :, None]

    lengths = np.maximum(np.linalg.norm(design, axis=1, keepdims=True), np.finfo(np.float64).tiny)
    design = design / lengths
    orthogonal, upper = np.linalg.qr(design)
    is_dependent = np.abs(np.diagonal(upper, axis1=1, axis2=2)) < EPSILON**2
    inverse = np.linalg.inv(upper + is_dependent[:, None, :] * np.eye(design.shape[2]))
    solution = inverse @ (orthogonal.mT @ target)
    solution += inverse @ (orthogonal.mT @ (target - design @ solution))

    # Terms that cancel carry rounding of their own, but that must not excuse a wild fit.
    cancellation = np.minimum(8 * EPSILON * np.abs(design) @ np.abs(solution), 100.0)
    fits = (np.abs(target - design @ solution) <= 1 + cancellation).all(axis=(1, 2))
    natural, uncertainty = solution[:, :, 0] / lengths[:, 0], np.linalg.norm(inverse, axis=2) / lengths[:, 0]
    return Regression(natural[:, 1:], uncertainty[:, 1:], fits & is_posed & ~is_dependent.any(axis=1))
