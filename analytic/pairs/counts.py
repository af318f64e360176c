"""The pairs for counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analytic.inputs import Array, InputError, SciPyDistribution, finite, positive, whole
from analytic.models.belief import ParameterDistribution
from analytic.pairs.base import Pair, scipy_stats, vector


@dataclass(frozen=True, kw_only=True, eq=False)
class BetaBinomial(Pair):
    """p ~ Beta(α, β), and each observation is Binomial(n, p).

    Parameters
    ----------
    alpha
        α.
    beta
        β.
    trials
        n.

    Examples
    --------
    >>> from analytic import pairs
    >>> pairs.BetaBinomial(alpha=2, beta=3, trials=10).condition([4, 1])
    BetaBinomial(alpha=7.0, beta=18.0, trials=10)
    """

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
        successes = _counts(vector(y))
        if (successes > self.trials).any():
            raise InputError(f"y has {successes.max():g} successes, but trials is {self.trials}.")
        return self.replace(alpha=self.alpha + successes.sum(), beta=self.beta + (self.trials - successes).sum())

    def log_evidence(self, y: ArrayLike) -> float:
        after, successes = self.condition(y), vector(y)
        orderings = _log_orderings(np.column_stack([successes, self.trials - successes]))
        return float(orderings + special.betaln(after.alpha, after.beta) - special.betaln(self.alpha, self.beta))

    @property
    def parameters(self) -> dict[str, ParameterDistribution]:
        return {"p": scipy_stats().beta(self.alpha, self.beta)}

    def predictive(self) -> SciPyDistribution:
        return scipy_stats().betabinom(self.trials, self.alpha, self.beta)


@dataclass(frozen=True, kw_only=True, eq=False)
class GammaPoisson(Pair):
    """λ ~ Gamma(a, b), and each observation is Poisson(λ). In ``parameters``, λ is called "rate".

    Parameters
    ----------
    shape
        a.
    rate
        b. SciPy's ``scale`` is 1/b.

    Examples
    --------
    >>> from analytic import pairs
    >>> pairs.GammaPoisson(shape=2, rate=1).condition([3, 5, 2])
    GammaPoisson(shape=12.0, rate=4.0)
    """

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
        counts = _counts(vector(y))
        return self.replace(shape=self.shape + counts.sum(), rate=self.rate + len(counts))

    def log_evidence(self, y: ArrayLike) -> float:
        log_factorials = special.gammaln(vector(y) + 1).sum()
        return float(self.condition(y)._log_normaliser - self._log_normaliser - log_factorials)

    @property
    def _log_normaliser(self) -> float:
        return float(special.gammaln(self.shape) - self.shape * np.log(self.rate))

    @property
    def parameters(self) -> dict[str, ParameterDistribution]:
        return {"rate": scipy_stats().gamma(self.shape, scale=1 / self.rate)}

    def predictive(self) -> SciPyDistribution:
        return scipy_stats().nbinom(self.shape, self.rate / (self.rate + 1))


@dataclass(frozen=True, kw_only=True, eq=False)
class DirichletMultinomial(Pair):
    """p ~ Dirichlet(α), and each observation is a row of multinomial counts, one for every category.

    Parameters
    ----------
    concentration
        α, with an entry for each category.

    Examples
    --------
    >>> from analytic import pairs
    >>> pairs.DirichletMultinomial(concentration=[1, 1, 1]).condition([[3, 0, 2]]).concentration
    array([4., 1., 3.])
    """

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
        return _log_orderings(self._rows(y)) + self.condition(y)._log_normaliser - self._log_normaliser

    @property
    def _log_normaliser(self) -> float:
        return float(special.gammaln(self.concentration).sum() - special.gammaln(np.asarray(self.concentration).sum()))

    @property
    def parameters(self) -> dict[str, ParameterDistribution]:
        return {"p": scipy_stats().dirichlet(self.concentration)}

    def predictive(self, trials: int = 1) -> SciPyDistribution:
        """The SciPy distribution of one new row of counts.

        Parameters
        ----------
        trials
            Their total.
        """
        return scipy_stats().dirichlet_multinomial(self.concentration, whole(trials, "trials", 1))


def _counts(values: Array) -> Array:
    bad = values[(values < 0) | (values != np.round(values))]
    if bad.size:
        raise InputError(f"y must hold counts, but has {bad[0]:g}.")
    return values


def _log_orderings(counts: Array) -> float:
    return float(special.gammaln(counts.sum(axis=1) + 1).sum() - special.gammaln(counts + 1).sum())
