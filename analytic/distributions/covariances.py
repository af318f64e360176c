"""Covariance matrices, each kept in the form in which it arises and expanded only on demand."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from analytic.inputs import Array, InputError, SingularError, finite

_EPS = float(np.finfo(np.float64).eps)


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
        values, vectors = linalg.eigh(self.matrix / np.outer(unit, unit))
        kept = values > self.size * _EPS * values.max(initial=0.0)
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
        return 2 * float(np.log(np.abs(np.diag(self._triangle))).sum())

    @cached_property
    def _triangle(self) -> Array:
        try:
            lower: Array = linalg.cholesky(self.matrix, lower=True)
        except linalg.LinAlgError:
            raise _singular(self.size) from None
        return lower


def _singular(size: int) -> SingularError:
    return SingularError(
        f"The covariance of these {size} values is singular, so they have no joint density. "
        "Use fewer points, or marginal_logpdf."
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
        if np.abs(correlation - correlation.T).max(initial=0.0) > 1e-6:
            raise InputError(f"{name} is not symmetric, so it is not a covariance.")
        if linalg.eigvalsh(correlation).min(initial=0.0) < -1e-6:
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

    @cached_property
    def _triangle(self) -> Array:
        upper: Array = np.linalg.qr(self.factor.T, mode="r")
        if len(upper) < self.size or (np.abs(np.diag(upper)) <= _EPS * np.sqrt(self.variance)).any():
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

    def whiten(self, deviations: Array) -> Array:
        return deviations @ self.precision_factor.T

    @property
    def log_det(self) -> float:
        return -2 * float(np.log(np.abs(np.diag(self.precision_factor))).sum())
