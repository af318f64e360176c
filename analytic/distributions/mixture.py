"""A weighted mixture of Gaussians: what a prediction becomes when hyperparameters are integrated out."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analytic.distributions.elliptical import Distribution, Gaussian, Seed
from analytic.inputs import Array, floats


class Mixture(Distribution):
    """Σ weightᵢ · component(i). Only the components' means and sds are stored; the rest is rebuilt on demand.

    ``reweigh`` maps the components' means and sds to a further log weight for each entry of each. The result
    then has marginals only.
    """

    def __init__(
        self,
        weights: Array,
        component: Callable[[int], Gaussian],
        reweigh: Callable[[Array, Array], Array] | None = None,
    ) -> None:
        self._weights, self._component = weights / weights.sum(), component
        moments = np.array([(part.mean, part.sd) for part in map(component, range(len(weights)))])
        self._means, self._sds = moments[:, 0], moments[:, 1]
        extra = np.zeros_like(self._means) if reweigh is None else reweigh(self._means, self._sds)
        self._shares = special.softmax(np.log(self._weights)[:, None] + extra, axis=0)
        self.mean = (self._shares * self._means).sum(axis=0)

    @property
    def sd(self) -> Array:
        return np.asarray(np.sqrt((self._shares * (self._sds**2 + (self._means - self.mean) ** 2)).sum(axis=0)))

    @cached_property
    def cov(self) -> Array:
        offsets = self._means - self.mean
        within = sum(weight * self._component(i).cov for i, weight in enumerate(self._weights))
        return np.asarray(within + offsets.T * self._weights @ offsets)

    def logpdf(self, value: ArrayLike) -> Array:
        parts = [np.log(weight) + self._component(i).logpdf(value) for i, weight in enumerate(self._weights)]
        return np.asarray(special.logsumexp(parts, axis=0))[()]

    def _each(self, value: ArrayLike, reduce: Callable[[Array], Array]) -> Array:
        """``reduce`` of the standardised distances to every component, one vector at a time."""
        values = floats(value, "value") * np.ones(self.mean.size)
        results = [reduce((row - self._means) / self._sds) for row in values.reshape(-1, self.mean.size)]
        return np.reshape(results, values.shape)

    def marginal_logpdf(self, value: ArrayLike) -> Array:
        heights = self._shares / self._sds / np.sqrt(2 * np.pi)
        return self._each(value, lambda z: special.logsumexp(-(z**2) / 2, b=heights, axis=0))

    def marginal_cdf(self, value: ArrayLike) -> Array:
        return self._each(value, lambda z: (self._shares * special.ndtr(z)).sum(axis=0))

    def quantile(self, probability: float) -> Array:
        from scipy.optimize.elementwise import find_root

        def excess(value: Array, entry: Array) -> Array:
            means, sds, shares = (part[:, entry.astype(int)] for part in (self._means, self._sds, self._shares))
            return np.asarray((shares * special.ndtr((value - means) / sds)).sum(axis=0) - probability)

        # Cantelli's inequality brackets any quantile.
        reach = 1.01 * self.sd / np.sqrt(min(probability, 1 - probability))
        bracket = self.mean - reach, self.mean + reach
        return np.asarray(find_root(excess, bracket, args=(np.arange(self.mean.size),), tolerances={"fatol": 1e-12}).x)

    def sample(self, n: int, rng: Seed = None) -> Array:
        rng = np.random.default_rng(rng)
        counts = rng.multinomial(n, self._weights)
        draws = [self._component(int(i)).sample(counts[i], rng) for i in np.flatnonzero(counts)]
        return rng.permutation(np.concatenate([np.empty((0, self.mean.size)), *draws]))
