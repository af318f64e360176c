"""Covariance matrices, each kept in the form in which it arises and expanded only on demand."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from analytic.inputs import EPSILON, Array, InputError, SingularError, finite

_WRITTEN_ROUNDING = 1e-6  # In correlations: a user's matrix may have been computed, or printed, in single precision.
_EIGENVALUE_ROUNDING = 8 * EPSILON  # Of the largest eigenvalue, for each row of the matrix.
_ROUNDING_MARGIN = 30  # How many times its usual rounding a value may lie off a singular covariance's range.


class Covariance(ABC):
    """A positive semi-definite matrix C."""

    size: int

    @property
    @abstractmethod
    def variance(self) -> Array:
        """The diagonal of C."""

    @property
    @abstractmethod
    def matrix(self) -> Array:
        """C itself."""

    @cached_property
    def factor(self) -> Array:
        """F with FFᵀ = C. It has fewer columns than rows where C is singular to rounding."""
        sd = np.sqrt(np.diag(self.matrix).clip(0))
        unit = np.where(sd > 0, sd, 1.0)
        values, vectors = linalg.eigh(self.matrix / np.outer(unit, unit), driver="evd")
        kept = values > _EIGENVALUE_ROUNDING * self.size * values.max(initial=0.0)
        factor: Array = sd[:, None] * vectors[:, kept] * np.sqrt(values[kept])
        return factor

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        """``count`` rows from N(0, C)."""
        return rng.standard_normal((count, self.factor.shape[1])) @ self.factor.T

    def whiten(self, deviations: Array) -> Array:
        """Rows that have covariance C, mapped to rows that have covariance I."""
        white: Array = linalg.solve_triangular(self._triangle, deviations.T, lower=True, check_finite=False)
        return white.T

    @property
    def log_det(self) -> float:
        """log det C."""
        return 2 * float(np.log(np.abs(np.diag(self._triangle))).sum())

    @property
    def resolution(self) -> float:
        """The fraction of a component's sd below which, given the other components, it counts as fixed."""
        return float(np.sqrt(_EIGENVALUE_ROUNDING * self.size))

    @cached_property
    def range(self) -> "Range":
        """The subspace in which draws from N(0, C) lie."""
        return Range(self)

    @cached_property
    def _triangle(self) -> Array:
        try:
            lower: Array = linalg.cholesky(self.matrix, lower=True)
        except linalg.LinAlgError:
            raise _singular(self.size) from None
        return lower


class Range:
    """The range of a covariance, by a pivoted QR of its factor, so that no component's units matter.

    Attributes
    ----------
    rank
        Its dimension.
    log_det
        The log of the product of the covariance's positive eigenvalues.
    """

    def __init__(self, covariance: Covariance) -> None:
        sd = np.sqrt(covariance.variance)
        unit_factor = covariance.factor / np.where(sd > 0, sd, 1.0)[:, None]
        upper, self._order = linalg.qr(unit_factor.T, mode="r", pivoting=True)
        self.rank = int((np.abs(upper.diagonal()) > covariance.resolution).sum())
        # Deviations, in pivoted order, are white noise times these rows.
        self._rows: Array = upper[: self.rank] * sd[self._order]
        self._dropped_sd = covariance.resolution * sd[self._order[self.rank :]]
        self._regression = linalg.solve_triangular(self._rows[:, : self.rank], self._rows[:, self.rank :])
        # The free components' volume, and how much the fixed ones stretch it.
        stretch = np.linalg.qr(np.vstack([self._regression.T, np.eye(self.rank)]), mode="r")
        self.log_det = 2 * float(np.log(np.abs(self._rows.diagonal())).sum() + np.log(np.abs(stretch.diagonal())).sum())

    def squared_radius(self, deviations: Array, rounding: Array) -> Array:
        """dᵀC⁺d for each row d of ``deviations``; infinite if it leaves the range by more than its ``rounding``."""
        free, fixed = self._order[: self.rank], self._order[self.rank :]
        white = linalg.solve_triangular(
            self._rows[:, : self.rank], deviations[:, free].T, trans="T", check_finite=False
        )
        squared = (white**2).sum(axis=0)
        gap = np.abs(deviations[:, fixed] - white.T @ self._rows[:, self.rank :])
        expected = rounding[:, fixed] + rounding[:, free] @ np.abs(self._regression)
        expected += np.outer(1 + np.sqrt(squared / max(self.rank, 1)), self._dropped_sd)
        return np.where((gap > _ROUNDING_MARGIN * expected).any(axis=1), np.inf, squared)


def _singular(size: int) -> SingularError:
    return SingularError(
        f"The covariance of these {size} values is singular, so they have no joint density. "
        "Use fewer points, marginal_logpdf or logpdf_within_range."
    )


class Deferred(Covariance):
    """A covariance whose diagonal is cheaper than the whole; each is computed when first needed."""

    def __init__(self, size: int, variance: Callable[[], Array], matrix: Callable[[], Array]) -> None:
        self.size, self._variance, self._matrix = size, variance, matrix

    @cached_property
    def variance(self) -> Array:
        return self._variance()

    @cached_property
    def matrix(self) -> Array:
        return self._matrix()


class Added(Covariance):
    """The covariance of the sum of two independent vectors."""

    def __init__(self, first: Covariance, second: Covariance) -> None:
        self.size, self._first, self._second = first.size, first, second

    @cached_property
    def variance(self) -> Array:
        return self._first.variance + self._second.variance

    @cached_property
    def matrix(self) -> Array:
        return self._first.matrix + self._second.matrix

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return self._first.draw(count, rng) + self._second.draw(count, rng)


class Dense(Covariance):
    """A matrix that a user wrote down, checked for being a covariance."""

    def __init__(self, matrix: ArrayLike, name: str = "cov") -> None:
        given = np.atleast_2d(finite(matrix, name))
        self.size = len(given)
        if given.shape != (self.size, self.size):
            raise InputError(f"{name} must be a square matrix, but has shape {np.shape(matrix)}.")
        if (np.diag(given) < 0).any():
            raise InputError(f"{name} has a negative variance on its diagonal.")
        sd = np.sqrt(np.diag(given))
        unit = np.where(sd > 0, sd, 1.0)
        correlation = given / np.outer(unit, unit)
        if np.abs(correlation - correlation.T).max(initial=0.0) > _WRITTEN_ROUNDING:
            raise InputError(f"{name} is not symmetric, so it is not a covariance.")
        if linalg.eigvalsh(correlation).min(initial=0.0) < -_WRITTEN_ROUNDING:
            raise InputError(f"{name} has a negative eigenvalue, so it is not a covariance.")
        self._matrix = (given + given.T) / 2

    @property
    def variance(self) -> Array:
        return np.diag(self._matrix)

    @property
    def matrix(self) -> Array:
        return self._matrix


class Diagonal(Covariance):
    """Independent values with standard deviations ``sd``."""

    def __init__(self, sd: Array) -> None:
        self.size, self.sd = len(sd), sd

    @property
    def variance(self) -> Array:
        return self.sd**2

    @property
    def matrix(self) -> Array:
        return np.diag(self.variance)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((count, self.size)) * self.sd

    def whiten(self, deviations: Array) -> Array:
        return deviations / self.sd

    @property
    def log_det(self) -> float:
        return 2 * float(np.log(self.sd).sum())


class Factored(Covariance):
    """C = FFᵀ. Working on F keeps the digits that forming C would lose."""

    def __init__(self, factor: Array) -> None:
        self.size, self._factor = len(factor), factor

    @cached_property
    def factor(self) -> Array:
        return self._factor

    @cached_property
    def variance(self) -> Array:
        variance: Array = np.einsum("ij,ij->i", self.factor, self.factor)
        return variance

    @cached_property
    def matrix(self) -> Array:
        return self.factor @ self.factor.T

    @property
    def resolution(self) -> float:
        """A factor keeps twice the digits of a matrix in its narrow directions."""
        return _ROUNDING_MARGIN * self.size * EPSILON

    @cached_property
    def _triangle(self) -> Array:
        upper: Array = np.linalg.qr(self.factor.T, mode="r")
        if len(upper) < self.size or (np.abs(np.diag(upper)) <= EPSILON * np.sqrt(self.variance)).any():
            raise _singular(self.size)
        return upper.T


class InverseFactored(Factored):
    """C = (RᵀR)⁻¹ for an upper-triangular R, as a QR solve leaves it."""

    def __init__(self, precision_factor: Array) -> None:
        self.size, self.precision_factor = len(precision_factor), precision_factor

    @cached_property
    def factor(self) -> Array:
        factor: Array = linalg.solve_triangular(self.precision_factor, np.eye(self.size))
        return factor

    @property
    def resolution(self) -> float:
        """It has an inverse, so no component is fixed."""
        return 0.0

    def whiten(self, deviations: Array) -> Array:
        return deviations @ self.precision_factor.T

    @property
    def log_det(self) -> float:
        return -2 * float(np.log(np.abs(np.diag(self.precision_factor))).sum())
