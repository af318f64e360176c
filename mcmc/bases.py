"""Design matrices, computed afresh from a basis's numbers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mcmc.graphs import Array


@dataclass(frozen=True, kw_only=True)
class Basis(ABC):
    """A map from inputs to the columns of a design matrix, after a constant if ``intercept`` is true."""

    intercept: bool

    def design(self, x: Array) -> Array:
        """The basis at each row of ``x``."""
        constant = np.ones((len(x), int(self.intercept)))
        return np.column_stack([constant, *self.columns(x)])

    @abstractmethod
    def columns(self, x: Array) -> list[Array]:
        """The columns after the constant, singly or in blocks."""


@dataclass(frozen=True, kw_only=True)
class Identity(Basis):
    center: float | Array
    scale: float | Array

    def columns(self, x: Array) -> list[Array]:
        return [(x - self.center) / self.scale]


@dataclass(frozen=True, kw_only=True)
class Polynomial(Identity):
    degree: int

    def columns(self, x: Array) -> list[Array]:
        (standardised,) = super().columns(x)
        return [np.vander(column, self.degree + 1, increasing=True)[:, 1:] for column in standardised.T]


@dataclass(frozen=True, kw_only=True)
class Gaussian(Basis):
    centers: float | Array
    width: float | Array

    def columns(self, x: Array) -> list[Array]:
        offsets = ((x - center) / self.width for center in np.atleast_1d(self.centers))
        return [np.exp(-np.square(offset) / 2).prod(axis=1) for offset in offsets]


@dataclass(frozen=True, kw_only=True)
class Sigmoid(Basis):
    centers: float | Array
    width: float | Array

    def columns(self, x: Array) -> list[Array]:
        offsets = ((x - center) / self.width for center in np.atleast_1d(self.centers))
        return [np.exp(-np.logaddexp(0, -offset)) for offset in offsets]


@dataclass(frozen=True, kw_only=True)
class Fourier(Basis):
    order: int
    period: float
    center: float

    def columns(self, x: Array) -> list[Array]:
        turn = np.exp(2j * np.pi * np.fmod(x - self.center, self.period) / self.period)
        harmonics = (turn**k for k in range(1, self.order + 1))
        return [part for harmonic in harmonics for part in (harmonic.imag, harmonic.real)]


@dataclass(frozen=True, kw_only=True)
class Custom(Basis):
    """A user's function has no twin: its matrix crosses as it is."""

    function: Callable[[Array], ArrayLike]

    def columns(self, x: Array) -> list[Array]:
        return [np.asarray(self.function(x), dtype=np.float64)]


BASES: dict[str, type[Basis]] = {
    "identity": Identity,
    "polynomial": Polynomial,
    "gaussian": Gaussian,
    "sigmoid": Sigmoid,
    "fourier": Fourier,
    "custom": Custom,
}
"""Each basis by its type in a study file."""
