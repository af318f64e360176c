"""The multivariate normal, and its kin: the matrix normal, the t, and mixtures."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, special

from analytic import Gaussian, Mixture, StudentT
from analytic.distributions.covariances import Diagonal, Factored, InverseFactored
from analytic.inputs import Array
from compare.claims.families.base import Family, is_frozen
from compare.claims.laws import Generator, KnownLaw, Mask, Parameters, Scores, Space, describe, normal_scores
from compare.claims.univariate import SciPy

# The narrowest direction, in sds, that draws can be held to. A factor keeps more digits there than a matrix does.
_RESOLUTION_OF_A_MATRIX, _RESOLUTION_OF_A_FACTOR = 1e-6, 1e-9
_SLACK = 30  # How many times the resolution a value may lie from a singular law's range.


class MultivariateNormal(Family):
    """``analytic.Gaussian``, ``stats.multivariate_normal`` and ``stats.matrix_normal``."""

    name = "MvNormal"

    def recognises(self, distribution: SciPy) -> bool:
        is_scipys = is_frozen(distribution, "multivariate_normal") or is_frozen(distribution, "matrix_normal")
        return is_scipys or isinstance(distribution, Gaussian)

    def law(self, distribution: SciPy) -> KnownLaw:
        if isinstance(distribution, Gaussian):
            return EllipticalLaw(distribution, "Normal" if isinstance(distribution.spread, Diagonal) else self.name)
        mean = distribution.mean
        cov = np.kron(distribution.rowcov, distribution.colcov) if mean.ndim == 2 else distribution.cov
        return EllipticalLaw(Gaussian(mean=mean.ravel(), cov=cov), self.name, mean.shape)


class MultivariateT(Family):
    """``analytic.StudentT`` and ``stats.multivariate_t``."""

    name = "MvStudentT"

    def recognises(self, distribution: SciPy) -> bool:
        return isinstance(distribution, StudentT) or is_frozen(distribution, "multivariate_t")

    def law(self, distribution: SciPy) -> KnownLaw:
        if not isinstance(distribution, StudentT):
            distribution = StudentT(df=distribution.df, mean=distribution.loc, scale=distribution.shape)
        return EllipticalLaw(distribution, self.name)


class GaussianMixture(Family):
    """``analytic.Mixture``."""

    name = "NormalMixture"

    def recognises(self, distribution: SciPy) -> bool:
        return isinstance(distribution, Mixture)

    def law(self, distribution: SciPy) -> KnownLaw:
        return MixtureLaw(distribution, self.name)


class _AnalyticLaw(KnownLaw):
    distribution: Gaussian | StudentT | Mixture

    def __init__(
        self, distribution: Gaussian | StudentT | Mixture, family: str, shape: tuple[int, ...] | None = None
    ) -> None:
        self.distribution, self.family, self.shape = distribution, family, shape or distribution.mean.shape
        self.is_gaussian = isinstance(distribution, Gaussian)
        self.is_componentwise = family == "Normal" and self.size > 1

    @property
    def parameters(self) -> Parameters:
        return {"mean": self.mean, "sd": self.sd}

    @property
    def mean(self) -> Array:
        return self.distribution.mean

    @cached_property
    def sd(self) -> Array:
        return self.distribution.sd

    def sample(self, count: int, rng: Generator) -> Array:
        return self.distribution.sample(count, rng)


class _Pivoted(NamedTuple):
    """A triangular factor of the correlations, which takes the widest directions first."""

    scale: Array
    upper: Array
    order: NDArray[np.intp]

    def rank(self, resolution: float) -> int:
        return int((np.abs(self.upper.diagonal()) > resolution).sum())


class EllipticalLaw(_AnalyticLaw):
    """A multivariate Gaussian or t. A singular one is tested within its range, and that values stay in it."""

    distribution: Gaussian | StudentT

    @property
    def parameters(self) -> Parameters:
        if isinstance(self.distribution, StudentT):
            return {"df": np.asarray(self.distribution.df), "mean": self.mean, "scale": self.distribution.scale}
        return super().parameters if self.family == "Normal" else {"mean": self.mean, "cov": self.distribution.cov}

    def describe(self) -> str:
        if self.size <= 3:
            return super().describe()
        # A large matrix would be costly to build, and too long to show.
        freedom = {"df": np.asarray(self.distribution.df)} if isinstance(self.distribution, StudentT) else {}
        return describe(self.family, freedom | {"mean": self.mean, "sd": self.sd})

    def quantiles(self, probabilities: Array) -> Array:
        return np.array([self.distribution.quantile(p) for p in probabilities])

    @cached_property
    def _pivoted(self) -> _Pivoted:
        scale = np.sqrt(self.distribution.spread.variance)
        unit = np.where(scale > 0, scale, np.inf)
        if self.size == 1:
            return _Pivoted(scale, (scale / unit)[None], np.zeros(1, dtype=np.intp))
        factor = self.distribution.spread.factor
        upper, order = linalg.qr(factor.T / unit, mode="r", pivoting=True, check_finite=False)
        return _Pivoted(scale, upper, order)

    @property
    def space(self) -> Space:  # type: ignore[override]
        is_regular = isinstance(self.distribution.spread, Diagonal | InverseFactored)  # Finding a rank takes a QR.
        return Space.BOX if is_regular or self.distribution.rank == self.size else Space.OTHER_SURFACE

    @property
    def coordinates(self) -> Mask:
        if self.space is Space.BOX:
            return super().coordinates
        return np.isin(np.arange(self.size), self._pivoted.order[: self.distribution.rank])

    def logpdf(self, values: Array) -> Array:
        """For a singular law this is the density within its range, with respect to length, area or volume there."""
        is_finite = np.isfinite(values).all(axis=1)
        with np.errstate(over="ignore", invalid="ignore"):
            densities = self._density(np.where(is_finite[:, None], values, self.mean))
        return np.where(is_finite, densities, -np.inf)

    def _density(self, values: Array) -> Array:
        if isinstance(self.distribution.spread, Diagonal | InverseFactored):
            return self.distribution.logpdf(values)
        return self.distribution.logpdf_within_range(values)

    def _unit(self, step: Array) -> Array:
        """Each component's scale. One without any must stay within a few steps of its mean."""
        scale = self._pivoted.scale
        return np.where(scale > 0, scale, np.maximum(step, 1e-300) / _RESOLUTION_OF_A_MATRIX)

    def _resolution(self, step: Array) -> float:
        """The width, in sds, below which neither the law nor values with this rounding resolve a direction."""
        own = _RESOLUTION_OF_A_FACTOR if isinstance(self.distribution.spread, Factored) else _RESOLUTION_OF_A_MATRIX
        return max(own, min(0.5, _SLACK * float((step / self._unit(step)).max())))

    def _whiten(self, values: Array, step: Array, rank: int) -> tuple[Array, Array]:
        """The ``rank`` widest directions whitened, and what they leave unexplained of the other components."""
        _, upper, order = self._pivoted
        ordered = ((values - self.mean) / self._unit(step))[:, order]
        white = linalg.solve_triangular(upper[:rank, :rank], ordered[:, :rank].T, trans="T", check_finite=False).T
        return white, ordered[:, rank:] - white @ upper[:rank, rank:]

    def outside(self, values: Array, step: Array) -> Mask:
        resolution = self._resolution(step)
        white, rest = self._whiten(values, step, self._pivoted.rank(resolution))
        radius = np.sqrt((white**2).mean(axis=1)) if white.size else 0.0
        return np.asarray(np.abs(rest).max(axis=1, initial=0.0) > _SLACK * resolution * (1 + radius))

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        scale, _, order = self._pivoted
        rank = self._pivoted.rank(self._resolution(step))
        white = self._whiten(values, step, rank)[0]
        # A component without variance is only checked for staying put.
        marginal = np.where(scale > 0, (values - self.mean) / np.where(scale > 0, scale, 1.0), np.nan)
        if isinstance(self.distribution, StudentT):
            df, before = self.distribution.df, np.cumsum(white**2, axis=1) - white**2
            freedom = df + np.arange(rank, dtype=np.float64)
            white, marginal = _t_scores(white * np.sqrt(freedom / (df + before)), freedom), _t_scores(marginal, df)
        return Scores(white, order[:rank].tolist(), marginal if self.size > 1 else None)


def _t_scores(values: Array, df: Array | float) -> Array:
    return np.asarray(-np.sign(values) * normal_scores(special.stdtr(df, -np.abs(values))))


class MixtureLaw(_AnalyticLaw):
    """A mixture of Gaussians, tested margin by margin. Its CDF is costly, so it is interpolated between knots."""

    def logpdf(self, values: Array) -> Array:
        return self.distribution.logpdf(values)

    def scores(self, values: Array, step: Array, rng: Generator) -> Scores:
        knots = np.quantile(values, special.ndtr(np.linspace(-4.5, 4.5, 120)), axis=0)
        at_knots = normal_scores(self.distribution.marginal_cdf(knots))
        marginal = np.column_stack([np.interp(*c) for c in zip(values.T, knots.T, at_knots.T, strict=True)])
        return Scores(values[:, :0], [], marginal)

    def quantiles(self, probabilities: Array) -> Array:
        knots = self.mean + self.sd * np.sinh(np.linspace(-3, 3, 241))[:, None]
        at_knots, wanted = normal_scores(self.distribution.marginal_cdf(knots)), normal_scores(probabilities)
        return np.column_stack([np.interp(wanted, *c) for c in zip(at_knots.T, knots.T, strict=True)])
