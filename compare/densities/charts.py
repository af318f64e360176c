"""Coordinates in which a constrained variable can move freely. Every array has a row for each point."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from analytic.inputs import Array


class Chart(ABC):
    """A smooth one-to-one map between a variable's values and free coordinates."""

    @abstractmethod
    def to_free(self, values: Array) -> Array:
        """The coordinates of flat ``values``; not finite for those that the chart does not cover."""

    @abstractmethod
    def from_free(self, free: Array) -> Array:
        """The flat values at these coordinates."""

    def log_jacobian(self, free: Array) -> Array:
        """What turns a log density of the values into one of the coordinates, up to a constant."""
        return np.zeros(len(free))


class Unchanged(Chart):
    """The values themselves."""

    def to_free(self, values: Array) -> Array:
        return values

    def from_free(self, free: Array) -> Array:
        return free


class Positive(Chart):
    """Logs."""

    def to_free(self, values: Array) -> Array:
        return np.log(values)

    def from_free(self, free: Array) -> Array:
        return np.exp(free)

    def log_jacobian(self, free: Array) -> Array:
        return np.asarray(free.sum(axis=1))


class UnitInterval(Chart):
    """Log odds."""

    def to_free(self, values: Array) -> Array:
        return np.asarray(special.logit(values))

    def from_free(self, free: Array) -> Array:
        return np.asarray(special.expit(free))

    def log_jacobian(self, free: Array) -> Array:
        return np.asarray((special.log_expit(free) + special.log_expit(-free)).sum(axis=1))


@dataclass(frozen=True)
class Simplex(Chart):
    """The log of each of ``size`` shares over the last."""

    size: int

    def to_free(self, values: Array) -> Array:
        logs = np.log(values.reshape(len(values), values.shape[1] // self.size, self.size))
        return np.asarray(_flat(logs[..., :-1] - logs[..., -1:]))

    def from_free(self, free: Array) -> Array:
        ratios = free.reshape(len(free), free.shape[1] // (self.size - 1), self.size - 1)
        return _flat(special.softmax(np.pad(ratios, [(0, 0), (0, 0), (0, 1)]), axis=-1))

    def log_jacobian(self, free: Array) -> Array:
        return np.asarray(np.log(self.from_free(free)).sum(axis=1))


@dataclass(frozen=True)
class PositiveDefinite(Chart):
    """For matrices U D Uᵀ of order ``size``, with U unit lower triangular: log D, and U below its diagonal."""

    size: int

    def to_free(self, values: Array) -> Array:
        rest = values.reshape(len(values), values.shape[1] // self.size**2, self.size, self.size).copy()
        factors = np.zeros_like(rest)
        # Written out, because a library's factorisation raises for the whole batch if one matrix is indefinite.
        for j in range(self.size):
            pivot = rest[..., j, j, None]
            factors[..., j] = rest[..., j] / pivot
            factors[..., j, j] = np.log(pivot[..., 0])
            rest = rest - rest[..., :, j, None] * (rest[..., j] / pivot)[..., None, :]
        return _flat(factors[..., *np.tril_indices(self.size)])

    def _factors(self, free: Array) -> tuple[Array, Array]:
        rows, columns = np.tril_indices(self.size)
        lower = np.zeros((len(free), free.shape[1] // len(rows), self.size, self.size))
        lower[..., rows, columns] = free.reshape(*lower.shape[:2], len(rows))
        return np.tril(lower, -1) + np.eye(self.size), lower.diagonal(0, -2, -1)

    def from_free(self, free: Array) -> Array:
        unit, log_pivots = self._factors(free)
        matrices = (unit * np.exp(log_pivots)[..., None, :]) @ unit.mT
        return _flat((matrices + matrices.mT) / 2)

    def log_jacobian(self, free: Array) -> Array:
        return np.asarray((self._factors(free)[1] @ np.arange(self.size, 0, -1)).sum(axis=1))


@dataclass(frozen=True)
class ModelChart(Chart):
    """Coordinates that a model supplies."""

    forward: Callable[[Array], Array]
    backward: Callable[[Array], Array]

    def to_free(self, values: Array) -> Array:
        return self.forward(values)

    def from_free(self, free: Array) -> Array:
        return self.backward(free)


def _flat(array: Array) -> Array:
    return array.reshape(len(array), math.prod(array.shape[1:]))
