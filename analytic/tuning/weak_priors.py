"""Weak priors on a Gaussian process's hyperparameters, scaled to the rows.

The evidence alone is often highest where the amplitude or the noise is zero, or an input is switched off. A model
that takes such values as known claims a certainty that the rows do not give. These priors rule that out, and their
tails are heavy enough for any clear signal to overrule them.
"""

import math

import numpy as np
from scipy import special

from analytic.inputs import Array
from analytic.tuning.climbing import LogPrior
from analytic.tuning.coordinates import GP, Coordinates

_RISE, _FALL = 2.0, 0.5
"""Powers of the density of a log size. An amplitude's rises up to the noise, the noise's up to y's sd, and both
fall beyond y's size."""
_USUAL_LENGTH = 0.15
"""Of the occupied extent, times the number of inputs. Erring short widens the bands; erring long hides a faint wave."""
_LOG_WIDTH, _SHORT_TAIL, _LONG_TAIL = 1.5, 6.0, 3.5
"""The log of a length, d from the usual one, has density (1 + d²/width²)^(−tail/2): a t on either side."""


def weak_priors(space: Coordinates[GP]) -> LogPrior:
    """The log density of the hyperparameters' logs, up to a constant, with its gradient. Periods have none."""
    is_size, has_centre = space.is_amplitude | space.is_noise, space.is_length | space.is_shape
    # A typical length already grows as the root of the number of inputs.
    centre = math.log(_USUAL_LENGTH * math.sqrt(space.input_count)) * space.is_length
    known_noise = 0.0 if space.is_noise.any() else math.log(space.model.noise_sd / space.target_sd)

    def log_density(point: Array) -> tuple[float, Array]:
        relative = point - space.typical
        noise = known_noise + relative @ space.is_noise
        shortfall, shortfall_slope = _excess(noise * space.is_amplitude - relative)
        surplus, surplus_slope = _excess(relative)
        slope = is_size * (_RISE * shortfall_slope - _FALL * surplus_slope)
        slope -= space.is_noise * _RISE * (shortfall_slope @ space.is_amplitude)
        # Where the inputs have gaps, every length from the occupied extent's to the whole extent's is as likely.
        distance = has_centre * (relative - relative.clip(centre, centre + space.gaps))
        tail, spread = np.where(distance > 0, _LONG_TAIL, _SHORT_TAIL), _LOG_WIDTH**2 + distance**2
        penalty = is_size @ (_RISE * shortfall + _FALL * surplus) + tail @ np.log(spread / _LOG_WIDTH**2) / 2
        return float(-penalty), slope - tail * distance / spread

    return log_density


def _excess(log_ratio: Array) -> tuple[Array, Array]:
    """log √(1 + ratio²), which is a smooth max(log ratio, 0), and its derivative."""
    return np.logaddexp(0, 2 * log_ratio) / 2, special.expit(2 * log_ratio)
