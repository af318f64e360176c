"""Leave-one-out predictions with hyperparameters integrated out."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from analytic.distributions.base import Distribution
from analytic.distributions.elliptical import Gaussian
from analytic.distributions.mixture import Margins, Mixture, Tails
from analytic.inputs import Array

_OUTSKIRTS = 1e-5  # The posterior mass of the lightest nodes.
_MAX_SHARE_IN_OUTSKIRTS = 5e-4  # A long tail, as with very few rows, can hold three times this beyond the nodes.


class LeftOutMixture(Mixture):
    """For each row i, p(yᵢ | y₋ᵢ) = Σ p(yᵢ | y₋ᵢ, θ) p(θ | y₋ᵢ) over nodes θ. Only its marginals have a meaning.

    p(θ | y₋ᵢ) is p(θ | y)/p(yᵢ | y₋ᵢ, θ), so the nodes for all the rows serve, unless leaving a row out moves the
    posterior away from them, as an outlier does. Such a row is refitted.

    Parameters
    ----------
    weights
        p(θ | y) at each node, lightest first.
    component
        Builds the leave-one-out predictions at the i-th node.
    tails
        Which moments do not exist.
    y
        The targets.
    refit
        Gives one row's predictive from a posterior of its own, and log p(yᵢ | y₋ᵢ) from the two evidences.
    """

    def __init__(
        self,
        weights: Array,
        component: Callable[[int], Gaussian],
        tails: Tails | None,
        y: Array,
        refit: Callable[[int], tuple[Distribution, float]],
    ) -> None:
        self._y = y.copy()
        super().__init__(weights, component, tails)
        is_moved = self._share_in_outskirts() > _MAX_SHARE_IN_OUTSKIRTS
        self._refits: dict[int, Distribution] = {}
        self._log_coverage = np.zeros(self._size)
        """The log of the share of p(θ | y₋ᵢ) that the nodes hold."""
        for row in np.flatnonzero(is_moved).tolist():
            self._refits[row], log_density = refit(row)
            self._log_coverage[row] = self._log_total[row] + np.log(2 * np.pi) / 2 + log_density
            self.mean[row] = self._refits[row].mean[0]

    @property
    def sd(self) -> Array:
        return self._with_refits(super().sd, lambda own, _: own.sd)

    def marginal_logpdf(self, value: ArrayLike) -> Array:
        values = self._values(value)
        shared = super().marginal_logpdf(values) + self._log_coverage
        # Each integrates over part of θ: the shared nodes serve values near an outlier, and its own the others.
        own = self._with_refits(shared.copy(), lambda own, i: own.marginal_logpdf(values[..., [i]]))
        return np.maximum(shared, own)

    def marginal_cdf(self, value: ArrayLike) -> Array:
        values = self._values(value)
        return self._with_refits(super().marginal_cdf(values), lambda own, i: own.marginal_cdf(values[..., [i]]))

    def quantile(self, probability: float) -> Array:
        return self._with_refits(super().quantile(probability), lambda own, _: own.quantile(probability))

    def _with_refits(self, result: Array, of_refit: Callable[[Distribution, int], Array]) -> Array:
        for row, own in self._refits.items():
            result[..., [row]] = of_refit(own, row)
        return result

    def _weighted(self, log_weights: Array, means: Array, sds: Array) -> Margins:
        minus_log_density = ((self._y - means) / sds) ** 2 / 2 + np.log(sds)
        # A row about which the others say nothing says nothing about the hyperparameters.
        return Margins(log_weights + np.where(np.isinf(sds), 0.0, minus_log_density), means, sds)

    def _share_in_outskirts(self) -> Array:
        remaining = max(1, int(np.searchsorted(np.cumsum(self._weights), _OUTSKIRTS)))
        share = np.zeros(self._size)
        for block in self._blocks():
            share += np.exp(block.log_weights[:remaining] - self._log_total).sum(axis=0)
            remaining -= len(block.log_weights)
            if remaining <= 0:
                break
        return share
