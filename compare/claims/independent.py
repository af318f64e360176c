"""The law of independent components, from a univariate distribution with scalar or array parameters."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import stats

from analytic.inputs import Array, InputError
from compare.claims.laws import (
    Generator,
    KnownLaw,
    Mask,
    Parameters,
    Scores,
    cell_widths,
    describe,
    normal_scores,
    total,
)
from compare.claims.univariate import AsFrozen, RandomVariable, SciPy, counts

# Half of Gamma(0.001)'s mass lies below any float. Draws stay within these, which leave room to scale and invert.
TINY, _HUGE = 1e-280, 1e280


def underflow_level(values: Array) -> float:
    """The size below which these values may have underflowed, given the precision that they were stored in."""
    with np.errstate(over="ignore", under="ignore"):
        is_single = bool((values.astype(np.float32) == values).all())
    return float(np.finfo(np.float32).tiny) if is_single else TINY


class IndependentLaw(KnownLaw):
    """Independent components, one for each entry of the distribution's parameters.

    Parameters
    ----------
    distribution
        A univariate SciPy distribution, frozen or of the newer kind, or anything with a frozen one's methods.
    family, parameters
        What to call it.
    per_row
        Whether its parameters have a first axis that runs over the rows of the values.
    """

    def __init__(
        self, distribution: SciPy, family: str = "", parameters: Parameters | None = None, *, per_row: bool = False
    ) -> None:
        self.distribution, self.family, self._parameters = distribution, family, parameters or {}
        self._frozen = AsFrozen(distribution) if isinstance(distribution, RandomVariable) else distribution
        self.is_discrete, self.is_gaussian = counts(self._frozen), family == "Normal"
        # A user's own class need have no more than a quantile function.
        ends = self._frozen.support() if hasattr(self._frozen, "support") else map(self._frozen.ppf, (0.0, 1.0))
        lower, upper = np.broadcast_arrays(*ends)
        self.shape = lower.shape[per_row:]
        self._lower, self._upper = lower.reshape(-1, self.size), upper.reshape(-1, self.size)
        self.is_componentwise = self.size > 1

    @property
    def is_valid(self) -> bool:
        """Whether SciPy accepts the parameters, and they are finite."""
        numbers = (value for name, value in self._parameters.items() if name not in ("lower", "upper"))
        return bool((self._lower <= self._upper).all()) and all(np.isfinite(value).all() for value in numbers)

    @property
    def parameters(self) -> Parameters:
        return self._parameters

    def describe(self) -> str:
        unstated = {"loc": 0.0, "scale": 1.0}
        stated = {name: value for name, value in self._parameters.items() if np.any(value != unstated.get(name))}
        return describe(self.family, stated)

    @cached_property
    def mean(self) -> Array:
        return np.ravel(self._method("mean")()) * np.ones(self.size)

    @cached_property
    def sd(self) -> Array:
        return np.ravel(self._method("std")()) * np.ones(self.size)

    def quantiles(self, probabilities: Array) -> Array:
        return np.reshape(self._frozen.ppf(probabilities.reshape(-1, *[1] * len(self.shape))), (-1, self.size))

    def _method(self, name: str) -> Callable[..., Array]:
        method: Callable[..., Array] | None = getattr(self._frozen, name, None)
        if method is None:
            raise InputError(f"The claim's class, {self.family}, needs a {name} method, as SciPy's distributions have.")
        return method

    def _apply(self, name: str, values: Array) -> Array:
        method = self._method(name)
        with np.errstate(all="ignore"):
            if self.is_discrete and self._lower.size == 1:
                distinct, index = np.unique(values, return_inverse=True)  # Some discrete CDFs are slow sums.
                return np.ravel(method(distinct))[index].reshape(values.shape)
            return np.reshape(method(values.reshape(-1, *self.shape)), values.shape)

    def log_densities(self, values: Array) -> Array:
        """Each component's own term of ``logpdf``."""
        terms = self._apply("logpmf" if self.is_discrete else "logpdf", values)
        is_off = ~np.isfinite(values) | (values < self._lower) | (values > self._upper)
        return np.where(is_off, -np.inf, terms)

    def logpdf(self, values: Array) -> Array:
        return total(self.log_densities(values))

    def sample(self, count: int, rng: Generator) -> Array:
        size = (count, *self.shape)
        with np.errstate(all="ignore"):
            if isinstance(self._frozen, stats.distributions.rv_frozen):
                draws = self._frozen.rvs(size=size, random_state=rng)
            else:
                draws = self._frozen.ppf(rng.random(size))
        draws = np.reshape(draws, (count, self.size)).astype(np.float64)
        return draws if self.is_discrete else np.clip(draws, *self._interior(TINY))

    def _interior(self, tiny: float) -> tuple[Array, Array]:
        """The least and greatest values that can be told from the ends of the support."""
        least = np.maximum(np.nextafter(self._lower, np.inf), self._lower + tiny)
        most = np.minimum(np.nextafter(self._upper, -np.inf), self._upper - tiny)
        return np.maximum(least, -_HUGE), np.minimum(most, _HUGE)

    def bounds(self) -> Array:
        return np.array([self._lower[0], self._upper[0]], dtype=np.float64)

    def outside(self, values: Array, step: Array) -> Mask:
        if self.is_discrete:
            return np.isneginf(self.logpdf(values))
        return np.asarray(((values < self._lower - step) | (values > self._upper + step)).any(axis=1))

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        """A value stands for a cell, a count's or a rounded number's, and lands at random within it."""
        if self.is_discrete:
            high = self._apply("cdf", values)
            low = high - np.exp(self.log_densities(values))
        else:
            low, high = self._cell_probabilities(values, step)
        return Scores(normal_scores(low + (high - low) * rng.random(values.shape)), list(range(self.size)))

    def _cell_probabilities(self, values: Array, step: Array) -> tuple[Array, Array]:
        """The CDF at each cell's ends. All that underflows or overflows shares the first or the last cell."""
        least, most = self._interior(underflow_level(values))
        half = cell_widths(values, step) / 2
        start = np.minimum(np.nextafter(values - half, -np.inf), most)
        end = np.maximum(np.nextafter(values + half, np.inf), least)
        low = np.where(values <= least, 0.0, self._apply("cdf", start))
        high = np.where(values >= most, 1.0, self._apply("cdf", end))
        return low, high
