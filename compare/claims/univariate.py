"""Univariate distributions behind one interface, that of SciPy's frozen ones."""

from abc import ABC, abstractmethod
from typing import Any, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from analytic.inputs import Array, InputError, floats
from compare.claims.laws import Generator

SciPy: TypeAlias = Any
"""A SciPy distribution or family. SciPy ships no types."""

Size = int | tuple[int, ...] | None
Seed = Generator | int | None

_SUM_SLACK = 1e-6  # Probabilities worked out in single precision miss 1 by less than this.


@runtime_checkable
class Invertible(Protocol):
    """Anything with a quantile function under the name that SciPy's frozen distributions use."""

    def ppf(self, q: ArrayLike) -> Array: ...


@runtime_checkable
class RandomVariable(Protocol):
    """One of SciPy's newer distributions, such as ``stats.Normal``."""

    def icdf(self, p: ArrayLike) -> Array: ...


def counts(distribution: SciPy) -> bool:
    """Whether a univariate distribution is discrete."""
    if isinstance(distribution, Categorical | Truncated | AsFrozen):
        return distribution.is_discrete
    if isinstance(distribution, stats.distributions.rv_frozen):
        return isinstance(distribution.dist, stats.rv_discrete)
    return isinstance(distribution, stats.rv_discrete)


class AsFrozen:
    """One of SciPy's newer distributions, with the methods of a frozen one."""

    def __init__(self, variable: SciPy) -> None:
        # SciPy does not export the base class of its newer discrete distributions.
        self.is_discrete = "DiscreteDistribution" in {kind.__name__ for kind in type(variable).__mro__}
        self.logpdf, self.cdf, self.ppf = variable.logpdf, variable.cdf, variable.icdf
        self.mean, self.std, self.support = variable.mean, variable.standard_deviation, variable.support
        if self.is_discrete:
            self.logpmf = variable.logpmf


class _ByQuantiles(ABC):
    """Draws and the variance, for a distribution that has a quantile function and an sd."""

    @abstractmethod
    def support(self) -> tuple[Array, Array]: ...

    @abstractmethod
    def ppf(self, q: ArrayLike) -> Array: ...

    @abstractmethod
    def std(self) -> Array: ...

    def var(self) -> Array:
        """The variance."""
        return self.std() ** 2

    def rvs(self, size: Size = None, random_state: Seed = None) -> Array:
        """Draws. As in SciPy, ``size`` is the whole shape of the result."""
        shape = np.shape(self.support()[0]) if size is None else size
        return self.ppf(np.random.default_rng(random_state).random(shape))


class Categorical(_ByQuantiles):
    """Independent labels, each with its own probabilities. It has the methods of a frozen SciPy distribution.

    Parameters
    ----------
    probabilities
        The last axis runs over the classes and sums to one. The axes before it are those of the variable.
    first
        The label of the first class. The others count up from it.

    Raises
    ------
    InputError
        If a probability is negative or NaN, or a row does not sum to one.

    Examples
    --------
    >>> labels = Categorical([[0.2, 0.8, 0.0], [0.5, 0.25, 0.25]])
    >>> labels.pmf([1, 0])
    array([0.8, 0.5])
    """

    is_discrete = True

    def __init__(self, probabilities: ArrayLike, first: int = 0) -> None:
        self.probabilities = checked_probabilities(probabilities, "A Categorical's probabilities")
        self.first = first
        self.labels = first + np.arange(self.probabilities.shape[-1])
        with np.errstate(divide="ignore"):
            self._log_probabilities = np.log(self.probabilities)

    @classmethod
    def from_log_weights(cls, log_weights: ArrayLike, first: int = 0) -> "Categorical":
        """The labels whose probabilities are proportional to exp(``log_weights``) along the last axis."""
        with np.errstate(invalid="ignore"):
            logs = special.log_softmax(floats(log_weights, "log_weights"), axis=-1)
        labels = cls(np.exp(logs), first)
        labels._log_probabilities = logs  # These stay finite where the probabilities underflow.
        return labels

    def _look_up(self, table: Array, k: Array) -> Array:
        index = np.clip(np.nan_to_num(k - self.first), 0, len(self.labels) - 1).astype(int)
        rows = np.indices(table.shape[:-1], sparse=True)
        return np.asarray(table[(*rows, index)])

    def logpmf(self, k: ArrayLike) -> Array:
        """The log probability of each label."""
        labels = floats(k, "k")
        return np.where(np.isin(labels, self.labels), self._look_up(self._log_probabilities, labels), -np.inf)[()]

    def pmf(self, k: ArrayLike) -> Array:
        """The probability of each label."""
        return np.exp(self.logpmf(k))

    def cdf(self, k: ArrayLike) -> Array:
        """The probability of a label up to ``k``."""
        labels = floats(k, "k")
        return np.where(labels < self.first, 0.0, self._look_up(self.probabilities.cumsum(axis=-1), labels))[()]

    def ppf(self, q: ArrayLike) -> Array:
        """The least possible label whose ``cdf`` reaches ``q``."""
        cumulative = self.probabilities.cumsum(axis=-1)
        passed = (cumulative / cumulative[..., -1:] < floats(q, "q")[..., None]) | (cumulative == 0)
        return np.asarray(self.first + passed.sum(axis=-1))[()]

    def support(self) -> tuple[Array, Array]:
        """The first and the last label."""
        shape = self.probabilities.shape[:-1]
        return np.full(shape, self.labels[0])[()], np.full(shape, self.labels[-1])[()]

    def mean(self) -> Array:
        """The mean label."""
        return np.asarray(self.probabilities @ self.labels)[()]

    def std(self) -> Array:
        """The labels' standard deviation."""
        deviations = self.labels - np.expand_dims(self.mean(), -1)
        return np.asarray(np.sqrt((self.probabilities * deviations**2).sum(axis=-1)))[()]


def checked_probabilities(probabilities: ArrayLike, name: str) -> Array:
    """A copy of probabilities that sum to one along the last axis."""
    array = np.atleast_1d(floats(probabilities, name))
    if not (array >= 0).all():
        raise InputError(f"{name} include a negative number or NaN.")
    sums = array.sum(axis=-1, keepdims=True)
    if (np.abs(sums - 1) > _SUM_SLACK).any():
        worst = sums.flat[np.abs(sums - 1).argmax()]
        raise InputError(f"{name} sum to {worst:.7g} along the last axis. Divide them by their sum.")
    return np.asarray(array / sums)


class Truncated(_ByQuantiles):
    """A frozen SciPy distribution, confined to an interval. It has the methods of a frozen one.

    Parameters
    ----------
    distribution
        Univariate, and continuous or discrete. Its parameters may be arrays.
    lower, upper
        The bounds, which belong to the interval.

    Raises
    ------
    InputError
        If the distribution has no mass between the bounds.

    Examples
    --------
    >>> print(Truncated(stats.expon(), lower=2).mean().round(6))
    3.0
    """

    def __init__(self, distribution: SciPy, lower: ArrayLike = -np.inf, upper: ArrayLike = np.inf) -> None:
        if not isinstance(distribution, stats.distributions.rv_frozen):
            raise InputError("Truncated takes a frozen SciPy distribution, such as stats.gamma(2, scale=3).")
        self.distribution, self.is_discrete = distribution, counts(distribution)
        least, most = distribution.support()
        self.lower, self.upper = np.broadcast_arrays(np.maximum(lower, least), np.minimum(upper, most))
        below = np.ceil(self.lower) - 1 if self.is_discrete else self.lower
        # Probabilities keep their digits only near zero, so work from the nearer tail.
        self._from_above = distribution.cdf(below) > 0.5
        self._start = self._tail(below)
        self._mass = self._tail(self.upper) - self._start
        if not (self._mass > 0).all():
            raise InputError("The distribution has no mass between lower and upper, or too little to compute.")

    def _tail(self, x: ArrayLike) -> Array:
        """The distribution function, less one where the upper tail is the nearer."""
        return np.asarray(np.where(self._from_above, -self.distribution.sf(x), self.distribution.cdf(x)))

    def logpdf(self, x: ArrayLike) -> Array:
        """The log density, or the log mass of a count."""
        x = floats(x, "x")
        whole = self.distribution.logpmf(x) if self.is_discrete else self.distribution.logpdf(x)
        inside = (self.lower <= x) & (x <= self.upper)
        return np.asarray(np.where(inside, whole - np.log(self._mass), -np.inf))[()]

    def pdf(self, x: ArrayLike) -> Array:
        """The density, or the mass of a count."""
        return np.exp(self.logpdf(x))

    logpmf, pmf = logpdf, pdf

    def cdf(self, x: ArrayLike) -> Array:
        """The distribution function."""
        return np.asarray(np.clip((self._tail(x) - self._start) / self._mass, 0, 1))[()]

    def ppf(self, q: ArrayLike) -> Array:
        """The quantile function."""
        tail = self._start + floats(q, "q") * self._mass
        x = np.where(self._from_above, self.distribution.isf(np.abs(tail)), self.distribution.ppf(np.minimum(tail, 1)))
        return np.asarray(np.clip(x, self.lower, self.upper))[()]

    def support(self) -> tuple[Array, Array]:
        """The bounds."""
        return self.lower[()], self.upper[()]

    def _quadrature(self) -> tuple[Array, Array]:
        """Points along a new first axis, and their weights. Quantiles find the mass however wide the bounds are."""
        axes = (slice(None), *[None] * self.lower.ndim)
        if self.is_discrete:
            least, most = self.ppf(1e-14), self.ppf(1 - 1e-14)
            points = least + np.arange(np.max(most - least) + 1)[axes]
            return points, self.pmf(points)
        scores = np.linspace(-7.5, 7.5, 301)[axes]
        return self.ppf(special.ndtr(scores)), special.softmax(-(scores**2) / 2, axis=0)

    def _if_it_exists(self, moment: Array, untruncated: Array) -> Array:
        is_bounded = np.isfinite(self.lower) & np.isfinite(self.upper)
        return np.where(is_bounded | np.isfinite(untruncated), moment, untruncated)[()]

    def mean(self) -> Array:
        """The mean."""
        points, weights = self._quadrature()
        return self._if_it_exists((weights * points).sum(axis=0), self.distribution.mean())

    def std(self) -> Array:
        """The standard deviation."""
        points, weights = self._quadrature()
        deviations = points - (weights * points).sum(axis=0)
        return self._if_it_exists(np.sqrt((weights * deviations**2).sum(axis=0)), self.distribution.std())
