"""Priors on positive hyperparameters."""

import dataclasses
import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType

import numpy as np
from scipy import special

from analytic.inputs import Array, SciPyDistribution, positive
from analytic.setups import Setup

_FAR_LOGS = np.array([150.0, 300.0])  # Values of log θ that are deep in any tail, and whose squares are still floats.


class Prior(Setup, ABC):
    """A density on θ in (0, ∞), whose parameters are all positive.

    A subclass implements ``_frozen(stats)``, which builds the distribution from the module ``scipy.stats``.

    Examples
    --------
    >>> from analytic import priors
    >>> float(priors.Gamma(shape=2, rate=4).distribution.mean())
    0.5
    """

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            self._settle(field.name, positive)

    @cached_property
    def distribution(self) -> SciPyDistribution:
        """The frozen SciPy distribution."""
        from scipy import stats

        return self._frozen(stats)

    @abstractmethod
    def _frozen(self, stats: ModuleType) -> SciPyDistribution: ...

    def log_density_of_log(self, u: Array) -> Array:
        """The log density of u = log θ. A vague prior has mass where θ itself would overflow or underflow."""
        return np.asarray(self.distribution.logpdf(np.exp(u)) + u)

    @cached_property
    def tail_indices(self) -> tuple[float, float]:
        """The least k for which E[θ⁻ᵏ] diverges, and the least for which E[θᵏ] does."""
        with np.errstate(all="ignore"):
            drops = [-np.diff(self.log_density_of_log(side * _FAR_LOGS)) / np.diff(_FAR_LOGS) for side in (-1, 1)]
        # Rounded, so that an index of exactly one or two is not missed by a hair.
        lower, upper = (round(drop.item(), 12) if np.isfinite(drop) else math.inf for drop in drops)
        return lower, upper


@dataclass(frozen=True, kw_only=True, eq=False)
class Gamma(Prior):
    """p(θ) ∝ θ^(a − 1) exp(−bθ).

    Parameters
    ----------
    shape
        a.
    rate
        b. SciPy's ``scale`` is 1/b.
    """

    formula = r"p(\theta) \propto \theta^{a - 1} e^{-b\theta}"
    shape: float
    rate: float

    def _frozen(self, stats: ModuleType) -> SciPyDistribution:
        return stats.gamma(self.shape, scale=1 / self.rate)

    def log_density_of_log(self, u: Array) -> Array:
        return _log_gamma_density(u + math.log(self.rate), self.shape)


@dataclass(frozen=True, kw_only=True, eq=False)
class InverseGamma(Prior):
    """p(θ) ∝ θ^(−a − 1) exp(−b/θ).

    Parameters
    ----------
    shape
        a.
    scale
        b.
    """

    formula = r"p(\theta) \propto \theta^{-a - 1} e^{-b/\theta}"
    shape: float
    scale: float

    def _frozen(self, stats: ModuleType) -> SciPyDistribution:
        return stats.invgamma(self.shape, scale=self.scale)

    def log_density_of_log(self, u: Array) -> Array:
        return _log_gamma_density(math.log(self.scale) - u, self.shape)


@dataclass(frozen=True, kw_only=True, eq=False)
class HalfNormal(Prior):
    """p(θ) ∝ exp(−θ²/2s²).

    Parameters
    ----------
    scale
        s.
    """

    formula = r"p(\theta) \propto e^{-\theta^2/2s^2}"
    scale: float

    def _frozen(self, stats: ModuleType) -> SciPyDistribution:
        return stats.halfnorm(scale=self.scale)

    def log_density_of_log(self, u: Array) -> Array:
        v = u - math.log(self.scale)
        return math.log(2 / math.pi) / 2 + v - np.exp(2 * v) / 2


@dataclass(frozen=True, kw_only=True, eq=False)
class HalfCauchy(Prior):
    """p(θ) ∝ 1/(1 + θ²/s²). It has no mean.

    Parameters
    ----------
    scale
        s, the median.
    """

    formula = r"p(\theta) \propto (1 + \theta^2/s^2)^{-1}"
    scale: float

    def _frozen(self, stats: ModuleType) -> SciPyDistribution:
        return stats.halfcauchy(scale=self.scale)

    def log_density_of_log(self, u: Array) -> Array:
        v = u - math.log(self.scale)
        return np.asarray(math.log(2 / math.pi) - np.logaddexp(v, -v))


@dataclass(frozen=True, kw_only=True, eq=False)
class LogNormal(Prior):
    """log θ ~ N(log m, s²).

    Parameters
    ----------
    median
        m.
    log_sd
        s.
    """

    formula = r"\log\theta \sim \mathcal{N}(\log m,\ s^2)"
    median: float
    log_sd: float

    def _frozen(self, stats: ModuleType) -> SciPyDistribution:
        return stats.lognorm(self.log_sd, scale=self.median)

    def log_density_of_log(self, u: Array) -> Array:
        z = (u - math.log(self.median)) / self.log_sd
        return -(z**2) / 2 - math.log(self.log_sd * math.sqrt(2 * math.pi))

    @cached_property
    def tail_indices(self) -> tuple[float, float]:
        return math.inf, math.inf


def _log_gamma_density(v: Array, shape: float) -> Array:
    """Of v = log g, where g is a gamma variable of rate one."""
    return np.asarray(shape * v - np.exp(v) - special.gammaln(shape))
