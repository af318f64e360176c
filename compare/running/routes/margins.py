"""Each entry's own distribution by an independent route, and a claim's methods held against PyMC's."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from analytic import Distribution, Gaussian, StudentT
from analytic.inputs import EPSILON, Array
from compare.checks.identity import BLIND
from compare.checks.moments import LEAST_VARIANCE, Moments, degrees_of_freedom
from compare.checks.numbers import Gap, Label, allowance
from mcmc import standard

LEVEL = 0.95
"""The mass of the intervals that a report shows."""
DRAWS = 40_000
"""Draws of a claim's own ``sample``. They resolve a shift of 0.05 sd, or 4% in an sd."""
STANDARD_ERRORS = 7
"""How far a count of draws may stray. Chance takes one that far less than once in 10¹⁰."""
_CUTS = np.array([-1.5, -0.7, 0.0, 0.7, 1.5])
_MIXED_DIRECTIONS = 10
_DENSITY_POINTS = 12
_LOG_FURTHEST_T = math.log(1e4)
"""Further out, PyMC's distribution function of a t has lost the digits that a quantile needs."""


@dataclass(frozen=True)
class Margins:
    """Each entry's own Gaussian or t, with the rounding error of its numbers.

    Parameters
    ----------
    mean, variance
        The centre and the square of the scale.
    mean_rounding, variance_rounding
        The error that rounding may have left in those.
    df
        The degrees of freedom.
    """

    mean: Array
    variance: Array
    mean_rounding: Array
    variance_rounding: Array
    df: float = np.inf

    @classmethod
    def of(cls, moments: Moments) -> Self:
        """The margins of a joint distribution."""
        mean_rounding = np.broadcast_to(moments.mean_rounding, moments.mean.shape)
        matrix_rounding = np.broadcast_to(moments.matrix_rounding, moments.matrix.shape)
        return cls(moments.mean, moments.matrix.diagonal(), mean_rounding, matrix_rounding.diagonal(), moments.df)

    def __getitem__(self, index: slice | NDArray[np.intp]) -> Self:
        mean_rounding, variance_rounding = self.mean_rounding[index], self.variance_rounding[index]
        return type(self)(self.mean[index], self.variance[index], mean_rounding, variance_rounding, self.df)

    def overwritten(self, index: NDArray[np.intp], other: "Margins") -> Self:
        """These, with the other's at ``index``."""
        result = self[np.arange(len(self.mean))]
        result.mean[index], result.variance[index] = other.mean, other.variance
        result.mean_rounding[index], result.variance_rounding[index] = other.mean_rounding, other.variance_rounding
        return result

    def plus_noise(self, variance: Array | float) -> Self:
        """The same with independent noise added to each entry."""
        return replace(self, variance=self.variance + variance)

    @property
    def scale(self) -> Array:
        return np.asarray(np.sqrt(np.maximum(self.variance, 0.0)))

    @property
    def unit(self) -> Array:
        """The scale, kept above zero so that gaps can be measured in it."""
        return np.asarray(np.sqrt(np.maximum(self.variance, LEAST_VARIANCE)))

    @property
    def has_density(self) -> NDArray[np.bool_]:
        """Where rounding is below the scale. Elsewhere it can move a log density by any amount."""
        return np.asarray((self.variance > LEAST_VARIANCE) & (self.allowed() < 1))

    def allowed(self, distance: Array | float = 0.0) -> Array:
        """The gap that passes, in units of the scale, for a value ``distance`` scales from the mean."""
        of_mean = (self.mean_rounding + EPSILON * np.abs(self.mean)) / self.unit
        return allowance(of_mean + (1 + np.abs(distance)) * self.variance_rounding / self.unit**2)

    def summary_gaps(self, mean: Array, sd: Array, lower: Array, upper: Array, label: Label) -> list[Gap]:
        """A claimed mean, sd and central interval, as a table shows them."""
        unit, quantile = self.unit, _upper_quantile(self.df)
        half_width, at_ends = quantile * self.scale, self.allowed(quantile)
        inflation = math.sqrt(1 / (1 - 2 / self.df)) if self.df > 2 else 1.0
        expected_sd = inflation * self.scale if self.df > 2 else np.where(self.variance > 0, np.inf, np.nan)
        return [
            Gap("mean", label, mean, self.mean, self.allowed(), unit),
            Gap("sd", label, sd, expected_sd, self.allowed(), inflation * unit),
            Gap("lower 95% limit", label, lower, self.mean - half_width, at_ends, quantile * unit),
            Gap("upper 95% limit", label, upper, self.mean + half_width, at_ends, quantile * unit),
        ]

    def interval_gaps(self, claimed: Distribution, label: Label) -> list[Gap]:
        """A claim's mean, sd and central interval."""
        return self.summary_gaps(claimed.mean, claimed.sd, *claimed.interval(LEVEL), label)

    def density_gaps(self, claimed: Distribution, label: Label) -> list[Gap]:
        """A claim's quantiles, and its marginal density and distribution functions from one tail to the other."""
        distance = np.linspace(-3, 3, _DENSITY_POINTS)[:, None] * np.ones(len(self.mean))
        values = self.mean + distance * self.scale
        allowed = (1 + np.abs(distance)) * self.allowed(distance)
        varies = np.where(self.has_density, 1.0, np.nan)
        with np.errstate(all="ignore"):
            log_density, cdf = claimed.marginal_logpdf(values), claimed.marginal_cdf(values)
        levels = standard.standard_cdf(_CUTS, self.df)
        quantiles = np.array([claimed.quantile(level) for level in levels])

        def entry(index: int) -> str:
            return label(index % len(self.mean))

        expected_density = standard.standard_logpdf(distance, self.df) - np.log(self.unit)
        allowed_at_cuts, scales = self.allowed(_CUTS[:, None]), np.tile(self.unit, len(_CUTS))
        return [
            Gap("quantile", entry, quantiles, self.mean + _CUTS[:, None] * self.scale, allowed_at_cuts, scales),
            Gap("log density", entry, log_density, varies * expected_density, allowed),
            Gap("distribution function", entry, cdf, varies * standard.standard_cdf(distance, self.df), allowed),
        ]


@cache
def _upper_quantile(df: float) -> float:
    """Where PyMC's distribution function of the standard t reaches the upper end of the interval, or NaN."""

    def shortfall(log_value: float) -> float:
        return float(standard.standard_cdf(np.exp([log_value]), df)[0]) - (1 + LEVEL) / 2

    if shortfall(_LOG_FURTHEST_T) < 0:
        return math.nan
    return float(np.exp(optimize.brentq(shortfall, 0.0, _LOG_FURTHEST_T, xtol=1e-12)))


def count_gap(label: Label, shares: Array, expected: Array) -> Gap:
    """The shares of ``DRAWS`` independent draws that fell below some cuts, against their probabilities."""
    standard_error = np.sqrt(expected * (1 - expected) / DRAWS) + 1 / DRAWS
    quantity = "share of draws below a quantile"
    return Gap(quantity, label, shares, expected, STANDARD_ERRORS * standard_error, is_sampled=True)


def sample_gap(claimed: Distribution, reference: Moments, label: Label, rng: np.random.Generator) -> Gap:
    """A claim's own draws, entry by entry and along directions that mix the entries."""
    margins = Margins.of(reference)
    size = len(margins.mean)
    directions = np.vstack([np.eye(size), rng.standard_normal((_MIXED_DIRECTIONS, size))]) / margins.unit
    variance = np.einsum("ij,ij->i", directions @ reference.matrix, directions)
    rounding = np.abs(directions) @ (margins.unit * margins.allowed())
    is_clear = rounding < BLIND * np.sqrt(variance.clip(0)) / 10
    projected = (claimed.sample(DRAWS, rng) - margins.mean) @ directions[is_clear].T / np.sqrt(variance[is_clear])
    shares = np.array([np.mean(projected < cut, axis=0) for cut in _CUTS])
    expected = standard.standard_cdf(_CUTS, reference.df)[:, None] * np.ones_like(shares)

    def entry(index: int) -> str:
        direction = int(np.flatnonzero(is_clear)[index % is_clear.sum()])
        return label(direction) if direction < size else "a sum of the entries"

    return count_gap(entry, shares, expected)


def joint_density_gap(claimed: Gaussian | StudentT, factor: Array, name: str, rng: np.random.Generator) -> Gap:
    """A claim's joint log density, against PyMC's for its mean and a square ``factor`` of its matrix."""
    white = rng.standard_normal((_DENSITY_POINTS, len(factor)))
    points = claimed.mean + white @ factor.T
    expected = standard.spherical_logpdf(white, degrees_of_freedom(claimed)) - np.linalg.slogdet(factor)[1]
    # Moving the points by their rounding error shows what that does to the density.
    nudge = 2 * EPSILON * (np.abs(claimed.mean) + np.abs(white) @ np.abs(factor.T)) * rng.choice([-1, 1], white.shape)
    found = claimed.logpdf(points)
    rounding = np.abs(claimed.logpdf(points + nudge) - found).max()
    return Gap("joint log density", lambda _: name, found, expected, allowance(np.nan_to_num(rounding)))
