"""The classic conjugate pairs, each a prior with the likelihood that keeps it in its family."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analytic import bases
from analytic.inputs import Array, InputError, finite, positive, targets, whole
from analytic.models.belief import Belief
from analytic.models.linear import LinearModel
from analytic.models.unknown_noise import UnknownNoiseModel


class Pair(Belief, ABC):
    """A belief about the parameters of independent observations. A posterior is a pair too."""

    kind = "pair"

    @abstractmethod
    def condition(self, y: ArrayLike) -> Self:
        """The pair that results from seeing ``y``."""

    @abstractmethod
    def log_evidence(self, y: ArrayLike) -> float:
        """log p(y)."""

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """SciPy distributions of the parameters by name, the later ones given the earlier."""

    @abstractmethod
    def predictive(self) -> Any:
        """The SciPy distribution of one new observation."""


@dataclass(frozen=True, kw_only=True, eq=False)
class BetaBinomial(Pair):
    """p ~ Beta(alpha, beta). Each observation counts the successes in ``trials``."""

    formula = "\n".join(
        [
            r"p \sim \text{Beta}(\alpha, \beta), \quad y_i \sim \text{Binomial}(n, p)",
            r"p \mid y \sim \text{Beta}\left(\alpha + \sum y_i,\ \beta + \sum (n - y_i)\right)",
        ]
    )
    alpha: float
    beta: float
    trials: int = 1

    def __post_init__(self) -> None:
        self._settle("alpha", positive)
        self._settle("beta", positive)
        whole(self.trials, "trials", 1)

    def condition(self, y: ArrayLike) -> Self:
        successes = _counts(_vector(y))
        if (successes > self.trials).any():
            raise InputError(f"y has {successes.max():g} successes, but trials is {self.trials}.")
        return self.replace(alpha=self.alpha + successes.sum(), beta=self.beta + (self.trials - successes).sum())

    def log_evidence(self, y: ArrayLike) -> float:
        after, successes = self.condition(y), _vector(y)
        orderings = _log_orderings(np.column_stack([successes, self.trials - successes]))
        return float(orderings + special.betaln(after.alpha, after.beta) - special.betaln(self.alpha, self.beta))

    @property
    def parameters(self) -> dict[str, Any]:
        return {"p": _stats().beta(self.alpha, self.beta)}

    def predictive(self) -> Any:
        return _stats().betabinom(self.trials, self.alpha, self.beta)


@dataclass(frozen=True, kw_only=True, eq=False)
class GammaPoisson(Pair):
    """λ ~ Gamma(shape, rate). Each observation is a Poisson count with mean λ, which is called "rate"."""

    formula = "\n".join(
        [
            r"\lambda \sim \text{Gamma}(a, b), \quad y_i \sim \text{Poisson}(\lambda)",
            r"\lambda \mid y \sim \text{Gamma}\left(a + \sum y_i,\ b + N\right)",
        ]
    )
    shape: float
    rate: float

    def __post_init__(self) -> None:
        self._settle("shape", positive)
        self._settle("rate", positive)

    def condition(self, y: ArrayLike) -> Self:
        counts = _counts(_vector(y))
        return self.replace(shape=self.shape + counts.sum(), rate=self.rate + len(counts))

    def log_evidence(self, y: ArrayLike) -> float:
        before, after = (special.gammaln(g.shape) - g.shape * np.log(g.rate) for g in (self, self.condition(y)))
        return float(after - before - special.gammaln(_vector(y) + 1).sum())

    @property
    def parameters(self) -> dict[str, Any]:
        return {"rate": _stats().gamma(self.shape, scale=1 / self.rate)}

    def predictive(self) -> Any:
        return _stats().nbinom(self.shape, self.rate / (self.rate + 1))


@dataclass(frozen=True, kw_only=True, eq=False)
class NormalNormal(Pair):
    """μ ~ N(mean, sd²). Each observation is N(μ, noise_sd²): a regression on a constant."""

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
        level = self._regression.condition(_vector(y), y).weights
        return self.replace(mean=level.mean[0], sd=level.sd[0])

    def log_evidence(self, y: ArrayLike) -> float:
        return self._regression.log_evidence(_vector(y), y)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"mu": _stats().norm(self.mean, self.sd)}

    def predictive(self) -> Any:
        return _stats().norm(self.mean, np.hypot(self.sd, self.noise_sd))


@dataclass(frozen=True, kw_only=True, eq=False)
class NormalInverseGamma(Pair):
    """σ² ~ InvGamma(shape, scale) and μ ~ N(mean, σ²/count). Each observation is N(μ, σ²)."""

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
        after = self._regression.condition(_vector(y), y)
        return self.replace(
            mean=after.weights.mean[0], count=self.count + np.size(y), shape=after.shape, scale=after.scale
        )

    def log_evidence(self, y: ArrayLike) -> float:
        return self._regression.log_evidence(_vector(y), y)

    @property
    def parameters(self) -> dict[str, Any]:
        return {
            "variance": self._regression.noise_variance,
            "mu": lambda variance: _stats().norm(self.mean, np.sqrt(variance / self.count)),
        }

    @property
    def marginals(self) -> dict[str, Any]:
        scale = np.sqrt(self.scale / self.shape / self.count)
        return {"variance": self._regression.noise_variance, "mu": _stats().t(2 * self.shape, self.mean, scale)}

    def predictive(self) -> Any:
        new = self._regression.predictive([0.0])
        return _stats().t(new.df, self.mean, np.sqrt(new.scale[0, 0]))


@dataclass(frozen=True, kw_only=True, eq=False)
class DirichletMultinomial(Pair):
    """p ~ Dirichlet(concentration). Each observation is a row with a count for every category."""

    formula = "\n".join(
        [
            r"p \sim \text{Dirichlet}(\alpha), \quad y_i \sim \text{Multinomial}(n_i, p)",
            r"p \mid y \sim \text{Dirichlet}\left(\alpha + \sum y_i\right)",
        ]
    )
    concentration: ArrayLike

    def __post_init__(self) -> None:
        self._settle("concentration", positive, max_ndim=1)
        if np.size(self.concentration) < 2:
            raise InputError("concentration needs an entry for each of two or more categories.")

    def _rows(self, y: ArrayLike) -> Array:
        counts = np.atleast_2d(_counts(finite(y, "y")))
        if counts.shape[1:] != np.shape(self.concentration):
            raise InputError(f"y has shape {np.shape(y)}, but needs {np.size(self.concentration)} counts a row.")
        return counts

    def condition(self, y: ArrayLike) -> Self:
        return self.replace(concentration=np.asarray(self.concentration) + self._rows(y).sum(axis=0))

    def log_evidence(self, y: ArrayLike) -> float:
        before, after = (
            special.gammaln(d.concentration).sum() - special.gammaln(np.asarray(d.concentration).sum())
            for d in (self, self.condition(y))
        )
        return float(_log_orderings(self._rows(y)) + after - before)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"p": _stats().dirichlet(self.concentration)}

    def predictive(self, trials: int = 1) -> Any:
        return _stats().dirichlet_multinomial(self.concentration, whole(trials, "trials", 1))


_CONSTANT = bases.Polynomial(degree=0)


def _stats() -> Any:
    """``scipy.stats``, imported late because it takes longer than the rest of this package."""
    from scipy import stats

    return stats


def _vector(y: ArrayLike) -> Array:
    return targets(y, np.size(y))


def _counts(values: Array) -> Array:
    bad = values[(values < 0) | (values != np.round(values))]
    if bad.size:
        raise InputError(f"y must hold counts, but has {bad[0]:g}.")
    return values


def _log_orderings(counts: Array) -> float:
    return float(special.gammaln(counts.sum(axis=1) + 1).sum() - special.gammaln(counts + 1).sum())
