"""The pairs for normal observations: regressions on a constant."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analytic import bases
from analytic.inputs import SciPyDistribution, finite, positive
from analytic.models.belief import ParameterDistribution
from analytic.models.linear import LinearModel
from analytic.models.unknown_noise import UnknownNoiseModel
from analytic.pairs.base import Pair, scipy_stats, vector

_CONSTANT = bases.Polynomial(degree=0)


@dataclass(frozen=True, kw_only=True, eq=False)
class NormalNormal(Pair):
    """μ ~ N(m, s²), and each observation is N(μ, σ²): a regression on a constant.

    Parameters
    ----------
    mean
        m.
    sd
        s.
    noise_sd
        σ.

    Examples
    --------
    >>> from analytic import pairs
    >>> round(pairs.NormalNormal(mean=0, sd=1, noise_sd=1).condition([2, 4, 6]).mean, 6)
    3.0
    """

    formula = "\n".join(
        [
            r"\mu \sim \mathcal{N}(m, s^2), \quad y_i \sim \mathcal{N}(\mu, \sigma^2)",
            r"s_N^{-2} = s^{-2} + N/\sigma^2, \quad m_N = s_N^2 \left(m/s^2 + \sum y_i/\sigma^2\right)",
        ]
    )
    mean: float
    sd: float
    noise_sd: float

    def __post_init__(self) -> None:
        self._settle("mean", finite)
        self._settle("sd", positive)
        self._settle("noise_sd", positive)

    @property
    def known_noise_sd(self) -> float:
        return self.noise_sd

    @property
    def _regression(self) -> LinearModel:
        return LinearModel(basis=_CONSTANT, prior_mean=self.mean, prior_sd=self.sd, noise_sd=self.noise_sd)

    def condition(self, y: ArrayLike) -> Self:
        level = self._regression.condition(vector(y), y).weights
        return self.replace(mean=level.mean[0], sd=level.sd[0])

    def log_evidence(self, y: ArrayLike) -> float:
        return self._regression.log_evidence(vector(y), y)

    @property
    def parameters(self) -> dict[str, ParameterDistribution]:
        return {"mu": scipy_stats().norm(self.mean, self.sd)}

    def predictive(self) -> SciPyDistribution:
        return scipy_stats().norm(self.mean, np.hypot(self.sd, self.noise_sd))


@dataclass(frozen=True, kw_only=True, eq=False)
class NormalInverseGamma(Pair):
    """σ² ~ InvGamma(a, b) and μ given σ² ~ N(m, σ²/κ), and each observation is N(μ, σ²).

    Parameters
    ----------
    mean
        m.
    count
        κ, the number of observations that the prior on μ is worth.
    shape
        a.
    scale
        b.

    Examples
    --------
    >>> from analytic import pairs
    >>> posterior = pairs.NormalInverseGamma(mean=0, count=1, shape=2, scale=1).condition([2, 4, 6])
    >>> posterior.shape, round(posterior.scale, 6)
    (3.5, 11.0)
    """

    formula = "\n".join(
        [
            r"\sigma^2 \sim \text{InvGamma}(a, b), \quad \mu \sim \mathcal{N}(m, \sigma^2/\kappa),"
            r"\quad y_i \sim \mathcal{N}(\mu, \sigma^2)",
            r"\kappa_N = \kappa + N, \quad m_N = \frac{\kappa m + \sum y_i}{\kappa_N}, \quad a_N = a + \frac{N}{2},"
            r"\quad b_N = b + \frac{\sum (y_i - m_N)^2 + \kappa (m_N - m)^2}{2}",
        ]
    )
    mean: float
    count: float
    shape: float
    scale: float

    def __post_init__(self) -> None:
        self._settle("mean", finite)
        for name in ("count", "shape", "scale"):
            self._settle(name, positive)

    @property
    def _regression(self) -> UnknownNoiseModel:
        return UnknownNoiseModel(
            basis=_CONSTANT,
            prior_mean=self.mean,
            prior_sd=self.count**-0.5,
            shape=self.shape,
            scale=self.scale,
        )

    def condition(self, y: ArrayLike) -> Self:
        after = self._regression.condition(vector(y), y)
        return self.replace(
            mean=after.weights.mean[0], count=self.count + np.size(y), shape=after.shape, scale=after.scale
        )

    def log_evidence(self, y: ArrayLike) -> float:
        return self._regression.log_evidence(vector(y), y)

    @property
    def parameters(self) -> dict[str, ParameterDistribution]:
        return {
            "variance": self._regression.noise_variance,
            "mu": lambda variance: scipy_stats().norm(self.mean, np.sqrt(variance / self.count)),
        }

    @property
    def marginals(self) -> dict[str, ParameterDistribution]:
        scale = np.sqrt(self.scale / self.shape / self.count)
        return {"variance": self._regression.noise_variance, "mu": scipy_stats().t(2 * self.shape, self.mean, scale)}

    def predictive(self) -> SciPyDistribution:
        new = self._regression.predictive([0.0])
        return scipy_stats().t(new.df, self.mean, np.sqrt(new.scale[0, 0]))
