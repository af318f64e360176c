"""The table of estimates, against PyMC's densities."""

from collections.abc import Sequence

import numpy as np

from analytic.inputs import EPSILON, Array
from analytic.models.belief import Estimate
from compare.checks.identity import FLOOR
from compare.checks.numbers import Gap, allowance
from compare.running.routes.margins import LEVEL, Margins
from mcmc import standard

ESTIMATES_METHOD = (
    "The weights' mean and covariance must be those of the density that the identity proved. Each mean, sd and "
    "interval in the table of estimates is then held against PyMC's own normal, t or inverse gamma."
)
_STEPS = np.linspace(-6, 6, 2001)
"""Evenly spaced values whose sinh, in sds of the log variance, is where its density is summed: ±200 sds."""
_LEAST_DECAY = 0.2
"""A moment whose integrand falls off more slowly than this, on the log scale, is beyond that range."""
_HUGE = 1e300
"""A vague posterior's quantile can lie beyond this, where no float holds it."""


def weight_gaps(estimates: Sequence[Estimate], reference: Margins) -> list[Gap]:
    """The weights' rows of the table."""
    mean, sd, lower, upper = np.array([estimate[1:] for estimate in estimates]).T
    if reference.df <= 1:  # Such a t has a centre but no mean, and the table says so.
        mean = np.where(np.isnan(mean), reference.mean, mean)
    return reference.summary_gaps(mean, sd, lower, upper, lambda index: estimates[index].name)


def noise_sd_gaps(estimate: Estimate, shape: float, unit: float) -> list[Gap]:
    """The row for σ, where σ²/unit² is inverse gamma with ``shape`` for its shape and its scale."""
    log_variance = np.sinh(_STEPS) / np.sqrt(max(shape, 1.0))
    log_mass = standard.inverse_gamma_logpdf(np.exp(log_variance), shape) + log_variance + np.log(np.cosh(_STEPS))
    mass = np.exp(log_mass - log_mass.max())
    values = unit * np.exp(log_variance / 2)
    mean = np.average(values, weights=mass)
    sd = np.sqrt(np.average((values - mean) ** 2, weights=mass))
    ends: Array = (np.array([estimate.lower, estimate.upper]) / unit) ** 2
    levels = np.array([(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    levels[levels > standard.inverse_gamma_cdf(np.array([_HUGE]), shape)] = np.nan
    allowed = allowance(EPSILON * shape * np.log1p(shape))  # The log density is a difference of terms of this size.

    def label(_: int) -> str:
        return estimate.name

    return [
        Gap("mean", label, estimate.mean, _if_summable(mean, shape - 0.5), allowed, min(mean, sd)),
        Gap("sd", label, estimate.sd, _if_summable(sd, shape - 1), allowed, sd),
        Gap("mass below a 95% limit", label, standard.inverse_gamma_cdf(ends, shape), levels, FLOOR),
    ]


def _if_summable(moment: float, decay: float) -> float:
    """A moment whose integrand falls off at the rate ``decay``: infinite if it diverges, NaN if it is too slow."""
    if decay <= 0:
        return np.inf
    return moment if decay >= _LEAST_DECAY else np.nan
