"""Parts of a fixed whole, along the last axis. Each part, given those before it, is beta or binomial."""

from abc import abstractmethod
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from analytic.inputs import Array, InputError, finite
from compare.claims.families.base import Family, JointFamily, is_frozen
from compare.claims.independent import TINY, IndependentLaw, underflow_level
from compare.claims.laws import (
    Generator,
    KnownLaw,
    Mask,
    Parameters,
    Scores,
    Space,
    cell_widths,
    normal_scores,
)
from compare.claims.univariate import SciPy, checked_probabilities

_SUM_SLACK = 1e-9  # Shares that were computed in double precision miss one by less than this.


class Dirichlet(JointFamily):
    """``stats.dirichlet``, with T(x) = log x."""

    name, space = "Dirichlet", Space.SIMPLEX

    def recognises(self, distribution: SciPy) -> bool:
        return is_frozen(distribution, "dirichlet")

    def law(self, distribution: SciPy) -> KnownLaw:
        return DirichletLaw(distribution, self.name, finite(distribution.alpha, "alpha"))

    def statistics(self, points: Array) -> Array:
        return np.log(points)

    def from_natural(self, natural: Array) -> SciPy:
        return stats.dirichlet(natural + 1)


class Multinomial(Family):
    """``stats.multinomial``. Its n and p may have further axes in front."""

    name = "Multinomial"

    def recognises(self, distribution: SciPy) -> bool:
        return is_frozen(distribution, "multinomial")

    def law(self, distribution: SciPy) -> KnownLaw:
        probabilities = checked_probabilities(distribution.p, "A multinomial's probabilities")
        return MultinomialLaw(distribution, self.name, probabilities, distribution.n)


class DirichletMultinomial(Family):
    """``stats.dirichlet_multinomial``. Its alpha and n may have further axes in front."""

    name = "DirichletMultinomial"

    def recognises(self, distribution: SciPy) -> bool:
        return is_frozen(distribution, "dirichlet_multinomial")

    def law(self, distribution: SciPy) -> KnownLaw:
        return DirichletMultinomialLaw(distribution, self.name, finite(distribution.alpha, "alpha"), distribution.n)


def _from_here_on(parts: Array) -> Array:
    """Each part together with those after it."""
    return np.cumsum(parts[..., ::-1], axis=-1)[..., ::-1]


class _Shares(KnownLaw):
    def __init__(self, distribution: SciPy, family: str, weights: Array, whole: Array | int = 1) -> None:
        self.distribution, self.family = distribution, family
        self._weights, wholes = np.broadcast_arrays(weights, np.expand_dims(whole, -1))
        self._whole, self.shape = wholes[..., :1], self._weights.shape
        if (self._whole < 0).any():
            raise InputError(f"A {family}'s n cannot be negative.")
        self._later_weights = _from_here_on(self._weights)[..., 1:]

    @abstractmethod
    def _part(self, whole: ArrayLike, weight: Array, rest: Array) -> SciPy:
        """The distribution of one part, against all the rest."""

    @abstractmethod
    def _log_terms(self, parts: Array) -> Array:
        """The log density of each whole's parts."""

    @abstractmethod
    def _white(self, parts: Array, step: Array, rng: Generator) -> Array:
        """The scores of each part but the last, given those before it."""

    @cached_property
    def _margins(self) -> IndependentLaw:
        rest = self._weights.sum(axis=-1, keepdims=True) - self._weights
        return IndependentLaw(self._part(self._whole, self._weights, rest))

    @property
    def coordinates(self) -> Mask:
        return np.arange(self.size) % self.shape[-1] < self.shape[-1] - 1

    @property
    def mean(self) -> Array:
        return self._margins.mean

    @property
    def sd(self) -> Array:
        return self._margins.sd

    def quantiles(self, probabilities: Array) -> Array:
        return self._margins.quantiles(probabilities)

    def logpdf(self, values: Array) -> Array:
        with np.errstate(all="ignore"):
            terms = self._log_terms(values.reshape(-1, *self.shape)).reshape(len(values), -1).sum(axis=1)
            return np.where(self.outside(values, np.zeros(self.size)), -np.inf, terms)

    def outside(self, values: Array, step: Array) -> Mask:
        sums = values.reshape(-1, *self.shape).sum(axis=-1, keepdims=True)
        slack = _SUM_SLACK + (0 if self.is_discrete else 10 * step.sum())
        adds_up = (np.abs(sums - self._whole) <= slack).reshape(len(values), -1).all(axis=1)
        return np.asarray(self._margins.outside(values, step) | ~adds_up)

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        white = self._white(values.reshape(-1, *self.shape), step, rng)
        return Scores(white, np.flatnonzero(self.coordinates).tolist(), self._margins.scores(values, step, rng).white)


class DirichletLaw(_Shares):
    space = Space.SIMPLEX

    @property
    def parameters(self) -> Parameters:
        return {"alpha": self._weights}

    def _part(self, whole: ArrayLike, weight: Array, rest: Array) -> SciPy:
        return stats.beta(weight, rest)

    def _log_terms(self, parts: Array) -> Array:
        constant = special.gammaln(self._weights.sum()) - special.gammaln(self._weights).sum()
        return np.asarray(constant + special.xlogy(self._weights - 1, parts).sum(axis=-1))

    def _white(self, parts: Array, step: Array, rng: Generator) -> Array:
        """As for any rounded number, a part stands for a cell, and its score lands at random within it."""
        floor, half = underflow_level(parts), cell_widths(parts, step) / 2
        least, most = np.where(parts <= floor, 0.0, np.maximum(parts - half, 0.0)), np.maximum(parts + half, floor)
        low = self._break_cdf(least[:, :-1], _from_here_on(most)[:, 1:])
        high = self._break_cdf(most[:, :-1], _from_here_on(least)[:, 1:])
        return normal_scores(low + (high - low) * rng.random(low.shape))

    def _break_cdf(self, part: Array, rest: Array) -> Array:
        """The beta CDF of part / (part + rest), from whichever of the two is small and so has kept its digits."""
        own, later, left = self._weights[:-1], self._later_weights, part + rest
        from_below, from_above = special.betainc(own, later, part / left), special.betaincc(later, own, rest / left)
        return np.asarray(np.where(part < rest, from_below, from_above))

    def sample(self, count: int, rng: Generator) -> Array:
        # Gamma(a) is Gamma(a + 1) U^(1/a), whose log does not underflow.
        size = (count, self.size)
        log_gammas = np.log(rng.gamma(self._weights + 1, size=size)) - rng.exponential(size=size) / self._weights
        return np.asarray(np.clip(special.softmax(log_gammas, axis=1), TINY, np.nextafter(1, 0)))


class _Counts(_Shares):
    is_discrete, space = True, Space.OTHER_SURFACE

    def _log_orderings(self, parts: Array) -> Array:
        return np.asarray(special.gammaln(self._whole[..., 0] + 1) - special.gammaln(parts + 1).sum(axis=-1))

    def _white(self, parts: Array, step: Array, rng: Generator) -> Array:
        breaks = self._part(_from_here_on(parts)[..., :-1], self._weights[..., :-1], self._later_weights)
        free = parts[..., :-1].reshape(len(parts), -1)
        return IndependentLaw(breaks, per_row=True).scores(free, step[self.coordinates], rng).white

    def sample(self, count: int, rng: Generator) -> Array:
        parts = np.zeros((count, *self.shape), dtype=np.int64)
        left = np.broadcast_to(self._whole[..., 0], parts.shape[:-1]).astype(np.int64)
        for j in range(self.shape[-1] - 1):
            part = self._part(left, self._weights[..., j], self._later_weights[..., j])
            parts[..., j] = part.rvs(size=left.shape, random_state=rng)
            left = left - parts[..., j]
        parts[..., -1] = left
        return parts.reshape(count, self.size).astype(np.float64)


class MultinomialLaw(_Counts):
    @property
    def parameters(self) -> Parameters:
        return {"n": self._whole[..., 0], "p": self._weights}

    def _part(self, whole: ArrayLike, weight: Array, rest: Array) -> SciPy:
        return stats.binom(whole, weight / np.where(weight > 0, weight + rest, 1.0))

    def _log_terms(self, parts: Array) -> Array:
        return np.asarray(self._log_orderings(parts) + special.xlogy(parts, self._weights).sum(axis=-1))


class DirichletMultinomialLaw(_Counts):
    @property
    def parameters(self) -> Parameters:
        return {"n": self._whole[..., 0], "alpha": self._weights}

    def _part(self, whole: ArrayLike, weight: Array, rest: Array) -> SciPy:
        return stats.betabinom(whole, weight, rest)

    def _log_terms(self, parts: Array) -> Array:
        def log_beta(weights: Array) -> Array:
            return np.asarray(special.gammaln(weights).sum(axis=-1) - special.gammaln(weights.sum(axis=-1)))

        return self._log_orderings(parts) + log_beta(self._weights + parts) - log_beta(self._weights)
