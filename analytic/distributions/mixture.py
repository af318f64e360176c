"""A weighted mixture of Gaussians: what a prediction becomes when hyperparameters are integrated out."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from analytic.distributions.base import Distribution, Seed, checked_probability
from analytic.distributions.elliptical import Gaussian
from analytic.inputs import EPSILON, Array, InputError, floats

TABLE_VALUES = 1 << 21
"""Components × entries up to which a mixture keeps their means and sds. A larger one rebuilds them for each use."""

_BLOCK_VALUES = 1 << 17  # Bounds the temporaries of a pass over the components.
_LAST_NEWTON_STEP = 1e-6  # In normal scores. The error after such a step is about its square.
_MAX_STEPS = 200  # More than bisection alone would need.
_TINY = float(np.finfo(np.float64).tiny)


class Margins(NamedTuple):
    """Some components' marginals, a row for each. The log weights need not be normalised."""

    log_weights: Array
    means: Array
    sds: Array


class Tails(NamedTuple):
    """What the finitely many components cannot show about a continuous mixture, for each entry."""

    has_mean: NDArray[np.bool_]
    excess_sd: Array
    """Zero where the components give the sd, infinite where it diverges, and NaN where it is unknown."""


class Mixture(Distribution):
    """Σᵢ wᵢ N(μᵢ, Σᵢ). Its memory does not grow with components × entries.

    Parameters
    ----------
    weights
        wᵢ, which are positive and need not sum to one.
    component
        Builds the i-th Gaussian. It is called again whenever that is needed.
    tails
        For a mixture that stands in for an integral: which moments of that integral do not exist.

    Examples
    --------
    >>> from analytic import Gaussian, Mixture
    >>> Mixture([1, 1], lambda i: Gaussian(mean=[6.0 * i], sd=4.0))
    Mixture(mean=[3.], sd=[5.])
    """

    def __init__(self, weights: ArrayLike, component: Callable[[int], Gaussian], tails: Tails | None = None) -> None:
        given = floats(weights, "weights")
        self._weights, self._component, self._tails = given / given.sum(), component, tails
        self._size = component(len(given) - 1).mean.size
        self._table = list(self._build_blocks()) if len(given) * self._size <= TABLE_VALUES else None
        self._log_total, self.mean, self._variance, self._typical_sd = self._moments()

    @property
    def has_mean(self) -> bool | NDArray[np.bool_]:
        return True if self._tails is None else self._tails.has_mean

    @property
    def sd(self) -> Array:
        return np.asarray(np.sqrt(self._variance) + (0.0 if self._tails is None else self._tails.excess_sd))

    @cached_property
    def cov(self) -> Array:
        if not np.isfinite(self.sd).all():
            raise InputError("The priors' tails are too heavy for this mixture to have a covariance. Use interval.")
        total = np.zeros((self._size, self._size))
        for i, weight in enumerate(self._weights):
            part = self._component(i)
            total += weight * (part.cov + np.outer(part.mean - self.mean, part.mean - self.mean))
        return total

    def logpdf(self, value: ArrayLike) -> Array:
        total = np.array(-np.inf)
        for i, weight in enumerate(self._weights):
            total = np.logaddexp(total, np.log(weight) + self._component(i).logpdf(value))
        return np.asarray(total)[()]

    def marginal_logpdf(self, value: ArrayLike) -> Array:
        values = self._values(value)
        total = np.full(values.shape, -np.inf)
        with np.errstate(over="ignore"):
            for block in self._blocks():
                log_heights = block.log_weights - np.log(block.sds)
                for row in np.ndindex(values.shape[:-1]):
                    terms = log_heights - ((values[row] - block.means) / block.sds) ** 2 / 2
                    total[row] = np.logaddexp(total[row], _log_sum(terms))
        return np.asarray(total - self._log_total - np.log(2 * np.pi) / 2)

    def marginal_cdf(self, value: ArrayLike) -> Array:
        values = self._values(value)
        total = np.zeros(values.shape)
        with np.errstate(over="ignore"):
            for block in self._blocks():
                shares = np.exp(block.log_weights - self._log_total)
                for row in np.ndindex(values.shape[:-1]):
                    total[row] += (shares * special.ndtr((values[row] - block.means) / block.sds)).sum(axis=0)
        return np.minimum(total, 1.0)

    def quantile(self, probability: float) -> Array:
        """By Newton's method on the normal score, which is nearly linear, within a shrinking bracket."""
        tail = min(checked_probability(probability, closed=True), 1 - probability)
        side = 1.0 if probability > 0.5 else -1.0
        if tail == 0:
            return np.full(self._size, side * np.inf)
        target, sd = -float(special.ndtri(tail)), np.sqrt(self._variance)
        with np.errstate(all="ignore"):
            # Distances from the mean, towards that tail. Cantelli's inequality bounds them.
            near, far = -sd, sd / np.sqrt(tail)
            distance = target * np.minimum(sd, 10 * self._typical_sd)
            is_open = np.isfinite(sd)
            for _ in range(_MAX_STEPS):
                beyond, density = self._tail_and_density(self.mean + side * distance, side)
                score = -special.ndtri(beyond)
                near, far = np.where(score < target, distance, near), np.where(score < target, far, distance)
                newton = distance + (target - score) * np.exp(-(score**2) / 2) / density
                # The components' sds may span many powers of ten, so halve the bracket on that scale.
                ends = np.arcsinh(np.array([near, far]) / self._typical_sd)
                halved = self._typical_sd * np.sinh(ends.mean(axis=0))
                distance = np.where(is_open, np.where((near <= newton) & (newton <= far), newton, halved), distance)
                is_open &= np.abs(target - score) > _LAST_NEWTON_STEP
                is_open &= far - near > 4 * EPSILON * (np.abs(self.mean) + np.abs(distance)) + _TINY
                if not is_open.any():
                    break
        return np.asarray(self.mean + side * distance)

    def sample(self, n: int, rng: Seed = None) -> Array:
        rng = np.random.default_rng(rng)
        counts = rng.multinomial(n, self._weights)
        draws = [self._component(int(i)).sample(counts[i], rng) for i in np.flatnonzero(counts)]
        return rng.permutation(np.concatenate([np.empty((0, self._size)), *draws]))

    def _values(self, value: ArrayLike) -> Array:
        values = np.atleast_1d(floats(value, "value"))
        if values.shape[-1] not in (1, self._size):
            raise InputError(f"value has shape {values.shape}, but its last axis must have {self._size} entries.")
        return values * np.ones(self._size)

    def _weighted(self, log_weights: Array, means: Array, sds: Array) -> Margins:
        """Where a subclass may give each entry weights of its own."""
        return Margins(log_weights, means, sds)

    def _build_blocks(self) -> Iterator[Margins]:
        count = len(self._weights)
        step = max(1, _BLOCK_VALUES // max(self._size, 1))
        for start in range(0, count, step):
            members = range(start, min(start + step, count))
            means, sds = np.empty((2, len(members), self._size))
            for row, part in enumerate(map(self._component, members)):
                means[row], sds[row] = part.mean, np.maximum(part.sd, _TINY)
            yield self._weighted(np.log(self._weights[members])[:, None], means, sds)

    def _blocks(self) -> Iterator[Margins]:
        return self._build_blocks() if self._table is None else iter(self._table)

    def _moments(self) -> tuple[Array, Array, Array, Array]:
        """In one pass, each entry's log total weight, mean, variance, and the geometric mean of its sds."""
        log_total = np.array(-np.inf)
        mean, variance, log_sd = np.zeros((3, self._size))
        for block in self._blocks():
            new_total = np.logaddexp(log_total, _log_sum(block.log_weights))
            # Floored, so that an infinite sd stays infinite however small its share.
            earlier, shares = (np.maximum(np.exp(logs - new_total), _TINY) for logs in (log_total, block.log_weights))
            new_mean = earlier * mean + (shares * block.means).sum(axis=0)
            variance = earlier * (variance + (mean - new_mean) ** 2)
            variance += (shares * (block.sds**2 + (block.means - new_mean) ** 2)).sum(axis=0)
            log_sd = earlier * log_sd + (shares * np.log(block.sds)).sum(axis=0)
            log_total, mean = new_total, new_mean
        return log_total, mean, variance, np.maximum(np.exp(log_sd), EPSILON**4 * np.sqrt(variance))

    def _tail_and_density(self, values: Array, side: float) -> tuple[Array, Array]:
        """The mass beyond ``values`` on one side, and the density there times √(2π)."""
        beyond, density = np.zeros((2, self._size))
        for block in self._blocks():
            shares, z = np.exp(block.log_weights - self._log_total), side * (block.means - values) / block.sds
            beyond += (shares * special.ndtr(z)).sum(axis=0)
            density += (shares * np.exp(-(z**2) / 2) / block.sds).sum(axis=0)
        return np.minimum(beyond, 1.0), density


def _log_sum(terms: Array) -> Array:
    """log Σ exp down the rows. A single row, as a large mixture's blocks are, needs no work."""
    return terms[0] if len(terms) == 1 else np.asarray(special.logsumexp(terms, axis=0))
