"""The claimed distribution of one variable, whatever library it came from."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, special

from analytic import Gaussian, Mixture, StudentT
from analytic.distributions.covariances import Factored
from analytic.inputs import Array

Generator = np.random.Generator


class Scores(NamedTuple):
    """Values mapped through a law. Under the law, every column is standard normal."""

    white: Array
    """Independent columns: each component given those before it."""
    components: list[int]
    """Which component each white column stands for."""
    marginal: Array | None = None
    """Each component on its own, where that differs."""


class Law(ABC):
    """Values are flat: arrays with a row for each point and ``size`` columns.

    ``step`` is the spacing of the numbers that each column was stored with.
    """

    size: int
    is_discrete = False

    @abstractmethod
    def logpdf(self, values: Array) -> Array: ...

    @abstractmethod
    def sample(self, count: int, rng: Generator) -> Array: ...

    @abstractmethod
    def scores(self, values: Array, step: Array, rng: Generator) -> Scores: ...

    def outside(self, values: Array, step: Array) -> Array:
        """Which rows the law rules out."""
        return np.zeros(len(values), dtype=bool)

    def given(self, others: dict[str, Array]) -> "Law":
        """The law for these rows of the other variables."""
        return self


class KnownLaw(Law):
    """A law that depends on no other variable, so its marginals are known."""

    mean: Array
    sd: Array

    @abstractmethod
    def quantiles(self, probabilities: Array) -> Array:
        """A row for each probability."""

    @cached_property
    def mean_deviation(self) -> Array:
        """E|x − mean|: a measure of spread that draws pin down even under heavy tails."""
        scores = np.linspace(-5.5, 5.5, 441 if self.is_discrete else 111)
        weights = special.softmax(-(scores**2) / 2)
        return np.asarray(weights @ np.abs(self.quantiles(special.ndtr(scores)) - self.mean))


def _normal_scores(probabilities: Array) -> Array:
    return np.asarray(special.ndtri(np.clip(probabilities, 1e-15, 1 - 1e-15)))


def _t_scores(values: Array, df: Array | float) -> Array:
    return np.asarray(-np.sign(values) * _normal_scores(special.stdtr(df, -np.abs(values))))


class _OurLaw(KnownLaw):
    def __init__(self, distribution: Gaussian | StudentT | Mixture) -> None:
        self.distribution = distribution
        self.size, self.mean, self.sd = distribution.mean.size, distribution.mean, distribution.sd

    def logpdf(self, values: Array) -> Array:
        return self.distribution.logpdf(values)

    def sample(self, count: int, rng: Generator) -> Array:
        return self.distribution.sample(count, rng)

    def quantiles(self, probabilities: Array) -> Array:
        return np.array([self.distribution.quantile(p) for p in probabilities])


class EllipticalLaw(_OurLaw):
    """A multivariate Gaussian or t. A singular one is tested within its range, and that values stay in it."""

    distribution: Gaussian | StudentT

    @cached_property
    def _pivoted(self) -> tuple[Array, Array, Any]:
        """Each component's scale, and a triangular factor of their correlations with the order that it takes."""
        scale = np.sqrt(self.distribution.spread.variance)
        unit = np.where(scale > 0, scale, np.inf)
        if self.size == 1:
            return scale, (scale / unit)[None], np.zeros(1, dtype=int)
        upper, order = linalg.qr(self.distribution.spread.factor.T / unit, mode="r", pivoting=True, check_finite=False)
        return scale, upper, order

    def _whiten(self, values: Array, step: Array) -> tuple[Array, Array, float]:
        """Whitened values, what is left of the other components, and the width below which nothing resolves."""
        scale, upper, order = self._pivoted
        unit = np.where(scale > 0, scale, np.maximum(step, 1e-300) * 1e6)
        # A factor keeps twice the digits of a matrix in its narrow directions.
        floor = max(
            1e-9 if isinstance(self.distribution.spread, Factored) else 1e-6, min(0.5, 30 * (step / unit).max())
        )
        rank = int((np.abs(upper.diagonal()) > floor).sum())
        ordered = ((values - self.mean) / unit)[:, order]
        white = linalg.solve_triangular(upper[:rank, :rank], ordered[:, :rank].T, trans="T", check_finite=False).T
        return white, ordered[:, rank:] - white @ upper[:rank, rank:], floor

    def outside(self, values: Array, step: Array) -> Array:
        white, rest, floor = self._whiten(values, step)
        radius = np.sqrt((white**2).mean(axis=1)) if white.size else 0.0
        return np.asarray(np.abs(rest).max(axis=1, initial=0.0) > 30 * floor * (1 + radius))

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        (scale, _, order), white = self._pivoted, self._whiten(values, step)[0]
        components = order[: white.shape[1]].tolist()
        # A component without variance is only checked for staying put.
        marginal = np.where(scale > 0, (values - self.mean) / np.where(scale > 0, scale, 1.0), np.nan)
        if isinstance(self.distribution, StudentT):
            df, before = self.distribution.df, np.cumsum(white**2, axis=1) - white**2
            freedom = np.arange(white.shape[1], dtype=np.float64) + df
            white, marginal = _t_scores(white * np.sqrt(freedom / (df + before)), freedom), _t_scores(marginal, df)
        return Scores(white, components, marginal if self.size > 1 else None)


class MixtureLaw(_OurLaw):
    """A mixture of Gaussians, tested margin by margin."""

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        knots = np.quantile(values, special.ndtr(np.linspace(-4.5, 4.5, 120)), axis=0)
        at_knots = _normal_scores(self.distribution.marginal_cdf(knots))
        marginal = np.column_stack([np.interp(*c) for c in zip(values.T, knots.T, at_knots.T, strict=True)])
        return Scores(values[:, :0], [], marginal)

    def quantiles(self, probabilities: Array) -> Array:
        knots = self.mean + self.sd * np.sinh(np.linspace(-3, 3, 241))[:, None]
        at_knots, wanted = _normal_scores(self.distribution.marginal_cdf(knots)), _normal_scores(probabilities)
        return np.column_stack([np.interp(wanted, *c) for c in zip(at_knots.T, knots.T, strict=True)])


class IndependentLaw(KnownLaw):
    """A univariate SciPy distribution, frozen or of the newer kind, with scalar or array parameters.

    With ``per_row``, its parameters have a first axis that runs over the rows of the values.
    """

    def __init__(self, distribution: Any, *, per_row: bool = False) -> None:
        self.distribution, self._is_new = distribution, hasattr(distribution, "icdf")
        lineage = {kind.__name__ for kind in type(getattr(distribution, "dist", distribution)).__mro__}
        self.is_discrete = bool(lineage & {"rv_discrete", "DiscreteDistribution"})
        self._inverse = distribution.icdf if self._is_new else distribution.ppf
        self._batch = np.shape(self._inverse(0.5))
        self._shape = self._batch[per_row:]
        self.size = int(np.prod(self._shape))

    @cached_property
    def mean(self) -> Array:  # type: ignore[override]
        return np.ravel(self.distribution.mean()) * np.ones(self.size)

    @cached_property
    def sd(self) -> Array:  # type: ignore[override]
        sd = self.distribution.standard_deviation() if self._is_new else self.distribution.std()
        return np.ravel(sd) * np.ones(self.size)

    def _apply(self, method: str, values: Array) -> Array:
        if self.is_discrete and self._shape == self._batch and self.size == 1:
            distinct, index = np.unique(values, return_inverse=True)  # Some discrete CDFs are slow sums.
            return np.ravel(getattr(self.distribution, method)(distinct))[index].reshape(values.shape)
        return np.reshape(getattr(self.distribution, method)(values.reshape(-1, *self._shape)), values.shape)

    def logpdf(self, values: Array) -> Array:
        return np.asarray(self._apply("logpmf" if self.is_discrete else "logpdf", values).sum(axis=1))

    def sample(self, count: int, rng: Generator) -> Array:
        return np.reshape(self._inverse(rng.random((count, *self._shape))), (count, self.size)).astype(np.float64)

    def quantiles(self, probabilities: Array) -> Array:
        return np.reshape(self._inverse(probabilities.reshape(-1, *[1] * len(self._shape))), (-1, self.size))

    def outside(self, values: Array, step: Array) -> Array:
        if self.is_discrete:
            return np.asarray(np.isneginf(self.logpdf(values)))
        if not hasattr(self.distribution, "support"):
            return super().outside(values, step)
        lower, upper = (np.broadcast_to(end, self._batch).reshape(-1, self.size) for end in self.distribution.support())
        return np.asarray(((values < lower - step) | (values > upper + step)).any(axis=1))

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        """A value stands for a cell, a count's or a rounded number's, and lands at random within it."""
        if self.is_discrete:
            high = self._apply("cdf", values)
            low = high - self._apply("pmf", values)
        else:
            # Significant digits are kept, so the cell shrinks towards zero.
            half = step / 2 * np.minimum(1.0, np.abs(values) / np.maximum(np.abs(values).max(axis=0), 1e-300) * 10)
            low, high = self._apply("cdf", values - half), self._apply("cdf", np.nextafter(values + half, np.inf))
        return Scores(_normal_scores(low + (high - low) * rng.random(values.shape)), list(range(self.size)))


class SharesLaw(KnownLaw):
    """Parts of a fixed whole: Dirichlet, multinomial or Dirichlet-multinomial, tested by stick-breaking."""

    def __init__(self, family: Any, weights: Array, total: int | None) -> None:
        """``family(whole, weight, rest)`` is the distribution of one part. ``total`` is ``None`` for proportions."""
        self._family, self.weights, self._total = family, weights, total or 1
        self.size, self.is_discrete = len(weights), total is not None
        self._margins = IndependentLaw(family(self._total, weights, weights.sum() - weights))
        self.mean, self.sd = self._margins.mean, self._margins.sd

    def _breaks(self, values: Array) -> tuple[IndependentLaw, Array]:
        """The law of each part but the last given those before it, and the values that it applies to."""
        left, rest = (np.cumsum(v[..., ::-1], axis=-1)[..., ::-1] for v in (values, self.weights))
        if self.is_discrete:
            return IndependentLaw(self._family(left[:, :-1], self.weights[:-1], rest[1:]), per_row=True), values[:, :-1]
        shares = values[:, :-1] / np.maximum(left[:, :-1], 1e-300)
        return IndependentLaw(self._family(1, self.weights[:-1], rest[1:])), shares

    def logpdf(self, values: Array) -> Array:
        if self.is_discrete:
            law, parts = self._breaks(values)
            density = law.logpdf(parts)
        else:
            constant = special.gammaln(self.weights.sum()) - special.gammaln(self.weights).sum()
            density = constant + special.xlogy(self.weights - 1, values).sum(axis=1)
        return np.where(self.outside(values, np.zeros(1)), -np.inf, density)

    def sample(self, count: int, rng: Generator) -> Array:
        values, left = np.empty((count, self.size)), np.full(count, float(self._total))
        for j in range(self.size - 1):
            part = self._family(left.astype(int), self.weights[j], self.weights[j + 1 :].sum())
            values[:, j] = part.rvs(count, random_state=rng) * (1 if self.is_discrete else left)
            left = left - values[:, j]
        values[:, -1] = left
        return values

    def quantiles(self, probabilities: Array) -> Array:
        return self._margins.quantiles(probabilities)

    def outside(self, values: Array, step: Array) -> Array:
        slack = 1e-9 + (0 if self.is_discrete else 10 * step.sum())
        return np.asarray(
            np.logical_or(self._margins.outside(values, step), np.abs(values.sum(axis=1) - self._total) > slack)
        )

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        law, parts = self._breaks(values)
        white = law.scores(parts, step[:-1], rng)
        return Scores(white.white, white.components, self._margins.scores(values, step, rng).white)


@dataclass
class RowByRow(Law):
    """A different law for each row."""

    laws: list[Law]

    def __post_init__(self) -> None:
        self.size, self.is_discrete = self.laws[0].size, self.laws[0].is_discrete

    def _rows(self, values: Array) -> Iterator[tuple[Law, Array]]:
        return zip(self.laws, values[:, None], strict=True)

    def logpdf(self, values: Array) -> Array:
        return np.concatenate([law.logpdf(row) for law, row in self._rows(values)])

    def sample(self, count: int, rng: Generator) -> Array:
        return np.concatenate([law.sample(1, rng) for law in self.laws])

    def outside(self, values: Array, step: Array) -> Array:
        return np.concatenate([law.outside(row, step) for law, row in self._rows(values)])

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        each = [law.scores(row, step, rng) for law, row in self._rows(values)]
        rank = min(len(scores.components) for scores in each)
        marginal = None if each[0].marginal is None else np.vstack([np.asarray(scores.marginal) for scores in each])
        return Scores(np.vstack([scores.white[:, :rank] for scores in each]), each[0].components[:rank], marginal)
